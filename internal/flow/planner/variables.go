package planner

import (
	"bytes"
	"slices"

	"github.com/nbkeel/nbkeel/internal/flow"
)

// changedVariables names those whose values are not the past run's.
func changedVariables(now, past map[string]any) (names []string) {
	for name, value := range now {
		if !bytes.Equal(flow.Encode(value), flow.Encode(past[name])) {
			names = append(names, name)
		}
	}
	return names
}

// varies reports whether a cell's output rests on a variable that has changed since the past run, whose figures then say little of it.
// A loop's item is not followed: the past turns stand for any others.
func (e *estimator) varies(n *flow.Node) bool {
	answer, known := e.varying[n]
	if !known {
		answer = e.readsChange(n.Reads, n.Takes()) || slices.ContainsFunc(n.Blocks, func(b *flow.Block) bool { return slices.ContainsFunc(b.Nodes, e.varies) })
		e.varying[n] = answer
	}
	return answer
}

func (e *estimator) readsChange(reads flow.Reads, cells []string) bool {
	return slices.ContainsFunc(e.changed, func(name string) bool { return reads.All || slices.Contains(reads.Vars, name) }) ||
		slices.ContainsFunc(cells, func(id string) bool { return e.varies(e.graph.Node(id)) })
}
