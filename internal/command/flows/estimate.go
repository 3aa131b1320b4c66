package flows

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/flow/planner"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// EstimateInput is the input of flow estimate.
type EstimateInput struct {
	Ref
	Variables Assignments `json:"variables,omitempty" flag:"var" help:"set a variable, as NAME=VALUE"`
}

func (s *Service) estimateOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow estimate", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary: "Say what a run of a flow is likely to cost, cell by cell",
		Help: "It asks no model. A cell that is unchanged since the baseline, or else the last completed run, has that run's figures,\n" +
			"unless what it asks rests on a variable that you change.",
		Examples: "nbkeel flow estimate prices.anb --var limit=50",
	}, func(at *backendCall, ctx context.Context, in *EstimateInput) (*planner.Estimate, error) {
		f, err := at.find(ctx, in.Ref)
		if err != nil {
			return nil, err
		}
		vars, err := at.bind(f.graph, in.Variables)
		if err != nil {
			return nil, err
		}
		past, err := at.past(ctx, f)
		if err != nil {
			return nil, err
		}
		return planner.EstimateRun(ctx, at.actor(f.Name, at.setupFor(f)), f.graph, vars, past), nil
	})
}

func (at *backendCall) past(ctx context.Context, f found) (past planner.Past, err error) {
	if past.Run = f.Baseline; past.Run == "" && f.ID != "" {
		runs, err := at.Store.Runs(ctx, store.Filter{Workspace: at.tenant, Flow: f.ID, Status: scheduler.Completed, Limit: 1})
		if err != nil || len(runs) == 0 {
			return past, err
		}
		past.Run = runs[0].ID
	}
	if past.Run == "" {
		return past, nil
	}
	j, err := at.read(ctx, past.Run)
	if err == nil {
		past.Graph, past.Cells, past.Vars = j.Graph, j.Report().Cells, j.Setup.Start.Variables
	}
	return past, err
}
