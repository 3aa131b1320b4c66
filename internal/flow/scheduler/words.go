package scheduler

import (
	"cmp"
	"fmt"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// Spent words what was paid to models, or is "" for nothing.
func Spent(tokens int, cost float64, unknown bool) string {
	switch {
	case unknown && cost == 0:
		return textview.Count(tokens, "token") + ", cost unknown"
	case unknown:
		return fmt.Sprintf("%s, at least $%.4f", textview.Count(tokens, "token"), cost)
	case tokens == 0 && cost == 0:
		return ""
	}
	return textview.Count(tokens, "token") + ", " + textview.Dollars(cost)
}

// State words a status for people, to whom a run or a gate that a person has stopped did not fail.
func State(status Status, reason Reason) string {
	if status == RunFailed && (reason == Rejected || reason == WasCancelled) {
		return string(reason)
	}
	return string(status)
}

// State words the run's status.
func (r Report) State() string { return State(r.Status, r.Reason) }

// State words the cell's status.
func (t Trace) State() string { return State(t.Status, t.Reason) }

// String says who and why.
func (r Rejection) String() string { return "rejected by " + r.By + ": " + whyRejected(r.Note) }

func whyRejected(note string) string { return cmp.Or(note, "they gave no reason") }

// Past words an answer that has been given.
func (a Action) Past() string {
	return map[Action]string{Approve: "approved", Edit: "edited", Reject: "rejected"}[a]
}

// Facts words what is notable about a cell, beside its status and output.
func (t Trace) Facts() string {
	var took, attempts, answer, reused string
	if t.Seconds >= 0.05 {
		took = fmt.Sprintf("%.1f s", t.Seconds)
	}
	if t.Attempts > 1 {
		attempts = textview.Count(t.Attempts, "attempt")
	}
	if t.Action != "" {
		answer = t.Action.Past() + " by " + t.By
	}
	if t.Reused {
		reused = "reused"
	}
	return textview.Join(reused, answer, attempts, took, Spent(t.Tokens, t.Cost, t.CostUnknown))
}
