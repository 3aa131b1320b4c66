package document

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/diff/merge"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// A fate is what the notebook shows to have become of a recorded change. It may show nothing.
type fate int

const (
	kept fate = 1 << iota
	gone      // the cell is as it was before
)

// partsBefore is nil for a cell that the change added.
func (d *Document) partsBefore(undoLog *history.Log, change history.Change) (was *history.Parts, ok bool) {
	if change.Index < 0 {
		return nil, true
	}
	old, err := cellOf(undoLog.Before(change))
	if err != nil {
		return nil, false
	}
	return partsBy(freshness.NewStamps(nil), old), true // the document's own would keep each version in memory
}

func cellOf(version history.Before, err error) (*notebook.Cell, error) {
	if err != nil {
		return nil, err
	}
	return Earlier(version)
}

// locate finds a change's cell, also after an editor has given ids to a notebook that had none.
func (d *Document) locate(change history.Change, was *history.Parts) *notebook.Cell {
	if cell := d.Cell(change.Cell); cell != nil {
		return cell
	}
	for _, c := range d.Cells() {
		if d.Stamps.Of(c).Handle == change.Cell {
			return c
		}
	}
	if was != nil && change.After != nil && change.Index < len(d.Cells()) && d.Cells()[change.Index].Rev() == was.Source {
		return d.Cells()[change.Index]
	}
	return nil
}

func (d *Document) idAbove(c *notebook.Cell) string {
	if c.Index() == 0 {
		return ""
	}
	return d.Cells()[c.Index()-1].ID()
}

func fateOfPart(was, after, now string) fate {
	switch {
	case was == after:
		return 0
	case now == after:
		return kept
	case now == was:
		return gone
	}
	return 0
}

func (d *Document) fateOf(undoLog *history.Log, change history.Change) fate {
	was, ok := d.partsBefore(undoLog, change)
	cell := d.locate(change, was)
	switch {
	case !ok, was == nil && change.After == nil:
		return 0
	case was == nil && cell == nil, change.After == nil && cell != nil:
		return gone
	case was == nil:
		return kept
	case cell == nil: // a copy from before it was added lacks it too
		return 0
	}
	now, after := d.partsOf(cell), change.After
	result := fateOfPart(was.Outputs, after.Outputs, now.Outputs) | fateOfPart(was.Rest, after.Rest, now.Rest)
	if d.AheadOfFile() { // those stay in the notebook, however old the script is
		result &^= kept
	}
	result |= fateOfPart(was.Source, after.Source, now.Source)
	if change.Moved && change.Left != nil {
		result |= fateOfPart(change.Above, change.Left.Above, d.idAbove(cell))
	}
	if result == 0 && was.Source != after.Source {
		return fateOfText(undoLog, change, cell.Source())
	}
	return result
}

// returns reports whether a change only gave a cell what it had before one of the earlier saves, as
// a clear does after a run. Then an old copy has that too.
func (d *Document) returns(undoLog *history.Log, change history.Change, earlier []history.Entry) bool {
	was, _ := d.partsBefore(undoLog, change)
	after, tries := change.After, 50
	again := func(was, after, had string) bool { return was == after || had == after }
	for _, e := range slices.Backward(earlier) {
		for _, older := range e.Changes {
			if older.Cell != change.Cell || older.Index < 0 || change.Moved && change.Left != nil && older.Above != change.Left.Above {
				continue
			}
			had, ok := d.partsBefore(undoLog, older)
			if ok && (was == nil || again(was.Source, after.Source, had.Source) && again(was.Outputs, after.Outputs, had.Outputs) &&
				again(was.Rest, after.Rest, had.Rest)) {
				return true
			}
			if tries--; tries == 0 {
				return false
			}
		}
	}
	return false
}

// fateOfText tells whether a person who has also edited the cell started from the change or from before it.
func fateOfText(undoLog *history.Log, change history.Change, now string) fate {
	was, err := cellOf(undoLog.Before(change))
	after, err2 := cellOf(undoLog.Before(change.Inverse(nil)))
	if err != nil || err2 != nil {
		return 0
	}
	if merged, clean := merge.Text(was.Source(), after.Source(), now); clean && merged == now {
		return kept
	} else if clean {
		return gone
	}
	switch {
	case likeness(was.Source(), now) > likeness(after.Source(), now):
		return gone
	case strings.Contains(now, after.Source()) && !strings.Contains(was.Source(), after.Source()):
		return kept
	}
	return 0
}

// likeness counts the bytes that two texts share at their two ends.
func likeness(a, b string) (n int) {
	x, y := []byte(a), []byte(b)
	for range 2 {
		for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
			x, y, n = x[1:], y[1:], n+1
		}
		slices.Reverse(x)
		slices.Reverse(y)
	}
	return n
}

// differs reports whether a cell, which may be missing, lacks something that a change gave it.
func (d *Document) differs(cell *notebook.Cell, change history.Change, was *history.Parts) bool {
	after := change.After
	switch {
	case after == nil || was == nil:
		return (cell == nil) != (after == nil)
	case cell == nil:
		return was.Source != after.Source
	}
	now := d.partsOf(cell)
	lacks := func(was, after, now string) bool { return was != after && now != after }
	return lacks(was.Source, after.Source, now.Source) || lacks(was.Outputs, after.Outputs, now.Outputs) || lacks(was.Rest, after.Rest, now.Rest) ||
		change.Moved && change.Left != nil && change.Left.Above != d.idAbove(cell)
}
