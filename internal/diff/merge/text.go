package merge

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/diff/align"
)

// The lines that mark a conflict, as git writes them.
const (
	oursMark   = "<<<<<<< ours"
	middleMark = "======="
	theirsMark = ">>>>>>> theirs"
)

// Text merges two edits of base by lines. Where they overlap and disagree, it gives both between
// git's conflict markers, and clean is false.
func Text(base, ours, theirs string) (merged string, clean bool) {
	switch {
	case theirs == base || theirs == ours:
		return ours, true
	case ours == base:
		return theirs, true
	}
	old := align.Split(base)
	a, b := newRevision(old, ours), newRevision(old, theirs)
	var lines []string
	done, clean := 0, true
	for len(a.hunks)+len(b.hunks) > 0 {
		start, end, inA, inB := nextRegion(a.hunks, b.hunks)
		x, y := a.take(old, start, end, inA), b.take(old, start, end, inB)
		lines, done = append(lines, old[done:start]...), end
		switch {
		case inB == 0 || slices.Equal(x, y):
			lines = append(lines, x...)
		case inA == 0:
			lines = append(lines, y...)
		default:
			lines, clean = append(lines, narrowed(x, y)...), false
		}
	}
	return strings.Join(append(lines, old[done:]...), "\n"), clean
}

// A revision is one side's lines, and those of its hunks that are still to be merged.
type revision struct {
	lines []string
	hunks []align.Hunk
}

func newRevision(old []string, text string) *revision {
	lines := align.Split(text)
	return &revision{lines, align.Lines(old, lines)}
}

// take uses up n hunks, and returns what they make of old[start:end].
func (r *revision) take(old []string, start, end, n int) (lines []string) {
	for _, h := range r.hunks[:n] {
		lines = append(append(lines, old[start:h.Start]...), r.lines[h.NewStart:h.NewEnd]...)
		start = h.End
	}
	r.hunks = r.hunks[n:]
	return append(lines, old[start:end]...)
}

// nextRegion returns the first stretch of the base that has changed, and how many hunks of each side lie
// in it. Hunks that only touch belong together, as in git, unless both change lines one for one.
func nextRegion(a, b []align.Hunk) (start, end, inA, inB int) {
	even := true
	for {
		next, count := a[inA:], &inA
		if len(next) == 0 || inB < len(b) && b[inB].Start < next[0].Start {
			next, count = b[inB:], &inB
		}
		if len(next) == 0 {
			return start, end, inA, inB
		}
		h := next[0]
		even = even && h.End-h.Start == h.NewEnd-h.NewStart
		if inA+inB == 0 {
			start = h.Start
		} else if h.Start > end || h.Start == end && even {
			return start, end, inA, inB
		}
		end = max(end, h.End)
		*count++
	}
}

// narrowed marks a conflict, leaving outside it the lines with which both sides begin and end.
func narrowed(ours, theirs []string) []string {
	head, tail, shortest := 0, 0, min(len(ours), len(theirs))
	for head < shortest && ours[head] == theirs[head] {
		head++
	}
	for head+tail < shortest && ours[len(ours)-1-tail] == theirs[len(theirs)-1-tail] {
		tail++
	}
	return slices.Concat(ours[:head], marked(ours[head:len(ours)-tail], theirs[head:len(theirs)-tail]), ours[len(ours)-tail:])
}

func marked(ours, theirs []string) []string {
	return slices.Concat([]string{oursMark}, ours, []string{middleMark}, theirs, []string{theirsMark})
}

// Marker returns the line, from 1, at which the first conflict in a text begins, or 0 if it has none.
// A row of = alone does not count, as that underlines a heading in Markdown.
func Marker(text string) int {
	if !strings.Contains(text, "<<<<<<<") && !strings.Contains(text, ">>>>>>> ") {
		return 0
	}
	for i, line := range align.Split(text) {
		if strings.HasPrefix(line, "<<<<<<< ") || strings.TrimSpace(line) == "<<<<<<<" || strings.HasPrefix(line, theirsMark) {
			return i + 1
		}
	}
	return 0
}
