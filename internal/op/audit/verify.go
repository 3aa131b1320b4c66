package audit

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// A Break is a place where the chain doesn't hold.
type Break struct {
	Kind    string `json:"kind"` // altered, removed, reordered, inserted, cut, missing, unanchored or rewritten
	Seq     int    `json:"seq"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// A Check is what Verify found.
type Check struct {
	Records int     `json:"records"`
	Head    string  `json:"head"` // the last record's hash
	Torn    int     `json:"torn"` // lines that a crash left unfinished, which are no break
	Breaks  []Break `json:"breaks"`
}

// A link is a line's place in the chain. One that is no record has seq 0.
type link struct {
	line, seq          int
	prev, hash         string
	sealed, torn, lost bool
}

// Verify follows a workspace's chain from its first record to its head. If anchor is given, a record
// must have that hash, and an earlier chain that was deleted is then no break.
func Verify(root, anchor string) (*Check, error) {
	expected := identity.HadAuditLog(workspace.Resolve(root))
	read, end, err := readWhole(root)
	links := read.links
	c := &Check{Breaks: []Break{}}
	chain := c.place(links, end)
	c.follow(chain, end)
	switch {
	case expected && len(links) == 0 && end.seq == 0:
		c.add("missing", link{}, "this workspace had an audit log, and it has been deleted or emptied; put it back from a backup")
	case anchor == "" && len(chain) > 0 && chain[0].lost:
		c.add("missing", link{}, "an earlier audit log was deleted or emptied before record 1; to check only this one, add --head %s", chain[0].hash)
	}
	if _, err := os.Stat(damagedHeadPath(Path(root))); err == nil || end.damaged {
		c.add("unanchored", link{}, "the head was found damaged, so records from before then may be missing")
	}
	if anchor != "" && !slices.ContainsFunc(chain, func(l link) bool { return l.sealed && l.hash == anchor }) {
		c.add("rewritten", link{}, "no record has the hash %s, so the chain is not the one that it was taken from", anchor)
	}
	slices.SortStableFunc(c.Breaks, func(a, b Break) int { return cmp.Compare(a.Seq, b.Seq) })
	return c, err
}

func (c *Check) add(kind string, l link, format string, args ...any) {
	c.Breaks = append(c.Breaks, Break{kind, l.seq, l.line, fmt.Sprintf(format, args...)})
}

// place checks each line alone and against its neighbour, and returns the records by number.
func (c *Check) place(links []link, end head) (chain []link) {
	seen := map[int]bool{}
	for _, l := range links {
		seen[l.seq] = seen[l.seq] || l.sealed
	}
	last, placed := 0, map[int]bool{}
	for i, l := range links {
		switch {
		case l.seq == 0 && leftByCrash(links[i:], last, end):
			c.Torn++
			continue
		case !l.sealed && (seen[last+1] || placed[last+1] || last == end.seq):
			c.add("inserted", link{line: l.line, seq: last}, "line %d, after record %d, is no record of this chain", l.line, last)
			continue
		case !l.sealed: // its own number can't be trusted
			l.seq = last + 1
			c.add("altered", l, "record %d, on line %d, was altered: it doesn't match its hash", l.seq, l.line)
		case placed[l.seq]:
			c.add("inserted", l, "record %d is there a second time, on line %d", l.seq, l.line)
			continue
		case l.seq < last:
			c.add("reordered", l, "record %d is out of order: it stands after record %d, on line %d", l.seq, last, l.line)
		}
		last, placed[l.seq], chain = l.seq, true, append(chain, l)
	}
	slices.SortFunc(chain, func(a, b link) int { return cmp.Compare(a.seq, b.seq) })
	return chain
}

// leftByCrash reports whether the first of these lines, which is no record, stands where none is missing.
func leftByCrash(rest []link, last int, end head) bool {
	next := slices.IndexFunc(rest, func(l link) bool { return l.seq > 0 })
	if next < 0 {
		return last >= end.seq
	}
	return rest[next].torn && rest[next].seq == last+1
}

func (c *Check) follow(chain []link, end head) {
	last := link{sealed: true}
	for _, l := range chain {
		switch {
		case l.seq > last.seq+1:
			c.add("removed", link{seq: last.seq + 1}, "%s removed", span(last.seq+1, l.seq-1))
		case l.sealed && last.sealed && l.prev != last.hash:
			c.add("altered", last, "record %d, on line %d, was altered: it is not the one that record %d followed", last.seq, last.line, l.seq)
		}
		if last = l; l.seq == end.seq && l.sealed && l.hash != end.hash {
			c.add("altered", l, "record %d, on line %d, was altered: it is not the one that the head names", l.seq, l.line)
		}
	}
	c.Records, c.Head = len(chain), last.hash
	switch {
	case last.seq < end.seq:
		c.add("cut", link{seq: last.seq + 1}, "%s cut off the end", span(last.seq+1, end.seq))
	case end.seq == 0 && last.seq > 1: // a crash can leave the first record without a head
		c.add("unanchored", last, "the head is missing, so records after %d may have been cut off", last.seq)
	}
}

func span(from, to int) string {
	if from == to {
		return fmt.Sprintf("record %d was", from)
	}
	return fmt.Sprintf("records %d to %d were", from, to)
}
