package op

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/budget"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/document/history"
)

// A Request asks for one operation.
type Request struct {
	Op     *Op
	Input  any // from Op.NewInput
	Caller Caller
	Events func(Event) // may be nil
	// MaxWait is how long the caller waits before it takes a job in place of the result; nil is for ever.
	MaxWait *time.Duration

	// The dispatcher and the daemon set these.
	Permit Permit
	Peek   bool   // as in Call
	Job    string // the ID of the daemon's job that does it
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

// ErrNoDaemon is what a Dispatcher's Daemon returns for work that belongs in this process.
var ErrNoDaemon = errors.New("the daemon is not running")

// A Dispatcher is the one way from a surface to an operation. What must hold for every operation on
// every surface belongs in Do.
type Dispatcher struct {
	Registry Registry
	// Approve decides on an agent's request, and may change its Input and set its Permit. A result says
	// that it still waits for a person.
	Approve func(context.Context, *Request) (waiting Result, err error)
	Log     Log
	// Daemon has a request done in the daemon, or returns ErrNoDaemon. Without it, all are done here.
	Daemon func(context.Context, Request) (Answer, error)
	// Account finds what pays for a caller's Budget. It may be nil.
	Account func(Caller) budget.Account
	Python  PythonFinder // may be nil
}

// A Log records calls. The action is "" for one that was refused or waits.
type Log interface {
	Began(r Request, action string) error
	Ended(r Request, action string, result Result, err error) error
}

// Request returns a request for the operation with that name.
func (d *Dispatcher) Request(name string, input any, caller Caller) Request {
	return Request{Op: d.Registry.Get(name), Input: input, Caller: caller}
}

// Do validates a request, applies the approval rules to an agent's, and has it done in the operation's place,
// where it is also recorded.
func (d *Dispatcher) Do(ctx context.Context, request Request) (answer Answer, err error) {
	secret.Refresh()
	defer redact(&answer, &err)
	warning, err := checkSandbox(request)
	if err != nil {
		return answer, err
	}
	if answer, err = d.do(ctx, request.hidden()); warning != "" {
		answer.Warnings = append(answer.Warnings, warning)
	}
	return answer, err
}

func (d *Dispatcher) do(ctx context.Context, request Request) (Answer, error) {
	if err := cmp.Or(request.Caller.Tenant.AllowAuditLog(request.Op, request.Caller.Root), request.Caller.validate(request.Input)); fault.Is(err,
		fault.Refused) && request.Caller.Agent != "" {
		request.Input = request.Op.NewInput() // its paths are not fit to be looked at
		return d.turnAway(request, nil, err)
	} else if err != nil {
		return Answer{}, err
	}
	if request.Caller.Agent == "" {
		return d.route(ctx, request)
	}
	began := time.Now()
	waiting, err := d.Approve(ctx, &request)
	if waiting != nil || err != nil {
		return d.turnAway(request, waiting, err)
	}
	if request.MaxWait != nil { // it is for the whole call, and the wait for a person has used some
		request.MaxWait = new(max(*request.MaxWait-time.Since(began), 0))
	}
	if err := request.Caller.validate(request.Input); err != nil { // a person may have edited it
		return Answer{}, err
	}
	answer, err := d.route(ctx, request)
	if request.Permit.Decision == "edited" {
		edited, _ := json.Marshal(request.Input)
		answer.Warnings = append(answer.Warnings,
			fmt.Sprintf("%s changed this call before allowing it, to: %s", request.Permit.By, textview.Clip(string(edited), 1000, "")))
	}
	return answer, err
}

func (d *Dispatcher) route(ctx context.Context, request Request) (Answer, error) {
	if in, ok := request.Input.(interface{ detached() bool }); ok && in.detached() {
		request.MaxWait = new(time.Duration(0))
	}
	if d.Daemon != nil {
		if answer, err := d.Daemon(ctx, request); !errors.Is(err, ErrNoDaemon) {
			return answer, err
		}
	}
	return d.Handle(ctx, request)
}

// Peek does a request that changes nothing, for nbkeel's own use. It needs no approval, and is not logged.
func (d *Dispatcher) Peek(ctx context.Context, request Request) (Result, error) {
	request.Peek, request.Events = true, nil
	answer, err := d.route(ctx, request)
	return answer.Result, err
}

// NewCall readies a request for its handler.
func (d *Dispatcher) NewCall(r Request) *Call {
	c := &Call{
		Caller: r.Caller, Permit: r.Permit, Peek: r.Peek,
		events: redacting(r.Events), python: d.Python, begun: new(atomic.Bool), warnings: &warnings{},
	}
	// A kernel outlives the call and runs everybody's code, so the environment no longer names the agent.
	c.Env = slices.DeleteFunc(slices.Clone(c.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return Identifies(name)
	})
	if c.Budget.Payer != "" && d.Account != nil {
		c.Budget.account = d.Account(c.Caller)
	}
	c.Budget.ended = new(atomic.Bool)
	c.ref.Action, c.ref.Check = history.NewAction(r.Op.Name, c.Who()), r.Permit.checker(r.Op.Effect, c.begun)
	if c.Agent != "" {
		c.ref.Reader = &document.Reader{Key: c.Agent + " " + c.Client}
	}
	return c
}

// Handle runs the handler in this process. Only Do, and the daemon on its behalf, call it.
func (d *Dispatcher) Handle(ctx context.Context, r Request) (answer Answer, err error) {
	secret.Refresh() // the daemon has not been through Do
	call := d.NewCall(r)
	if r.Op.Effect == Write { // a run's outputs are saved even after an interrupt
		call.ref.Waiting = ctx
	}
	if !r.Peek && !r.Op.LogsItself {
		_ = d.Log.Began(r, call.ActionID()) // the end warns of a failure
		defer d.logEnd(r, call.ActionID(), &answer, &err)
	}
	defer func() {
		if p := recover(); p != nil { // one operation's bug must not end a server, or the kernels that it keeps
			err = fmt.Errorf("%s: %v", r.Op.Name, p)
		}
	}()
	defer call.begun.Store(true)
	defer call.Budget.ended.Store(true)
	defer redact(&answer, &err)
	if !r.Peek {
		defer call.ref.Reader.Close()
	}
	answer.Result, err = r.Op.handle(ctx, call, r.Input)
	if answer.Warnings = call.warnings.all(); err != nil && len(answer.Warnings) > 0 {
		err = withWarnings(err, answer.Warnings...) // one may well be the cause
	}
	return answer, err
}

func withWarnings(err error, warnings ...string) error {
	failure := *fault.From(err)
	failure.Hint += "\nwarning: " + strings.Join(warnings, "\nwarning: ")
	return &failure
}

// logEnd warns in the answer or the error if the log can't be written.
func (d *Dispatcher) logEnd(r Request, action string, answer *Answer, err *error) {
	switch failure := d.Log.Ended(r, action, answer.Result, *err); {
	case failure == nil:
	case *err == nil:
		answer.Warnings = append(answer.Warnings, fault.From(failure).Text())
	default:
		*err = withWarnings(*err, fault.From(failure).Text())
	}
}

// turnAway logs an agent's call that does not reach its handler: it waits, or has failed.
func (d *Dispatcher) turnAway(r Request, waiting Result, err error) (Answer, error) {
	answer := Answer{Result: waiting}
	d.logEnd(r, "", &answer, &err)
	return answer, err
}
