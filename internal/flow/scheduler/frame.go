package scheduler

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/flow"
)

// A frame is one pass through a block: the run itself, a turn of a loop, a branch or a parallel block.
type frame struct {
	block  *flow.Block
	owner  *cell
	suffix string // of its cells' paths
	item   json.RawMessage
	cells  []*cell

	free                []int // cells whose dependencies have ended, last in the text first
	left, active, limit int
	lineage, effects    string // of all that comes before it
}

func (m *Machine) newFrame(block *flow.Block, owner *cell, suffix string, item json.RawMessage) *frame {
	f := &frame{block: block, owner: owner, suffix: suffix, item: item, left: len(block.Nodes), limit: math.MaxInt}
	if owner != nil && owner.node.Type == flow.ParallelBlock {
		f.limit = cmp.Or(flow.Settings[flow.BlockConfig](owner.node).MaxParallel, f.limit)
	} else if m.start.Mode != flow.Parallel {
		f.limit = 1
	}
	if owner != nil {
		f.inherit()
		if owner.frames = append(owner.frames, f); f.left > 0 {
			owner.active++
		}
	}
	f.cells = make([]*cell, len(block.Nodes))
	for i, node := range slices.Backward(block.Nodes) {
		f.cells[i] = &cell{node: node, frame: f, path: node.ID + suffix, status: Pending, waits: len(node.Needs)}
		if m.cells[f.cells[i].path] = f.cells[i]; len(node.Needs) == 0 {
			f.free = append(f.free, i)
		}
	}
	m.admit(f)
	return f
}

func (f *frame) offer(index int) {
	at, _ := slices.BinarySearchFunc(f.free, index, func(a, b int) int { return b - a })
	f.free = slices.Insert(f.free, at, index)
}

// admit lets free cells start, in the order of the text. A gate keeps its place while it waits, so a
// sequential run never goes past one.
func (m *Machine) admit(f *frame) {
	for ; f.active < f.limit && len(f.free) > 0; f.active++ {
		m.set(f.cells[f.free[len(f.free)-1]], ready)
		f.free = f.free[:len(f.free)-1]
	}
}

func (f *frame) each(visit func(*cell)) {
	for _, c := range f.cells {
		visit(c)
		for _, inner := range c.frames {
			inner.each(visit)
		}
	}
}

// output is that of the frame's last cell.
func (f *frame) output() json.RawMessage {
	if len(f.cells) == 0 {
		return json.RawMessage("null")
	}
	return f.cells[len(f.cells)-1].done.Output
}

func (m *Machine) open(c *cell, e *Entry) {
	if m.set(c, open); c.begun == nil {
		c.begun = e
		c.items, _ = flow.Value(e.Input).([]any)
	}
	switch {
	case c.node.Type == flow.Condition:
		m.newFrame(c.node.Block(flow.Text(flow.Value(e.Input))), c, c.frame.suffix, c.frame.item)
	case c.node.Type == flow.ParallelBlock:
		m.newFrame(c.node.Blocks[0], c, c.frame.suffix, c.frame.item)
	case c.node.Has("until") && (!c.node.Has("over") || len(c.frames) < len(c.items)):
		m.turns++
		m.turn(c)
	case !c.node.Has("until"):
		m.turns += len(c.items)
	}
	m.proceed(c)
}

func (m *Machine) turn(c *cell) {
	n := len(c.frames)
	var item json.RawMessage
	if c.node.Has("over") {
		item = flow.Encode(c.items[n])
	} else if n > 0 {
		item = c.frames[n-1].output()
	}
	m.newFrame(c.node.Blocks[0], c, c.frame.suffix+"."+strconv.Itoa(n), item)
}

// proceed starts as many turns of a loop over a list as may run, and hands a cell whose frames have all
// ended back to Next.
func (m *Machine) proceed(c *cell) {
	if c.node.Type == flow.Loop && !c.node.Has("until") {
		for width := max(flow.Settings[flow.LoopConfig](c.node).MaxParallel, 1); c.active < width && len(c.frames) < len(c.items); {
			m.turn(c)
		}
	}
	if c.active == 0 {
		m.set(c, ready)
	}
}

// find returns the cell of a node that is in this frame or one round it, or nil.
func (f *frame) find(node *flow.Node) *cell {
	for ; f.block != node.In; f = f.owner.frame {
		if f.owner == nil {
			return nil
		}
	}
	return f.cells[node.Index]
}

// seenBy returns the cell's output as another sees it, which is the edited one after a gate.
func (c *cell) seenBy(reader *flow.Node) json.RawMessage {
	for _, e := range slices.Backward(c.edits) {
		if reader.Sees(e.gate) || e.gate.In.Parent == reader {
			return e.output
		}
	}
	return c.done.Output
}

// scope holds what a cell reads. After a turn of a loop, it is as that turn left it.
func (m *Machine) scope(c *cell, reads flow.Reads, turn *frame) flow.Scope {
	scope, f := flow.Scope{Vars: map[string]any{}, Cells: map[string]any{}}, cmp.Or(turn, c.frame)
	if reads.All {
		scope.Vars = m.start.Variables
		for outer := f; outer != nil; outer = cmp.Or(outer.owner, &cell{}).frame {
			for _, other := range outer.cells {
				if other.done != nil && (outer == turn || c.node.Sees(other.node)) {
					scope.Cells[other.node.ID] = flow.Value(other.seenBy(c.node))
				}
			}
		}
	}
	for _, id := range reads.Cells {
		if other := f.find(m.graph.Node(id)); !reads.All && other != nil && other.done != nil {
			scope.Cells[id] = flow.Value(other.seenBy(c.node))
		}
	}
	for _, name := range reads.Vars {
		if !reads.All {
			scope.Vars[name] = m.start.Variables[name]
		}
	}
	if reads.Item || reads.All {
		scope.Item = flow.Value(f.item)
	}
	return scope
}

// handedOn is the output of a cell's only dependency, or an object with those of all.
func (c *cell) handedOn() any {
	outputs := map[string]any{}
	for _, need := range c.node.Needs {
		if outputs[need.ID] = flow.Value(c.frame.cells[need.Index].seenBy(c.node)); len(c.node.Needs) == 1 {
			return outputs[need.ID]
		}
	}
	if len(outputs) == 0 {
		return nil
	}
	return outputs
}
