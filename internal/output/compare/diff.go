package compare

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/digest"
)

const (
	diffContext  = 2   // unchanged lines round a change
	diffLines    = 20  // lines of each side that a diff covers
	diffWidth    = 160 // bytes of a line that a diff shows
	excerptWidth = 70  // bytes of a value that a message shows
)

// diff returns one unified hunk that starts just before the first change. It aligns lines with
// same, and not by their bytes as a diff library would, so noise doesn't show as a change.
func diff(a, b []string, at int, same func(a, b string) bool) string {
	start := max(at-diffContext, 0)
	x, y := a[start:min(len(a), start+diffLines)], b[start:min(len(b), start+diffLines)]
	more := start+diffLines < max(len(a), len(b))
	lines := align(x, y, same)
	spare := 0
	for spare+diffContext < len(lines) && unchanged(lines[len(lines)-spare-diffContext-1:]) {
		spare++
	}
	text := fmt.Sprintf("--- stored\n+++ new\n@@ -%s +%s @@\n%s\n",
		span(start, len(x)-spare), span(start, len(y)-spare), strings.Join(lines[:len(lines)-spare], "\n"))
	if more {
		text += "…\n"
	}
	return text
}

func unchanged(lines []string) bool {
	for _, line := range lines {
		if line[0] != ' ' {
			return false
		}
	}
	return true
}

func span(start, n int) string { return fmt.Sprintf("%d,%d", start+min(n, 1), n) }

// align marks each line as kept, removed or added.
func align(a, b []string, same func(a, b string) bool) (lines []string) {
	for len(a)+len(b) > 0 {
		i, j := nextShared(a, b, same)
		lines = append(lines, replaced(a[:i], b[:j])...)
		if a, b = a[i:], b[j:]; len(a) > 0 {
			lines = append(lines, " "+clip(a[0], 0, diffWidth))
			a, b = a[1:], b[1:]
		}
	}
	return lines
}

// nextShared finds the nearest pair of lines that are the same, or else the ends of both sides.
// Very long lines have to be equal, since each is tried many times.
func nextShared(a, b []string, same func(a, b string) bool) (int, int) {
	for distance := range len(a) + len(b) {
		for i := max(distance-len(b)+1, 0); i <= min(distance, len(a)-1); i++ {
			if x, y := a[i], b[distance-i]; x == y || len(x)+len(y) < 4096 && same(x, y) {
				return i, distance - i
			}
		}
	}
	return len(a), len(b)
}

func replaced(a, b []string) []string {
	lines := make([]string, len(a)+len(b))
	for i := range max(len(a), len(b)) {
		switch {
		case i >= len(b):
			lines[i] = "-" + clip(a[i], 0, diffWidth)
		case i >= len(a):
			lines[len(a)+i] = "+" + clip(b[i], 0, diffWidth)
		default:
			x, y := focus(a[i], b[i], diffWidth)
			lines[i], lines[len(a)+i] = "-"+x, "+"+y
		}
	}
	return lines
}

// focus cuts two lines down to the part where they start to differ.
func focus(a, b string, width int) (string, string) {
	a, b = readable(a), readable(b)
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	if at < width*3/4 || max(len(a), len(b)) <= width {
		return clip(a, 0, width), clip(b, 0, width)
	}
	return clip(a, at-width/2, width), clip(b, at-width/2, width)
}

func clip(line string, start, width int) string {
	line = readable(line)
	start = min(start, len(line))
	end := min(start+width, len(line))
	part := strings.ToValidUTF8(line[start:end], "")
	if start > 0 {
		part = "…" + part
	}
	if end < len(line) {
		part += "…"
	}
	return part
}

func readable(text string) string {
	return strings.ToValidUTF8(digest.HideBase64(ansi.StripANSI(text)), string(utf8.RuneError))
}

func excerpt(text string) string {
	return textview.Shorten(clip(text, 0, 4*excerptWidth), excerptWidth)
}

func change(a, b string) string {
	a, b = focus(a, b, excerptWidth)
	return orEmpty(a) + " → " + orEmpty(b)
}

func orEmpty(value string) string {
	if value == "" {
		return "(empty)"
	}
	return value
}
