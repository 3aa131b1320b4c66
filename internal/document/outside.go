package document

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/git"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/notebook"
)

// An editor that saves a copy which it loaded a while ago drops all that nbkeel has saved since. That
// is the file's new truth, but it is noticed, and recorded so that Recover can take it back.

// A lastSeen is the file as nbkeel last wrote it, or last found it to have lost nothing.
type lastSeen struct {
	Signature string   `json:"signature"`
	Written   string   `json:"written"`           // the signature of what nbkeel last wrote
	Script    string   `json:"script,omitempty"`  // and of the script that held its cells then
	Since     string   `json:"since,omitempty"`   // the last action on a file that git or nbkeel has since swapped out
	Warning   string   `json:"warning,omitempty"` // of work that was dropped, and not brought back
	Told      []string `json:"told,omitempty"`    // who has had it
}

const sightingNote = "sighting"

// An editor's copy is taken to be no more than so many saves old, and no older than this.
const lookBack, longAgo = 2000, 7 * 24 * time.Hour

func (d *Document) keepLastSeen() {
	text, _ := json.Marshal(d.lastSeen)
	d.UndoHistory().SetNote(sightingNote, text)
}

func (d *Document) writtenText() []byte {
	if d.written == nil {
		return d.Bytes()
	}
	return d.written
}

func (d *Document) noteWritten() {
	if d.Action.ID != "" {
		d.lastSeen.Signature = d.signature(d.writtenSize(), d.writtenText)
		if d.lastSeen.Written = d.lastSeen.Signature; d.script != nil {
			d.lastSeen.Script = git.BlobID(d.script.text)
		}
		d.keepLastSeen()
	}
}

// noteReplaced is for a file that nbkeel has written anew, which owes nothing to the work on the one before.
func (r Ref) noteReplaced() {
	if saves := r.UndoHistory().Saves(); len(saves) > 0 {
		(&Document{Ref: r, lastSeen: lastSeen{Since: saves[len(saves)-1].ID}}).keepLastSeen()
	}
}

func (r Ref) warn(text string) {
	if r.Warn != nil {
		r.Warn(text)
	}
}

// noticeSave looks for work that another program's save has dropped. Under the lock it records that
// save, and puts back what belongs to the action under way, such as the outputs of a long run.
func (d *Document) noticeSave(locked bool) error {
	undoLog := d.UndoHistory()
	note := undoLog.Note(sightingNote)
	if json.Unmarshal(note, &d.lastSeen) != nil {
		return nil // nbkeel has never written it
	}
	now := d.lastSeen.Signature
	if !d.unbroken {
		now = d.signature(len(d.text), func() []byte { return d.text })
	}
	if now == d.lastSeen.Signature {
		d.tellOnce()
		return nil
	}
	saves := undoLog.Saves()
	dropped := d.droppedOf(undoLog, saves)
	if len(dropped) > 0 && d.swapped(now) {
		dropped, d.lastSeen.Since = nil, saves[len(saves)-1].ID // another branch's file has lost nothing
	}
	isOwn := func(e history.Entry) bool { return e.ID == d.Action.ID }
	lost := d.undoing(undoLog, slices.DeleteFunc(slices.Clone(dropped), isOwn))
	if len(lost.Changes) > 0 {
		d.lastSeen.Warning, d.lastSeen.Told = describeLoss(lost, dropped), nil
		if !locked {
			if !d.overtaken(undoLog, note) {
				d.warnOfLoss()
			}
			return nil
		}
		lost.Reverts = wholeActions(slices.DeleteFunc(slices.Clone(dropped), isOwn), saves)
		_ = undoLog.Add(lost, nil, nil)
	}
	own := d.undoing(undoLog, slices.DeleteFunc(dropped, func(e history.Entry) bool { return !isOwn(e) }))
	if len(own.Changes) > 0 && locked {
		d.tellOnce()
		_, err := d.takeBack(undoLog, &own)
		return err
	}
	if len(own.Changes) == 0 {
		d.lastSeen.Signature = now
		d.keepLastSeen()
	}
	d.tellOnce()
	return nil
}

// swapped reports whether the notebook is another version that git has put there or, for a script whose shadow is gone, a new one.
func (d *Document) swapped(signature string) bool {
	switch s := d.script; {
	case d.IsScript() && (s.stored == nil || s.damaged):
		return true
	case d.AheadOfFile() && d.lastSeen.Script != "" && git.Swapped(context.Background(), d.ScriptFile(), git.BlobID(s.text), d.lastSeen.Script):
		return true
	}
	return git.Swapped(context.Background(), d.File(), signature, d.lastSeen.Written)
}

// overtaken reports whether nbkeel itself has written since the file was read, or was doing so just then.
func (d *Document) overtaken(undoLog *history.Log, note []byte) bool {
	if f, err := d.lock(); err == nil {
		defer f.Close()
	}
	differs := func(file string, text []byte) bool {
		now, err := os.ReadFile(file)
		return err != nil && text != nil || d.source != fromEditor && !bytes.Equal(now, text)
	}
	notebookFile := d.File()
	if d.IsScript() {
		notebookFile = d.shadowPath()
	}
	return differs(notebookFile, d.storedText()) || d.script != nil && differs(d.script.path, d.script.text) || !bytes.Equal(undoLog.Note(sightingNote), note)
}

// tellOnce warns each caller once, as whoever comes first may not be the one whose work it was.
func (d *Document) tellOnce() {
	if d.lastSeen.Warning != "" && d.Warn != nil && !slices.Contains(d.lastSeen.Told, d.Action.Who) {
		d.warnOfLoss()
		d.lastSeen.Told = append(d.lastSeen.Told, d.Action.Who)
		d.keepLastSeen()
	}
}

func (d *Document) warnOfLoss() {
	if d.Action.Op != "recover" {
		d.warn(fmt.Sprintf("%s was saved by another program, %s\n  if that was not meant, this brings it back and keeps what is new: %s",
			d.Name, d.lastSeen.Warning,
			d.Audience.Say("nbkeel recover "+textview.Word(d.Name), `notebook_undo(action="recover")`)))
	}
}

func describeLoss(lost history.Entry, dropped []history.Entry) string {
	var who, cells []string
	for _, e := range dropped {
		if !slices.Contains(who, e.Who) {
			who = append(who, e.Who)
		}
	}
	for _, c := range lost.Changes {
		cells = append(cells, c.Cell)
	}
	return fmt.Sprintf("probably from an old copy, and that dropped the work of %s on %s: %s", textview.List(who),
		textview.Count(len(cells), "cell"), textview.List(cells))
}

// wholeActions lists the actions that have no save before the dropped ones.
func wholeActions(dropped, saves []history.Entry) (ids []string) {
	count := map[string]int{}
	for _, e := range saves {
		count[e.ID]++
	}
	for _, e := range dropped {
		if count[e.ID]--; count[e.ID] == 0 {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// droppedOf returns the saves that the file has lost. An old copy lacks all from some point on, so one
// that it has shows that the editor had seen those before, and that a person meant any change to them.
func (d *Document) droppedOf(undoLog *history.Log, saves []history.Entry) []history.Entry {
	from, latest := len(saves), map[string]history.Change{}
	for i, e := range slices.Backward(saves) {
		if e.Op == history.OutsideSave || e.ID == d.lastSeen.Since || len(saves)-i > lookBack || time.Since(e.Time) > longAgo {
			break
		}
		var all fate
		for _, change := range e.Changes {
			if _, seen := latest[change.Cell]; !seen {
				latest[change.Cell] = change
			}
			f := d.fateOf(undoLog, change)
			if f&^all&kept != 0 && d.returns(undoLog, change, saves[:i]) {
				f &^= kept
			}
			if f&^all&gone != 0 && len(d.undoing(undoLog,
				[]history.Entry{{Changes: []history.Change{change}}, {Changes: []history.Change{latest[change.Cell]}}}).Changes) == 0 {
				f &^= gone // nbkeel took it back itself
			}
			all |= f
		}
		if all&kept != 0 && e.Op != "undo" { // an older copy has what an undo leaves, too
			break
		}
		if all&gone != 0 {
			from = i
		}
	}
	return slices.DeleteFunc(slices.Clone(saves[from:]), func(e history.Entry) bool { return len(e.Changes) == 0 })
}

// addedLately reports whether nbkeel has added a cell since an editor may have loaded its copy.
func (d *Document) addedLately(c *notebook.Cell) bool {
	return slices.ContainsFunc(d.UndoHistory().Saves(), func(e history.Entry) bool {
		return time.Since(e.Time) < longAgo &&
			slices.ContainsFunc(e.Changes, func(change history.Change) bool { return change.Cell == c.ID() && change.Index < 0 })
	})
}

// undoing returns the entry that would have taken these saves back, as far as they are gone.
func (d *Document) undoing(undoLog *history.Log, saves []history.Entry) history.Entry {
	entry := history.Entry{Action: history.NewAction(history.OutsideSave, "another program")}
	for _, change := range history.Join(saves).Changes {
		was, ok := d.partsBefore(undoLog, change)
		if cell := d.locate(change, was); ok && d.differs(cell, change, was) {
			if cell != nil && change.After == nil && cell.StoredID() != cell.ID() && change.Index < len(d.Cells()) &&
				d.Cells()[change.Index].Rev() == cell.Rev() {
				cell = d.Cells()[change.Index] // of twins with no ids, the one that stood there
			}
			if cell != nil {
				change.Cell = cell.ID()
			}
			entry.Changes = append(entry.Changes, change.Inverse(was))
		}
	}
	return entry
}
