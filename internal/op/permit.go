package op

import (
	"context"
	"sync/atomic"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/document"
)

// A Permit says why an agent's call may go on. A person's call has the zero Permit.
type Permit struct {
	Decision string // "default", "rule", "grant", "approved" or "edited"; "denied" if it may not
	Approval string // the ID of what a person answered
	By       string // that person
	// Sums has, by file, document.Sum of Cells as the person saw them.
	Sums  map[string]string
	Cells []string
}

// A Gate decides on a request, and may change its input and set its caller's Permit. A result says
// that it still waits for a person.
type Gate func(context.Context, *Request) (waiting Result, err error)

// checker holds a call to what was approved, up to the moment at which it takes effect. Others may
// change the notebook between the approval and the call's turn.
func (p Permit) checker(effect Effect, begun *atomic.Bool) func(*document.Document, bool) error {
	return func(doc *document.Document, writing bool) error {
		sum, bound := p.Sums[doc.File()]
		if !bound || writing != (effect == Write) || begun.Load() || doc.Sum(p.Cells) == sum {
			return nil
		}
		return fault.New(fault.Conflict, "%s has changed since this was approved", doc.Name).Next("make the call again, so that a person can see it as it is now")
	}
}

// Rehearse makes the edits of a request on a copy, which it returns beside the notebook as it is. The
// operation must do all its writing through Update.
func (r Request) Rehearse(ctx context.Context) (before, after *document.Document, err error) {
	r.Caller.rehearse = func(b, a *document.Document) { before, after = b, a }
	r.Caller.begin(r.Op)
	if _, err = r.Op.handle(ctx, &Call{Caller: r.Caller}, r.Input); err != nil {
		r.Caller.reader.Close() // a conflict shows the agent a cell
	}
	return before, after, err
}

// Foresee has a request that changes nothing done for nbkeel's own use: it is neither gated nor recorded.
func (d *Dispatcher) Foresee(ctx context.Context, request Request) (Result, error) {
	request.Caller.Foreseeing, request.Events = true, nil
	answer, err := d.route(ctx, request)
	return answer.Result, err
}
