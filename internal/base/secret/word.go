package secret

import (
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

// escapeEnd finds the end of an escape in three bytes: a string's \n, a URL's %20, or a terminal's code, such as that for a colour.
var escapeEnd = lazyregexp.Regexp(`(\\.|%[[:xdigit:]]{2}|[\d[][A-Za-z])$`)

// WithWords returns the set with values that are so short and plain that longer words and numbers have them by chance.
// Each is redacted only where it stands alone, and is not among the set's Values.
func (s *Set) WithWords(words []Value) *Set {
	if len(words) == 0 {
		return s
	}
	more := s.clone()
	for _, w := range words {
		more.add(&Rule{Pattern: spelt(w.Text), Mark: Mark(w.Name), word: true})
		more.add(&Rule{Pattern: pattern{{Mark(w.Name)}}}) // the name may be a value too
	}
	return more
}

// wholeWord takes a match at the start of text, and drops it if a word or a number goes on at either end.
func wholeWord(before, text string, length int, open bool) (int, bool) {
	if (length > 0 || open) && endsInAWord(before) {
		return 0, false
	}
	switch after := text[length:]; {
	case length == 0:
		return 0, open
	case after == "" || after == ".":
		return length, true
	case inAWord(after[0]) || after[0] == '.' && isDigit(after[1]) && isDigit(text[length-1]):
		return 0, open
	}
	return length, open
}

// endsInAWord looks at the last three bytes, which a Redactor keeps. An escape is no part of a word.
func endsInAWord(text string) bool {
	if whole, found := strings.CutSuffix(text, "."); found {
		return whole != "" && isDigit(whole[len(whole)-1])
	}
	return text != "" && inAWord(text[len(text)-1]) && !escapeEnd().MatchString(text[max(len(text)-3, 0):])
}

func inAWord(b byte) bool { return plain(rune(b)) || b == '_' }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
