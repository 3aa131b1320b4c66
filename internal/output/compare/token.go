package compare

import "strings"

// A match is how two lines relate.
type match struct {
	differs   bool
	respelled bool // a number is written differently, but is close enough
	respaced  bool // the padding is different
}

func (o Options) matchTokens(a, b string) (m match) {
	if a == b {
		return m
	}
	for lineA := a; a != "" || b != ""; {
		padA, padB := paddingLength(a), paddingLength(b)
		m.respaced = m.respaced || a[:padA] != b[:padB]
		a, b = a[padA:], b[padB:]
		x, y := a[:tokenLength(a)], b[:tokenLength(b)]
		switch {
		case x == y:
		case isRuler(x) && isRuler(y) && x[0] == y[0]:
			m.respaced = true
		case o.samePrintedNumber(x, y) && !followsVersion(lineA[:len(lineA)-len(a)]):
			m.respelled = true
		default:
			return match{differs: true}
		}
		a, b = a[len(x):], b[len(y):]
	}
	return m
}

// followsVersion keeps "Python 3.10" apart from "Python 3.1".
func followsVersion(before string) bool {
	before = strings.ToLower(strings.TrimRight(before[max(len(before)-16, 0):], ` :='"_`))
	return strings.HasSuffix(before, "version") || strings.HasSuffix(before, "python")
}

func paddingLength(s string) (n int) {
	for n < len(s) && (s[n] == ' ' || s[n] == '\t' || s[n] == '\n') {
		n++
	}
	return n
}

// isRuler knows the lines under a text table's headings, which are as wide as its columns.
func isRuler(s string) bool { return strings.HasPrefix(s, "---") || strings.HasPrefix(s, "===") }

// tokenLength measures the number, word, ruler or single byte that s starts with.
func tokenLength(s string) int {
	if isRuler(s) {
		return len(s) - len(strings.TrimLeft(s, s[:1]))
	}
	if n, _ := scanNumber(s); n > 0 && !continuesWord(s, n) {
		return n
	}
	n := min(len(s), 1)
	for n > 0 && isWordByte(s[0]) && n < len(s) && (isWordByte(s[n]) || continuesWord(s, n)) {
		n++
	}
	return n
}

// continuesWord reports whether s[i] joins digits into text, as in 1.2.3 and 12:30:05.25.
func continuesWord(s string, i int) bool {
	if !digitAt(s, i-1) || !digitAt(s, i+1) {
		return false
	}
	return s[i] == '.' || s[i] == ':' && digitAt(s, i-2) && digitAt(s, i+2)
}

func digitAt(s string, i int) bool { return 0 <= i && i < len(s) && '0' <= s[i] && s[i] <= '9' }

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
