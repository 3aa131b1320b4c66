// Package recall owns the search of a workspace's past: chats, cells and their earlier versions,
// denials, and failures with their fixes. It keeps no index, and reads the audit log and the undo histories.
package recall

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// The kinds of memory.
const (
	chat    = "chat"
	cell    = "cell"
	earlier = "earlier"
	failure = "failure"
	denial  = "denial"
)

// Input is the input of recall.
type Input struct {
	Query string  `json:"query" arg:"QUERY" help:"words to look for: a topic, a name in code, or an error's text"`
	Path  op.Path `json:"path,omitempty" help:"only this notebook or folder"`
	Kind  string  `json:"kind,omitempty" enum:"chat,cell,earlier,failure,denial" help:"only this kind; earlier is a cell's earlier version"`
	Limit int     `json:"limit,omitempty" help:"how many to show (default: 10)"`
	op.Paging
}

// A Hit is one thing that can be found.
type Hit struct {
	Kind  string    `json:"kind"`
	Path  string    `json:"path,omitempty"`
	Cell  string    `json:"cell,omitempty"`
	Chat  string    `json:"chat,omitempty"`
	Who   string    `json:"who,omitempty"`
	Time  time.Time `json:"time,omitzero"`
	Text  string    `json:"text"`
	Error string    `json:"error,omitempty"`
	Fix   *Fix      `json:"fix,omitempty"` // of a failure, once its cell has run
	Score float64   `json:"score"`
}

// A Fix is the change after which a cell that had failed ran.
type Fix struct {
	Who    string `json:"who"`
	Change string `json:"change"` // a diff of the cell, or else what was done in between; "" if nbkeel saw nothing
}

// Recalled is the result of recall.
type Recalled struct {
	Hits  []*Hit `json:"hits"` // the best first
	Found int    `json:"found"`

	terms []string
}

// Op returns the operation.
func Op() *op.Op {
	return op.Define(op.Spec{
		Name: "recall", Topic: op.Overseeing, Effect: op.Read, Right: op.RightRead, ReadsAuditLog: true,
		Summary:  "Search this workspace's past: chats, cells, their earlier versions, failures and their fixes",
		Help:     "Results that have more of the words, and the rarer ones, come first. An agent sees only what the rules let it read.",
		Examples: "nbkeel recall 'KeyError region'\nnbkeel recall outliers --kind chat\nnbkeel recall read_csv --path sales.ipynb",
	}, recall)
}

func recall(ctx context.Context, call *op.Call, in *Input) (*Recalled, error) {
	terms := slices.Compact(slices.Sorted(slices.Values(words(in.Query))))
	switch {
	case len(terms) == 0:
		return nil, fault.New(fault.Usage, "%q has no word to look for", in.Query).Next("give a word, a name or a number")
	case in.Limit < 0:
		return nil, fault.New(fault.Usage, "can't show %d results", in.Limit).Next("give a limit from 1")
	}
	p := &past{call: call, root: call.Workspace(string(in.Path)), readable: map[string]bool{}}
	if in.Path != "" {
		p.only = audit.Name(p.root, string(in.Path))
	}
	if err := p.gather(ctx); err != nil {
		return nil, err
	}
	hits := rank(slices.DeleteFunc(p.memories, func(m *Hit) bool { return in.Kind != "" && m.Kind != in.Kind }), terms, in.Query)
	return &Recalled{Hits: hits[:min(len(hits), cmp.Or(in.Limit, 10))], Found: len(hits), terms: terms}, nil
}

// Render implements op.Result.
func (r *Recalled) Render(p *textview.Page) {
	if r.Found == 0 {
		p.Text("nothing in this workspace's past has those words")
	}
	for _, m := range r.Hits {
		p.Gap()
		p.Text(textview.Visible(m.heading() + m.body(r.terms)))
	}
	if more := r.Found - len(r.Hits); more > 0 {
		p.Line("\n%d more; add words, or raise %s", more, p.Say("--limit", "limit"))
	}
}

func (m *Hit) heading() string {
	facts := []string{m.Path, m.Chat, m.Who}
	if m.Cell != "" {
		facts[0] += " cell " + m.Cell
	}
	if !m.Time.IsZero() {
		facts = append(facts, m.Time.Local().Format("2006-01-02 15:04"))
	}
	kind := cmp.Or(map[string]string{earlier: "earlier version", cell: "present cell"}[m.Kind], m.Kind)
	return fmt.Sprintf("--- %s: %s", kind, strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", "))
}

func (m *Hit) body(terms []string) string {
	text := "\n" + excerpt(m.Text, terms)
	if m.Error != "" {
		text += "\n→ " + textview.Clip(m.Error, 100, "")
	}
	switch {
	case m.Fix != nil && m.Fix.Change == "":
		text += "\nit ran later, after no change that nbkeel saw"
	case m.Fix != nil:
		text += "\nit ran after this, by " + m.Fix.Who + ":\n" + textview.Clip(m.Fix.Change, 300, "")
	case m.Kind == failure && m.Cell != "":
		text += "\nno fix is recorded"
	}
	return text
}

// Excerpt returns the part of a hit's text that has most to do with the query.
func (r *Recalled) Excerpt(m *Hit) string { return excerpt(m.Text, r.terms) }

// excerpt returns a short text whole, and of a long one the lines round that which has most of the terms.
func excerpt(text string, terms []string) string {
	const shown = 8
	lines, best, most := strings.Split(strings.TrimSpace(text), "\n"), 0, 0
	for i, line := range lines {
		if n := len(slices.DeleteFunc(count(line, terms), func(n float64) bool { return n == 0 })); n > most {
			best, most = i, n
		}
	}
	from := max(min(best-shown/2, len(lines)-shown), 0)
	to := min(from+shown, len(lines))
	if text = textview.Clip(strings.Join(lines[from:to], "\n"), 300, ""); to-from < len(lines) {
		text += fmt.Sprintf("\n[lines %d to %d of %d]", from+1, to, len(lines))
	}
	return text
}
