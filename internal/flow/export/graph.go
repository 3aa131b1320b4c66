package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/flow"
)

// mostNodes is about as many as can be told apart on a page.
const mostNodes = 40

// diagram draws a small flow in Mermaid. Its nodes are numbered, as a cell's id may be a word of Mermaid's.
func diagram(g *flow.Graph) string {
	if len(g.Nodes) < 2 || len(g.Nodes) > mostNodes {
		return ""
	}
	text := []string{"flowchart TD"}
	line := func(format string, args ...any) { text = append(text, "  "+fmt.Sprintf(format, args...)) }
	var draw func(*flow.Block)
	draw = func(b *flow.Block) {
		for _, n := range b.Nodes {
			at, title, kind := slices.Index(g.Nodes, n), label(cmp.Or(n.Name, n.ID)), string(n.Type)
			if b.Key != "cells" {
				kind = b.Key + ", " + kind
			}
			switch {
			case len(n.Blocks) > 0:
				line(`subgraph n%d ["%s (%s)"]`, at, title, kind)
				for _, inner := range n.Blocks {
					draw(inner)
				}
				line("end")
			case n.Type == flow.Checkpoint:
				line(`n%d{{"%s (%s)"}}`, at, title, kind)
			default:
				line(`n%d["%s (%s)"]`, at, title, kind)
			}
			for _, need := range n.Needs {
				line("n%d --> n%d", slices.Index(g.Nodes, need), at)
			}
		}
	}
	draw(g.Top)
	return fence("mermaid", strings.Join(text, "\n"))
}
