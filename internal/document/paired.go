package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/jupytext"
	"github.com/nbkeel/nbkeel/internal/document/percent"
	"github.com/nbkeel/nbkeel/notebook"
)

// baseNote has a pair's script as it was when the notebook last had all of it. That tells which of the two has been edited since.
const baseNote = "script"

// OrItsPair returns the reference to the notebook that jupytext pairs with a text file, or else r.
func (r Ref) OrItsPair() Ref {
	if file := jupytext.NotebookOf(r.Path, r.Getenv); file != "" && r.mayUse(file) {
		r.named, r.Path, r.Name = r.Path, file, r.nameOf(file)
	}
	return r
}

// VersionedFile returns the file to ask git for: the script if a pair was named by that, as its notebook may not be in git.
func (r Ref) VersionedFile() string {
	if isScript(r.named) {
		return workspace.Resolve(r.named)
	}
	return r.File()
}

func (r Ref) mayUse(file string) bool { return r.MayUse == nil || r.MayUse(file) }

// nameOf names another file of the pair as the user would.
func (r Ref) nameOf(file string) string {
	if way, err := filepath.Rel(r.Dir(), file); err == nil {
		return filepath.Join(filepath.Dir(r.Name), way)
	}
	return file
}

// pairedScript returns a notebook's text file if it has just one, and nbkeel can write that. Otherwise it returns nil.
func (r Ref) pairedScript(pairing *jupytext.Pairing) (*script, error) {
	files := slices.DeleteFunc(slices.Clone(pairing.Files), func(file string) bool { return !isRegular(file) })
	if len(files) != 1 || !isScript(files[0]) || !r.mayUse(files[0]) {
		return nil, nil
	}
	r.watch(files[0])
	info, err := os.Stat(files[0])
	if err != nil || r.checkSize(info.Size()) != nil {
		return nil, nil //nolint:nilerr // the pair is then judged by its files' times
	}
	text, err := os.ReadFile(files[0])
	if err != nil {
		return nil, fault.New(fault.IO, "can't read %s: %v", r.nameOf(files[0]), errors.Unwrap(err)).Next("check that you may read it")
	}
	s, err := r.readScript(files[0], r.nameOf(files[0]), text, percent.Options{Paired: true, BareMagics: pairing.BareMagics, Filter: pairing.Filter})
	if err != nil || !s.IsPercent() {
		return nil, err
	}
	s.modified = info.ModTime()
	return s, nil
}

func isRegular(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

// withPair returns a document that was read from its file, with the edits that its script has had.
func (d *Document) withPair(modified time.Time) (*Document, error) {
	pairing := jupytext.Find(d.Path, d.Notebook, d.Getenv)
	if major, _ := d.Version(); pairing == nil || major < 4 {
		return d, nil
	}
	baseText := d.UndoHistory().Note(baseNote) // before the script is read, as a save writes it after
	s, err := d.pairedScript(pairing)
	if err != nil {
		d.warn(fault.From(err).Text())
	}
	if s == nil {
		return d, nil
	}
	d.script, s.stored = s, d.text
	cells, kernel := percent.CellsOf(d.Notebook), d.Kernelspec()
	if s.Holds(cells, kernel) {
		if !bytes.Equal(baseText, s.text) {
			d.UndoHistory().SetNote(baseNote, s.text)
		}
		return d, nil
	}
	base, err := percent.Parse(s.path, baseText, s.Options())
	older, newer := d.Name, s.name
	if s.modified.Before(modified) {
		older, newer = newer, older
	}
	if s.unsure = len(baseText) == 0 || err != nil; s.unsure {
		d.warn(fmt.Sprintf("%s and %s differ, and nbkeel goes by the newer, %[2]s\n  to go by the other, before anything is saved: touch %s",
			older, newer, textview.Word(older)))
	}
	switch {
	case s.unsure && newer == d.Name, !s.unsure && base.Holds(s.Cells(), s.Kernel()):
		s.behind = true
		return d, nil
	case s.unsure, base.Holds(cells, kernel):
		return d.takeIn(s.Cells(), s.Kernel())
	}
	return d.mergeScript(base, cells)
}

func (d *Document) mergeScript(base *percent.Script, cells []percent.Cell) (*Document, error) {
	s, kernel := d.script, d.script.Kernel()
	merged, conflicts, err := s.Merge(base, cells)
	if err != nil {
		return nil, err
	}
	if kernel == base.Kernel() {
		kernel = notebook.Kernelspec{}
	}
	if d, err = d.takeIn(merged, kernel); err != nil {
		return nil, err
	}
	s.behind = !s.Holds(percent.CellsOf(d.Notebook), d.Kernelspec())
	var marked []string
	for _, index := range conflicts {
		marked = append(marked, textview.CellName(d.Cells()[index]))
	}
	if marked != nil {
		d.warn(fmt.Sprintf("%s and %s have both changed %s, where nbkeel shows both versions between <<<<<<< and >>>>>>>\n"+
			"  ours is the notebook's; edit the cell with nbkeel to keep what you want, and both files get it", d.Name, s.name, textview.List(marked)))
	}
	return d, nil
}

// writePair has save write the notebook, at a time of modification unless that is zero, and then makes the script follow.
// An edit that the script can't take is refused. But if the script was behind already, that must not cost the outputs of a run.
func (h *hold) writePair(s *script, nb *notebook.Notebook, save func(modified time.Time) (saved bool, err error)) error {
	text, err := s.textFor(nb)
	var file *atomicfile.Locked
	if text != nil {
		if file, err = h.lockScript(s); err == nil {
			defer file.Close()
		}
	}
	if errors.Is(err, atomicfile.ErrChanged) {
		return err
	} else if err != nil && !s.behind {
		return unchanged(err)
	}
	if s.unsure && s.ahead {
		h.ref.keepCopy(h.ref.Path, s.stored, h.ref.Name+" now has the cells of "+s.name+", which was newer")
	}
	notebookTime, scriptTime := h.timesOfPair(s, nb, text != nil || err != nil)
	if saved, err := save(notebookTime); !saved || err != nil {
		return err
	}
	if file != nil {
		if s.behind {
			h.ref.keepCopy(s.path, s.text, s.name+" now has the changes that were made to "+h.ref.Name)
		}
		if err = file.ReplaceAt(bytes.NewReader(text), scriptTime); err == nil {
			s.text = text
		}
	}
	if err != nil && !errors.Is(err, atomicfile.ErrChanged) { // the next reading merges such a change
		h.ref.warn(fmt.Sprintf("%s is saved, but %s lacks its changes: %s", h.ref.Name, s.name, fault.From(err).Text()))
	}
	h.ref.UndoHistory().SetNote(baseNote, s.text)
	return nil
}

// scriptInStep returns the script that is to follow when nb takes the held notebook's place, unless that has edits of its own.
func (h *hold) scriptInStep(nb *notebook.Notebook) *script {
	if jupytext.Find(h.ref.Path, nb, h.ref.Getenv) == nil {
		return nil
	}
	if old, _ := h.ref.parseFile(h.text(), h.file.Info.ModTime()); old != nil && old.script != nil && !old.script.ahead {
		return old.script
	}
	return nil
}

// lockScript fails with ErrChanged if the script is no longer as it was read.
func (h *hold) lockScript(s *script) (*atomicfile.Locked, error) {
	at := h.ref
	at.Path, at.Name = s.path, s.name
	file, err := at.lock()
	if err != nil {
		return nil, at.Explain(err)
	}
	if now, _ := io.ReadAll(io.NewSectionReader(file, 0, file.Info.Size())); !bytes.Equal(now, s.text) {
		file.Close()
		return nil, atomicfile.ErrChanged
	}
	return file, nil
}

// keepCopy is for text that is overwritten by a change which is not nbkeel's, and so is in no undo history.
func (r Ref) keepCopy(file string, text []byte, why string) {
	extension := filepath.Ext(file)
	name := strings.TrimSuffix(filepath.Base(file), extension) + time.Now().Format("-20060102-150405.000000") + "-before" + extension
	r.warn(why + "\n  a copy from before: " + cmp.Or(statedir.Rescue(name, bytes.NewReader(text)), "none could be written"))
}
