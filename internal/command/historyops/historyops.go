// Package historyops owns the operations on a notebook's journal that need no kernel: history, mark and
// restore. It also picks the actions that an undo or a redo takes back.
package historyops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Ops returns the package's operations.
func Ops() []*op.Op { return []*op.Op{markOp(), restoreOp(), historyOp()} }

// An Action is one entry of a notebook's history.
type Action struct {
	ID      string    `json:"id"`
	Op      string    `json:"op"`
	Who     string    `json:"who"`
	Time    time.Time `json:"time"`
	Text    string    `json:"text,omitempty"` // a mark's name, or scratch code
	Changed []string  `json:"changed,omitempty"`
	Added   []string  `json:"added,omitempty"`
	Deleted []string  `json:"deleted,omitempty"`
	Undone  bool      `json:"undone"`
}

// Describe sums up a journal's entry.
func Describe(e *history.Entry) Action {
	a := Action{ID: e.ID, Op: e.Op, Who: e.Who, Time: e.Time, Text: e.Text, Undone: e.Undone}
	for _, c := range e.Changes {
		switch {
		case c.Index < 0:
			a.Added = append(a.Added, c.Cell)
		case c.After == nil:
			a.Deleted = append(a.Deleted, c.Cell)
		default:
			a.Changed = append(a.Changed, c.Cell)
		}
	}
	return a
}

// Sentence says who did what.
func (a Action) Sentence() string {
	var facts []string
	for i, cells := range [][]string{a.Changed, a.Added, a.Deleted} {
		if len(cells) > 0 {
			facts = append(facts, []string{"changed ", "added ", "deleted "}[i]+textview.List(cells))
		}
	}
	if a.Text != "" {
		facts = append(facts, textview.Shorten(a.Text, 60))
	}
	return strings.TrimSuffix(fmt.Sprintf("%s by %s: %s", cmp.Or(map[string]string{"apply": "edit"}[a.Op], a.Op), a.Who, strings.Join(facts, "; ")), ": ")
}

// ListInput is the input of history.
type ListInput struct {
	Path op.Path `json:"path" arg:"NB" help:"the notebook"`
	op.Paging
}

// List is the result of history.
type List struct {
	Path    string   `json:"path"`
	Actions []Action `json:"actions"` // the newest first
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
		Name: "history", Effect: op.Read, Summary: "List a notebook's edits, runs and marks, with who made each", Examples: "nbkeel history sales.ipynb",
	}, func(_ context.Context, call *op.Call, in *ListInput) (*List, error) {
		doc, err := call.Open(in.Path)
		if err != nil {
			return nil, err
		}
		h := &List{Path: doc.Name, Actions: []Action{}}
		for _, e := range slices.Backward(doc.History()) {
			h.Actions = append(h.Actions, Describe(e))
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
		Name: "mark", Effect: op.Write, Summary: "Name the present moment, to undo back to it later", Examples: "nbkeel mark sales.ipynb before-refactor",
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
		Name: "restore", Effect: op.Write, Summary: "Bring back a deleted cell with its outputs, and undo nothing else", Examples: "nbkeel restore sales.ipynb a41f09bc",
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
	j, before := doc.Journal(), freshness.StaleIDs(doc.Notebook, doc.Judge())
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
	return nil, fault.New(fault.NotFound, "the history of %s has no such deleted cell", doc.Name).Next("its history lists the ids of the cells that nbkeel deleted")
}
