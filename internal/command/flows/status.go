package flows

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// A Run is a run as it stands, with each cell's trace.
type Run struct {
	store.Head
	Variables map[string]any `json:"variables"`
	Mode      string         `json:"mode"`
	FlowHash  string         `json:"flow_hash"`         // of the flow that it was made from, before a replay's own changes
	Stalled   bool           `json:"stalled,omitempty"` // it is running, and its process has gone
	scheduler.Report

	outlay flow.Usage
}

func (r *Run) run() *Run { return r }

func (at *backendCall) report(ctx context.Context, head store.Head) (*Run, error) {
	driven := at.runDriver != nil || at.Cluster != nil || at.Store.Claimed(ctx, head.ID) // asked first, as a driver that leaves has written its last
	j, err := engine.Read(ctx, at.Store, head)
	if err != nil {
		return nil, err
	}
	run := runOf(j)
	run.Stalled = run.Status == scheduler.Running && !driven
	return run, nil
}

func runOf(j *engine.Journal) *Run {
	return &Run{Head: j.Head, Variables: j.Setup.Start.Variables, Mode: j.Setup.Start.Mode, FlowHash: originOf(j), Report: j.Report()}
}

func (s *Service) statusOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow status", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary:  "Show a run: each cell's status, output, time and cost",
		Examples: "nbkeel flow status run_7hx2m4kqzt3a",
	},
		func(at *backendCall, ctx context.Context, in *RunRef) (*Run, error) {
			run, err := at.Store.Run(ctx, at.tenant, in.Run)
			if err != nil {
				return nil, err
			}
			return at.report(ctx, run.Head)
		})
}

// Outcome implements op.OutcomeOf.
func (r *Run) Outcome() op.Outcome {
	return map[scheduler.Status]op.Outcome{scheduler.Running: op.Waiting, scheduler.Paused: op.Waiting, scheduler.RunFailed: op.Failed}[r.Status]
}

// Describe implements audit.Describer. In the audit log, a call that waits is one that has not been done.
func (r *Run) Describe(record *audit.Record) {
	if record.Text += fmt.Sprintf(" → %s: %s", r.ID, r.State()); record.Result == audit.Waiting {
		record.Result = audit.OK
	}
}

// Render implements op.Result.
func (r *Run) Render(p *textview.Page) {
	const most = 40
	p.Text(textview.Visible(fmt.Sprintf("%s of %s: %s", r.ID, r.Name,
		textview.Join(r.State(), scheduler.Spent(r.TotalTokens, r.TotalCost, r.CostUnknown)+model.AtPricesOf(r.PricesOf)))))
	var rows []scheduler.Trace
	width, depths := 0, map[string]int{"": 0}
	for i, t := range r.Cells {
		depths[t.ID] = depths[t.Parent] + 1
		quiet := t.Status == scheduler.Completed || t.Status == scheduler.Pending || t.Status == scheduler.Skipped
		if len(rows) < 2*most && (len(r.Cells) <= most || !quiet || t.Parent == "" && (len(rows) < most/2 || i >= len(r.Cells)-3)) {
			rows, width = append(rows, t), max(width, 2*depths[t.ID]+len(t.ID))
		}
	}
	for _, t := range rows {
		line := fmt.Sprintf("%-*s  %-14s  %-9s", width, strings.Repeat("  ", depths[t.ID])+t.ID, t.Type, t.State())
		if t.Status == scheduler.Completed && t.Type != flow.Result {
			line += "  " + textview.Shorten(flow.Text(flow.Value(t.Output)), 48)
		}
		if facts := t.Facts(); facts != "" {
			line += "  (" + facts + ")"
		}
		p.Text(strings.TrimRight(textview.Visible(line), " "))
	}
	if len(rows) < len(r.Cells) {
		p.Line("  and %d more, which --json lists", len(r.Cells)-len(rows))
	}
	for _, t := range rows {
		if t.Type == flow.Result && t.Status == scheduler.Completed {
			p.Gap()
			p.Text(textview.Visible(textview.Clip(flow.Text(flow.Value(t.Output)), 2000, "; flow trace has it all")))
		}
	}
	r.renderNext(p)
}

func (r *Run) renderNext(p *textview.Page) {
	for _, g := range r.Gates[:min(len(r.Gates), 10)] {
		p.Gap()
		p.Line("gate %s asks: %s", g.Cell, textview.Visible(g.Message))
		if value := string(g.Value); value != "null" && !strings.Contains(g.Message, flow.Text(flow.Value(g.Value))) {
			p.Line("  about: %s", textview.Visible(textview.Clip(value, 500, "; flow trace has it all")))
		}
		for _, earlier := range g.Rejections {
			p.Line("  earlier %s", textview.Visible(earlier.String()))
		}
		p.Line("  answer with: %s", HowToAnswer(r.ID, g))
	}
	switch {
	case r.Failure != nil:
		p.Gap()
		p.Text(textview.Visible(strings.ReplaceAll(r.Failure.Text(), "flow resume RUN", "nbkeel flow resume "+r.ID)))
		if r.Reason == scheduler.CellFailed {
			p.Line("  to try it again and go on: nbkeel flow resume %s", r.ID)
			p.Line("  after a fix to the flow: nbkeel flow replay %s --file FILE", r.ID)
		}
	case r.Stalled:
		p.Line("its process has gone; to go on: nbkeel flow resume %s", r.ID)
	case r.Status == scheduler.Running:
		p.Line("it goes on; follow it with: nbkeel flow status %s", r.ID)
	}
}

// HowToAnswer gives the command for a gate, with the answers that it takes.
func HowToAnswer(run string, g scheduler.Gate) string {
	command := fmt.Sprintf("nbkeel flow gate %s %s approve, or reject", run, g.Cell)
	if g.Editable {
		command += ", or edit --data VALUE"
	}
	return command
}

// TraceInput is the input of flow trace.
type TraceInput struct {
	RunRef
	Cell string `json:"cell" arg:"CELL" help:"the cell, with the turn of each loop round it, as in fetch.2"`
}

// A Trace is all that is known of one cell of a run.
type Trace struct {
	Run string `json:"run_id"`
	scheduler.Trace
}

func (s *Service) traceOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow trace", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary:  "Show one cell of a run: its inputs, attempts, output and cost",
		Examples: "nbkeel flow trace run_7hx2m4kqzt3a summary",
	},
		func(at *backendCall, ctx context.Context, in *TraceInput) (*Trace, error) {
			j, err := at.read(ctx, in.Run)
			if err != nil {
				return nil, err
			}
			t, ok := j.Trace(in.Cell)
			if !ok {
				return nil, fault.New(fault.NotFound, "%s has not reached a cell %q", in.Run, in.Cell).
					Next("flow status lists its cells; one in a loop has its turn after it, as in fetch.0")
			}
			return &Trace{in.Run, t}, nil
		})
}

// Render implements op.Result.
func (t *Trace) Render(p *textview.Page) {
	section := func(title, text string) {
		p.Gap()
		p.Text(title + ":\n" + textview.Visible(text))
	}
	p.Text(textview.Visible(fmt.Sprintf("%s (%s): %s", t.ID, t.Type, textview.Join(t.State(), t.Facts(), t.Note))))
	for _, earlier := range t.Rejections {
		p.Line("earlier %s", textview.Visible(earlier.String()))
	}
	if t.Inputs != nil {
		section("inputs", string(t.Inputs))
	}
	if t.Scope != nil && (len(t.Scope.Vars)+len(t.Scope.Cells) > 0 || t.Scope.Item != nil) {
		section("read", string(flow.Encode(t.Scope)))
	}
	for i, try := range t.Tries {
		if try.Failure != nil || try.Log != "" {
			section(fmt.Sprintf("attempt %d, %.1f s", i+1, try.Seconds), strings.TrimSpace(try.Log+"\n"+cmp.Or(try.Failure, &fault.Error{}).Text()))
		}
	}
	if t.Status == scheduler.Completed {
		section("output", flow.Text(flow.Value(t.Output)))
	} else if t.Failure != nil && len(t.Tries) == 0 {
		section("failure", t.Failure.Text())
	}
}

// RunsInput is the input of flow runs.
type RunsInput struct {
	Ref
	Status string    `json:"status,omitempty" enum:"running,paused,completed,failed" help:"only runs with this status"`
	AtGate bool      `json:"at_gate,omitempty" help:"only runs that have a gate waiting"`
	Since  time.Time `json:"since,omitzero" flag:"-" help:"only runs that have changed after this time"`
	Limit  int       `json:"limit,omitempty" help:"how many at most (default: 50)"`
}

// Runs is a list of runs, the newest first.
type Runs struct {
	Runs []store.Run `json:"runs"`
}

func (s *Service) runsOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow runs", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary:  "List the runs of a flow, or of all",
		Examples: "nbkeel flow runs --at-gate\nnbkeel flow runs prices.anb",
	},
		func(at *backendCall, ctx context.Context, in *RunsInput) (*Runs, error) {
			filter := store.Filter{
				Workspace: at.tenant, Status: scheduler.Status(in.Status), AtGate: in.AtGate, Since: in.Since, Limit: cmp.Or(max(in.Limit, 0), listed),
			}
			if in.Ref != (Ref{}) {
				f, err := at.find(ctx, in.Ref)
				if filter.Flow = f.ID; err != nil || f.ID == "" {
					return &Runs{[]store.Run{}}, err
				}
			}
			runs, err := at.Store.Runs(ctx, filter)
			return &Runs{append([]store.Run{}, runs...)}, err
		})
}

// Render implements op.Result.
func (r *Runs) Render(p *textview.Page) {
	for _, run := range r.Runs {
		var replay, why string
		if run.Reason == scheduler.Rejected && run.Failure != nil {
			why = textview.Shorten(run.Failure.Message, 100)
		}
		if run.ReplayOf != "" {
			replay = "a replay of " + run.ReplayOf
		}
		about := textview.Join(run.Name, scheduler.Spent(run.TotalTokens, run.TotalCost, run.CostUnknown), replay, why)
		p.Line("%s  %s  %-9s  %s", run.ID, run.CreatedAt.Local().Format("2006-01-02 15:04"), run.State(), textview.Visible(about))
	}
	if len(r.Runs) == 0 {
		p.Text("no runs")
	}
}
