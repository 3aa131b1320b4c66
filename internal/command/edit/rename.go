package edit

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Place is a line where a name stands in text that may be code, such as a query.
type Place struct {
	Index int    `json:"index"`
	ID    string `json:"id"`
	Line  int    `json:"line"`
	Text  string `json:"text"`
}

// A rename is one edit of that mode.
type rename struct {
	doc       *document.Document
	from, to  string
	cells     map[*notebook.Cell]pysource.Renaming
	undecided []Place
}

func (e Edit) rename(doc *document.Document) (done []EditedCell, undecided []Place, err error) {
	if e.OldSource == nil || e.NewSource == nil || e.Ref() != "" {
		return nil, nil, fault.New(fault.Usage, "rename takes two names, and no cell").Next("give the old name as old_source, and the new one as new_source")
	}
	r := &rename{doc: doc, from: *e.OldSource, to: *e.NewSource, cells: map[*notebook.Cell]pysource.Renaming{}}
	if err := r.plan(); err != nil {
		return nil, nil, err
	}
	carried, withCode, runs := r.carried(), map[*notebook.Cell]bool{}, map[*notebook.Cell][]evidence.CellRun{}
	for _, c := range doc.Cells() {
		if renaming := r.cells[c]; renaming.Changed > 0 {
			withCode[c], runs[c] = renaming.InCode, runsOf(doc, c)
			doc.Stamps.BeforeEdit(c)
			if err := c.SetSource(renaming.Source); err != nil {
				return nil, nil, err
			}
			done = append(done, edited(c, "edited"))
		}
	}
	doc.Subject().Rename(r.from, r.to, carried, withCode)
	for c, from := range runs {
		if carried[c] {
			doc.World().History().Carry(c.ID(), doc.Stamps.Of(c), from)
		}
	}
	keepRuns(doc)
	return done, r.undecided, nil
}

func (r *rename) plan() (borrowed error) {
	switch {
	case !pysource.IsPython(r.doc.Language()):
		return fault.New(fault.Usage, "rename knows only Python, and %s is in %s", r.doc.Name, r.doc.Language()).Next("replace every occurrence of the text")
	case !pysource.IsIdentifier(r.from) || !pysource.IsIdentifier(r.to) || r.from == r.to:
		return fault.New(fault.Usage, "%q and %q are not two names that a variable may have", r.from, r.to).Next("for other text, replace every occurrence")
	}
	bound, provided := false, pysource.IsBuiltin(r.from)
	for _, c := range r.doc.Cells() {
		if c.Type() != notebook.Code {
			continue
		}
		renaming, lines := pysource.Rename(c.Source(), r.from, r.to), strings.Split(c.Source(), "\n")
		if renaming.Clash > 0 {
			return fault.New(fault.Conflict, "`%s` can't become `%s`: that clashes with line %d of %s: %s", r.from, r.to, renaming.Clash,
				textview.CellName(c), textview.Shorten(strings.TrimSpace(lines[renaming.Clash-1]), 100)).Next("choose another name, or change that line first")
		}
		if r.doc.Stamps.Of(c).Writes[r.to] != "" && r.doc.Stamps.Of(c).IsOf(c.Source()) {
			return fault.New(fault.Conflict, "`%s` can't become `%s`: that clashes with what %s makes", r.from, r.to, textview.CellName(c)).
				Next("choose another name")
		}
		facts := pysource.Analyse(c.Source())
		provided = provided || facts.Anything
		if line := firstRead(facts, r.from); provided && !bound && line > 0 && borrowed == nil {
			borrowed = fault.New(fault.Conflict, "line %d of %s may use another `%s`, which is built in or comes from an import *",
				line, textview.CellName(c), r.from).Next("change the places that you mean with edit")
		}
		for _, line := range renaming.Undecided {
			r.undecided = append(r.undecided, Place{c.Index(), c.ID(), line, textview.Shorten(strings.TrimSpace(lines[line-1]), 100)})
		}
		r.cells[c], bound = renaming, bound || renaming.Changed > 0 && bindsLater(facts, r.from)
	}
	if !bound {
		return fault.New(fault.NotFound, "no cell of %s binds a global variable `%s`", r.doc.Name, r.from).
			Next("check the name; for a column, an attribute or a local variable, replace every occurrence of the text")
	}
	return borrowed
}

// firstRead returns a line on which a cell, or a function of it, reads a name that the cell has not bound; or 0.
func firstRead(facts *pysource.Facts, name string) int {
	reads := slices.Clone(facts.Reads)
	for _, function := range slices.Sorted(maps.Keys(facts.Later)) {
		if !slices.ContainsFunc(facts.Binds, func(use pysource.Use) bool { return use.Name == name }) {
			reads = append(reads, facts.Later[function].Reads...)
		}
	}
	if i := slices.IndexFunc(reads, func(use pysource.Use) bool { return use.Name == name }); i >= 0 {
		return reads[i].Line
	}
	return 0
}

// bindsLater is pysource.Binds, with the functions that have a global statement.
func bindsLater(facts *pysource.Facts, name string) bool {
	binds := slices.Clone(facts.Binds)
	for _, later := range facts.Later {
		binds = append(binds, later.Binds...)
	}
	return slices.ContainsFunc(binds, func(use pysource.Use) bool { return use.Name == name })
}

// carried finds the cells whose outputs can't change with the name.
func (r *rename) carried() map[*notebook.Cell]bool {
	nameShows := slices.ContainsFunc(r.doc.Cells(), func(c *notebook.Cell) bool {
		return r.cells[c].Passes || bytes.Contains(c.Field("outputs"), []byte(r.from)) ||
			strings.Contains(c.Source(), "name__") || strings.Contains(c.Source(), "repr")
	})
	carried := map[*notebook.Cell]bool{}
	for c, renaming := range r.cells {
		stamp := r.doc.Stamps.Of(c)
		_, reads := stamp.Reads[r.from]
		drawsOrSaves := bytes.Contains(c.Field("outputs"), []byte(`"image/`)) || len(stamp.Effects) > 0
		carried[c] = r.doc.Stamps.Carries(c) && !renaming.Shows && len(renaming.Undecided) == 0 && (!reads || len(r.undecided) == 0) &&
			(!renaming.Defines || !nameShows && !drawsOrSaves) && (renaming.Changed > 0 || stamp.Writes[r.from] == "" || reads)
	}
	return carried
}

// runsOf returns what this machine knows of the runs that some cells' stamps are from.
func runsOf(doc *document.Document, cells ...*notebook.Cell) (runs []evidence.CellRun) {
	for _, c := range cells {
		if run, here := doc.World().RanHere(c.ID(), doc.Stamps.Of(c)); here {
			runs = append(runs, run)
		}
	}
	return runs
}

// keepRuns drops none, as the edit may be undone.
func keepRuns(doc *document.Document) {
	if doc.DryRun == nil {
		doc.World().SaveHistory(func(string) bool { return true })
	}
}

func renderPlaces(p *textview.Page, places []Place) {
	if len(places) > 0 {
		p.Text("left as they are, though the name may be meant:")
	}
	for _, place := range places {
		p.Text(fmt.Sprintf("  %s, line %d: %s", textview.Cell(place.Index, place.ID), place.Line, place.Text))
	}
}
