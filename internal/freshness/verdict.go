// Package freshness owns the rules that say whether a cell's stored output is still true.
// It does no I/O.
//
// Every value has a token, a hash of how it was made. A cell's stamp has the tokens that it read and
// wrote. Judge walks down the notebook, as a clean run would, and compares what each cell read with
// what the cells above it write. A Ledger turns the probe's facts into stamps, and knows the tokens
// in one kernel; from that, Guard says which runs would go wrong and PlanUpdate which would put things right.
package freshness

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// A State is the verdict on a code cell's output. Other cells have none.
type State string

// The states.
const (
	Fresh   State = "fresh"
	Stale   State = "stale"
	Unrun   State = "unrun"
	Unknown State = "unknown"
)

// A Kind is a kind of reason. reasons.go finds them. Graph.ReadWrongValue says which of them another run can
// put right, and command/verify/cause.go which cause of a difference each stands for.
type Kind string

// The kinds of reason.
const (
	Edited    Kind = "edited"
	Upstream  Kind = "upstream"
	Ghost     Kind = "ghost"
	Order     Kind = "order"
	Reapplied Kind = "reapplied"
	File      Kind = "file"
	Env       Kind = "env"
)

// A Reason says why a cell is not fresh.
type Reason struct {
	Kind Kind   `json:"kind"`
	Cell string `json:"cell"` // the ID of the cell at fault, if there is one
	Name string `json:"name"` // the variable, file or package, if there is one
	Text string `json:"text"`
}

// A Verdict is a cell's state and the reasons for it.
type Verdict struct {
	State   State    `json:"state"`
	Reasons []Reason `json:"reasons"`
	Network *Network `json:"network,omitempty"` // set if the output rests on the network or a database server
}

// Everything is the name for all that a kernel holds. Where nbkeel can't see names, each cell reads
// and writes it, and so depends on all the cells above.
const Everything = "*"

// SkipTag marks a cell that a run of the whole notebook leaves out.
const SkipTag = "skip-execution"

// RaisesTag marks a cell whose error does not stop a run.
const RaisesTag = "raises-exception"

// Runs reports whether a clean run of the notebook executes the cell.
func Runs(c *notebook.Cell) bool {
	return c.Type() == notebook.Code && strings.TrimSpace(c.Source()) != "" && !c.HasTag(SkipTag)
}

// Why lists the kinds of reason, or what a fresh output rests on, in brackets, to follow the state in a line of text.
func (v Verdict) Why() string {
	if caveat := v.Caveat(); caveat != "" {
		return " (" + caveat + ")"
	}
	var kinds []string
	for _, r := range v.Reasons {
		if !slices.Contains(kinds, string(r.Kind)) {
			kinds = append(kinds, string(r.Kind))
		}
	}
	if len(kinds) == 0 {
		return ""
	}
	return " (" + strings.Join(kinds, ", ") + ")"
}

// StaleIDs returns the IDs of the stale cells.
func StaleIDs(nb *notebook.Notebook, verdicts []Verdict) map[string]bool {
	ids := map[string]bool{}
	for i, c := range nb.Cells() {
		if verdicts[i].State == Stale {
			ids[c.ID()] = true
		}
	}
	return ids
}

// NewlyStale lists, in order, the cells that are stale and were not among `before`.
func NewlyStale(nb *notebook.Notebook, verdicts []Verdict, before map[string]bool) []string {
	ids := []string{}
	for i, c := range nb.Cells() {
		if verdicts[i].State == Stale && !before[c.ID()] {
			ids = append(ids, c.ID())
		}
	}
	return ids
}

// StoredError returns the name of the error that a cell ends in, unless its tag expects one.
func StoredError(c *notebook.Cell) string {
	if name, failed := c.ErrorName(); failed && Runs(c) && !ExpectsError(c) {
		return name
	}
	return ""
}

// Counts says how many cells are in each state, and how many of those end in an error.
type Counts struct {
	Fresh   int `json:"fresh"`
	Stale   int `json:"stale"`
	Unrun   int `json:"unrun"`
	Unknown int `json:"unknown"`
	Errors  int `json:"errors"`
	Failed  int `json:"fresh_errors,omitempty"` // the fresh ones among the errors
}

// Good is how many cells are fresh and end in no error.
func (c Counts) Good() int { return c.Fresh - c.Failed }

func countStates(verdicts []Verdict) Counts {
	states := map[State]int{}
	for _, v := range verdicts {
		states[v.State]++
	}
	return Counts{Fresh: states[Fresh], Stale: states[Stale], Unrun: states[Unrun], Unknown: states[Unknown]}
}

// Count counts a judged notebook's cells.
func Count(nb *notebook.Notebook, verdicts []Verdict) Counts {
	counts := countStates(verdicts)
	for _, c := range nb.Cells() {
		if StoredError(c) == "" {
			continue
		}
		if counts.Errors++; verdicts[c.Index()].State == Fresh {
			counts.Failed++
		}
	}
	return counts
}

// Words gives the counts that are not 0, as in "3 fresh".
func (c Counts) Words() (words []string) {
	states := []State{Fresh, Stale, Unrun, Unknown}
	for i, n := range []int{c.Fresh, c.Stale, c.Unrun, c.Unknown} {
		if n > 0 {
			words = append(words, textview.Number(n)+" "+string(states[i]))
		}
	}
	if c.Errors > 0 {
		words = append(words, textview.Count(c.Errors, "error"))
	}
	return words
}

// Tally counts the cells in each state, in words.
func Tally(verdicts []Verdict) []string { return countStates(verdicts).Words() }
