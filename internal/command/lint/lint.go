// Package lint owns the lint rules for notebooks, which need no kernel. docs/check.md describes each.
package lint

import (
	"cmp"
	"slices"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Rule is the name of a kind of finding.
type Rule string

// The rules.
const (
	Stale        Rule = "stale-output"
	StaleProse   Rule = "stale-prose"
	OutOfOrder   Rule = "out-of-order"
	Undefined    Rule = "undefined-name"
	DefinedBelow Rule = "defined-below"
	StoredError  Rule = "stored-error"
	SelfApplied  Rule = "self-applied"
	AbsolutePath Rule = "absolute-path"
	Unseeded     Rule = "unseeded-random"
	Conflict     Rule = "merge-conflict"
	Schema       Rule = "schema"
	Unreadable   Rule = "unreadable"
)

var rules = []Rule{Stale, StaleProse, OutOfOrder, Undefined, DefinedBelow, StoredError, SelfApplied, AbsolutePath, Unseeded, Conflict, Schema, Unreadable}

// A Finding is one fault at one place.
type Finding struct {
	Path    string `json:"path"`
	Index   int    `json:"index"` // -1 for the notebook as a whole
	ID      string `json:"id"`
	Line    int    `json:"line"` // in the cell's source, from 1; 0 for the cell as a whole
	Rule    Rule   `json:"rule"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	Name    string `json:"name,omitempty"`  // the variable, for the rules about one
	Other   string `json:"other,omitempty"` // the ID of the cell below that defines it, above that deletes it, or whose output is quoted
	Old     string `json:"old,omitempty"`   // what an output showed, for stale prose
	New     string `json:"new,omitempty"`   // and what it shows
	// FileLine is the line of the file itself. Only the operation sets it.
	FileLine int `json:"file_line,omitempty"`
}

// A checker holds the findings of one notebook.
type checker struct {
	doc            *document.Document
	silences       map[*notebook.Cell]silences
	findings       []Finding
	ignoreSilences bool
}

// Document returns the findings that neither the notebook nor its settings silence, in file order.
func Document(doc *document.Document) []Finding { return Judged(doc, doc.Judge()) }

// Judged is Document for a caller who has the verdicts.
func Judged(doc *document.Document, verdicts []freshness.Verdict) []Finding {
	c := &checker{doc: doc, silences: map[*notebook.Cell]silences{}}
	c.schema()
	c.staleOutputs(verdicts)
	c.staleProse()
	c.counts(verdicts)
	c.storedErrors()
	c.conflicts()
	if isPython(doc.Notebook) {
		c.python()
	}
	for _, cell := range doc.Cells() {
		c.unknownSilences(cell)
	}
	slices.SortStableFunc(c.findings, func(a, b Finding) int { return cmp.Or(a.Index-b.Index, a.Line-b.Line) })
	return c.findings
}

// report adds a finding about a cell, or with no cell about the notebook.
func (c *checker) report(cell *notebook.Cell, f Finding) {
	if !c.ignoreSilences && c.doc.Workspace != nil && slices.Contains(c.doc.Workspace.Check.Ignore, string(f.Rule)) {
		return
	}
	f.Path, f.Index = c.doc.Name, -1
	if cell != nil {
		if !c.ignoreSilences && c.silencesOf(cell).cover(f) {
			return
		}
		f.Index, f.ID = cell.Index(), cell.ID()
	}
	c.findings = append(c.findings, f)
}

// MissingNames returns the findings about names that a clean run would not have.
func MissingNames(doc *document.Document) []Finding {
	c := &checker{doc: doc, silences: map[*notebook.Cell]silences{}}
	if isPython(doc.Notebook) {
		c.python()
	}
	return slices.DeleteFunc(c.findings, func(f Finding) bool { return f.Rule != Undefined && f.Rule != DefinedBelow })
}

// Prose returns the findings about numbers in Markdown that are out of date.
func Prose(doc *document.Document) []Finding {
	c := &checker{doc: doc, silences: map[*notebook.Cell]silences{}}
	c.staleProse()
	return c.findings
}

// UnseededCells returns the indexes of the cells that draw random numbers with no seed. Silencing the
// rule makes them no less random, so it counts for nothing here.
func UnseededCells(doc *document.Document) map[int]bool {
	c, cells := &checker{doc: doc, ignoreSilences: true}, map[int]bool{}
	if isPython(doc.Notebook) {
		c.python()
	}
	for _, f := range c.findings {
		cells[f.Index] = cells[f.Index] || f.Rule == Unseeded
	}
	return cells
}
