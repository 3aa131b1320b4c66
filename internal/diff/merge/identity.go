package merge

import (
	"crypto/sha256"
	"fmt"

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// giveIDs sees to it that each cell has a valid id of its own, or in a format without ids none.
// Of two cells with one id, that of ours keeps it. New ids follow from the text, so that the same
// merge gives the same file for everyone.
func (m *merger) giveIDs(drafts []*draft, wanted bool) {
	if !wanted {
		for _, d := range drafts {
			d.value.Delete("id")
		}
		return
	}
	taken, settled := map[string]bool{}, map[*draft]bool{}
	claim := func(d *draft, id string) {
		if settled[d] || taken[id] || !notebook.ValidID(id) {
			return
		}
		if taken[id], settled[d] = true, true; !d.value.Get("id").IsString() || d.value.Get("id").Text() != id {
			m.put(d.value, cellDepth, "id", id)
		}
	}
	for _, d := range drafts {
		if id := d.value.Get("id").Text(); d.ours != nil && id == d.ours.StoredID() {
			claim(d, id)
		}
	}
	for _, d := range drafts {
		claim(d, d.value.Get("id").Text())
	}
	for _, d := range drafts {
		if c := d.either(); c != nil {
			claim(d, c.ID())
		}
		for n := len(taken); !settled[d]; n++ {
			sum := sha256.Sum256(fmt.Append(nil, d.value.Get("source").Text(), n))
			claim(d, fmt.Sprintf("c%x", sum[:4])[:8])
		}
	}
}

// restamp makes the stamps name cells as the result does, and notes which source an output belongs
// to if the merge has given its cell another. It adds no evidence of a run: whether a cell is still
// fresh among the other side's cells follows from the tokens, as after any edit.
func (m *merger) restamp(merged *notebook.Notebook, drafts []*draft) error {
	stamps, ids := freshness.StampsInCells(), map[*notebook.Cell]string{}
	for i, d := range drafts {
		ids[d.ours], ids[d.theirs] = merged.Cells()[i].ID(), merged.Cells()[i].ID()
	}
	delete(ids, nil)
	for i, d := range drafts {
		c, from := merged.Cells()[i], m.ours
		if d.run == nil {
			continue
		}
		if d.run == d.theirs {
			from = m.theirs
		}
		stamp := *stamps.Of(c)
		changed := c.ID() != d.run.ID() && (stamp.Source != "" || stamp.Handle != "")
		if c.HasRun() && !sameSource(d.run, c.Source()) && stamp.Outputs != stamps.OutputsHash(c) {
			stamp, changed = freshness.Stamp{Source: freshness.HashSource(d.run.Source()), Outputs: stamps.OutputsHash(c)}, true
		}
		reads := make(map[string]freshness.Version, len(stamp.Reads))
		for name, read := range stamp.Reads {
			if id := ids[from.Cell(read.Cell)]; id != "" && id != read.Cell {
				read.Cell, changed = id, true
			}
			reads[name] = read
		}
		if stamp.Reads = reads; changed {
			stamps.Set(c, stamp)
		}
	}
	for _, c := range stamps.Changed() {
		if err := c.SetMetadata(notebook.StampKey, stamps.Encode(c)); err != nil {
			return err
		}
	}
	return nil
}
