package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
)

// TryFlags is embedded in the input of an operation that can be tried.
type TryFlags struct {
	Try bool `json:"try,omitempty" help:"run it, show what it would change, and keep nothing" tool:"run it, and keep nothing"`
}

// A declinedError ends a trial in the kernel itself that must be made again in a copy.
type declinedError struct{ why string }

func (e *declinedError) Error() string { return e.why }

// borrow returns the kernel itself for a trial, or nil if that is to have a copy.
func (t *turn) borrow(ctx context.Context, doc *document.Document, at *session.Point, result *Ran) *session.Session {
	borrowed := t.session.Borrow(ctx, at, doc.Workspace.Checkpoints)
	if borrowed != nil {
		result.Tried, result.Rewind = true, &Rewind{Way: "values", Text: "it ran in the kernel itself, which was then put back"}
	}
	return borrowed
}

// copyKernel opens a copy of the kernel for a trial. It returns nil if that is refused, and the result then says why.
func (t *turn) copyKernel(ctx context.Context, call *op.Call, at *session.Point, agreed bool, result *Ran) (*session.Session, error) {
	opened, route, err := t.session.Open(ctx, call, at, session.OpenOptions{Agreed: agreed, Copy: true})
	if err != nil {
		return nil, result.refuseFor(call, err)
	}
	result.Tried, result.Rewind = true, &Rewind{
		Way: route.Way(), Replayed: len(route.Replay), Text: "the copy of the kernel came " +
			strings.Replace(route.String(), "by a restart", "from a new kernel", 1),
	}
	if route.Way() != "checkpoint" {
		result.note(call, result.Rewind.Text)
	}
	// Nothing in it is worth waiting for, if the code ignores an interrupt.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, opened.Kill) })
	return opened, nil
}

// endTrial discards a trial's kernel, which may be nil. Its error says that the trial was declined, or has left something behind.
func endTrial(ctx context.Context, doc *document.Document, twin *session.Session) error {
	if twin == nil {
		return nil
	}
	if err := twin.Discard(ctx, doc); err != nil {
		return err
	}
	if why := twin.Declined(); why != "" {
		return &declinedError{why}
	}
	return nil
}

// inPlaceFirst makes a trial in the kernel itself and, if that is declined, again in a copy. One with a time limit has a
// copy at once, as code that ignores the limit gets its kernel killed.
func inPlaceFirst(call *op.Call, limit op.Duration, try func(inPlace bool) (*Ran, error)) (*Ran, error) {
	result, err := try(limit == 0)
	declined, is := errors.AsType[*declinedError](err)
	if !is {
		return result, err
	}
	note := "the trial needs a copy of the kernel, as " + declined.why
	call.Progress(note)
	if result, err = try(false); result != nil {
		result.Notes = append([]string{note}, result.Notes...)
	}
	return result, err
}

// openTwin gives the trial a kernel in place of any that it has, unless the result says why not.
func (r *run) openTwin(ctx context.Context, at *session.Point, inPlace bool) (err error) {
	old := r.twin
	if r.twin = nil; old != nil {
		if err := endTrial(ctx, r.doc, old); err != nil {
			return err
		}
	}
	if at == r.session.Point() {
		r.session.Checkpoint(ctx, r.doc.Workspace.Checkpoints)
	}
	if inPlace {
		if r.twin = r.borrow(ctx, r.doc, at, r.result); r.twin != nil {
			return nil
		}
	}
	if route := r.session.Timeline.Route(at); r.whatIf != nil && (route.Way() == "replay" || len(route.Repeats()) > 0) {
		at = r.session.Timeline.Root() // a plan from there runs only what is needed, and a replay would run everything
	}
	if r.twin, err = r.copyKernel(ctx, r.call, at, r.in.Yes, r.result); r.twin == nil || r.whatIf == nil || r.in.Yes {
		return err
	}
	return r.twin.Restrain(ctx, kernel.NoEffect)
}

// withSource puts the text to be tried into this run's own copy of the notebook.
func (r *run) withSource() error {
	switch {
	case r.in.Source == nil:
		return nil
	case !r.in.Try || len(r.in.Cells) != 1:
		return fault.New(fault.Usage, "a source is only for trying one cell").Next("name one cell and ask to try it, or edit the cell")
	}
	cell, err := r.doc.Find(string(r.in.Cells[0]))
	if err != nil {
		return err
	}
	if r.doc.Stamps.BeforeEdit(cell); r.whatIf != nil {
		r.whatIf.edited = cell
	}
	return cell.SetSource(*r.in.Source)
}

// try runs the cells, and keeps nothing.
func (r *run) try(ctx context.Context, plan freshness.Plan, before map[string]bool) error {
	if err := r.startKernel(ctx, ""); err != nil {
		return err
	}
	r.reload(ctx, r.session)
	at := r.session.Point()
	if r.back != nil {
		at = r.back.to
		r.result.note(r.call, "for the trial, the kernel goes "+r.back.where)
	}
	if plan.Restart != "" {
		at, r.mayStay = r.session.Timeline.Root(), false
	}
	var err error
	if r.whatIf != nil {
		err = r.tryUpdate(ctx, at)
	} else {
		err = r.tryNamed(ctx, at)
	}
	if err = cmp.Or(endTrial(ctx, r.doc, r.twin), err); r.result.Tried {
		r.result.judge(r.doc, before)
		r.result.Left = 0
	}
	return err
}

func (r *run) tryNamed(ctx context.Context, at *session.Point) error {
	err := r.openTwin(ctx, at, r.mayStay)
	if r.twin != nil {
		err = r.execute(ctx)
	}
	return err
}

func (r *Ran) noteOutside(what string, effects []string) {
	for _, effect := range effects {
		if line := what + ": " + effect; !slices.Contains(r.Irreversible, line) {
			r.Irreversible = append(r.Irreversible, line)
		}
	}
}

func renderIrreversible(p *textview.Page, effects []string) {
	if len(effects) > 0 {
		p.Line("this can't be taken back: %s", textview.List(effects))
	}
}
