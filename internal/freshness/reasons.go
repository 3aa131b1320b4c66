package freshness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/notebook"
)

const (
	modulesState = "@modules"
	folderState  = "@cwd"
	figureState  = "@pyplot"
	allVariables = "@variables" // read by code that lists them, as globals() does
)

// Describe puts a name into words.
func Describe(name string) string {
	library, part, _ := strings.Cut(strings.TrimPrefix(name, statePrefix), ".")
	special := map[string]string{
		Everything: "the kernel's state", "@random": "the random generator", "@environ": "the environment variables",
		folderState: "the working folder", "@display": "the display settings", modulesState: "the state of local modules",
		figureState: "pyplot's current figure", "@backend": "matplotlib's backend", Settings: "the settings of libraries", privateFiles: "private files",
	}[name]
	switch {
	case special != "":
		return special
	case IsPath(name):
		return describePath(name)
	case !isState(name):
		return "`" + name + "`"
	case strings.HasPrefix(name, aiState):
		return describeAI(name)
	case part == "random":
		return "the random generator of " + library
	}
	if known, _ := probe.LibraryOf(library); !slices.Contains(known.Options(), name) {
		return "the state of " + library
	}
	return "the settings of " + library
}

// DescribeAll puts a list of names into words.
func DescribeAll(names []string) string {
	var described []string
	for _, name := range names {
		described = append(described, Describe(name))
	}
	return textview.List(described)
}

func because(kind Kind, cell *notebook.Cell, name, format string, args ...any) Reason {
	r := Reason{Kind: kind, Name: name, Text: "it read " + Describe(name) + fmt.Sprintf(format, args...)}
	if IsPath(name) {
		r.Name = PathOf(name)
	}
	if cell != nil {
		r.Cell = cell.ID()
	}
	return r
}

// checkRead compares a value that a cell read with the one that a clean run would give it.
func (w *walk) checkRead(c *notebook.Cell, name string, read Version, v *Verdict) {
	want, maker := w.origins[name], w.Notebook.Cell(read.Cell)
	switch {
	case name == privateFiles:
		v.blame(Unknown, Reason{Kind: File, Text: "it read private files, which only the machine that ran it can check"})
		return
	case isTree(name):
		w.checkTree(c, name, read, v)
	case strings.HasPrefix(name, FinalPrefix):
		w.checkFinal(c, name, v)
		return
	case want.cell == nil && IsPath(name) && read.Cell == "":
		w.checkUnwritten(c, name, read, v)
	case want.cell != nil && (want.token == read.Token || want.token == "" && (want.cell == maker || want.state != Unknown && w.makes(maker, c, name))):
		w.inherit(name, want, v)
		w.checkWriter(c, name, want.cell, v)
	case want.token+outdated == read.Token:
		v.blame(Stale, because(Upstream, want.cell, name, ", to which %s has since given another value", textview.CellName(want.cell)))
	case name == Everything && (maker == nil || maker.Index() >= c.Index()) && want.state != Stale:
		v.blame(Unknown, Reason{
			Kind: Upstream, Cell: read.Cell, Text: "other code had run in the kernel, and nbkeel can't see what that changed; a restart makes it sure",
		})
	case isInherited(read.Token):
		if want.state == Stale {
			w.inherit(name, want, v)
		}
		v.blame(Unknown, because(Upstream, want.cell, name, " from a run that nbkeel did not see"))
	case want.cell != nil && sure(want.token) == sure(read.Token) && want.token != "" || want.cell == nil && sure(read.Token) == "":
		w.inherit(name, want, v)
		v.blame(Unknown, because(Upstream, maker, name, ", which other code may have changed: nbkeel can't see into it"))
	default:
		v.blame(Stale, w.misplaced(c, name, read, want))
	}
	w.checkDoubt(name, want, v)
}

// makes reports whether maker stands above c, and its text may still write the name.
func (w *walk) makes(maker, c *notebook.Cell, name string) bool {
	return maker != nil && maker.Index() < c.Index() && w.stillWrites(maker, name)
}

// stillWrites reports whether a cell, as it stands, writes a name.
func (s Subject) stillWrites(c *notebook.Cell, name string) bool {
	stamp := s.Stamps.Of(c)
	switch {
	case !Runs(c):
		return false
	case stamp.Writes != nil && stamp.IsOf(c.Source()) || !IsVariable(name):
		return stamp.Writes[name] != ""
	}
	facts := s.Sources.facts(s.Notebook, c)
	return facts.Anything || has(facts.Binds, name) || has(facts.Mutates, name) || has(facts.MayMutate, name) ||
		stamp.Writes[name] != "" && stamp.Reads[name].Token != "" && len(facts.Mutates)+len(facts.MayMutate) > 0
}

func (w *walk) inherit(name string, from origin, v *Verdict) {
	switch from.state {
	case Stale:
		v.blame(Stale, because(Upstream, from.cell, name, " from %s, which is stale", textview.CellName(from.cell)))
	case Unrun:
		v.blame(Stale, because(Upstream, from.cell, name, ", which %s would change, and that has not run", textview.CellName(from.cell)))
	case Unknown:
		v.blame(Unknown, because(Upstream, from.cell, name, " from %s, whose state is unknown", textview.CellName(from.cell)))
	}
}

func (w *walk) checkDoubt(name string, from origin, v *Verdict) {
	doubt := from.doubt
	if w.anything != nil && IsVariable(name) && (from.cell == nil || from.cell.Index() < w.anything.Index()) {
		doubt = w.anything
	}
	if doubt != nil {
		v.blame(Unknown, because(Upstream, doubt, name, ", which %s may change when it runs", textview.CellName(doubt)))
	}
}

// misplaced says why a value is not the one that a clean run would give.
func (w *walk) misplaced(c *notebook.Cell, name string, read Version, want origin) Reason {
	maker := w.Notebook.Cell(read.Cell)
	switch {
	case read.Cell == "" && IsPath(name):
		return because(Upstream, want.cell, name, ", which %s writes", textview.CellName(want.cell))
	case read.Cell == "":
		return because(Ghost, nil, name, " as scratch code left it")
	case maker == nil:
		r := because(Ghost, nil, name, " from a cell that has been deleted")
		r.Cell = read.Cell
		return r
	case maker == c && w.Stamps.Of(c).Writes[name] != "":
		return Reason{Kind: Reapplied, Cell: c.ID(), Name: name, Text: "it ran again on its own result, and changed " + Describe(name) + " again"}
	case maker.Index() > c.Index():
		return because(Order, maker, name, " from %s, which is below it", textview.CellName(maker))
	case want.cell == nil || maker == c:
		return because(Ghost, maker, name, ", which %s no longer makes", textview.CellName(maker))
	case want.cell == maker:
		return because(Upstream, maker, name, ", which %s has changed since", textview.CellName(maker))
	}
	return because(Upstream, want.cell, name, " from %s, and a clean run takes it from %s", textview.CellName(maker), textview.CellName(want.cell))
}

// checkFree checks a name that the cell did not find in the kernel, such as a builtin's.
func (w *walk) checkFree(name string, v *Verdict) {
	want := w.origins[name]
	if want.cell != nil && (want.token != deleted || name == Everything) {
		r := because(Upstream, want.cell, name, "")
		r.Text = fmt.Sprintf("it ran without %s, which a clean run takes from %s", Describe(name), textview.CellName(want.cell))
		v.blame(Stale, r)
	}
	w.checkDoubt(name, want, v)
}

// checkGuess checks a name that a cell, run where nbkeel could not see, reads by its text.
func (w *walk) checkGuess(c *notebook.Cell, name string, v *Verdict) {
	from := w.origins[name]
	switch {
	case from.cell == nil || isState(name):
	case from.state == Stale || from.state == Unrun && name != Everything:
		w.inherit(name, from, v)
	case from.token == "" && name != Everything && from.cell.ExecutionCount() > c.ExecutionCount() && c.ExecutionCount() > 0 &&
		w.Sources.facts(w.Notebook, from.cell).Imports[name] == "":
		v.blame(Stale, because(Upstream, from.cell, name, " from %s, which ran again after it (counts %d and %d)",
			textview.CellName(from.cell), from.cell.ExecutionCount(), c.ExecutionCount()))
	}
}
