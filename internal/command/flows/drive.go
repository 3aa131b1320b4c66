package flows

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/daemon"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// DriveArgument makes the program drive, in the background, the run whose ID follows it.
const DriveArgument = "__drive"

// DepthVariable tells the runs that a cell starts, through whatever processes, how many they are inside.
const DepthVariable = "NBKEEL_FLOW_DEPTH"

// Detaching is embedded in the input of an operation that otherwise waits for a run to end or reach a gate.
type Detaching struct {
	Detach bool `json:"detach,omitempty" help:"return at once, and let the run go on"`
}

func (l *Detaching) detaching() *Detaching { return l }

// driveOrDetach returns when the run has ended, waits at a gate or has been left to go on.
func (at *backendCall) driveOrDetach(ctx context.Context, run store.Head, l Detaching) (_ *Run, err error) {
	switch {
	case at.Cluster != nil:
		err = at.handOver(ctx, run.ID, l)
	case at.runDriver != nil:
		if at.runDriver.take(at, run.ID); !l.Detach {
			err = at.await(ctx, run.ID, scheduler.Running)
		}
	case l.Detach:
		err = at.spawn(ctx, run.ID)
	default:
		err = engine.Drive(ctx, at.Store, run.ID, at.executor)
	}
	if err != nil {
		failure := *fault.From(err)
		if failure.Code == fault.Interrupted {
			failure.Hint = "what has ended is kept"
		}
		failure.Message, failure.Hint = run.ID+": "+failure.Message, failure.Hint+"; to go on: nbkeel flow resume "+run.ID
		return nil, &failure
	}
	return at.report(ctx, run)
}

// handOver leaves a run to the cluster's workers. It is in the store, so it is not lost if Temporal is down.
func (at *backendCall) handOver(ctx context.Context, id string, l Detaching) error {
	if run, err := at.Store.Run(ctx, "", id); err == nil && run.Status != scheduler.Running {
		return nil
	}
	news := at.notify(ctx, id)
	if l.Detach {
		if news != "" {
			at.call.Warn(news)
		}
		return nil
	}
	at.call.Progress(cmp.Or(news, id+": with the cluster's workers"))
	return at.await(ctx, id, scheduler.Running)
}

// notify tells the cluster of a run, and returns why that will have to wait, if it will.
func (at *backendCall) notify(ctx context.Context, id string) string {
	if err := at.Cluster.Notify(ctx, id); err != nil {
		return id + " waits, as " + err.Error()
	}
	if at.runDriver == nil && !at.Cluster.HasWorkers(ctx) {
		return id + " waits for a worker; start one with: nbkeel worker"
	}
	return ""
}

// spawn hands a run to a process of its own, and waits until that has it.
func (at *backendCall) spawn(ctx context.Context, id string) error {
	ended, err := daemon.Spawn(at.ws.Root, at.call.Env, DriveArgument, id)
	for err == nil && !at.Store.Claimed(ctx, id) {
		select {
		case <-ended:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return err
}

// await returns when a run no longer has this status. A server's client waits no longer than for any call, as the run is its job.
func (at *backendCall) await(ctx context.Context, id string, while scheduler.Status) error {
	var enough <-chan time.Time
	if at.call.Person != "" {
		enough = time.After(op.Seconds(at.ws.Limits.CallSeconds))
	}
	written, stop := at.Store.Watch(id)
	defer stop()
	for {
		run, err := at.Store.Run(ctx, "", id)
		if err == nil && run.Status != while || err != nil && !fault.Is(err, fault.Unavailable) {
			return err
		}
		select {
		case <-written:
		case <-enough:
			return nil
		case <-time.After(engine.PollTime):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// actor is the caller as whom a run's cells act: the agent that started it, or else the flow itself. So
// rules hold for a flow, and it can do nothing that only a person may.
func (at *backendCall) actor(name string, setup store.Setup) op.Caller {
	return op.Caller{
		Dir: at.absolute(setup.Dir), Root: at.absolute(setup.Confined), Tenant: op.Tenant{Name: at.tenant,
			Under: at.ws.Root, Excluded: at.call.Tenant.Excluded},
		Agent: cmp.Or(setup.Agent, op.FlowAgent+textview.Shorten(name, 60)), Persona: setup.Persona, For: setup.For,
		Env: append(slices.Clone(at.call.Env), fmt.Sprintf("%s=%d", DepthVariable, setup.Depth+1)),
	}
}

func (at *backendCall) executor(j *engine.Journal) engine.Executor {
	actor := at.actor(j.Head.Name, j.Setup)
	actor.Client, actor.Tenant.Name, actor.Tenant.Excluded = j.Head.ID, j.Head.Workspace, nil
	if actor.Agent == at.call.Agent {
		actor.Chat = at.call.Chat
	}
	return func(ctx context.Context, task flow.Task) (flow.Outcome, error) {
		step := fmt.Sprintf("%s: %s (%s)", task.Run, task.Path, task.Type)
		if task.Attempt > 1 {
			step += fmt.Sprint(", attempt ", task.Attempt)
		}
		at.call.Progress(step)
		task.Tell = func(news string) { at.call.Progress(task.Run + ": " + task.Path + ": " + news) }
		caller := actor
		caller.FlowCell = op.FlowCell{ID: task.Run + "." + task.Path, Attempt: task.Attempt}
		if task.Budgeted {
			caller.Budget.Payer = engine.Payer(task)
			caller.Budget = op.NewBudget(caller.Budget.Payer, at.Account(caller))
		}
		if err := at.exclude(ctx, &caller, j.Setup); err != nil {
			return flow.Outcome{}, err
		}
		return at.Executor.Do(ctx, caller, task)
	}
}

// stalled reports whether a run has work to do and no process to do it.
func (at *backendCall) stalled(ctx context.Context, run store.Run) bool {
	return run.Status == scheduler.Running && at.Cluster == nil && !at.Store.Claimed(ctx, run.ID)
}

// DriveHere is the whole work of the process that DriveArgument starts.
func (s *Service) DriveHere(ctx context.Context, id string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	at, err := s.backendCall(ctx, &op.Call{Caller: op.Caller{Dir: dir, Env: os.Environ()}})
	if err != nil {
		return err
	}
	return engine.Drive(ctx, at.Store, id, at.executor)
}

// A runDriver drives the runs of a process that lives long.
type runDriver struct {
	ctx   context.Context
	at    *backendCall
	mu    sync.Mutex
	taken map[string]int // how often each run that is being driven has been asked for since it was last looked at
	all   sync.WaitGroup
}

// DriveRuns makes this process drive, until ctx ends, the runs that it starts and those of the caller's
// workspace that have lost their own. It must be called before any operation. wait returns once they are all let go.
func (s *Service) DriveRuns(ctx context.Context, caller op.Caller) (wait func(), err error) {
	at, err := s.backendCall(ctx, &op.Call{Caller: caller})
	if err != nil {
		return nil, err
	}
	r := &runDriver{ctx: ctx, at: at, taken: map[string]int{}}
	s.runDriver, s.Remote = r, nil
	r.all.Go(func() { at.retain(ctx) })
	if at.Cluster != nil {
		r.all.Go(func() { at.Cluster.Sweep(ctx) })
		return r.all.Wait, nil
	}
	r.all.Go(func() {
		for ctx.Err() == nil {
			runs, _ := at.Store.Runs(ctx, store.Filter{Status: scheduler.Running})
			for _, run := range runs {
				// One that was written a moment ago may be on its way to a driver.
				if time.Since(run.UpdatedAt) > time.Second && at.stalled(ctx, run) {
					r.take(at, run.ID)
				}
			}
			select {
			case <-ctx.Done():
			case <-time.After(2 * time.Second):
			}
		}
	})
	return r.all.Wait, nil
}

func (r *runDriver) take(where *backendCall, id string) {
	at := *where
	at.call = r.at.call // the run outlives the request
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.taken[id]++; r.taken[id] > 1 {
		return
	}
	r.all.Go(func() {
		for again := true; again; {
			if err := engine.Drive(r.ctx, at.Store, id, at.executor); err != nil && r.ctx.Err() == nil {
				slog.Error("a run stopped", "run", id, "error", err)
			}
			r.mu.Lock()
			if again, r.taken[id] = r.taken[id] > 1, 1; !again { // a gate may have been answered as it paused
				delete(r.taken, id)
			}
			r.mu.Unlock()
		}
	})
}

// remotely has a server do an operation. It waits for a run by asking, as no request should stay open for hours.
func remotely(ctx context.Context, client Client, name string, in, result any) error {
	l, waits := in.(interface{ detaching() *Detaching })
	if waits = waits && !l.detaching().Detach; waits {
		l.detaching().Detach = true
	}
	if err := client.Do(ctx, name, in, result); err != nil || !waits {
		return err
	}
	run := result.(interface{ run() *Run }).run()
	for id, pause := run.ID, 20*time.Millisecond; run.Status == scheduler.Running; pause = min(2*pause, time.Second) {
		*run = Run{}
		err := retry.Sleep(ctx, pause)
		if err == nil {
			err = client.Do(ctx, "flow status", &RunRef{id}, run)
		}
		if err != nil {
			failure := fault.From(err)
			return fault.New(failure.Code, "the wait for %s has ended: %s", id, failure.Message).
				Next("the run is still the server's; follow it with nbkeel flow status %s, or stop it with flow cancel", id)
		}
	}
	return nil
}
