// Package yjs is a small client for Yjs documents: shared maps, arrays and text, the version 1 update
// format, and the messages of y-protocols. It does no I/O, and a Doc is not safe for concurrent use.
//
// A Doc sends each of its own changes once, and never encodes its whole state. So it can join a
// document that a server holds, but not seed one.
package yjs

import (
	"cmp"
	"maps"
	"slices"
)

// An ID names one character or value: who made it, and how many that client had made before.
type ID struct {
	Client uint64 `json:"client"`
	Clock  uint64 `json:"clock"`
}

// A State gives, for each client, how many of its clocks a document holds.
type State map[uint64]uint64

// Covers reports whether s holds all that other does.
func (s State) Covers(other State) bool {
	for client, clock := range other {
		if s[client] < clock {
			return false
		}
	}
	return true
}

// A Doc is one client's copy of a shared document.
type Doc struct {
	client uint64
	roots  map[string]*Type
	items  map[uint64][]*item // by client, in the order of their clocks and with no gaps

	// What came before the things that it refers to.
	early        map[uint64][]*item
	earlyDeletes []span

	// The local changes since the last Flush.
	made    []byte
	count   uint64
	from    uint64
	deleted []span
}

// New returns an empty document. No other client may ever have used the number.
func New(client uint64) *Doc {
	return &Doc{client: client, roots: map[string]*Type{}, items: map[uint64][]*item{}, early: map[uint64][]*item{}}
}

// Root returns a top-level type. Updates don't say what kind it is, so the caller does.
func (d *Doc) Root(name string, kind Kind) *Type {
	t := d.root(name)
	t.kind = kind
	return t
}

func (d *Doc) root(name string) *Type {
	if d.roots[name] == nil {
		d.roots[name] = &Type{doc: d, name: name}
	}
	return d.roots[name]
}

func (d *Doc) clock(client uint64) uint64 {
	if items := d.items[client]; len(items) > 0 {
		return items[len(items)-1].end()
	}
	return 0
}

// Next returns the ID that the next local change gets.
func (d *Doc) Next() ID { return ID{d.client, d.clock(d.client)} }

// State returns what the document holds.
func (d *Doc) State() State {
	state := State{}
	for client := range d.items {
		state[client] = d.clock(client)
	}
	return state
}

// Apply merges an update. Updates may come in any order, and more than once.
func (d *Doc) Apply(u *Update) {
	for _, it := range u.items {
		d.early[it.id.Client] = append(d.early[it.id.Client], it)
	}
	for _, queue := range d.early {
		slices.SortStableFunc(queue, func(a, b *item) int { return cmp.Compare(a.id.Clock, b.id.Clock) })
	}
	for progress := true; progress; {
		progress = false
		for client, queue := range d.early {
			for len(queue) > 0 && d.admit(queue[0]) {
				queue, progress = queue[1:], true
			}
			if d.early[client] = queue; len(queue) == 0 {
				delete(d.early, client)
			}
		}
	}
	deletes := slices.Concat(d.earlyDeletes, u.deletes)
	d.earlyDeletes = nil
	for _, s := range deletes {
		d.deleteSpan(s)
	}
}

func (d *Doc) deleteSpan(s span) {
	end, known := s.Clock+s.length, d.clock(s.Client)
	if end > known {
		from := max(s.Clock, known)
		d.earlyDeletes, end = append(d.earlyDeletes, span{ID{s.Client, from}, end - from}), known
	}
	for at := s.ID; at.Clock < end; {
		it := d.find(at)
		if !it.deleted {
			it = d.startingAt(at)
			d.endingAt(ID{s.Client, min(end, it.end()) - 1}).delete()
		}
		at.Clock = it.end()
	}
}

// Flush returns the local changes since it was last called as one update, or nil if there are none.
func (d *Doc) Flush() []byte {
	if !d.Pending() {
		return nil
	}
	out := []byte{0}
	if d.count > 0 {
		out = append(appendUints(nil, 1, d.count, d.client, d.from), d.made...)
	}
	slices.SortFunc(d.deleted, func(a, b span) int { return cmp.Compare(a.Clock, b.Clock) })
	byClient := map[uint64][]span{}
	for _, s := range d.deleted {
		byClient[s.Client] = append(byClient[s.Client], s)
	}
	out = appendUints(out, uint64(len(byClient)))
	for _, client := range slices.Sorted(maps.Keys(byClient)) {
		out = appendUints(out, client, uint64(len(byClient[client])))
		for _, s := range byClient[client] {
			out = appendUints(out, s.Clock, s.length)
		}
	}
	d.made, d.count, d.deleted = nil, 0, nil
	return out
}

// Pending reports whether there are local changes for Flush to return.
func (d *Doc) Pending() bool { return d.count > 0 || len(d.deleted) > 0 }
