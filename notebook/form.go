package notebook

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// A form is what a JSON value must be.
type form struct {
	words string
	fits  func(*rawjson.Value) bool
	// convert returns a value in this form that says the same as one that does not fit, or nil. It may be nil.
	convert func(*rawjson.Value) any
}

var (
	anything = form{"", func(*rawjson.Value) bool { return true }, nil}
	object   = form{"an object", (*rawjson.Value).IsObject, nil}
	list     = form{"a list", (*rawjson.Value).IsArray, nil}
	word     = form{"a string", (*rawjson.Value).IsString, toWord}
	words    = form{"a list of strings", isStrings, toWords}
	text     = form{"a string or a list of strings", isText, nil}
	mode     = form{"a string or an object", func(v *rawjson.Value) bool { return v.IsString() || v.IsObject() }, nil}
	number   = form{"a whole number from 0", isNumber, toNumber}
	four     = form{"4", func(v *rawjson.Value) bool { return is(v, "4") }, func(*rawjson.Value) any { return 4 }}
	count    = form{"a whole number from 0, or null", func(v *rawjson.Value) bool { return isNumber(v) || is(v, "null") }, toNumber}
	boolean  = form{"true or false", func(v *rawjson.Value) bool { return is(v, "true", "false") }, toBoolean}
	scrolled = form{`true, false or "auto"`, func(v *rawjson.Value) bool { return is(v, "true", "false", `"auto"`) }, toBoolean}
	label    = form{"a string that is not empty", func(v *rawjson.Value) bool { return v.IsString() && v.Text() != "" }, nil}
	tagList  = form{"a list of different strings without commas", isTags, toTags}
	times    = form{"an object of strings", func(v *rawjson.Value) bool {
		return every(v, func(_ string, v *rawjson.Value) bool { return v.IsString() })
	}, nil}
	bundle  = form{"an object of text by media type", isBundle, nil}
	bundles = form{"an object of files by name", func(v *rawjson.Value) bool {
		return every(v, func(_ string, v *rawjson.Value) bool { return isBundle(v) })
	}, nil}
)

func is(v *rawjson.Value, literals ...string) bool {
	return slices.Contains(literals, string(v.Bytes()))
}

// isEmpty reports whether a value says nothing, so that dropping it loses nothing.
func isEmpty(v *rawjson.Value) bool {
	return is(v, "null", `""`) || (v.IsObject() || v.IsArray()) && v.Len() == 0
}

// isNumber refuses 3.0, as nbformat does.
func isNumber(v *rawjson.Value) bool { return strings.Trim(string(v.Bytes()), "0123456789") == "" }

func toNumber(v *rawjson.Value) any {
	n, ok := v.Int()
	if v.IsString() {
		parsed, err := strconv.Atoi(v.Text())
		n, ok = parsed, err == nil
	}
	if !ok || n < 0 {
		return nil
	}
	return n
}

func toBoolean(v *rawjson.Value) any {
	if truth, err := strconv.ParseBool(strings.Trim(string(v.Bytes()), `"`)); err == nil {
		return truth
	}
	return nil
}

func toWord(v *rawjson.Value) any {
	if isStrings(v) {
		return v.Text()
	}
	return nil
}

func toWords(v *rawjson.Value) any {
	if v.IsString() {
		return []string{v.Text()}
	}
	return nil
}

func isStrings(v *rawjson.Value) bool {
	return v.IsArray() && !slices.ContainsFunc(v.Elements(), func(e *rawjson.Value) bool { return !e.IsString() })
}

func isText(v *rawjson.Value) bool { return v.IsString() || isStrings(v) }

func isTags(v *rawjson.Value) bool {
	tags, _ := toTags(v).([]string)
	return v.IsArray() && tags != nil && len(tags) == v.Len()
}

// toTags gives up on a comma, which may part two tags or be meant.
func toTags(v *rawjson.Value) any {
	all, tags := v.Strings(), []string{}
	if v.IsString() {
		all = []string{v.Text()}
	}
	if !isText(v) || strings.Contains(v.Text(), ",") {
		return nil
	}
	seen := map[string]bool{"": true}
	for _, tag := range all {
		if !seen[tag] {
			tags, seen[tag] = append(tags, tag), true
		}
	}
	return tags
}

func isBundle(v *rawjson.Value) bool {
	return every(v, func(mediaType string, v *rawjson.Value) bool {
		return IsJSONType(mediaType) && strings.HasPrefix(mediaType, "application/") || isText(v)
	})
}

func every(v *rawjson.Value, test func(string, *rawjson.Value) bool) bool {
	for name, member := range v.Members() {
		if !test(name, member) {
			return false
		}
	}
	return v.IsObject()
}
