package document

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/freshness/prose"
	"github.com/nbkeel/nbkeel/notebook"
)

const anchorsNote = "anchors"

// anchors are what this machine has seen the outputs show, of the numbers that the Markdown quotes.
type anchors struct {
	Basis   string         `json:"basis"` // a sum of the Markdown and the outputs, when they were last all read
	Anchors []prose.Anchor `json:"anchors"`
}

func (d *Document) loadAnchors() (a anchors) {
	_ = json.Unmarshal(d.UndoHistory().Note(anchorsNote), &a) // without them, stale prose only goes unnoticed
	return a
}

// add replaces a cell's anchors for the same quotes, and keeps its others.
func (a *anchors) add(found []prose.Anchor) {
	for _, anchor := range found {
		a.Anchors = append(slices.DeleteFunc(a.Anchors, func(old prose.Anchor) bool { return old.Cell == anchor.Cell && old.Quote == anchor.Quote }), anchor)
	}
}

func (d *Document) keepAnchors(a anchors, text *prose.Text) {
	// Those of a quote that has gone stay for a while, as an undo may bring it back.
	const spare = 200
	if len(a.Anchors) > spare {
		a.Anchors = slices.DeleteFunc(a.Anchors, func(old prose.Anchor) bool { return !text.Has(old.Quote) })
	}
	if note, _ := json.Marshal(a); len(a.Anchors) > 0 {
		d.UndoHistory().SetNote(anchorsNote, note)
	}
}

// ShareAnchors has the quotes follow outputs that move to another cell. The first cell keeps its anchors, for an undo.
func (d *Document) ShareAnchors(from, to *notebook.Cell) {
	a := d.loadAnchors()
	moved := slices.DeleteFunc(slices.Clone(a.Anchors), func(anchor prose.Anchor) bool { return anchor.Cell != from.ID() })
	for i := range moved {
		moved[i].Cell = to.ID()
	}
	if a.add(moved); len(moved) > 0 && d.DryRun == nil {
		d.keepAnchors(a, prose.Read(d.Notebook))
	}
}

// StaleProse returns the numbers in Markdown that an output showed earlier, and shows no longer.
func (d *Document) StaleProse() []prose.Finding {
	text := prose.Read(d.Notebook)
	if text.Empty() || d.textOnly {
		return nil
	}
	a, basis := d.loadAnchors(), sha256.New()
	for _, c := range d.Cells() {
		if c.Type() == notebook.Markdown {
			_, _ = fmt.Fprintln(basis, c.Source())
		} else {
			_, _ = fmt.Fprintln(basis, c.ID(), d.Stamps.OutputsHash(c))
		}
	}
	if now := fmt.Sprintf("%.8x", basis.Sum(nil)); now != a.Basis {
		for _, c := range d.Cells() {
			a.add(text.Anchors(c.ID(), c.Outputs()))
		}
		a.Basis = now
		d.keepAnchors(a, text)
	}
	return text.Stale(a.Anchors)
}

// anchorProse notes what the outputs showed that a save has replaced.
func (d *Document) anchorProse() {
	var text *prose.Text
	var found []prose.Anchor
	for _, c := range d.baseline.cells {
		if !c.Touched() || bytes.Equal(rawjson.Raw(c.Original()).Peek("outputs"), c.Field("outputs")) {
			continue
		}
		if text == nil {
			text = prose.Read(d.Notebook)
		}
		if text.Empty() {
			return
		}
		if was, err := Earlier(history.Before{Cell: c.Original()}); err == nil && was.ExecutionCount() > 0 {
			found = append(found, text.Anchors(c.ID(), was.Outputs())...)
		}
	}
	if found != nil {
		a := d.loadAnchors()
		a.add(found)
		d.keepAnchors(a, text)
	}
}
