package chat

import (
	"context"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// jobs is the code that a chat's personas have started, which may outlast their turns.
type jobs struct {
	dispatcher *op.Dispatcher
	person     op.Caller
	root, chat string
}

// beginOf returns a time before anything was done in a chat.
func beginOf(messages []Message) time.Time {
	if len(messages) == 0 {
		return time.Now().Add(-time.Second)
	}
	return time.Unix(int64(messages[0].Time)-1, 0)
}

func (j jobs) request(arguments map[string]any) (r op.Request, err error) {
	r = j.dispatcher.Request("wait", nil, j.person)
	r.Input, err = r.Op.InputFrom(arguments)
	return r, err
}

// running returns the starts of those that have not ended, the newest first. A daemon that was killed logs no end, so it is asked too.
func (j jobs) running(since time.Time) (starts []audit.Record) {
	_ = audit.Newest(j.root, func(r audit.Record) bool {
		if r.Chat == j.chat && r.Result == audit.Started {
			starts = append(starts, r)
		}
		return !r.Time.Before(since)
	})
	return slices.DeleteFunc(starts, func(r audit.Record) bool {
		request, err := j.request(map[string]any{"job": r.Job, "timeout": 0.001})
		if err == nil {
			_, err = j.dispatcher.Peek(context.Background(), request)
		}
		return r.Job != "" && fault.Is(err, fault.NotFound)
	})
}

// interrupt goes by job, as the kernel may be running someone else's code. The newest goes first, so that
// none that waits for the kernel gets it.
func (j jobs) interrupt(ctx context.Context, running []audit.Record) {
	for _, r := range running {
		if request, err := j.request(map[string]any{"job": r.Job, "cancel": true, "timeout": 3}); err == nil {
			_, _ = j.dispatcher.Do(ctx, request) // what runs on is named
		}
	}
}

func filesOf(root string, records []audit.Record) (files []string) {
	for _, r := range records {
		for _, name := range r.Paths {
			files = append(files, audit.File(root, name))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func (t Transcript) jobs(d *op.Dispatcher, person op.Caller) (jobs, []audit.Record) {
	j := jobs{d, person, t.root, t.ID}
	if !slices.ContainsFunc(t.Messages, func(m Message) bool { return m.Metadata.Details != nil && m.Metadata.Details.Busy }) {
		return j, nil
	}
	return j, j.running(beginOf(t.Messages))
}

// Busy returns the notebooks in which code is still running that an ended turn has started.
func (t Transcript) Busy(d *op.Dispatcher, person op.Caller) []string {
	_, running := t.jobs(d, person)
	return filesOf(t.root, running)
}

// Interrupt interrupts that code.
func (t Transcript) Interrupt(ctx context.Context, d *op.Dispatcher, person op.Caller) {
	j, running := t.jobs(d, person)
	j.interrupt(ctx, running)
}
