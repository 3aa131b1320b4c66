// Package rawjson reads JSON into values that remember their exact bytes, so that one part of a
// document can change while every other byte stays.
//
// It accepts what Python's json module does, which is more than RFC 8259: NaN, Infinity, repeated
// keys (the last one counts) and lone surrogates.
//
// It has its own scanner because Go's libraries reject NaN, which Python writes, and masking that would take a second copy of
// the file.
package rawjson

import (
	"bytes"
	"io"
	"iter"
	"strconv"
)

// A Value is a JSON value. Its reading methods accept a nil receiver and a value of the wrong kind,
// and then give a zero result, so a path through a faulty document needs no checks on the way.
type Value struct {
	raw   []byte // as parsed; once it is opened, items are the truth
	items []item
	tail  []byte // white space before the closing bracket
	open  bool
}

// An item is an array element or an object member, with the white space round it.
type item struct {
	before []byte
	key    []byte // from the opening quote up to the value; nil in an array
	plain  int    // where the key's closing quote is, if it has no escapes; else 0
	value  *Value
	after  []byte // before the comma that follows
}

// Raw wraps text that is known to be valid JSON.
func Raw(text []byte) *Value { return &Value{raw: text} }

func (v *Value) starts(c byte) bool { return v != nil && len(v.raw) > 0 && v.raw[0] == c }

// IsObject reports whether v is an object.
func (v *Value) IsObject() bool { return v.starts('{') }

// IsArray reports whether v is an array.
func (v *Value) IsArray() bool { return v.starts('[') }

// IsString reports whether v is a string.
func (v *Value) IsString() bool { return v.starts('"') }

// IsTrue reports whether v is the literal true.
func (v *Value) IsTrue() bool { return v.starts('t') }

// children splits a container on first use.
func (v *Value) children() []item {
	if !v.IsObject() && !v.IsArray() {
		return nil
	}
	if !v.open {
		p := parser{data: v.raw, maxDepth: len(v.raw)}
		if opened, err := p.value(0, 1); err == nil {
			*v = *opened
		}
	}
	return v.items
}

// Len counts the elements of an array or the members of an object.
func (v *Value) Len() int { return len(v.children()) }

// Elements returns the elements of an array.
func (v *Value) Elements() []*Value {
	if !v.IsArray() {
		return nil
	}
	values := make([]*Value, v.Len())
	for i, it := range v.items {
		values[i] = it.value
	}
	return values
}

// Members yields the members of an object in their written order.
func (v *Value) Members() iter.Seq2[string, *Value] {
	return func(yield func(string, *Value) bool) {
		if !v.IsObject() {
			return
		}
		for _, it := range v.children() {
			if !yield(it.name(), it.value) {
				return
			}
		}
	}
}

func (it item) quotedName() []byte { return it.key[:bytes.LastIndexByte(it.key, '"')+1] }
func (it item) name() string       { return unquote(it.quotedName()) }

func (v *Value) find(name string) int {
	if !v.IsObject() {
		return -1
	}
	items := v.children()
	for i := len(items) - 1; i >= 0; i-- {
		it := &items[i]
		if it.plain > 0 && string(it.key[1:it.plain]) == name || it.plain == 0 && it.name() == name {
			return i
		}
	}
	return -1
}

// Get follows a path of member names, and returns nil where it ends early.
func (v *Value) Get(path ...string) *Value {
	for _, name := range path {
		i := v.find(name)
		if i < 0 {
			return nil
		}
		v = v.items[i].value
	}
	return v
}

// Text returns a string, or an array of strings joined, as notebooks store multi-line text.
func (v *Value) Text() string {
	if !v.IsString() && !v.IsArray() {
		return ""
	}
	return Text(v.Bytes())
}

// Strings returns the strings in an array.
func (v *Value) Strings() []string {
	var texts []string
	for _, e := range v.Elements() {
		if e.IsString() {
			texts = append(texts, unquote(e.raw))
		}
	}
	return texts
}

// Int returns a whole number, also one written as 3.0.
func (v *Value) Int() (int, bool) {
	if v == nil || len(v.raw) > 24 {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v.raw), 64)
	if err != nil || f != float64(int(f)) {
		return 0, false
	}
	return int(f), true
}

// Bytes returns the value's present text. The caller must not change it.
func (v *Value) Bytes() []byte {
	if v == nil {
		return nil
	}
	if !v.open {
		return v.raw
	}
	var b bytes.Buffer
	b.Grow(len(v.raw) + len(v.raw)/16 + 512)
	v.Emit(&b)
	return b.Bytes()
}

// A Sink takes text and reports failure later, as bufio.Writer and bytes.Buffer do.
type Sink interface {
	io.Writer
	io.ByteWriter
}

// Emit writes the value's present text without copying it first.
func (v *Value) Emit(w Sink) {
	if !v.open {
		_, _ = w.Write(v.raw)
		return
	}
	_ = w.WriteByte(v.raw[0])
	for i, it := range v.items {
		if i > 0 {
			_, _ = w.Write(v.items[i-1].after)
			_ = w.WriteByte(',')
		}
		_, _ = w.Write(it.before)
		_, _ = w.Write(it.key)
		it.value.Emit(w)
	}
	_, _ = w.Write(v.tail)
	_ = w.WriteByte(closer(v.raw[0]))
}

func closer(opener byte) byte {
	if opener == '{' {
		return '}'
	}
	return ']'
}

// Parsed returns the text that the value had before any change to it.
func (v *Value) Parsed() []byte { return v.raw }
