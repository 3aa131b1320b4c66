package freshness

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// An Objection is something that would go wrong if a cell ran on the kernel as it is.
type Objection struct {
	Index int    `json:"index"`
	ID    string `json:"id"`
	Reason
}

// Guard plays a run through on paper. It refuses only where the kernel has been seen to hold the
// wrong value for a cell; doubts, library state and repeated outside effects get warnings.
func (g *Graph) Guard(l *Ledger, cells []*notebook.Cell) (refusals []Objection, warnings []string) {
	held := maps.Clone(l.held)
	for _, c := range cells {
		node := g.Nodes[c.Index()]
		for _, need := range node.Needs {
			h, ok := held[need.Name]
			if !ok || need.Name == Everything || l.hasKeys(need, h) || isInherited(h.Token) || need.token != "" && h.Token == need.token {
				continue
			}
			switch reason, wrong := g.object(c, need, h); {
			case wrong && IsVariable(need.Name):
				refusals = append(refusals, Objection{c.Index(), c.ID(), reason})
			case h.Cell == c.ID() && h.changer != c.ID() && g.growsByOperator(c, need.Name):
				text := fmt.Sprintf("it has already changed %s, and would change it a second time", Describe(need.Name))
				refusals = append(refusals, Objection{c.Index(), c.ID(), Reason{Kind: Reapplied, Cell: c.ID(), Name: need.Name, Text: text}})
			case h.Cell == c.ID() && h.changer != c.ID():
				warnings = append(warnings,
					fmt.Sprintf("%s uses %s again, and nbkeel can't see whether its last run changed that", textview.CellName(c), Describe(need.Name)))
			}
		}
		if effects := g.OutsideEffects(c); len(effects) > 0 && l.ran[c.ID()].source != "" {
			warnings = append(warnings, fmt.Sprintf("%s repeats what it did outside the kernel: %s", textview.CellName(c), strings.Join(effects, ", ")))
		}
		for _, name := range node.writes {
			if _, ok := held[name]; ok && !strings.Contains(g.Stamps.Of(c).Writes[name], doubtMark) {
				held[name] = holding{Version: Version{Cell: c.ID()}, changer: c.ID(), planned: true}
			}
		}
	}
	return refusals, warnings
}

// growsByOperator recognises a change such as m[:] *= 2 from the text, for a value that can't be seen into.
func (g *Graph) growsByOperator(c *notebook.Cell, name string) bool {
	step := g.Sources.facts(g.Notebook, c).Steps[name]
	return step != "" && !strings.ContainsFunc(step, unicode.IsLetter)
}

func (g *Graph) object(c *notebook.Cell, need Need, h holding) (Reason, bool) {
	maker, name := g.Notebook.Cell(h.changer), Describe(need.Name)
	r := Reason{Kind: Ghost, Cell: h.changer, Name: need.Name}
	switch node := g.Nodes[c.Index()]; {
	case maker == c && (slices.Contains(node.writes, need.Name) || slices.Contains(node.maybe, need.Name) || g.stillWrites(c, need.Name)):
		r.Kind, r.Text = Reapplied, fmt.Sprintf("it has already changed %s, and would change it a second time", name)
		return r, !node.seen || !slices.Contains(g.Sources.facts(g.Notebook, c).Idempotent, need.Name)
	case maker != nil && maker.Index() > c.Index():
		r.Kind, r.Text = Order, fmt.Sprintf("it would read %s from %s, which is below it", name, textview.CellName(maker))
	case h.planned:
		return r, false
	case g.ghostly(need.Name, h) != "" && (need.From == nil || maker == nil || maker == c):
		r.Text = fmt.Sprintf("it would read %s, %s", name, g.ghostly(need.Name, h))
	}
	return r, r.Text != ""
}

// OutsideEffects lists what a cell did, the last time that it ran, which running it again repeats.
func (s Subject) OutsideEffects(c *notebook.Cell) []string {
	return slices.DeleteFunc(slices.Clone(s.Stamps.Of(c).Effects), func(effect string) bool { return effect == "random" })
}

// A GhostVariable is a value in the kernel that no cell makes.
type GhostVariable struct {
	Name string `json:"name"`
	Cell string `json:"cell"` // that once made it; "" for scratch code
	Text string `json:"text"`
}

// Ghosts lists the variables that a clean run would not have, or not with that value.
func (s Subject) Ghosts(l *Ledger) []GhostVariable {
	ghosts := []GhostVariable{}
	for _, name := range l.Variables() {
		if why := s.ghostly(name, l.held[name]); why != "" && !s.isRenamed(l.held[name].Token) {
			ghosts = append(ghosts, GhostVariable{Name: name, Cell: l.held[name].changer, Text: why})
		}
	}
	return ghosts
}

func (s Subject) ghostly(name string, h holding) string {
	switch maker := s.Notebook.Cell(h.changer); {
	case isInherited(h.Token) && slices.ContainsFunc(s.Notebook.Cells(), func(c *notebook.Cell) bool { return s.stillWrites(c, name) }):
	case isInherited(h.Token):
		return "which nbkeel did not see being made, and no cell makes"
	case h.changer == "":
		return "which scratch code made or changed"
	case (maker == nil || !s.stillWrites(maker, name)) && s.hasMoved(name, h.Token):
	case maker == nil:
		return "which a deleted cell made or changed"
	case !s.stillWrites(maker, name):
		return "which " + textview.CellName(maker) + " no longer makes"
	}
	return ""
}

// isRenamed reports whether a cell makes that very value under another name, so that nothing is lost with the old one.
func (s Subject) isRenamed(token string) bool {
	return slices.ContainsFunc(s.Notebook.Cells(), func(c *notebook.Cell) bool {
		for name, written := range s.Stamps.Of(c).Writes {
			if IsVariable(name) && (written == token || written == derived(token, renamed)) && s.stillWrites(c, name) {
				return true
			}
		}
		return false
	})
}

// hasMoved reports whether another cell now makes that very value, as after a split or a join.
func (s Subject) hasMoved(name, token string) bool {
	return slices.ContainsFunc(s.Notebook.Cells(), func(c *notebook.Cell) bool { return s.Stamps.Of(c).Writes[name] == token && s.stillWrites(c, name) })
}

// Loaded reports whether the kernel holds a cell's effects: the cell has run there as it stands, and
// only cells below it have since written what it wrote.
func (s Subject) Loaded(l *Ledger, c *notebook.Cell) bool {
	if !l.ran[c.ID()].is(c.Source()) {
		return false
	}
	for name, token := range s.Stamps.Of(c).Writes {
		h, ok := l.held[name]
		if maker := s.Notebook.Cell(h.changer); ok && sure(h.Token) != sure(token) && (maker == nil || maker.Index() < c.Index()) {
			return false
		}
	}
	return true
}

// Unready objects to each cell that takes something from a cell above, which the kernel has not got at all.
func (g *Graph) Unready(l *Ledger, cells []*notebook.Cell) (objections []Objection) {
	for _, c := range cells {
		for _, need := range g.Nodes[c.Index()].Needs {
			var text string
			switch {
			case l.lacks(need, cells):
				text = fmt.Sprintf("it reads %s from %s, and the kernel has not got that", Describe(need.Name), textview.CellName(need.From))
			case need.Name == Everything && need.From != nil && !slices.Contains(cells, need.From) && l.ran[need.From.ID()].source == "":
				text = fmt.Sprintf("it may need %s, which has not run in this kernel", textview.CellName(need.From))
			default:
				continue
			}
			objections = append(objections, Objection{c.Index(), c.ID(), Reason{Kind: Upstream, Cell: need.From.ID(), Name: need.Name, Text: text}})
			break
		}
	}
	return objections
}

// Lacks reports whether the kernel has no value at all for a variable that these cells take from others.
func (g *Graph) Lacks(l *Ledger, cells []*notebook.Cell) bool {
	return slices.ContainsFunc(cells, func(c *notebook.Cell) bool {
		return slices.ContainsFunc(g.Nodes[c.Index()].Needs, func(need Need) bool { return l.lacks(need, cells) })
	})
}

func (l *Ledger) lacks(need Need, running []*notebook.Cell) bool {
	_, held := l.held[need.Name]
	return !held && IsVariable(need.Name) && need.From != nil && !slices.Contains(running, need.From)
}
