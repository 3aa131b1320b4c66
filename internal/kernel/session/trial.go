package session

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// Borrow returns a session for a trial that runs in this one's own kernel, taken to a point by values. It returns nil
// where a checkpoint is the quicker way, or the kernel can't be put back. The caller must call Discard, and run nothing here till then.
func (s *Session) Borrow(ctx context.Context, at *Point, bounds workspace.Checkpoints) *Session {
	way, unkept := s.rewindTo(at)
	if !s.Tracking || !bounds.Values || bounds.Count == 0 || unkept != nil || len(way.Forward) > 0 ||
		s.Timeline.Route(at).from == at || s.modulesHaveChanged() {
		return nil
	}
	refusal, err := s.BeginTrial(ctx, way.Back, min(int64(bounds.MemoryMiB)<<20, spareMemory()/3))
	if err != nil {
		s.doubtBetween(at)
	}
	if err != nil || refusal != "" {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	borrowed, ledger := newSession(s.Kernel, s.origin, newTimeline(), at), &s.ledger
	if at != s.point {
		ledger = s.Timeline.Ledger(at)
	}
	borrowed.lender, borrowed.interpreter, borrowed.recorder, borrowed.ledger = s, s.interpreter, s.recorder.clone(), ledger.Restore(&s.ledger)
	return borrowed
}

// Declined says why a trial in a borrowed kernel was stopped, and must be made in a copy. It is "" if it was not.
func (s *Session) Declined() string { return s.declined }

func (s *Session) declines(why string) bool {
	if s.lender != nil {
		s.declined = cmp.Or(s.declined, why)
	}
	return s.lender != nil
}

// Discard ends a trial: it kills a copy, and puts a borrowed kernel back. After an error that kernel is gone,
// or nothing in it is taken for sound any more.
func (s *Session) Discard(ctx context.Context, doc *document.Document) error {
	if s.lender == nil {
		s.Kill()
		return nil
	}
	for _, r := range s.records {
		r.Forget()
	}
	spoilt, err := s.EndTrial(ctx)
	if err != nil {
		spoilt = "the kernel did not answer"
	}
	lender := s.lender
	lender.mu.Lock()
	defer lender.mu.Unlock()
	lender.recorder.adopt(slices.Collect(maps.Values(s.recorder.packages)))
	if spoilt == "" {
		return nil
	}
	lender.ledger.Record(doc.Subject(), freshness.Execution{Facts: &probe.Facts{}, Lost: true})
	lender.rebuilt = true
	const useACopy = "run what is stale; with checkpoints.values = false in %s, every trial has a copy of the kernel"
	switch {
	case s.Stopped():
		return fault.New(fault.Interrupted, "the trial was interrupted, as the kernel that it ran in was stopped or restarted").Next("try it again")
	case s.Ended():
		return fault.New(fault.Kernel, "the kernel died in the trial (%s), and its variables are gone", s.End()).Next(useACopy, workspace.SettingsFile)
	}
	return fault.New(fault.Kernel, "the trial could not be taken back, as %s, so the kernel's values are in doubt", spoilt).
		Next(useACopy, workspace.SettingsFile)
}
