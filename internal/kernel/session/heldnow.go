package session

import (
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel"
)

// A heldNow is what the present kernel holds, as far as it bears on a route.
type heldNow struct {
	holdings    kernel.Holdings
	mayHoldMore bool     // than was seen
	unclosed    []string // objects that may have something left to write when they are dropped
	newer       []string // the variables that the route's checkpoint does not have as they are
}

// Plan finds the way for the notebook's own kernel to a point, and what taking it would do. The kernel must be idle.
// A checkpoint at the very point comes first, as it also has what the probe can't see.
func (s *Session) Plan(ctx context.Context, to *Point) Route {
	r := s.planReplacement(ctx, to)
	if r.from == to && r.closes() == "" {
		return r
	}
	why, can := s.whyNoValues(ctx, to)
	if r.noValues = why; can {
		return Route{To: to, inPlace: true}
	}
	return r
}

// planReplacement is Plan for a way that leads into another process.
func (s *Session) planReplacement(ctx context.Context, to *Point) Route {
	r := s.Timeline.Route(to)
	if s.Ended() {
		return r
	}
	r.holdings = s.Holdings(ctx).Only(func(h kernel.Holding) bool { return h.Kind != "ended" })
	kept := map[*Point]bool{}
	for p := r.from; p != nil; p = p.Parent {
		kept[p] = true
	}
	var held []string
	s.Inspect(func(ledger *freshness.Ledger) { held = ledger.Variables() })
	for p := s.Point(); p != nil && !kept[p]; p = p.Parent {
		r.mayHoldMore = r.mayHoldMore || !r.holdings.Complete && p.mayActOutside()
		r.newer = slices.Concat(r.newer, p.Binds, p.unclosed)
		for _, name := range p.unclosed {
			if slices.Contains(held, name) && !slices.Contains(r.unclosed, name) {
				r.unclosed = append(r.unclosed, name)
			}
		}
	}
	return r
}

// closes says what the present kernel would have to close in good order before another takes its place, or returns "".
func (d heldNow) closes() string {
	switch {
	case len(d.holdings.Held) > 0:
		return "it has " + d.holdings.String()
	case len(d.unclosed) > 0:
		return freshness.DescribeAll(d.unclosed) + " may have something left to write"
	case d.mayHoldMore:
		return "it may have files or connections open, which nbkeel can't see"
	}
	return ""
}

// departsFirst reports whether the replay may open what the present kernel has open. Otherwise that
// kernel stays until the replay has worked.
func (r Route) departsFirst() bool {
	open := r.holdings.Only(func(h kernel.Holding) bool { return h.Kind != "thread" && h.Kind != "worker" })
	return len(r.Repeats()) > 0 && (len(open.Held) > 0 || len(r.unclosed) > 0 || r.mayHoldMore)
}

// An UnsafeError says why no consent would make a route safe.
type UnsafeError struct{ Reason, Way string }

func (e *UnsafeError) Error() string { return e.Reason }

// Unsafe returns nil if the notebook's kernel may take the route or, with asCopy, a copy that runs beside it.
func (r Route) Unsafe(asCopy bool) *UnsafeError {
	if !asCopy {
		if jobs := r.holdings.Jobs().String(); jobs != "" {
			return &UnsafeError{"the kernel has " + jobs + ", which going back would end", "wait for that process, or end it"}
		}
		return nil
	}
	for _, p := range r.Replay {
		shared := r.holdings.Only(func(h kernel.Holding) bool { return slices.Contains(p.files, h.Name) })
		what := shared.String()
		if i := slices.IndexFunc(p.unclosed, func(name string) bool { return slices.Contains(r.unclosed, name) }); what == "" && i >= 0 && len(p.files) > 0 {
			what = freshness.Describe(p.unclosed[i]) + " open"
		}
		if what != "" {
			return &UnsafeError{
				"the kernel has " + what + ", and a copy would open that a second time when it runs " + p.Name() + " again",
				"close it first, or run the code in the kernel itself",
			}
		}
	}
	return nil
}

// depart ends the present kernel in good order.
func (s *Session) depart(r Route) {
	if r.from == nil || r.from.Parent == nil {
		s.Stop()
	} else {
		s.StopDropping(r.newer)
	}
	// Its clean-up may have removed what the later checkpoints refer to.
	s.Timeline.Keep(func(p *Point) bool {
		_, earlier := r.from.Since(p)
		return p.Parent == nil || earlier
	})
}
