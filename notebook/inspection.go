package notebook

import (
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// MovedKey is the entry of a cell's or the notebook's metadata in which Repair keeps the values that it takes out, by the place that they had.
const MovedKey = "moved_by_nbkeel"

// An inspection goes through a notebook's objects, and notes or repairs their faults.
type inspection struct {
	nb     *Notebook
	repair bool
	cell   *Cell // nil until it comes to the cells
	ids    map[string]*Cell
	moved  rawjson.Fields // out of this cell so far
	faults []Fault
}

// A part is an object of the notebook.
type part struct {
	value *rawjson.Value
	name  string // for messages
	path  string // from the cell or the root
	depth int
}

func (p part) member(key, name string) part {
	return part{p.value.Get(key), name, p.path + key + ".", p.depth + 1}
}

// A field is a member that an object must or may have.
type field struct {
	name     string
	form     form
	required bool
	fill     any  // for a required one that is missing; nil if there is no telling
	stays    bool // the notebook would mean something else without its value
}

var null = rawjson.Verbatim("null")

func required(name string, f form, fill any) field {
	return field{name: name, form: f, required: true, fill: fill}
}
func optional(name string, f form) field { return field{name: name, form: f} }

func (f field) vital() field {
	f.stays = true
	return f
}

// report notes a fault, and says whether to repair it now.
func (in *inspection) report(fixable bool, format string, args ...any) bool {
	in.faults = append(in.faults, Fault{in.cell, fmt.Sprintf(format, args...), fixable || in.nb.legacy != nil})
	return fixable && in.repair
}

// check finds the fields that are missing or have the wrong form, and reports whether those that are required can be had.
func (in *inspection) check(p part, fields ...field) (whole bool) {
	if !p.value.IsObject() {
		return false // which is a fault of what holds it
	}
	whole = true
	for _, f := range fields {
		switch member := p.value.Get(f.name); {
		case member == nil && f.required:
			if whole = whole && f.fill != nil; in.report(f.fill != nil, "%s has no %q", p.name, f.name) {
				in.nb.set(p.value, p.depth, f.name, f.fill)
			}
		case member != nil && !f.form.fits(member):
			in.misfit(p, f, member)
		}
	}
	return whole
}

func (in *inspection) misfit(p part, f field, member *rawjson.Value) {
	var converted any
	if f.form.convert != nil {
		converted = f.form.convert(member)
	}
	movable := (!f.stays || isEmpty(member)) && (!f.required || f.fill != nil)
	if !in.report(converted != nil || movable, "%q in %s must be %s", f.name, p.name, f.form.words) {
		return
	}
	if converted != nil {
		in.nb.set(p.value, p.depth, f.name, converted)
	} else if in.move(p, f.name); f.required {
		in.nb.set(p.value, p.depth, f.name, f.fill)
	}
}

// checkClosed is check for an object that may have no other fields. While one is missing for good, another may be that one misnamed, and stays.
func (in *inspection) checkClosed(p part, fields ...field) {
	whole := in.check(p, fields...)
	var others []string
	for name := range p.value.Members() {
		if in.nb.minor <= newestMinor && !slices.ContainsFunc(fields, func(f field) bool { return f.name == name }) {
			others = append(others, name)
		}
	}
	for _, name := range others {
		if in.report(whole, "%s may not have %.80q", p.name, name) {
			in.move(p, name)
		}
	}
}

// checkEntry is check for an entry of the notebook's metadata, which can be done without if it is empty.
func (in *inspection) checkEntry(metadata part, key string, entry part, fields ...field) {
	if !entry.value.IsObject() || entry.value.Len() > 0 {
		in.check(entry, fields...)
	} else if in.report(true, "%s has no %q", entry.name, fields[0].name) {
		in.move(metadata, key)
	}
}

func (in *inspection) move(p part, name string) {
	if value := p.value.Get(name); value != nil && !isEmpty(value) {
		in.moved = append(in.moved, rawjson.Field{Name: p.path + name, Value: value})
	}
	in.nb.remove(p.value, name)
}

// storeMoved puts what has been moved into the metadata of the cell or the notebook, beside what an earlier repair has put there.
func (in *inspection) storeMoved(owner part) {
	if len(in.moved) == 0 {
		return
	}
	metadata := owner.member("metadata", "")
	earlier := metadata.value.Get(MovedKey)
	all := earlier.Map()
	if earlier != nil && !earlier.IsObject() {
		all["metadata."+MovedKey] = earlier
	}
	for _, f := range in.moved {
		for all[f.Name] != nil {
			f.Name += "_"
		}
		all[f.Name] = f.Value
	}
	in.nb.set(metadata.value, metadata.depth, MovedKey, all)
	in.moved = nil
}
