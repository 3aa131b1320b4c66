package freshness

import (
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/notebook"
)

// A Graph is a judged notebook with what each cell needs from the others.
type Graph struct {
	Subject
	Verdicts []Verdict
	Nodes    []Node // by index

	stored Stored // nil if plans run every cell
}

// A Node is what one cell would read and write if it ran now.
type Node struct {
	Needs   []Need
	mayNeed []Need // what a plan provides too, though nothing shows that the cell reads it
	writes  []string
	maybe   []string
	seen    bool // a run of this very text says so
}

// A Need is a name that a cell reads, and where a clean run gets it.
type Need struct {
	Name   string
	From   *notebook.Cell // nil if no cell above makes it
	token  string
	doubt  *notebook.Cell
	keys   []string // all that it reads of a dict or a frame, if it is not the whole
	sound  bool     // From's last run made the value as a clean run would
	parted string   // for a former alias: the name that it must no longer share memory with
}

// Graph judges the notebook, and works out its dependencies.
func (s Subject) Graph() *Graph {
	w := s.walk(true)
	return &Graph{Subject: s, Verdicts: w.verdicts, Nodes: w.nodes}
}

// formerAliases lists the variables that shared memory with one which a cell changes, and have been bound anew above it.
// If a plan ties them together again, it must part them again too.
func (w *walk) formerAliases(node Node) (needs []Need) {
	for _, need := range node.Needs {
		if !slices.Contains(node.writes, need.Name) && !slices.Contains(node.maybe, need.Name) {
			continue
		}
		for _, other := range w.origins[need.Name].aliases {
			if o := w.origins[other]; o.cell != nil && !slices.Contains(o.aliases, need.Name) {
				needs = append(needs, Need{Name: other, From: o.cell, parted: need.Name})
			}
		}
	}
	return needs
}

// hasKeys reports whether the kernel's value is right in all that a cell reads of it.
func (l *Ledger) hasKeys(need Need, h holding) bool {
	return need.keys != nil && l.partsOf(h.Token).agree(l.partsOf(need.token), need.keys)
}

// withLinks adds the variables that a use of these reads too, though no text names them.
func (w *walk) withLinks(names []string) []string {
	for i := 0; i < len(names); i++ {
		if maker := w.origins[names[i]].cell; maker != nil {
			for linked := range strings.FieldsSeq(w.Stamps.Of(maker).Links[names[i]]) {
				if w.origins[linked].cell != nil && !slices.Contains(names, linked) {
					names = append(names, linked)
				}
			}
		}
	}
	return names
}

func (w *walk) addNode(c *notebook.Cell, stamp *Stamp, guess *prediction, seen bool) {
	if w.nodes == nil {
		return
	}
	node := Node{seen: seen}
	var names []string
	if seen {
		names, node.writes = slices.AppendSeq(slices.Clone(w.missed(stamp)), maps.Keys(stamp.Reads)), slices.Collect(maps.Keys(stamp.Writes))
		if guess != nil && guess.callsChangedCode {
			names = append(names, guess.late...)
		}
	} else {
		names, node.writes, node.maybe = slices.Clone(guess.reads), slices.Clone(guess.writes), guess.mayWrite
		for name := range stamp.Reads { // its text may not show these, and its last run did
			if !IsVariable(name) && (w.origins[name].cell != nil || name == Everything) {
				names = append(names, name)
			}
		}
		for name := range stamp.Writes { // what its old text set may have to be taken back
			if isState(name) && name != figureState && !strings.HasSuffix(name, "random") {
				names = append(names, name)
			}
		}
		if slices.Contains(names, Everything) {
			node.writes = append(node.writes, Everything)
		}
	}
	if guess != nil { // a change reaches an alias only if the kernel still has the two tied
		for _, name := range guess.writes {
			if IsVariable(name) && !slices.Contains(guess.binds, name) && w.origins[name].cell != nil {
				names = append(names, name)
			}
		}
	}
	sure := slices.Clone(names)
	if guess != nil && (!seen || guess.callsChangedCode) {
		for _, name := range slices.Concat(guess.mayRead, guess.mayWrite) {
			if w.origins[name].cell != nil && (IsVariable(name) || slices.Contains(guess.mayRead, name)) {
				names = append(names, name)
			}
		}
	}
	if guess != nil && seen { // with other inputs it may take another branch, or get past the line where it failed
		for _, name := range guess.reads {
			if IsVariable(name) && w.origins[name].cell != nil {
				names = append(names, name)
			}
		}
	}
	if !seen {
		names = w.withLinks(names)
	}
	oldText := seen && w.showsOldText(stamp)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		o := w.origins[name]
		if o.doubt == nil && IsVariable(name) && o.cell == nil {
			o.doubt = w.anything
		}
		if oldText && o.cell != nil && definesCode(o.cell.Source()) {
			o.doubt = o.cell
		}
		need := Need{Name: name, From: o.cell, token: o.token, doubt: o.doubt, sound: o.state == Fresh}
		if seen {
			need.keys = stamp.keysOf(name)
		}
		if slices.Contains(sure, name) {
			node.Needs = append(node.Needs, need)
		} else {
			node.mayNeed = append(node.mayNeed, need)
		}
	}
	node.mayNeed = append(node.mayNeed, w.formerAliases(node)...)
	w.nodes[c.Index()] = node
}
