package review

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

func (in *LogInput) reaches(seq int) bool { return in.Before == 0 || seq < in.Before }

func (in *LogInput) full(listed int) bool { return in.Limit > 0 && listed == in.Limit }

func (in *LogInput) filter(call *op.Call, root string, now time.Time) (func(*audit.Record) bool, error) {
	since, err := moment(in.Since, now)
	until, untilErr := moment(in.Until, now)
	name, words := audit.Name(root, string(in.Path)), strings.Fields(strings.ToLower(in.Search))
	touches, cellErr := in.cellFilter(call)
	return func(r *audit.Record) bool {
		return touches(r) && (in.Agent == "" || r.Who == in.Agent) && (in.Op == "" || r.Op == in.Op) && (in.Result == "" || r.Ending() == in.Result) &&
			(in.Path == "" || name == "." || r.Names(name) || slices.ContainsFunc(r.Paths, func(p string) bool { return strings.HasPrefix(p, name+"/") })) &&
			!r.Time.Before(since) && (until.IsZero() || r.Time.Before(until)) && (len(words) == 0 || mentions(r, words))
	}, cmp.Or(err, untilErr, cellErr)
}

// cellFilter goes by the undo history, as a record names a cell only in the way that its caller did. The cell may have been deleted.
func (in *LogInput) cellFilter(call *op.Call) (func(*audit.Record) bool, error) {
	if in.Cell == "" {
		return func(*audit.Record) bool { return true }, nil
	}
	doc, err := call.Open(in.Path)
	if err != nil {
		return nil, err
	}
	id, actions := in.Cell, map[string]bool{}
	c, err := doc.Find(in.Cell)
	if err == nil {
		id = c.ID()
	}
	for _, e := range doc.UndoHistory().Entries() {
		if slices.ContainsFunc(e.Changes, func(change history.Change) bool { return change.Cell == id }) {
			actions[e.ID], err = true, nil
		}
	}
	return func(r *audit.Record) bool {
		return actions[r.Action] || slices.ContainsFunc(r.Cells, func(ran audit.Cell) bool { return ran.ID == id })
	}, doc.Explain(err)
}

// mentions reports whether a record has all of some words in lower case. It looks a second time with secrets
// taken out, or a search could spell out one that was stored after the record was made.
func mentions(r *audit.Record, words []string) bool {
	texts := slices.Concat([]string{r.Who, r.Op, r.Text, r.Error, r.By, r.Approval}, r.Paths, r.Outside)
	for _, c := range r.Cells {
		texts = append(texts, c.ID, c.Code, c.Error)
	}
	hasAll := func(text string) bool {
		text = strings.ToLower(text)
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}
	text := strings.Join(texts, "\n")
	return hasAll(text) && hasAll(secret.Redact(text))
}

// moment reads a local time, or a length of time before now. "" is the zero time.
func moment(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -days), nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, time.RFC3339} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fault.New(fault.Usage, "%q is not a time", text).Next("write it as 2h, 3d, 2026-03-01 or '2026-03-01 14:00'")
}

// Facets are the values that an audit log has for the filters, sorted.
type Facets struct {
	Who     []string `json:"who"`
	Ops     []string `json:"ops"`
	Results []string `json:"results"`
	Paths   []string `json:"paths"`
}

func facetsOf(records []audit.Record) *Facets {
	who, ops, results, paths := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for i := range records {
		r := &records[i]
		who[r.Who], ops[r.Op], results[r.Ending()] = true, true, true
		for _, path := range r.Paths {
			paths[path] = true
		}
	}
	sorted := func(set map[string]bool) []string {
		delete(set, "")
		return slices.Sorted(maps.Keys(set))
	}
	return &Facets{sorted(who), sorted(ops), sorted(results), sorted(paths)}
}
