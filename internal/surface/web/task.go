package web

import (
	"cmp"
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

// taskWait is how long a form waits for its task, which spares a quick one a second look.
const taskWait = 300 * time.Millisecond

// A task is a run, a verify, an undo, a redo or a restart that somebody has begun on a notebook's page. It outlasts
// the request, and their page shows what came of the latest.
type task struct {
	Do, Cell string // the form's, with which it is sent again to give consent
	id       string
	owner    string // the ID of their token
	ctx      context.Context
	stop     context.CancelFunc
	ended    chan struct{}

	// The queues' mutex guards the rest, until it has ended.
	started bool
	outcome
}

// An outcome is what came of a task.
type outcome struct {
	At          time.Time // zero until it has ended
	Failure     *fault.Error
	Question    string
	Guarded     bool // the guard has refused it
	Interrupted bool // of a verify, which then has no verdict
	Said        string
	Warnings    []string
	Verified    *verify.Notebook
	saved       string // the file that it began on
	ranCode     bool
}

func (v *visit) tasks() (taskList, error) {
	file, err := v.Caller.Resolve(v.notebook())
	return v.app.queues.list(file, v.Token), err
}

// begin has an operation done as a task, in its turn.
func (v *visit) begin(t *task, name string, input any) error {
	if err := v.allow(name, input); err != nil {
		return err
	}
	file, err := v.Caller.Resolve(v.notebook())
	if err != nil {
		return err
	}
	saved, err := v.savedFor(t)
	if err != nil {
		return err
	}
	t.id, t.owner, t.ended = rand.Text(), v.Token, make(chan struct{})
	t.ctx, t.stop = context.WithCancel(context.WithoutCancel(v.r.Context()))
	later := &visit{Visitor: v.Visitor, app: v.app, r: v.r.WithContext(t.ctx)} // the request will have been answered
	queued, err := v.app.queues.add(file, t, func(waited bool) outcome {
		var answer op.Answer
		var err error
		if waited {
			saved, err = later.savedFor(t)
			err = cmp.Or(later.Check(t.ctx), err)
		}
		if err == nil {
			answer, err = follow(t.ctx, later.Visitor, name, input)
		}
		o := t.outcomeOf(answer, err)
		o.saved = saved
		return o
	})
	if err == nil && !queued {
		select {
		case <-t.ended:
		case <-time.After(taskWait):
		}
	}
	return err
}

// savedFor returns the file that a task would begin on. An undo, a redo or a consent holds only for the one that the page showed.
func (v *visit) savedFor(t *task) (string, error) {
	shown, err := do[*view.View](v, "view", &view.Input{Path: v.notebook(), Count: 1})
	if err != nil {
		return "", err
	}
	if bound := t.Do == "undo" || t.Do == "redo" || v.consent().Yes; bound && v.field("saved") != shown.Saved {
		return "", changedSince(shown)
	}
	return shown.Saved, nil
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

func (t *task) outcomeOf(answer op.Answer, err error) outcome {
	o := outcome{Warnings: answer.Warnings}
	if err != nil {
		o.Failure, answer.Result = failureOf(err), nil
	}
	switch result := answer.Result.(type) {
	case nil:
	case *run.Ran:
		o.Failure, o.Question, o.Guarded, o.Said = result.Error, result.Question, len(result.Objections) > 0, result.Summary()
		o.Warnings, o.ranCode = append(o.Warnings, result.Warnings...), len(result.Ran) > 0
		for _, finding := range result.Findings {
			o.Warnings = append(o.Warnings, finding.Text)
		}
	case *run.Undone:
		o.Failure, o.Question, o.Said = result.Error, result.Question, textOf(result)
	case *verify.Report:
		o.Verified, o.ranCode = &result.Notebooks[0], true
		o.Failure, o.Warnings = o.Verified.Error, append(o.Warnings, o.Verified.Warnings...)
	default:
		o.Said = textOf(result)
	}
	switch {
	case t.Do == "verify" && t.ctx.Err() != nil && (o.Verified == nil || o.Verified.Verdict == verify.Incomplete):
		return outcome{Interrupted: true, ranCode: true}
	case t.Do == "restart" && fault.Is(err, fault.Refused):
		o.Question = "Restart all the same?"
	case t.Do == "restart" && err == nil:
		o.Said = "The kernel is restarted, and holds no variables."
	}
	return o
}
