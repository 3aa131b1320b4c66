package review

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// acts reports whether a record is of more than talking and reading.
func acts(r audit.Record) bool {
	return r.Decision == audit.Denied || r.Op != audit.Prompt && r.Op != audit.Reply && r.Effect != string(op.Read) && r.Result != audit.Waiting
}

// pick returns the turn to review, or nil, and the other agents whose work waits. Of each agent only
// the last turn that did something counts, so that a second --undo never reaches further back.
func (r *reviewer) pick() (picked *audit.Turn, others []string, err error) {
	turns := turnsNow(r.call, r.root, r.records)
	if r.in.Turn != 0 {
		i := slices.IndexFunc(turns, func(t *audit.Turn) bool { return t.Has(r.in.Turn) })
		if i < 0 {
			return nil, nil, fault.New(fault.NotFound, "record %d is in no agent's turn", r.in.Turn).Next("nbkeel log shows the records' numbers")
		}
		if rest := turns[i].Cut(r.in.Turn); rest != nil {
			r.continues = rest.Last()
		}
		return turns[i], nil, nil
	}
	name := audit.Name(r.root, string(r.in.Path))
	turns = slices.DeleteFunc(turns, func(t *audit.Turn) bool {
		return r.in.Agent != "" && t.Agent != r.in.Agent ||
			r.in.Path != "" && !slices.ContainsFunc(t.Records, func(r audit.Record) bool { return r.Names(name) })
	})
	seen := map[string]bool{}
	for _, t := range slices.Backward(turns) {
		if seen[t.Agent] || !slices.ContainsFunc(t.Records, acts) {
			continue
		}
		switch seen[t.Agent] = true; {
		case t.Settled != "":
		case picked == nil:
			picked = t
		default:
			others = append(others, t.Agent)
		}
	}
	if picked == nil && len(turns) > 0 && turns[len(turns)-1].Settled == "" {
		picked = turns[len(turns)-1]
	}
	return picked, others, nil
}
