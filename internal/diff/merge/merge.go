// Package merge owns the three-way merge of text and of notebooks. It does no I/O.
//
// A merged notebook can always be opened. Every conflict is marked inside a cell, with git's
// markers, and all else that one side has to give up is reported in a note.
//
// It decides nothing about freshness: each stamp stays with its outputs, and the usual rules judge the result.
package merge

import (
	"bytes"
	"fmt"
	"math"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Kind is what a conflict or a note is about.
type Kind string

// The kinds.
const (
	Source     Kind = "source"
	Deleted    Kind = "deleted"
	Inserted   Kind = "inserted"
	Moved      Kind = "moved"
	Type       Kind = "type"
	Outputs    Kind = "outputs"
	Metadata   Kind = "metadata"
	Attachment Kind = "attachment"
	Format     Kind = "format"
)

// A Remark is a conflict or a note.
type Remark struct {
	Index   int    `json:"index"` // of the cell in the result; -1 for the notebook as a whole
	ID      string `json:"id"`
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// A Result is a merged notebook.
type Result struct {
	Text      []byte   `json:"-"`
	Conflicts []Remark `json:"conflicts"`
	Notes     []Remark `json:"notes"`
}

// Options adjust a merge.
type Options struct {
	// Stamps lets it write stamps. Without it they are only carried along with their outputs.
	Stamps bool
}

// How many containers lie round each part of a notebook.
const (
	rootDepth = iota
	listDepth
	cellDepth
	fieldDepth
)

// A version is one of the three notebooks.
type version struct {
	*notebook.Notebook
	text []byte
	doc  *rawjson.Document // of its form in format 4
}

type merger struct {
	base, ours, theirs version
	style              rawjson.Style // the result's, which is that of ours
	stamps             *freshness.Stamps
	remarks
}

// remarks gathers what there is to say of a cell, or of the notebook.
type remarks struct {
	conflicts, notes []Remark
	marks            []string // lines that show the conflicts which aren't in the source
}

func (r *remarks) conflict(kind Kind, format string, args ...any) {
	r.conflicts = append(r.conflicts, Remark{Index: -1, Kind: kind, Message: fmt.Sprintf(format, args...)})
}

func (r *remarks) note(kind Kind, format string, args ...any) {
	r.notes = append(r.notes, Remark{Index: -1, Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// mark shows what each side says, as comments between conflict markers.
func (r *remarks) mark(ours, theirs string) {
	r.marks = append(r.marks, marked([]string{"# " + ours}, []string{"# " + theirs})...)
}

// Notebooks merges two edits of base, and changes none of the three. A nil base means that both
// sides made the file. What neither side touched keeps the bytes that it has in ours.
func Notebooks(base, ours, theirs *notebook.Notebook, options Options) (*Result, error) {
	m := &merger{stamps: freshness.StampsInCells()}
	var err error
	for v, nb := range map[*version]*notebook.Notebook{&m.base: base, &m.ours: ours, &m.theirs: theirs} {
		if *v, err = newVersion(nb); err != nil {
			return nil, err
		}
	}
	if bytes.Equal(m.ours.text, m.base.text) { // then even the layout is theirs
		m.ours, m.theirs = m.theirs, m.ours
	}
	result := &Result{Text: m.ours.text, Conflicts: []Remark{}, Notes: []Remark{}}
	if m.ours.minor() < 0 && (bytes.Equal(m.theirs.text, m.base.text) || bytes.Equal(m.theirs.text, m.ours.text)) {
		return result, nil
	}
	m.style = m.ours.doc.Style
	drafts := m.draftAll()
	merged, err := unlimited().Parse(m.assemble(drafts))
	if err == nil && options.Stamps {
		err = m.restamp(merged, drafts)
	}
	if err != nil {
		return nil, err
	}
	result.Text = merged.Bytes()
	for i, d := range drafts {
		result.Conflicts = append(result.Conflicts, about(merged.Cells()[i], d.conflicts)...)
		result.Notes = append(result.Notes, about(merged.Cells()[i], d.notes)...)
	}
	result.Notes = append(result.Notes, m.notes...)
	return result, nil
}

func about(c *notebook.Cell, all []Remark) []Remark {
	for i := range all {
		all[i].Index, all[i].ID = c.Index(), c.ID()
	}
	return all
}

// unlimited is for text that comes from notebooks which have passed the caller's limits.
func unlimited() notebook.Limits { return notebook.Limits{Cells: math.MaxInt, Depth: math.MaxInt} }

const bom = "\ufeff"

func newVersion(nb *notebook.Notebook) (v version, err error) {
	if v.Notebook = nb; nb == nil {
		v.Notebook = notebook.New(notebook.Kernelspec{})
		v.doc = &rawjson.Document{}
		return v, nil
	}
	v.text = nb.Bytes()
	modern := v.text
	if v.minor() < 0 {
		upgraded, err := unlimited().Parse(v.text)
		if err != nil {
			return v, err
		}
		upgraded.Upgrade()
		modern = upgraded.Bytes()
	}
	v.doc, err = rawjson.Parse(bytes.TrimPrefix(modern, []byte(bom)), listDepth, math.MaxInt)
	return v, err
}

// minor is -1 for a format older than 4, and where there is no notebook.
func (v version) minor() int {
	major, minor := v.Version()
	if major < 4 || v.text == nil {
		return -1
	}
	return minor
}

// minor returns the result's minor version.
func (m *merger) minor() int {
	base, ours, theirs := m.base.minor(), m.ours.minor(), m.theirs.minor()
	minor := max(ours, theirs)
	if minor == base { // one side may have been saved by an older program
		minor = min(ours, theirs)
	}
	if minor < 0 {
		minor = notebook.MinorWithIDs
	}
	if ours < 0 || theirs < 0 {
		m.note(Format, "a side is older than format 4, and the result has format 4.%d", minor)
	}
	return minor
}

// assemble puts the cells into the file of ours.
func (m *merger) assemble(drafts []*draft) []byte {
	doc, minor := m.ours.doc, m.minor()
	m.giveIDs(drafts, minor >= notebook.MinorWithIDs)
	cells := make([]any, len(drafts))
	old := doc.Root.Get("cells").Elements()
	untouched := len(old) == len(drafts) && doc.Root.Get("cells") != nil
	for i, d := range drafts {
		text := d.value.Bytes()
		cells[i], untouched = rawjson.Verbatim(text), untouched && bytes.Equal(text, old[i].Bytes())
	}
	if !untouched {
		m.style.Set(doc.Root, rootDepth, "cells", cells)
	}
	if stated, ok := doc.Root.Get("nbformat_minor").Int(); !ok || stated != minor {
		m.style.Set(doc.Root, rootDepth, "nbformat_minor", minor)
	}
	var out bytes.Buffer
	if m.ours.minor() >= 0 && bytes.HasPrefix(m.ours.text, []byte(bom)) {
		out.WriteString(bom)
	}
	out.Write(doc.Before)
	doc.Root.Emit(&out)
	out.Write(doc.After)
	return out.Bytes()
}
