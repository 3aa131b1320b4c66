package scheduler

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/flow"
)

// A replay reuses a cell whose hash is the same, and a task only with evidence too. Two more hashes are handed down the graph for that.
// A cell's lineage covers its output and those of all before it. Its effects cover what it and those
// before it did outside the run, since `verify` after another `edit` is not the same call.

func sum(text []byte) string {
	hash := sha256.Sum256(text)
	return hex.EncodeToString(hash[:16])
}

// mix is "" for no hashes and a hash itself for one, so that cells with no effects change nothing.
func mix(hashes ...string) string {
	hashes = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(hashes))), func(h string) bool { return h == "" })
	if len(hashes) <= 1 {
		return strings.Join(hashes, "")
	}
	return sum([]byte(strings.Join(hashes, " ")))
}

func (c *cell) before() (lineage, effects string) {
	lineages, all := []string{c.frame.lineage}, []string{c.frame.effects}
	for _, need := range c.node.Needs {
		lineages, all = append(lineages, c.frame.cells[need.Index].lineage), append(all, c.frame.cells[need.Index].effects)
	}
	return mix(lineages...), mix(all...)
}

func (f *frame) inherit() {
	f.lineage, f.effects = f.owner.before()
	f.lineage = mix(f.lineage, sum(f.item))
	if earlier := f.owner.frames; f.owner.node.Has("until") && len(earlier) > 0 {
		for _, c := range earlier[len(earlier)-1].cells {
			f.effects = mix(f.effects, c.effects)
		}
	}
}

// seal works out the hashes of a cell that has ended.
func (c *cell) seal() {
	lineage, effects := c.before()
	output := sum(c.done.Output)
	c.lineage, c.effects = sum([]byte(c.node.ID+" "+output+lineage)), effects
	if c.node.Type.IsTask() && reachesOut(c.node) {
		c.effects = sum([]byte(c.done.match() + output))
	}
	all := []string{c.effects}
	for _, f := range c.frames {
		for _, inner := range f.cells {
			all = append(all, inner.effects)
		}
	}
	c.effects = mix(all...)
}

// reachesOut reports whether a task can see or change anything beside its inputs and its output.
func reachesOut(n *flow.Node) bool {
	switch n.Type {
	case flow.Prompt:
		return n.Config["agent_id"] != nil
	case flow.Script:
		config := flow.Settings[flow.ScriptConfig](n)
		return config.Network || len(config.Read)+len(config.Write) > 0
	}
	return true
}

func (m *Machine) taskHashes(c *cell, config map[string]any) (key, hash string) {
	config = maps.Clone(config)
	for _, name := range []string{"retries", "retry_delay", "timeout"} {
		delete(config, name)
	}
	lineage, effects := c.before()
	if !reachesOut(c.node) {
		effects = ""
	}
	key = sum(flow.Encode([]any{c.node.Type, config, effects}))
	if _, narrowed := config["inputs"]; c.node.Type != flow.Script || narrowed {
		return key, key
	}
	return key, sum([]byte(key + lineage + m.varsSum))
}

// hasEffects reports whether a task can change anything outside the run.
func hasEffects(n *flow.Node) bool {
	switch n.Type {
	case flow.Script:
		config := flow.Settings[flow.ScriptConfig](n)
		return config.Network || len(config.Write) > 0
	case flow.ServiceCall:
		config := flow.Settings[flow.ServiceConfig](n)
		return config.Method != "GET" && config.Method != "HEAD" && (config.Method != "" || config.Body != nil)
	}
	return n.Type.IsTask() && n.Type != flow.Prompt
}

// gateHash covers what a gate shows, all that led to it, and what is to follow it.
func (m *Machine) gateHash(c *cell, shown json.RawMessage) string {
	lineage, effects := c.before()
	return sum([]byte(string(shown) + lineage + effects + m.guard(c).hash))
}

// A guard describes the cells that a gate holds up.
type guard struct {
	hash    string
	effects bool
}

func (m *Machine) guard(c *cell) guard {
	outer := c.node
	for outer.In.Parent != nil {
		outer = outer.In.Parent
	}
	if m.guards[outer].hash == "" {
		m.guards[outer] = m.guarded(outer)
	}
	return m.guards[outer]
}

// guarded hashes the text and the variables of the cells after a gate, and of what else feeds them.
// A gate that nothing depends on holds up the whole run.
func (m *Machine) guarded(gate *flow.Node) (g guard) {
	covered := make([]bool, len(m.graph.Top.Nodes))
	var cover func(*flow.Node)
	cover = func(n *flow.Node) {
		if !covered[n.Index] && !gate.Sees(n) {
			covered[n.Index] = true
			for _, need := range n.Needs {
				cover(need)
			}
		}
	}
	for _, n := range m.graph.Top.Nodes {
		if n == gate || n.Sees(gate) || len(gate.Feeds) == 0 {
			cover(n)
		}
	}
	var parts []any
	var describe func(*flow.Node)
	describe = func(n *flow.Node) {
		g.effects = g.effects || hasEffects(n)
		if parts = append(parts, n.ID, n.Type, n.DependsOn, n.Config); n.Reads.All {
			parts = append(parts, m.varsSum)
		}
		for _, name := range n.Reads.Vars {
			parts = append(parts, m.start.Variables[name])
		}
		if n.Type.Asks() {
			parts = append(parts, m.graph.Spec.Model)
		}
		for _, b := range n.Blocks {
			for _, inner := range b.Nodes {
				describe(inner)
			}
		}
	}
	for _, n := range m.graph.Top.Nodes {
		if covered[n.Index] {
			describe(n)
		}
	}
	g.hash = sum(flow.Encode(parts))
	return g
}

// A Past holds the cells that ended well in the run that is replayed. Each is reused at most once, so
// a loop that has grown does its new turns even if they look like the old.
type Past struct {
	all    map[string]*Entry   // by path
	byPath map[string]*Entry   // those that have not been taken
	byHash map[string][]*Entry // under the cell's id and its hash, or its key if it read no input
}

// Past returns what a replay of this run may reuse.
func (m *Machine) Past() *Past {
	p := &Past{byPath: map[string]*Entry{}, byHash: map[string][]*Entry{}}
	m.top.each(func(c *cell) {
		if c.done != nil && c.done.Hash != "" {
			e := new(*c.done)
			if c.node.Type.IsTask() {
				e.Saved = m.trace(c).Work()
			}
			name := c.node.ID + " " + e.match()
			p.byPath[c.path], p.byHash[name] = e, append(p.byHash[name], e)
		}
	})
	p.all = maps.Clone(p.byPath)
	return p
}

func (e *Entry) match() string {
	if e.Unread {
		return e.Key
	}
	return e.Hash
}

func (p *Past) find(c *cell, e *Entry) *Entry {
	if old := p.byPath[c.path]; old != nil && (old.match() == e.Hash || old.Unread && old.Key == e.Key) {
		return old
	}
	name := c.node.ID + " " + e.Hash
	for ; len(p.byHash[name]) > 0; p.byHash[name] = p.byHash[name][1:] {
		if old := p.byHash[name][0]; p.byPath[old.Path] != nil {
			return old
		}
	}
	return nil
}

func (p *Past) take(path string) {
	if p != nil {
		delete(p.byPath, path)
	}
}

// outcome returns what a task gave, or nil.
func (p *Past) outcome(path string) *flow.Outcome {
	if p == nil || p.all[path] == nil {
		return nil
	}
	e := p.all[path]
	return &flow.Outcome{Output: e.Output, Unread: e.Unread, Evidence: e.Evidence, From: path}
}

// restsOnInputs reports whether a cell that ended with this entry could reach nothing but its inputs.
func restsOnInputs(n *flow.Node, done, again *Entry) bool {
	var asking struct {
		Model string
		Agent string `json:"agent_id"`
	}
	if n.Type == flow.Prompt {
		_ = json.Unmarshal(again.Input, &asking)
	}
	return !n.Type.IsTask() || done.Evidence == flow.InputsOnly || asking.Model != "" && asking.Agent == ""
}

// reuse turns a proposal into the end of the cell, if the past has one that fits. Evidence from outside
// the run can be checked only by an attempt, which is then told where to find it.
func (m *Machine) reuse(c *cell, e *Entry) bool {
	if m.past == nil {
		return false
	}
	for n := c.node; n != nil; n = n.In.Parent {
		if slices.Contains(m.start.Rerun, n.ID) {
			return false
		}
	}
	old := m.past.find(c, e)
	switch {
	case old == nil:
	case restsOnInputs(c.node, old, e):
		e.Kind, e.Attempt, e.From, e.Output, e.Unread, e.Evidence = Done, 0, old.Path, old.Output, old.Unread, old.Evidence
		e.Action, e.By, e.Note, e.Saved = old.Action, old.By, old.Note, old.Saved
		return true
	case old.Evidence != "":
		e.From, e.Saved = old.Path, old.Saved
	}
	return false
}

// Evidence calls visit for each task that has completed with evidence.
func (m *Machine) Evidence(visit func(path string, n *flow.Node, evidence string)) {
	m.top.each(func(c *cell) {
		if c.done != nil && c.done.Evidence != "" {
			visit(c.path, c.node, c.done.Evidence)
		}
	})
}
