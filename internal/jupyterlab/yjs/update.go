package yjs

import (
	"encoding/json"
	"slices"
	"unicode/utf16"
)

// The kinds of content, which are the low bits of an item's first byte.
const (
	contentCollected = iota // nothing is left but the clocks
	contentDeleted
	contentJSON
	contentBinary
	contentString
	contentEmbed
	contentFormat
	contentType
	contentAny
	contentDoc
	contentSkip // a gap in the update
)

// The high bits.
const (
	hasKey = 0x20 << iota
	hasRightOrigin
	hasOrigin
)

// An Update is a decoded change to a document. It can be applied to one Doc, once.
type Update struct {
	items   []*item
	deletes []span
}

// A span is a run of one client's clocks.
type span struct {
	ID
	length uint64
}

// Decode reads an update in the version 1 format.
func Decode(data []byte) (*Update, error) {
	r, u := &reader{rest: data}, &Update{}
	for clients := r.count(); clients > 0 && r.err == nil; clients-- {
		n := r.count()
		for next := r.id(); n > 0 && r.err == nil; n-- {
			it, kind := r.item(next)
			if next.Clock += it.length; next.Clock > maxInteger {
				r.fail("a clock is too large")
			}
			if kind != contentSkip && it.length > 0 {
				u.items = append(u.items, it)
			}
		}
	}
	for clients := r.count(); clients > 0 && r.err == nil; clients-- {
		client := r.uint()
		for n := r.count(); n > 0 && r.err == nil; n-- {
			u.deletes = append(u.deletes, span{ID{client, r.uint()}, r.uint()})
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	return u, nil
}

// Reach returns the clock that follows the last of a client's items in the update, or 0.
func (u *Update) Reach(client uint64) (clock uint64) {
	for _, it := range u.items {
		if it.id.Client == client {
			clock = max(clock, it.end())
		}
	}
	return clock
}

func (r *reader) item(id ID) (it *item, kind byte) {
	info := r.byte()
	it, kind = &item{id: id, length: 1}, info&0x1f
	if kind == contentCollected || kind == contentSkip {
		it.length, it.deleted = r.uint(), true
		return it, kind
	}
	if info&hasOrigin != 0 {
		it.origin = new(r.id())
	}
	if info&hasRightOrigin != 0 {
		it.rightOrigin = new(r.id())
	}
	if it.origin == nil && it.rightOrigin == nil {
		if r.uint() == 1 {
			it.root = new(r.string())
		} else {
			it.parentID = new(r.id())
		}
		if info&hasKey != 0 {
			it.key = new(r.string())
		}
	}
	r.content(it, kind)
	return it, kind
}

func (r *reader) content(it *item, kind byte) {
	switch kind {
	case contentDeleted:
		it.length, it.deleted = r.uint(), true
	case contentJSON:
		for n := r.count(); n > 0 && r.err == nil; n-- {
			it.values = append(it.values, r.json())
		}
		it.length = uint64(len(it.values))
	case contentBinary:
		it.values = []any{slices.Clone(r.bytes())}
	case contentString:
		it.text = units(r.string())
		it.length = uint64(len(it.text))
	case contentEmbed:
		it.values = []any{r.json()}
	case contentFormat: // it has a clock, but no place among the characters
		r.bytes()
		r.bytes()
	case contentType:
		kind := Kind(r.uint())
		if kind == xmlElement || kind == xmlHook {
			r.bytes()
		}
		it.values = []any{&Type{kind: kind, item: it}}
	case contentAny:
		it.values = r.values(0)
		it.length = uint64(len(it.values))
	case contentDoc: // a document of its own, which travels apart; its name stands for it
		it.values = []any{r.string()}
		r.value(0)
	default:
		r.fail("an item has an unknown kind of content")
	}
}

func (r *reader) json() (value any) {
	if text := r.bytes(); string(text) != "undefined" && json.Unmarshal(text, &value) != nil {
		r.fail("an item's JSON is not valid")
	}
	return value
}

func units(text string) []uint16 {
	out := make([]uint16, 0, len(text))
	for _, r := range text {
		out = utf16.AppendRune(out, r)
	}
	return out
}

// appendItem writes an item that was made here, and so holds text, one type or one plain value.
func appendItem(out []byte, it *item) []byte {
	at := len(out)
	out = append(out, 0)
	if it.origin != nil {
		out[at] |= hasOrigin
		out = appendUints(out, it.origin.Client, it.origin.Clock)
	}
	if it.rightOrigin != nil {
		out[at] |= hasRightOrigin
		out = appendUints(out, it.rightOrigin.Client, it.rightOrigin.Clock)
	}
	if it.key != nil {
		out[at] |= hasKey
	}
	if it.origin == nil && it.rightOrigin == nil {
		if owner := it.parent.item; owner != nil {
			out = appendUints(out, 0, owner.id.Client, owner.id.Clock)
		} else {
			out = appendBytes(append(out, 1), it.parent.name)
		}
		if it.key != nil {
			out = appendBytes(out, *it.key)
		}
	}
	switch {
	case it.text != nil:
		out[at] |= contentString
		return appendBytes(out, string(utf16.Decode(it.text)))
	case it.nested() != nil:
		out[at] |= contentType
		return appendUints(out, uint64(it.nested().kind))
	}
	out[at] |= contentAny
	return appendValue(append(out, 1), it.values[0])
}
