package room

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/yjs"
	"github.com/nbkeel/nbkeel/notebook"
)

// ErrNotTaken reports that the link dropped and the notebook is without the edit, which may be made again.
var ErrNotTaken = errors.New("the link to the notebook's room keeps dropping")

// An Edit is one change to a notebook in a room. Until it ends, what others do is held back from this
// process's copy, so the change is made to the very state that was read, and then merges with theirs.
type Edit struct {
	*Content

	place Place
	room  *room
}

// Edit begins a change, or returns nil if the notebook is in no room.
func (p Place) Edit(ctx context.Context) (*Edit, error) {
	r, err := p.enter(ctx)
	if r == nil {
		return nil, err
	}
	e := &Edit{place: p, room: r}
	r.turn.Lock()
	r.change(func() {
		r.frozen = true
		e.Content, err = r.content(ctx)
	})
	if err != nil {
		e.End()
		return nil, err
	}
	return e, nil
}

// End lets others' changes in again.
func (e *Edit) End() {
	e.room.change(func() {
		if e.room.doc.Pending() { // half a change must not go out with the next
			e.room.end(errDropped)
		}
		e.room.frozen = false
		e.room.applyInbox()
	})
	e.room.turn.Unlock()
}

// A Change is what has been made of an Edit's text.
type Change struct {
	Who      string
	Was      []*notebook.Cell // the cells as they were parsed from it
	Notebook *notebook.Notebook
	Running  map[*notebook.Cell]bool // cells that nbkeel has run, and whether they are still running
}

// Commit sends the change, and returns once the server has it.
func (e *Edit) Commit(ctx context.Context, change Change) error {
	r := e.room
	if err := r.clearStored(ctx, change.Notebook.Cells()); err != nil {
		return err
	}
	var sent sending
	w := writer{room: r, Change: change}
	r.change(func() {
		sent.base = r.doc.State()
		if w.write(e.Text); r.doc.Pending() {
			setPlain(r.state(), unbrokenKey, true)
			r.notes().Set("receipt", nil) // so that even a bare deletion has a clock to be known by
			sent.update, sent.end = r.doc.Flush(), r.doc.Next()
		}
	})
	if sent.update == nil {
		return nil
	}
	r.send(yjs.ChangeFrame(sent.update))
	if r.await(ctx, 3*replyTimeout, func() bool { return r.echoed >= sent.end.Clock }) != nil {
		r.end(errDropped)
		return e.recover(ctx, sent, change)
	}
	r.appear(change.Who, w.cursor)
	r.noteEdit()
	return nil
}

// A sending is an update, the state that it builds on and the clock that follows it.
type sending struct {
	update []byte
	base   yjs.State
	end    yjs.ID
}

// recover finds out what became of an update that was under way when the link dropped.
func (e *Edit) recover(ctx context.Context, sent sending, change Change) error {
	var err error
	for deadline := time.Now().Add(replyTimeout); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var r *room
		var text []byte
		merged := false
		if r, err = e.place.enter(ctx); r != nil {
			text, merged, err = r.resend(ctx, sent)
		} else if err == nil {
			text, err = os.ReadFile(e.place.File)
		}
		var kept, lost int
		if err == nil {
			kept, lost, err = traces(e.Text, change.Notebook.Bytes(), text)
		}
		switch {
		case err != nil:
			continue
		case kept > lost, kept == lost && merged:
			if r != nil {
				r.change(func() { r.edited = time.Now() })
				r.appear(change.Who, nil)
				r.noteEdit()
			}
			return nil
		case kept == 0 && (lost > 0 || !change.Notebook.Changed()):
			return ErrNotTaken
		}
		err = errors.New("the room has been rebuilt, and the same cells have changed again")
		break
	}
	return fault.New(fault.IO, "the link to JupyterLab dropped while %s was being changed, and it is not known whether the change arrived: %v",
		e.place.File, errors.Join(err, ctx.Err())).
		Next("read the notebook before you make the change again")
}

// resend sends an update again if the room still has the history that it builds on. That does no harm
// where the first copy has arrived, or is yet to.
func (r *room) resend(ctx context.Context, sent sending) (text []byte, merged bool, err error) {
	r.change(func() { merged = r.doc.State().Covers(sent.base) })
	if merged {
		r.send(yjs.ChangeFrame(sent.update))
		err = r.await(ctx, replyTimeout, func() bool { return r.doc.State()[sent.end.Client] >= sent.end.Clock })
	}
	if err == nil {
		r.change(func() { text, err = r.text(ctx) })
	}
	return text, merged, err
}
