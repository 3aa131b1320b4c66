package edit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
)

// ListInput is the input of history.
type ListInput struct {
	Path op.Path `json:"path" arg:"NB" help:"the notebook"`
	op.Paging
}

// List is the result of history.
type List struct {
	Path    string            `json:"path"`
	Actions []history.Summary `json:"actions"` // the newest first
}

// Render implements op.Result.
func (h *List) Render(p *textview.Page) {
	if len(h.Actions) == 0 {
		p.Line("%s has no history on this machine", h.Path)
	}
	for _, a := range h.Actions {
		line := a.Time.Local().Format(time.DateTime) + " " + a.Sentence()
		if a.Undone {
			line += " (undone)"
		}
		p.Text(line)
	}
}

func historyOp() *op.Op {
	return op.Define(op.Spec{
		Name: "history", Topic: op.Undoing, Effect: op.Read, Right: op.RightRead,
		Summary:  "List a notebook's edits, runs and marks, with who made each",
		Examples: "nbkeel history sales.ipynb",
	}, func(_ context.Context, call *op.Call, in *ListInput) (*List, error) {
		doc, err := call.Open(in.Path)
		if err != nil {
			return nil, err
		}
		h := &List{Path: doc.Name, Actions: []history.Summary{}}
		for _, e := range slices.Backward(doc.History()) {
			h.Actions = append(h.Actions, history.Summarise(e))
		}
		return h, nil
	})
}

// MarkInput is the input of mark.
type MarkInput struct {
	Path op.Path `json:"path" arg:"NB" help:"the notebook"`
	Name string  `json:"name" arg:"NAME" help:"the mark's name"`
}

// Effect is Read, as a mark changes neither a file nor a kernel.
func (*MarkInput) Effect() op.Effect { return op.Read }

func markOp() *op.Op {
	return op.Define(op.Spec{
		Name: "mark", Topic: op.Undoing, Effect: op.Write, Right: op.RightWrite, InHistory: true,
		Summary:  "Name the present moment, to undo back to it later",
		Examples: "nbkeel mark sales.ipynb before-refactor",
	}, func(_ context.Context, call *op.Call, in *MarkInput) (*op.Message, error) {
		if in.Name == "" {
			return nil, fault.New(fault.Usage, "a mark needs a name").Next("give one, such as before-refactor")
		}
		doc, err := call.Open(in.Path)
		if err != nil {
			return nil, err
		}
		back := call.Audience.Say("nbkeel undo "+textview.Word(doc.Name)+" --to "+textview.Word(in.Name), fmt.Sprintf("notebook_undo(mark=%q)", in.Name))
		return &op.Message{Message: "marked; to take back all from here on: " + back}, doc.Note(in.Name)
	})
}

// RestoreInput is the input of restore.
type RestoreInput struct {
	Path op.Path `json:"path" arg:"NB" help:"the notebook"`
	Cell string  `json:"cell,omitempty" arg:"ID" help:"the id that the cell had (default: the last one deleted)"`
}

// Restored is the result of restore.
type Restored struct {
	Path  string   `json:"path"`
	Cell  CellName `json:"cell"`
	Stale []string `json:"stale"`
}

// A CellName identifies a cell.
type CellName struct {
	Index int    `json:"index"`
	ID    string `json:"id"`
	Rev   string `json:"rev"`
}

// Render implements op.Result.
func (r *Restored) Render(p *textview.Page) {
	p.Line("brought back %s, rev %s", textview.Cell(r.Cell.Index, r.Cell.ID), r.Cell.Rev)
	if len(r.Stale) > 0 {
		p.Line("now stale: %s", textview.List(r.Stale))
	}
}

func restoreOp() *op.Op {
	return op.Define(op.Spec{
		Name: "restore", Topic: op.Undoing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary:  "Bring back a deleted cell with its outputs, and undo nothing else",
		Examples: "nbkeel restore sales.ipynb a41f09bc",
	}, func(_ context.Context, call *op.Call, in *RestoreInput) (result *Restored, err error) {
		ref, err := call.Notebook(in.Path)
		if err != nil {
			return nil, err
		}
		err = ref.Update(func(doc *document.Document) (err error) {
			result, err = restore(doc, in.Cell)
			return err
		})
		return result, err
	})
}

func restore(doc *document.Document, id string) (*Restored, error) {
	j, before := doc.UndoHistory(), freshness.StaleIDs(doc.Notebook, doc.Judge())
	for _, e := range slices.Backward(j.Entries()) {
		for _, change := range e.Changes {
			if change.After != nil || change.Index < 0 || doc.Cell(change.Cell) != nil || id != "" && id != change.Cell {
				continue
			}
			cell, err := doc.BringBack(j, change)
			if err != nil {
				return nil, err
			}
			return &Restored{doc.Name, CellName{cell.Index(), cell.ID(), cell.Rev()}, freshness.NewlyStale(doc.Notebook, doc.Judge(), before)}, nil
		}
	}
	return nil, fault.New(fault.NotFound, "the history of %s has no such deleted cell", doc.Name).
		Next("its history lists the ids of the cells that nbkeel deleted")
}
