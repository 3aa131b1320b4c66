package align

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// A Splice replaces a part of a text. It counts UTF-16 units, in the text as the splices before left it.
type Splice struct {
	At     int    `json:"at"`
	Remove int    `json:"remove"`
	Insert string `json:"insert"`
}

// End returns the place after what it inserts.
func (s Splice) End() int { return s.At + width(s.Insert) }

func width(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// Splices turns one text into another and touches as little as it can, so that what someone types
// elsewhere in it keeps its place. It compares lines, then the words of those that differ.
func Splices(old, text string) (all []Splice) {
	at := 0
	for _, lines := range stretches(slices.Collect(strings.Lines(old)), slices.Collect(strings.Lines(text))) {
		at += width(lines.same)
		for _, h := range stretches(splitWords(lines.old), splitWords(lines.new)) {
			a, b := []rune(h.old), []rune(h.new)
			head, tail := commonEnds(a, b)
			if at += width(h.same); h.old != h.new {
				all = append(all, Splice{at + width(string(a[:head])), width(string(a[head : len(a)-tail])), string(b[head : len(b)-tail])})
			}
			at += width(h.new)
		}
	}
	return all
}

func splitWords(text string) (all []string) {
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

// A stretch is some text that stays, and then some that is replaced.
type stretch struct{ same, old, new string }

// stretches covers both lists.
func stretches(a, b []string) (all []stretch) {
	from := 0
	for _, h := range Lines(a, b) {
		all, from = append(all, stretch{strings.Join(a[from:h.Start], ""), strings.Join(a[h.Start:h.End], ""), strings.Join(b[h.NewStart:h.NewEnd], "")}), h.End
	}
	return append(all, stretch{same: strings.Join(a[from:], "")})
}
