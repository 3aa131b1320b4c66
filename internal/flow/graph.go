package flow

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// A Graph is a flow that has passed its checks.
type Graph struct {
	Flow
	Source string  // the name of its text, for messages
	Top    *Block  // the outermost cells
	Nodes  []*Node // every cell, in the order of the text

	byID map[string]*Node
}

// A Block is one list of cells: a flow's, a loop's, a parallel block's or a branch's.
type Block struct {
	Parent *Node   // nil for the flow's own
	Key    string  // cells, then or else
	Nodes  []*Node // in the order of the text
}

// A Node is a cell in its graph.
type Node struct {
	Cell
	Line         int
	In           *Block
	Index        int     // in its block
	Needs, Feeds []*Node // its neighbours in that block
	Blocks       []*Block
	Reads        Reads // what its own expressions read, not its inner cells'

	tree      *tree
	ancestors big.Int // a bit for each Index
	exprs     map[string]*Expr
	templates map[string]template // by their text
}

// Node returns the cell with an id, or nil.
func (g *Graph) Node(id string) *Node { return g.byID[id] }

// Block returns the inner cells under a key, which may be none.
func (n *Node) Block(key string) *Block {
	return n.Blocks[slices.IndexFunc(n.Blocks, func(b *Block) bool { return b.Key == key })]
}

// Sees reports whether another cell has always ended when this one starts, so that it may be read.
func (n *Node) Sees(other *Node) bool {
	for ; n != nil; n = n.In.Parent {
		if n.In == other.In {
			return n.ancestors.Bit(other.Index) == 1
		}
	}
	return false
}

// Settings decodes the config as it is written, with no template filled in.
func Settings[Config any](n *Node) (config Config) {
	plain := maps.Clone(n.Config)
	for _, b := range n.Blocks {
		delete(plain, b.Key)
	}
	_ = Decode(Encode(plain), &config)
	return config
}

func (p *parser) build(root *tree) {
	g := p.graph
	head := maps.Clone(root.value.(map[string]any))
	delete(head, "cells")
	_ = Decode(Encode(head), &g.Flow)
	g.Format, g.Top = Format, p.block(nil, "cells", root.get("cells"))
	g.Cells = make([]Cell, len(g.Top.Nodes))
	for i, n := range g.Top.Nodes {
		g.Cells[i] = n.Cell
	}
	if p.link(g.Top); len(p.problems) > 0 {
		return
	}
	for _, n := range g.Nodes {
		p.expressions(n)
		p.rules(n)
	}
}

func (p *parser) block(parent *Node, key string, list *tree) *Block {
	b := &Block{Parent: parent, Key: key}
	for i := 0; list != nil && i < len(list.items); i++ {
		t := list.items[i]
		values := t.value.(map[string]any)
		n := &Node{Cell: Cell{ID: values["id"].(string), Type: Type(values["type"].(string))}, Line: t.line, In: b, Index: i, tree: t}
		n.Name, _ = values["name"].(string)
		n.Config, _ = values["config"].(map[string]any)
		if len(n.ID) > 100 || strings.Trim(n.ID, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" || n.ID[0] == '-' {
			p.refuse(t.get("id").line, fmt.Sprintf("%.110q can't be an id", n.ID), "use up to 100 of a to z, digits, _ and -, and put a title in name")
		} else if first := p.graph.byID[n.ID]; first != nil {
			p.refuse(t.get("id").line, fmt.Sprintf("the id %s is also on line %d", n.ID, first.Line), "give each cell its own")
		}
		p.graph.byID[n.ID], p.graph.Nodes, b.Nodes = n, append(p.graph.Nodes, n), append(b.Nodes, n)
		for _, k := range keysOf(n.Type.config()) {
			if k.as == "cells" {
				n.Blocks = append(n.Blocks, p.block(n, k.name, t.get("config").get(k.name)))
			}
		}
	}
	return b
}

// link joins the cells of a block to what they depend on, and then those of the blocks inside it.
func (p *parser) link(b *Block) {
	for _, n := range b.Nodes {
		for _, item := range cmp.Or(n.tree.get("depends_on"), &tree{}).items {
			id := item.value.(string)
			n.DependsOn = append(n.DependsOn, id)
			switch other := p.graph.byID[id]; {
			case other == nil:
				p.refuse(item.line, fmt.Sprintf("cell %s depends on %q, and there is no such cell", n.ID, id), "correct the id")
			case other.In == b && (len(other.Feeds) == 0 || other.Feeds[len(other.Feeds)-1] != n):
				n.Needs, other.Feeds = append(n.Needs, other), append(other.Feeds, n)
			case other.In != b && !b.Parent.Sees(other):
				p.refuse(item.line, fmt.Sprintf("cell %s depends on %s, which is in another list of cells", n.ID, id),
					"put the dependency between the cells that hold the two")
			}
		}
		if b.Parent == nil {
			p.graph.Cells[n.Index].DependsOn = n.DependsOn
		}
	}
	p.order(b)
	for _, n := range b.Nodes {
		for _, inner := range n.Blocks {
			p.link(inner)
		}
	}
}

// order finds each cell's ancestors, or a cycle.
func (p *parser) order(b *Block) {
	waits := make([]int, len(b.Nodes))
	var free []*Node
	for i, n := range b.Nodes {
		if waits[i] = len(n.Needs); waits[i] == 0 {
			free = append(free, n)
		}
	}
	for i := 0; i < len(free); i++ {
		for _, next := range free[i].Feeds {
			next.ancestors.Or(&next.ancestors, &free[i].ancestors).SetBit(&next.ancestors, free[i].Index, 1)
			if waits[next.Index]--; waits[next.Index] == 0 {
				free = append(free, next)
			}
		}
	}
	if len(free) == len(b.Nodes) {
		return
	}
	stuck := func(n *Node) bool { return waits[n.Index] > 0 }
	var walked []string
	seen := map[*Node]int{}
	n := b.Nodes[slices.IndexFunc(b.Nodes, stuck)]
	for ; seen[n] == 0; n = n.Needs[slices.IndexFunc(n.Needs, stuck)] {
		walked = append(walked, n.ID)
		seen[n] = len(walked)
	}
	cycle := strings.Join(append(walked[seen[n]-1:], n.ID), " -> ")
	p.refuse(n.tree.get("depends_on").line, fmt.Sprintf("cells depend on each other in a cycle: %.300s", cycle),
		"take one of those dependencies out; a loop cell repeats work")
}
