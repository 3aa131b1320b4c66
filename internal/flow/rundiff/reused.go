package rundiff

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// InFull returns a run's cells as if it had reused none, and what reuse saved. Each has the figures of the run that did its work.
// A replay that did not record those has the other run's, so that reuse is never taken for a change in cost.
func InFull(cells, other []scheduler.Trace) (full []scheduler.Trace, saved scheduler.Work) {
	full = slices.Clone(cells)
	here, there := places(cells), places(other)
	for _, t := range cells {
		if !t.Reused || !t.Type.IsTask() {
			continue
		}
		work := t.Work()
		if i, found := there[t.ID]; work == nil && found {
			work = other[i].Work()
		}
		if work == nil {
			continue
		}
		saved.Seconds += work.Seconds
		saved.Add(work.Usage)
		for i, inside := here[t.ID]; inside; i, inside = here[full[i].Parent] {
			c := &full[i]
			c.Seconds, c.Tokens, c.Cost, c.CostUnknown = c.Seconds+work.Seconds, c.Tokens+work.Tokens, c.Cost+work.Cost, c.CostUnknown || work.Unpriced
		}
	}
	return full, saved
}
