package flows

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A RunRef is embedded in the input of an operation on a run.
type RunRef struct {
	Run string `json:"run_id" arg:"RUN" help:"the run's ID"`
}

func (at *backendCall) read(ctx context.Context, id string) (*engine.Journal, error) {
	run, err := at.Store.Run(ctx, at.tenant, id)
	if err != nil {
		return nil, err
	}
	return engine.Read(ctx, at.Store, run.Head)
}

// steer adds to a run's journal, and sees the run on.
func (at *backendCall) steer(ctx context.Context, id string, l Detaching, decide func(*engine.Journal) ([]scheduler.Entry, error)) (*Run, error) {
	j, err := at.read(ctx, id)
	if err != nil {
		return nil, err
	}
	return at.steerRead(ctx, j, l, decide)
}

func (at *backendCall) steerRead(ctx context.Context, j *engine.Journal, l Detaching, decide func(*engine.Journal) ([]scheduler.Entry, error)) (*Run, error) {
	err := j.Record(ctx, func() ([]scheduler.Entry, error) { return decide(j) })
	if err == nil && j.Cancelled() { // a run with nothing under way ends at once, with no need of a driver
		_, err = j.Advance(ctx)
	}
	if err != nil {
		return nil, err
	}
	return at.drive(ctx, j.Head, l)
}

// ResumeInput is the input of flow resume.
type ResumeInput struct {
	RunRef
	Budgeting
	Detaching
}

func (s *Service) resumeOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow resume", Group: flowGroup, Effect: op.Execute, Right: op.RightExecute, OnlyInStore: true,
		Summary:  "Go on with a run that was cut off, cancelled or has failed",
		Help:     "No cell that has ended well is repeated. One that failed is tried again as it was; after a fix to the flow, use flow replay --file.",
		Examples: "nbkeel flow resume run_7hx2m4kqzt3a\nnbkeel flow resume run_7hx2m4kqzt3a --budget 5",
	}, (*backendCall).resume)
}

func (at *backendCall) resume(ctx context.Context, in *ResumeInput) (*Run, error) {
	j, err := at.read(ctx, in.Run)
	if err != nil {
		return nil, err
	}
	if j.Status() != scheduler.Completed {
		at.warnOfOldText(ctx, j)
	}
	return at.steerRead(ctx, j, in.Detaching, func(j *engine.Journal) ([]scheduler.Entry, error) {
		if j.Status() != scheduler.RunFailed && in.Budgeting == (Budgeting{}) {
			return at.funding(j, in.Budgeting), nil
		}
		if j.Status() != scheduler.RunFailed {
			return nil, fault.New(fault.Conflict, "%s is %s, and only a run that has stopped takes another budget", in.Run, j.Status()).
				Next("leave the budget out")
		}
		if at.call.Agent != "" && j.Setup.Agent != at.call.Agent {
			return nil, fault.New(fault.Refused, "%s is not a run of %s", in.Run, at.call.Agent).
				Next("replay it as a run of your own, or ask a person to resume it")
		}
		budget, err := in.over(j.Report().Budget)
		resumed := scheduler.Entry{Kind: scheduler.Resumed, By: at.call.Who(), Budget: &budget}
		return append(at.funding(j, in.Budgeting), resumed), cmp.Or(err, at.withinBudget(budget, j.Report().Budget))
	})
}

// Data is a value. On the command line it is JSON, or else text.
type Data struct{ json.RawMessage }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Data) UnmarshalText(text []byte) error {
	d.RawMessage = flow.OutputOf(text)
	return nil
}

// GateInput is the input of flow gate.
type GateInput struct {
	RunRef
	Cell   string `json:"cell" arg:"CELL" help:"the gate"`
	Action string `json:"action" arg:"approve|reject|edit" enum:"approve,reject,edit" help:"the answer"`
	Data   Data   `json:"data,omitzero" file:"file" help:"for edit: the value to go on with, as JSON or text"`
	Note   string `json:"note,omitempty" help:"why"`
	Hash   string `json:"hash,omitempty" help:"only if the gate still has this hash, as flow status gave it"`
	Detaching
}

func (s *Service) gateOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow gate", Group: flowGroup, Effect: op.Execute, Right: op.RightExecute, PersonOnly: true, LogsArguments: true, OnlyInStore: true,
		Summary:  "Answer a gate, and go on with the run",
		Help:     "After edit, the cells that follow the gate read your value in place of the one that it showed. If none would, the edit is refused.",
		Examples: "nbkeel flow gate run_7hx2m4kqzt3a ok approve\nnbkeel flow gate run_7hx2m4kqzt3a ok edit --data '[120, 135]'",
	}, func(at *backendCall, ctx context.Context, in *GateInput) (*Run, error) {
		if edits := in.Action == string(scheduler.Edit); edits != (in.Data.RawMessage != nil) {
			return nil, fault.New(fault.Usage, "edit takes a value, and the other answers take none").
				Next("use edit with --data or --file, or leave the value out")
		}
		if err := refuseSecrets("the answer", string(flow.Encode([]any{in.Data.RawMessage, in.Note}))); err != nil {
			return nil, err
		}
		answer := scheduler.Entry{Path: in.Cell, Action: scheduler.Action(in.Action), By: at.call.Who(), Note: in.Note, Hash: in.Hash}
		if in.Data.RawMessage != nil {
			answer.Output = flow.Encode(flow.Value(in.Data.RawMessage))
		}
		return at.steer(ctx, in.Run, in.Detaching, func(j *engine.Journal) ([]scheduler.Entry, error) {
			e, err := j.Answer(answer)
			return []scheduler.Entry{e}, err
		})
	})
}

// CancelInput is the input of flow cancel.
type CancelInput struct {
	RunRef
	Detaching
}

// Cancelled is a run that was told to stop.
type Cancelled struct{ Run }

// Outcome is Done, since that the run has failed is what was asked.
func (*Cancelled) Outcome() op.Outcome { return op.Done }

func (s *Service) cancelOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow cancel", Group: flowGroup, Effect: op.Execute, Right: op.RightExecute, OnlyInStore: true,
		Summary:  "Stop a run, and the cells that are at work",
		Examples: "nbkeel flow cancel run_7hx2m4kqzt3a",
	},
		(*backendCall).cancel)
}

func (at *backendCall) cancel(ctx context.Context, in *CancelInput) (*Cancelled, error) {
	run, err := at.steer(ctx, in.Run, in.Detaching, func(j *engine.Journal) ([]scheduler.Entry, error) { return at.cancellation(j) })
	if err != nil {
		return nil, err
	}
	return &Cancelled{*run}, nil
}

func (at *backendCall) cancellation(j *engine.Journal) ([]scheduler.Entry, error) {
	switch {
	case j.Cancelled():
		return nil, nil
	case j.Status().Over():
		return nil, fault.New(fault.Conflict, "%s has already ended: %s", j.Head.ID, j.Report().State()).Next("there is nothing to stop")
	}
	entries := []scheduler.Entry{{Kind: scheduler.Cancelled, By: at.call.Who()}}
	for _, a := range j.Attempts() {
		if at.Cluster != nil && j.Taker(a) == "" { // it only waits for a worker
			entries = append(entries, engine.Stopped(a))
		}
	}
	return entries, nil
}

// A Baseline says which run a flow's others are compared with.
type Baseline struct {
	Flow string `json:"notebook_id"`
	Run  string `json:"baseline_run_id"`
	op.Message
}

func (s *Service) baselineOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow baseline", Group: flowGroup, Effect: op.Write, Right: op.RightWrite, OnlyInStore: true,
		Summary:  "Make a run the one that its flow's others are compared with",
		Examples: "nbkeel flow baseline run_7hx2m4kqzt3a",
	},
		func(at *backendCall, ctx context.Context, in *RunRef) (*Baseline, error) {
			run, err := at.Store.Run(ctx, at.tenant, in.Run)
			if err != nil {
				return nil, err
			}
			if run.Status != scheduler.Completed {
				return nil, fault.New(fault.Conflict, "%s is %s, and a baseline must have completed", run.ID, run.State()).
					Next("see it through, or choose another from flow runs")
			}
			_, err = at.Store.ChangeFlow(ctx, at.tenant, run.Flow, func(f *store.Flow) error {
				f.Baseline = run.ID
				return nil
			})
			return &Baseline{run.Flow, run.ID, op.Message{Message: run.ID + " is now the baseline of " + run.Flow}}, err
		})
}
