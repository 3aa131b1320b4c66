package rawjson

import "slices"

// Set gives a member of the object v, which lies inside `depth` containers, the value x. A new
// member goes to its sorted place if the others are sorted, and last if they are not.
func (s Style) Set(v *Value, depth int, name string, x any) {
	value := s.Encode(x, depth+1)
	if i := v.find(name); i >= 0 {
		v.items[i].value = value
		return
	}
	names := make([]string, 0, v.Len())
	for name := range v.Members() {
		names = append(names, name)
	}
	at := len(names)
	if slices.IsSorted(names) {
		at, _ = slices.BinarySearch(names, name)
	}
	s.insert(v, depth, at, item{key: s.key(name), value: value})
}

// Insert puts an element into the array v, which lies inside `depth` containers, before index at.
func (s Style) Insert(v *Value, depth, at int, element *Value) {
	s.insert(v, depth, at, item{value: element})
}

func (s Style) insert(v *Value, depth, at int, it item) {
	gap := []byte(s.AfterComma + s.line(depth+1))
	if v.Len() > 1 {
		gap = v.items[1].before
	}
	switch {
	case len(v.items) == 0:
		it.before, v.tail = []byte(s.line(depth+1)), []byte(s.line(depth))
	case at == 0:
		it.before, v.items[0].before = v.items[0].before, gap
	default:
		it.before = gap
	}
	v.items = slices.Insert(v.items, at, it)
}

// Delete takes a member out of an object, with any repeats of it.
func (v *Value) Delete(name string) {
	for i := v.find(name); i >= 0; i = v.find(name) {
		v.Remove(i)
	}
}

// Remove takes the item at an index out of an array or an object.
func (v *Value) Remove(at int) {
	if v.Len() == 1 {
		v.tail = nil
	} else if at == 0 {
		v.items[1].before = v.items[0].before
	}
	v.items = slices.Delete(v.items, at, at+1)
}

// Move takes an element of an array to another index. The white space stays where it was.
func (v *Value) Move(from, to int) {
	items, step := v.children(), 1
	if to < from {
		step = -1
	}
	for i := from; i != to; i += step {
		items[i].value, items[i+step].value = items[i+step].value, items[i].value
	}
}
