// Package document opens and saves notebooks with their stamps. All that reads or changes a
// notebook goes through a Ref, which has three back ends: the file, the room that
// JupyterLab keeps for it, and an editor that has it open with nbkeel's extension.
package document

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Ref says where a notebook is.
type Ref struct {
	Path      string // absolute
	Name      string // as the user would write it
	Workspace *workspace.Workspace
	// Action is what saves are recorded as. Without an ID they are not.
	Action history.Action
	// Interpreter returns the Python that the user has named for the notebook, or "". It may be nil.
	Interpreter func(Ref, *notebook.Notebook) string
	// Getenv reads the caller's environment. It may be nil.
	Getenv func(string) string
	// Reader is the agent that asks, if it is one.
	Reader *Reader
	// Warn takes what the caller should know besides its result, worded for Audience. It may be nil.
	Warn     func(string)
	Audience textview.Audience
	// Check, if set, may refuse the notebook as it was found by Open or, with writing, by Update.
	Check func(doc *Document, writing bool) error
	// DryRun, if set, is given what Update would save, and nothing is saved.
	DryRun func(before, after *Document)
	// Waiting, if set, ends a wait for another holder of the file's lock. Without it the wait goes on, as
	// the save of an interrupted run must.
	Waiting context.Context

	// MayUse, if set, says whether the caller may read and write another file of a pair.
	MayUse func(path string) bool

	textOnly bool            // the stamps are those in the text, and no sidecar is read
	named    string          // the text file of a pair, if the caller named that
	basis    *evidence.Basis // of a Watch
}

// Dir returns the notebook's folder, in which its code runs.
func (r Ref) Dir() string { return filepath.Dir(r.Path) }

// File returns the path with symbolic links followed: one for each notebook, however it is named.
func (r Ref) File() string { return workspace.Resolve(r.Path) }

// A Document is a notebook as it stood at one moment, with its stamps.
type Document struct {
	Ref
	*notebook.Notebook
	Stamps *freshness.Stamps

	text       []byte // as it was read
	written    []byte // as it was saved, if that was at hand
	world      *evidence.World
	sources    freshness.Sources
	baseline   baseline
	source     source
	unbroken   bool // as in room.Content and editor.Content
	live       bool
	running    map[*notebook.Cell]bool
	lastSeen   lastSeen
	wasTrusted func() bool // by Jupyter
	script     *script     // nil unless one holds the cells
	carried    [][]byte    // the cells' stamps by index, if the text is not that of any file

	stampsApart   bool // they are in its sidecar
	damagedStamps bool // its sidecar is there, and can't be read
}

// Open reads the notebook.
func (r Ref) Open() (doc *Document, err error) {
	err = r.withRetries(func() error {
		f, err := os.OpenFile(r.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe would block
		if err != nil {
			return err
		}
		defer f.Close()
		if doc, err = r.loadWhole(f); err != nil {
			return err
		}
		return doc.noticeSave(false)
	})
	if err != nil {
		return nil, err
	}
	doc.opened()
	return doc, doc.check(false)
}

// loadWhole is load, but fails with ErrChanged if the file was being written in place.
func (r Ref) loadWhole(f *os.File) (*Document, error) {
	before, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if atomicfile.Unfinished(r.File(), before) {
		if held, err := r.lock(); err == nil { // which waits for the writer, or repairs what it left
			held.Close()
		} else if r.waiting().Err() != nil {
			return nil, err
		}
		if before, err = f.Stat(); err != nil {
			return nil, err
		}
	}
	doc, err := r.load(f)
	ofFile := doc == nil || doc.source == fromFile || doc.source == besideEditor
	if after, _ := f.Stat(); ofFile && after != nil && (after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
		return nil, atomicfile.ErrChanged
	}
	return doc, err
}

// Update changes the notebook under its lock, and saves it if change returns nil and has changed
// anything. If another program saves meanwhile, change is called again on the new content.
func (r Ref) Update(change func(*Document) error) error {
	if r.DryRun != nil {
		return r.dryRun(change)
	}
	return r.withRetries(func() error {
		h, err := r.hold()
		if err != nil {
			return err
		}
		defer h.release()
		doc, err := h.read()
		if err != nil {
			return err
		}
		if !h.live() && !doc.IsScript() {
			doc.askTrust()
		}
		doc.opened()
		if err := cmp.Or(doc.check(true), doc.noticeSave(true)); err != nil {
			return err
		}
		if err := change(doc); err != nil {
			return err
		}
		err = doc.save(func() error { return h.write(doc) })
		if err == nil {
			doc.record()
			doc.saved()
			doc.noteWritten()
			doc.anchorProse()
			doc.announce()
		}
		return err
	})
}

// Create writes a notebook where there is none, or only an empty file.
func (r Ref) Create(nb *notebook.Notebook) error { return r.Explain(r.write(nb, false)) }

// Replace writes a notebook over what is there.
func (r Ref) Replace(nb *notebook.Notebook) error { return r.Explain(r.write(nb, true)) }

// SaveAs writes the document to another place, over what is there.
func (d *Document) SaveAs(to Ref) error {
	copied := &Document{Ref: to, text: d.text, stampsApart: d.stampsApart}
	copied.Become(d)
	return to.Explain(copied.saveWith(to.KeepsStampsApart(d.Notebook), func() error {
		copied.keepTrust(d.UndoHistory())
		return to.write(d.Notebook, true)
	}))
}

func (r Ref) write(nb *notebook.Notebook, overwrite bool) (err error) {
	defer func() {
		if err == nil {
			r.noteReplaced()
		}
	}()
	if !strings.EqualFold(filepath.Ext(r.Path), ".ipynb") {
		return fault.New(fault.Usage, "Jupyter would not take %s for a notebook", r.Name).Next("give a name that ends in .ipynb")
	}
	if err := os.MkdirAll(filepath.Dir(r.File()), 0o777); err != nil {
		return err
	}
	if err := atomicfile.Create(r.File(), nb); !errors.Is(err, fs.ErrExist) {
		return err
	}
	h, err := r.hold()
	if err != nil {
		return err
	}
	defer h.release()
	if !h.file.Info.Mode().IsRegular() {
		return r.notAFile()
	}
	if !overwrite && h.file.Info.Size() > 0 {
		return fault.New(fault.Conflict, "%s already exists", r.Name).Next("choose another name, or edit that notebook")
	}
	return h.replace(nb)
}

// withRetries tries again while the file looks like one that is being saved: JupyterLab writes in place.
// It also does when a room or an editor has not taken an edit.
func (r Ref) withRetries(try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if attempt > 20 || !errors.Is(err, atomicfile.ErrChanged) && !notTaken(err) && !r.beingSaved(err) {
			return r.Explain(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func notTaken(err error) bool {
	return errors.Is(err, room.ErrNotTaken) || errors.Is(err, editor.ErrNotTaken)
}

// savingTime is how long a file that is cut short may be one that is being written in place.
const savingTime = 500 * time.Millisecond

func (r Ref) beingSaved(err error) bool {
	parse, ok := errors.AsType[*notebook.ParseError](err)
	if !ok || parse.Cause != notebook.Truncated && parse.Cause != notebook.Empty {
		return false
	}
	info, err := os.Stat(r.Path)
	return err == nil && time.Since(info.ModTime()).Abs() < savingTime
}

func (r Ref) read(f *os.File) (*Document, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, r.notAFile()
	}
	if err := r.checkSize(info.Size()); err != nil {
		return nil, err
	}
	data := atomicfile.Buffer(info.Size())
	n, err := io.ReadFull(f, data)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return r.parseFile(data[:n], info.ModTime())
}

// parseFile takes what the notebook's file has, and joins to it what its script or its shadow has.
func (r Ref) parseFile(text []byte, modified time.Time) (*Document, error) {
	doc, err := r.parse(text)
	if err == nil {
		return doc.withPair(modified)
	}
	if r.NamesScript() {
		if doc, err := r.parseLone(text, modified); doc != nil || err != nil {
			return doc, err
		}
	}
	return nil, err
}

func (r Ref) checkSize(size int64) error {
	if limit := r.Workspace.Limits.NotebookMiB; size > int64(limit)<<20 {
		return fault.New(fault.Limit, "%s has %d bytes, and the limit is %d MiB", r.Name, size, limit).
			Next("raise limits.notebook_mib in %s", workspace.SettingsFile)
	}
	return nil
}

func (r Ref) parse(text []byte) (*Document, error) {
	nb, err := notebook.Limits{Cells: r.Workspace.Limits.Cells, Depth: r.Workspace.Limits.JSONDepth}.Parse(text)
	if err != nil {
		return nil, cmp.Or(r.explainText(text), err)
	}
	doc := &Document{Ref: r, Notebook: nb, text: text}
	doc.loadStamps()
	doc.noteBaseline()
	return doc, nil
}

// CheckWritable fails if the notebook could not be saved, so that long work isn't begun in vain.
func (r Ref) CheckWritable() error {
	f, err := os.OpenFile(r.Path, os.O_RDWR, 0)
	if err == nil {
		err = errors.Join(f.Close(), atomicfile.CheckFolder(r.File()), r.place().CheckOutputs(context.Background()))
	}
	return r.Explain(err)
}

// Copy returns the document as it was read, apart from this one.
func (d *Document) Copy() (*Document, error) {
	doc, err := d.parse(d.text)
	if err != nil {
		return nil, err
	}
	if doc.script, doc.carried = d.script, d.carried; d.carried != nil {
		byCell := map[*notebook.Cell][]byte{}
		for i, c := range doc.Cells() {
			byCell[c] = d.carried[i]
		}
		doc.useStamps(byCell)
	}
	return doc, nil
}

// Become takes over the changes made to another document that was read from the same text.
func (d *Document) Become(other *Document) {
	d.Notebook, d.Stamps, d.baseline, d.running = other.Notebook, other.Stamps, other.baseline, other.running
}
