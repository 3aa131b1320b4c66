package op

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// A Request asks for one operation.
type Request struct {
	Op     *Op
	Input  any // from Op.NewInput
	Caller Caller
	Events func(Event) // may be nil
	// Patience is how long the caller waits before it takes a job in place of the result; nil is for ever.
	Patience *time.Duration
}

// An Answer is a result, and the job that made it if the daemon did.
type Answer struct {
	Result   Result
	Job      string
	Warnings []string // of what the operation met on its way, whatever that was asked to do
}

// JSON returns the result, with the warnings added to any of its own.
func (a Answer) JSON() any {
	if len(a.Warnings) == 0 {
		return a.Result
	}
	text, err := json.Marshal(a.Result)
	var fields map[string]json.RawMessage
	if err != nil || json.Unmarshal(text, &fields) != nil {
		return a.Result
	}
	var own []string
	_ = json.Unmarshal(fields["warnings"], &own)
	fields["warnings"], _ = json.Marshal(append(own, a.Warnings...))
	return fields
}

// ErrNoDaemon is what a Dispatcher's Remote returns when there is no daemon and it may not start one.
var ErrNoDaemon = errors.New("the daemon is not running")

// A Dispatcher is the one way from a surface to an operation. What must hold for every operation on
// every surface belongs in Do.
type Dispatcher struct {
	Registry Registry
	Remote   func(ctx context.Context, request Request, start bool) (Answer, error)
	Gate     Gate // for agents' calls
}

// Do validates a request, takes an agent's through the gate, and has it done in the operation's place,
// where it is also recorded.
func (d *Dispatcher) Do(ctx context.Context, request Request) (answer Answer, err error) {
	secret.Refresh()
	defer redact(&answer, &err)
	return d.do(ctx, request.hidden())
}

func (d *Dispatcher) do(ctx context.Context, request Request) (Answer, error) {
	if err := cmp.Or(request.Caller.Tenant.AllowTrail(request.Op, request.Caller.Root), request.Caller.validate(request.Input)); fault.Is(err, fault.Refused) && request.Caller.Agent != "" {
		request.Input = request.Op.NewInput() // its paths are not fit to be looked at
		return request.turnAway(nil, err)
	} else if err != nil {
		return Answer{}, err
	}
	if request.Caller.Agent == "" {
		return d.route(ctx, request)
	}
	began := time.Now()
	waiting, err := d.Gate(ctx, &request)
	if waiting != nil || err != nil {
		return request.turnAway(waiting, err)
	}
	if request.Patience != nil { // it is for the whole call, and the wait for a person has used some
		request.Patience = new(max(*request.Patience-time.Since(began), 0))
	}
	if err := request.Caller.validate(request.Input); err != nil { // a person may have edited it
		return Answer{}, err
	}
	answer, err := d.route(ctx, request)
	if request.Caller.Permit.Decision == "edited" {
		edited, _ := json.Marshal(request.Input)
		answer.Warnings = append(answer.Warnings, fmt.Sprintf("%s changed this call before allowing it, to: %s", request.Caller.Permit.By, textview.Clip(string(edited), 1000, "")))
	}
	return answer, err
}

func (d *Dispatcher) route(ctx context.Context, request Request) (Answer, error) {
	if in, ok := request.Input.(interface{ detached() bool }); ok && in.detached() {
		request.Patience = new(time.Duration(0))
	}
	place := request.Op.Place
	if in, ok := request.Input.(interface{ NeedsDaemon(*Caller) bool }); ok && request.Patience == nil && !in.NeedsDaemon(&request.Caller) {
		place = Here
	}
	var answer Answer
	var err error
	if place == Here || place == NearRooms {
		answer, err = d.nearRooms(ctx, request)
	} else {
		answer, err = d.Remote(ctx, request, place != DaemonIfRunning)
		if in, ok := request.Input.(daemonStarter); ok && errors.Is(err, ErrNoDaemon) && in.StartsDaemon(ctx, &request.Caller) {
			answer, err = d.Remote(ctx, request, true)
		}
	}
	if !errors.Is(err, ErrNoDaemon) {
		return answer, err
	}
	return request.Handle(ctx)
}

// A daemonStarter is the input of a DaemonIfRunning operation that may have work for a new daemon.
type daemonStarter interface {
	StartsDaemon(context.Context, *Caller) bool
}

// Handle runs the handler in this process. Only Do, and the daemon on its behalf, call it.
func (r Request) Handle(ctx context.Context) (answer Answer, err error) {
	secret.Refresh() // the daemon has not been through Do
	r.Caller.begin(r.Op)
	if r.Op.Effect == Write { // a run's outputs are saved even after an interrupt
		r.Caller.waiting = ctx
	}
	r.recordStart()
	defer r.recordEnd(&answer, &err)
	defer func() {
		if p := recover(); p != nil { // one operation's bug must not end a server, or the kernels that it keeps
			err = fmt.Errorf("%s: %v", r.Op.Name, p)
		}
	}()
	defer r.Caller.begun.Store(true)
	defer r.Caller.ended.Store(true)
	defer redact(&answer, &err)
	if !r.Caller.Foreseeing {
		defer r.Caller.reader.Close()
	}
	answer.Result, err = r.Op.handle(ctx, &Call{Caller: r.Caller, events: redacting(r.Events)}, r.Input)
	if answer.Warnings = r.Caller.warnings.all(); err != nil && len(answer.Warnings) > 0 {
		failure := *fault.From(err) // a warning may well be the cause
		failure.Hint += "\nwarning: " + strings.Join(answer.Warnings, "\nwarning: ")
		err = &failure
	}
	return answer, err
}

// Limits returns the limits that hold for a caller's results. A fault in the settings is left for
// the operation to report.
func (c *Caller) Limits() workspace.Limits {
	ws, _ := workspace.Find(cmp.Or(c.Root, c.Dir))
	return ws.Limits
}

// Render lays an answer out for the caller. Text that can be paged is; other text is whole for a
// shell, and clipped for a tool.
func (r Request) Render(answer Answer, streamed bool) (*textview.Page, error) {
	p := &textview.Page{Audience: r.Caller.Audience, Streamed: streamed}
	for _, warning := range answer.Warnings {
		p.Aside("warning: " + warning)
	}
	answer.Result = redactedText{answer.Result}
	budget := r.Caller.Limits().ResultTokens
	in, pages := r.Input.(interface{ paging() *Paging })
	switch {
	case pages && in.paging().All:
		answer.Result.Render(p)
	case pages && (answer.Job == "" || in.paging().Page != 0):
		if answer.Job == "" {
			p.Budget = budget
		}
		answer.Result.Render(p)
		p.Budget = budget
		return p, p.Turn(cmp.Or(in.paging().Page, 1))
	case r.Caller.Audience == textview.Tools:
		if p.Budget = budget; answer.Job != "" {
			p.More = fmt.Sprintf("; kernel_wait(job=%q, page=1) pages through it all", answer.Job)
		}
		answer.Result.Render(p)
		p.Fit()
	default:
		answer.Result.Render(p)
	}
	return p, nil
}
