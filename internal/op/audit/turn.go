package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// Review is the Op of a person's keeping or undoing a turn. Its Result is Kept or Undone.
const (
	Review = "review"
	Kept   = "kept"
	Undone = "undone"
)

// A Turn is what an agent did from one prompt to the next or, outside a chat, from one review to the next.
type Turn struct {
	Agent   string
	Chat    string
	Prompt  string
	Records []Record
	Settled string // Kept, Undone or ""
}

// Last returns the Seq of the turn's last record, by which it is known.
func (t *Turn) Last() int { return t.Records[len(t.Records)-1].Seq }

// Has reports whether a record is the turn's.
func (t *Turn) Has(seq int) bool {
	return t.Records[0].Seq <= seq && seq <= t.Last() && slices.ContainsFunc(t.Records, func(r Record) bool { return r.Seq == seq })
}

// Cut ends the turn after one of its records, and returns the rest as another, or nil.
func (t *Turn) Cut(seq int) *Turn {
	i := slices.IndexFunc(t.Records, func(r Record) bool { return r.Seq > seq })
	if i <= 0 {
		return nil
	}
	rest := *t
	t.Records, rest.Records = t.Records[:i:i], t.Records[i:]
	return &rest
}

// Turns sorts agents' records into turns, in the order in which those ended.
func Turns(records []Record) (turns []*Turn) {
	type key struct{ chat, agent string }
	open, begun := map[key]*Turn{}, map[string]*Turn{}
	start := func(k key, t *Turn) *Turn {
		open[k], turns = t, append(turns, t)
		return t
	}
	for _, r := range records {
		k := key{chat: r.Chat}
		if r.Chat == "" {
			k.agent = r.Who
		}
		t := open[k]
		switch {
		case r.Settles > 0:
			if i := slices.IndexFunc(turns, func(t *Turn) bool { return t.Has(r.Settles) }); i >= 0 {
				t = turns[i]
				if rest := t.Cut(r.Settles); rest != nil { // done while the person was reading
					turns = append(turns, rest)
					for k := range open {
						if open[k] == t {
							open[k] = rest
						}
					}
				}
				t.Settled = r.Result
			}
			continue
		case r.Op == Prompt:
			t = start(k, &Turn{Agent: r.Who, Chat: r.Chat, Prompt: r.Text})
		case r.Person:
			continue
		case begun[r.Action] != nil && begun[r.Action].Settled == "": // a job may end in a later turn
			t = begun[r.Action]
		case t == nil:
			t = start(k, &Turn{Chat: r.Chat})
		case t.Settled != "" && r.Op != Reply:
			t = start(k, &Turn{Chat: r.Chat, Prompt: t.Prompt})
		}
		if t.Agent, t.Records = r.Who, append(t.Records, r); r.Result == Started && r.Action != "" {
			begun[r.Action] = t
		}
	}
	slices.SortFunc(turns, func(a, b *Turn) int { return cmp.Compare(a.Last(), b.Last()) })
	return turns
}

// Fold leaves out the start of each execution whose end is there.
func Fold(records []Record) []Record {
	ended := map[string]bool{}
	for _, r := range records {
		ended[r.Action] = ended[r.Action] || r.Result != Started
	}
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.Result == Started && ended[r.Action] })
}

// Ending is the record's Result, but Denied for what a person or a rule refused.
func (r *Record) Ending() string {
	if r.Decision == Denied {
		return Denied
	}
	return r.Result
}

// Names reports whether the record is about a notebook, given by its Name.
func (r *Record) Names(name string) bool {
	return slices.Contains(r.Paths, name) || slices.ContainsFunc(r.Verdicts, func(v Verdict) bool { return v.Path == name })
}

// A Total is what some records have cost, in US dollars.
type Total struct {
	Tokens   int      `json:"total_tokens"`
	Cost     *float64 `json:"total_cost"`           // nil unless every use of a model has a price
	Known    *float64 `json:"known_cost,omitempty"` // of those that have one
	Unpriced int      `json:"unpriced"`             // how many have none
}

// Sum adds up the records' costs.
func Sum(records []Record) (t Total) {
	known := 0.0
	for _, r := range records {
		if t.Tokens += r.Tokens; r.Cost != nil {
			known, t.Known = known+*r.Cost, &known
		} else if r.Tokens > 0 || r.Op == Reply {
			t.Unpriced++
		}
	}
	if t.Unpriced == 0 {
		t.Cost = t.Known
	}
	return t
}

// Spent is the text of the record's own Total.
func (r *Record) Spent() string { return Sum([]Record{*r}).String() }

// String is "" if no record tells of a model.
func (t Total) String() (text string) {
	if t.Tokens > 0 {
		text = textview.Count(t.Tokens, "token") + ", "
	}
	switch {
	case t.Cost != nil:
		return text + textview.Dollars(*t.Cost)
	case t.Known != nil:
		return fmt.Sprintf("%s%s, and an unknown cost for %s", text, textview.Dollars(*t.Known), textview.Count(t.Unpriced, "record"))
	case t.Unpriced > 0:
		return text + "cost unknown"
	}
	return ""
}
