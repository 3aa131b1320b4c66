package diff

import "github.com/nbkeel/nbkeel/internal/diff/align"

// contextLines is how many unchanged lines stand on each side of a change.
const contextLines = 3

// A Hunk is a stretch of a text that has changed.
type Hunk struct {
	OldLine int      `json:"old_line"` // where it begins, from 1
	NewLine int      `json:"new_line"`
	Lines   []string `json:"lines"` // each begins with a space, - or +
}

// Lines returns the changes between two texts, with the lines round them.
func Lines(before, after string) (hunks []Hunk) {
	a, b := align.Split(before), align.Split(after)
	add := func(mark string, lines []string) {
		last := &hunks[len(hunks)-1]
		for _, line := range lines {
			last.Lines = append(last.Lines, mark+line)
		}
	}
	changes, shown := align.Lines(a, b), 0
	for i, h := range changes {
		if start := max(h.Start-contextLines, 0); i == 0 || start > shown {
			hunks, shown = append(hunks, Hunk{OldLine: start + 1, NewLine: start + h.NewStart - h.Start + 1}), start
		}
		add(" ", a[shown:h.Start])
		add("-", a[h.Start:h.End])
		add("+", b[h.NewStart:h.NewEnd])
		if shown = min(h.End+contextLines, len(a)); i+1 < len(changes) {
			shown = min(shown, changes[i+1].Start)
		}
		add(" ", a[h.End:shown])
	}
	return hunks
}
