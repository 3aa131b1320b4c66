package document

import (
	"context"
	"os"

	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/notebook"
)

// While JupyterLab shares a notebook, its room is the truth and the server writes the file. Each wait
// on a room has a limit of its own, and none is cut short: a save must outlast an interrupted run.

func (r Ref) place() room.Place { return room.Place{File: r.File(), Getenv: r.Getenv} }

// Live reports whether the document is in a room or an editor that shows runs as they go.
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

// A source is where a document's text came from.
type source int

const (
	fromFile     source = iota
	besideEditor        // the file, while an editor has it open with no unsaved changes
	fromEditor
	fromRoom
)

// load reads the notebook from an editor that has unsaved changes, or else from its room, or else from its file.
func (r Ref) load(f *os.File) (*Document, error) {
	if r.NamesScript() { // an editor has it as text
		return r.read(f)
	}
	open, err := editor.Read(r.File())
	switch {
	case err != nil:
		return nil, err
	case open != nil && open.Dirty:
		return r.parseOpen(open)
	}
	content, err := r.place().Read(context.Background())
	switch {
	case err != nil:
		return nil, err
	case content != nil:
		return r.parseShared(content)
	}
	doc, err := r.read(f)
	if err == nil && open != nil {
		doc.source, doc.live = besideEditor, open.ShowsRuns
	}
	return doc, err
}

func (r Ref) parseWithinLimit(text []byte) (*Document, error) {
	if err := r.checkSize(int64(len(text))); err != nil {
		return nil, err
	}
	return r.parse(text)
}

func (r Ref) parseShared(content *room.Content) (*Document, error) {
	doc, err := r.parseWithinLimit(content.Text)
	if err == nil {
		doc.source, doc.live, doc.unbroken = fromRoom, true, content.Unbroken
	}
	return doc, err
}
