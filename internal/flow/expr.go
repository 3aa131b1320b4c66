package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/itchyny/gojq"
)

// exprTime bounds one evaluation, as jq can loop for ever.
const exprTime = 10 * time.Second

// A Scope is what expressions are evaluated over. It need only hold what they read.
type Scope struct {
	Vars  map[string]any `json:"vars"`
	Cells map[string]any `json:"cells"`
	Item  any            `json:"item"`
}

// An Expr is a compiled jq expression.
type Expr struct {
	Reads Reads

	text      string
	code      *gojq.Code
	strangers []string // what it reads that no scope has
	onlyCell  string   // the ID, if it is just .cells.ID
}

func compile(text string) (*Expr, error) {
	query, err := gojq.Parse(text)
	if err != nil {
		return nil, err
	}
	e := &Expr{text: text}
	if e.code, err = gojq.Compile(query); err != nil {
		return nil, err
	}
	if e.query(query); query.Term != nil && keyOf(query.Term.Index) == "cells" && len(query.Term.SuffixList) == 1 {
		if suffix := query.Term.SuffixList[0]; !suffix.Iter && len(query.FuncDefs) == 0 {
			e.onlyCell = keyOf(suffix.Index)
		}
	}
	return e, nil
}

// eval returns the one value that the expression gives, as Decode would give it, or nil for none.
func (e *Expr) eval(ctx context.Context, scope Scope) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, exprTime)
	defer cancel()
	results := e.code.RunWithContext(ctx, map[string]any{"vars": scope.Vars, "cells": scope.Cells, "item": scope.Item})
	value, _ := results.Next()
	err, failed := value.(error)
	if !failed {
		second, more := results.Next()
		if err, failed = second.(error); more && !failed {
			err = errors.New("it gives several values; put [ ] round it for a list")
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it took more than %v; do such work in a script", exprTime)
	}
	if err != nil {
		return nil, fmt.Errorf("%.200s: %w", e.text, err)
	}
	text, _ := gojq.Marshal(value)
	return Value(text), nil
}

// Reads says which parts of a scope are used.
type Reads struct {
	Vars, Cells []string
	Item        bool
	All         bool // it may use any part, beside those named
}

func (r *Reads) add(more Reads) {
	join := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	*r = Reads{join(r.Vars, more.Vars), join(r.Cells, more.Cells), r.Item || more.Item, r.All || more.All}
}

// Has reports whether the cell has an expression under a key.
func (n *Node) Has(key string) bool { return n.exprs[key] != nil }

// Eval evaluates the cell's expression under a key.
func (n *Node) Eval(ctx context.Context, key string, scope Scope) (any, error) {
	return n.exprs[key].eval(ctx, scope)
}

// ReadsOf returns what the cell's expression under a key reads.
func (n *Node) ReadsOf(key string) Reads { return n.exprs[key].Reads }
