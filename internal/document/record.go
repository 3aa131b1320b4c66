package document

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/cleanup"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// UndoHistory returns the notebook's history.
func (r Ref) UndoHistory() *history.Log { return history.Of(r.File()) }

// History returns the notebook's actions, the oldest first, and warns if damage hides any.
func (r Ref) History() []*history.Entry { return r.warnOf(r.UndoHistory().Read()) }

// HistoryFor is History, less older actions that make no difference to pick.
func (r Ref) HistoryFor(pick func([]*history.Entry) ([]*history.Entry, error)) []*history.Entry {
	return r.warnOf(r.UndoHistory().ReadFor(pick))
}

func (r Ref) warnOf(entries []*history.Entry, damage *fault.Error) []*history.Entry {
	if damage != nil && r.Warn != nil {
		r.Warn(damage.Text())
	}
	return entries
}

// Note records an action that has changed nothing in the file.
func (r Ref) Note(text string) error {
	if f, err := r.lock(); err == nil { // a read-only notebook has no writer to wait for
		defer f.Close()
	} else if r.waiting().Err() != nil {
		return err
	}
	r.Action.Text = secret.Redact(text)
	return r.UndoHistory().Add(history.Entry{Action: r.Action}, nil, nil)
}

// metadataInHistory are the entries of a notebook's metadata that a run changes.
var metadataInHistory = [...]string{"language_info", "widgets"}

// A baseline is a document as it was read, to tell afterwards what has been done to it.
type baseline struct {
	id       identity.ID
	cells    []*notebook.Cell
	metadata [len(metadataInHistory)][]byte
}

func (d *Document) noteBaseline() {
	if d.baseline.cells = slices.Clone(d.Cells()); !d.textOnly {
		d.baseline.id = identity.Notebook(d.File())
	}
	for i, key := range metadataInHistory {
		d.baseline.metadata[i] = d.Metadata(key)
	}
}

func (d *Document) partsOf(c *notebook.Cell) *history.Parts { return partsBy(d.Stamps, c) }

func partsBy(stamps *freshness.Stamps, c *notebook.Cell) *history.Parts {
	metadata := rawjson.Raw(c.Field("metadata")).Map()
	delete(metadata, notebook.StampKey)
	rest := sha256.Sum256(rawjson.Style{}.Encode([]any{metadata, rawjson.Decode(c.Field("attachments"))}, 0).Bytes())
	return &history.Parts{Source: c.Rev(), Outputs: fmt.Sprint(stamps.OutputsHash(c), c.ExecutionCount()), Rest: fmt.Sprintf("%.6x", rest)}
}

// settleIDs gives the cells the IDs that the next reading will. Twins with no ids are told apart only by
// their order, so a deleted one's may pass to another: it is then recorded under the one that falls vacant.
func (d *Document) settleIDs() (idOf func(*notebook.Cell) string) {
	if slices.Equal(d.baseline.cells, d.Cells()) || !slices.ContainsFunc(d.Cells(), func(c *notebook.Cell) bool { return c.ID() != c.StoredID() }) {
		return (*notebook.Cell).ID
	}
	had, used := map[*notebook.Cell]string{}, map[string]bool{}
	for _, c := range d.Cells() {
		had[c], used[c.ID()] = c.ID(), true
	}
	d.UseHandles(func(c *notebook.Cell) string { return d.Stamps.Of(c).Handle })
	return func(c *notebook.Cell) string {
		id := c.ID()
		for c.Index() < 0 && !used[c.ID()] && d.Cell(id) != nil {
			id = had[d.Cell(id)]
		}
		return id
	}
}

// record adds what a save has changed to the undo history. One that can't be written costs only the undo.
func (d *Document) record() {
	if d.Changed() {
		identity.Saved(d.baseline.id, d.File(), d.Notebook)
		cleanup.IfDue()
	}
	entry, before := history.Entry{Action: d.Action, Metadata: map[string][]byte{}}, map[string]history.Before{}
	restamped, moved, idOf := map[*notebook.Cell]bool{}, d.moved(), d.settleIDs()
	for _, c := range d.Stamps.Changed() {
		restamped[c] = true
	}
	for i, c := range d.baseline.cells {
		if !c.Touched() && !restamped[c] && c.Index() >= 0 {
			continue
		}
		change := history.Change{Cell: idOf(c), Index: i, Moved: moved[c]}
		if i > 0 {
			change.Above = idOf(d.baseline.cells[i-1])
		}
		if c.Index() >= 0 {
			change.After = d.partsOf(c)
		} else if again := d.Cell(change.Cell); again != nil && again.Original() == nil { // deleted and brought back
			change.After, change.Moved = d.partsOf(again), true
		}
		entry.Changes, before[change.Cell] = append(entry.Changes, change), history.Before{Cell: c.Original(), Stamp: d.Stamps.Loaded(c)}
	}
	for _, c := range d.Cells() {
		if _, replaced := before[c.ID()]; c.Original() == nil && !replaced {
			entry.Changes = append(entry.Changes, history.Change{Cell: c.ID(), Index: -1, After: d.partsOf(c)})
		}
	}
	for i, key := range metadataInHistory {
		if !bytes.Equal(d.baseline.metadata[i], d.Metadata(key)) {
			entry.Metadata[key] = d.baseline.metadata[i]
		}
	}
	if d.Action.ID != "" && len(entry.Changes)+len(entry.Metadata)+len(entry.Reverts) > 0 {
		if err := d.UndoHistory().Add(entry, before, d.asLeft(entry.Changes)); err != nil {
			d.warn(fmt.Sprintf("%s is saved, but this can't be undone: %s", d.Name, fault.From(err).Text()))
			d.rescueOverwritten()
		}
	}
}

// asLeft returns the changed cells as they are now, so that they can be had if an editor saves over them.
func (d *Document) asLeft(changes []history.Change) map[string]history.Before {
	after := map[string]history.Before{}
	for i, change := range changes {
		if c := d.Cell(change.Cell); c != nil && change.After != nil {
			changes[i].Left = &history.Left{Index: c.Index(), Above: d.idAbove(c)}
			after[change.Cell] = history.Before{Cell: c.JSON(), Stamp: d.Stamps.Encode(c)}
		}
	}
	return after
}

// moved finds the touched cells that no longer follow the same one of the cells that were there before.
func (d *Document) moved() map[*notebook.Cell]bool {
	var then, now []*notebook.Cell
	for _, c := range d.baseline.cells {
		if c.Index() >= 0 {
			then = append(then, c)
		}
	}
	for _, c := range d.Cells() {
		if c.Original() != nil {
			now = append(now, c)
		}
	}
	moved := map[*notebook.Cell]bool{}
	for i := range min(len(then), len(now)) {
		moved[then[i]] = then[i] != now[i] && then[i].Touched()
	}
	return moved
}
