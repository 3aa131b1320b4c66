package flow

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// An expression gets only the part of its scope that it names. That makes a wrong reference an error before the run, keeps a
// cell's cost the same in a flow of any size, and tells a replay what the cell read.

// These methods walk the parts of an expression whose input is the scope itself, and note what they take
// from it. Any use that they can't name sets All.

func (e *Expr) query(queries ...*gojq.Query) {
	for _, q := range queries {
		if q != nil && len(q.FuncDefs) > 0 { // which may give a known name another meaning
			e.Reads.All = true
		}
		switch {
		case q == nil:
		case q.Term != nil:
			e.term(q.Term)
		case q.Op == gojq.OpPipe && len(q.Patterns) == 0: // the right side gets the left's result
			e.query(q.Left)
		case slices.Contains([]gojq.Operator{
			gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt,
		}, q.Op):
			e.Reads.All = true
		default:
			e.query(q.Left, q.Right)
		}
	}
}

func (e *Expr) term(t *gojq.Term) {
	for _, suffix := range t.SuffixList {
		e.index(suffix.Index)
	}
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
	case gojq.TermTypeIndex:
		e.index(t.Index)
		e.path(t)
	case gojq.TermTypeFunc:
		e.query(t.Func.Args...)
		ignoresInput := slices.Contains([]string{"range", "now", "empty", "limit", "pow", "infinite", "nan"}, t.Func.Name) ||
			len(t.Func.Args) == 1 && slices.Contains([]string{"first", "last", "error", "isempty"}, t.Func.Name)
		e.Reads.All = e.Reads.All || !ignoresInput && !strings.HasPrefix(t.Func.Name, "$")
	case gojq.TermTypeObject:
		for _, pair := range t.Object.KeyVals {
			e.interpolation(pair.KeyString)
			e.query(pair.KeyQuery, pair.Val)
			e.Reads.All = e.Reads.All || pair.Val == nil && !strings.HasPrefix(pair.Key, "$")
		}
	case gojq.TermTypeArray:
		e.query(t.Array.Query)
	case gojq.TermTypeUnary:
		e.term(t.Unary.Term)
	case gojq.TermTypeString, gojq.TermTypeFormat:
		e.interpolation(t.Str)
		e.Reads.All = e.Reads.All || t.Str == nil
	case gojq.TermTypeIf:
		e.query(t.If.Cond, t.If.Then, t.If.Else)
		for _, branch := range t.If.Elif {
			e.query(branch.Cond, branch.Then)
		}
		e.Reads.All = e.Reads.All || t.If.Else == nil
	case gojq.TermTypeTry:
		e.query(t.Try.Body)
	case gojq.TermTypeReduce:
		e.query(t.Reduce.Query, t.Reduce.Start)
	case gojq.TermTypeForeach:
		e.query(t.Foreach.Query, t.Foreach.Start)
	case gojq.TermTypeQuery:
		e.query(t.Query)
	default:
		e.Reads.All = true
	}
}

func (e *Expr) interpolation(s *gojq.String) {
	if s != nil {
		e.query(s.Queries...)
	}
}

func (e *Expr) index(i *gojq.Index) {
	if i != nil {
		e.interpolation(i.Str)
		e.query(i.Start, i.End)
	}
}

func (e *Expr) path(t *gojq.Term) {
	first, second := keyOf(t.Index), ""
	if len(t.SuffixList) > 0 {
		second = keyOf(t.SuffixList[0].Index)
	}
	switch {
	case first == "item":
		e.Reads.Item = true
	case first == "vars" && second != "":
		e.Reads.add(Reads{Vars: []string{second}})
	case first == "cells" && second != "":
		e.Reads.add(Reads{Cells: []string{second}})
	case first == "vars" || first == "cells" || first == "":
		e.Reads.All = true
	default:
		e.strangers = append(e.strangers, first)
	}
}

// keyOf returns the key in .a, ."a" or .["a"], or "" if it is worked out.
func keyOf(i *gojq.Index) string {
	if i == nil || i.IsSlice {
		return ""
	}
	text := i.Str
	if q := i.Start; q != nil && q.Term != nil && q.Term.Type == gojq.TermTypeString && len(q.Term.SuffixList) == 0 {
		text = q.Term.Str
	}
	if text != nil {
		return text.Str
	}
	return i.Name
}
