package document

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document/jupytext"
	"github.com/nbkeel/nbkeel/internal/document/percent"
	"github.com/nbkeel/nbkeel/notebook"
)

// jupytext takes a paired notebook's cells from whichever file is the newest, and writes them over the
// others. So a save must leave the newest the one that has the latest edits.

// timesOfPair returns the times of modification for a notebook and the script that follows it, or zero for the present.
// The script is to be the newer, as JupyterLab wants it, unless it may have stamps to lose or to gain.
func (h *hold) timesOfPair(s *script, nb *notebook.Notebook, edited bool) (notebookTime, scriptTime time.Time) {
	newest := after(s.modified)
	switch stamped := s.Marks(notebook.StampKey) || slices.ContainsFunc(nb.Cells(), hasStamp); {
	case stamped:
		return newest, newest.Add(-time.Millisecond)
	case edited:
		return newest, newest.Add(time.Millisecond)
	case s.modified.Before(h.file.Info.ModTime()):
		return time.Time{}, time.Time{}
	}
	return justBefore(s.modified), time.Time{}
}

func after(t time.Time) time.Time {
	return slices.MaxFunc([]time.Time{time.Now(), t.Add(time.Millisecond)}, time.Time.Compare)
}

// justBefore gives each save a time of its own, as editors go by that.
func justBefore(t time.Time) time.Time { return t.Add(-rand.N(time.Millisecond)) }

// timeAmongPairs is for text files that nbkeel is not to write. It returns the time of modification that the notebook
// must have once it holds nb, or zero for the present. It refuses an edit while a text file has edits too, as one side's would be lost.
func (h *hold) timeAmongPairs(nb *notebook.Notebook, held func() []byte) (time.Time, error) {
	pairing := jupytext.Find(h.ref.Path, nb, h.ref.Getenv)
	if pairing == nil {
		return time.Time{}, nil
	}
	script, modified := newestOf(pairing.Files)
	if modified.Before(h.file.Info.ModTime()) {
		return time.Time{}, nil
	}
	old, err := notebook.Limits{Cells: h.ref.Workspace.Limits.Cells, Depth: h.ref.Workspace.Limits.JSONDepth}.Parse(held())
	if err != nil {
		old = notebook.New(nb.Kernelspec())
	}
	text, err := os.ReadFile(script)
	inStep, edited := err == nil && pairing.Matches(script, string(text), old), !sameInputs(old, nb, notebook.RunKeys())
	if s, _ := h.ref.pairedScript(pairing); s != nil {
		inStep = s.Holds(percent.CellsOf(old), old.Kernelspec())
	}
	name, sync := filepath.Base(script), "jupytext --sync "+textview.Word(h.ref.Name)
	switch {
	case !inStep && edited:
		return time.Time{}, fault.New(fault.Conflict, "%s has changes that %s lacks, and after this edit jupytext would drop one side's", name, h.ref.Name).
			Next("nothing was changed; bring them in with %s, and edit again. To drop them instead: touch %s", sync, textview.Word(h.ref.Name))
	case !inStep:
		h.ref.warn(name + " has changes that " + h.ref.Name + " lacks, so they did not run\n  bring them in: " + sync)
	case edited || !sameInputs(old, nb, nil): // the script may have stamps to lose
		if edited {
			h.ref.warn(name + " lacks this edit\n  bring it there: " + sync)
		}
		return after(modified), nil
	}
	return justBefore(modified), nil
}

func newestOf(files []string) (newest string, modified time.Time) {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.ModTime().After(modified) {
			newest, modified = file, info.ModTime()
		}
	}
	return newest, modified
}

// sameInputs reports whether two notebooks would have the same text file, but for some keys of the cells' metadata.
func sameInputs(a, b *notebook.Notebook, leaveOut []string) bool {
	metadata := func(c *notebook.Cell) []byte {
		members := rawjson.Raw(c.Field("metadata")).Map()
		for _, key := range leaveOut {
			delete(members, key)
		}
		return rawjson.Style{}.Encode(members, 0).Bytes()
	}
	return a.Kernelspec() == b.Kernelspec() && slices.EqualFunc(a.Cells(), b.Cells(), func(x, y *notebook.Cell) bool {
		return x.Type() == y.Type() && x.Source() == y.Source() && slices.Equal(metadata(x), metadata(y))
	})
}
