// Package engine drives runs: it joins the scheduler to the store, and has the tasks done.
//
// A run is its journal. Every writer first reads what it has missed, in the transaction that adds its own entries, so a
// driver, an answer and a cancel need no other channel. Cells with no I/O share a write, as nobody can tell if a crash repeats
// them.
package engine

import (
	"context"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/monitoring"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

// A Journal is a run's state, kept in step with the store. It is not for several goroutines at once, and
// must be opened again after an error, as its state may then be ahead of the store.
type Journal struct {
	*scheduler.Machine
	Head  store.Head
	Setup store.Setup
	Graph *flow.Graph

	store *store.Store
	seen  int
}

// Open reads a run in order to drive it or add to it.
func Open(ctx context.Context, s *store.Store, head store.Head) (*Journal, error) {
	var past *scheduler.Past
	if head.ReplayOf != "" {
		original, err := s.Run(ctx, "", head.ReplayOf)
		if err == nil {
			var j *Journal
			if j, err = Read(ctx, s, original.Head); err == nil {
				past = j.Past()
			}
		}
		if err != nil && !fault.Is(err, fault.NotFound) { // with the original gone, there is only nothing to reuse
			return nil, err
		}
	}
	return load(ctx, s, head, past)
}

// Read reads a run in order to look at it.
func Read(ctx context.Context, s *store.Store, head store.Head) (*Journal, error) {
	return load(ctx, s, head, nil)
}

func load(ctx context.Context, s *store.Store, head store.Head, past *scheduler.Past) (_ *Journal, err error) {
	j := &Journal{Head: head, store: s}
	if j.Setup, err = s.Setup(ctx, head.ID); err != nil {
		return nil, err
	}
	if j.Graph, err = flow.Parse(head.Name, j.Setup.Definition, 0); err != nil {
		return nil, err
	}
	j.Machine = scheduler.New(j.Graph, j.Setup.Start, past)
	_, err = j.Refresh(ctx)
	return j, err
}

// Seq returns how many entries it has taken in.
func (j *Journal) Seq() int { return j.seen }

// Refresh takes in what others have written, and returns it.
func (j *Journal) Refresh(ctx context.Context) ([]scheduler.Entry, error) {
	entries, err := j.store.Entries(ctx, j.Head.ID, j.seen)
	if err != nil {
		return nil, err
	}
	return entries, j.apply(entries...)
}

func (j *Journal) apply(entries ...scheduler.Entry) error {
	for _, e := range entries {
		if err := j.Apply(e); err != nil {
			return fault.New(fault.IO, "run %s can't be read: %v", j.Head.ID, err).Next("upgrade nbkeel, or run the flow again")
		}
		j.seen++
	}
	return nil
}

// Record adds the entries that decide returns, which sees the run as it stands and with no other writer at work.
func (j *Journal) Record(ctx context.Context, decide func() ([]scheduler.Entry, error)) error {
	_, err := j.extend(ctx, decide, false)
	return err
}

// Advance records how attempts ended, and then the scheduler's next steps. more is true if it stopped to let other writers in.
func (j *Journal) Advance(ctx context.Context, ends ...scheduler.Entry) (more bool, err error) {
	return j.extend(ctx, func() ([]scheduler.Entry, error) { return ends, nil }, true)
}

// Cells that do no I/O can't be seen to be repeated, so a row of them shares one write to the disk.
const batchTime = 50 * time.Millisecond

func (j *Journal) extend(ctx context.Context, decide func() ([]scheduler.Entry, error), step bool) (more bool, err error) {
	// What a task gave is written even if the caller is leaving.
	err = j.store.Extend(context.WithoutCancel(ctx), j.Head.ID, j.seen, func(unseen []scheduler.Entry) (x store.Extension, err error) {
		if err = j.apply(unseen...); err == nil {
			x.Entries, err = decide()
		}
		for i := range x.Entries {
			if x.Entries[i].Time.IsZero() {
				x.Entries[i].Time = time.Now().UTC()
			}
		}
		if err == nil {
			err = j.apply(x.Entries...)
		}
		for began := time.Now(); step && err == nil && !more; more = time.Since(began) > batchTime {
			e := j.Next(ctx, time.Now().UTC())
			if e == nil {
				break
			}
			x.Entries, err = append(x.Entries, *e), j.apply(*e)
		}
		x.Status, x.Gates, x.Usage = j.Status(), j.GatesWaiting(), j.Usage()
		return x, err
	})
	return more, err
}

// Lost is the entry for an attempt whose process went away.
func Lost(a scheduler.Attempt) scheduler.Entry {
	return scheduler.Entry{
		Kind: scheduler.Failed, Path: a.Path, Attempt: a.Number, Lost: true,
		Error: fault.New(fault.Died, "the process that ran it ended first").
			Next("check that the cell does not use up the machine's memory, and resume the run"),
	}
}

// Stopped is the entry for an attempt that was told to stop, which is no failure of its cell.
func Stopped(a scheduler.Attempt) scheduler.Entry {
	e := Lost(a)
	e.Error = fault.New(fault.Interrupted, "it was stopped").Next("resume the run")
	return e
}

// An Executor does a task of a run.
type Executor func(context.Context, flow.Task) (flow.Outcome, error)

// Attempt has a task done within its time, and returns the entry for how it ended, with no credential in it.
// An attempt that is stopped through ctx doesn't count as a failure of its cell.
func Attempt(ctx context.Context, perform Executor, task flow.Task, outputMiB int) (e scheduler.Entry) {
	ended := monitoring.Attempt(task)
	defer func() { ended(e) }()
	bounded := ctx
	if task.Timeout > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, task.Timeout)
		defer cancel()
	}
	outcome, err := safely(bounded, perform, task)
	e = scheduler.Entry{Kind: scheduler.Failed, Time: time.Now().UTC(), Path: task.Path, Attempt: task.Attempt, Log: outcome.Log, Usage: outcome.Usage}
	switch {
	case err != nil && ctx.Err() != nil:
		e.Lost, e.Error = true, Stopped(scheduler.Attempt{}).Error
	case err != nil && bounded.Err() != nil:
		e.Error = fault.New(fault.Limit, "it timed out after %v", task.Timeout).Next("raise the cell's timeout")
	case err != nil:
		e.Error = fault.From(err)
	case len(outcome.Output) > outputMiB<<20:
		e.Error = fault.New(fault.Limit, "its output is over the limit of %d MiB", outputMiB).
			Next("pass a file's name instead, or raise limits.output_mib in nbkeel.toml")
	default:
		e.Kind, e.Output, e.Unread = scheduler.Done, flow.Encode(flow.Value(outcome.Output)), outcome.Unread
		e.Evidence, e.From = outcome.Evidence, outcome.From
	}
	return secret.RedactAll(secret.Current(), e)
}

// safely keeps one cell's bug from ending a server.
func safely(ctx context.Context, perform Executor, task flow.Task) (outcome flow.Outcome, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fault.New(fault.Internal, "%v", p).Next("report it with this message")
		}
	}()
	return perform(ctx, task)
}
