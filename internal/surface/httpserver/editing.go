package httpserver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A tree is a flow or a cell, as decoded JSON. What is wrong in it is left for flow save to explain.
type tree = map[string]any

type revision struct {
	IfRev int `json:"if_rev,omitempty" help:"only if the flow is still at this revision"`
}

type placement struct {
	Position *int   `json:"position,omitempty" help:"its place among the cells beside it, from 0"`
	Parent   string `json:"parent,omitempty" help:"for a new cell: the parallel_block, loop or condition that is to hold it"`
	Branch   string `json:"branch,omitempty" enum:"then,else" help:"where it goes in a condition (default: then)"`
}

type cellAlias struct {
	Type string `json:"cell_type,omitempty" help:"the same as type"`
}

type created struct {
	envelope
	Notebook flows.Notebook `json:"notebook"`
}

func (s *Server) editingRoutes() []route {
	save := s.Dispatcher.Registry.Get("flow save")
	whole, cell := optional(fieldsOf[flow.Flow]()),
		optional(slices.Concat(fieldsOf[flow.Cell](), fieldsOf[cellAlias](), fieldsOf[placement](), fieldsOf[revision]()))
	return []route{
		{method: "POST", path: "/notebooks", summary: "Store a new flow", op: save, takes: whole, gives: fieldsOf[created](), handle: createFlow},
		{method: "PUT", path: "/notebooks/{id}", summary: "Replace the fields that are given", op: save,
			takes: slices.Concat(whole, fieldsOf[revision]()), handle: editing(updateFlow)},
		{method: "POST", path: "/notebooks/{id}/cells", summary: "Add a cell", op: save, takes: cell, handle: editing(addCell)},
		{method: "PUT", path: "/notebooks/{id}/cells/{cell}", summary: "Replace the fields of a cell that are given",
			op: save, takes: cell, handle: editing(updateCell)},
		{method: "DELETE", path: "/notebooks/{id}/cells/{cell}", summary: "Remove a cell that no other depends on", op: save, handle: editing(deleteCell)},
	}
}

func optional(fields []op.Field) []op.Field {
	for i := range fields {
		fields[i].Required = false
	}
	return fields
}

func treeOf(value any) tree { return flow.Value(flow.Encode(value)).(tree) }

func createFlow(ctx context.Context, x *exchange) (any, error) {
	given, err := x.given(nil)
	if err != nil {
		return nil, err
	}
	definition := tree{"format": flow.Format, "cells": []any{}}
	maps.Copy(definition, treeOf(given.only(fieldsOf[flow.Flow]())))
	return x.save(ctx, definition, &flows.SaveInput{}, mapping{under: "notebook"})
}

func (x *exchange) save(ctx context.Context, definition tree, in *flows.SaveInput, m mapping) (object, error) {
	nameCells(definition)
	in.Source = string(flow.Encode(definition))
	answer, err := x.Do(ctx, "flow save", in, nil)
	if err != nil {
		return nil, err
	}
	return objectOf(m.shape(x, x.server.Dispatcher.Registry.Get("flow save"), answer)), nil
}

// An edit changes a flow, and returns the cell that it was about, if any.
type edit func(definition tree, given object, id string) (cell tree, err error)

// editing makes an edit to the flow as it is stored, and starts again if another's comes in between.
func editing(change edit) func(context.Context, *exchange) (any, error) {
	return func(ctx context.Context, x *exchange) (any, error) {
		var wanted revision
		id, missing := x.pathValue("id")
		given, err := x.given(nil)
		if err := cmp.Or(missing, err, given.decode(&wanted, fieldsOf[revision]())); err != nil {
			return nil, err
		}
		for try := 1; ; try++ {
			stored, err := fetch[*flows.Notebook](ctx, x, "flow get", &flows.Ref{Flow: id})
			if err != nil {
				return nil, err
			}
			definition := treeOf(stored.Flow)
			cell, err := change(definition, given, x.request.PathValue("cell"))
			if err != nil {
				return nil, err
			}
			result, err := x.save(ctx, definition, &flows.SaveInput{ID: id, IfRev: cmp.Or(wanted.IfRev, stored.Rev)}, mapping{})
			if err == nil && cell != nil {
				result["cell"], result["cell_id"] = flow.Encode(cell), flow.Encode(cell["id"])
			}
			if !fault.Is(err, fault.Conflict) || wanted.IfRev != 0 || try == 100 {
				return result, err
			}
			time.Sleep(rand.N(time.Duration(try) * 5 * time.Millisecond))
		}
	}
}

func (o object) decode(into any, fields []op.Field) error {
	return op.Decode(flow.Encode(o.only(fields)), into)
}

func updateFlow(definition tree, given object, _ string) (tree, error) {
	maps.Copy(definition, treeOf(given.only(fieldsOf[flow.Flow]())))
	return nil, nil
}

func cellOf(given object) (cell tree, at placement, err error) {
	if cell = treeOf(given.only(fieldsOf[flow.Cell]())); cell["type"] == nil && given["cell_type"] != nil {
		cell["type"] = flow.Value(given["cell_type"])
	}
	err = given.decode(&at, fieldsOf[placement]())
	return cell, at, err
}

func addCell(definition tree, given object, _ string) (tree, error) {
	cell, at, err := cellOf(given)
	into := block{definition, "cells"}
	if err == nil && at.Parent != "" {
		into, err = inside(definition, at)
	}
	if err == nil {
		into.insert(cell, at.Position)
	}
	return cell, err
}

func inside(definition tree, at placement) (block, error) {
	_, _, parent, err := locate(definition, at.Parent)
	if err != nil {
		return block{}, err
	}
	config, _ := parent["config"].(tree)
	switch kind := flow.Type(flow.Text(parent["type"])); {
	case kind == flow.Condition && (at.Branch == "" || at.Branch == "then" || at.Branch == "else"):
		return block{config, cmp.Or(at.Branch, "then")}, nil
	case (kind == flow.Loop || kind == flow.ParallelBlock) && at.Branch == "":
		return block{config, "cells"}, nil
	}
	return block{}, fault.New(fault.Usage, "%s has no such place for a cell", at.Parent).
		Next("name a parallel_block or a loop, or a condition and the branch then or else")
}

func updateCell(definition tree, given object, id string) (tree, error) {
	changes, at, unfit := cellOf(given)
	in, index, cell, err := locate(definition, id)
	if err := cmp.Or(err, unfit); err != nil {
		return nil, err
	}
	if maps.Copy(cell, changes); at.Position != nil {
		in.remove(index)
		in.insert(cell, at.Position)
	}
	return cell, nil
}

func deleteCell(definition tree, _ object, id string) (tree, error) {
	in, index, cell, err := locate(definition, id)
	if err == nil {
		in.remove(index)
	}
	return cell, err
}

// A block is a list of cells, by where it is kept.
type block struct {
	holder tree
	key    string
}

func (b block) cells() []any {
	cells, _ := b.holder[b.key].([]any)
	return cells
}

func (b block) insert(cell tree, position *int) {
	index := len(b.cells())
	if position != nil && *position >= 0 {
		index = min(index, *position)
	}
	b.holder[b.key] = slices.Insert(b.cells(), index, any(cell))
}

func (b block) remove(index int) { b.holder[b.key] = slices.Delete(b.cells(), index, index+1) }

// each visits the block's cells, and those inside them.
func (b block) each(visit func(in block, index int, cell tree)) {
	for i, item := range b.cells() {
		if cell, ok := item.(tree); ok {
			visit(b, i, cell)
			config, _ := cell["config"].(tree)
			for _, key := range []string{"cells", "then", "else"} {
				block{config, key}.each(visit)
			}
		}
	}
}

func locate(definition tree, id string) (in block, index int, cell tree, err error) {
	block{definition, "cells"}.each(func(b block, i int, c tree) {
		if c["id"] == id {
			in, index, cell = b, i, c
		}
	})
	if cell == nil {
		err = fault.New(fault.NotFound, "the flow has no cell %.100q", id).Next("get the flow to see its cells")
	}
	return in, index, cell, err
}

// nameCells gives an id to each cell that has none.
func nameCells(definition tree) {
	top, taken, last := block{definition, "cells"}, map[string]bool{}, 0
	top.each(func(_ block, _ int, cell tree) { taken[flow.Text(cell["id"])] = true })
	top.each(func(_ block, _ int, cell tree) {
		maps.DeleteFunc(cell, func(_ string, value any) bool { return value == nil })
		for cell["id"] == nil || cell["id"] == "" {
			if last++; !taken[fmt.Sprint("cell_", last)] {
				cell["id"] = fmt.Sprint("cell_", last)
			}
		}
	})
}
