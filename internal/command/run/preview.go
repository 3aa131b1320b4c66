package run

import (
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
	"github.com/nbkeel/nbkeel/notebook"
)

// Effect lets off a dry run.
func (in *Input) Effect() op.Effect {
	if in.DryRun {
		return op.Read
	}
	return op.Execute
}

// Preview shows the code.
func (in *EvalInput) Preview(_ context.Context, p *approval.Preview) error {
	p.ShowCode(in.Code)
	return nil
}

// Preview shows the cells that would run, and what follows from that.
func (in *Input) Preview(ctx context.Context, p *approval.Preview) error {
	doc, err := p.Open(in.Path)
	if err != nil {
		return err
	}
	dry := *in
	dry.DryRun, dry.Detach = true, false
	result, err := p.Peek(ctx, p.Tool, &dry)
	if err != nil {
		return err
	}
	ran := result.(*Ran)
	if ran.Error != nil {
		return ran.Error
	}
	if ran.Plan == nil {
		if ran.Plan, err = widestPlan(doc, in); err != nil {
			return err
		}
	}
	var running []*notebook.Cell
	for _, step := range ran.Plan.Cells {
		c := doc.Cell(step.ID)
		if c == nil { // the parameters' cell, which the arguments show
			continue
		}
		source := c.Source()
		if in.Source != nil {
			source = *in.Source
		}
		p.ShowCell(doc, c, source)
		running = append(running, c)
	}
	p.Follows = slices.Concat([]string{ran.Plan.Summary()}, ran.Plan.Costs, p.Follows)
	if ran.Plan.Rollback != "" {
		p.Follows = append(p.Follows, "the kernel goes "+ran.Plan.Rollback)
	}
	if below := dependants(doc, running); len(below) > 0 && !in.Try {
		p.Follows = append(p.Follows, "these go stale if the values change: "+approval.ListCells(doc.Notebook, below))
	}
	return nil
}

// widestPlan has all that a run could come to, for a kernel that is too busy to be asked.
func widestPlan(doc *document.Document, in *Input) (*Plan, error) {
	cells, err := doc.FindAll(op.Strings(in.Cells))
	if in.choosesCells() || len(cells) == 0 {
		cells = doc.Cells()
	}
	plan := &Plan{Costs: []string{"the kernel is busy, so it waits for its turn"}}
	for _, c := range cells {
		if c.Type() == notebook.Code {
			plan.Cells, plan.Untimed = append(plan.Cells, PlannedCell{ID: c.ID()}), plan.Untimed+1
		}
	}
	return plan, err
}

// dependants lists the other cells that have read, directly or not, what these made.
func dependants(doc *document.Document, cells []*notebook.Cell) (ids []string) {
	reached := map[string]bool{}
	for _, c := range cells {
		reached[c.ID()] = true
	}
	for _, c := range doc.Cells() {
		for _, read := range doc.Stamps.Of(c).Reads {
			if reached[read.Cell] && !reached[c.ID()] {
				reached[c.ID()], ids = true, append(ids, c.ID())
			}
		}
	}
	return ids
}

// Preview lists what would be taken back. It serves for undo too, whose input holds this one.
func (in *RedoInput) Preview(_ context.Context, p *approval.Preview) error {
	doc, err := p.Call.Open(in.Path)
	if err != nil {
		return err
	}
	call, all := p.Call, doc.UndoHistory().Entries()
	picked, err := history.ToRedo(call.Agent, all)
	if undo, ok := p.Request.Input.(*UndoInput); ok {
		picked, err = history.ToUndo(call.Agent, all, undo.To, undo.Actions)
	}
	for _, e := range picked {
		p.Page.Line("take back the %s", history.Summarise(e).Sentence())
		p.Bind("action "+e.ID, e.ID)
	}
	return err
}
