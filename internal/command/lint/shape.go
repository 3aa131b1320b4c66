package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// A form is what a JSON value must be.
type form struct {
	words string
	fits  func(*rawjson.Value) bool
}

// A field is a member that an object must or may have.
type field struct {
	name     string
	form     form
	optional bool
}

var (
	anything = form{"", func(*rawjson.Value) bool { return true }}
	object   = form{"an object", (*rawjson.Value).IsObject}
	list     = form{"a list", (*rawjson.Value).IsArray}
	word     = form{"a string", (*rawjson.Value).IsString}
	words    = form{"a list of strings", isStrings}
	text     = form{"a string or a list of strings", isText}
	number   = form{"a whole number from 0", isNumber}
	count    = form{"a whole number from 0, or null", func(v *rawjson.Value) bool { return isNumber(v) || is(v, "null") }}
	boolean  = form{"true or false", func(v *rawjson.Value) bool { return is(v, "true false") }}
	scrolled = form{`true, false or "auto"`, func(v *rawjson.Value) bool { return is(v, `true false "auto"`) }}
	label    = form{"a string that is not empty", func(v *rawjson.Value) bool { return v.IsString() && v.Text() != "" }}
	tags     = form{"a list of different strings without commas", isTags}
	bundle   = form{"an object of text by media type", isBundle}
	bundles  = form{"an object of files by name", func(v *rawjson.Value) bool {
		return every(v, func(_ string, v *rawjson.Value) bool { return isBundle(v) })
	}}
)

func is(v *rawjson.Value, literals string) bool { return among(string(v.Bytes()), literals) }

func isNumber(v *rawjson.Value) bool {
	n, ok := v.Int()
	return ok && n >= 0
}

func isStrings(v *rawjson.Value) bool {
	return v.IsArray() && !slices.ContainsFunc(v.Elements(), func(e *rawjson.Value) bool { return !e.IsString() })
}

func isText(v *rawjson.Value) bool { return v.IsString() || isStrings(v) }

func isTags(v *rawjson.Value) bool {
	all := slices.Sorted(slices.Values(v.Strings()))
	bad := slices.ContainsFunc(all, func(tag string) bool { return tag == "" || strings.Contains(tag, ",") })
	return isStrings(v) && !bad && len(slices.Compact(all)) == v.Len()
}

func isBundle(v *rawjson.Value) bool {
	return every(v, func(mediaType string, v *rawjson.Value) bool { return notebook.IsJSONType(mediaType) || isText(v) })
}

func every(v *rawjson.Value, test func(string, *rawjson.Value) bool) bool {
	for name, member := range v.Members() {
		if !test(name, member) {
			return false
		}
	}
	return v.IsObject()
}

// misfits says which of an object's fields are missing or have the wrong form.
func misfits(v *rawjson.Value, owner string, fields []field) (faults []string) {
	if !v.IsObject() {
		return nil // which is a fault of what holds it
	}
	for _, f := range fields {
		switch member := v.Get(f.name); {
		case member == nil && !f.optional:
			faults = append(faults, fmt.Sprintf("%s has no %q", owner, f.name))
		case member != nil && !f.form.fits(member):
			faults = append(faults, fmt.Sprintf("%q in %s must be %s", f.name, owner, f.form.words))
		}
	}
	return faults
}

// closedMisfits is misfits for an object that may have no other fields.
func closedMisfits(v *rawjson.Value, owner string, fields []field) []string {
	faults := misfits(v, owner, fields)
	for name := range v.Members() {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.name == name }) {
			faults = append(faults, fmt.Sprintf("%s may not have %q", owner, brief(name)))
		}
	}
	return faults
}
