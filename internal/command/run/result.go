package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/datacheck"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// Ran is the result of run and of eval.
type Ran struct {
	Path         string                `json:"path"`
	Status       kernel.Status         `json:"status"`
	Ran          []string              `json:"ran"`
	Cells        []RanCell             `json:"cells"`
	Loaded       []string              `json:"loaded,omitempty"`         // cells whose values came from the disk, so that they did not run
	Spared       float64               `json:"spared_seconds,omitempty"` // what those had taken
	Fresh        []RanCell             `json:"already_fresh,omitempty"`  // cells that were named and had no need to run, with their stored outputs
	Outputs      []digest.Output       `json:"outputs,omitempty"`        // of eval
	Scratch      bool                  `json:"scratch,omitempty"`
	NotRun       int                   `json:"not_run,omitempty"` // cells that a failure kept from running
	Stale        []string              `json:"stale"`             // the cells that this made stale
	Left         int                   `json:"not_fresh"`         // how many cells are not fresh afterwards
	Mend         string                `json:"mend,omitempty"`    // the call that runs them
	Changes      []Change              `json:"changes"`
	Findings     []datacheck.Finding   `json:"findings"` // of the data checks
	StaleProse   []lint.Finding        `json:"stale_prose,omitempty"`
	Restarted    bool                  `json:"restarted,omitempty"`
	Rewind       *Rewind               `json:"rewind,omitempty"`
	Tried        bool                  `json:"tried,omitempty"`        // nothing was kept
	Diff         *diff.Result          `json:"diff,omitempty"`         // how a tried update would change the notebook
	Irreversible []string              `json:"irreversible,omitempty"` // what a trial, or the steps rolled back, did outside the kernel
	DryRun       bool                  `json:"dry_run,omitempty"`
	Plan         *Plan                 `json:"plan,omitempty"` // of a dry run, or of one that needs consent
	Objections   []freshness.Objection `json:"objections,omitempty"`
	Question     string                `json:"question,omitempty"` // what consent is needed for
	Seconds      float64               `json:"seconds"`
	Models       *aicell.Tally         `json:"models,omitempty"`
	Notes        []string              `json:"notes,omitempty"`
	Warnings     []string              `json:"warnings,omitempty"`
	Error        *fault.Error          `json:"error,omitempty"`

	changes []freshness.Change
	account account
}

// Refused is the status of a run that was not done.
const Refused kernel.Status = "refused"

// A RanCell is one cell's run.
type RanCell struct {
	Index  int           `json:"index"`
	ID     string        `json:"id"`
	Status kernel.Status `json:"status"`
	freshness.Verdict
	Seconds float64         `json:"seconds"`
	Outputs []digest.Output `json:"outputs"`
	// AsBefore is set for a tool's caller, on a cell that it did not name and whose outputs have not changed.
	AsBefore bool `json:"as_before,omitempty"`

	execution *kernel.Execution
	stored    []notebook.Output // before the run, if AsBefore is to be judged
}

func newRan(ref document.Ref) *Ran {
	return &Ran{Path: ref.Name, Status: kernel.OK, Ran: []string{}, Cells: []RanCell{}, Stale: []string{}, Changes: []Change{}, Findings: []datacheck.Finding{}}
}

// unstarted turns an interrupt that came before any code ran into a result.
func unstarted(ref document.Ref, err error) (*Ran, error) {
	if !errors.Is(err, context.Canceled) {
		return nil, err
	}
	r := newRan(ref)
	r.fail(kernel.Interrupted, "it was interrupted before any code ran", "run it again")
	return r, nil
}

func (r *Ran) add(cell *notebook.Cell, ran session.Result) {
	e := ran.Execution
	r.changes = append(r.changes, ran.Changes...)
	r.account.addCell(cell, ran)
	r.Ran = append(r.Ran, cell.ID())
	r.Cells = append(r.Cells, RanCell{Index: cell.Index(), ID: cell.ID(), Status: e.Status, Seconds: seconds(e), execution: e})
	r.Seconds, r.Models = r.Seconds+seconds(e), r.Models.Add(e.Exchanges())
	for _, warning := range e.Warnings {
		r.Warnings = append(r.Warnings, textview.CellName(cell)+": "+warning)
	}
}

func seconds(e *kernel.Execution) float64 { return float64(e.Took.Milliseconds()) / 1000 }

func (r *Ran) fail(status kernel.Status, message, hint string) {
	r.Status, r.Error = status, &fault.Error{Code: fault.Code(status), Message: message, Hint: hint}
}

func (r *Ran) failIn(what string, e *kernel.Execution) {
	r.fail(e.Status, what+" did not finish: "+e.Problem, e.Hint())
	if r.Tried && r.Rewind.Way != "values" && e.Status == kernel.Died {
		r.Error.Hint = "only the copy of the kernel has ended"
	}
}

// judge fills in the outputs as the run left them, and their states in the saved notebook.
func (r *Ran) judge(doc *document.Document, before map[string]bool) {
	verdicts := doc.Judge()
	r.Stale = freshness.NewlyStale(doc.Notebook, verdicts, before)
	r.Changes = describeChanges(r.changes)
	for _, c := range doc.Cells() {
		if freshness.Runs(c) && verdicts[c.Index()].State != freshness.Fresh {
			r.Left++
		}
	}
	for i := range r.Cells {
		c := &r.Cells[i]
		outputs, _, _ := c.execution.Outputs()
		c.Outputs, c.AsBefore = digest.Whole(outputs, false), len(c.stored) > 0 && digest.Alike(c.stored, outputs)
		if cell := doc.Cell(c.ID); cell != nil && cell.Type() == notebook.Code {
			c.Index, c.Verdict = cell.Index(), verdicts[cell.Index()]
		} else {
			c.Verdict = freshness.Verdict{State: freshness.Unknown, Reasons: []freshness.Reason{}}
			r.Warnings = append(r.Warnings, "cell "+c.ID+" left the notebook during the run, so its outputs are not saved")
		}
	}
}

// Outcome follows from the status.
func (r *Ran) Outcome() op.Outcome {
	switch r.Status {
	case kernel.OK:
		return op.Done
	case Refused:
		return op.Refused
	}
	return op.Failed
}

// OutputsTellWhy reports whether a run that stopped short did so at a cell whose own outputs give the cause.
func (r *Ran) OutputsTellWhy() bool {
	return r.Status == kernel.Error || r.Status == kernel.Interrupted
}

// Asks implements op.Question.
func (r *Ran) Asks() string { return r.Question }

// note adds notes, and sends them ahead to a reader who follows the run.
func (r *Ran) note(call *op.Call, notes ...string) {
	r.Notes = append(r.Notes, notes...)
	for _, note := range notes {
		call.Progress(note)
	}
}

// DropNotes leaves out the notes that the reader has already seen.
func (r *Ran) DropNotes(seen []string) {
	r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return slices.Contains(seen, note) })
}

// Render implements op.Result.
func (r *Ran) Render(p *textview.Page) {
	for _, note := range r.Notes {
		p.Aside(note)
	}
	if r.Diff != nil {
		r.renderDiff(p)
	} else {
		r.renderOutputs(p)
	}
	for _, warning := range r.Warnings {
		p.Aside("warning: " + warning)
	}
	if r.Error != nil {
		p.Aside(r.Error.Text())
	}
	r.renderLoaded(p)
	renderChanges(p, r.Changes)
	r.renderFindings(p)
	renderProse(p, r.StaleProse)
	if r.Plan != nil {
		r.Plan.render(p, r.DryRun)
	}
	if !r.Scratch && r.Plan == nil && (r.Status != Refused || len(r.Ran) > 0) {
		p.Text(r.Summary())
	}
	r.Models.Render(p, "name a cell to ask again")
	if len(r.Stale) > 0 && r.Tried {
		p.Line("it would make stale: %s", textview.List(r.Stale))
	} else if len(r.Stale) > 0 {
		p.Line("now stale: %s", textview.List(r.Stale))
	}
	if r.Tried {
		p.Text("this was a trial: the notebook and its kernel are as they were")
	}
	renderIrreversible(p, r.Irreversible)
	if r.Left > 0 && r.Status == kernel.OK && r.Mend != "" {
		p.Line("%s not fresh; run what is needed: %s", textview.Count(r.Left, "cell"), r.Mend)
	}
}

// Summary says in one line how the run went.
func (r *Ran) Summary() string {
	if len(r.Ran) == 0 && r.Status == kernel.OK {
		return "ok: nothing needs to run"
	}
	facts, fresh := []string{fmt.Sprintf("%s: ran %s in %.1f s", r.Status, textview.Count(len(r.Ran), "cell"), r.Seconds)}, 0
	for _, c := range r.Cells {
		if c.State == freshness.Fresh {
			fresh++
		}
	}
	if len(r.Ran) > 0 && (r.Status == kernel.OK || fresh < len(r.Ran)) { // beside a failure, "all fresh" would read as success
		facts = append(facts, fmt.Sprintf("%d fresh", fresh))
	}
	if r.NotRun > 0 {
		facts = append(facts, fmt.Sprintf("%d not run", r.NotRun))
	}
	return strings.Join(facts, ", ")
}
