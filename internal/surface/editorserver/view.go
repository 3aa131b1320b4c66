package editorserver

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/op"
)

// isThisWindows fails if nbkeel would work on the text in another window, where the same indexes mean other cells.
func isThisWindows(m message) error {
	elsewhere, err := editor.Elsewhere(workspace.Resolve(m.Path))
	if elsewhere {
		return fault.New(fault.Conflict, "this notebook has unsaved changes in another window").Next("save or revert it there")
	}
	return err
}

func (s *server) view(ctx context.Context, m message) *view.Marks {
	result, err := s.dispatcher.Peek(ctx, s.request(view.MarksOp, m.Path, &run.StatusInput{Path: op.Path(m.Path)}))
	if err = cmp.Or(err, isThisWindows(m)); err != nil {
		return &view.Marks{Problem: fault.From(err).Text(), Count: "no verdicts"}
	}
	marks := result.(*view.Marks)
	s.credits.fill(workspace.Resolve(m.Path), marks.Cells)
	return marks
}

// joinTime is the longest that a person's first cell waits for nbkeel to join their kernel.
const joinTime = 10 * time.Second

// join returns once a person's next cell in JupyterLab will be tracked, or can't be.
func (s *server) join(ctx context.Context, m message) {
	ctx, cancel := context.WithTimeout(ctx, joinTime)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		answer, err := s.call(ctx, "status", m.Path, arguments{"path": m.Path})
		if err != nil || !answer.Result.(*run.Status).Unjoined {
			return
		}
	}
}

// credits are who, other than the person, last did what to each cell.
type credits struct {
	mu    sync.Mutex
	cells map[cellKey]credit
}

type cellKey struct{ file, id string }

type credit struct {
	editor.Credit
	who string
}

func (c *credits) note(news editor.Credits, person string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, deed := range news.Cells {
		key := cellKey{news.File, id}
		switch old := c.cells[key]; {
		case news.Who == person:
			delete(c.cells, key)
		case deed.Deed != "run" || old.Rev != deed.Rev || old.who != news.Who: // that they wrote it says more than that they ran it
			c.cells[key] = credit{deed, news.Who}
		}
	}
}

func (c *credits) fill(file string, marks []view.Mark) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, m := range marks {
		if found := c.cells[cellKey{file, m.ID}]; found.Rev == m.Rev && (found.Deed != "run" || !m.ByHand) {
			marks[i].Credit = found.Deed + " by " + found.who
		}
	}
}
