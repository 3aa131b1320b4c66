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

// checker holds a call to what was approved, up to the moment at which it takes effect. Others may
// change the notebook between the approval and the call's turn.
func (p Permit) checker(effect Effect, begun *atomic.Bool) func(*document.Document, bool) error {
	return func(doc *document.Document, writing bool) error {
		sum, bound := p.Sums[doc.File()]
		if !bound || writing != (effect == Write) || begun.Load() || doc.Sum(p.Cells) == sum {
			return nil
		}
		return fault.New(fault.Conflict, "%s has changed since this was approved", doc.Name).
			Next("make the call again, so that a person can see it as it is now")
	}
}

// DryRun makes the edits of a request on a copy, which it returns beside the notebook as it is. It is for an
// operation with EditsCells.
func (d *Dispatcher) DryRun(ctx context.Context, r Request) (before, after *document.Document, err error) {
	r.Events = nil
	call := d.NewCall(r)
	call.ref.DryRun = func(b, a *document.Document) { before, after = b, a }
	if _, err = r.Op.handle(ctx, call, r.Input); err != nil {
		call.ref.Reader.Close() // a conflict shows the agent a cell
	}
	return before, after, err
}
