package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
)

// TryFlags is embedded in the input of an operation that can be tried.
type TryFlags struct {
	Try bool `json:"try,omitempty" help:"run it in a copy of the kernel, show what it would change, and keep nothing" tool:"run in a copy of the kernel, and keep nothing"`
}

// twin opens a copy of the kernel for a trial. It returns nil if that is refused, and the
// result then says why. The caller kills the copy.
func (t *turn) twin(ctx context.Context, call *op.Call, doc *document.Document, at *session.Point, agreed bool, result *Ran) (*session.Session, error) {
	if at == t.session.Point() {
		t.session.Checkpoint(ctx, doc.Workspace.Checkpoints)
	}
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
	r.doc.Stamps.BeforeEdit(cell)
	return cell.SetSource(*r.in.Source)
}

// try runs the cells in a copy of the kernel, and saves nothing.
func (r *run) try(ctx context.Context, plan freshness.Plan, before map[string]bool) error {
	if err := r.startKernel(ctx, ""); err != nil {
		return err
	}
	at := r.session.Point()
	if r.back != nil {
		at = r.back.to
		r.result.note(r.call, "the copy of the kernel goes "+r.back.where)
	}
	if plan.Restart != "" {
		at = r.session.Timeline.Root()
	}
	var err error
	if r.whatIf != nil {
		err = r.tryUpdate(ctx, at)
	} else {
		err = r.tryNamed(ctx, at)
	}
	if r.result.Tried {
		r.result.judge(r.doc, before)
		r.result.Left = 0
	}
	return err
}

func (r *run) tryNamed(ctx context.Context, at *session.Point) error {
	twin, err := r.twin(ctx, r.call, r.doc, at, r.in.Yes, r.result)
	if twin != nil {
		defer twin.Kill()
		r.runIn(ctx, twin, r.planAsNamed().Steps, always)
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
