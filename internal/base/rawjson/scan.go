package rawjson

import (
	"bytes"
	"iter"
	"strings"
)

// These functions read checked text where it lies. They build nothing, which matters where every
// cell of a notebook is looked into once.

// Scan yields the members of an object as names and texts, or the elements of an array with no names.
// It ends at the first fault.
func Scan(text []byte) iter.Seq2[[]byte, []byte] { return scan(text, false) }

// Skim is Scan for a text that can have no fault. It passes over long strings several times as fast.
func Skim(text []byte) iter.Seq2[[]byte, []byte] { return scan(text, true) }

func scan(text []byte, checked bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		p := parser{data: text, pos: 1, maxDepth: len(text), checked: checked}
		if len(text) == 0 || text[0] != '{' && text[0] != '[' {
			return
		}
		for p.space(); p.peek() != closer(text[0]); p.space() {
			key, err := p.key(text[0] == '{')
			start := p.pos
			if err == nil {
				_, err = p.value(1, 0)
			}
			if err != nil || !yield(nameIn(key), text[start:p.pos]) {
				return
			}
			p.space()
			p.skip(',', ',')
		}
	}
}

func nameIn(key []byte) []byte {
	if key == nil {
		return nil
	}
	quoted := item{key: key}.quotedName()
	if bytes.IndexByte(quoted, '\\') >= 0 {
		return []byte(unquote(quoted))
	}
	return quoted[1 : len(quoted)-1]
}

// Peek returns the text of a member, or nil. Unlike Get, it gives nothing that can be changed.
func (v *Value) Peek(name string) (found []byte) {
	if !v.IsObject() || v.open {
		return v.Get(name).Bytes()
	}
	for member, text := range Scan(v.raw) {
		if string(member) == name {
			found = text
		}
	}
	return found
}

// Text is Value.Text for text that has been checked.
func Text(text []byte) string {
	if len(text) > 0 && text[0] == '"' {
		return unquote(text)
	}
	var out strings.Builder
	if len(text) > 2 && text[0] == '[' {
		out.Grow(len(text))
		WriteText(&out, text)
	}
	return out.String()
}

// WriteText writes what Text would return, and keeps no copy of it.
func WriteText(out Sink, text []byte) {
	if len(text) > 0 && text[0] == '"' {
		unquoteTo(out, text)
	}
	for name, line := range Scan(text) {
		if name == nil && line[0] == '"' {
			unquoteTo(out, line)
		}
	}
}

// Equal reports whether two texts hold the same value, however they are laid out. Nil equals only nil.
func Equal(a, b []byte) bool {
	if a == nil || b == nil || bytes.Equal(a, b) {
		return bytes.Equal(a, b)
	}
	return bytes.Equal(Style{}.append(nil, Raw(a), 0), Style{}.append(nil, Raw(b), 0))
}
