package secret

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

// A pattern is a text as the spellings that each of its characters may have. Encoders disagree on
// which characters they escape, so any mix of spellings matches.
type pattern [][]string

// plain reports whether every encoder leaves a character as it is.
func plain(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' }

func spelt(text string) (p pattern) {
	seen := map[rune][]string{}
	for i, r := range text {
		if r == '\uFFFD' && !strings.HasPrefix(text[i:], "\uFFFD") { // the environment may hold any bytes
			p = append(p, []string{text[i : i+1], "\uFFFD"})
			continue
		}
		if seen[r] == nil {
			seen[r] = spellings(r)
		}
		p = append(p, seen[r])
	}
	return p
}

// spellings lists how a character is written in URLs, JSON, Python's repr, HTML, CSV and the shell.
func spellings(r rune) []string {
	raw := string(r)
	if plain(r) {
		return []string{raw}
	}
	all := []string{raw, `\` + raw, fmt.Sprintf("&#%d;", r)}
	for _, x := range []string{"x", "X"} {
		var url, twice, bytes, json string
		for _, b := range []byte(raw) {
			digits := fmt.Sprintf("%02"+x, b)
			url, twice, bytes = url+"%"+digits, twice+"%25"+digits, bytes+`\x`+digits
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			json += fmt.Sprintf(`\u%04`+x, unit)
		}
		all = append(all, url, twice, bytes, json, fmt.Sprintf("&#x%"+x+";", r))
	}
	if r > 0xffff {
		all = append(all, fmt.Sprintf(`\U%08x`, r))
	} else if r <= 0xff {
		all = append(all, fmt.Sprintf(`\x%02x`, r))
	}
	all = append(all, map[rune][]string{
		' ': {"+", "&nbsp;"}, '\n': {`\n`, "\r\n", `\r\n`}, '\r': {`\r`}, '\t': {`\t`}, '\b': {`\b`}, '\f': {`\f`},
		'&': {"&amp;"}, '<': {"&lt;"}, '>': {"&gt;"}, '"': {"&quot;", `""`}, '\'': {"&apos;", "&#039;", `'"'"'`, `'\''`},
	}[r]...)
	for _, once := range all { // as in the repr of JSON
		all = append(all, strings.ReplaceAll(once, `\`, `\\`))
	}
	if r == '"' || r == '\'' {
		all = append(all, `\\\`+raw)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// encoded returns the base64 that a value has at each of the three offsets in a longer text, less the
// characters at its ends that depend on its neighbours, and that of the value alone.
func encoded(value string) (patterns []pattern) {
	texts := []string{base64.StdEncoding.EncodeToString([]byte(value))}
	for offset := range 3 {
		text := base64.RawStdEncoding.EncodeToString([]byte(strings.Repeat("\x00", offset) + value))
		texts = append(texts, text[(offset*8+5)/6:(offset+len(value))*8/6])
	}
	for _, text := range slices.Compact(texts) {
		if len(text) < shortestPart {
			continue
		}
		p := spelt(text)
		for i := range p {
			if n := strings.IndexByte("+/", text[i]); n >= 0 {
				p[i] = append(slices.Clone(p[i]), "-_"[n:n+1])
			}
		}
		patterns = append(patterns, p)
	}
	return patterns
}

// match returns the length of the pattern's longest spelling at the start of text, or 0. With cut, a
// long enough start of one counts if an ellipsis follows. It is open if more text could change that.
func (p pattern) match(text string, cut bool) (length int, open bool) {
	if len(p) > 1 && len(text) > 1 && len(p[0]) == 1 && len(p[1]) == 1 && text[1] != p[1][0][0] {
		return 0, false // most starts are false, and two plain characters show that at once
	}
	var room [2][8]int
	ends, next := append(room[0][:0], 0), room[1][:0]
	for i, spellings := range p {
		for _, at := range ends {
			rest := text[at:]
			for _, s := range spellings {
				if strings.HasPrefix(rest, s) && !slices.Contains(next, at+len(s)) {
					next = append(next, at+len(s))
				}
				open = open || begins(rest, s)
			}
			if cut && i >= shortestPart {
				if strings.HasPrefix(rest, "...") || strings.HasPrefix(rest, "…") {
					length = max(length, at)
				}
				open = open || begins(rest, "...") || begins(rest, "…")
			}
		}
		if len(next) == 0 {
			return length, open
		}
		ends, next = next, ends[:0]
	}
	return slices.Max(ends), open
}

// begins reports whether text is whole with its end missing.
func begins(text, whole string) bool { return len(text) < len(whole) && strings.HasPrefix(whole, text) }
