package document

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff/merge"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// A reverter takes one entry's changes back.
type reverter struct {
	*Document
	journal *history.Log
	entry   *history.Entry
	// keepBoth settles conflicts in place of failing: later work stays, and sources get conflict markers.
	keepBoth bool
	marked   []string
}

func (r *reverter) revertAll() error {
	changes := slices.Clone(r.entry.Changes)
	slices.SortStableFunc(changes, func(a, b history.Change) int { return a.Index - b.Index }) // so that each anchor is back first
	for _, change := range changes {
		if err := r.revert(change); err != nil {
			return err
		}
	}
	return nil
}

// takeBack reverts an outside save, and returns the cells that got conflict markers.
func (d *Document) takeBack(undoLog *history.Log, e *history.Entry) (marked []string, err error) {
	r := &reverter{Document: d, journal: undoLog, entry: e, keepBoth: true}
	err = r.revertAll()
	return r.marked, err
}

// Recover brings back the work that other programs' last saves dropped, and keeps what they added. It
// returns the cells concerned, and those of them in which both sides had changed the same lines.
func (d *Document) Recover() (cells, marked []string, err error) {
	undoLog := d.UndoHistory()
	var saves []*history.Entry
	for _, e := range slices.Backward(undoLog.Entries()) {
		if e.Op == history.OutsideSave && !e.Undone {
			saves = append(saves, e)
		} else if len(saves) > 0 && len(e.Changes) > 0 && !e.Undone || e.Op == "recover" && !e.Undone {
			break
		}
	}
	for _, e := range slices.Backward(saves) {
		more, err := d.takeBack(undoLog, e)
		if err != nil {
			return nil, nil, err
		}
		for _, change := range e.Changes {
			if !slices.Contains(cells, change.Cell) {
				cells = append(cells, change.Cell)
			}
		}
		marked, d.Action.Reverts = append(marked, more...), append(d.Action.Reverts, e.ID)
	}
	d.lastSeen.Warning, d.lastSeen.Told = "", nil
	return cells, marked, nil
}

// Revert takes an action's changes back. What has been done since to other cells, or to other parts or
// lines of these, is left alone; to the same ones, it is a conflict.
func (d *Document) Revert(undoLog *history.Log, e *history.Entry) error {
	if err := (&reverter{Document: d, journal: undoLog, entry: e}).revertAll(); err != nil {
		return err
	}
	for key, before := range e.Metadata {
		if key == "widgets" && slices.ContainsFunc(d.Cells(), func(c *notebook.Cell) bool { return !c.Touched() && showsWidgetNotIn(before, c) }) {
			continue // another cell's has been added since
		}
		if err := d.SetMetadata(key, before); err != nil {
			return err
		}
	}
	return nil
}

func showsWidgetNotIn(state []byte, c *notebook.Cell) bool {
	return slices.ContainsFunc(c.Outputs(), func(o notebook.Output) bool {
		shown := o.Data[jupyter.WidgetView]
		return shown != nil && !bytes.Contains(state, []byte(rawjson.Decode(shown).Get("model_id").Text()))
	})
}

func (r *reverter) conflict(c *notebook.Cell, what string) error {
	if r.keepBoth {
		return nil
	}
	e := r.entry
	return fault.New(fault.Conflict, "%s of %s changed after the %s by %s, so that can't be taken back", what, textview.CellName(c), e.Op, e.Who).
		Next("nothing was changed; undo the later change first, or edit the cell")
}

func (r *reverter) revert(change history.Change) error {
	d, undoLog, e := r.Document, r.journal, r.entry
	cell := d.Cell(change.Cell)
	switch {
	case change.Index < 0 && cell == nil, change.After == nil && cell != nil:
		return nil // already the way that it was
	case change.Index < 0 && change.After.Source != cell.Rev():
		return r.conflict(cell, "the source")
	case change.Index < 0:
		return cell.Delete()
	case change.After == nil, cell == nil && r.keepBoth:
		_, err := d.BringBack(undoLog, change)
		return err
	case cell == nil:
		return fault.New(fault.Conflict, "cell %s was deleted or rewritten after the %s by %s, so that can't be taken back", change.Cell, e.Op, e.Who).
			Next("nothing was changed; bring the cell back first")
	}
	before, err := undoLog.Before(change)
	if err != nil {
		return lost(err)
	}
	if err := r.revertContent(cell, before, change); err != nil || !change.Moved {
		return err
	}
	to := d.placeOf(change)
	if to > cell.Index() {
		to--
	}
	return cell.MoveTo(to)
}

func lost(err error) error {
	return fault.New(fault.IO, "%v", err).Next("nothing was changed; look for it in git or in .ipynb_checkpoints")
}

func (d *Document) placeOf(change history.Change) int {
	if above := d.Cell(change.Above); above != nil {
		return above.Index() + 1
	}
	return min(change.Index, len(d.Cells()))
}

// BringBack puts a deleted cell where it stood, with its outputs and its stamp.
func (d *Document) BringBack(undoLog *history.Log, change history.Change) (*notebook.Cell, error) {
	before, err := undoLog.Before(change)
	if err != nil {
		return nil, lost(err)
	}
	cell, err := d.InsertJSON(d.placeOf(change), change.Cell, before.Cell)
	if err == nil {
		d.Stamps.Restore(cell, before.Stamp)
	}
	return cell, err
}

// Earlier returns a recorded cell on its own, outside any notebook that is saved.
func Earlier(before history.Before) (*notebook.Cell, error) {
	return notebook.New(notebook.Kernelspec{}).InsertJSON(0, "earlier", before.Cell)
}

func (r *reverter) revertContent(cell *notebook.Cell, before history.Before, change history.Change) error {
	old, err := Earlier(before)
	if err != nil {
		return err
	}
	was, after, now := *r.partsOf(old), *change.After, *r.partsOf(cell)
	if now == after && old.StoredID() == cell.StoredID() {
		r.Stamps.Restore(cell, before.Stamp)
		return cell.SetJSON(before.Cell)
	}
	if was.Rest != after.Rest && now.Rest == after.Rest {
		err = cell.SetMetadata("tags", old.Metadata("tags"))
	} else if was.Rest != after.Rest && now.Rest != was.Rest {
		err = r.conflict(cell, "the metadata")
	}
	if err == nil && was.Source != after.Source && now.Source != was.Source {
		err = r.revertSource(cell, old, change)
	}
	switch {
	case err != nil || was.Outputs == after.Outputs || now.Outputs == was.Outputs || cell.Type() != notebook.Code:
		return err
	case !strings.HasPrefix(after.Outputs, r.Stamps.OutputsHash(cell)): // whatever its count is
		return nil // those of a later run stay, and its stamp says whether they still hold
	}
	r.Stamps.Restore(cell, before.Stamp)
	r.Stamps.Keep(cell)
	return cell.SetOutputs(old.Outputs(), old.ExecutionCount())
}

func (r *reverter) revertSource(cell, old *notebook.Cell, change history.Change) error {
	kind, source := old.Type(), old.Source()
	if cell.Rev() != change.After.Source {
		base, err := cellOf(r.journal.Before(change.Inverse(nil)))
		if err != nil {
			return lost(err)
		}
		merged, clean := merge.Text(base.Source(), cell.Source(), source)
		if !clean && !r.keepBoth {
			return r.conflict(cell, "the source")
		}
		if source = merged; !clean {
			r.marked = append(r.marked, cell.ID())
		}
		if kind == base.Type() {
			kind = cell.Type()
		}
	}
	r.Stamps.BeforeEdit(cell)
	return errors.Join(cell.SetType(kind), cell.SetSource(source))
}
