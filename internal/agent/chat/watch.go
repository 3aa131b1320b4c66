package chat

import (
	"context"
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/freshness/datacheck"
)

// A Watch gives the persona a turn for each new finding of the data checks, until its budget is used up.
type Watch struct {
	Left int // turns

	chat   *Chat
	cursor int64
	queue  []datacheck.Finding
}

// Watch follows the findings from now on: those in the chat's notebook, or with none in the whole workspace.
func (c *Chat) Watch(turns int) *Watch {
	_, cursor := datacheck.Since(c.Root, -1)
	return &Watch{Left: turns, chat: c, cursor: cursor}
}

// Next returns a finding that this chat has had no turn for, if there is one and the budget allows.
func (w *Watch) Next() (datacheck.Finding, bool) {
	state := &w.chat.state
	var found []datacheck.Finding
	found, w.cursor = datacheck.Since(w.chat.Root, w.cursor)
	w.queue = slices.DeleteFunc(append(w.queue, found...), func(f datacheck.Finding) bool {
		return w.Left <= 0 || slices.Contains(state.Findings, f.Key) || state.Notebook != "" && f.Path != state.Notebook
	})
	if len(w.queue) == 0 {
		return datacheck.Finding{}, false
	}
	return w.queue[0], true
}

// Propose asks the persona for a cell that looks into a finding. The finding quotes data, so nothing in it
// attaches a file or switches persona.
func (w *Watch) Propose(ctx context.Context, f datacheck.Finding) (*Turn, error) {
	w.Left--
	w.chat.state.Findings = append(w.chat.state.Findings, f.Key)
	where := "scratch code"
	if f.Cell != "" {
		where = "cell " + f.Cell
	}
	text := fmt.Sprintf("After %s ran in %s, a data check found: %s\n\nPropose one new cell that looks into this and changes no data: "+
		"insert it with notebook_edit, and say in a sentence what it will show. Change nothing else.", where, f.Path, f.Text)
	q, err := w.chat.pose(newMessage("nbkeel", text), true, nil)
	if err != nil {
		return nil, err
	}
	return w.chat.answer(ctx, q), nil
}
