package freshness

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/notebook"
)

// A Stored says whether the values that a fresh cell made can be loaded in place of running it. If so, it lists the
// variables that loading them needs, such as the classes of which they are instances, and the names that it leaves out.
type Stored func(*notebook.Cell) (needs, leftOut []string, ok bool)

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
	names, leftOut, loads := p.stored(c)
	if !loads || slices.ContainsFunc(leftOut, func(name string) bool { return p.wanted[wish{c, name}] || p.wanted[wish{c, Everything}] }) {
		return needs, false
	}
	return slices.DeleteFunc(needs, func(need Need) bool { return !isState(need.Name) && !slices.Contains(names, need.Name) }), true
}

// A wish is a name that a plan wants from a cell. Everything stands for all that the cell does.
type wish struct {
	from *notebook.Cell
	name string
}

// CodeKey identifies some code, however it is laid out.
func CodeKey(source string) string { return cmp.Or(hashSyntax(source, nil), HashSource(source)) }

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
		if !IsPath(name) && l.held[name].Token != token {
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

// restedOnMark follows a token, for the entry among the fingerprints that says that loaded values were made from it.
const restedOnMark = "<"

// An Imprint is what a ledger knows of a cell's run that loading its values would not show.
type Imprint struct {
	Settings []string          `json:"settings"` // the tokens of its statements
	Parts    map[string]string `json:"parts"`    // by name
}

// ImprintOf is called when a cell has just run.
func (l *Ledger) ImprintOf(c *notebook.Cell, names []string) Imprint {
	imprint := Imprint{Settings: l.lastSet[c.ID()], Parts: map[string]string{}}
	for _, name := range names {
		imprint.Parts[name] = l.fingerprints[l.held[name].Token+partsMark]
	}
	return imprint
}

// An Adoption has scratch code, which has just loaded values, stand for a cell's run.
type Adoption struct {
	Imprint
	Cell    *notebook.Cell
	Stamp   *Stamp
	Loaded  []string // the names that it wrote
	IsWhole bool     // they are all that the cell did in the kernel
	// Fingerprints has those of the values, and RestsOn those of what they were made from, by token. A later run
	// that gives other values then makes the cell stale.
	Fingerprints, RestsOn map[string]string
}

// Adopt takes the loaded values for the cell's.
func (l *Ledger) Adopt(a Adoption) {
	id, code := a.Cell.ID(), codeID{HashSource(a.Cell.Source()), a.Stamp.Syntax}
	for name, h := range l.held {
		if !slices.Contains(a.Loaded, name) {
			if slices.ContainsFunc(h.shares, func(shared string) bool { return slices.Contains(a.Loaded, shared) }) {
				l.Doubt(name) // it is tied to the object that was replaced
			}
			continue
		}
		token := a.Stamp.Writes[name]
		l.fingerprints[token], l.fingerprints[token+partsMark] = l.fingerprints[h.Token], a.Parts[name]
		h.Version, h.changer = Version{Cell: id, Token: token}, id
		l.held[name] = h
		for _, set := range l.options[[2]string{"", name}] {
			l.options[[2]string{id, name}] = append(slices.Clip(l.options[[2]string{id, name}]), option{set.key, code})
		}
		delete(l.options, [2]string{"", name})
	}
	maps.Copy(l.fingerprints, a.Fingerprints)
	for token, fingerprint := range a.RestsOn {
		l.fingerprints[token], l.fingerprints[token+restedOnMark] = fingerprint, restedOnMark
	}
	l.adoptSettings(id, a.Settings)
	if a.IsWhole || len(a.Settings) > 0 {
		l.ran[id] = code
	}
}

// adoptSettings gives a cell the statements that have just run, with the tokens that they had in its own run.
func (l *Ledger) adoptSettings(id string, tokens []string) {
	if len(tokens) == 0 {
		return
	}
	first := len(l.settings) - len(tokens)
	statements := slices.Clone(l.settings[first:])
	for i := range statements {
		statements[i].cell, statements[i].token = id, tokens[i]
	}
	earlier := slices.DeleteFunc(slices.Clone(l.settings[:first]), func(earlier applied) bool {
		return slices.ContainsFunc(statements, func(a applied) bool { return a.replaces(earlier) })
	})
	l.lastSet[id] = tokens
	l.setSettings(append(earlier, statements...))
}
