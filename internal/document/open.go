package document

import (
	"bytes"
	"context"
	"os"
	"slices"

	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/freshness"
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

// begin finds where the change is to be made, in the order that load goes by. An editor that has yet to load
// the file again is passed over: saving its copy would undo what the other program wrote.
func (h *hold) begin() error {
	open, err := editor.Begin(h.ref.File())
	if err != nil || open != nil && open.Dirty {
		h.open = open
		return err
	}
	if h.edit, err = h.ref.place().Edit(context.Background()); err != nil || h.edit != nil || open == nil {
		return err
	}
	saved, unreadable := h.ref.parseWithinLimit(h.text())
	if shown, err := h.ref.parseOpen(open.Content); unreadable == nil && err == nil && sameContent(saved, shown) {
		h.open = open
	}
	return nil
}

// commitOpen makes the editor's notebook, which is doc as it was read, into nb.
func (h *hold) commitOpen(doc *Document, nb *notebook.Notebook) error {
	modified, err := h.timeAmongPairs(nb, h.text)
	if err != nil {
		return err
	}
	result, err := h.open.Commit(doc.Action.Who, doc.baseline.cells, nb, doc.running)
	switch {
	case result == editor.NotSaved:
		h.ref.warn(h.ref.Name + " is changed in the editor, which could not save it\n  save it there")
	case result == editor.Saved && !modified.IsZero():
		_ = os.Chtimes(h.ref.File(), modified, modified)
	}
	return err
}

// sameContent leaves out what an editor changes by itself: the layout, line ends and execution counts.
func sameContent(a, b *Document) bool {
	return a.Kernelspec().Name == b.Kernelspec().Name && slices.EqualFunc(a.Cells(), b.Cells(), func(c, d *notebook.Cell) bool {
		return c.Type() == d.Type() && c.StoredID() == d.StoredID() && freshness.HashSource(c.Source()) == freshness.HashSource(d.Source()) &&
			a.Stamps.OutputsHash(c) == b.Stamps.OutputsHash(d) && slices.Equal(c.Tags(), d.Tags()) &&
			bytes.Equal(c.Metadata(notebook.StampKey), d.Metadata(notebook.StampKey))
	})
}
