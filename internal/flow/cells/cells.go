// Package cells does the tasks of a flow: it asks models and personas, calls tools and services, and runs scripts.
package cells

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

// An Executor does tasks.
type Executor struct {
	Dispatcher *op.Dispatcher
	Version    string
	Aliases    map[string]op.Alias // more names for a tool_call
}

// Do makes one attempt at a task. The caller is the agent as which the run acts: its Dir is what paths
// start from, and its Root what they may not leave. An error whose code is usage, refused, invalid_settings
// or invalid_flow is not retried.
func (p *Executor) Do(ctx context.Context, caller op.Caller, task flow.Task) (flow.Outcome, error) {
	if err := checkRules(ctx, caller, task); err != nil {
		return flow.Outcome{}, err
	}
	switch task.Type {
	case flow.Script:
		return runScript(ctx, caller, task)
	case flow.ServiceCall:
		return p.callService(ctx, caller, task)
	case flow.Prompt:
		return p.prompt(ctx, caller, task)
	case flow.AgentDelegate:
		return p.delegate(ctx, caller, task)
	case flow.ToolCall:
		return p.tool(ctx, caller, task)
	}
	return flow.Outcome{}, fault.New(fault.BadFlow, "a %s cell is not a task", task.Type)
}

func configOf[Config any](task flow.Task) (config Config, err error) {
	if err := flow.Decode(task.Config, &config); err != nil {
		return config, fault.New(fault.BadFlow, "its config can't be read: %v", err).Next("correct the cell's config")
	}
	return config, nil
}

// Check finds, before anything runs, what a flow needs that the settings or the machine lack.
func (p *Executor) Check(caller op.Caller, graph *flow.Graph) error {
	var problems []flow.Problem
	lists := toolLists{}
	for _, n := range graph.Nodes {
		if err := p.check(caller, graph, n, lists); err != nil {
			failure := fault.From(err)
			problems = append(problems, flow.Problem{Line: n.Line, Message: "cell " + n.ID + ": " + failure.Message, Hint: failure.Hint})
		}
	}
	if len(problems) > 0 {
		return flow.Refuse(graph.Source, problems...)
	}
	return nil
}

func (p *Executor) check(caller op.Caller, graph *flow.Graph, n *flow.Node, lists toolLists) error {
	switch n.Type {
	case flow.Script:
		return checkScript(caller, n)
	case flow.ServiceCall:
		return checkService(caller, n)
	case flow.Prompt, flow.AgentDelegate:
		_, err := ClientOf(caller, graph, n)
		return err
	case flow.ToolCall:
		return p.checkTool(caller, flow.Settings[flow.ToolConfig](n), lists)
	}
	return nil
}
