// Package rundiff says how two runs of a flow differ, cell by cell. It does no I/O.
package rundiff

import (
	"encoding/json"
	"slices"

	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// A Verdict says what became of a cell from the first run to the second.
type Verdict string

// The verdicts. They rest on status and output alone, as time and cost vary by themselves.
const (
	Same    Verdict = "same"
	Changed Verdict = "changed"
	Added   Verdict = "added"
	Removed Verdict = "removed"
)

// A Cell is one cell, at one turn of each loop round it, in both runs.
type Cell struct {
	ID      string    `json:"id"`
	Parent  string    `json:"parent,omitempty"`
	Type    flow.Type `json:"type"`
	Name    string    `json:"name,omitempty"`
	Verdict Verdict   `json:"change"`
	Ignored bool      `json:"ignored,omitempty"`
	// A and B are nil for a run that lacks the cell.
	A *scheduler.Trace `json:"a"`
	B *scheduler.Trace `json:"b"`
	// Output is empty for a cell that holds cells, since those show what has changed.
	Output []diff.Hunk `json:"output_diff,omitempty"`
	Inputs []Change    `json:"inputs_changed,omitempty"`
	Delta  Amounts     `json:"delta"` // B less A
}

// Differs reports whether the cell makes the runs differ.
func (c Cell) Differs() bool { return c.Verdict != Same && !c.Ignored }

// Amounts are what work took.
type Amounts struct {
	Cost    float64 `json:"cost"`
	Tokens  int     `json:"tokens"`
	Seconds float64 `json:"seconds"`
}

// Less subtracts.
func (b Amounts) Less(a Amounts) Amounts {
	return Amounts{b.Cost - a.Cost, b.Tokens - a.Tokens, b.Seconds - a.Seconds}
}

// AmountsOf returns those of a cell, which are zero for none.
func AmountsOf(t *scheduler.Trace) Amounts {
	if t == nil {
		return Amounts{}
	}
	return Amounts{t.Cost, t.Tokens, t.Seconds}
}

// Cells compares two runs' cells, and keeps the order of the second. To ignore a cell, by its id or its
// path, is to ignore the cells inside it too.
func Cells(a, b []scheduler.Trace, ignore []string) []Cell {
	cells := pair(a, b)
	ignored := map[string]bool{}
	for i := range cells {
		c := &cells[i]
		named := func(name string) bool { return name == c.ID || name == c.latest().Cell }
		c.Ignored = ignored[c.Parent] || slices.ContainsFunc(ignore, named)
		ignored[c.ID] = c.Ignored
	}
	inner := map[string]bool{} // for each cell that holds cells, whether one of them differs
	for i := range slices.Backward(cells) {
		c := &cells[i]
		differs, holds := inner[c.ID]
		if c.compare(holds); differs && c.Verdict == Same {
			c.Verdict = Changed
		}
		inner[c.Parent] = inner[c.Parent] || c.Differs()
	}
	return cells
}

func (c *Cell) latest() *scheduler.Trace {
	if c.B == nil {
		return c.A
	}
	return c.B
}

func pair(a, b []scheduler.Trace) []Cell {
	inA, inB := places(a), places(b)
	cells := make([]Cell, 0, len(b))
	add := func(c Cell) {
		t := c.latest()
		c.ID, c.Parent, c.Type, c.Name = t.ID, t.Parent, t.Type, t.Name
		cells = append(cells, c)
	}
	next := 0
	addRemoved := func(before int) {
		for ; next < before; next++ {
			if _, kept := inB[a[next].ID]; !kept {
				add(Cell{A: &a[next]})
			}
		}
	}
	for j := range b {
		c := Cell{B: &b[j]}
		if i, kept := inA[b[j].ID]; kept {
			addRemoved(i)
			c.A = &a[i]
		}
		add(c)
	}
	addRemoved(len(a))
	return cells
}

func places(traces []scheduler.Trace) map[string]int {
	at := make(map[string]int, len(traces))
	for i, t := range traces {
		at[t.ID] = i
	}
	return at
}

func (c *Cell) compare(holdsCells bool) {
	c.Delta = AmountsOf(c.B).Less(AmountsOf(c.A))
	switch {
	case c.A == nil:
		c.Verdict = Added
		return
	case c.B == nil:
		c.Verdict = Removed
		return
	}
	if !holdsCells {
		c.Output = lines(c.A.Output, c.B.Output)
	}
	if c.Verdict = Same; c.A.Status != c.B.Status || len(c.Output) > 0 || c.A.Type != c.B.Type {
		c.Verdict = Changed
	}
	if c.A.Inputs != nil && c.B.Inputs != nil {
		c.Inputs = Changes(inputs(c.A), inputs(c.B))
	}
}

func inputs(t *scheduler.Trace) map[string]any {
	switch value := flow.Value(t.Inputs); t.Type {
	case flow.Loop:
		return map[string]any{"over": value}
	case flow.Condition:
		return map[string]any{"branch": value}
	default:
		config, _ := value.(map[string]any)
		return config
	}
}

// A Change is a variable, or a key of a cell's config, that differs. A side that lacks it has no value.
type Change struct {
	Name  string          `json:"name"`
	A     json.RawMessage `json:"a,omitempty"`
	B     json.RawMessage `json:"b,omitempty"`
	Lines []diff.Hunk     `json:"diff"`
}
