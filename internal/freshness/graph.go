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
}

// A Node is what one cell would read and write if it ran now.
type Node struct {
	Needs  []Need
	writes []string
	maybe  []string
	seen   bool // a run of this very text says so
}

// A Need is a name that a cell reads, and where a clean run gets it.
type Need struct {
	Name   string
	From   *notebook.Cell // nil if no cell above makes it
	token  string
	doubt  *notebook.Cell
	keys   []string // all that it reads of a dict or a frame, if it is not the whole
	sound  bool     // From's last run made the value as a clean run would
	unsure bool     // only a guess from the text says so
}

// Graph judges the notebook, and works out its dependencies.
func (s Subject) Graph() *Graph {
	w := s.walk(true)
	return &Graph{Subject: s, Verdicts: w.verdicts, Nodes: w.nodes}
}

// hasKeys reports whether the kernel's value is right in all that a cell reads of it.
func (l *Ledger) hasKeys(need Need, h holding) bool {
	return need.keys != nil && l.partsOf(h.Token).agree(l.partsOf(need.token), need.keys)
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
		need := Need{Name: name, From: o.cell, token: o.token, doubt: o.doubt, sound: o.state == Fresh, unsure: !slices.Contains(sure, name)}
		if seen {
			need.keys = stamp.keysOf(name)
		}
		node.Needs = append(node.Needs, need)
	}
	w.nodes[c.Index()] = node
}
