package room

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/jupyterlab/yjs"
	"github.com/nbkeel/nbkeel/notebook"
)

// disk is what a room knows of the server's reading and writing of the file.
type disk struct {
	agreed  time.Time // when the server last saved or reloaded it
	edited  time.Time // when the server last took an edit of ours
	tries   int       // how many more saves are worth asking for
	saving  bool      // keepSaving is at work
	answers int       // to requests for a save
}

// reloadWithin is how long a busy server may take to notice that another program has written the file.
const reloadWithin = 3 * time.Second

const saveFrame = "\x02\x04save\x00"

// awaitReload waits for the server to take in a file that has just been written, as by git. That
// replaces the room's content, along with any edit made meanwhile.
func (r *room) awaitReload(ctx context.Context) {
	info, err := os.Stat(r.file)
	if err != nil {
		return
	}
	seen := func() bool { return r.agreed.After(info.ModTime()) }
	if time.Since(info.ModTime()).Abs() > reloadWithin || r.watch(ctx, 0, seen) {
		return
	}
	text, _ := os.ReadFile(r.file)
	hash := fmt.Sprintf("%x", sha256.Sum256(text))
	file, _ := notebook.Parse(text)
	var answers int
	if !r.watch(ctx, 0, func() bool { answers = r.answers; return seen() || r.state().Get("hash") == hash || r.resembles(file) }) {
		if r.session != "" {
			r.send([]byte(saveFrame)) // it looks at the file first, and loads that in place of saving
		}
		// If it is the room that is ahead, the server is about to save, which ends the wait as well.
		r.watch(ctx, reloadWithin, func() bool { return seen() || r.answers > answers })
	}
	r.change(func() {
		if !seen() {
			r.agreed = info.ModTime().Add(1)
		}
	})
}

func (r *room) resembles(file *notebook.Notebook) bool {
	return file != nil && slices.EqualFunc(r.cellMaps(), file.Cells(), func(shared *yjs.Type, c *notebook.Cell) bool {
		count, _ := shared.Get("execution_count").(float64)
		return yjs.Plain(shared.Get("source")) == c.Source() && int(count) == c.ExecutionCount()
	})
}

// noteEdit has the file follow an edit. jupyter-server-documents saves twice a second by itself, while
// jupyter-collaboration would wait for a pause in the typing.
func (r *room) noteEdit() {
	r.change(func() {
		if r.tries = 10; r.session != "" && !r.saving {
			r.saving = true
			go r.keepSaving()
		}
	})
}

func (r *room) unsaved() bool { return r.edited.After(r.agreed) }

// keepSaving leaves the server two thirds of its time for other things. It goes by the document's state,
// as a save that a keystroke has cancelled is answered as a success.
func (r *room) keepSaving() {
	for again := true; again; {
		var before int
		r.change(func() { before, r.tries = r.answers, r.tries-1 })
		began := time.Now()
		r.send([]byte(saveFrame))
		r.watch(r.ctx, 3*replyTimeout, func() bool { return r.answers > before })
		time.Sleep(max(2*time.Since(began), 20*time.Millisecond))
		r.change(func() {
			again = r.unsaved() && r.tries > 0 && r.alive()
			r.saving = again
		})
	}
}

// awaitSave waits, within reason, until our edits are in the file.
func (r *room) awaitSave() {
	r.watch(r.ctx, replyTimeout/4, func() bool { return !r.unsaved() || r.session != "" && !r.saving })
}
