package httpserver

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

// openAPI describes the routes that are offered, in OpenAPI 3.1.
func (s *Server) openAPI() json.RawMessage {
	paths, types := map[string]tree{}, schemas{}
	for _, r := range s.routes {
		if r.op != nil && r.op.Right == "" {
			continue
		}
		if paths[r.path] == nil {
			paths[r.path] = tree{}
		}
		paths[r.path][strings.ToLower(r.method)] = types.describe(r)
	}
	return flow.Encode(tree{
		"openapi": "3.1.0", "info": tree{"title": "nbkeel", "version": s.Version}, "paths": paths, "security": []tree{{"token": []string{}}},
		"components": tree{"schemas": types, "securitySchemes": tree{"token": tree{"type": "http", "scheme": "bearer"}}},
	})
}

// schemas holds the schema of each named struct that has been met.
type schemas map[string]tree

func (all schemas) describe(r route) tree {
	words := strings.FieldsFunc(strings.ToLower(r.method)+r.path, func(c rune) bool { return strings.ContainsRune("/{}.", c) })
	described := tree{
		"operationId": strings.Join(words, "_"), "summary": r.summary, "tags": words[1:2], "parameters": all.parameters(r),
		"responses": tree{
			"200":     tree{"description": "The result, whatever its outcome", "content": all.results(r)},
			"default": tree{"description": "The request was refused, or failed", "content": asJSON(all.of(reflect.TypeFor[Failure]()))},
		},
	}
	if r.method != "GET" && len(r.takes) > 0 {
		body := all.object(r.takes)
		for _, f := range r.takes {
			if required, _ := body["required"].([]string); f.Required {
				body["required"] = append(required, f.Key)
			}
		}
		described["requestBody"] = tree{"required": body["required"] != nil, "content": asJSON(body)}
	}
	return described
}

func asJSON(schema tree) tree { return tree{"application/json": tree{"schema": schema}} }

func (all schemas) parameters(r route) []tree {
	text, parameters := tree{"type": "string"}, []tree{}
	for _, name := range wildcards(r.path) {
		parameters = append(parameters, tree{"name": name, "in": "path", "required": true, "schema": text})
	}
	switch {
	case r.method == "GET" && r.streams:
		parameters = append(parameters, tree{"name": "Last-Event-ID", "in": "header", "schema": text, "description": "go on after this event"})
	case r.method == "GET":
		for _, f := range r.takes {
			parameters = append(parameters, tree{"name": f.Key, "in": "query", "schema": all.field(f)})
		}
	case r.op != nil && changes(&r):
		parameters = append(parameters, tree{
			"name": "Idempotency-Key", "in": "header", "schema": text, "description": "a retry with the same key gets the first answer",
		})
	}
	return parameters
}

func (all schemas) results(r route) tree {
	content := asJSON(all.object(r.gives))
	if r.streams && r.serve != nil {
		content = tree{}
	} else if r.op != nil && r.gives == nil {
		content = asJSON(all.of(reflect.TypeOf(r.op.NewResult()).Elem()))
	}
	if r.streams {
		content[eventStream] = tree{"schema": tree{"type": "string"}}
	}
	return content
}

func (all schemas) object(fields []op.Field) tree {
	properties := tree{}
	for _, f := range fields {
		if f.Key != "error" || f.Required { // a result's is sent as failure
			properties[f.Key] = all.field(f)
		}
	}
	return tree{"type": "object", "properties": properties}
}

func (all schemas) field(f op.Field) tree {
	schema := all.of(f.Type)
	if help := f.Tag.Get("help"); help != "" {
		schema["description"] = help
	}
	if choices := f.Choices(); choices != nil {
		schema["enum"] = choices
	}
	return schema
}

func (all schemas) of(t reflect.Type) tree {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return tree{"type": "string", "format": "date-time"}
	case t.Kind() == reflect.Map:
		return tree{"type": []string{"object", "null"}}
	case t.Kind() == reflect.Pointer:
		return tree{"anyOf": []tree{all.of(t.Elem()), {"type": "null"}}}
	case t.Kind() == reflect.Interface || hasOwnForm(t):
		return tree{}
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return tree{"type": []string{"array", "null"}, "items": all.of(t.Elem())}
	case t.Kind() == reflect.Struct && t.Name() == "":
		return all.object(op.Fields(t))
	case t.Kind() == reflect.Struct:
		if all[t.String()] == nil {
			all[t.String()] = tree{} // it may hold itself
			all[t.String()] = all.object(op.Fields(t))
		}
		return tree{"$ref": "#/components/schemas/" + t.String()}
	}
	if name := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Float64: "number"}[t.Kind()]; name != "" {
		return tree{"type": name}
	}
	return tree{"type": "integer"}
}

// hasOwnForm reports whether a type's JSON is not what its Go type would suggest.
func hasOwnForm(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case json.Marshaler, json.Unmarshaler, encoding.TextMarshaler:
		return true
	}
	return false
}
