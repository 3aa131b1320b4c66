package web

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/daemon"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/command/verify"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
)

const (
	taskLife = time.Hour              // how long what came of a task is kept
	taskWait = 300 * time.Millisecond // how long a form waits for it, which spares a quick one a second look
)

// A task is a run, a verify, an undo or a redo that somebody has begun on a notebook's page. It outlasts
// the request, and their page shows what came of the latest.
type task struct {
	ID, Do, Cell string // Do and Cell are the form's, with which it is sent again to give consent
	Saved        string // the file that it began on
	stop         context.CancelFunc
	ended        chan struct{}

	// Once it has ended:
	At       time.Time
	Failure  *fault.Error
	Question string
	Guarded  bool // the guard has refused it
	Said     string
	Warnings []string
	Verified *verify.Notebook
}

func (v *visit) taskKey() [3]string { return [3]string{v.Token, v.Folder, v.r.PathValue("path")} }

// task returns the visitor's latest on this notebook, or nil. One that is under way comes without its results.
func (v *visit) task() *task {
	kept, ok := v.app.tasks.Load(v.taskKey())
	if !ok {
		return nil
	}
	t := kept.(*task)
	select {
	case <-t.ended:
		return t
	default:
		return &task{ID: t.ID, Do: t.Do, stop: t.stop}
	}
}

// begin has an operation done as a task.
func (v *visit) begin(name string, input any) error {
	if err := v.Allow(v.app.server.Dispatcher.Registry.Get(name), input); err != nil {
		return err
	}
	t := &task{ID: rand.Text(), Do: v.field("do"), Cell: v.field("cell"), ended: make(chan struct{})}
	shown, err := do[*view.View](v, "view", &view.Input{Path: v.notebook(), Count: 1})
	if err != nil {
		return err
	}
	if bound := name == "undo" || name == "redo" || v.field("yes") != ""; bound && v.field("saved") != shown.Saved {
		return fault.New(fault.Conflict, "%s has changed since this page showed it", shown.Path).Next("look at it again, and then ask anew")
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(v.r.Context()))
	t.Saved, t.stop = shown.Saved, stop
	key, tasks := v.taskKey(), &v.app.tasks
	tasks.Store(key, t)
	go func() {
		defer stop()
		t.end(follow(ctx, v.Visitor, name, input))
		time.AfterFunc(taskLife, func() { tasks.CompareAndDelete(key, t) })
	}()
	select {
	case <-t.ended:
	case <-time.After(taskWait):
	}
	return nil
}

// follow waits for an operation through the daemon's job, which goes on if this server stops. Ending ctx interrupts it.
func follow(ctx context.Context, v *httpserver.Visitor, name string, input any) (op.Answer, error) {
	answer, err := v.Do(ctx, name, input, nil)
	for err == nil {
		pending, ok := answer.Result.(*daemon.Pending)
		if !ok {
			break
		}
		if ctx.Err() != nil {
			answer, err = v.Do(context.WithoutCancel(ctx), "wait", &daemon.WaitInput{Job: pending.Job, Cancel: true}, nil)
		} else {
			answer, err = v.Do(ctx, "wait", &daemon.WaitInput{Job: pending.Job}, nil)
		}
	}
	return answer, err
}

func (t *task) end(answer op.Answer, err error) {
	defer close(t.ended)
	if t.At, t.Warnings = time.Now(), answer.Warnings; err != nil {
		t.Failure = fault.From(err)
		return
	}
	switch result := answer.Result.(type) {
	case *run.Ran:
		t.Failure, t.Question, t.Guarded, t.Said = result.Error, result.Question, len(result.Objections) > 0, result.Summary()
		t.Warnings = append(t.Warnings, result.Warnings...)
		for _, finding := range result.Findings {
			t.Warnings = append(t.Warnings, finding.Text)
		}
	case *run.Undone:
		t.Failure, t.Question, t.Said = result.Error, result.Question, textOf(result)
	case *verify.Report:
		t.Verified = &result.Notebooks[0]
		t.Failure, t.Warnings = t.Verified.Error, append(t.Warnings, t.Verified.Warnings...)
	default:
		t.Said = textOf(result)
	}
}
