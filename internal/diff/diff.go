// Package diff says how two versions of a notebook differ, cell by cell. It does no I/O.
//
// Counts, stamps, ids, the file's layout and what changes on every run are not differences.
package diff

import (
	"bytes"
	"slices"

	"github.com/nbkeel/nbkeel/internal/diff/align"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/output/compare"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Change is one way in which a cell differs.
type Change string

// The changes. A cell that is added or deleted has no other.
const (
	Added       Change = "added"
	Deleted     Change = "deleted"
	Moved       Change = "moved"
	Type        Change = "type"
	Source      Change = "source"
	Metadata    Change = "metadata"
	Attachments Change = "attachments"
	Outputs     Change = "outputs"
)

// A Result is all the differences between two notebooks.
type Result struct {
	Metadata  []Entry `json:"metadata"` // the notebook's own, and its format
	Cells     []Cell  `json:"cells"`    // those that differ, in the new order; a deleted one is where it was
	Unchanged int     `json:"unchanged"`
	// Stale has the IDs of the unchanged cells that the changes have made stale. Label sets it.
	Stale []string `json:"stale"`

	kept []pair // the unchanged cells
}

type pair struct{ before, after *notebook.Cell }

// A Cell is a cell that differs. It is named as the new version has it, unless it is deleted.
type Cell struct {
	Place
	Old         *Place   `json:"old,omitempty"` // of a cell that both versions have
	Changes     []Change `json:"changes"`
	Source      []Hunk   `json:"source,omitempty"`
	Metadata    []Entry  `json:"metadata,omitempty"`
	Attachments []Entry  `json:"attachments,omitempty"`
	Outputs     []Output `json:"outputs,omitempty"`

	Before, After *notebook.Cell `json:"-"` // one is nil if the cell is added or deleted
}

// A Place is a cell in one version.
type Place struct {
	Index int               `json:"index"`
	ID    string            `json:"id"`
	Type  notebook.CellType `json:"type"`
	// Label sets the verdict on its outputs.
	State   freshness.State    `json:"state,omitempty"`
	Reasons []freshness.Reason `json:"reasons,omitempty"`
	Network *freshness.Network `json:"network,omitempty"`
}

// Verdict returns what Label has set.
func (p Place) Verdict() freshness.Verdict {
	return freshness.Verdict{State: p.State, Reasons: p.Reasons, Network: p.Network}
}

// An Output is one way in which a cell's outputs differ. Its Stored and New are the old and the new output.
type Output struct {
	compare.Difference
	Pictures []digest.Output `json:"pictures,omitempty"` // see AddPictures
}

// Differs reports whether there is any difference.
func (r *Result) Differs() bool { return len(r.Cells)+len(r.Metadata) > 0 }

// Has reports whether the cell has changed in that way.
func (c *Cell) Has(change Change) bool { return slices.Contains(c.Changes, change) }

// Notebooks compares two notebooks. A nil one stands for a file that isn't there.
func Notebooks(before, after *notebook.Notebook) *Result {
	r := &Result{Metadata: []Entry{}, Cells: []Cell{}, Stale: []string{}}
	if before != nil && after != nil {
		r.Metadata = append(r.Metadata, notebookEntries(before, after)...)
	}
	old, now := cellsOf(before), cellsOf(after)
	m := align.Cells(old, now)
	// deletedFrom adds the deleted cells between an old index and the next cell that stays.
	deletedFrom := func(i int) {
		for ; i < len(old) && (m.To[i] < 0 || m.Moved[i]); i++ {
			if m.To[i] < 0 {
				r.Cells = append(r.Cells, whole(Deleted, old[i], nil))
			}
		}
	}
	deletedFrom(0)
	for j, i := range m.From {
		if i < 0 {
			r.Cells = append(r.Cells, whole(Added, nil, now[j]))
			continue
		}
		if c := changed(old[i], now[j], m.Moved[i]); len(c.Changes) > 0 {
			r.Cells = append(r.Cells, c)
		} else {
			r.kept = append(r.kept, pair{old[i], now[j]})
		}
		if !m.Moved[i] {
			deletedFrom(i + 1)
		}
	}
	r.Unchanged = len(r.kept)
	return r
}

// Above returns the new index of the last unchanged cell that was above a deleted one, or -1.
func (r *Result) Above(deleted Cell) int {
	index := -1
	for _, p := range r.kept {
		if p.before.Index() < deleted.Index {
			index = p.after.Index()
		}
	}
	return index
}

func cellsOf(nb *notebook.Notebook) []*notebook.Cell {
	if nb == nil {
		return nil
	}
	return nb.Cells()
}

func placeOf(c *notebook.Cell) Place { return Place{Index: c.Index(), ID: c.ID(), Type: c.Type()} }

func whole(change Change, before, after *notebook.Cell) Cell {
	c := Cell{Changes: []Change{change}, Before: before, After: after}
	if change == Deleted {
		c.Place, c.Source = placeOf(before), Lines(before.Source(), "")
		return c
	}
	c.Place, c.Source = placeOf(after), Lines("", after.Source())
	c.Metadata = cellEntries(nil, after.Field("metadata"))
	c.Attachments = attachmentEntries(nil, after.Attachments())
	c.Outputs = firstOutputs(after.Outputs())
	return c
}

func changed(before, after *notebook.Cell, moved bool) Cell {
	c := Cell{Place: placeOf(after), Old: new(placeOf(before)), Before: before, After: after}
	differs := func(field string) bool { return !bytes.Equal(before.Field(field), after.Field(field)) }
	if before.Source() != after.Source() {
		c.Source = Lines(before.Source(), after.Source())
	}
	if differs("metadata") {
		c.Metadata = cellEntries(before.Field("metadata"), after.Field("metadata"))
	}
	if differs("attachments") {
		c.Attachments = attachmentEntries(before.Attachments(), after.Attachments())
	}
	if differs("outputs") {
		c.Outputs = outputChanges(before.Outputs(), after.Outputs())
	}
	note := func(change Change, has bool) {
		if has {
			c.Changes = append(c.Changes, change)
		}
	}
	note(Moved, moved)
	note(Type, before.Type() != after.Type())
	note(Source, c.Source != nil)
	note(Metadata, c.Metadata != nil)
	note(Attachments, c.Attachments != nil)
	note(Outputs, c.Outputs != nil)
	return c
}

// Label adds the states of the outputs, from the verdicts on each version's cells, by index.
func (r *Result) Label(before, after []freshness.Verdict) {
	label := func(p *Place, v freshness.Verdict) { p.State, p.Reasons, p.Network = v.State, v.Reasons, v.Network }
	for i := range r.Cells {
		c := &r.Cells[i]
		if c.After == nil {
			label(&c.Place, before[c.Index])
			continue
		}
		if label(&c.Place, after[c.Index]); c.Old != nil {
			label(c.Old, before[c.Old.Index])
		}
	}
	for _, p := range r.kept {
		if after[p.after.Index()].State == freshness.Stale && before[p.before.Index()].State != freshness.Stale {
			r.Stale = append(r.Stale, p.after.ID())
		}
	}
}
