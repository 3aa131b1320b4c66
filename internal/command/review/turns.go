package review

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// A Turn is an agent's turn in a list. Review has the rest.
type Turn struct {
	Turn   int       `json:"turn"`
	Status string    `json:"status"` // open, kept or undone
	Agent  string    `json:"agent"`
	Chat   string    `json:"chat,omitempty"`
	Prompt string    `json:"prompt,omitempty"`
	Ended  time.Time `json:"ended"`
	Ops    []string  `json:"ops"`   // those that did more than read
	Paths  []string  `json:"paths"` // of those calls
	audit.Total
}

// turnsNow returns the turns. One that was undone in a review is open again once any of it has been redone.
func turnsNow(call *op.Call, root string, records []audit.Record) []*audit.Turn {
	histories := map[string][]*history.Entry{}
	stands := func(r audit.Record) bool {
		return r.Action != "" && slices.ContainsFunc(r.Paths, func(name string) bool {
			if _, read := histories[name]; !read {
				histories[name] = historyOf(call, op.Path(audit.File(root, name)))
			}
			return slices.ContainsFunc(histories[name], func(e *history.Entry) bool {
				return e.ID == r.Action && e.Op != "mark" && len(e.Reverts) == 0 && !e.Undone
			})
		})
	}
	turns := audit.Turns(records)
	for _, t := range turns {
		if t.Settled == audit.Undone && slices.ContainsFunc(t.Records, stands) {
			t.Settled = ""
		}
	}
	return turns
}

func historyOf(call *op.Call, path op.Path) []*history.Entry {
	ref, err := call.Notebook(path)
	if err != nil {
		return nil
	}
	return ref.UndoHistory().Entries()
}

// listTurns lists the turns that did something and have a record that fits.
func (l *Log) listTurns(turns []*audit.Turn, in *LogInput, fits func(*audit.Record) bool) {
	l.Turns = []Turn{}
	for _, t := range slices.Backward(turns) {
		if !in.reaches(t.Last()) || !slices.ContainsFunc(t.Records, acts) || !slices.ContainsFunc(t.Records, func(r audit.Record) bool { return fits(&r) }) {
			continue
		}
		if in.full(len(l.Turns)) {
			l.Older = l.Turns[len(l.Turns)-1].Turn
			break
		}
		l.Turns = append(l.Turns, summarise(t))
	}
}

func summarise(t *audit.Turn) Turn {
	turn := Turn{
		Turn: t.Last(), Status: cmp.Or(t.Settled, open), Agent: t.Agent, Chat: t.Chat, Prompt: t.Prompt,
		Ended: t.Records[len(t.Records)-1].Time, Paths: []string{}, Total: audit.Sum(t.Records),
	}
	for _, r := range t.Records {
		if acts(r) {
			turn.Ops, turn.Paths = append(turn.Ops, r.Op), append(turn.Paths, r.Paths...)
		}
	}
	slices.Sort(turn.Ops)
	slices.Sort(turn.Paths)
	turn.Ops, turn.Paths = slices.Compact(turn.Ops), slices.Compact(turn.Paths)
	return turn
}

func (t Turn) render(p *textview.Page) {
	line := fmt.Sprintf("%5d %s %s, %s: %s", t.Turn, t.Ended.Local().Format(time.DateTime), t.Agent, t.Status, textview.List(t.Ops))
	if len(t.Paths) > 0 {
		line += " in " + textview.List(t.Paths)
	}
	if say(p, "%s", line); t.Prompt != "" {
		say(p, "      %s", textview.Shorten(t.Prompt, 110))
	}
}
