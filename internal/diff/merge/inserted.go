package merge

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/diff/align"
	"github.com/nbkeel/nbkeel/notebook"
)

// joinInserted gives the inserted cells their threads. Two share one where both sides have inserted
// the same cell, as after a cherry-pick; it has no base, so any difference in it is a conflict.
func (m *merger) joinInserted(ours, theirs []*stop, trustIDs bool) {
	old := func(s *stop) bool { return s.thread != nil }
	ours, theirs = slices.DeleteFunc(slices.Clone(ours), old), slices.DeleteFunc(slices.Clone(theirs), old)
	byID := map[string]*stop{}
	for _, a := range ours {
		if a.thread = (&thread{ours: a.cell}); trustIDs && align.HasID(a.cell) {
			byID[a.cell.ID()] = a
		}
	}
	for _, b := range theirs {
		b.thread = &thread{theirs: b.cell}
		if a := byID[b.cell.ID()]; a != nil && align.HasID(b.cell) && (a.gap == b.gap || align.Alike(a.cell, b.cell)) {
			join(a, b)
		}
	}
	for len(ours) > 0 && len(theirs) > 0 {
		gap := min(ours[0].gap, theirs[0].gap)
		m.joinByText(cutGap(&ours, gap), cutGap(&theirs, gap))
	}
}

func join(a, b *stop) {
	if a.theirs == nil && b.ours == nil {
		a.theirs, b.thread = b.cell, a.thread
	}
}

// joinByText is for cells inserted at one place. It asks for more likeness than a diff would, as
// two people's new cells have no reason to be one, unless both people have made the whole file.
func (m *merger) joinByText(ours, theirs []*stop) {
	for i, j := range align.Cells(cellsOf(ours), cellsOf(theirs)).To {
		if j < 0 {
			continue
		}
		a, b := ours[i].cell, theirs[j].cell
		if a.Rev() == b.Rev() || m.base.text == nil || (!align.HasID(a) || !align.HasID(b)) && align.Alike(a, b) {
			join(ours[i], theirs[j])
		}
	}
}

func cellsOf(stops []*stop) []*notebook.Cell {
	cells := make([]*notebook.Cell, len(stops))
	for i, s := range stops {
		cells[i] = s.cell
	}
	return cells
}
