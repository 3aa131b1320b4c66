package freshness

import (
	"maps"
	"slices"
)

// Snapshot returns a copy of the ledger that later executions leave alone. Of the fingerprints it
// has only those of the values held; Restore finds the rest in the ledger that it replaces.
func (l *Ledger) Snapshot() *Ledger {
	if l.held == nil {
		return &Ledger{}
	}
	copied := *l
	copied.held, copied.ran, copied.options, copied.created = maps.Clone(l.held), maps.Clone(l.ran), maps.Clone(l.options), maps.Clone(l.created)
	copied.lastSet = maps.Clone(l.lastSet)
	copied.fingerprints = make(map[string]string, len(l.held))
	for _, h := range l.held {
		copied.fingerprints[h.Token] = l.fingerprints[h.Token]
		if parts := l.fingerprints[h.Token+partsMark]; parts != "" {
			copied.fingerprints[h.Token+partsMark] = parts
		}
	}
	return &copied
}

// Size is how many names and cells the ledger knows.
func (l *Ledger) Size() int { return len(l.held) + len(l.ran) }

// Restore returns the ledger for a kernel that has gone back to a snapshot from the state `left`.
func (l *Ledger) Restore(left *Ledger) Ledger {
	restored := l.Snapshot()
	if restored.held == nil {
		return *restored
	}
	known := maps.Clone(left.fingerprints)
	if known != nil {
		maps.Copy(known, restored.fingerprints)
		restored.fingerprints = known
	}
	restored.executions = max(l.executions, left.executions)
	return *restored
}

// Doubt marks a value that was made again, and may have come out differently.
func (l *Ledger) Doubt(name string) {
	if name == Settings {
		if slices.ContainsFunc(l.settings, func(a applied) bool { return len(a.Reads) > 0 }) {
			l.setSettings(append(slices.Clip(l.settings), applied{token: doubtMark}))
		}
	} else if h, ok := l.held[name]; ok {
		h.Token = sure(h.Token) + doubtMark + "0"
		l.held[name] = h
	}
}

// Forget is told of some state that is again as in a new kernel.
func (l *Ledger) Forget(name string) { delete(l.held, name) }
