package edit

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// CellInput names one cell to change.
type CellInput struct {
	Path  op.Path    `json:"path" arg:"NB" help:"the notebook"`
	Cell  op.CellRef `json:"cell" arg:"CELL" help:"the cell's id or index"`
	IfRev string     `json:"if_rev,omitempty" help:"refuse if the cell's rev is no longer this"`
}

// Anchor says where a cell goes.
type Anchor struct {
	After  op.CellRef `json:"after,omitempty" help:"the cell to go after"`
	Before op.CellRef `json:"before,omitempty" help:"the cell to go before"`
}

// Input is the input of edit.
type Input struct {
	CellInput
	Source *string           `json:"source,omitempty" file:"file" help:"the cell's whole new text"`
	Old    *string           `json:"old,omitempty" help:"text that stands exactly once in the cell"`
	New    *string           `json:"new,omitempty" help:"what replaces the old text"`
	All    bool              `json:"all,omitempty" help:"replace the old text wherever it stands in the cell"`
	Type   notebook.CellType `json:"type,omitempty" enum:"code,markdown,raw" help:"the type that the cell must already have"`
	Tags   *[]string         `json:"tags,omitempty" flag:"tag" help:"a tag; together they replace the cell's tags, and an empty one leaves none"`
}

func editOp() *op.Op {
	return op.Define(op.Spec{
		Name: "edit", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary: "Change a cell's text",
		Help:    "The cell keeps its type, id, metadata and outputs. The outputs are stale until it runs again.",
		Examples: "nbkeel edit sales.ipynb 3 --old 'rate = 0.1' --new 'rate = 0.2'\n" +
			"nbkeel edit sales.ipynb a41f09bc --file cell.py --if-rev 9c02d7e1",
	}, func(_ context.Context, call *op.Call, in *Input) (*Edited, error) {
		if (in.Old == nil) != (in.New == nil) || in.Old != nil && in.Source != nil || in.Old == nil && in.Source == nil && in.Tags == nil {
			return nil, fault.New(fault.Usage, "edit needs the new source, in one way").Next("give --source TEXT, or --file F, or both --old A and --new B")
		}
		edit := Edit{CellID: in.Cell, IfRev: in.IfRev, CellType: in.Type, Tags: in.Tags, NewSource: in.Source, OldSource: in.Old, All: in.All}
		if in.New != nil {
			edit.NewSource = in.New
		}
		return apply(call, in.Path, edit)
	})
}

// InsertInput is the input of insert.
type InsertInput struct {
	Path   op.Path           `json:"path" arg:"NB" help:"the notebook"`
	Type   notebook.CellType `json:"type,omitempty" enum:"code,markdown,raw" help:"the cell's type (default: code)"`
	Source *string           `json:"source,omitempty" file:"file" help:"the cell's text"`
	Tags   *[]string         `json:"tags,omitempty" flag:"tag" help:"a tag for the cell"`
	Anchor
}

func insertOp() *op.Op {
	return op.Define(op.Spec{
		Name: "insert", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary: "Add a cell, at the end unless told where",
		Examples: "nbkeel insert sales.ipynb --type code --source 'df.describe()'\n" +
			"nbkeel insert sales.ipynb --type markdown --source '## Margins' --before 4",
	}, func(_ context.Context, call *op.Call, in *InsertInput) (*Edited, error) {
		return apply(call, in.Path, Edit{Mode: "insert", CellType: in.Type, NewSource: in.Source, Tags: in.Tags, After: in.After, Before: in.Before})
	})
}

// DeleteInput is the input of delete.
type DeleteInput struct {
	Path  op.Path      `json:"path" arg:"NB" help:"the notebook"`
	Cells []op.CellRef `json:"cells" arg:"CELL" help:"ids or indexes, as they are before any is deleted"`
	IfRev string       `json:"if_rev,omitempty" help:"refuse if the cell's rev is no longer this"`
}

func deleteOp() *op.Op {
	return op.Define(op.Spec{
		Name: "delete", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary:  "Delete cells",
		Examples: "nbkeel delete sales.ipynb 4 5 10-14",
	}, func(_ context.Context, call *op.Call, in *DeleteInput) (*Edited, error) {
		return apply(call, in.Path, Edit{Mode: "delete", Cells: in.Cells, IfRev: in.IfRev})
	})
}

// MoveInput is the input of move.
type MoveInput struct {
	CellInput
	More []op.CellRef `json:"more,omitempty" arg:"CELL" help:"more cells, which follow it in this order"`
	Anchor
}

func moveOp() *op.Op {
	return op.Define(op.Spec{
		Name: "move", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary:  "Move cells",
		Examples: "nbkeel move sales.ipynb 7 --before 2\nnbkeel move sales.ipynb 12 7-9 --after 2",
	}, func(_ context.Context, call *op.Call, in *MoveInput) (*Edited, error) {
		return apply(call, in.Path, Edit{Mode: "move", Cells: append([]op.CellRef{in.Cell}, in.More...), IfRev: in.IfRev, After: in.After, Before: in.Before})
	})
}

// ConvertInput is the input of convert.
type ConvertInput struct {
	CellInput
	Type notebook.CellType `json:"type" enum:"code,markdown,raw" help:"the new type"`
}

func convertOp() *op.Op {
	return op.Define(op.Spec{
		Name: "convert", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary:  "Change a cell's type",
		Examples: "nbkeel convert sales.ipynb 2 --type markdown",
	}, func(_ context.Context, call *op.Call, in *ConvertInput) (*Edited, error) {
		return apply(call, in.Path, Edit{Mode: "convert", CellID: in.Cell, IfRev: in.IfRev, CellType: in.Type})
	})
}

// ClearInput is the input of clear.
type ClearInput struct {
	Path  op.Path      `json:"path" arg:"NB" help:"the notebook"`
	Cells []op.CellRef `json:"cells,omitempty" arg:"CELL" help:"ids or indexes (default: all)"`
}

func clearOp() *op.Op {
	return op.Define(op.Spec{
		Name: "clear", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary:  "Remove cells' outputs and counts",
		Examples: "nbkeel clear sales.ipynb\nnbkeel clear sales.ipynb 3",
	}, func(_ context.Context, call *op.Call, in *ClearInput) (*Edited, error) {
		if len(in.Cells) == 0 {
			return apply(call, in.Path, Edit{Mode: "clear"})
		}
		return apply(call, in.Path, Edit{Mode: "clear", Cells: in.Cells})
	})
}

// Whole lets a person who approves a replacement edit the whole resulting cell.
func (in *Input) Whole(_, source string) any {
	if in.Old == nil {
		return nil
	}
	whole := *in
	whole.Source, whole.Old, whole.New, whole.All = &source, nil, nil, false
	return &whole
}
