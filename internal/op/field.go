package op

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// A Field is one field of an input. These tags describe it:
//
//	json   its name; it is required unless it has omitempty or omitzero
//	help   what it means
//	arg    it is positional on the command line, and shown by this name
//	flag   its flag, if that isn't its name; "-" for none
//	short  its one-letter flag
//	file   a second flag, or for an arg "-", that names a file from which the value is read
//	enum   the values that it may have, between commas
//	tool   "-" keeps it from agents' tools; other text is a shorter help for them
//
// Fields of type Path are made absolute, and kept inside the caller's root, before a handler runs.
type Field struct {
	reflect.StructField
	Key      string
	Required bool
}

// Fields lists an input's fields, with those of embedded structs.
func Fields(input reflect.Type) (fields []Field) {
	for _, f := range reflect.VisibleFields(input) {
		if key, options, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			fields = append(fields, Field{StructField: f, Key: key, Required: options == ""})
		}
	}
	return fields
}

// Choices returns the values that the field may have, or nil for any.
func (f Field) Choices() []string {
	if f.Tag.Get("enum") == "" {
		return nil
	}
	return strings.Split(f.Tag.Get("enum"), ",")
}

// In returns the field of the input that `input` points to.
func (f Field) In(input any) reflect.Value {
	return reflect.ValueOf(input).Elem().FieldByIndex(f.Index)
}

// Decode reads JSON into an input or a part of one, and refuses names that it doesn't know.
func Decode(text []byte, into any) error {
	err := decode(text, into)
	var loose any
	if err != nil && json.Unmarshal(text, &loose) == nil {
		// 2.0 is a whole number to JSON Schema, and some models' APIs send no other kind.
		text, _ = json.Marshal(loose)
		return decode(text, into)
	}
	return err
}

func decode(text []byte, into any) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return fault.New(fault.Usage, "there is no JSON in it").Next("check that it was written")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil && decoder.More() {
		err = errors.New("there is more after its end")
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := cmp.Or(wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:], "the input")
		return fault.New(fault.Usage, "%s can't be a JSON %s", name, wrong.Value).Next("give it as %s", describe(wrong.Type))
	}
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))+1, err)
	}
	if name, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return fault.New(fault.Usage, "there is no argument %s", name).Next("the arguments are %s", strings.Join(keys(reflect.TypeOf(into)), ", "))
	}
	return fault.New(fault.Usage, "the JSON can't be read: %v", err).Next("correct it and try again")
}

func describe(t reflect.Type) string {
	names := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Int: "a whole number",
		reflect.Float64: "a number", reflect.Slice: "a list",
	}
	if name := names[t.Kind()]; name != "" {
		return name
	}
	return "an object"
}

func keys(t reflect.Type) []string {
	for t.Kind() != reflect.Struct {
		t = t.Elem()
	}
	names := map[string]bool{}
	for _, f := range Fields(t) {
		if f.Tag.Get("tool") != "-" {
			names[f.Key] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// validate checks an input, and makes its paths absolute.
func (c *Caller) validate(input any) error {
	for _, f := range Fields(reflect.TypeOf(input).Elem()) {
		v := f.In(input)
		if v.IsZero() {
			if f.Required {
				return fault.New(fault.Usage, "%s is missing", f.Key).Next("give %s: %s", f.Key, f.Tag.Get("help"))
			}
			continue
		}
		if choices := f.Choices(); choices != nil && !slices.Contains(choices, v.String()) {
			return fault.New(fault.Usage, "%s can't be %q", f.Key, v.String()).Next("use one of %s", strings.Join(choices, ", "))
		}
		if err := c.resolveAll(v); err != nil {
			return err
		}
	}
	return nil
}

// Paths lists the files and folders that a validated input names.
func Paths(input any) (paths []Path) {
	for _, f := range Fields(reflect.TypeOf(input).Elem()) {
		switch value := f.In(input).Interface().(type) {
		case Path:
			paths = append(paths, value)
		case []Path:
			paths = append(paths, value...)
		}
	}
	return slices.DeleteFunc(paths, func(p Path) bool { return p == "" })
}

func (c *Caller) resolveAll(v reflect.Value) (err error) {
	switch field := v.Addr().Interface().(type) {
	case *Path:
		*field, err = c.Resolve(*field)
	case *[]Path:
		for i := 0; i < len(*field) && err == nil; i++ {
			(*field)[i], err = c.Resolve((*field)[i])
		}
	}
	return err
}
