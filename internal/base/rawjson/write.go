package rawjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Style is a way of laying JSON out. The zero Style is compact.
type Style struct {
	Newline    string // empty for a document on one line
	Indent     string
	AfterColon string
	AfterComma string
	ASCII      bool // escape all that is not ASCII
	HTML       bool // escape <, > and &
}

func styleOf(root *Value) (s Style) {
	if !root.IsObject() || root.Len() == 0 {
		return s
	}
	first := root.items[0]
	s.AfterColon = string(first.key[bytes.LastIndexByte(first.key, ':')+1:])
	if i := bytes.LastIndexByte(first.before, '\n'); i >= 0 {
		s.Newline, s.Indent = "\n", string(first.before[i+1:])
		if i > 0 && first.before[i-1] == '\r' {
			s.Newline = "\r\n"
		}
	}
	if len(root.items) > 1 {
		gap, _, _ := strings.Cut(string(root.items[1].before), "\n")
		s.AfterComma = strings.TrimSuffix(gap, "\r")
	}
	return s
}

func (s Style) line(depth int) string {
	if s.Newline == "" {
		return ""
	}
	return s.Newline + strings.Repeat(s.Indent, depth)
}

// Fields is an object whose members keep their order. A map's are sorted.
type Fields []Field

// A Field is one member of Fields.
type Field struct {
	Name  string
	Value any
}

// Verbatim is JSON text that Encode copies as it is.
type Verbatim []byte

// Encode lays x out for a place inside `depth` containers. A *Value is laid out anew with sorted
// keys, and any type that Encode doesn't know goes through encoding/json.
func (s Style) Encode(x any, depth int) *Value { return Raw(s.append(nil, x, depth)) }

func (s Style) append(out []byte, x any, depth int) []byte {
	switch x := x.(type) {
	case nil:
		return append(out, "null"...)
	case string:
		return append(out, s.Quote(x)...)
	case bool:
		return strconv.AppendBool(out, x)
	case int:
		return strconv.AppendInt(out, int64(x), 10)
	case Verbatim:
		return append(out, x...)
	case *Value:
		return s.appendValue(out, x, depth)
	case []string:
		return appendArray(s, out, x, depth)
	case []any:
		return appendArray(s, out, x, depth)
	case map[string]any:
		fields := make(Fields, 0, len(x))
		for _, name := range slices.Sorted(maps.Keys(x)) {
			fields = append(fields, Field{name, x[name]})
		}
		return s.append(out, fields, depth)
	case Fields:
		return s.appendItems(out, '{', len(x), depth, func(out []byte, i int) []byte {
			return s.append(append(out, s.key(x[i].Name)...), x[i].Value, depth+1)
		})
	}
	text, err := json.Marshal(x)
	if err != nil {
		panic(fmt.Sprintf("rawjson: %T is not JSON: %v", x, err))
	}
	return s.appendValue(out, Raw(text), depth)
}

func (s Style) key(name string) []byte { return append(append(s.Quote(name), ':'), s.AfterColon...) }

func (s Style) appendValue(out []byte, v *Value, depth int) []byte {
	switch {
	case v == nil:
		return s.append(out, nil, depth)
	case v.IsObject():
		return s.append(out, v.Map(), depth)
	case v.IsArray():
		return appendArray(s, out, v.Elements(), depth)
	case v.IsString():
		return s.append(out, v.Text(), depth)
	}
	return append(out, v.raw...)
}

// Map returns an object's members in a form that can be changed and given to Encode.
func (v *Value) Map() map[string]any {
	members := map[string]any{}
	for name, member := range v.Members() {
		members[name] = member
	}
	return members
}

func appendArray[T any](s Style, out []byte, list []T, depth int) []byte {
	return s.appendItems(out, '[', len(list), depth, func(out []byte, i int) []byte {
		return s.append(out, list[i], depth+1)
	})
}

func (s Style) appendItems(out []byte, opener byte, n, depth int, item func([]byte, int) []byte) []byte {
	out = append(out, opener)
	line := s.line(depth + 1)
	for i := range n {
		if i > 0 {
			out = append(append(out, ','), s.AfterComma...)
		}
		out = item(append(out, line...), i)
	}
	if n > 0 {
		out = append(out, s.line(depth)...)
	}
	return append(out, closer(opener))
}
