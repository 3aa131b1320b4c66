package flow

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Takes returns the ids of the cells whose outputs a cell gets: those that it names, and those that it gets by default.
func (n *Node) Takes() []string {
	ids := slices.Clone(n.Reads.Cells)
	_, ownValue := n.Config["value"]
	_, ownContext := n.Config["context"]
	for _, need := range n.Needs {
		if n.Type == Result && len(n.Config) == 0 || n.Type == Checkpoint && !ownValue || n.Type.Asks() && need.Type == Context && !ownContext {
			ids = append(ids, need.ID)
		}
	}
	return ids
}

// Shows returns the cells whose whole outputs are a gate's value, under "", or parts of it, under their keys. An edit
// stands in for them. A cell outside the gate's block is never one, as every turn of a loop shares it.
func (n *Node) Shows() map[string]*Node {
	if n.Type != Checkpoint {
		return nil
	}
	shown := map[string]*Node{}
	value, own := n.Config["value"]
	switch parts, _ := value.(map[string]any); {
	case own:
		shown[""] = n.wholeOutput(value)
		for key, part := range parts {
			if key != "" {
				shown[key] = n.wholeOutput(part)
			}
		}
	case len(n.Needs) == 1:
		shown[""] = n.Needs[0]
	default:
		for _, need := range n.Needs {
			shown[need.ID] = need
		}
	}
	maps.DeleteFunc(shown, func(_ string, other *Node) bool { return other == nil })
	return shown
}

// wholeOutput returns the cell of the same block for which a value of the config is just {{ .cells.ID }}, or nil.
func (n *Node) wholeOutput(value any) *Node {
	text, _ := value.(string)
	if t := n.templates[text]; len(t) == 1 && t[0].expr != nil {
		if i := slices.IndexFunc(n.In.Nodes, func(other *Node) bool { return other.ID == t[0].expr.onlyCell }); i >= 0 {
			return n.In.Nodes[i]
		}
	}
	return nil
}

// carriers adds the ids under which later cells read what stands in for this cell's output.
func (n *Node) carriers(ids map[string]bool) map[string]bool {
	if !ids[n.ID] {
		ids[n.ID] = true
		for _, other := range n.Shows() {
			other.carriers(ids)
		}
	}
	return ids
}

// An EditUse says where a person's edit at a gate would go.
type EditUse struct {
	Used    bool     // a cell gets it, or it is the run's last output
	Readers []string // the ids of those cells
	Keys    []string // that it must keep, as cells read those parts under other cells' ids
}

// EditUses works that out for the gates of a graph, once for each.
type EditUses struct {
	graph *Graph
	known map[*Node]EditUse
}

// EditUses returns a value that is not for several goroutines at once.
func (g *Graph) EditUses() EditUses { return EditUses{g, map[*Node]EditUse{}} }

// At follows an edit from its gate, and out through the cells that hold the gate and hand its value on.
func (u EditUses) At(gate *Node) EditUse {
	use, known := u.known[gate]
	if known {
		return use
	}
	for n := gate; ; n = n.In.Parent {
		use.Readers = append(use.Readers, u.readers(n, n.carriers(map[string]bool{}), gate)...)
		outer := n.In.Parent
		if outer == nil {
			use.Used = !slices.ContainsFunc(n.In.Nodes, func(other *Node) bool { return other != n && !n.Sees(other) })
			break
		}
		if outer.Type != ParallelBlock && n.Index < len(n.In.Nodes)-1 {
			break
		}
		if outer.Has("until") && !outer.Has("over") { // it is the next turn's item
			use.Readers = append(use.Readers, outer.ID)
		}
	}
	for key, part := range gate.Shows() {
		if key != "" && len(u.readers(gate, part.carriers(map[string]bool{}), nil)) > 0 {
			use.Keys = append(use.Keys, key)
		}
	}
	slices.Sort(use.Keys)
	use.Readers = slices.Compact(use.Readers)
	use.Used = use.Used || len(use.Readers) > 0
	u.known[gate] = use
	return use
}

// readers lists the cells after one that get any of these outputs. A later gate counts only if its own value is used.
func (u EditUses) readers(after *Node, carriers map[string]bool, gate *Node) (ids []string) {
	carries := func(id string) bool { return carriers[id] }
	for _, n := range u.graph.Nodes {
		if !n.Sees(after) && n != after.In.Parent {
			continue
		}
		reads := slices.ContainsFunc(n.Takes(), carries)
		if !reads && n.Reads.All { // it is given every output, so only the words of its code can tell
			words := strings.FieldsFunc(string(Encode(n.Config)), func(r rune) bool {
				return r != '_' && r != '-' && !unicode.In(r, unicode.Letter, unicode.Digit)
			})
			reads = slices.ContainsFunc(words, carries) || gate != nil && !slices.ContainsFunc(words, gate.isMadeOf)
		}
		if reads && (n.Type != Checkpoint || u.At(n).Used) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

func (n *Node) isMadeOf(name string) bool {
	return slices.Contains(n.Reads.Cells, name) || slices.Contains(n.Reads.Vars, name)
}
