package document

import (
	"context"
	"os"

	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/notebook"
)

// While JupyterLab shares a notebook, its room is the truth and the server writes the file. Each wait
// on a room has a limit of its own, and none is cut short: a save must outlast an interrupted run.

func (r Ref) place() room.Place { return room.Place{File: r.File(), Getenv: r.Getenv} }

// Live reports whether the document was read from a room in JupyterLab.
func (d *Document) Live() bool { return d.live }

// ShowRunning says whether a cell that nbkeel has run is still running, and reports whether anyone
// will see that. Such a cell must be given no execution count, which JupyterLab takes for its end.
func (d *Document) ShowRunning(c *notebook.Cell, running bool) (shown bool) {
	if d.running == nil {
		d.running = map[*notebook.Cell]bool{}
	}
	d.running[c] = running
	return d.live && running
}

// load reads the notebook from its room, or if it is in none from its file.
func (r Ref) load(f *os.File) (*Document, error) {
	content, err := r.place().Read(context.Background())
	switch {
	case err != nil:
		return nil, err
	case content == nil:
		return r.read(f)
	}
	return r.parseShared(content)
}

func (r Ref) parseShared(content *room.Content) (*Document, error) {
	if err := r.checkSize(int64(len(content.Text))); err != nil {
		return nil, err
	}
	doc, err := r.parse(content.Text)
	if err == nil {
		doc.live, doc.unbroken = true, content.Unbroken
	}
	return doc, err
}

// commit makes the room's notebook, which is this document as it was read, into nb.
func (d *Document) commit(edit *room.Edit, nb *notebook.Notebook) error {
	return edit.Commit(context.Background(), room.Change{Who: d.Action.Who, Was: d.baseline.cells, Notebook: nb, Running: d.running})
}
