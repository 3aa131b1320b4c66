package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
)

// The probe keeps what each step replaced or changed, and can put that back in the same process. That needs no fork, so it
// works with threads, on every system and in a person's kernel, and it leaves connections, locks and children as they are.

// worthWatching is how many kept bytes make it worth watching the free memory for an idle kernel.
const worthWatching = 16 << 20

// keepValues lets an execution keep values, and returns what to call after it. While forks work it keeps none, as
// copying would cost each cell time and memory for nothing. They don't serve for each step of a large kernel.
func (s *Session) keepValues(e *kernel.Execution, bounds workspace.Checkpoints, wanted bool) (done func()) {
	if s.lender != nil {
		return func() {}
	}
	if !wanted || s.forks && !s.large || !s.Tracking || bounds.Count == 0 || !bounds.Values {
		e.KeepValues(0, 0)
		return func() {}
	}
	e.KeepValues(int64(bounds.MemoryMiB)<<20, min(spareMemory(), 1<<50))
	s.Timeline.setKeeper(s.Kernel)
	pressure.add(s.Timeline)
	return func() {
		if facts := e.Report.Facts; facts == nil || facts.Kept.Bytes < worthWatching {
			s.Timeline.setKeeper(nil)
		}
	}
}

func (t *Timeline) setKeeper(k *kernel.Kernel) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.keeper = k
}

// noteKept takes from the facts whether values can take a step back.
func (s *Session) noteKept(step *Step, facts *probe.Facts) {
	switch {
	case facts == nil:
	case s.rebuilt: // the ledger of the point before it does not have the replay's doubts
		step.kept.Refusal = "it ran on values that a replay had made"
	case len(step.mirrors) > 0:
		step.kept.Refusal = freshness.DescribeAll(step.mirrors) + " may mirror what it did outside the kernel"
	default:
		step.kept = facts.Kept
	}
}

// Between lists the steps to take back, the newest first, and then those to redo, to get from one point to another.
func Between(from, to *Point) (back, forward []*Point) {
	above := map[*Point]bool{}
	for p := to; p != nil; p = p.Parent {
		above[p] = true
	}
	for ; !above[from]; from = from.Parent {
		back = append(back, from)
	}
	forward, _ = to.Since(from)
	return back, forward
}

// rewindTo returns what to ask of the probe, or the first step that it has not kept.
func (s *Session) rewindTo(to *Point) (r kernel.Rewind, unkept *Point) {
	ids := func(steps []*Point) []string {
		found := []string{}
		for _, p := range steps {
			if p.kept.ID == "" {
				unkept = cmp.Or(unkept, p)
			} else if p.kept.ID != probe.NothingKept {
				found = append(found, p.kept.ID)
			}
		}
		return found
	}
	back, forward := Between(s.Point(), to)
	r = kernel.Rewind{Back: ids(back), Forward: ids(forward)}
	return r, unkept
}

// MayPutBack reports whether values lead to a point, as far as can be told without asking the kernel.
func (s *Session) MayPutBack(to *Point) bool {
	_, unkept := s.rewindTo(to)
	return s.Tracking && unkept == nil
}

// whyNoValues asks the kernel whether it could go to a point by values. If not, it gives the reason, where there is one to give.
func (s *Session) whyNoValues(ctx context.Context, to *Point) (why string, can bool) {
	r, unkept := s.rewindTo(to)
	switch {
	case !s.Tracking || s.Ended():
		return "", false
	case unkept != nil && unkept.kept.Refusal != "":
		return unkept.Name() + " can't be taken back in place: " + unkept.kept.Refusal, false
	case unkept != nil:
		return "", false
	}
	r.Dry = true
	_, refusal, err := s.Rewind(ctx, r)
	if err != nil {
		s.doubtBetween(to)
	}
	return refusal, err == nil && refusal == ""
}

// putBack takes the kernel itself to a point. If it can't, it says why.
func (s *Session) putBack(ctx context.Context, to *Point) (why string, done bool) {
	r, unkept := s.rewindTo(to)
	if unkept != nil {
		return "", false
	}
	s.mu.Lock()
	s.running = true
	s.mu.Unlock()
	e, refusal, err := s.Rewind(ctx, r)
	if err != nil {
		s.doubtBetween(to)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running = false; s.OnServer() {
		s.catchUp(e)
	}
	if done = err == nil && refusal == ""; done {
		s.point, s.ledger = to, s.Timeline.Ledger(to).Restore(&s.ledger)
	}
	return refusal, done
}

// doubtBetween is for a rewind that broke off.
func (s *Session) doubtBetween(to *Point) {
	back, forward := Between(s.Point(), to)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rebuilt = true
	for _, p := range slices.Concat(back, forward) {
		for _, name := range p.Writes {
			s.ledger.Doubt(name)
		}
	}
}
