package run

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// mermaid draws the code cells, with an arrow from each to those that read what it makes.
func mermaid(graph *freshness.Graph) string {
	var nodes, edges strings.Builder
	for i, c := range graph.Notebook.Cells() {
		if !freshness.Runs(c) {
			continue
		}
		state := graph.Verdicts[i].State
		fmt.Fprintf(&nodes, "  c%d[\"%s<br/>%s\"]:::%s\n", i, label(fmt.Sprintf("%d %s %s", i, c.ID(), state)), label(textview.Shorten(c.Source(), 40)), state)
		var makers []*notebook.Cell
		names := map[*notebook.Cell][]string{}
		for _, need := range graph.Nodes[i].Needs {
			if need.From != nil && names[need.From] == nil {
				makers = append(makers, need.From)
			}
			name := need.Name
			if !freshness.IsVariable(name) {
				name = freshness.Describe(name)
			}
			names[need.From] = append(names[need.From], name)
		}
		for _, maker := range makers {
			fmt.Fprintf(&edges, "  c%d -->|\"%s\"| c%d\n", maker.Index(), label(textview.List(names[maker])), i)
		}
	}
	return "flowchart TD\n" + nodes.String() + edges.String() +
		"  classDef stale stroke:#c2410c,stroke-width:3px\n  classDef unrun stroke-dasharray:2 4\n  classDef unknown stroke-dasharray:8 4\n"
}

// label keeps text from being read as Mermaid, Markdown or HTML.
func label(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" _.,=()+-/:'…", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
