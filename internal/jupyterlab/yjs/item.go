package yjs

import (
	"slices"
	"sort"
	"unicode/utf16"
)

// An item is a run of characters or values that one client put in one place. A type's items form a
// list, in which deleted ones stay as landmarks; in a map each key has a list, whose last item counts.
type item struct {
	id                  ID
	length              uint64
	origin, rightOrigin *ID // its neighbours when it was made
	root                *string
	parentID            *ID // with no neighbours, this or root names the parent
	key                 *string

	text    []uint16
	values  []any
	deleted bool

	parent      *Type // nil if that has been collected
	left, right *item
}

func (it *item) end() uint64 { return it.id.Clock + it.length }
func (it *item) last() *ID   { return &ID{it.id.Client, it.end() - 1} }

// size counts the indexes that the item takes up.
func (it *item) size() int { return len(it.text) + len(it.values) }

func (it *item) nested() *Type {
	if len(it.values) != 1 {
		return nil
	}
	t, _ := it.values[0].(*Type)
	return t
}

func (it *item) delete() {
	if it.deleted {
		return
	}
	if t := it.nested(); t != nil {
		for child := t.first; child != nil; child = child.right {
			child.delete()
		}
		for _, child := range t.keys {
			child.delete()
		}
	}
	it.deleted, it.text, it.values = true, nil, nil
	it.parent.touch()
}

// cut shortens the item to n clocks, and returns the rest as an item that is in no list yet.
func (it *item) cut(n uint64) *item {
	rest := *it
	rest.id.Clock, rest.length, it.length = it.id.Clock+n, it.length-n, n
	rest.origin = it.last()
	if it.text != nil {
		if utf16.DecodeRune(rune(it.text[n-1]), rune(it.text[n])) != '\uFFFD' { // as Yjs does with half a pair
			it.text[n-1], it.text[n] = '\uFFFD', '\uFFFD'
		}
		it.text, rest.text = it.text[:n], it.text[n:]
	}
	if it.values != nil {
		it.values, rest.values = it.values[:n], it.values[n:]
	}
	return &rest
}

func (d *Doc) has(id *ID) bool { return id == nil || id.Clock < d.clock(id.Client) }

func (d *Doc) index(id ID) int {
	items := d.items[id.Client]
	return sort.Search(len(items), func(i int) bool { return items[i].end() > id.Clock })
}

func (d *Doc) find(id ID) *item { return d.items[id.Client][d.index(id)] }

// startingAt returns the item that begins with a clock, splitting one if need be.
func (d *Doc) startingAt(id ID) *item {
	i := d.index(id)
	it := d.items[id.Client][i]
	if it.id == id {
		return it
	}
	rest := it.cut(id.Clock - it.id.Clock)
	d.items[id.Client] = slices.Insert(d.items[id.Client], i+1, rest)
	if it.parent != nil {
		rest.linkAfter(it)
	}
	return rest
}

func (d *Doc) endingAt(id ID) *item {
	it := d.find(id)
	if id.Clock+1 < it.end() {
		d.startingAt(ID{id.Client, id.Clock + 1})
	}
	return it
}

// admit integrates an item from an update, or reports that something which it needs is missing.
func (d *Doc) admit(it *item) bool {
	known := d.clock(it.id.Client)
	if it.end() <= known {
		return true
	}
	if it.id.Clock > known || !d.has(it.origin) || !d.has(it.rightOrigin) || !d.has(it.parentID) {
		return false
	}
	collected := it.origin == nil && it.rightOrigin == nil && it.root == nil && it.parentID == nil
	if it.id.Clock < known {
		it = it.cut(known - it.id.Clock)
	}
	var left, right *item
	if it.origin != nil {
		left = d.endingAt(*it.origin)
	}
	if it.rightOrigin != nil {
		if right = d.startingAt(*it.rightOrigin); left != nil {
			left = d.find(*it.origin)
		}
	}
	switch {
	case collected, left != nil && left.parent == nil, right != nil && right.parent == nil:
	case left != nil:
		it.parent, it.key = left.parent, left.key
	case right != nil:
		it.parent, it.key = right.parent, right.key
	case it.root != nil:
		it.parent = d.root(*it.root)
	default:
		it.parent = d.find(*it.parentID).nested()
	}
	d.integrate(it, left, right)
	return true
}

func (d *Doc) integrate(it, left, right *item) {
	d.items[it.id.Client] = append(d.items[it.id.Client], it)
	if it.parent == nil {
		it.deleted, it.text, it.values = true, nil, nil
		return
	}
	if t := it.nested(); t != nil {
		t.doc = d
	}
	it.linkAfter(d.settle(it, left, right))
	it.parent.touch()
	switch {
	case it.parent.item != nil && it.parent.item.deleted, it.key != nil && it.right != nil:
		it.delete()
	case it.key != nil && it.left != nil:
		it.left.delete()
	}
}

// following returns what comes after left in the list that the item belongs in; with nil, the first.
func (it *item) following(left *item) *item {
	if left != nil {
		return left.right
	}
	if it.key == nil {
		return it.parent.first
	}
	first := it.parent.keys[*it.key]
	for first != nil && first.left != nil {
		first = first.left
	}
	return first
}

// settle returns the item that a new one goes after, where others have been put between the same
// neighbours. This is the YATA rule, by which all clients come to the same order.
func (d *Doc) settle(it, left, right *item) *item {
	passed := map[*item]int{} // with their places in the scan
	undecided := 0            // from this place on, they may yet end up on the right
	for other := it.following(left); other != nil && other != right; other = other.right {
		next := len(passed)
		passed[other] = next
		if sameID(it.origin, other.origin) {
			if other.id.Client < it.id.Client {
				left, undecided = other, len(passed)
			} else if sameID(it.rightOrigin, other.rightOrigin) {
				break
			}
			continue
		}
		if other.origin == nil {
			break
		}
		place, inside := passed[d.find(*other.origin)]
		if !inside {
			break
		}
		if place < undecided {
			left, undecided = other, len(passed)
		}
	}
	return left
}

func sameID(a, b *ID) bool { return a == b || a != nil && b != nil && *a == *b }

func (it *item) linkAfter(left *item) {
	it.left, it.right = left, it.following(left)
	if left != nil {
		left.right = it
	} else if it.key == nil {
		it.parent.first = it
	}
	if it.right != nil {
		it.right.left = it
	} else if it.key != nil {
		if it.parent.keys == nil {
			it.parent.keys = map[string]*item{}
		}
		it.parent.keys[*it.key] = it
	}
}
