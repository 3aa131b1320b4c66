package document

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/git"
	"github.com/nbkeel/nbkeel/internal/document/jupytext"
	"github.com/nbkeel/nbkeel/notebook"
)

const languageInfo = "language_info"

// StampsApart reports whether the stamps are in the workspace's store, and not in the notebook's text.
func (d *Document) StampsApart() bool { return d.stampsApart }

// KeepsStampsApart decides where the stamps belong. Unless the settings say, that is in the cells, but
// not where another tool would carry them into a script, or into a commit that is to show no trace of a run.
func (r Ref) KeepsStampsApart(nb *notebook.Notebook) bool {
	if r.Workspace.StampsChosen || !r.Workspace.Stamps || r.NamesScript() { // a script's are in its shadow
		return !r.Workspace.Stamps
	}
	return jupytext.Find(r.Path, nb, r.Getenv) != nil || git.HookStrips(filepath.Dir(r.File())) || r.Filtered()
}

// Filtered reports whether git passes the notebook through a filter that may strip it.
func (r Ref) Filtered() bool {
	return r.git().Filters(context.Background(), filepath.Base(r.File()))
}

func (r Ref) git() git.Client { return git.For(filepath.Dir(r.File()), r.Getenv) }

// save puts the stamps in their place and has the notebook written. The place is chosen anew only when
// there is a stamp to store, so that an edit does not wait for git.
func (d *Document) save(write func() error) error {
	if d.Stamps.HasNews() || d.carried != nil {
		return d.saveWith(d.KeepsStampsApart(d.Notebook), write)
	}
	return d.saveWith(d.stampsApart, write)
}

func (d *Document) saveWith(apart bool, write func() error) error {
	if !apart {
		return d.saveInCells(write)
	}
	if err := d.leaveNoTrace(); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	if d.stampsApart = true; len(d.running) > 0 && d.Filtered() {
		d.git().Recheck(context.Background(), filepath.Base(d.File()))
	}
	if err := d.saveSidecar(); err != nil { // the old stamps no longer match what has changed, so nothing passes for fresh
		d.warn(fmt.Sprintf("%s is saved, but its stamps are not: %v\n  check that .nbkeel can be written and its disk has room, and run what is not fresh",
			d.Name, err))
	}
	return nil
}

func (d *Document) saveInCells(write func() error) error {
	if err := d.StampCells(); err != nil {
		return err
	}
	if err := write(); err != nil || !d.stampsApart {
		return err
	}
	d.stampsApart = false
	d.dropBySource()
	_ = os.Remove(d.sidecarPath())
	return nil
}

// leaveNoTrace takes out of the text what a run puts there and other tools do not strip.
func (d *Document) leaveNoTrace() (err error) {
	if !d.Stamps.HasNews() || d.Workspace.StampsChosen {
		return nil
	}
	for _, c := range d.Cells() {
		if hasStamp(c) {
			d.Stamps.Of(c) // so that it is read before it goes
			err = errors.Join(err, c.SetMetadata(notebook.StampKey, nil))
		}
	}
	added := d.baseline.metadata[slices.Index(metadataInHistory[:], languageInfo)] == nil
	if added && (d.Kernelspec().Language != "" || d.Language() == "python") { // else it is all that names the language
		err = errors.Join(err, d.SetMetadata(languageInfo, nil))
	}
	return err
}

// StampCells puts the stamps into the cells, unless the settings keep them elsewhere.
func (d *Document) StampCells() error {
	if !d.Workspace.Stamps {
		return nil
	}
	cells := d.Stamps.Changed()
	if d.stampsApart {
		cells = d.Cells()
	}
	for _, c := range cells {
		if d.Stamps.StoredAs(c, c.Metadata(notebook.StampKey)) {
			continue
		}
		if err := c.SetMetadata(notebook.StampKey, d.Stamps.Encode(c)); err != nil {
			return err
		}
	}
	return nil
}
