package document

import (
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// At returns the same reference for a notebook that has been renamed or moved.
func (r Ref) At(file string) Ref {
	if filepath.Dir(r.File()) == filepath.Dir(file) {
		r.Name, r.Path = filepath.Join(filepath.Dir(r.Name), filepath.Base(file)), file
		return r
	}
	r.Name, r.Path = file, file
	ws, err := workspace.Find(filepath.Dir(file))
	if err != nil { // the next command reports it
		ws.Settings = r.Workspace.Settings
	}
	r.Workspace = ws
	return r
}

// Follow brings a reference to the document's notebook up to date, if that has been renamed or moved since it was read.
// It fails if the notebook can't be found and another has its name.
func (d *Document) Follow(r Ref) (Ref, error) {
	_, missing := os.Stat(r.Path)
	if missing == nil && identity.Notebook(r.File()) == d.baseline.id {
		return r, nil
	}
	if file := identity.Find(d.baseline.id); file != "" {
		return r.At(file), nil
	}
	if missing != nil {
		return r, nil
	}
	return r, fault.New(fault.NotFound, "another notebook has taken the place of %s", r.Name).Next("put the first one back, or run this one")
}

// Note is the Ref's, for wherever the notebook is now.
func (d *Document) Note(text string) error {
	r, err := d.Follow(d.Ref)
	if err != nil {
		return err
	}
	return r.Note(text)
}
