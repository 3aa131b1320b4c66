package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/versions"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// describe says what a turn did.
func (r *reviewer) describe(turn *audit.Turn) *Review {
	records := audit.Fold(turn.Records)
	review := &Review{
		Status: cmp.Or(turn.Settled, open), Turn: turn.Last(), Agent: turn.Agent, Chat: turn.Chat, Prompt: turn.Prompt,
		Began: turn.Records[0].Time, Notebooks: []*Notebook{}, Total: audit.Sum(records),
	}
	var names []string
	actions := map[string][]string{}
	for _, record := range records {
		review.add(record, r.dispatcher.Registry.Get(record.Op))
		if !acts(record) || record.Action == "" || record.Op == "verify" && len(record.Verdicts) == 0 {
			continue
		}
		paths := slices.Clone(record.Paths)
		for _, v := range record.Verdicts {
			paths = append(paths, v.Path)
		}
		for _, name := range paths {
			if actions[name] == nil && strings.HasSuffix(strings.ToLower(name), ".ipynb") {
				names = append(names, name)
			}
			actions[name] = append(actions[name], record.Action)
		}
	}
	for _, name := range names {
		review.Notebooks = append(review.Notebooks, r.notebook(name, actions[name]))
	}
	return review
}

// add lists a record where a diff would not show it.
func (v *Review) add(r audit.Record, o *op.Op) {
	v.Outside = append(v.Outside, r.Outside...)
	switch {
	case r.Op == audit.Prompt || r.Result == audit.Waiting:
		return
	case r.Op == audit.Reply:
		if v.Reply = r.Text; r.Error != "" {
			v.Failures = append(v.Failures, r)
		}
		return
	case r.Decision == audit.Denied:
		v.Denials = append(v.Denials, r)
	case !acts(r):
	case r.Error != "" || r.Result == audit.Started:
		v.Failures = append(v.Failures, r)
	case r.Action == "" || r.Effect == string(op.Outside) || o == nil || !o.EditsCells && !o.InHistory:
		v.Besides = append(v.Besides, r)
	}
	v.Calls++
}

// notebook compares a notebook as it is with the same less the actions.
func (r *reviewer) notebook(name string, actions []string) *Notebook {
	n := &Notebook{file: op.Path(audit.File(r.root, name))}
	n.Path = r.call.Name(string(n.file))
	if err := r.compare(n, name, actions); err != nil {
		n.Diff, n.Note = nil, fault.From(err).Message
		if !fault.Is(err, fault.NotFound) {
			n.Conflict = n.Note
		}
	}
	return n
}

func (r *reviewer) compare(n *Notebook, name string, actions []string) error {
	after, err := r.call.Open(n.file)
	if err != nil {
		return err
	}
	before, err := after.Copy()
	if err != nil {
		return err
	}
	n.Verdict, n.Unverified = r.verdict(name, after)
	undoLog := after.UndoHistory()
	all := undoLog.Entries()
	standing := history.Standing(all, actions)
	for _, e := range standing {
		if n.actions = append(n.actions, e.ID); n.Conflict == "" {
			if err := before.Revert(undoLog, e); err != nil {
				n.Conflict = fault.From(err).Message
			}
		}
	}
	saves := slices.DeleteFunc(undoLog.Saves(), func(e history.Entry) bool { return !slices.Contains(actions, e.ID) })
	if changes := history.Join(saves).Changes; n.Conflict != "" || len(standing) == 0 && len(changes) > 0 {
		n.Note = "it has changed since, so the cells are shown as the turn left them"
		if before, after, err = asInHistory(after, changes); err != nil {
			return err
		}
	}
	n.Diff = versions.Compare(before, after)
	for _, c := range n.Diff.Cells {
		if c.Old != nil && c.Outputs == nil && changedAfter(all, actions, c.ID) {
			c.Old.State = "" // the old text never stood with those outputs
		}
	}
	return nil
}

// changedAfter reports whether something else has changed a cell since the last of some actions.
func changedAfter(all []*history.Entry, actions []string, cell string) bool {
	for _, e := range slices.Backward(all) {
		if slices.Contains(actions, e.ID) {
			break
		}
		if slices.ContainsFunc(e.Changes, func(change history.Change) bool { return change.Cell == cell }) {
			return true
		}
	}
	return false
}

// asInHistory returns two copies of a notebook, with the changed cells as they were before and after.
func asInHistory(doc *document.Document, changes []history.Change) (before, after *document.Document, err error) {
	inverse := make([]history.Change, len(changes))
	for i, change := range changes {
		inverse[i] = change.Inverse(nil)
	}
	if before, err = without(doc, changes); err == nil {
		after, err = without(doc, inverse)
	}
	return before, after, err
}

func without(doc *document.Document, changes []history.Change) (*document.Document, error) {
	doc, err := doc.Copy()
	if err != nil {
		return nil, err
	}
	for _, change := range slices.SortedStableFunc(slices.Values(changes), func(a, b history.Change) int { return a.Index - b.Index }) {
		if cell := doc.Cell(change.Cell); cell != nil {
			err = cell.Delete()
		}
		if err == nil && change.Index >= 0 {
			_, err = doc.BringBack(doc.UndoHistory(), change)
		}
		if err != nil {
			return nil, err
		}
	}
	return doc, nil
}

// verdict returns what the last verify said, if that still holds, or else why there is none.
func (r *reviewer) verdict(name string, doc *document.Document) (verdict, unverified string) {
	for _, record := range slices.Backward(r.records) {
		i := slices.IndexFunc(record.Verdicts, func(v audit.Verdict) bool { return v.Path == name && v.Sum != "" })
		switch {
		case i < 0:
			continue
		case record.Verdicts[i].Sum != doc.ResultSum():
			return "", "it has changed since the last verify"
		case slices.ContainsFunc(doc.Judge(), worldChanged):
			return "", "a file or a package that it uses has changed"
		}
		return record.Verdicts[i].Verdict, ""
	}
	return "", "it has not been verified"
}

func worldChanged(v freshness.Verdict) bool {
	return slices.ContainsFunc(v.Reasons, func(r freshness.Reason) bool { return r.Kind == "file" || r.Kind == "env" })
}
