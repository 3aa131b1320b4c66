package pysource

import (
	"strconv"
	"strings"
)

// operator returns what stands between child i and the one before it.
func (n *node) operator(i int) string {
	if i < 1 || i >= len(n.kids) {
		return ""
	}
	left, right := n.kids[i-1], n.kids[i]
	from, to := int(left.start-n.start)+len(left.text), int(right.start-n.start)
	if from < 0 || from > to || to > len(n.text) {
		return ""
	}
	return strings.Trim(n.text[from:to], " \t\r\n\\")
}

// dotted returns a.b.c for a chain of attributes on a name, and ".c" for one on anything else.
func (n *node) dotted() string {
	switch n = n.bare(); n.kind {
	case kName:
		return n.text
	case kAttribute:
		if owner := n.kid(0).dotted(); owner != "" && owner[0] != '.' {
			return owner + "." + n.last().text
		}
		return "." + n.last().text
	}
	return ""
}

// literal returns the value of a string. Of an f-string it returns the start, and whole is false.
func (n *node) literal() (value string, whole bool) {
	if n.kind != kString {
		return "", false
	}
	raw := strings.ContainsAny(n.kid(0).text, "rR")
	for _, part := range n.from(1) {
		switch {
		case part.kind != kStringContent:
			return value, false
		case raw:
			value += part.text
		default:
			value += unescape(part.text)
		}
	}
	return value, true
}

// unescape keeps an escape that it doesn't know, as Python does.
func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, `\`)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		r, _, rest, err := strconv.UnquoteChar(s[len(before):], 0)
		switch {
		case err == nil:
			out.WriteRune(r)
			s = rest
		case strings.HasPrefix(after, "\n"):
			s = after[1:]
		case strings.HasPrefix(after, `"`), strings.HasPrefix(after, "'"):
			s = after
		default:
			out.WriteByte('\\')
			s = after
		}
	}
}

// nameAt returns the identifier that s starts with, if any.
func nameAt(s string) string {
	for i := range len(s) {
		c := s[i]
		letter := c == '_' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return s[:i]
		}
	}
	return s
}

func isName(s string) bool { return s != "" && nameAt(s) == s }

// LastPart returns the c of a.b.c.
func LastPart(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

// among reports whether word is in a list of words that are parted by spaces or line ends.
func among(word, list string) bool {
	for at := 0; word != ""; at++ {
		i := strings.Index(list[at:], word)
		if i < 0 {
			return false
		}
		at += i
		end := at + len(word)
		if (at == 0 || list[at-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return true
		}
	}
	return false
}
