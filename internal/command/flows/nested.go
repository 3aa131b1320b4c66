package flows

import (
	"context"
	"errors"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

// drive has a run driven, and returns it as it then stands.
func (at *backendCall) drive(ctx context.Context, head store.Head, l Detaching) (run *Run, err error) {
	before, err := at.Store.Run(ctx, "", head.ID)
	if err != nil {
		return nil, err
	}
	if isID(at.call.Client, "run_") {
		run, err = at.driveForCell(ctx, head)
	} else {
		run, err = at.driveOrDetach(ctx, head, l)
	}
	if err == nil {
		run.outlay = flow.Usage{Tokens: run.TotalTokens - before.TotalTokens, Cost: run.TotalCost - before.TotalCost, Unpriced: run.CostUnknown}
	}
	return run, err
}

// Spent implements op.Spending. It is what was spent during the call, so that a look at a run costs nothing.
func (r *Run) Spent() (int, *float64) {
	if r.outlay == (flow.Usage{}) {
		return 0, nil
	}
	return r.outlay.Figures()
}

// earlierAttempt returns the run that an earlier attempt at the calling cell started, ready to go on, or nil.
// To start another would repeat its finished cells, and their effects.
func (at *backendCall) earlierAttempt(ctx context.Context, f found, setup store.Setup) (*store.Run, error) {
	if at.call.FlowCell.Attempt <= 1 || at.spec.Name != "flow run" { // a batch is to be done again
		return nil, nil
	}
	outer, err := at.Store.Run(ctx, "", at.call.Client)
	if err != nil {
		return nil, err
	}
	runs, err := at.Store.Runs(ctx, store.Filter{Flow: f.ID, Since: outer.CreatedAt})
	for i := 0; i < len(runs) && err == nil; i++ {
		var same bool
		if same, err = at.startedAs(ctx, runs[i].ID, setup); same {
			return &runs[i], at.reopen(ctx, runs[i].Head)
		}
	}
	return nil, err
}

func (at *backendCall) reopen(ctx context.Context, head store.Head) error {
	j, err := engine.Read(ctx, at.Store, head)
	if err != nil {
		return err
	}
	return j.Record(ctx, func() ([]scheduler.Entry, error) {
		entries := at.funding(j, Budgeting{})
		if j.Status() == scheduler.RunFailed {
			entries = append(entries, scheduler.Entry{Kind: scheduler.Resumed, By: at.call.Who()})
		}
		return entries, nil
	})
}

// driveForCell sees a run to its end for another's tool_call: past its gates, and cancelled with that cell.
func (at *backendCall) driveForCell(ctx context.Context, head store.Head) (*Run, error) {
	run, err := at.driveOrDetach(ctx, head, Detaching{})
	for err == nil && run.Status == scheduler.Paused {
		for _, g := range run.Gates {
			at.call.Progress("waits at a gate; answer with: " + HowToAnswer(run.ID, g))
		}
		if err = at.await(ctx, head.ID, scheduler.Paused); err == nil {
			run, err = at.driveOrDetach(ctx, head, Detaching{})
		}
	}
	if cause := context.Cause(ctx); err == nil || !errors.Is(cause, flow.ErrCancelled) && !errors.Is(cause, context.DeadlineExceeded) {
		return run, err
	}
	ctx = context.WithoutCancel(ctx)
	j, err := engine.Read(ctx, at.Store, head)
	if err == nil {
		err = j.Record(ctx, func() ([]scheduler.Entry, error) { return at.cancellation(j) })
	}
	if err != nil {
		return nil, err
	}
	return at.driveOrDetach(ctx, head, Detaching{})
}
