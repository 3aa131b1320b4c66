package flow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// A Problem is what is wrong at one place in a flow's text.
type Problem struct {
	Line          int
	Message, Hint string
}

func (p *Problem) Error() string { return p.Message }

// Refuse makes the error for problems in the text that has this name. The name may be empty.
func Refuse(name string, problems ...Problem) error {
	const shown = 10
	slices.SortStableFunc(problems, func(a, b Problem) int { return a.Line - b.Line })
	place := func(p Problem) string {
		if name == "" {
			return fmt.Sprintf("line %d: %s", p.Line, p.Message)
		}
		return fmt.Sprintf("%s, line %d: %s", name, p.Line, p.Message)
	}
	hint := problems[0].Hint
	for _, p := range problems[1:min(len(problems), shown)] {
		hint += "\n" + place(p) + "\n  " + p.Hint
	}
	if len(problems) > shown {
		hint += fmt.Sprintf("\nand %d more", len(problems)-shown)
	}
	return &fault.Error{Code: fault.BadFlow, Message: place(problems[0]), Hint: hint}
}

// Parse reads and checks a flow in YAML or JSON. Its error names each problem with its line. A maxCells of 0 is no limit.
func Parse(name string, text []byte, maxCells int) (*Graph, error) {
	root, err := readTree(text)
	if problem, ok := errors.AsType[*Problem](err); ok {
		return nil, Refuse(name, *problem)
	}
	p := &parser{exprs: map[string]*Expr{}, graph: &Graph{Source: name, byID: map[string]*Node{}}}
	if version := root.get("format"); version != nil && Text(version.value) != strconv.Itoa(Format) {
		return nil, Refuse(name, Problem{
			version.line, "it has format " + Text(version.value), fmt.Sprintf("this nbkeel reads format %d; a later one needs a newer nbkeel", Format),
		})
	}
	p.shape(root, reflect.TypeFor[Flow](), "the flow")
	if maxCells > 0 && p.cells > maxCells {
		return nil, fault.New(fault.Limit, "the flow has %d cells, and the limit is %d", p.cells, maxCells).
			Next("split it, or raise limits.flow_cells in nbkeel.toml")
	}
	if len(p.problems) == 0 {
		p.build(root)
	}
	if len(p.problems) > 0 {
		return nil, Refuse(name, p.problems...)
	}
	return p.graph, nil
}

type parser struct {
	graph    *Graph
	exprs    map[string]*Expr
	cells    int
	problems []Problem
}

func (p *parser) refuse(line int, message, hint string) {
	p.problems = append(p.problems, Problem{line, message, hint})
}

// shape checks that a value could be decoded into a type. Null stands for one that is left out.
func (p *parser) shape(t *tree, want reflect.Type, what string) {
	expected := ""
	switch number, isNumber := t.value.(json.Number); {
	case want.Kind() == reflect.Pointer:
		p.shape(t, want.Elem(), what)
	case want == reflect.TypeFor[Duration]():
		if new(Duration).UnmarshalJSON(Encode(t.value)) != nil {
			expected = "a length of time, such as 30, 90s or 2m"
		}
	case want.Kind() == reflect.Int:
		if n, err := strconv.Atoi(string(number)); err != nil || n < 0 {
			expected = "a whole number, not below 0"
		}
	case want.Kind() == reflect.Float64:
		if n, err := number.Float64(); !isNumber || err != nil || n < 0 {
			expected = "a number, not below 0"
		}
	case want.Kind() == reflect.String && !is[string](t.value):
		expected = `text, in "quotes" if need be`
	case want.Kind() == reflect.Bool && !is[bool](t.value):
		expected = "true or false"
	case want.Kind() == reflect.Slice && !is[[]any](t.value):
		expected = "a list, as in [a, b]"
	case want.Kind() == reflect.Slice:
		for _, item := range t.items {
			p.shape(item, want.Elem(), "an element of "+what)
		}
	case (want.Kind() == reflect.Map || want.Kind() == reflect.Struct) && !is[map[string]any](t.value):
		expected = "keys with values"
	case want == reflect.TypeFor[Cell]():
		p.cellShape(t)
	case want.Kind() == reflect.Struct:
		p.fields(t, want, what)
	}
	if expected != "" {
		p.refuse(t.line, fmt.Sprintf("%s can't be %.60s", what, Encode(t.value)), "give it as "+expected)
	}
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func (p *parser) fields(t *tree, want reflect.Type, what string) {
	keys := keysOf(want)
	for i, name := range t.keys {
		at := slices.IndexFunc(keys, func(k key) bool { return k.name == name })
		switch item := t.items[i]; {
		case at < 0:
			names := make([]string, len(keys))
			for i, k := range keys {
				names[i] = k.name
			}
			p.refuse(t.starts[i], fmt.Sprintf("%s has no key %q", what, name), "its keys are "+strings.Join(names, ", "))
		case item.value == nil:
		case len(keys[at].choices) > 0 && !slices.Contains(keys[at].choices, Text(item.value)):
			p.refuse(item.line, fmt.Sprintf("%s can't be %.60s", name, Encode(item.value)), "use one of "+strings.Join(keys[at].choices, ", "))
		default:
			p.shape(item, keys[at].kind, name)
		}
	}
	for _, k := range keys {
		if item := t.get(k.name); k.required && (item == nil || item.value == nil || item.value == "") {
			p.refuse(t.line, fmt.Sprintf("%s has no %s", what, k.name), fmt.Sprintf("give %s: %s", k.name, k.help))
		}
	}
}

func (p *parser) cellShape(t *tree) {
	p.cells++
	values := t.value.(map[string]any)
	if at := slices.Index(t.keys, "cell_type"); at >= 0 && values["type"] == nil { // as the HTTP API's clients write it
		t.keys[at], values["type"] = "type", values["cell_type"]
		delete(values, "cell_type")
	}
	what := "a cell"
	if id, ok := values["id"].(string); ok {
		what = "cell " + id
	}
	p.fields(t, reflect.TypeFor[Cell](), what)
	kind, _ := values["type"].(string)
	config := t.get("config")
	if config == nil || config.value == nil {
		config = &tree{line: t.line, value: map[string]any{}}
	}
	if want := Type(kind).config(); want != nil && is[map[string]any](config.value) {
		p.fields(config, want, fmt.Sprintf("the config of %s %s", kind, cmp.Or(Text(values["id"]), "cell")))
	} else if want == nil && kind != "" {
		p.refuse(t.get("type").line, fmt.Sprintf("%s has the unknown type %q", what, kind),
			strings.ReplaceAll(strings.Trim(fmt.Sprint(Types()), "[]"), " ", ", ")+" are the types")
	}
}
