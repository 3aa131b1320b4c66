package freshness

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// inheritedMark starts the token of a value that was made in a shared kernel while nbkeel was not watching.
const inheritedMark = "~"

func isInherited(token string) bool { return strings.HasPrefix(token, inheritedMark) }

// Inherit notes that code has run unseen, and left these names, given with their types. Nothing that was
// known of the kernel holds any more. The salt must not be used twice.
func (l *Ledger) Inherit(names map[string]string, salt string) {
	l.begin()
	token := inheritedMark + salt
	for name := range l.held {
		if l.held[name] = (holding{Version: Version{Token: token}}); IsVariable(name) {
			delete(l.held, name)
		}
	}
	for name, kind := range names {
		l.held[name] = holding{Version: Version{Token: token}, outline: probe.Variable{Name: name, Type: kind}}
	}
	if _, held := l.held[Settings]; held {
		l.setSettings([]applied{{token: token}})
	}
	clear(l.ran)
}

// Inherited reports whether a value was made while nbkeel was not watching.
func (l *Ledger) Inherited(name string) bool { return isInherited(l.held[name].Token) }

// Drop forgets values that a replay could not make, and the runs of the cells that it left out.
func (l *Ledger) Drop(names, cellIDs []string) {
	for _, name := range names {
		delete(l.held, name)
	}
	l.begin()
	l.setSettings(slices.DeleteFunc(slices.Clone(l.settings), func(a applied) bool {
		return isInherited(a.token) || a.cell != "" && slices.Contains(cellIDs, a.cell)
	}))
	for _, id := range cellIDs {
		delete(l.ran, id)
	}
}
