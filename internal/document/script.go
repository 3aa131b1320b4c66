package document

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/percent"
	"github.com/nbkeel/nbkeel/notebook"
)

// A script has only the cells' text. The rest is in a notebook: its pair, or else a shadow in the workspace's store.
// Reading brings the script's edits into that notebook in memory, as if an editor had saved them there. Only a save writes.

// A script is a percent script that holds a document's cells, as it was read.
type script struct {
	*percent.Script
	path, name string
	text       []byte
	modified   time.Time
	lone       bool   // it is the document's own file
	stored     []byte // the notebook, as its file has it
	ahead      bool   // the document has edits from the script, which that file lacks
	behind     bool   // the script lacks edits of the notebook's
	unsure     bool   // which of the two was edited is told by their times alone
	damaged    bool   // its shadow is there, and can't be read
}

// ScriptFile returns the script that holds the document's cells, with links followed, or "".
func (d *Document) ScriptFile() string {
	if d.script == nil {
		return ""
	}
	return workspace.Resolve(d.script.path)
}

// IsScript reports whether the document's own file is a script.
func (d *Document) IsScript() bool { return d.script != nil && d.script.lone }

// ScriptLine returns the line of such a file that has a line of a cell.
func (d *Document) ScriptLine(index, line int) int { return d.script.Line(index, line) }

// AheadOfFile reports whether the document has edits from its script that the notebook's file lacks.
func (d *Document) AheadOfFile() bool { return d.script != nil && d.script.ahead }

// NamesScript reports whether the file has the name of a script.
func (r Ref) NamesScript() bool { return isScript(r.Path) }

// storedText returns the notebook as its file had it.
func (d *Document) storedText() []byte {
	if d.script == nil {
		return d.text
	}
	return d.script.stored
}

func isScript(path string) bool {
	_, known := percent.UsualKernel(path)
	return known
}

func (r Ref) readScript(path, name string, text []byte, options percent.Options) (*script, error) {
	parsed, err := percent.Parse(path, text, options)
	switch {
	case errors.Is(err, percent.ErrEncoding):
		return nil, fault.New(fault.BadNotebook, "%s is not UTF-8 text", name).Next("save it as UTF-8, in your editor or with iconv -t UTF-8")
	case err != nil:
		return nil, fault.New(fault.BadNotebook, "%s: %v", name, err).Next("correct the YAML between the two lines # ---")
	case len(parsed.Cells()) > r.Workspace.Limits.Cells:
		return nil, fault.New(fault.Limit, "%s has %d cells, and the limit is %d", name, len(parsed.Cells()), r.Workspace.Limits.Cells).
			Next("raise limits.cells in %s", workspace.SettingsFile)
	}
	return &script{Script: parsed, path: path, name: name, text: text}, nil
}

// takeIn returns the document as it would be read with these cells of its script's and, unless that is zero, this kernel.
func (d *Document) takeIn(cells []percent.Cell, kernel notebook.Kernelspec) (*Document, error) {
	err := d.script.Apply(d.Notebook, cells, d.Stamps.BeforeEdit, d.addedLately)
	if err = errors.Join(err, percent.ApplyKernel(d.Notebook, kernel)); err != nil || !d.Changed() {
		return d, err
	}
	d.script.ahead = true
	for _, c := range d.Cells() {
		d.carried = append(d.carried, d.Stamps.Encode(c))
	}
	d.text = d.Bytes()
	return d.Copy()
}

// textFor returns the script with a notebook's cells, or nil if it needs no change.
func (s *script) textFor(nb *notebook.Notebook) ([]byte, error) {
	cells := percent.CellsOf(nb)
	if s.Holds(cells, nb.Kernelspec()) {
		return nil, nil
	}
	text, err := s.Write(cells, nb.Kernelspec())
	if unfit, ok := errors.AsType[*percent.UnfitError](err); ok && unfit.Index < len(cells) {
		return nil, fault.New(fault.Usage, "%s can't hold %s: %s", s.name, textview.CellName(nb.Cells()[unfit.Index]), unfit.Cause).Next("%s", unfit.Remedy)
	}
	if bytes.Equal(text, s.text) { // as when its header names a kernel in a way that can't be rewritten
		return nil, err
	}
	return text, err
}

func unchanged(err error) error {
	failure := *fault.From(err)
	return failure.Next("nothing was changed; %s", failure.Hint)
}

// parseOlderScript gives another version of the script the outputs that its cells have now, so that only the text differs.
func (r Ref) parseOlderScript(text []byte) (*Document, error) {
	path, stored, options := cmp.Or(r.named, r.Path), notebook.New(notebook.Kernelspec{}).Bytes(), percent.Options{}
	present := r
	present.textOnly, present.Warn, present.Check, present.Reader = false, nil, nil, nil
	if now, err := present.Open(); err == nil && now.script != nil {
		stored, options = now.text, now.script.Options()
	}
	s, err := r.readScript(path, filepath.Base(path), text, options)
	if err != nil {
		return nil, err
	}
	doc, err := r.parse(stored)
	if err != nil {
		return nil, err
	}
	doc.script = s
	return doc.takeIn(s.Cells(), s.Kernel())
}
