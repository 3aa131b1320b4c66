package cluster

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// These names, the types below and the commands that drive issues are in the histories of runs that are
// under way. A change needs workflow.GetVersion, and the recorded histories in testdata must still replay.
const (
	workflowName    = "nbkeel.run"
	advanceActivity = "nbkeel.advance"
	attemptActivity = "nbkeel.attempt"
	pokeSignal      = "poke"

	// historyLength is the number of events after which a run goes on in a new history.
	historyLength = 2000
	// mostAtOnce keeps a workflow under Temporal's limit on pending activities.
	mostAtOnce = 500
	forEver    = 10 * 365 * 24 * time.Hour
)

type assignment struct {
	Run       string        `json:"run"`
	Heartbeat time.Duration `json:"heartbeat"`
	Events    int           `json:"events,omitempty"` // in place of historyLength
}

type job struct {
	Run string `json:"run"`
	scheduler.Attempt
}

// A step is how a run stood after an activity had written to its journal.
type step struct {
	Seq      int                 `json:"seq"`
	Resting  bool                `json:"resting,omitempty"` // it has ended, or waits only for people
	Attempts []scheduler.Attempt `json:"attempts,omitempty"`
	Wake     time.Time           `json:"wake,omitzero"` // when the scheduler next has something to do by itself
}

// drive is the workflow. It hands out the attempts that the scheduler has started, and ends when the run
// rests, so a gate holds neither a worker nor a workflow.
func drive(ctx workflow.Context, a assignment) error {
	d := &driver{assignment: a, pokes: workflow.GetSignalChannel(ctx, pokeSignal), selector: workflow.NewSelector(ctx), handed: map[scheduler.Attempt]bool{}}
	d.selector.AddReceive(d.pokes, func(workflow.ReceiveChannel, bool) { d.due = true })
	for d.due = true; ; d.selector.Select(ctx) {
		if err := d.catchUp(ctx); err != nil {
			return err
		}
		long := workflow.GetInfo(ctx).GetCurrentHistoryLength() > cmp.Or(a.Events, historyLength) || workflow.GetInfo(ctx).GetContinueAsNewSuggested()
		switch {
		case d.last.Resting:
			return nil
		case long && d.busy == 0:
			return workflow.NewContinueAsNewError(ctx, workflowName, a)
		case !long:
			d.handOut(ctx)
			d.setAlarm(ctx)
		}
	}
}

type driver struct {
	assignment
	pokes    workflow.ReceiveChannel
	selector workflow.Selector
	last     step
	due      bool // the scheduler is to be asked
	handed   map[scheduler.Attempt]bool
	busy     int
	alarm    time.Time
	failure  error
}

// Both activities may be repeated without harm, so they are, for as long as it takes.
func retries() *temporal.RetryPolicy {
	return &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 5 * time.Second}
}

func (d *driver) catchUp(ctx workflow.Context) error {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: 2 * time.Minute, RetryPolicy: retries()})
	for d.failure == nil {
		for d.pokes.ReceiveAsync(nil) {
			d.due = true
		}
		if !d.due {
			break
		}
		d.due = false
		d.take(ctx, workflow.ExecuteLocalActivity(ctx, advanceActivity, d.Run))
	}
	return d.failure
}

// take notes an activity's result. They may end in another order than they wrote in.
func (d *driver) take(ctx workflow.Context, result workflow.Future) {
	var s step
	if err := result.Get(ctx, &s); err != nil {
		d.failure = err
	} else if s.Seq >= d.last.Seq {
		d.last = s
	}
}

func (d *driver) handOut(ctx workflow.Context) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: forEver, HeartbeatTimeout: d.Heartbeat, RetryPolicy: retries()})
	for _, attempt := range d.last.Attempts {
		if d.handed[attempt] || d.busy == mostAtOnce {
			continue
		}
		d.handed[attempt] = true
		d.busy++
		d.selector.AddFuture(workflow.ExecuteActivity(ctx, attemptActivity, job{d.Run, attempt}), func(result workflow.Future) {
			d.busy--
			d.take(ctx, result)
		})
	}
}

func (d *driver) setAlarm(ctx workflow.Context) {
	if wake := d.last.Wake; !wake.IsZero() && (d.alarm.IsZero() || wake.Before(d.alarm)) {
		d.alarm = wake
		d.selector.AddFuture(workflow.NewTimer(ctx, max(wake.Sub(workflow.Now(ctx)), time.Millisecond)), func(workflow.Future) {
			d.due, d.alarm = true, time.Time{}
		})
	}
}
