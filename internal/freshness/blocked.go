package freshness

import (
	"slices"

	"github.com/nbkeel/nbkeel/notebook"
)

// RestsOn reports whether a cell may need what some cells above it have left undone. The text of those counts too,
// as the stamp of a cell that failed does not have what its later lines make.
func (g *Graph) RestsOn(c *notebook.Cell, undone map[*notebook.Cell]bool) bool {
	node := g.Nodes[c.Index()]
	for _, need := range slices.Concat(node.Needs, node.mayNeed) {
		if undone[need.From] || undone[need.doubt] {
			return true
		}
		for other := range undone {
			between := other.Index() < c.Index() && (need.From == nil || need.From.Index() < other.Index())
			if facts := g.Sources.facts(g.Notebook, other); between && (has(facts.Binds, need.Name) || has(facts.Mutates, need.Name)) {
				return true
			}
		}
	}
	return false
}
