package verify

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/output/compare"
)

// A stage stands for another run only with evidence that it repeats: all its code is known to be
// deterministic, or two runs gave the same.

// agreementLife is short, as unknown code may follow something that changes slowly.
const agreementLife = 5 * time.Minute

// doubtsOf lists the code that a stage used which is not known to be deterministic.
func doubtsOf(stage session.Stage) (doubts []string) {
	if seen := stage.Report.Determinism(); seen != nil {
		doubts = slices.Clone(seen.Doubts)
	}
	for _, f := range filesOf(stage) {
		if f.Inferred { // which may have added to the file, and not made it anew
			doubts = append(doubts, "a native write to "+filepath.Base(f.Path))
		}
	}
	return doubts
}

// lacksEvidence says why a stage that nothing bars may still not be reused, or returns "".
func (t *verification) lacksEvidence(stage session.Stage, now time.Time) string {
	switch doubts := doubtsOf(stage); {
	case t.in.Trust:
		return ""
	case !sameDay(stage.Ended, now) || !sameDay(stage.Ended.UTC(), now.UTC()): // parsers complete a date from today's
		return "last ran on another day"
	case len(doubts) == 0, now.Sub(stage.Agreed) < agreementLife:
		return ""
	default:
		return "uses code that is not known to be deterministic (" + textview.List(doubts) + "), and no two recent runs have agreed on its outputs and values"
	}
}

func sameDay(a, b time.Time) bool { return a.YearDay() == b.YearDay() }

// agreesWithEarlier reports whether the last run gave what the next stage has just given.
func (t *verification) agreesWithEarlier(stage session.Stage) bool {
	at := len(t.stages)
	if at >= len(t.earlier) || len(doubtsOf(stage)) == 0 {
		return false
	}
	earlier := t.earlier[at]
	before, known := resultsOf(earlier)
	after, stillKnown := resultsOf(stage)
	return earlier.Source == stage.Source && known && stillKnown && maps.Equal(before, after) && t.sameOutputs(earlier, stage)
}

// resultsOf returns a hash of each value and file that a stage left, and false if one can't be seen into.
func resultsOf(stage session.Stage) (results map[string]string, known bool) {
	facts := stage.Report.Facts
	if facts == nil {
		return nil, false
	}
	results = map[string]string{}
	for _, w := range facts.Writes {
		if w.Fingerprint == "" && freshness.IsVariable(w.Name) {
			return nil, false
		}
		results[w.Name] = w.Fingerprint
	}
	for _, name := range facts.Deletes {
		results[name] = freshness.Absent
	}
	for _, trace := range stage.Traces {
		if slices.Contains([]string{"write", "append"}, trace.Use) {
			results[freshness.FilePrefix+trace.Path] = trace.State + trace.Content
		}
	}
	return results, true
}

func (t *verification) sameOutputs(a, b session.Stage) bool {
	first, _, _ := a.Outputs()
	second, _, _ := b.Outputs()
	return len(compare.Outputs(first, second, t.options)) == 0
}
