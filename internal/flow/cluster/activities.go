package cluster

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

const (
	lookTime    = 250 * time.Millisecond // how often a cell at work looks whether it is still wanted
	advanceTime = 2 * time.Second        // after which a row of cells with no I/O goes on in another activity
)

type activities struct {
	journals *engine.Cache
	name     string
	executor func(*engine.Journal) engine.Executor
	// working ends when a drain runs out. Cells run under it and not under their activity's context, so that an
	// outage of Temporal doesn't stop them.
	working context.Context
}

func (a *activities) advance(ctx context.Context, run string) (step, error) {
	s, err := a.step(ctx, run)
	return forHistory(run, s, err)
}

// step records how attempts ended, and what the scheduler does next.
func (a *activities) step(ctx context.Context, run string, ends ...scheduler.Entry) (s step, err error) {
	err = a.journals.Use(ctx, run, func(j *engine.Journal) (err error) {
		more := true
		for began := time.Now(); more && err == nil && time.Since(began) < advanceTime; ends = nil {
			more, err = j.Advance(ctx, ends...)
		}
		s = step{Seq: j.Seq(), Resting: j.Status() != scheduler.Running, Attempts: j.Attempts(), Wake: j.Wake()}
		if more {
			s.Wake = time.Now()
		}
		if err == nil {
			err = ctx.Err() // the scheduler may have been cut short
		}
		return err
	})
	return s, err
}

// forHistory keeps an error's text, which could hold anything, in the worker's log.
func forHistory(run string, s step, err error) (step, error) {
	switch {
	case err == nil:
		return s, nil
	case fault.Is(err, fault.NotFound): // it has been removed
		return step{Seq: 1 << 30, Resting: true}, nil
	}
	slog.Warn("a step will be tried again", "run", run, "error", err)
	return step{}, temporal.NewApplicationError("see the worker's log", string(fault.From(err).Code))
}

// attempt does a task once. Temporal repeats it when a worker falls silent, and the repeat finds the task
// taken: it records that attempt as lost, and the scheduler starts the next.
func (a *activities) attempt(ctx context.Context, j job) (step, error) {
	beating, stopBeating := context.WithCancel(a.working)
	defer stopBeating()
	go func() {
		for retry.Sleep(beating, lookTime) == nil {
			activity.RecordHeartbeat(ctx)
		}
	}()
	var work func(context.Context) scheduler.Entry
	var ends []scheduler.Entry
	taker := a.name + " " + rand.Text()[:8]
	err := a.persist(func(ctx context.Context) error {
		return a.journals.Use(ctx, j.Run, func(journal *engine.Journal) (err error) {
			work, ends, err = a.take(ctx, journal, j.Attempt, taker)
			return err
		})
	})
	if err == nil && work != nil {
		wanted, stop := context.WithCancelCause(a.working)
		go a.watch(wanted, j, stop)
		ends = append(ends, work(wanted))
		stop(nil)
	}
	var s step
	if err == nil {
		err = a.persist(func(ctx context.Context) (err error) {
			s, err = a.step(ctx, j.Run, ends...)
			return err
		})
	}
	return forHistory(j.Run, s, err)
}

// persist waits out an outage of the store, since to give up would lose what a cell has done.
func (a *activities) persist(do func(context.Context) error) error {
	for tries := 1; ; tries++ {
		err := do(context.WithoutCancel(a.working))
		if !fault.Is(err, fault.Unavailable) || retry.Sleep(a.working, retry.BackOff(min(tries, 3))) != nil {
			return err
		}
	}
}

// take claims an attempt and returns its work, or else the entry that ends it, if it needs one.
func (a *activities) take(ctx context.Context, j *engine.Journal, attempt scheduler.Attempt,
	taker string) (work func(context.Context) scheduler.Entry, ends []scheduler.Entry, err error) {
	err = j.Record(ctx, func() ([]scheduler.Entry, error) {
		task, wanted := j.Task(attempt)
		switch holder := j.Taker(attempt); {
		case !wanted:
			return nil, nil
		case holder != "" && holder != taker:
			ends = append(ends, engine.Lost(attempt))
			return nil, nil
		case j.Cancelled():
			ends = append(ends, engine.Stopped(attempt))
			return nil, nil
		}
		task.Run = j.Head.ID
		perform, limit := a.executor(j), j.Setup.Start.OutputMiB
		work = func(ctx context.Context) scheduler.Entry { return engine.Attempt(ctx, perform, task, limit) }
		return []scheduler.Entry{{Kind: scheduler.Taken, Path: attempt.Path, Attempt: attempt.Number, By: taker}}, nil
	})
	return work, ends, err
}

// watch stops a task whose run is cancelled, or which has been given up for lost.
func (a *activities) watch(ctx context.Context, j job, stop context.CancelCauseFunc) {
	for retry.Sleep(ctx, lookTime) == nil {
		_ = a.journals.Use(context.WithoutCancel(ctx), j.Run, func(journal *engine.Journal) error {
			_, err := journal.Refresh(context.WithoutCancel(ctx))
			if err == nil && journal.Cancelled() {
				stop(flow.ErrCancelled)
			} else if err == nil && journal.Taker(j.Attempt) == "" {
				stop(nil)
			}
			return err
		})
	}
}
