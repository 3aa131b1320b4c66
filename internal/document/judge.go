package document

import (
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
)

// World returns what lies outside the notebook.
func (d *Document) World() *evidence.World {
	if d.world == nil {
		d.world = &evidence.World{File: d.File(), Dir: d.Dir()}
		if d.Interpreter != nil {
			d.world.Interpreter = func() string { return d.Interpreter(d.Ref, d.Notebook) }
		}
	}
	return d.world
}

// Subject returns the document as the freshness rules take it.
func (d *Document) Subject() freshness.Subject {
	return freshness.Subject{Notebook: d.Notebook, Stamps: d.Stamps, World: d.World(), Sources: &d.sources}
}

// Judge returns the verdict on each cell, by index.
func (d *Document) Judge() []freshness.Verdict { return d.Subject().Judge() }
