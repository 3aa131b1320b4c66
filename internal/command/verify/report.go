package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/datacheck"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
	"github.com/nbkeel/nbkeel/internal/output/compare"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Verdict is the outcome for a notebook or a cell.
type Verdict string

// The verdicts.
const (
	Reproduced Verdict = "reproduced" // of a notebook
	Incomplete Verdict = "incomplete" // of a notebook that ended early
	Differs    Verdict = "differs"
	Failed     Verdict = "failed"
	Same       Verdict = "same"    // of a cell
	Skipped    Verdict = "skipped" // of a cell
	Ignored    Verdict = "ignored" // of a cell that ran, and whose outputs are not to be compared
	New        Verdict = "new"     // of a cell for which nothing was stored
)

// uncompared stands for Reproduced in text, where nothing was stored.
const uncompared Verdict = "ran with nothing to compare"

// A Report is the result of verify.
type Report struct {
	Notebooks []Notebook     `json:"notebooks"`
	Parcel    *WorkerDetails `json:"parcel,omitempty"` // only in a worker's
}

// A Notebook is the outcome for one notebook.
type Notebook struct {
	Path      string              `json:"path"`
	Verdict   Verdict             `json:"verdict"`
	Kernel    string              `json:"kernel,omitempty"`
	Seconds   float64             `json:"seconds"`
	Compared  int                 `json:"compared"` // how many cells had stored outputs to compare with
	Written   bool                `json:"written"`
	Fixes     []string            `json:"fixes,omitempty"`
	Reused    []string            `json:"reused"`               // the cells that were not run again, as a checkpoint stood for them
	NotReused string              `json:"not_reused,omitempty"` // why slow cells can't be reused
	Cells     []Cell              `json:"cells"`                // the code cells
	Ahead     []lint.Finding      `json:"ahead,omitempty"`      // the names that cells below a failure would miss
	Findings  []datacheck.Finding `json:"findings,omitempty"`   // of the data checks, which change no verdict
	Warnings  []string            `json:"warnings,omitempty"`
	Error     *fault.Error        `json:"error,omitempty"` // why it could not be run or written
	FixTried  bool                `json:"fix_tried,omitempty"`

	Models *aicell.Tally `json:"models,omitempty"` // what its %%ai cells took

	account audit.Verdict
}

// A Cell is the outcome for one code cell.
type Cell struct {
	Index       int                `json:"index"`
	ID          string             `json:"id"`
	Verdict     Verdict            `json:"verdict"`
	Cause       Cause              `json:"cause"` // of a failure or a difference
	Reused      bool               `json:"reused,omitempty"`
	Network     *freshness.Network `json:"network,omitempty"` // what its stored output rests on
	Why         string             `json:"why,omitempty"`
	Seconds     float64            `json:"seconds"`
	Problem     string             `json:"problem,omitempty"`
	Hint        string             `json:"hint,omitempty"`
	Outputs     []digest.Output    `json:"outputs,omitempty"` // of a cell that failed
	Differences []Difference       `json:"differences,omitempty"`

	content *cellContent // only for an HTML report
}

// A Difference is one way in which a cell's outputs differ.
type Difference struct {
	compare.Difference
	Pictures []digest.Output `json:"pictures,omitempty"` // the stored one and the new one
}

func newDifference(d compare.Difference) Difference {
	difference := Difference{Difference: d}
	for i, o := range []notebook.Output{d.Stored, d.New} {
		if d.Kind == "picture" && o.Data != nil {
			difference.Pictures = append(difference.Pictures, digest.Captioned([]string{"stored ", "new "}[i], o))
		}
	}
	return difference
}

func (n Notebook) progress() string {
	if n.comparedNothing() {
		return n.Path + ": ran, with nothing to compare"
	}
	return fmt.Sprintf("%s: %s", n.Path, n.Verdict)
}

// comparedNothing reports whether the notebook passes only because it had nothing stored.
func (n Notebook) comparedNothing() bool {
	return n.Verdict == Reproduced && n.Compared == 0 && slices.ContainsFunc(n.Cells, func(c Cell) bool { return c.Verdict == New })
}

// passes reports whether the file now holds what a clean run gives.
func (n Notebook) passes() bool { return n.Verdict == Reproduced || n.Written }

// Outcome is Failed unless every notebook passes.
func (r *Report) Outcome() op.Outcome {
	for _, n := range r.Notebooks {
		if !n.passes() {
			return op.Failed
		}
	}
	return op.Done
}

// Render implements op.Result.
func (r *Report) Render(p *textview.Page) {
	var verdicts []Verdict
	for _, n := range r.Notebooks {
		verdict := n.Verdict
		if n.comparedNothing() {
			verdict = uncompared
		}
		verdicts = append(verdicts, verdict)
		n.render(p, len(r.Notebooks) == 1)
	}
	if len(r.Notebooks) > 1 {
		p.Line("%s: %s", textview.Count(len(r.Notebooks), "notebook"), tally(verdicts))
	}
}

func tally(verdicts []Verdict) string {
	counts := map[Verdict]int{}
	for _, v := range verdicts {
		counts[v]++
	}
	var parts []string
	for _, v := range []Verdict{Reproduced, uncompared, Same, New, Differs, Failed, Incomplete, Ignored, Skipped} {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[v], v))
		}
	}
	if len(parts) == 0 {
		return "no code"
	}
	return strings.Join(parts, ", ")
}

func (n Notebook) render(p *textview.Page, alone bool) {
	var verdicts []Verdict
	heading, lastWhy := "--- "+n.Path, ""
	if alone && p.Audience == textview.Tools {
		heading = "---"
	}
	for _, c := range n.Cells {
		if verdicts = append(verdicts, c.Verdict); c.Verdict != Differs && c.Verdict != Failed {
			continue
		}
		if c.Why == lastWhy {
			c.Why = "as above"
		} else {
			lastWhy = c.Why
		}
		c.render(p, heading)
	}
	lint.RenderBrief(p, "further down, these would fail too:", n.Ahead)
	for _, f := range n.Findings[:min(len(n.Findings), 8)] {
		p.Line("%s: noticed after cell %s in %s", n.Path, f.Cell, f.Text)
	}
	for _, warning := range n.Warnings {
		p.Aside("warning: " + n.Path + ": " + warning)
	}
	switch {
	case n.Error != nil:
		p.Line("%s: %s: %s", n.Path, n.Verdict, n.Error.Text())
	case n.comparedNothing():
		p.Line("%s: ran to the end, but nothing was compared, as it has no stored outputs (%s; %.1f s)", n.Path, tally(verdicts), n.Seconds)
	default:
		p.Line("%s: %s (%s; %.1f s)", n.Path, n.Verdict, tally(verdicts), n.Seconds)
	}
	n.Models.Render(p, p.Say("--live", "live=true")+" asks again")
	if len(n.Reused) > 0 {
		p.Line("  reused from the last verify: %s", textview.Count(len(n.Reused), "cell"))
	}
	if n.NotReused != "" {
		p.Line("  slow cells can't be reused: %s", n.NotReused)
	}
	switch {
	case n.Written:
		for _, fix := range n.Fixes {
			p.Text("  fixed: " + fix)
		}
		p.Text("  the clean run's outputs are now stored")
	case !n.FixTried && slices.ContainsFunc(n.Cells, func(c Cell) bool { return c.Verdict == Failed && (c.Cause == Order || c.Cause == HiddenState) }):
		p.Text("  to have it fixed where that is certain: " + p.Say("nbkeel verify "+textview.Word(n.Path)+" --fix", "notebook_verify(fix=true)"))
	case n.Verdict == Differs && slices.ContainsFunc(n.Cells, func(c Cell) bool { return c.Cause == Prompt || c.Cause == Model }):
		p.Text("  to ask again and store the new outputs: " +
			p.Say("nbkeel verify "+textview.Word(n.Path)+" --live --write", "notebook_verify(live=true, write=true)"))
	case n.Verdict == Differs:
		p.Text("  if the new outputs are right, store them: " + p.Say("nbkeel verify "+textview.Word(n.Path)+" --write", "notebook_verify(write=true)"))
	case n.Verdict == Reproduced && slices.Contains(verdicts, New):
		p.Text("  new cells have no stored output; to store it: " + p.Say("nbkeel verify "+textview.Word(n.Path)+" --write", "notebook_verify(write=true)"))
	}
	if n.Kernel != "" && !n.passes() {
		p.Text("  it ran in " + n.Kernel)
	}
}

func (c Cell) render(p *textview.Page, heading string) {
	p.Line("%s %s %s", heading, textview.Cell(c.Index, c.ID), c.Verdict)
	if c.Verdict == Failed {
		digest.Render(p, c.Outputs, 1500, "")
		if !c.showsProblem() {
			p.Text(c.Problem)
		}
	}
	for _, d := range c.Differences {
		if p.Audience == textview.Tools {
			d.Diff = d.briefDiff()
		}
		p.Text(strings.TrimSpace(d.Message + "\n" + d.Diff))
		digest.Render(p, d.Pictures, 0, "")
	}
	if c.Cause != "" {
		p.Line("cause: %s; %s", strings.ReplaceAll(string(c.Cause), "_", " "), c.Why)
	}
	if c.Hint != "" {
		p.Text("  " + c.Hint)
	}
}

// briefDiff is the diff without its three lines of heading, or "" if the message has all of it.
func (d Difference) briefDiff() string {
	_, body, _ := strings.Cut(d.Diff, " @@\n")
	if lines := strings.Split(strings.TrimSuffix(body, "\n"), "\n"); len(lines) == 2 && strings.HasPrefix(lines[0], "-") && strings.HasPrefix(lines[1], "+") &&
		strings.HasSuffix(d.Message, fmt.Sprintf("%q → %q", lines[0][1:], lines[1][1:])) {
		return ""
	}
	return body
}

// showsProblem reports whether the traceback has already said what went wrong.
func (c Cell) showsProblem() bool {
	kind, _, _ := strings.Cut(c.Problem, ":")
	return slices.ContainsFunc(c.Outputs, func(o digest.Output) bool { return o.Type == notebook.Error && strings.Contains(o.Text, kind) })
}
