package document

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/notebook"
)

// A hold is the sole right among nbkeel's processes to change a notebook, in its file, its room or an editor.
// The file's lock serves for all three.
type hold struct {
	ref  Ref
	file *atomicfile.Locked
	edit *room.Edit   // nil if the notebook is in no room
	open *editor.Edit // nil unless the change goes through an editor
}

func (r Ref) waiting() context.Context { return cmp.Or(r.Waiting, context.Background()) }

func (r Ref) lock() (*atomicfile.Locked, error) { return atomicfile.LockContext(r.waiting(), r.File()) }

func (r Ref) hold() (*hold, error) {
	f, err := r.lock()
	if err != nil {
		return nil, err
	}
	h := &hold{ref: r, file: f}
	if err := h.begin(); err != nil {
		f.Close()
		return nil, err
	}
	return h, nil
}

func (h *hold) release() {
	if h.edit != nil {
		h.edit.End()
	}
	h.file.Close()
}

func (h *hold) read() (*Document, error) {
	switch {
	case h.open != nil:
		return h.readOpen()
	case h.edit != nil:
		return h.ref.parseShared(h.edit.Content)
	}
	return h.ref.read(h.file.File)
}

// write saves a document that read gave.
func (h *hold) write(doc *Document) error {
	switch {
	case h.live():
		return h.commit(doc, doc.Notebook)
	case !doc.Changed() && (doc.script == nil || !doc.script.ahead && !doc.script.behind):
		return nil
	case doc.IsScript():
		return h.writeLone(doc)
	}
	return h.amongPairs(doc.script, doc.Notebook, doc.storedText, func(modified time.Time) (bool, error) {
		h.file.BeforeReplacing = func() { doc.keepTrust(doc.UndoHistory()) }
		if len(doc.text) > signedByContent {
			return true, h.file.ReplaceAt(doc, modified)
		}
		doc.written = doc.Bytes()
		go blobOf(doc.written).id() // while the disk is waited for
		return true, h.file.ReplaceAt(bytes.NewReader(doc.written), modified)
	})
}

// amongPairs has save write nb, and sees to the text files that are paired with it. held gives the notebook's file as it is.
func (h *hold) amongPairs(s *script, nb *notebook.Notebook, held func() []byte, save func(modified time.Time) (saved bool, err error)) error {
	if s != nil {
		return h.writePair(s, nb, save)
	}
	modified, err := h.timeAmongPairs(nb, held)
	if err == nil {
		_, err = save(modified)
	}
	return err
}

// replace puts another notebook in the place of the one that is held.
func (h *hold) replace(nb *notebook.Notebook) error {
	if !h.live() {
		return h.amongPairs(h.scriptInStep(nb), nb, h.text, func(modified time.Time) (bool, error) { return true, h.file.ReplaceAt(nb, modified) })
	}
	doc, err := h.read()
	if err != nil {
		return err
	}
	if !h.live() { // it was passed over
		return h.replace(nb)
	}
	return h.commit(doc, nb)
}

// text returns what the file has.
func (h *hold) text() []byte {
	text, _ := io.ReadAll(io.NewSectionReader(h.file.File, 0, h.file.Info.Size()))
	return text
}

func (h *hold) live() bool { return h.edit != nil || h.open != nil }

// commit makes the notebook in the room or the editor, which is doc as it was read, into nb.
func (h *hold) commit(doc *Document, nb *notebook.Notebook) error {
	if h.open != nil {
		return h.commitOpen(doc, nb)
	}
	return h.edit.Commit(context.Background(), room.Change{Who: doc.Action.Who, Was: doc.baseline.cells, Notebook: nb, Running: doc.running})
}
