package document

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/notebook"
)

// A hold is the sole right among nbkeel's processes to change a notebook, in its file or in its room.
// The file's lock serves for both.
type hold struct {
	ref  Ref
	file *atomicfile.Locked
	edit *room.Edit // nil if the notebook is in no room
}

func (r Ref) waiting() context.Context { return cmp.Or(r.Waiting, context.Background()) }

func (r Ref) lock() (*atomicfile.Locked, error) { return atomicfile.LockContext(r.waiting(), r.File()) }

func (r Ref) hold() (*hold, error) {
	f, err := r.lock()
	if err != nil {
		return nil, err
	}
	edit, err := r.place().Edit(context.Background())
	if err != nil {
		f.Close()
		return nil, err
	}
	return &hold{r, f, edit}, nil
}

func (h *hold) release() {
	if h.edit != nil {
		h.edit.End()
	}
	h.file.Close()
}

func (h *hold) read() (*Document, error) {
	if h.edit != nil {
		return h.ref.parseShared(h.edit.Content)
	}
	return h.ref.read(h.file.File)
}

// write saves a document that read gave.
func (h *hold) write(doc *Document) error {
	switch {
	case h.edit != nil:
		return doc.commit(h.edit, doc.Notebook)
	case !doc.Changed():
		return nil
	}
	modified, err := h.timeAmongPairs(doc.Notebook, func() []byte { return doc.text })
	if err != nil {
		return err
	}
	if doc.keepTrust(doc.UndoHistory()); !doc.signedByContent() {
		return h.file.ReplaceAt(doc, modified)
	}
	doc.written = doc.Bytes()
	go blobOf(doc.written).id() // while the disk is waited for
	return h.file.ReplaceAt(bytes.NewReader(doc.written), modified)
}

// replace puts another notebook in the place of the one that is held.
func (h *hold) replace(nb *notebook.Notebook) error {
	if h.edit == nil {
		modified, err := h.timeAmongPairs(nb, func() []byte {
			text, _ := io.ReadAll(h.file)
			return text
		})
		if err != nil {
			return err
		}
		return h.file.ReplaceAt(nb, modified)
	}
	doc, err := h.read()
	if err != nil {
		return err
	}
	return doc.commit(h.edit, nb)
}
