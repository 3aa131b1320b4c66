// Package planner has a model or a persona write a flow for a task, and estimates what a flow will cost.
package planner

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/cells"
	"github.com/nbkeel/nbkeel/internal/flow/llm"
	"github.com/nbkeel/nbkeel/internal/op"
)

// repairs is how often a flow that can't run is sent back.
const repairs = 3

// A Planner writes flows that its Executor could run for its Caller.
type Planner struct {
	Executor *cells.Executor
	Caller   op.Caller
	Client   *llm.Client
}

// Plan returns a flow for the task that the question states. The answer says what that took, even with an error.
func (p *Planner) Plan(ctx context.Context, q llm.Question) (*flow.Graph, llm.Answer, error) {
	q.Text = "Write a flow for this task:\n\n" + q.Text
	return p.ask(ctx, q)
}

// Revise is Plan for a question that states a change to a flow.
func (p *Planner) Revise(ctx context.Context, old flow.Flow, q llm.Question) (*flow.Graph, llm.Answer, error) {
	q.Text = "Here is a flow:\n\n" + string(old.YAML()) +
		"\nGive the whole flow again with this change, and keep its ids and all else as they are:\n\n" + q.Text
	return p.ask(ctx, q)
}

func (p *Planner) ask(ctx context.Context, q llm.Question) (graph *flow.Graph, answer llm.Answer, err error) {
	if q.System, err = p.systemPrompt(ctx); err != nil {
		return nil, answer, err
	}
	q.Repairs, q.Version = repairs, p.Executor.Version
	q.Check = func(text string) (err error) {
		if graph, err = flow.Parse("", []byte(llm.Unfence(text)), p.Caller.Limits().FlowCells); err != nil {
			return err
		}
		p.assign(graph)
		return p.Executor.Check(p.Caller, graph)
	}
	answer, err = p.Client.Ask(ctx, q)
	return graph, answer, err
}

// assign gives the planner's own model or persona to the cells that name none.
func (p *Planner) assign(graph *flow.Graph) {
	for _, n := range graph.Nodes {
		switch {
		case !n.Type.Asks() || n.Config["model"] != nil || n.Config["agent_id"] != nil || graph.Spec.Model != "":
		case llm.IsModel(p.Client.Name):
			graph.Spec.Model = p.Client.Name
		default:
			n.Config["agent_id"] = p.Client.Name
		}
	}
}
