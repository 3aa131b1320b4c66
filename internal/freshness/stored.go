package freshness

import (
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/notebook"
)

// A Stored says whether the values that a fresh cell made can be loaded in place of running it. If so, it
// lists the variables that loading them needs, such as the classes of which they are instances.
type Stored func(*notebook.Cell) (needs []string, ok bool)

// WithStored returns a graph whose plans load what is stored.
func (g *Graph) WithStored(stored Stored) *Graph {
	with := *g
	with.stored = stored
	return &with
}

// loads reports whether a planned cell is loaded, and returns what it needs either way.
func (p *planner) loads(c *notebook.Cell) (needs []Need, loads bool) {
	needs = slices.Concat(p.Nodes[c.Index()].Needs, p.Nodes[c.Index()].mayNeed)
	if p.stored == nil || p.Verdicts[c.Index()].State != Fresh {
		return needs, false
	}
	names, loads := p.stored(c)
	return slices.DeleteFunc(needs, func(need Need) bool { return loads && !isState(need.Name) && !slices.Contains(names, need.Name) }), loads
}

// ValuesKey identifies what a run read, showed and left.
func (s *Stamp) ValuesKey() string {
	h := newHasher().add(lineage(s.code().String(), s.Reads), s.Outputs)
	for _, name := range slices.Sorted(maps.Keys(s.Writes)) {
		h.add(name, s.Writes[name])
	}
	return h.sum()
}

// Holds reports whether the kernel has exactly the values that a stamp tells of.
func (l *Ledger) Holds(stamp *Stamp) bool {
	for name, token := range stamp.Writes {
		if l.held[name].Token != token {
			return false
		}
	}
	return true
}

// Fingerprint returns the token of a name in the kernel, and its fingerprint or "".
func (l *Ledger) Fingerprint(name string) (token, fingerprint string) {
	return l.held[name].Token, l.fingerprints[l.held[name].Token]
}

// Agrees reports whether those of these tokens that the kernel has had stood for values with these fingerprints.
func (l *Ledger) Agrees(fingerprints map[string]string) bool {
	for token, want := range fingerprints {
		if got, had := l.fingerprints[token]; had && got != want {
			return false
		}
	}
	return true
}

// Adopt takes the values that scratch code has just loaded for those of a cell's run. restsOn has the fingerprints
// of what they were made from, so that a later run which gives other values makes the cell stale.
func (l *Ledger) Adopt(c *notebook.Cell, stamp *Stamp, restsOn map[string]string) {
	maps.Copy(l.fingerprints, restsOn)
	for name, h := range l.held {
		token, written := stamp.Writes[name]
		if !written {
			if slices.ContainsFunc(h.shares, func(shared string) bool { return stamp.Writes[shared] != "" }) {
				l.Doubt(name) // it is tied to the object that was replaced
			}
			continue
		}
		l.fingerprints[token], l.fingerprints[token+partsMark] = l.fingerprints[h.Token], l.fingerprints[h.Token+partsMark]
		h.Version, h.changer = Version{Cell: c.ID(), Token: token}, c.ID()
		l.held[name] = h
	}
	l.ran[c.ID()] = codeID{HashSource(c.Source()), stamp.Syntax}
}
