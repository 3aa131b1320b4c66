package merge

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff/align"
	"github.com/nbkeel/nbkeel/notebook"
)

// A thread is one cell as each version has it; nil where one has not.
type thread struct {
	base, ours, theirs *notebook.Cell
	placed             bool
	torn               bool // the sides have put it in different places
	remarks
}

// A stop is where one side has a cell that is not an anchor. An anchor is a cell that both sides
// have left in its place.
type stop struct {
	*thread
	cell  *notebook.Cell
	gap   int  // how many anchors are above it
	rank  int  // where it is among the cells of the base: 2i+1 at the i-th, and 2i just above that
	stays bool // this side has neither moved nor inserted it
}

// order returns the cells of the result. Each side's insertions and moves go between the same
// anchors as they have on that side.
func (m *merger) order() (all []*thread) {
	a, b := align.Cells(m.base.Cells(), m.ours.Cells()), align.Cells(m.base.Cells(), m.theirs.Cells())
	threads := make([]*thread, len(m.base.Cells()))
	var anchors []*thread
	for i, c := range m.base.Cells() {
		threads[i] = &thread{base: c, ours: cellAt(m.ours, a.To[i]), theirs: cellAt(m.theirs, b.To[i])}
		if stays(a, i) && stays(b, i) {
			anchors = append(anchors, threads[i])
		}
	}
	ours, theirs := stops(m.ours, a, b, threads), stops(m.theirs, b, a, threads)
	m.joinInserted(ours, theirs, !a.Renumbered && !b.Renumbered)
	ours, theirs = m.settle(ours, theirs)
	for gap := range len(anchors) + 1 {
		all = append(all, interleave(cutGap(&ours, gap), cutGap(&theirs, gap))...)
		if gap < len(anchors) {
			all = append(all, anchors[gap])
		}
	}
	return all
}

func cellAt(v version, index int) *notebook.Cell {
	if index < 0 {
		return nil
	}
	return v.Cells()[index]
}

func stays(m align.Matching, i int) bool { return i >= 0 && m.To[i] >= 0 && !m.Moved[i] }

// stops leaves out the cells that only the other side has moved. An inserted cell has no thread yet.
func stops(v version, own, other align.Matching, threads []*thread) (all []*stop) {
	gap, rank := 0, 0
	for j, c := range v.Cells() {
		i := own.From[j]
		s := &stop{cell: c, gap: gap, rank: rank, stays: stays(own, i)}
		if i >= 0 {
			s.thread = threads[i]
		}
		if s.stays {
			s.rank, rank = 2*i+1, 2*i+2
		}
		if s.stays && stays(other, i) {
			gap++
		} else if !s.stays || !other.Moved[i] {
			all = append(all, s)
		}
	}
	return all
}

func cutGap(all *[]*stop, gap int) (run []*stop) {
	n := 0
	for n < len(*all) && (*all)[n].gap == gap {
		n++
	}
	run, *all = (*all)[:n], (*all)[n:]
	return run
}

// settle drops the cells that one side has deleted and the other has not edited, and leaves a cell
// that the sides have put between different anchors where ours has it.
func (m *merger) settle(ours, theirs []*stop) (_, _ []*stop) {
	gone := func(s *stop) bool {
		if s.base == nil || s.ours != nil && s.theirs != nil || edited(s.base, s.cell) {
			return false
		}
		if !s.stays {
			m.note(Deleted, "one side moved %s and the other deleted it, so it is gone", quote(s.cell))
		} else if s.cell.HasOutputs() && !sameOutputs(s.base, s.cell) {
			m.note(Deleted, "one side ran %s again and the other deleted it, so it is gone", quote(s.cell))
		}
		return true
	}
	ours, theirs = slices.DeleteFunc(ours, gone), slices.DeleteFunc(theirs, gone)
	gaps := map[*thread]int{}
	for _, s := range ours {
		gaps[s.thread] = s.gap
	}
	return ours, slices.DeleteFunc(theirs, func(s *stop) bool {
		gap, both := gaps[s.thread]
		s.torn = both && gap != s.gap
		return s.torn
	})
}

// interleave keeps each side's order. Where that leaves a choice, ours comes first.
func interleave(ours, theirs []*stop) (all []*thread) {
	sides := map[*thread]int{}
	for _, s := range slices.Concat(ours, theirs) {
		sides[s.thread]++
	}
	for len(ours) > 0 && len(theirs) > 0 {
		a, b := ours[0], theirs[0]
		sharedA, sharedB := sides[a.thread] > 1, sides[b.thread] > 1
		switch {
		case b.placed:
			theirs = theirs[1:]
		case !sharedB && (sharedA || b.rank < a.rank):
			all, theirs = append(all, b.thread), theirs[1:]
		default:
			if a.placed = true; sharedA && a.thread != b.thread {
				a.torn = true
			} else if !sharedA && !sharedB && a.rank == b.rank && (len(ours) == 1 || ours[1].rank > a.rank) {
				b.note(Inserted, "both sides put cells here; those of theirs begin with this one")
			}
			all, ours = append(all, a.thread), ours[1:]
		}
	}
	for _, s := range slices.Concat(ours, theirs) {
		if !s.placed {
			all = append(all, s.thread)
		}
	}
	return all
}

// positionIn says where a side has a cell.
func positionIn(v version, c *notebook.Cell) string {
	if c.Index() == 0 {
		return "at the top"
	}
	return "below " + quote(v.Cells()[c.Index()-1])
}

// quote names a cell that may have another index and id in the result, or not be there at all.
func quote(c *notebook.Cell) string { return "the cell `" + textview.Shorten(c.Source(), 50) + "`" }
