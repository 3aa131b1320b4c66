package identity

import (
	"cmp"
	"slices"
)

// A match is how well a file or a folder fits a record. A higher one is better.
type match int

const (
	unrelated match = iota
	possible        // it has the record's path, and nothing shows it to be something else
	similar         // it has much of the content
	carried         // it has the times too, as after a move to another disk
	stayed          // it has the record's path and much of the content, as after an editor's save
	reclaimed       // it is what the record was of before a match that was no proof
	proven          // it is the same file
)

// A candidate is a record that something might be matched to.
type candidate struct {
	record
	match     match
	closeness float64
}

// bestFirst leaves out the unrelated. Of equals, the one that was changed last comes first.
func bestFirst(candidates []candidate) []candidate {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.match == unrelated })
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.match, a.match), cmp.Compare(b.closeness, a.closeness), cmp.Compare(b.Changed, a.Changed))
	})
	return candidates
}

// before is the record's Before once the match is accepted.
func (c candidate) before() *lastSeen {
	switch c.match {
	case proven:
		return c.Before
	case reclaimed:
		return nil
	}
	return &c.lastSeen
}
