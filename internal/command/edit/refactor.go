package edit

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/op"
)

// RenameInput is the input of rename.
type RenameInput struct {
	Path op.Path `json:"path" arg:"NB" help:"the notebook"`
	Old  string  `json:"old" arg:"OLD" help:"a global variable, function or class"`
	New  string  `json:"new" arg:"NEW" help:"its new name"`
}

func renameOp() *op.Op {
	return op.Define(op.Spec{
		Name: "rename", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary: "Give a variable another name, in all cells",
		Help: "It follows Python's scopes, through f-strings and magics, and refuses a name that is in use. " +
			"It leaves attributes, comments and strings alone, " +
			"and lists the strings that may be code.",
		Examples: "nbkeel rename sales.ipynb df orders",
	}, func(_ context.Context, call *op.Call, in *RenameInput) (*Edited, error) {
		return apply(call, in.Path, Edit{Mode: "rename", OldSource: &in.Old, NewSource: &in.New})
	})
}

// ReplaceInput is the input of replace.
type ReplaceInput struct {
	Path  op.Path      `json:"path" arg:"NB" help:"the notebook"`
	Old   string       `json:"old" arg:"OLD" help:"the text to replace"`
	New   *string      `json:"new" arg:"NEW" help:"what replaces it"`
	Cells []op.CellRef `json:"cells,omitempty" arg:"CELL" help:"ids or indexes (default: all)"`
}

// Parts makes it an edit, to the approval rules.
func (*ReplaceInput) Parts() []string { return []string{"edit"} }

func replaceOp() *op.Op {
	return op.Define(op.Spec{
		Name: "replace", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary:  "Replace a text wherever it stands",
		Examples: "nbkeel replace sales.ipynb 2025.csv 2026.csv\nnbkeel replace sales.ipynb '\"net\"' '\"gross\"' 3-7",
	}, func(_ context.Context, call *op.Call, in *ReplaceInput) (*Edited, error) {
		return apply(call, in.Path, Edit{All: true, OldSource: &in.Old, NewSource: in.New, Cells: in.Cells})
	})
}

// SplitInput is the input of split.
type SplitInput struct {
	CellInput
	At int `json:"at" help:"the line, from 1, that starts the second cell"`
}

func splitOp() *op.Op {
	return op.Define(op.Spec{
		Name: "split", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary:  "Make two cells of one",
		Examples: "nbkeel split sales.ipynb 3 --at 5",
	}, func(_ context.Context, call *op.Call, in *SplitInput) (*Edited, error) {
		return apply(call, in.Path, Edit{Mode: "split", CellID: in.Cell, IfRev: in.IfRev, Line: in.At})
	})
}

// JoinInput is the input of join.
type JoinInput struct {
	Path  op.Path      `json:"path" arg:"NB" help:"the notebook"`
	Cells []op.CellRef `json:"cells" arg:"CELL" help:"cells that stand next to each other; one alone takes in the cell below"`
}

func joinOp() *op.Op {
	return op.Define(op.Spec{
		Name: "join", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary:  "Make one cell of several",
		Examples: "nbkeel join sales.ipynb 3-5",
	}, func(_ context.Context, call *op.Call, in *JoinInput) (*Edited, error) {
		return apply(call, in.Path, Edit{Mode: "join", Cells: in.Cells})
	})
}
