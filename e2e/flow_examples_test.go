package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
	"github.com/nbkeel/nbkeel/internal/flow"
)

func exampleFlows(t *testing.T) *project {
	p := newProject(t)
	check(t, os.CopyFS(p.path("."), os.DirFS(filepath.Join(repo, "examples", "flows"))))
	return p
}

// exported checks a run's export with nbformat, and returns it as nbconvert's Markdown parser reads it.
func (p *project) exported(args ...string) string {
	p.t.Helper()
	p.run(0, append([]string{"flow", "export", "-o", "export.ipynb"}, args...)...)
	return p.python("-W", "error", "-c", `
import json, mistune, nbformat, pathlib
text = pathlib.Path("export.ipynb").read_text()
nbformat.validate(json.loads(text))
nb = nbformat.reads(text, 4)
assert nbformat.writes(nb) + "\n" == text, "Jupyter would save it otherwise"
for cell in nb.cells:
    print(mistune.html(cell.source) if cell.cell_type == "markdown" else [cell.source, cell.outputs])`).stdout.String()
}

func resultOf(run value) string {
	cells := run.at("cells").list()
	return cells[len(cells)-1].text("output")
}

func TestExampleFlowsFitTheSchemaAndUseEveryType(t *testing.T) {
	p := exampleFlows(t)
	schema := filepath.Join(repo, "docs", "anb.schema.json")
	if p.run(0, "flow", "schema").stdout.String() != p.read(schema) {
		t.Error("docs/anb.schema.json is out of date: run make docs")
	}
	files, err := filepath.Glob(p.path("*.anb"))
	check(t, err)
	p.python(append([]string{"-c", `
import json, jsonschema, pathlib, sys, yaml
schema, *flows = (yaml.safe_load(pathlib.Path(name).read_text()) for name in sys.argv[1:])
for flow in flows:
    jsonschema.validate(flow, schema)
flow["cells"][0]["config"]["txet"] = ""
assert not jsonschema.Draft202012Validator(schema).is_valid(flow)`, schema}, files...)...)
	unused := flow.Types()
	for _, file := range files {
		graph, err := flow.Parse(file, []byte(p.read(file)), 0)
		check(t, err)
		for _, n := range graph.Nodes {
			unused = slices.DeleteFunc(unused, func(kind flow.Type) bool { return kind == n.Type })
		}
	}
	equal(t, unused, []flow.Type{})
	contains(t, p.exported("feedback.anb"), "<h1>feedback</h1>", "language-mermaid", "{{ .item.text }}")
}

func TestDataQualityExample(t *testing.T) {
	p := exampleFlows(t)
	first := p.json(4, "flow", "run", "data-quality.anb").
		is("gates.0.value.0.problem", "has no region").is("gates.0.value.1.order", "1016").is("gates.0.editable", "true").text("run_id")
	equal(t, resultOf(p.json(0, "flow", "gate", first, "decide", "approve", "--note", "Both are slips")), "22 of 24 orders count, for a total of 3513.")
	p.run(0, "flow", "baseline", first)

	lax := p.json(4, "flow", "replay", first, "--var", "times_median=20", "--var", `required=["region"]`).is("cells.1.reused", "true").text("run_id")
	p.json(4, "flow", "diff", lax).is("cells.1.delta.seconds", "0") // the reused script counts as it first ran
	equal(t, resultOf(p.json(0, "flow", "gate", lax, "decide", "edit", "--data", "[]")), "24 of 24 orders count, for a total of 5876.")
	contains(t, p.run(1, "flow", "diff", lax).output(), "variable times_median: 10 -> 20", "removed  empty.1")
	clean := p.json(0, "flow", "replay", lax, "--var", "required=[]").text("run_id")
	contains(t, p.run(1, "flow", "diff", clean).output(), "skipped -> completed")
	contains(t, p.exported(first), ">has no region</td>", "approved by", "Both are slips", "csv.DictReader", "orders: '{{ .cells.orders }}'")
}

func TestQuarterlyExample(t *testing.T) {
	p := exampleFlows(t)
	const figures = "2026-Q3: 6 orders, revenue 3,018.00"
	run := p.json(4, "flow", "run", "quarterly.anb", "--var", "quarter=2026-Q3").is("gates.0.value", figures)
	contains(t, run.text("gates.0.message"), "reproduced")
	equal(t, p.printed("quarterly.ipynb", 3), figures+"\n")
	equal(t, resultOf(p.json(0, "flow", "gate", run.text("run_id"), "signoff", "approve")), "Approved. "+figures)

	failed := p.json(1, "flow", "replay", run.text("run_id"), "--var", "quarter=2031-Q1")
	contains(t, p.exported("quarterly.anb", "--run", failed.text("run_id")), "Failure", "there are no orders in 2031-Q1")
}

func TestFeedbackExample(t *testing.T) {
	p := exampleFlows(t)
	posted := make(chan string, 2)
	helpdesk := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.Method + " " + r.URL.String() {
		case "GET /tickets?days=7":
			fmt.Fprint(w, `[{"id": 1, "text": "Charged twice"}, {"id": 2, "text": "It crashes"}, {"id": 3, "text": "Charged in euros"}]`)
		case "POST /digests":
			posted <- string(body)
		default:
			http.NotFound(w, r)
		}
	}))
	defer helpdesk.Close()
	models := modeltest.Func(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case strings.Contains(r.Body, "Write a digest"):
			return modeltest.Turn{Text: "**Billing** leads, says " + r.Model + "."}
		case strings.Contains(r.Body, "Charged"):
			return modeltest.Turn{Text: `{"topic": "billing", "urgent": false}`}
		}
		return modeltest.Turn{Text: `{"topic": "bug", "urgent": true}`}
	})
	p.userSettings(fmt.Sprintf(`
services.helpdesk.url = %q
[providers.local]
url = %q
prices = {cheap = {input = 1.0, output = 1.0}, dear = {input = 10.0, output = 10.0}}`, helpdesk.URL, models.URL))

	first := p.json(4, "flow", "run", "feedback.anb", "--var", "model=local:cheap").is("total_tokens", "440").text("run_id")
	contains(t, models.Requests()[3].Body, "subscription for dashboards", `\"count\":2`)
	equal(t, len(posted), 0)
	equal(t, resultOf(p.json(0, "flow", "gate", first, "review", "edit", "--data", "Billing leads.")), "Billing leads.")
	parse(t, <-posted).is("text", "Billing leads.")
	contains(t, p.exported(first), "<strong>Billing</strong> leads", "440 tokens", "edited by", "<code>label.2</code>")

	second := p.json(4, "flow", "replay", first, "--var", "model=local:dear").text("run_id")
	p.run(0, "flow", "gate", second, "review", "edit", "--data", "Billing leads.")
	contains(t, p.run(1, "flow", "diff", first, second).output(), `model: "local:cheap" -> "local:dear"`,
		"+**Billing** leads, says dear.", "$0.0004 -> $0.0044")
	p.run(0, "flow", "diff", first, second, "--ignore", "digest", "--max-cost-rise", "900")
	contains(t, p.json(1, "flow", "diff", first, second, "--ignore", "digest", "--max-cost-rise", "800").is("same", "true").text("too_dear"), "800%")
}

const echoFlow = `{name: echo, variables: {v: null}, cells: [{id: say, type: result, config: {value: "{{ .vars.v }}"}}]}`

func TestFlowDiffRefusesBadInput(t *testing.T) {
	p := newProject(t)
	p.write("echo.anb", echoFlow)
	run := p.json(0, "flow", "run", "echo.anb").text("run_id")
	contains(t, p.run(2, "flow", "diff", run).output(), "no baseline")
	p.run(2, "flow", "diff", run, "run_nothing")
	p.run(2, "flow", "diff", run, run, "--ignore", "typo")
	p.run(2, "flow", "diff", run, run, "--max-cost-rise=-1")
	p.json(0, "flow", "diff", run, run).is("same", "true").is("cells.0.change", "same")
}

func TestExportReplacesOnlyAnUneditedExport(t *testing.T) {
	p := newProject(t)
	p.write("echo.anb", echoFlow)
	p.notebook("mine.ipynb", "x = 1")
	mine := p.read("mine.ipynb")
	p.run(3, "flow", "export", "echo.anb", "-o", "mine.ipynb")
	equal(t, p.read("mine.ipynb"), mine)
	p.run(2, "flow", "export", "echo.anb", "-o", "echo.anb")

	p.run(0, "flow", "export", "echo.anb", "-o", "out/e.ipynb")
	equal(t, p.run(0, "flow", "export", "echo.anb").stdout.String(), p.read("out/e.ipynb"))
	p.json(0, "flow", "export", "echo.anb").is("notebook.nbformat_minor", "5")
	run := p.json(0, "flow", "run", "echo.anb").text("run_id")
	p.json(0, "flow", "export", run, "-o", "out/e.ipynb").is("run_id", run)
	contains(t, p.read("out/e.ipynb"), run)
	p.run(0, "insert", "out/e.ipynb", "--source", "mine = 1")
	p.run(3, "flow", "export", run, "-o", "out/e.ipynb")

	p.write("other.anb", strings.Replace(echoFlow, "echo", "other", 1))
	p.run(2, "flow", "export", "other.anb", "--run", run)
}

func TestExportKeepsTextAsTextAndCredentialsOut(t *testing.T) {
	p := newProject(t)
	const markup, key = "a | b\"]\n```\n<b>bold</b>\n\n# Heading ![x](x.png)", "key_0a1b*2c3d_4e5f"
	text := string(flow.Encode(markup + key))
	p.write("odd.anb", strings.ReplaceAll(`{"name": T, "description": T, "tags": [T], "variables": {"v": T}, "cells": [
		{"id": "end", "type": "note", "name": T, "config": {"text": T}},
		{"id": "rows", "type": "transform", "config": {"expr": "[{(.vars.v): .vars.v}]"}},
		{"id": "ask", "type": "checkpoint", "depends_on": ["end"], "config": {"gate_message": T}}]}`, "T", text))
	run := p.json(4, "flow", "run", "odd.anb").text("run_id")
	set := p.command("secret", "set", "KEY")
	set.Stdin = strings.NewReader(key)
	p.launch(set).wait(0)
	for _, name := range []string{"odd.anb", run} {
		page := p.exported(name)
		contains(t, page, "&lt;b&gt;bold")
		lacks(t, page, "<b>", "<img", "<h1>Heading", "0a1b", "4e5f")
	}
}
