package document

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/document/jupytext"
	"github.com/nbkeel/nbkeel/notebook"
)

// An editor with unsaved changes has the truth. One without them has only a copy of the file, which is
// old for a moment after another program, such as git, has written that.

func (r Ref) parseOpen(content *editor.Content) (*Document, error) {
	doc, err := r.parseWithinLimit(content.Notebook)
	if err == nil {
		doc.source, doc.live, doc.unbroken = fromEditor, content.ShowsRuns, content.Unbroken
	}
	return doc, err
}

// reloadTime is how long after a file was written an editor may be about to load it.
const reloadTime = 2 * time.Second

// begin finds where the change is to be made, in the order that load goes by. An editor that does not load
// the file again in time is passed over: saving its copy would undo what the other program wrote.
func (h *hold) begin() error {
	if h.ref.NamesScript() {
		return nil
	}
	open, err := editor.Begin(h.ref.File())
	if err != nil || open != nil && open.Dirty {
		h.open = open
		return err
	}
	if h.edit, err = h.ref.place().Edit(context.Background()); err != nil || h.edit != nil {
		return err
	}
	for err == nil && open != nil && !open.Dirty && !open.Current && !h.isShownIn(open) {
		if age := time.Since(h.file.Info.ModTime()); age < 0 || age > reloadTime {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
		open, err = editor.Begin(h.ref.File())
	}
	h.open = open
	return err
}

func (h *hold) isShownIn(open *editor.Edit) bool {
	saved, unreadable := h.ref.parseWithinLimit(h.text())
	shown, err := h.ref.parseOpen(open.Content)
	return unreadable == nil && err == nil && sameContent(saved, shown)
}

// readOpen passes over an editor with no unsaved changes if the notebook is out of step with its script, as both files are then to be written.
func (h *hold) readOpen() (*Document, error) {
	doc, err := h.ref.parseOpen(h.open.Content)
	if err != nil || h.open.Dirty || jupytext.Find(h.ref.Path, doc.Notebook, h.ref.Getenv) == nil {
		return doc, err
	}
	saved, _ := h.ref.parseFile(h.text(), h.file.Info.ModTime())
	if saved == nil || saved.script == nil {
		return doc, nil
	}
	if doc.script = saved.script; !doc.script.ahead && !doc.script.behind {
		return doc, nil
	}
	h.open = nil
	return saved, nil
}

// commitOpen makes the editor's notebook, which is doc as it was read, into nb.
func (h *hold) commitOpen(doc *Document, nb *notebook.Notebook) error {
	return h.amongPairs(doc.script, nb, h.text, func(modified time.Time) (bool, error) {
		result, err := h.open.Commit(doc.baseline.cells, nb, doc.running)
		switch {
		case result == editor.NotSaved:
			h.ref.warn(h.ref.Name + " is changed in the editor, which could not save it\n  save it there")
		case result == editor.Saved && !modified.IsZero():
			_ = os.Chtimes(h.ref.File(), modified, modified)
		}
		return result == editor.Saved, err
	})
}

// sameContent leaves out what an editor changes by itself: the layout, line ends and execution counts.
func sameContent(a, b *Document) bool {
	return sameObject(a.AllMetadata(), b.AllMetadata()) && slices.EqualFunc(a.Cells(), b.Cells(), func(c, d *notebook.Cell) bool {
		return c.Type() == d.Type() && c.StoredID() == d.StoredID() && withLF(c.Source()) == withLF(d.Source()) &&
			a.Stamps.OutputsHash(c) == b.Stamps.OutputsHash(d) &&
			sameObject(c.Field("metadata"), d.Field("metadata")) && sameObject(c.Field("attachments"), d.Field("attachments"))
	})
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// sameObject compares as JavaScript does, to which 2.0 is 2. A missing object equals an empty one.
func sameObject(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, y := map[string]any{}, map[string]any{}
	return (a == nil || json.Unmarshal(a, &x) == nil) && (b == nil || json.Unmarshal(b, &y) == nil) && reflect.DeepEqual(x, y)
}

// announce tells the editors that have the notebook open whose work a save was.
func (d *Document) announce() {
	if !editor.Has(d.File()) {
		return
	}
	credits := editor.Credits{File: d.File(), Who: d.Action.Who, Cells: map[string]editor.Credit{}}
	for _, c := range d.Cells() {
		_, ran := d.running[c]
		switch {
		case c.Original() == nil:
			credits.Cells[c.ID()] = editor.Credit{Deed: "added", Rev: c.Rev()}
		case c.Touched() && rawjson.Raw(c.Original()).Get("source").Text() != c.Source():
			credits.Cells[c.ID()] = editor.Credit{Deed: "edited", Rev: c.Rev()}
		case ran:
			credits.Cells[c.ID()] = editor.Credit{Deed: "run", Rev: c.Rev()}
		}
	}
	credits.Announce()
}
