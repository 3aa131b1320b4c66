package secret

import (
	"net/url"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

const (
	// Shortest is the length in bytes below which a value is not redacted, as it would be found everywhere.
	Shortest = 4
	// shortestPart is the same for what is left of a shortened or encoded value.
	shortestPart = 6
	// longestTail is how much of a value's end is looked for after an ellipsis.
	longestTail = 200
)

// A Set is values to redact. It never changes, and nil is the empty one.
type Set struct {
	values []Value
	rules  [256][]*Rule // by the byte with which a match can start
}

// A Value is a credential with its value.
type Value struct{ Name, Text string }

// A Rule finds one form of a value.
type Rule struct {
	Pattern pattern `json:"pattern"`
	Cut     bool    `json:"cut"`  // it also matches when shortened
	Mark    string  `json:"mark"` // "" keeps what matched

	word bool // it matches only where no longer word or number has it as a part
}

// Values returns what is in the set.
func (s *Set) Values() []Value {
	if s == nil {
		return nil
	}
	return s.values
}

// With returns the set with one more value.
func (s *Set) With(name, value string) *Set {
	if len(value) < Shortest || slices.ContainsFunc(s.Values(), func(v Value) bool { return v.Text == value }) {
		return s
	}
	more := s.clone()
	more.values = append(slices.Clip(more.values), Value{name, value})
	for _, r := range Rules(name, value) {
		more.add(r)
	}
	return more
}

func (s *Set) clone() *Set {
	if s == nil {
		return &Set{}
	}
	return new(*s)
}

// Rules returns all that finds a value in text. The probe redacts by the same ones.
func Rules(name, value string) []*Rule {
	if len(value) < Shortest {
		return nil
	}
	rules := []*Rule{{Pattern: spelt(value), Cut: true, Mark: Mark(name)}}
	if trimmed := strings.TrimSpace(value); trimmed != value && len(trimmed) >= Shortest {
		rules = append(rules, &Rule{Pattern: spelt(trimmed), Cut: true, Mark: Mark(name)})
	}
	for _, password := range passwordsIn(value) {
		rules = append(rules, &Rule{Pattern: spelt(password), Cut: true, Mark: Mark(name)})
	}
	for _, p := range encoded(value) {
		rules = append(rules, &Rule{Pattern: p, Mark: Mark(name)})
	}
	for _, own := range []string{Mark(name), Placeholder(name)} {
		if strings.Contains(own, value) {
			rules = append(rules, &Rule{Pattern: pattern{{own}}})
		}
	}
	return rules
}

var innerPassword = lazyregexp.Regexp(`^[\w+.:-]+://[^/:@\s]*:([^/\s]+)@|(?i:[?&; ](?:password|pwd)=)([^;&\s]+)`)

// HasPassword reports whether a value is a URL or a connection string with a password in it.
func HasPassword(value string) bool { return len(passwordsIn(value)) > 0 }

// passwordsIn finds those of a URL or a connection string, which libraries print apart from the rest. One that is
// also the name of the user or the database, as postgres often is, would be found everywhere.
func passwordsIn(value string) (passwords []string) {
	for _, match := range innerPassword().FindAllStringSubmatch(value, 4) {
		written := match[1] + match[2]
		plain, _ := url.PathUnescape(written)
		for _, password := range slices.Compact([]string{written, plain}) {
			if len(password) >= Shortest && strings.Count(value, written) == 1 {
				passwords = append(passwords, password)
			}
		}
	}
	return passwords
}

func (s *Set) add(r *Rule) {
	for _, first := range r.Pattern[0] {
		if rules := s.rules[first[0]]; !slices.Contains(rules, r) {
			s.rules[first[0]] = append(slices.Clip(rules), r)
		}
	}
}

// Redact replaces each value in a text with a mark that names its credential.
func (s *Set) Redact(text string) string {
	clean, _ := s.scan(text, 0, true)
	return clean
}

// MarkOver returns a mark that a new text has taken over from the redacted form of an old one, or "".
func (s *Set) MarkOver(old, text string) string {
	for _, v := range s.Values() {
		if mark := Mark(v.Name); strings.Count(text, mark) > strings.Count(old, mark) && strings.Count(s.Redact(old), mark) > strings.Count(old, mark) {
			return mark
		}
	}
	return ""
}

// scan redacts text from an offset on. Unless the text is whole, it stops where a value may be
// starting, and returns that place.
func (s *Set) scan(text string, from int, whole bool) (clean string, stop int) {
	if s == nil {
		return text[from:], len(text)
	}
	var out strings.Builder
	at := from
	for at < len(text) {
		rules := s.rules[text[at]]
		cut := at >= 3 && (text[at-1] == '.' || text[at-1] == "…"[2]) && (text[at-3:at] == "..." || text[at-3:at] == "…")
		if rules == nil && !cut {
			at++
			continue
		}
		length, mark, open := s.longest(text[:at], text[at:], rules, cut)
		if open && !whole {
			break
		}
		if mark != "" {
			out.WriteString(text[from:at])
			out.WriteString(mark)
			from = at + length
		}
		at += max(length, 1)
	}
	if out.Len() == 0 {
		return text[from:at], at
	}
	out.WriteString(text[from:at])
	return out.String(), at
}

// longest finds the longest value at the start of text. After an ellipsis, a value's end will do.
func (s *Set) longest(before, text string, rules []*Rule, afterEllipsis bool) (length int, mark string, open bool) {
	for _, r := range rules {
		n, more := r.Pattern.match(text, r.Cut)
		if r.word {
			n, more = wholeWord(before, text, n, more)
		}
		if open = open || more; n > length {
			length, mark = n, r.Mark
		}
	}
	if !afterEllipsis {
		return length, mark, open
	}
	for _, v := range s.values {
		for n := min(len(v.Text), longestTail); n >= shortestPart; n-- {
			tail := v.Text[len(v.Text)-n:]
			if open = open || begins(text, tail); n > length && strings.HasPrefix(text, tail) {
				length, mark = n, Mark(v.Name)
			}
		}
	}
	return length, mark, open
}

// A Redactor redacts text that comes in chunks: all that it returns, put together, is the whole text
// redacted. The zero value is ready, and redacts the Current values. It is for one goroutine at a time.
type Redactor struct {
	Set *Set // if not nil, what it redacts in place of those

	text string // the last bytes that were passed on, then those held back
	held int    // where the latter start
}

// Write takes a chunk and returns what can be shown. It holds back an end that may be a value's start.
func (r *Redactor) Write(chunk string) string { return r.pass(r.text+chunk, false) }

// Held returns how many bytes are held back.
func (r *Redactor) Held() int { return len(r.text) - r.held }

// Flush ends the text, and returns what was held back.
func (r *Redactor) Flush() string {
	clean := r.pass(r.text, true)
	r.text, r.held = "", 0
	return clean
}

func (r *Redactor) pass(text string, whole bool) string {
	set := r.Set
	if set == nil {
		set = Current()
	}
	clean, stop := set.scan(text, r.held, whole)
	r.held = min(stop, len("..."))
	r.text = strings.Clone(text[stop-r.held:])
	return clean
}
