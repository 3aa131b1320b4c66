package yjs

import (
	"slices"
	"unicode/utf16"
)

// A Kind says what a Type is.
type Kind uint64

// The kinds. Those for XML are read as arrays.
const (
	ArrayKind Kind = iota
	MapKind
	TextKind
	xmlElement
	_
	xmlHook
)

// A Type is a shared map, array or text. Its values are other Types, or plain: nil, bool, float64,
// int64, string, []byte, []any or map[string]any. The caller must not change a plain value that it
// has read or stored. A nil Type reads as empty.
type Type struct {
	doc     *Doc
	kind    Kind
	name    string // of a root
	item    *item  // that holds any other
	first   *item
	keys    map[string]*item
	version uint64
}

func (t *Type) touch() {
	for t.version++; t.item != nil; t.version++ {
		t = t.item.parent
	}
}

// Version returns a number that grows with each change to the type, or to a type inside it.
func (t *Type) Version() uint64 { return t.version }

// ID names a type that is not a root.
func (t *Type) ID() ID { return t.item.id }

// As returns a value as a Type of that kind, or nil if it is something else.
func As(value any, kind Kind) *Type {
	if t, ok := value.(*Type); ok && t != nil && t.kind == kind {
		return t
	}
	return nil
}

// Get returns a map's value for a key, or nil.
func (t *Type) Get(key string) any {
	if t == nil || t.keys[key] == nil || len(t.keys[key].values) == 0 {
		return nil
	}
	values := t.keys[key].values
	return values[len(values)-1]
}

// Keys returns a map's keys, sorted.
func (t *Type) Keys() (keys []string) {
	if t == nil {
		return nil
	}
	for key, it := range t.keys {
		if !it.deleted {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (t *Type) each(yield func(*item) bool) {
	if t == nil {
		return
	}
	for it := t.first; it != nil && yield(it); {
		it = it.right
	}
}

// Len counts an array's values, or a text's UTF-16 units.
func (t *Type) Len() (n int) {
	for it := range t.each {
		n += it.size()
	}
	return n
}

// Values returns an array's values.
func (t *Type) Values() (values []any) {
	for it := range t.each {
		values = append(values, it.values...)
	}
	return values
}

// String returns a text's characters.
func (t *Type) String() string {
	var text []uint16
	for it := range t.each {
		text = append(text, it.text...)
	}
	return string(utf16.Decode(text))
}

// IDAt names what is at an index of an array or a text, wherever it later moves. It is nil at the end.
func (t *Type) IDAt(index int) *ID {
	for it := range t.each {
		if index < it.size() {
			return &ID{it.id.Client, it.id.Clock + uint64(index)}
		}
		index -= it.size()
	}
	return nil
}

// Plain returns a value with every Type in it turned into a plain map, list or string.
func Plain(value any) any {
	t, shared := value.(*Type)
	switch {
	case !shared:
		return value
	case t.kind == TextKind:
		return t.String()
	case t.kind == MapKind:
		object := map[string]any{}
		for _, key := range t.Keys() {
			object[key] = Plain(t.Get(key))
		}
		return object
	}
	list := []any{}
	for _, element := range t.Values() {
		list = append(list, Plain(element))
	}
	return list
}
