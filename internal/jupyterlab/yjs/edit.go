package yjs

import (
	"maps"
	"slices"
)

// Values that become new shared types when they are stored.
type (
	// A Map becomes a shared map.
	Map map[string]any
	// An Array becomes a shared array.
	Array []any
	// A Text becomes a shared text.
	Text string
)

// Set gives a key of a map a value: a plain one, a Map, an Array or a Text.
func (t *Type) Set(key string, value any) {
	t.Unset(key)
	t.store(&item{key: &key}, t.keys[key], nil, value)
}

// Unset takes a key out of a map.
func (t *Type) Unset(key string) {
	if it := t.keys[key]; it != nil {
		t.doc.remove(it)
	}
}

// Insert puts values, as Set takes them, into an array before an index.
func (t *Type) Insert(index int, values ...any) {
	left, right := t.gap(index)
	for _, value := range values {
		it := &item{}
		t.store(it, left, right, value)
		left = it
	}
}

// InsertText puts characters into a text before an index, which counts UTF-16 units.
func (t *Type) InsertText(index int, text string) {
	if text != "" {
		left, right := t.gap(index)
		t.add(&item{text: units(text)}, left, right)
	}
}

// Delete takes n values out of an array, or n UTF-16 units out of a text.
func (t *Type) Delete(index, n int) {
	if n == 0 {
		return
	}
	_, end := t.gap(index + n)
	for _, it := t.gap(index); it != end; it = it.right {
		t.doc.remove(it)
	}
}

// gap returns the items on each side of an index. Deleted ones there go to the right, so that a
// replacement comes before what another client adds to the end of the text replaced.
func (t *Type) gap(index int) (left, right *item) {
	for right = t.first; right != nil && index > 0; left, right = right, right.right {
		if index < right.size() {
			t.doc.startingAt(ID{right.id.Client, right.id.Clock + uint64(index)})
		}
		index -= right.size()
	}
	return left, right
}

func (t *Type) store(it, left, right *item, value any) {
	nest := func(kind Kind) *Type {
		nested := &Type{kind: kind, item: it}
		it.values = []any{nested}
		t.add(it, left, right)
		return nested
	}
	switch v := value.(type) {
	case Map:
		nested := nest(MapKind)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			nested.Set(key, v[key])
		}
	case Array:
		nest(ArrayKind).Insert(0, v...)
	case Text:
		nest(TextKind).InsertText(0, string(v))
	default:
		it.values = []any{value}
		t.add(it, left, right)
	}
}

func (t *Type) add(it, left, right *item) {
	d := t.doc
	it.id, it.length, it.parent = d.Next(), uint64(it.size()), t
	if left != nil {
		it.origin = left.last()
	}
	if right != nil {
		it.rightOrigin = new(right.id)
	}
	if d.count++; d.count == 1 {
		d.from = it.id.Clock
	}
	d.made = appendItem(d.made, it)
	d.integrate(it, left, right)
}

func (d *Doc) remove(it *item) {
	if !it.deleted {
		d.deleted = append(d.deleted, span{it.id, it.length})
		it.delete()
	}
}
