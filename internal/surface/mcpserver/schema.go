package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
)

// schemaOf describes an input in the plain subset of JSON Schema that every model's API accepts.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	if t == reflect.TypeFor[op.Duration]() {
		return &jsonschema.Schema{Type: "number"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case reflect.Int:
		return &jsonschema.Schema{Type: "integer"}
	case reflect.Float64:
		return &jsonschema.Schema{Type: "number"}
	case reflect.Map:
		return &jsonschema.Schema{Type: "object"}
	case reflect.Struct:
		return objectSchema(t)
	}
	return &jsonschema.Schema{Type: "string"}
}

func objectSchema(t reflect.Type) *jsonschema.Schema {
	object := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, f := range op.Fields(t) {
		if f.Tag.Get("tool") == "-" {
			continue
		}
		property := schemaOf(f.Type)
		property.Description = cmp.Or(f.Tag.Get("tool"), f.Tag.Get("help"))
		if f.Type == reflect.TypeFor[op.Duration]() {
			property.Description, _, _ = strings.Cut(property.Description, ", such as")
			property.Description += " (seconds)"
		}
		for _, choice := range f.Choices() {
			property.Enum = append(property.Enum, choice)
		}
		if property.Items != nil {
			dropRepeats(property.Items, object)
		}
		object.Properties[f.Key], object.PropertyOrder = property, append(object.PropertyOrder, f.Key)
		if f.Required {
			object.Required = append(object.Required, f.Key)
		}
	}
	return object
}

// dropRepeats takes from a list's items the descriptions that the object round the list has already given.
func dropRepeats(item, object *jsonschema.Schema) {
	for key, property := range item.Properties {
		if outer := object.Properties[key]; outer != nil && outer.Description == property.Description {
			property.Description = ""
		}
	}
}

// decode reads a tool's arguments, and refuses those that are only for the command line.
// withoutHosts takes out the arguments that a host adds to every tool for its own use. Any other unknown one stays an error, as
// it may be a safeguard, such as dry_run, that the model believes it has given.
func withoutHosts(arguments json.RawMessage) json.RawMessage {
	var all map[string]json.RawMessage
	if !bytes.Contains(arguments, []byte(geminisOrder)) && !bytes.Contains(arguments, []byte(`"_`)) || json.Unmarshal(arguments, &all) != nil {
		return arguments
	}
	maps.DeleteFunc(all, func(name string, _ json.RawMessage) bool { return name == geminisOrder || strings.HasPrefix(name, "_") })
	arguments, _ = json.Marshal(all)
	return arguments
}

const geminisOrder = "wait_for_previous"

func decode(arguments json.RawMessage, t reflect.Type) (any, error) {
	input := reflect.New(t).Interface()
	if len(arguments) > 0 {
		if err := op.Decode(withoutHosts(arguments), input); err != nil {
			return nil, err
		}
	}
	for _, f := range op.Fields(t) {
		if f.Tag.Get("tool") == "-" && !f.In(input).IsZero() {
			return nil, fault.New(fault.Usage, "%s is only for the command line", f.Key).Next("leave it out")
		}
	}
	return input, nil
}
