package compare

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
)

func (o Options) text(a, b string) *Difference {
	if a == b {
		return nil
	}
	return o.compareLines(o.clean(split(a)), o.clean(split(b)))
}

func split(text string) []string { return strings.Split(ansi.Plain(text), "\n") }

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// clean removes, in place, the noise that can change the number of lines or needs their context.
// The rest is masked later, and only in lines that aren't equal as they are.
func (o Options) clean(lines []string) []string {
	kept, summary := lines[:0], slices.ContainsFunc(lines, isModelSummary)
	for _, whole := range lines {
		line := o.withoutIgnored(withoutProgress(whole))
		if summary {
			line = mask(line, fitTimes())
		}
		if line == whole || !isBlank(line) {
			kept = append(kept, strings.TrimRightFunc(line, unicode.IsSpace))
		}
	}
	for len(kept) > 0 && kept[len(kept)-1] == "" {
		kept = kept[:len(kept)-1]
	}
	return kept
}

func (o Options) withoutIgnored(line string) string {
	for _, pattern := range o.Ignore {
		line = pattern.ReplaceAllLiteralString(line, "")
	}
	return line
}

func (o Options) compareLines(a, b []string) *Difference {
	at := o.firstChange(a, b)
	if at < 0 {
		return nil
	}
	if x, y := unwrapArrays(a), unwrapArrays(b); (len(x) < len(a) || len(y) < len(b)) && o.firstChange(x, y) < 0 {
		return nil
	}
	d := &Difference{Kind: kindText, Diff: diff(a, b, at, o.sameLine)}
	switch {
	case at == len(a):
		d.Message = fmt.Sprintf("line %d is new: %q", at+1, excerpt(b[at]))
	case at == len(b):
		d.Message = fmt.Sprintf("line %d is missing: %q", at+1, excerpt(a[at]))
	default:
		x, y := focus(denoise(a[at]), denoise(b[at]), excerptWidth)
		d.Message = fmt.Sprintf("line %d: %q → %q", at+1, x, y)
	}
	return d
}

// firstChange returns the index of the first line that differs, or -1. Spacing counts, unless some
// number is spelled differently, which moves the columns of the lines round it too.
func (o Options) firstChange(a, b []string) int {
	respaced, respelled := -1, false
	for i := range min(len(a), len(b)) {
		m := o.matchLine(a[i], b[i])
		if m.differs {
			return i
		}
		if respelled = respelled || m.respelled; m.respaced && respaced < 0 {
			respaced = i
		}
	}
	switch {
	case len(a) != len(b):
		return min(len(a), len(b))
	case respelled:
		return -1
	}
	return respaced
}

func (o Options) matchLine(a, b string) match {
	m := o.matchTokens(a, b)
	if !m.differs && !m.respaced {
		return m
	}
	x, y := denoise(a), denoise(b)
	if x == a && y == b {
		return m
	}
	// Noise is often padded to a width, but that excuses no other line.
	return match{differs: o.matchTokens(x, y).differs}
}

func (o Options) sameLine(a, b string) bool {
	m := o.matchLine(a, b)
	return !m.differs && (m.respelled || !m.respaced)
}

// unwrapArrays joins the lines of each array row, which NumPy breaks by the width of its numbers.
func unwrapArrays(lines []string) (joined []string) {
	for len(lines) > 0 {
		n := 1
		if strings.LastIndexByte(lines[0], '[') > strings.LastIndexByte(lines[0], ']') {
			for n < len(lines) && strings.HasPrefix(lines[n], " ") && (n == 1 || !strings.Contains(lines[n-1], "]")) {
				n++
			}
		}
		joined, lines = append(joined, strings.Join(lines[:n], "\n")), lines[n:]
	}
	return joined
}
