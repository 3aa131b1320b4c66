package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
)

// keptSpans is how many of the latest runs can be undone in the kernel as well as in the file.
const keptSpans = 200

// A span is the kernel's state before and after one action.
type span struct {
	action        string
	before, after *session.Point
	unpin         func()
}

// beginSpan notes the state that an undo of this action goes back to. Its result ends the span.
func (t *turn) beginSpan(action string) (end func()) {
	timeline, before := t.session.Timeline, t.session.Point()
	unpinBefore := timeline.Pin(before)
	return func() {
		if t.session == nil || t.session.Timeline != timeline || t.session.Point() == before {
			unpinBefore()
			return
		}
		unpinAfter := timeline.Pin(t.session.Point())
		t.change(func() {
			t.spans = append(t.spans, span{action, before, t.session.Point(), func() { unpinBefore(); unpinAfter() }})
			if len(t.spans) > keptSpans {
				t.spans[0].unpin()
				t.spans = t.spans[1:]
			}
		})
	}
}

// A Rewind tells that the kernel was taken to another state, and how.
type Rewind struct {
	Way      string `json:"way"`      // values, checkpoint or replay
	Replayed int    `json:"replayed"` // how many steps ran again on the way
	Text     string `json:"text"`
}

func newRewind(route session.Route, to string) *Rewind {
	return &Rewind{Way: route.Way(), Replayed: len(route.Replay), Text: "the kernel went " + to + ", " + route.String()}
}

// swap makes an opened session the notebook's. The old kernel holds nothing outside itself by now. It is
// killed and not stopped, as its exit handlers would clear away files that the new one still has.
func (t *turn) swap(ctx context.Context, opened *session.Session, doc *document.Document) {
	t.saveLate()
	old := t.session
	if opened == old {
		old.Detach()
		return
	}
	old.Checkpoint(ctx, doc.Workspace.Checkpoints) // the way forward again
	t.change(func() { t.session = opened })
	old.AwaitPulls()
	if old.Kill(); t.isShared() {
		opened.TakeOver(old)
		t.follow()
	}
}

// restartShared restarts a person's kernel, which must have been agreed to.
func (t *turn) restartShared(ctx context.Context, call *op.Call, doc *document.Document) error {
	opened, _, err := t.session.Open(ctx, call, t.session.Timeline.Root(), session.OpenOptions{Agreed: true, Anew: true})
	if err == nil {
		t.swap(ctx, opened, doc)
	}
	return err
}

// restart gives the notebook an empty kernel: the spare one, if it is as a new one would be. It
// returns false if there is none, and then has stopped the old kernel.
func (t *turn) restart(ctx context.Context, call *op.Call, doc *document.Document, flags interpreter.Flags) bool {
	if flags == (interpreter.Flags{}) {
		flags = t.flags
	}
	search := session.Search(call, doc.Ref, flags)
	choice, err := search.Choose(doc.Notebook)
	if old := t.session; err == nil && old != nil && old.StartsAlike(call, search, choice) {
		if opened, _, err := old.Open(ctx, call, old.Timeline.Root(), session.OpenOptions{Anew: true, Exact: true}); err == nil {
			t.saveLate()
			t.change(func() { t.session = opened })
			old.Stop()
			return true
		}
	}
	t.stop()
	return false
}

// losses says what going back over some steps would lose, leaving out those that are meant to go.
func losses(doc *document.Document, steps []*session.Point, meant func(*session.Point) bool) (lost []string) {
	const listed = 8
	for _, p := range steps {
		if meant(p) || len(p.Writes) == 0 {
			continue
		}
		what := p.Name()
		if c := doc.Cell(p.Cell); c != nil {
			what = textview.CellName(c)
		}
		if line := fmt.Sprintf("going back loses what %s did to %s (run by %s)", what, freshness.DescribeAll(p.Writes), p.Who); !slices.Contains(lost, line) {
			lost = append(lost, line)
		}
	}
	if len(lost) > listed {
		lost = append(lost[:listed], "and the work of "+textview.Count(len(lost)-listed, "more step"))
	}
	return lost
}

// forgetPast lets go of every earlier state but the empty one.
func (t *turn) forgetPast() {
	for _, s := range t.spans {
		s.unpin()
	}
	t.change(func() { t.spans = nil })
	t.session.Timeline.Keep(func(p *session.Point) bool { return p.Parent == nil })
}
