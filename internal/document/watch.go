package document

import (
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Watch tells, without reading the notebook, whether it would still be read and judged as it was.
// It does not keep the document in memory.
type Watch struct {
	basis       evidence.Basis
	file        string
	live        bool
	interpreter func() string // set once a verdict has rested on the choice
	chosen      string
}

// Watch opens the notebook. All that judging the document then looks at is watched, as is a file that can't be opened.
func (r Ref) Watch() (*Document, *Watch, error) {
	w := &Watch{file: r.File()}
	w.basis.Note(r.Path, filepath.Join(r.Workspace.Root, workspace.SettingsFile), workspace.UserSettingsPath(), r.sidecarPath())
	if r.basis = &w.basis; r.NamesScript() {
		r.watch(r.shadowPath())
	}
	doc, err := r.Open()
	if r.basis = nil; err != nil {
		return nil, w, err
	}
	doc.basis = nil
	world := doc.World()
	w.live, world.Basis = doc.source != fromFile, &w.basis
	if choose, kernel := world.Interpreter, doc.Kernelspec(); choose != nil {
		world.Interpreter = func() string {
			w.interpreter = func() string { return r.Interpreter(r, notebook.New(kernel)) }
			w.chosen = w.interpreter()
			return choose()
		}
	}
	return doc, w, nil
}

func (r Ref) watch(file string) {
	if r.basis != nil {
		r.basis.Note(file)
	}
}

// Holds is false if anything may have changed, as it always may in a room or an editor.
func (w *Watch) Holds() bool {
	return !w.live && !editor.Has(w.file) && w.basis.Holds() && (w.interpreter == nil || w.interpreter() == w.chosen)
}
