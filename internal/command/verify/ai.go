package verify

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/output/compare"
	"github.com/nbkeel/nbkeel/notebook"
)

func (t *verification) asking() session.Asking {
	if t.in.Live {
		return session.Asking{Policy: aicell.Always, Caller: &t.call.Caller}
	}
	return session.Asking{Policy: aicell.Never, Caller: &t.call.Caller}
}

// withheld says why an execution went without a model's answer, or returns "".
func withheld(e *kernel.Execution) string {
	for _, x := range e.Exchanges() {
		if x.Withheld != "" {
			return x.Withheld
		}
	}
	return ""
}

// answersHold reports whether a stage had just the answers that its cell would be given now.
func (t *verification) answersHold(cell *notebook.Cell, stage session.Stage) bool {
	exchanges := stage.Exchanges()
	return len(exchanges) == 0 || !t.in.Live &&
		slices.EqualFunc(exchanges, aicell.Records(cell.Outputs()), func(x aicell.Exchange, r aicell.Record) bool { return x.Record != nil && *x.Record == r })
}

// judgeUnanswered is for a cell whose question had no recorded answer. If it has never run, that is no failure.
func (t *verification) judgeUnanswered(c *Cell, cell *notebook.Cell, why string) {
	hint := "run the cell, or ask its model with " + t.call.Audience.Say("--live", "live=true")
	if !cell.HasOutputs() && (cell.ExecutionCount() == 0 || t.stripped()) {
		c.Verdict = Skipped
		t.result.Warnings = append(t.result.Warnings, textview.CellName(cell)+" has no recorded answer, and so was not checked; "+hint)
		return
	}
	c.Verdict, c.Hint = Differs, hint
	c.Differences = []Difference{{Difference: compare.Difference{Kind: "prompt", Message: "no model was asked, and " + why}}}
}

// fromModel explains a cell that asked a model and was not given the recorded answer.
func (x *explainer) fromModel(c *notebook.Cell, e *kernel.Execution) (Cause, string) {
	recorded := aicell.Records(c.Outputs())
	if e.Reply.ErrorName == kernel.ModelError {
		return Model, "its question could not be put, or was not answered"
	}
	for _, asked := range e.Exchanges() {
		switch {
		case asked.Replayed:
		case len(recorded) == 0:
			return Model, "its stored output is not an answer that nbkeel recorded"
		case asked.Record != nil && slices.ContainsFunc(recorded, func(r aicell.Record) bool {
			return r.Prompt == asked.Record.Prompt && r.Model == asked.Record.Model
		}):
			return Model, asked.Record.Model + " gave another answer to the same prompt"
		default:
			if _, why := x.fromVerdict(c); why != "" {
				return Prompt, why
			}
			return Prompt, "a clean run fills other values into its prompt, or gives it another model"
		}
	}
	return "", ""
}

// lacksAnswers reports whether storing the run would put a notice in the place of an answer, and warns of it.
func (t *verification) lacksAnswers() bool {
	for _, cell := range t.cells() {
		if e := t.executions[cell]; e != nil && withheld(e) != "" {
			t.result.Warnings = append(t.result.Warnings,
				"no outputs were stored, as "+textview.CellName(cell)+" needs a new answer; add "+t.call.Audience.Say("--live", "live=true"))
			if t.result.Verdict == Reproduced && t.result.Fixes == nil {
				t.result.Verdict = Incomplete
			}
			return true
		}
	}
	return false
}

// Spent returns what the calls of models took. The cost is nil if it is unknown, or there were none.
func (r *Report) Spent() (tokens int, cost *float64) {
	var sum aicell.Spend
	for _, n := range r.Notebooks {
		sum = sum.Plus(n.Models.Spent())
	}
	return sum.Tokens, sum.Cost
}
