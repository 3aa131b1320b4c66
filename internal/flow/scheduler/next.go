package scheduler

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
)

// Next proposes the journal's next entry, or nil if the run must wait for a task, a retry or a person.
// The context only bounds the work of expressions; if it ends, nothing is proposed.
func (m *Machine) Next(ctx context.Context, now time.Time) *Entry {
	e := m.next(ctx, now)
	if e == nil || ctx.Err() != nil {
		return nil
	}
	e.Time = now
	return e
}

func (m *Machine) next(ctx context.Context, now time.Time) *Entry {
	if m.end != nil {
		return nil
	}
	if stop := m.stopping(); stop != nil || m.top.left == 0 {
		return m.ending(cmp.Or(stop, &Entry{}))
	}
	c := m.pick(now)
	if c == nil {
		return nil
	}
	e, err := m.step(ctx, c)
	if err == nil && len(e.Output)+len(e.Input) > m.start.OutputMiB<<20 {
		err = fault.New(fault.Limit, "its data is over the limit of %d MiB", m.start.OutputMiB).
			Next("pass a file's name instead, or raise limits.output_mib in nbkeel.toml")
	}
	if err != nil {
		failure := fault.From(err)
		if failure.Code == fault.Internal {
			failure = fault.New(fault.BadFlow, "%v", err).Next("see what it read with flow trace, fix the cell, and replay the run with the new file")
		}
		e = &Entry{Kind: Failed, Error: failure}
	}
	if stop := m.overBudget(true); stop != nil && e.Kind == Started && c.node.Type.Asks() {
		return m.ending(stop)
	}
	e.Path = c.path
	return e
}

// ending lets the tasks that are under way end first, so that their work is kept.
func (m *Machine) ending(stop *Entry) *Entry {
	if len(m.running) > 0 {
		return nil
	}
	return &Entry{Kind: Ended, Path: stop.Path, Reason: stop.Reason, Error: stop.Error}
}

func (m *Machine) stopping() *Entry {
	if m.stop != nil {
		return m.stop
	}
	return m.overBudget(false)
}

// pick returns a cell for which there is something to do. It stays first in line until an entry changes it.
func (m *Machine) pick(now time.Time) *cell {
	for ; len(m.queue) > 0; m.queue = m.queue[1:] {
		if c := m.queue[0]; c.status == ready && c.node.Type.IsTask() {
			m.held = append(m.held, c)
		} else if c.status == ready {
			return c
		}
	}
	for len(m.held) > 0 && m.held[0].status != ready {
		m.held = m.held[1:]
	}
	switch retry := m.nextRetry(); {
	case !m.hasRoom():
	case retry != nil && !now.Before(retry.retryAt):
		return retry
	case len(m.held) > 0:
		return m.held[0]
	}
	return nil
}

func (m *Machine) step(ctx context.Context, c *cell) (*Entry, error) {
	switch n := c.node; {
	case len(n.Blocks) > 0:
		return m.control(ctx, c)
	case n.Type.IsTask() && c.begun != nil: // another attempt has the inputs of the first
		return &Entry{Kind: Started, Attempt: len(c.starts) + 1, Input: c.begun.Input, Hash: c.begun.Hash, Key: c.begun.Key}, nil
	case n.Type.IsTask():
		return m.task(ctx, c)
	case n.Type == flow.Checkpoint:
		return m.gate(ctx, c)
	}
	return m.evaluate(ctx, c)
}

func (m *Machine) evaluate(ctx context.Context, c *cell) (*Entry, error) {
	n, scope := c.node, m.scope(c, c.node.Reads, nil)
	var value any
	if n.Type == flow.Result && len(n.Config) == 0 {
		value = c.handedOn()
	}
	e := &Entry{Kind: Done, Hash: sum(flow.Encode([]any{n.Type, n.Config, scope, value}))}
	if m.reuse(c, e) {
		return e, nil
	}
	config, err := n.Fill(ctx, scope)
	switch {
	case n.Type == flow.Transform:
		value, err = n.Eval(ctx, "expr", scope)
	case config["value"] != nil:
		value = config["value"]
	case config["text"] != nil:
		value = config["text"]
	}
	e.Output = flow.Encode(value)
	return e, err
}

func (m *Machine) task(ctx context.Context, c *cell) (*Entry, error) {
	n, reads := c.node, c.node.Reads
	if _, narrowed := n.Config["inputs"]; n.Type == flow.Script && !narrowed {
		reads = flow.Reads{} // its config has no templates, and Task gathers its standard input
	}
	config, err := n.Fill(ctx, m.scope(c, reads, nil))
	if err != nil {
		return nil, err
	}
	if n.Type.Asks() {
		m.supplyDefaults(c, config)
	}
	e := &Entry{Kind: Started, Attempt: 1, Input: flow.Encode(config)}
	e.Key, e.Hash = m.taskHashes(c, config)
	m.reuse(c, e)
	return e, nil
}

func (m *Machine) supplyDefaults(c *cell, config map[string]any) {
	if config["model"] == nil && config["agent_id"] == nil && m.graph.Spec.Model != "" {
		config["model"] = m.graph.Spec.Model
	}
	var texts []string
	for _, need := range c.node.Needs {
		if need.Type == flow.Context {
			texts = append(texts, flow.Text(flow.Value(c.frame.cells[need.Index].seenBy(c.node))))
		}
	}
	if _, given := config["context"]; !given && len(texts) > 0 {
		config["context"] = strings.Join(texts, "\n\n")
	}
}

func (m *Machine) gate(ctx context.Context, c *cell) (*Entry, error) {
	config, err := c.node.Fill(ctx, m.scope(c, c.node.Reads, nil))
	if err != nil {
		return nil, err
	}
	if _, given := config["value"]; !given {
		config["value"] = c.handedOn()
	}
	e := &Entry{Kind: Asked, Input: flow.Encode(config)}
	if e.Hash = m.gateHash(c, e.Input); !m.guard(c).effects { // an answer allowed those once
		m.reuse(c, e)
	}
	return e, nil
}

// control opens a cell that holds cells, or goes on with one whose inner cells have ended.
func (m *Machine) control(ctx context.Context, c *cell) (*Entry, error) {
	n := c.node
	switch {
	case n.Type == flow.Loop:
		return m.loop(ctx, c)
	case c.begun == nil && n.Type == flow.Condition:
		choice, err := n.Eval(ctx, "expr", m.scope(c, n.Reads, nil))
		return &Entry{Kind: Opened, Input: flow.Encode(map[bool]string{true: "then", false: "else"}[truthy(choice)])}, err
	case c.begun == nil:
		return &Entry{Kind: Opened}, nil
	case n.Type == flow.Condition:
		return &Entry{Kind: Done, Output: c.frames[0].output()}, nil
	}
	outputs := map[string]json.RawMessage{}
	for _, inner := range c.frames[0].cells {
		outputs[inner.node.ID] = inner.seenBy(n)
	}
	return &Entry{Kind: Done, Output: flow.Encode(outputs)}, nil
}

func truthy(value any) bool { return value != nil && value != false }

func (m *Machine) loop(ctx context.Context, c *cell) (*Entry, error) {
	n, e := c.node, &Entry{Kind: Opened}
	more := 1
	switch {
	case c.begun == nil && n.Has("over"):
		list, err := n.Eval(ctx, "over", m.scope(c, n.ReadsOf("over"), nil))
		items, ok := list.([]any)
		if err == nil && !ok {
			err = fault.New(fault.BadFlow, "over gave %.80s, which is not a list", flow.Encode(list)).
				Next("put [ ] round the expression, or go through an object with to_entries")
		}
		if e.Input = flow.Encode(list); err != nil {
			return nil, err
		}
		if more = len(items); n.Has("until") {
			more = min(more, 1)
		}
	case c.begun != nil:
		ends := n.Has("over") && len(c.frames) == len(c.items)
		if !ends {
			test, err := n.Eval(ctx, "until", m.scope(c, n.ReadsOf("until"), c.frames[len(c.frames)-1]))
			if ends = truthy(test); err != nil {
				return nil, err
			}
		}
		if ends {
			outputs := make([]json.RawMessage, len(c.frames))
			for i, f := range c.frames {
				outputs[i] = f.output()
			}
			return &Entry{Kind: Done, Output: flow.Encode(outputs)}, nil
		}
	}
	if most := flow.Settings[flow.LoopConfig](n).MaxTurns; most > 0 && len(c.frames)+more > most {
		return nil, fault.New(fault.Limit, "it needs more than its max_turns of %d", most).Next("check its list or its test, or raise max_turns")
	}
	if m.turns+more > m.start.LoopTurns {
		return nil, fault.New(fault.Limit, "the run's loops need more than the limit of %d turns", m.start.LoopTurns).
			Next("check its list or its test, or raise limits.loop_turns in nbkeel.toml")
	}
	return e, nil
}
