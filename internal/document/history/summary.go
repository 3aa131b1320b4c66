package history

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// A Summary is an entry as users see it.
type Summary struct {
	ID      string    `json:"id"`
	Op      string    `json:"op"`
	Who     string    `json:"who"`
	Time    time.Time `json:"time"`
	Text    string    `json:"text,omitempty"` // a mark's name, or scratch code
	Changed []string  `json:"changed,omitempty"`
	Added   []string  `json:"added,omitempty"`
	Deleted []string  `json:"deleted,omitempty"`
	Undone  bool      `json:"undone"`
}

// Summarise sorts an entry's cells by what happened to them.
func Summarise(e *Entry) Summary {
	a := Summary{ID: e.ID, Op: e.Op, Who: e.Who, Time: e.Time, Text: e.Text, Undone: e.Undone}
	for _, c := range e.Changes {
		switch {
		case c.Index < 0:
			a.Added = append(a.Added, c.Cell)
		case c.After == nil:
			a.Deleted = append(a.Deleted, c.Cell)
		default:
			a.Changed = append(a.Changed, c.Cell)
		}
	}
	return a
}

// Sentence says who did what.
func (a Summary) Sentence() string {
	var facts []string
	for i, cells := range [][]string{a.Changed, a.Added, a.Deleted} {
		if len(cells) > 0 {
			facts = append(facts, []string{"changed ", "added ", "deleted "}[i]+textview.List(cells))
		}
	}
	if a.Text != "" {
		facts = append(facts, textview.Shorten(a.Text, 60))
	}
	return strings.TrimSuffix(fmt.Sprintf("%s by %s: %s", cmp.Or(map[string]string{"apply": "edit"}[a.Op], a.Op), a.Who, strings.Join(facts, "; ")), ": ")
}
