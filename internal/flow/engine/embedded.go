package engine

import (
	"context"
	"os"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

// PollTime is how often a waiter looks for what other processes have written.
const PollTime = 100 * time.Millisecond

// Drive sees a run through until it ends or waits for a person: itself, or by waiting for the process
// that is at it, and taking over if that dies. When ctx ends, the run is left for another to go on with.
func Drive(ctx context.Context, s *store.Store, id string, executor func(*Journal) Executor) error {
	for {
		run, err := s.Run(ctx, "", id)
		if err != nil || run.Status != scheduler.Running {
			return err
		}
		release, err := s.Claim(ctx, id)
		if err != nil {
			return err
		}
		if release != nil {
			defer release()
			j, err := Open(ctx, s, run.Head)
			if err != nil {
				return err
			}
			return drive(ctx, j, executor(j))
		}
		if err := retry.Sleep(ctx, PollTime); err != nil {
			return err
		}
	}
}

func drive(ctx context.Context, j *Journal, perform Executor) (err error) {
	ends, rescued := j.leftOpen()
	work, stop := context.WithCancelCause(ctx)
	ended, underWay := make(chan scheduler.Entry), map[scheduler.Attempt]bool{}
	refused := false // the store failed
	defer func() {
		stop(nil)
		for range len(underWay) {
			ends = append(ends, <-ended)
		}
		if len(ends) > 0 && ctx.Err() != nil && !refused {
			refused = j.Record(ctx, func() ([]scheduler.Entry, error) { return ends, nil }) != nil
		}
		if refused {
			j.rescue(ends)
		}
	}()
	written, unwatch := j.store.Watch(j.Head.ID)
	defer unwatch()
	for ctx.Err() == nil {
		more, err := j.Advance(ctx, ends...)
		if refused = err != nil; refused {
			return err
		}
		for _, path := range rescued {
			_ = os.Remove(path)
		}
		if ends, rescued = nil, nil; j.Status() != scheduler.Running {
			return nil
		}
		select {
		case <-written: // its own write; that of another just after it is found by the next write or poll
		default:
		}
		if j.Cancelled() {
			stop(flow.ErrCancelled)
		}
		for _, a := range j.Attempts() {
			if underWay[a] {
				continue
			}
			task, _ := j.Task(a)
			task.Run, underWay[a] = j.Head.ID, true
			go func() { ended <- Attempt(work, perform, task, j.Setup.Start.OutputMiB) }()
		}
		for !more && ctx.Err() == nil {
			select {
			case end := <-ended:
				delete(underWay, scheduler.Attempt{Path: end.Path, Number: end.Attempt})
				ends, more = append(ends, end), true
				continue
			case <-written:
			case <-time.After(PollTime):
			case <-ctx.Done():
			}
			news, err := j.Refresh(context.WithoutCancel(ctx))
			if refused = err != nil; refused {
				return err
			}
			wake := j.Wake()
			more = len(news) > 0 || !wake.IsZero() && time.Now().After(wake)
		}
	}
	return ctx.Err()
}
