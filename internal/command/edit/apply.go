package edit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// ApplyInput is the input of apply.
type ApplyInput struct {
	Path  op.Path `json:"path" arg:"NB" help:"the notebook"`
	Edits []Edit  `json:"edits" arg:"EDITS.json" file:"-" help:"edits to make in order, all or none"`
}

// Parts names the commands that the edits amount to.
func (in *ApplyInput) Parts() []string { return commandsFor(in.Edits) }

// Whole lets a person who approves one replacement edit the whole resulting cell.
func (in *ApplyInput) Whole(cell, source string) any {
	if len(in.Edits) != 1 || in.Edits[0].OldSource == nil || commandsFor(in.Edits)[0] != "edit" {
		return nil
	}
	whole, e := *in, in.Edits[0]
	whole.Edits = []Edit{{CellID: op.CellRef(cell), NewSource: &source, CellType: e.CellType, Tags: e.Tags, IfRev: e.IfRev}}
	return &whole
}

func commandsFor(edits []Edit) (operations []string) {
	for _, edit := range edits {
		if edit.Mode == "" || edit.Mode == "replace" {
			edit.Mode = "edit"
		}
		operations = append(operations, edit.Mode)
	}
	return operations
}

// Edited is the result of every edit.
type Edited struct {
	Path      string       `json:"path"`
	Cell      *EditedCell  `json:"cell"`  // the last one named
	Cells     []EditedCell `json:"cells"` // one for each edit
	Stale     []string     `json:"stale"` // the cells that this made stale
	Changed   bool         `json:"changed"`
	Shifted   string       `json:"shifted,omitempty"`   // about the first index that earlier edits gave to another cell
	Undecided []Place      `json:"undecided,omitempty"` // what a rename left alone
}

// An EditedCell is a cell as all the edits left it. A deleted one has the index that it had.
type EditedCell struct {
	Index int    `json:"index"`
	ID    string `json:"id"`
	Rev   string `json:"rev"`
	Did   string `json:"did"`
	Note  string `json:"note,omitempty"`

	cell *notebook.Cell
}

func applyOp() *op.Op {
	return op.Define(op.Spec{
		Name: "apply", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary: "Make several edits, all or none",
		Help: "EDITS.json, or - for standard input, is a list of edits. Each sees the notebook as those before left it, and has " +
			"edit_mode (replace, insert, delete, move, convert, clear, split, join or rename), cell_id, cell_index or a list of cells, and as needed " +
			"new_source, old_source, replace_all, line, cell_type, after, before, tags and if_rev.",
		Examples: `echo '[{"cell_id": "a41f09bc", "old_source": "0.1", "new_source": "0.2"},` + "\n" +
			`       {"edit_mode": "insert", "cell_type": "markdown", "new_source": "## Result"}]' | nbkeel apply sales.ipynb -`,
	}, func(_ context.Context, call *op.Call, in *ApplyInput) (*Edited, error) {
		if len(in.Edits) == 0 {
			return nil, fault.New(fault.Usage, "the list of edits is empty").Next("give at least one")
		}
		return apply(call, in.Path, in.Edits...)
	})
}

func apply(call *op.Call, path op.Path, edits ...Edit) (result *Edited, err error) {
	ref, err := call.Notebook(path)
	if err != nil {
		return nil, err
	}
	err = ref.Update(func(doc *document.Document) (err error) {
		result, err = applyTo(doc, edits)
		return err
	})
	return result, err
}

func applyTo(doc *document.Document, edits []Edit) (*Edited, error) {
	if major, _ := doc.Version(); major < 4 {
		return nil, notebook.ErrOldVersion
	}
	before := freshness.StaleIDs(doc.Notebook, doc.Judge())
	result := &Edited{Path: doc.Name, Cells: []EditedCell{}}
	var order []*notebook.Cell
	if len(edits) > 1 {
		order = slices.Clone(doc.Cells())
	}
	for i, edit := range edits {
		if index := edit.shiftedIndex(doc, order); index >= 0 && result.Shifted == "" {
			result.Shifted = fmt.Sprintf("in edit %d, index %d meant cell %s and not %s, as the edits before had shifted the cells; "+
				"if that was not meant, undo and use ids",
				i+1, index, doc.Cells()[index].ID(), order[index].ID())
		}
		cells, err := edit.do(doc, result)
		if err != nil && len(edits) > 1 {
			failure := *fault.From(doc.Explain(err))
			failure.Message = fmt.Sprintf("edit %d of %d failed, so none was made: %s", i+1, len(edits), failure.Message)
			return nil, &failure
		}
		if err != nil {
			return nil, err
		}
		result.Cells = append(result.Cells, cells...)
	}
	if limit := doc.Workspace.Limits.Cells; len(doc.Cells()) > limit {
		return nil, fault.New(fault.Limit, "%s would have more than the limit of %d cells", doc.Name, limit).
			Next("raise limits.cells in %s", workspace.SettingsFile)
	}
	for i := range result.Cells {
		result.Cell = &result.Cells[i]
		if c := result.Cell.cell; c.Index() >= 0 {
			result.Cell.Index, result.Cell.Rev = c.Index(), c.Rev()
		}
	}
	result.Changed, result.Stale = doc.Changed(), freshness.NewlyStale(doc.Notebook, doc.Judge(), before)
	return result, nil
}

// shiftedIndex returns an index in the edit that no longer leads to the cell which had it in an earlier order, or -1.
func (e Edit) shiftedIndex(doc *document.Document, order []*notebook.Cell) int {
	for _, ref := range append([]op.CellRef{e.Ref(), e.After, e.Before}, e.Cells...) {
		first, _, _ := strings.Cut(strings.TrimPrefix(string(ref), "index:"), "-")
		index, err := strconv.Atoi(first)
		if err == nil && index < min(len(order), len(doc.Cells())) && doc.Cells()[index] != order[index] && doc.Cell(string(ref)) == nil {
			return index
		}
	}
	return -1
}

// Render implements op.Result.
func (e *Edited) Render(p *textview.Page) {
	if !e.Changed {
		p.Line("%s is already that way; nothing changed", e.Path)
		return
	}
	if e.Shifted != "" {
		p.Aside("warning: " + e.Shifted)
	}
	if len(e.Cells) > 3 {
		e.renderMany(p)
	} else {
		e.renderEach(p)
	}
	renderPlaces(p, e.Undecided)
	if len(e.Stale) > 0 {
		p.Line("now stale: %s", textview.List(e.Stale))
	}
}

func (e *Edited) renderEach(p *textview.Page) {
	for _, c := range e.Cells {
		rev := "rev " + c.Rev
		if c.Did == "deleted" {
			rev = ""
		}
		p.Text(textview.Join(c.Did+" "+textview.Cell(c.Index, c.ID), rev, c.Note))
	}
}

// renderMany gives a line to each kind of edit. Every new id is listed, as the caller has no other way to it.
func (e *Edited) renderMany(p *textview.Page) {
	for _, did := range []string{"inserted", "edited", "moved", "converted", "cleared", "deleted"} {
		var names []string
		for _, c := range e.Cells {
			if c.Did == did && did == "deleted" {
				names = append(names, c.ID)
			} else if c.Did == did {
				names = append(names, fmt.Sprint(c.Index, " ", c.ID))
			}
		}
		list := textview.List(names)
		if did == "inserted" {
			list = strings.Join(names, ", ")
		}
		if len(names) > 0 {
			p.Line("%s %s: %s", did, textview.Count(len(names), "cell"), list)
		}
	}
	for _, c := range e.Cells {
		if c.Note != "" {
			p.Line("%s: %s", textview.Cell(c.Index, c.ID), c.Note)
		}
	}
}
