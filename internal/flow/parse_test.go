package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

const head = "name: f\nvariables: {n: 1, s: text}\ncells:\n"

func parsed(t testing.TB, text string) *Graph {
	t.Helper()
	g, err := Parse("f.anb", []byte(text), 0)
	if err != nil {
		t.Fatal(fault.From(err).Text())
	}
	return g
}

func TestBadFlowsAreRefusedWithTheirLine(t *testing.T) {
	const note = "  - {id: a, type: note}\n"
	for text, want := range map[string]string{
		"":                              "line 1: it is empty",
		"name: f\ncells:\n\t- x":        "line 3: it is not YAML or JSON",
		"- 1":                           "line 1: the flow can't be [1]",
		"format: 2\nfuture: true":       "line 1: it has format 2",
		"name: f":                       "line 1: the flow has no cells",
		"name: f\nname: g":              "line 2: name is given twice",
		"name: f\nvariables: {a: .inf}": "line 2: .inf is not a number",
		`{"name": "NaN",` + "\n" + `"variables": {"a": -Infinity}}`: "line 2: -Infinity is not a number",
		head + note + "---\na: 1":                                   "line 5: a second document",

		"{\"name\": \"f\",\n \"cells\": [\n  {\"id\": \"a\",\n   \"type\": \"sql\"}]}": `line 4: cell a has the unknown type "sql"`,

		head + note + note: "line 5: the id a is also on line 4",

		head + "  - {id: a.b, type: note}":                    `line 4: "a.b" can't be an id`,
		head + "  - {id: a, type: note, dependson: []}":       `line 4: cell a has no key "dependson"`,
		head + "  - {id: a, type: note, depends_on: [b]}":     `line 4: cell a depends on "b", and there is no such cell`,
		head + "  - {id: a, type: note, depends_on: [a]}":     "line 4: cells depend on each other in a cycle: a -> a",
		head + "  - {id: a, type: script}":                    "line 4: the config of script a has no code",
		head + "  - {id: a, type: loop, config: {cells: []}}": "line 4: loop a would never end",

		head + "  - {id: z, type: note, depends_on: [a]}\n  - {id: a, type: note, depends_on: [b]}\n" +
			"  - {id: b, type: note, depends_on: [a]}": "line 5: cells depend on each other in a cycle: a -> b -> a",

		head + "  - id: a\n    type: script\n    config: {code: x, timeout: soon}":           `line 6: timeout can't be "soon"`,
		head + "  - id: a\n    type: script\n    config: {code: x, language: perl}":          `line 6: language can't be "perl"`,
		head + "  - id: a\n    type: note\n    config:\n      text: {{ .vars.n }}":           "line 7: a key here is not text",
		head + "  - id: a\n    type: note\n    config:\n      text: a {{ .vars.n":            "line 7: a template of cell a is wrong: {{ has no }}",
		head + "  - id: a\n    type: note\n    config:\n      text: a {{ .vars.m }}":         "line 7: cell a reads .vars.m, and there is no such variable",
		head + "  - id: a\n    type: note\n    config:\n      text: a {{ .item }}":           "line 7: cell a reads .item, and is in no loop",
		head + "  - id: a\n    type: transform\n    config:\n      expr: .n + 1":             "line 7: cell a reads .n, which is nothing",
		head + "  - id: a\n    type: transform\n    config:\n      expr: nosuch(1)":          "line 7: expr of cell a is not jq",
		head + "  - id: a\n    type: transform\n    config:\n      expr: 1 as $x | .cells.b": "line 7: cell a reads .cells.b, and there is no such cell",

		head + note + "  - {id: b, type: transform, config: {expr: '{x: .cells[\"a\"]}'}}": "line 5: cell b reads .cells.a, and does not depend on it",
		head + "  - {id: a, type: prompt, config: {prompt: x, schema: {type: 3}}}":         "line 4: the schema of cell a is wrong",
		head + "  - {id: a, type: prompt, config: {prompt: x, model: m, agent_id: p}}":     "line 4: cell a has both agent_id and model",
		head + "  - {id: p, type: parallel_block, config: {cells: [{id: a, type: note}]}}\n" +
			"  - {id: b, type: transform, depends_on: [p], config: {expr: .cells.a}}": "line 5: cell b reads .cells.a, which is inside p",
		head + note + "  - {id: p, type: parallel_block, config: {cells: [{id: b, type: note, depends_on: [a]}]}}": "line 5: cell b depends on a, which is " +
			"in another list",
	} {
		_, err := Parse("f.anb", []byte(text), 0)
		if !fault.Is(err, fault.BadFlow) || !strings.Contains(err.Error(), "f.anb, "+want) || fault.From(err).Hint == "" {
			t.Errorf("%s\ngave %v\nwant %s", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	if _, err := Parse("", []byte(head+"  - {id: a, type: note}\n  - {id: b, type: note}"), 1); !fault.Is(err, fault.Limit) {
		t.Errorf("two cells with a limit of one gave %v", err)
	}
	bomb := "name: f\ncells: []\nmetadata:\n  a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	if _, err := Parse("", []byte(bomb), 0); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("aliases that double 60 times gave %v", err)
	}
}

func TestValuesKeepWhatWasTyped(t *testing.T) {
	g := parsed(t, "\ufeffname: f\r\ncells: []\r\nmetadata: &m {day: 2026-01-05}\r\n"+
		"variables: {<<: *m, zip: 00742, big: 9007199254740993, plus: +1_000, no: no}\r\n")
	if got, want := string(Encode(g.Variables)), `{"big":9007199254740993,"day":"2026-01-05","no":"no","plus":1000,"zip":"00742"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if g = parsed(t, "{\t\"name\": \"a\\/\\ud83d\\ude00\", \"cells\": []}"); g.Name != "a/😀" {
		t.Errorf("the name is %q", g.Name)
	}
}

func TestValuesAreEncodedForTheirPlace(t *testing.T) {
	g := parsed(t, head+`
  - id: a
    type: service_call
    config:
      service: "{{ left }}"
      path: "/x/{{ .vars.s }}?q={{ .vars.s }}"
      query: {whole: "{{ .vars.n }}", braces: '{{ {a: {b: .vars.n}} }}{{ "{{" }}'}
      body: '{"in": "\"{{ .vars.s }}", "out": {{ .vars.s }}}'`)
	got, err := g.Node("a").Fill(t.Context(), Scope{Vars: map[string]any{"n": json.Number("2"), "s": `a/b &"`}})
	want := map[string]any{
		"service": "{{ left }}", "path": "/x/a%2Fb%20&%22?q=a%2Fb+%26%22", "body": `{"in": "\"a/b &\"", "out": "a/b &\""}`,
		"query": map[string]any{"whole": json.Number("2"), "braces": `{"a":{"b":2}}{{`},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestVariablesTakeTheirDefaultsType(t *testing.T) {
	f := Flow{Variables: Value([]byte(`{"n": 1, "s": "a", "b": false, "l": [], "any": null}`)).(map[string]any)}
	got, err := f.Bind(map[string]any{"n": "50", "s": "50", "b": "True", "l": "[1]", "any": "x"})
	if want := `{"any":"x","b":true,"l":[1],"n":50,"s":"50"}`; string(Encode(got)) != want || err != nil {
		t.Errorf("got %s, %v", Encode(got), err)
	}
	for name, value := range map[string]any{"n": "fifty", "b": "1", "l": "{}", "s": 3, "other": "1"} {
		if _, err := f.Bind(map[string]any{name: value}); !fault.Is(err, fault.Usage) {
			t.Errorf("%s=%v gave %v", name, value, err)
		}
	}
}

// A scope holds only what Reads names, so an expression must give the same on that as on everything.
func TestReadsMissNothing(t *testing.T) {
	leaves := []string{
		".", "..", ".vars", ".cells", ".item", ".vars.a", `.cells["b"]`, `.cells."c"`, ".cells[.vars.a]", ".cells.b[.item]",
		`"b"`, "1", "null", "length", "tojson", "@json", "{vars}", "$x",
	}
	forms := []string{
		"(%s | %s)", "[%s, %s]", "(%s + %s)", "(%s // %s)", "(%s as $x | %s)", "{k: (%s), (%s | tostring): 1}",
		`"\(%s) \(%s)"`, "if %s then %s end", "if 1 == %s then 1 else %s end",
		"(try (%s) catch (%s))", "(reduce (%s) as $x (%s; .))", "first(%s, %s)", "[limit(1; %s, %s)]", "(.vars.a = (%s, %s))", "(def f: %s; f, %s)",
		"(def empty: %s; [empty, (%s)])", "(%s)[%s]?", "(%s as {(.vars.a): $x} | [$x, %s])",
	}
	var expression func(t *rapid.T, depth int) string
	expression = func(t *rapid.T, depth int) string {
		if depth == 0 || rapid.IntRange(0, 3).Draw(t, "leaf") == 0 {
			return rapid.SampledFrom(leaves).Draw(t, "term")
		}
		return fmt.Sprintf(rapid.SampledFrom(forms).Draw(t, "form"), expression(t, depth-1), expression(t, depth-1))
	}
	whole := Scope{Vars: map[string]any{"a": "c", "z": 2}, Cells: map[string]any{"b": []any{4, 5}, "c": map[string]any{"c": 3}}, Item: 1}
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			expr, err := compile("0 as $x | [" + expression(t, 2) + "]")
			if err != nil || expr.Reads.All {
				continue
			}
			part := Scope{Vars: map[string]any{}, Cells: map[string]any{}}
			for _, name := range expr.Reads.Vars {
				part.Vars[name] = whole.Vars[name]
			}
			for _, id := range expr.Reads.Cells {
				part.Cells[id] = whole.Cells[id]
			}
			if expr.Reads.Item {
				part.Item = whole.Item
			}
			want, _ := expr.eval(context.Background(), whole)
			if got, _ := expr.eval(context.Background(), part); !cmp.Equal(got, want) {
				t.Fatalf("%s gives %v on %+v, and %v on everything", expr.text, got, expr.Reads, want)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(head + "  - {id: a, type: note, config: {text: \" x\\n{{ .vars.n }}\", value: null}}\n")
	f.Add(head + "  - {id: l, type: loop, config: {over: '[1]', until: .cells.c, cells: [{id: c, type: condition, config: {expr: .item, then: [{id: g, " +
		"cell_type: checkpoint}]}}]}}")
	f.Add(`{"name": "1e3", "cells": [], "metadata": {"<<": {"a": [null, 1.0, "true", ""]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		g, err := Parse("", []byte(text), 100)
		if err != nil {
			if fault.From(err).Code == fault.Internal {
				t.Fatal(err)
			}
			return
		}
		for _, again := range [][]byte{Encode(g.Flow), g.YAML()} {
			if got, want := Encode(parsed(t, string(again)).Flow), Encode(g.Flow); !cmp.Equal(Value(got), Value(want)) {
				t.Fatalf("%s\nreads back as %s\nnot %s", again, got, want)
			}
		}
	})
}
