package room

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/nbkeel/nbkeel/internal/diff/align"
)

// A splice replaces a part of a text. It counts UTF-16 units, in the text as the splices before left it.
type splice struct {
	at, remove int
	insert     string
}

func width(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// splices turns one text into another and touches as little as it can, so that what someone types
// elsewhere in it keeps its place. It compares lines, then the words of those that differ.
func splices(old, text string) (all []splice) {
	at := 0
	for _, lines := range hunks(slices.Collect(strings.Lines(old)), slices.Collect(strings.Lines(text))) {
		at += width(lines.same)
		for _, h := range hunks(words(lines.old), words(lines.new)) {
			a, b := []rune(h.old), []rune(h.new)
			head, tail := commonEnds(a, b)
			if at += width(h.same); h.old != h.new {
				all = append(all, splice{at + width(string(a[:head])), width(string(a[head : len(a)-tail])), string(b[head : len(b)-tail])})
			}
			at += width(h.new)
		}
	}
	return all
}

func words(text string) (all []string) {
	start, inWord := 0, false
	for i, r := range text {
		letter := unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_'
		if i > 0 && (!letter || !inWord) {
			all, start = append(all, text[start:i]), i
		}
		inWord = letter
	}
	if start < len(text) {
		all = append(all, text[start:])
	}
	return all
}

func commonEnds(a, b []rune) (head, tail int) {
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// A hunk is some text that stays, and then some that is replaced.
type hunk struct{ same, old, new string }

// hunks covers both lists.
func hunks(a, b []string) (all []hunk) {
	from := 0
	for _, h := range align.Lines(a, b) {
		all, from = append(all, hunk{strings.Join(a[from:h.Start], ""), strings.Join(a[h.Start:h.End], ""), strings.Join(b[h.NewStart:h.NewEnd], "")}), h.End
	}
	return append(all, hunk{same: strings.Join(a[from:], "")})
}
