package document

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/notebook"
)

// A writer may prune the undo history by replacing its log, which would lose a line that was added meanwhile.
func TestNoteWaitsForAnEditUnderWay(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	dir := t.TempDir()
	settings, err := workspace.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	editor := Ref{Path: filepath.Join(dir, "a.ipynb"), Workspace: settings, Action: history.NewAction("insert", "one")}
	if err := editor.Create(notebook.New(notebook.Kernelspec{})); err != nil {
		t.Fatal(err)
	}
	marker, noted := editor, make(chan error)
	marker.Action = history.NewAction("mark", "another")
	err = editor.Update(func(doc *Document) error {
		go func() { noted <- marker.Note("here") }()
		time.Sleep(100 * time.Millisecond) // a note that did not wait would be first
		_, err := doc.Insert(0, notebook.Code, "x = 1")
		return err
	})
	if noteErr := <-noted; err != nil || noteErr != nil {
		t.Fatal(err, noteErr)
	}
	if saves := editor.UndoHistory().Saves(); len(saves) != 2 || saves[0].Op != "insert" || saves[1].Op != "mark" {
		t.Errorf("the undo history has %+v", saves)
	}
}
