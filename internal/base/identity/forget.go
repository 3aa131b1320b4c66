package identity

import (
	"os"
	"time"
)

// ForgetGone removes the state of each notebook that every call has failed to find for longer than grace.
// One on a disk that is not mounted does not count as missing.
func ForgetGone(now time.Time, grace time.Duration) {
	for _, r := range withRegistry(func(g *registry) []record { return g.all(notebooks) }) {
		// Without the lock, as a network disk may take long to answer.
		if found := holds(r) || !r.Displaced && outOfReach(r.Path, r.Device); !found || !r.Missing.IsZero() {
			withRegistry(func(g *registry) bool { return g.forget(r.ID, found, now, grace) })
		}
	}
}

func (g *registry) forget(id ID, found bool, now time.Time, grace time.Duration) (forgotten bool) {
	r, ok := g.get(notebooks, id)
	if expired := now.Sub(r.Missing) > grace; !ok || !found && !expired {
		return false
	}
	found = found || g.seek(id) != ""
	switch r, _ = g.get(notebooks, id); {
	case found:
		r.Missing = time.Time{}
	case r.Missing.IsZero():
		r.Missing = now
	default:
		return g.remove(r)
	}
	g.put(notebooks, r)
	return false
}

// remove takes the record last, so that no other notebook is given what a crash has left of the state.
func (g *registry) remove(r record) bool {
	for _, path := range append(statePaths(notebookState, r.ID), g.stampsOf(r)) {
		if os.RemoveAll(path) != nil {
			return false
		}
	}
	g.bumpVersion()
	notebooks.unindex(r)
	delete(g.table(notebooks), r.ID)
	return os.Remove(notebooks.recordFile(r.ID)) == nil
}
