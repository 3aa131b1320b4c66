package flows

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/flow/rundiff"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// DiffInput is the input of flow diff.
type DiffInput struct {
	A           string   `json:"a" arg:"RUN" help:"the earlier run; given alone, the run to compare with its flow's baseline"`
	B           string   `json:"b,omitempty" arg:"OTHER" help:"the later run"`
	Ignore      []string `json:"ignore,omitempty" help:"let this cell differ, and those inside it"`
	MaxCostRise *float64 `json:"max_cost_rise,omitempty" help:"also fail if the cost has risen by more than this many percent"`
}

// A Diff is how run B differs from run A.
type Diff struct {
	A         Side             `json:"a"`
	B         Side             `json:"b"`
	Same      bool             `json:"same"`               // in each status and output that is not ignored
	TooDear   string           `json:"too_dear,omitempty"` // why max_cost_rise is not kept
	Variables []rundiff.Change `json:"variables_changed,omitempty"`
	Delta     rundiff.Amounts  `json:"delta"`
	Cells     []rundiff.Cell   `json:"cells"`
}

// A Side is one of two runs, with its totals as if it had reused no cell.
type Side struct {
	store.Head
	Status   scheduler.Status `json:"status"`
	Reason   scheduler.Reason `json:"reason,omitempty"`
	Baseline bool             `json:"baseline,omitempty"` // it was taken because it is the baseline
	rundiff.Amounts
	CostUnknown bool            `json:"cost_unknown,omitempty"`
	Reused      int             `json:"reused"`
	Saved       rundiff.Amounts `json:"saved,omitzero"` // the part of the totals that reuse spared it
}

// State words its status for people.
func (s Side) State() string { return scheduler.State(s.Status, s.Reason) }

func (s *Service) diffOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow diff", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary: "Compare two runs, or one with its baseline, cell by cell",
		Help: "The exit status is 0 when statuses and outputs are the same, 1 when they differ, and 4 if a run has not ended.\n" +
			"A cell that a replay reused counts with the time and cost that it had when it ran.",
		Examples: "nbkeel flow diff run_7hx2m4kqzt3a run_2bq6vw4nfk5c\nnbkeel flow diff run_2bq6vw4nfk5c --ignore summary --max-cost-rise 20",
	}, (*backendCall).diff)
}

func (at *backendCall) diff(ctx context.Context, in *DiffInput) (*Diff, error) {
	if in.MaxCostRise != nil && !(*in.MaxCostRise >= 0) {
		return nil, fault.New(fault.Usage, "the rise in cost must be a number, not below 0").Next("give it in percent, as in --max-cost-rise 20")
	}
	later, err := at.read(ctx, cmp.Or(in.B, in.A))
	first := in.A
	if err == nil && in.B == "" {
		first, err = at.baselineOf(ctx, later.Head)
	}
	if err != nil {
		return nil, err
	}
	earlier, err := at.read(ctx, first)
	if err != nil {
		return nil, err
	}
	a, b := runOf(earlier), runOf(later)
	for _, name := range in.Ignore {
		if id, _, _ := strings.Cut(name, "."); earlier.Graph.Node(id) == nil && later.Graph.Node(id) == nil {
			return nil, fault.New(fault.NotFound, "neither run has a cell %q to ignore", name).Next("flow status lists a run's cells")
		}
	}
	if a.Flow != b.Flow && a.Name != b.Name {
		at.call.Warn(fmt.Sprintf("these are runs of different flows, %s and %s", a.Name, b.Name))
	}
	before, savedBefore := rundiff.InFull(a.Cells, b.Cells)
	after, savedAfter := rundiff.InFull(b.Cells, a.Cells)
	d := &Diff{
		A: sideOf(a, savedBefore), B: sideOf(b, savedAfter),
		Variables: rundiff.Changes(a.Variables, b.Variables), Cells: rundiff.Cells(before, after, in.Ignore),
	}
	d.A.Baseline, d.Delta = in.B == "", d.B.Less(d.A.Amounts)
	d.Same = a.Status == b.Status && !slices.ContainsFunc(d.Cells, rundiff.Cell.Differs)
	if in.MaxCostRise != nil {
		d.TooDear = tooCostly(d.A, d.B, *in.MaxCostRise)
	}
	return d, nil
}

func (at *backendCall) baselineOf(ctx context.Context, run store.Head) (string, error) {
	f, err := at.Store.Flow(ctx, at.tenant, run.Flow)
	if fault.Is(err, fault.NotFound) || err == nil && f.Baseline == "" {
		return "", fault.New(fault.Usage, "%s has no baseline to compare %s with", run.Name, run.ID).
			Next("give two runs, as in flow diff %s %s, or choose one with flow baseline RUN", cmp.Or(run.ReplayOf, "RUN"), run.ID)
	} else if err != nil {
		return "", err
	}
	return f.Baseline, nil
}

func sideOf(r *Run, saved scheduler.Work) Side {
	side := Side{
		Head: r.Head, Status: r.Status, Reason: r.Reason, CostUnknown: r.CostUnknown || saved.Unpriced,
		Amounts: rundiff.Amounts{Cost: r.TotalCost + saved.Cost, Tokens: r.TotalTokens + saved.Tokens, Seconds: r.Seconds() + saved.Seconds},
		Saved:   rundiff.Amounts{Cost: saved.Cost, Tokens: saved.Tokens, Seconds: saved.Seconds},
	}
	for _, t := range r.Cells {
		if t.Reused {
			side.Reused++
		}
	}
	return side
}

func tooCostly(a, b Side, percent float64) string {
	const rounding = 1e-12 // of a sum whose order varies
	switch {
	case a.CostUnknown || b.CostUnknown:
		return "the cost of a run is unknown, so its rise can't be checked; give the model's price in the settings"
	case b.Cost > a.Cost*(1+percent/100)+rounding:
		return fmt.Sprintf("the cost rose from $%.4g to $%.4g, which is more than %g%%", a.Cost, b.Cost, percent)
	}
	return ""
}

// Outcome implements op.OutcomeOf.
func (d *Diff) Outcome() op.Outcome {
	switch {
	case !d.A.Status.Over() || !d.B.Status.Over():
		return op.Waiting
	case !d.Same || d.TooDear != "":
		return op.Failed
	}
	return op.Done
}

// Render implements op.Result.
func (d *Diff) Render(p *textview.Page) {
	const most = 40
	d.A.render(p, "-")
	d.B.render(p, "+")
	for _, c := range d.Variables {
		renderChange(p, "variable ", c)
	}
	p.Gap()
	shown, differing, width := 0, 0, 0
	for _, c := range d.Cells {
		width = max(width, len(c.ID))
	}
	for _, c := range d.Cells {
		if c.Differs() {
			differing++
		}
		if len(d.Cells) <= most || c.Differs() && shown < most {
			renderCell(p, c, width)
			shown++
		}
	}
	if shown < len(d.Cells) {
		p.Line("and %d more, which --json lists", len(d.Cells)-shown)
	}
	p.Gap()
	verdict := fmt.Sprintf("the runs differ in %d of %s", differing, textview.Count(len(d.Cells), "cell"))
	if d.Same {
		verdict = "the runs are the same"
	}
	p.Text(strings.TrimSuffix(verdict+"; "+amountsChange(d.A.Amounts, d.B.Amounts), "; "))
	if d.TooDear != "" {
		p.Text(d.TooDear)
	}
	for _, s := range []Side{d.A, d.B} {
		if !s.Status.Over() {
			p.Line("%s has not ended; see what it waits for: nbkeel flow status %s", s.ID, s.ID)
		}
	}
}

func (s Side) render(p *textview.Page, mark string) {
	about := []string{s.State(), scheduler.Spent(s.Tokens, s.Cost, s.CostUnknown)}
	if s.Baseline {
		about = append(about, "the baseline")
	}
	if s.Reused > 0 {
		about = append(about, textview.Count(s.Reused, "cell")+" reused")
	}
	if saved := scheduler.Spent(s.Saved.Tokens, s.Saved.Cost, false); saved != "" {
		about = append(about, "counted at what they first took ("+saved+")")
	}
	p.Line("%s %s of %s: %s", mark, s.ID, textview.Visible(s.Name), textview.Join(about...))
}

func renderCell(p *textview.Page, c rundiff.Cell, width int) {
	var about []string
	if c.Ignored {
		about = append(about, "ignored")
	}
	if c.A != nil && c.B != nil && c.A.Status != c.B.Status {
		about = append(about, fmt.Sprintf("%s -> %s", c.A.State(), c.B.State()))
	}
	if c.B != nil && c.B.Reused {
		about = append(about, "reused")
	}
	about = append(about, amountsChange(rundiff.AmountsOf(c.A), rundiff.AmountsOf(c.B)))
	p.Text(strings.TrimSpace(fmt.Sprintf("%-7s  %-*s  %-14s  %s", c.Verdict, width, c.ID, c.Type, textview.Join(about...))))
	if c.Ignored {
		return
	}
	for _, change := range c.Inputs {
		renderChange(p, "  ", change)
	}
	if c.B != nil && c.B.Failure != nil {
		p.Text("  failure: " + textview.Visible(textview.Shorten(c.B.Failure.Message, 200)))
	}
	if len(c.Output) > 0 {
		p.Text("  output:")
		renderLines(p, c.Output)
	}
}

func renderChange(p *textview.Page, lead string, c rundiff.Change) {
	if len(c.A)+len(c.B) <= 100 {
		p.Text(textview.Visible(fmt.Sprintf("%s%s: %s -> %s", lead, c.Name, cmp.Or(string(c.A), "none"), cmp.Or(string(c.B), "none"))))
		return
	}
	p.Text(textview.Visible(lead + c.Name + ":"))
	renderLines(p, c.Lines)
}

func renderLines(p *textview.Page, hunks []diff.Hunk) {
	var part textview.Page
	diff.RenderHunks(&part, hunks)
	for line := range strings.Lines(textview.Clip(part.String(), 600, "; --json has it all")) {
		p.Text("  " + textview.Visible(strings.TrimSuffix(line, "\n")))
	}
}

func amountsChange(a, b rundiff.Amounts) string {
	var parts []string
	if a.Tokens != b.Tokens {
		parts = append(parts, fmt.Sprintf("%d -> %d tokens", a.Tokens, b.Tokens))
	}
	if math.Abs(a.Cost-b.Cost) >= 0.00005 {
		parts = append(parts, fmt.Sprintf("$%.4f -> $%.4f", a.Cost, b.Cost))
	}
	if math.Abs(a.Seconds-b.Seconds) >= 0.1 {
		parts = append(parts, fmt.Sprintf("%.1f -> %.1f s", a.Seconds, b.Seconds))
	}
	return textview.Join(parts...)
}
