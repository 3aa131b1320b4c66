package session

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/internal/kernel"
)

// inputsOf returns the signature of each file that an execution read.
func inputsOf(e *kernel.Execution) map[string]string {
	inputs := map[string]string{}
	for _, f := range e.Report.Facts.Files {
		if !f.Changes() {
			inputs[f.Path] = f.Signature
		}
	}
	return inputs
}

// Point returns the kernel's present state.
func (s *Session) Point() *Point {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.point
}

// largeLedger is the size from which a copy for each step would make a long run's time grow with its square.
const largeLedger = 1000

// KeepLedger makes the present point one that can be gone back to, if it came Midway.
func (s *Session) KeepLedger() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Timeline.mu.Lock()
	defer s.Timeline.mu.Unlock()
	if s.point.ledger == nil {
		s.point.ledger = s.ledger.Snapshot()
	}
}

// advance moves to a new point if an execution changed the kernel. It needs s.mu.
func (s *Session) advance(action history.Action, run freshness.Execution, result Result) {
	e := result.Execution
	s.unsaved, s.count = s.unsaved+worth(e.Took), max(s.count, e.Reply.ExecutionCount)
	step := Step{
		Source: run.Source, Action: action.ID, Who: action.Who, Took: e.Took, Failed: e.Status != kernel.OK, Cut: e.Status != kernel.OK &&
			e.Status != kernel.Error, Effects: result.Outside,
	}
	if step.credentials, step.Exchanges = e.Credentials(), e.Exchanges(); run.Cell != nil {
		step.Cell = run.Cell.ID()
	}
	if facts := e.Report.Facts; facts == nil || facts.Blind != "" {
		step.Reads, step.Writes = []string{freshness.Everything}, []string{freshness.Everything}
	}
	if facts := e.Report.Facts; facts != nil {
		step.Reads, step.Inputs, step.Chance = append(step.Reads, facts.Reads...), inputsOf(e), len(facts.Effects) > 0
		step.Writes = append(step.Writes, facts.Deletes...)
		for _, w := range facts.Writes {
			if step.Writes = append(step.Writes, w.Name); w.How == probe.Bound {
				step.Binds = append(step.Binds, w.Name)
			} else {
				step.Reads = append(step.Reads, w.Name)
			}
		}
		step.noteOutside(facts)
		s.large = s.large || len(facts.Large) > 0
		step.dated = facts.Determinism != nil && facts.Determinism.Clock != ""
		step.inputs = result.inputs
		if step.identities = standIns(&step, facts, result.history.Variables); !isSteady(facts) || len(step.Exchanges) > 0 {
			step.varying = s.dataOf(facts, step.identities)
		}
		if len(facts.Settings) > 0 {
			step.Writes = append(step.Writes, freshness.Settings)
		}
	}
	s.unrepeatable = s.unrepeatable || step.Chance || step.mayActOutside() || step.Cut
	s.noteKept(&step, e.Report.Facts)
	if len(step.Writes) > 0 || step.kept.ID != "" && step.kept.ID != probe.NothingKept || s.EveryStep || e.ChangedWidgets || !onlyLooks(run.Source) {
		var ledger *freshness.Ledger
		if !s.midway || step.Failed || s.ledger.Size() < largeLedger {
			ledger = s.ledger.Snapshot()
		}
		s.point = s.Timeline.add(s.point, step, ledger)
		s.Timeline.dropMirroring(s.point)
		s.unsure, s.rebuilt = nil, false // the new point's ledger has the doubt
	}
}

// onlyLooks reports whether code that was seen to write nothing also can't have changed what isn't
// tracked, as a call such as warnings.filterwarnings does.
func onlyLooks(source string) bool {
	facts := pysource.Analyse(source)
	return !facts.Broken && !slices.ContainsFunc(facts.Calls, func(call pysource.Call) bool { return !call.Harmless })
}
