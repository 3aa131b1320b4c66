// Package secret owns credentials: where their values are kept, and keeping those out of text.
//
// A kernel asks for each credential as it parses a cell, so it holds only those that its code names. Values are redacted three
// times, by rules made here: in the kernel, which a browser reads directly; as messages arrive, which covers other languages;
// and in the dispatcher.
package secret

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// OverridePrefix and a name make the environment variable that goes before a stored value.
const OverridePrefix = "NBKEEL_SECRET_"

// Get returns a credential's value: its override, the stored one, or else that of the environment
// variable of the same name. From then on, this process redacts it.
func Get(name string, getenv func(string) string) (string, bool) {
	value, _ := Lookup(name, getenv)
	return value, value != ""
}

// Lookup is Get for a caller who reports why there is no value. One that is simply not set is "",
// with no error.
func Lookup(name string, getenv func(string) string) (string, error) {
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	if value := cmp.Or(getenv(OverridePrefix+name), handedOver(getenv(HandoverVariable))[name]); value != "" {
		Learn(name, value)
		return value, nil
	}
	known.Lock()
	known.refresh()
	file, stored, trouble := known.file, known.entries[name], known.trouble
	known.Unlock()
	if stored.Value == "" && stored.Keyring != "" {
		stored.Value, trouble = fromKeyring(stored.Keyring, name, personsTimeout)
		known.keep(file, name, stored)
	}
	value := stored.Value
	if value == "" {
		value = getenv(name)
	}
	if value == "" {
		return "", trouble
	}
	Learn(name, value)
	return value, nil
}

// Missing is the error for credentials that have no value.
func Missing(names ...string) error {
	if len(names) > 1 {
		return fault.New(fault.NotFound, "the credentials %s are not set", strings.Join(names, ", ")).
			Next("a person stores each with `nbkeel secret set NAME`, or sets the environment variable of that name")
	}
	return fault.New(fault.NotFound, "the credential %s is not set", names[0]).
		Next("a person stores it with `nbkeel secret set %s`, or sets the environment variable of that name", names[0])
}

// LearnOverrides has this process redact the overrides in an environment, and those that were handed over to
// it, before anything has asked for them. With none, it reads no file.
func LearnOverrides(env []string) {
	for _, entry := range env {
		if override, found := strings.CutPrefix(entry, OverridePrefix); found {
			name, value, _ := strings.Cut(override, "=")
			Learn(name, value)
		} else if ticket, found := strings.CutPrefix(entry, HandoverVariable+"="); found {
			for name, value := range handedOver(ticket) {
				Learn(name, value)
			}
		}
	}
}

// Learn has this process redact a value that came some other way.
func Learn(name, value string) {
	known.Lock()
	defer known.Unlock()
	known.refresh()
	known.learn(name, value)
}

// Current returns every value that is stored, and each that this process has met. A replaced value
// stays among them, as a kernel may still hold it.
//
// It waits for the keyring only as the process starts, when nothing is known yet. After that, what is put
// there is added as it arrives, so that no output stalls; Refresh waits for it.
func Current() *Set {
	known.Lock()
	known.refresh()
	first := known.firstRead
	known.Unlock()
	<-first
	known.Lock()
	defer known.Unlock()
	return known.set
}

// Refresh returns once this process redacts all that is stored by now, or the keyring has failed to answer.
// It is for the start of work that may show a value. Only its caller waits.
func Refresh() {
	known.Lock()
	known.refresh()
	last := known.lastRead
	known.Unlock()
	<-last
}

// Redact replaces each value in a text with a mark that names its credential.
func Redact(text string) string { return Current().Redact(text) }

// A memory is what a process knows of credentials. Its lock is never held while the keyring is asked.
type memory struct {
	sync.Mutex
	file    os.FileInfo // the store when it was read
	entries map[string]entry
	trouble error // why the store can't be read
	set     *Set
	// These are closed when the keyring has been read for the first version of the store, and for the latest.
	firstRead, lastRead chan struct{}
}

var known memory

// refresh reads the store if it has changed, and sets about reading the keyring. With no store, it costs one
// system call. It needs the lock.
func (m *memory) refresh() {
	now, err := os.Stat(Path())
	was := m.file
	switch {
	case err != nil:
		m.file, m.entries, m.trouble = nil, nil, nil
	case was == nil || !os.SameFile(was, now) || was.Size() != now.Size() || !was.ModTime().Equal(now.ModTime()):
		m.file, m.lastRead = now, make(chan struct{})
		m.entries, m.trouble = load()
		inKeyring := maps.Clone(m.entries)
		for _, name := range slices.Sorted(maps.Keys(m.entries)) {
			if m.learn(name, m.entries[name].Value); m.entries[name].Keyring == "" {
				delete(inKeyring, name)
			}
		}
		go m.readKeyring(now, inKeyring, m.lastRead)
	}
	if m.lastRead == nil {
		m.lastRead = make(chan struct{})
		close(m.lastRead)
	}
	m.firstRead = cmp.Or(m.firstRead, m.lastRead)
}

// readKeyring gives up at the first value for which the keyring does not answer, so that it is waited for once.
func (m *memory) readKeyring(file os.FileInfo, entries map[string]entry, done chan<- struct{}) {
	defer close(done)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		stored, err := entries[name], error(nil)
		if stored.Value, err = fromKeyring(stored.Keyring, name, commandsMaxWait); err != nil && !gone(err) {
			return
		}
		m.keep(file, name, stored)
	}
}

// keep notes a value that the keyring gave for a version of the store, which may have changed meanwhile.
func (m *memory) keep(file os.FileInfo, name string, stored entry) {
	m.Lock()
	defer m.Unlock()
	if m.learn(name, stored.Value); m.file == file && stored.Value != "" {
		m.entries[name] = stored
	}
}

func (m *memory) learn(name, value string) { m.set = m.set.With(name, value) }
