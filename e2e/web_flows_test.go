//go:build unix

package e2e

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

const priceReview = `name: Price review
description: Finds the prices over a limit, and asks a person before they are flagged.
variables: {limit: 100}
cells:
- {id: prices, name: Load prices, type: note, config: {value: [{item: Rope, price: 90}, {item: Sail, price: 120}, {item: Mast, price: 135}]}}
- {id: high, name: Over the limit, type: transform, depends_on: [prices], config: {expr: ".vars.limit as $l | .cells.prices | map(select(.price > $l))"}}
- id: each
  name: For each item
  type: loop
  depends_on: [prices]
  config: {over: .cells.prices, cells: [{id: reason, name: Explain its price, type: prompt, config: {prompt: "Explain {{ .item }}", model: "lab:m"}}]}
- {id: ok, name: Sign off, type: checkpoint, depends_on: [high, each], config: {value: "{{ .cells.high }}", ` +
	`gate_message: "Flag these {{ .cells.high | length }} prices?"}}
- id: any
  type: condition
  depends_on: [ok]
  config: {expr: ".cells.ok != []", then: [{id: names, type: transform, config: {expr: '[.cells.ok[].item] | join(", ")'}}], else: [{id: none, ` +
	`type: note, config: {text: nothing}}]}
- {id: answer, type: result, depends_on: [any], config: {text: "Flagged **{{ .cells.any }}**"}}
`

func TestWebEditsAGateAndComparesTwoRuns(t *testing.T) {
	p := newProject(t)
	p.withModel("", modeltest.Turn{Text: "Hemp is dear."}, modeltest.Turn{Text: "Canvas is dear."}, modeltest.Turn{Text: "Spruce is dear."},
		modeltest.Turn{Text: `{name: Listing, budget: {usd: 1}, cells: [{id: some, type: note, config: {value: [90, 120]}},
  {id: list, type: transform, depends_on: [some], config: {expr: '.cells.some | error("there is no list")'}}, {id: say, type: result, depends_on: [list]}]}`})
	p.write("prices.anb", priceReview)
	w := p.ui()
	w.open("/flows")
	w.click(`a[href="/flows/prices.anb"]`)
	w.click("#start button")
	w.sees(".gate", "Flag these 2 prices?")
	w.click("[data-cell=reason]")
	w.sees("#trace", "Hemp is dear.")
	contains(t, w.eval(element("[data-cell=reason]")+".textContent").text(""), "✓ completed", "3/3 turns", "$0.3600")
	w.shots("run-gate")

	w.resize(390, 844)
	w.click(".gate .edit summary")
	w.fill(".gate [name=value]", `[{"item": "Mast"`)
	w.expect("400")
	w.click(".gate [value=edit]")
	w.sees("#messages", "the value is not JSON")
	w.shots("run-edit")
	w.resize(390, 844)
	w.fill(".gate [name=value]", `[{"item": "Mast", "price": 135}]`)
	w.click("#said")
	w.click(".gate [value=edit]")
	w.sees(".result strong", "Mast")
	w.resize(1280, 900)
	w.click("#mark button")
	w.sees("#about", "baseline")

	w.click("#replay summary")
	w.fill(`#replay [name="var.limit"]`, "50")
	w.shots("run-replay")
	w.click("#replay button")
	w.sees(".gate", "Flag these 3 prices?")
	w.click(".gate [value=approve]")
	w.sees(".result strong", "Rope, Sail, Mast")
	w.click("#compare")
	contains(t, w.text("#variables"), "limit", "100", "50")
	contains(t, w.text("#cell-answer"), "Flagged Mast", "Flagged Rope, Sail, Mast")
	contains(t, w.text("#cells table"), "reused", "$0.1200")
	lacks(t, w.text("#cells table"), "$0.1200 →")
	w.shots("run-diff")

	w.open("/flows")
	w.shots("flows")
	w.click(`#flows a[href^="/flows/nb_"]`)
	w.click("#runs tr:first-child input")
	w.click("#runs tr:last-child input")
	w.shots("flow")
	w.click("#runs button")
	w.sees("#cell-answer .sides > :last-child", "Rope, Sail, Mast")

	w.open("/flows")
	w.fill("#plan [name=prompt]", "List the prices")
	w.click("#plan button")
	w.sees("#about", "Listing")
	w.shots("flow-planned")
	w.click("#start button")
	w.sees("#failure", "there is no list")
	w.sees("#trace", "[90, 120]")
	lacks(t, w.text("#trace"), "line 1") // a run keeps its flow as one line of JSON
	w.shots("run-failed")
	w.click("form[action='/signout'] button")
	w.sees("h1", "Sign in")
	w.shots("signin")
}

// submit sends a form, given as names and values in turn, as the page's script does. It returns the page to go on to, or the error's message.
func (a api) submit(status int, action string, fields ...string) string {
	a.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	text, _ := a.with("Nbkeel-Page", "1", "Content-Type", "application/x-www-form-urlencoded").exchange(status, "POST "+action, form.Encode())
	answer := parse(a.t, text)
	return answer.text("go") + answer.text("error.message")
}

// hidden returns the value of the first field of a page that has this name.
func (a api) hidden(page, name string) string {
	a.t.Helper()
	return regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(a.pageAt(page))[1]
}

// runFrom sends the run form of a flow's page, and returns the run's page once it has this status.
func (a api) runFrom(page, status string, fields ...string) string {
	a.t.Helper()
	run := a.submit(200, "/flows/run", append(fields, "flow", a.hidden(page, "flow"), "sum", a.hidden(page, "sum"))...)
	a.reach("/notebooks"+run, status)
	return run
}

func TestWebPlansReviewsAndSteersAFlow(t *testing.T) {
	p := newProject(t)
	model := p.withModel("prices.big = {input = 3000, output = 6000}", modeltest.Turn{
		Text: "name: poem\nbudget: {usd: 0.01}\ncells:\n- {id: write, type: prompt, config: {prompt: Rain}}\n- {id: say, type: result, depends_on: [write]}",
	},
		modeltest.Turn{Text: "Wet"}, modeltest.Turn{Text: "Cold"})
	a, _ := p.uiAPI()
	contains(t, a.pageAt("/flows"), "No flows yet")
	kept, _ := a.visitPage(400, "POST /flows", url.Values{"prompt": {"Write a poem"}, "effort": {"11"}})
	contains(t, kept, "effort can&#39;t be 11", ">Write a poem</textarea>")
	flow := a.submit(200, "/flows", "prompt", "Write a poem", "agent", "lab:m", "effort", "3")
	contains(t, model.Requests()[0].Body, "Write a poem", "Effort: 3")
	contains(t, a.pageAt(flow), "Rain", "its budget of $0.01")

	shown := []string{"flow", path.Base(flow), "sum", a.hidden(flow, "sum"), "read", a.hidden(flow, "read")}
	a.submit(200, "/flows/review", append(shown, "action", "changes", "note", "Too damp")...)
	contains(t, a.pageAt(flow), "Too damp", "does not run until")
	a.submit(403, "/flows/run", shown...)
	a.submit(200, "/flows/review", append(shown, "action", "approve")...)

	run := a.runFrom(flow, "failed")
	a.submit(400, run+"/resume", "budget", "lots")
	a.submit(200, run+"/resume", "budget", "5")
	a.reach("/notebooks"+run, "completed")
	equal(t, a.pageAt(run+"/outputs/say"), "Wet")
	replay := a.submit(200, run+"/replay", "prompt.write", "Snow", "model.write", "lab:big")
	a.reach("/notebooks"+replay, "completed")
	contains(t, model.Requests()[2].Body, "Snow", `"big"`)
	contains(t, a.pageAt(replay+"/diff?with="+path.Base(run)), "Input prompt", "Wet", "Cold", "0.36")

	p.write("run.ipynb", a.pageAt("/flows/export?of="+path.Base(replay)))
	p.launch(p.program(python, "-c", "import nbformat; nbformat.validate(nbformat.read('run.ipynb', 4))")).wait(0)
	contains(t, p.read("run.ipynb"), "Cold")
}

func TestWebFollowsAFlowsFileAndActsOnlyOnWhatItShowed(t *testing.T) {
	p := newProject(t)
	const text = "name: f\nvariables: {n: 1, s: a}\ncells: [{id: ok, type: checkpoint, config: {gate_message: 'First {{ .vars }}'}}]"
	p.write("my flows/f#1.anb", text)
	a, _ := p.uiAPI()
	const file = "/flows/my%20flows/f%231.anb"
	contains(t, a.pageAt("/flows"), file)
	run := a.runFrom(file, "paused", "var.n", "7", "var.s", "8")
	stood := a.call(200, "GET /notebooks"+run, "").is("gates.0.message", `First {"n":7,"s":"8"}`)
	lacks(t, a.pageAt("/flows"), file)

	gate, hash := run+"/gates/ok", a.hidden(run, "hash")
	a.submit(400, gate, "action", "approve")
	a.submit(409, gate, "action", "approve", "hash", "another")
	a.submit(200, gate, "action", "reject", "hash", hash, "note", "Too soon")
	a.reach("/notebooks"+run, "failed")
	contains(t, a.pageAt(run), "Too soon", "Resume")
	a.submit(200, run+"/resume")
	a.reach("/notebooks"+run, "paused")
	a.submit(200, gate, "action", "edit", "hash", a.hidden(run, "hash"), "as", "text", "value", "12")
	a.reach("/notebooks"+run, "completed")
	equal(t, a.call(200, "GET /notebooks"+run, "").text("cells.0.output"), "12")

	id := stood.text("notebook_id")
	flow := "/flows/" + id
	sum := a.hidden(flow, "sum")
	contains(t, a.submit(400, "/flows/run", "flow", id, "sum", sum, "var.n", "seven"), "the variable n")
	p.write("my flows/f#1.anb", strings.Replace(text, "First", "Second", 1))
	a.submit(409, "/flows/run", "flow", id, "sum", sum)
	a.submit(409, "/flows/review", "flow", id, "read", sum, "action", "approve")
	contains(t, a.pageAt(flow), "Its file has changed", "Second")
	run = a.runFrom(flow, "paused")
	contains(t, a.pageAt(run), "Second")
	a.submit(200, run+"/cancel")
	a.reach("/notebooks"+run, "failed")

	p.write("my flows/f#1.anb", strings.Replace(text, "First", "Third", 1))
	a.submit(200, "/flows/review", "flow", id, "read", a.hidden(flow, "read"), "action", "approve")
	a.call(200, "GET /notebooks/"+id, "").is("status", "approved").is("rev", "3")
	p.write("my flows/f#1.anb", "cells: [")
	contains(t, a.pageAt(flow), "the stored copy", "Third")
}

func TestWebFlowsKeepToRolesAndWorkspaces(t *testing.T) {
	p := newProject(t)
	p.write("risk/f.anb", "name: gated\ncells: [{id: ok, type: checkpoint}]")
	server := p.serveAPI()
	token := func(role, workspace string) api {
		return server.as(p.newToken(role, "--workspace", workspace, "--name", role+workspace))
	}
	operator, editor, viewer, other := token("operator", "risk"), token("editor", "risk"), token("viewer", "risk"), token("admin", "sales")
	lacks(t, other.pageAt("/flows"), "f.anb")
	run := operator.runFrom("/flows/f.anb", "paused")
	id := operator.call(200, "GET /notebooks"+run, "").text("notebook_id")
	flow := "/flows/" + id
	lacks(t, operator.pageAt(flow), "stored copy")
	sum := operator.hidden(flow, "sum")
	form := []string{"flow", id, "sum", sum, "read", sum, "hash", operator.hidden(run, "hash"), "action", "approve", "prompt", "Anything"}
	for _, action := range []string{"/flows/run", "/flows/review", run + "/gates/ok", run + "/cancel", run + "/resume", run + "/replay"} {
		viewer.submit(403, action, form...)
		editor.submit(403, action, form...)
		other.submit(404, action, form...)
	}
	editor.submit(403, "/flows", form...)
	viewer.submit(403, run+"/baseline")
	for _, page := range []string{flow, run, run + "/diff?with=" + path.Base(run), run + "/outputs/ok", "/flows/export?of=" + id} {
		lacks(t, viewer.pageAt(page), `action="/flows`, `action="`+run)
		other.visitPage(404, "GET "+page, nil)
	}
	contains(t, editor.pageAt(flow), "Submit for review")
	lacks(t, editor.pageAt(flow), `value="approve"`, "/flows/run")
	lacks(t, other.pageAt("/flows"), "gated")
}

func TestWebShowsAFlowsTextAsText(t *testing.T) {
	p := newProject(t)
	const script = `</textarea></title>"'><script>alert(1)</script><img src=x onerror=alert(1)>`
	p.write("f.anb", fmt.Sprintf(`{"name": %[1]q, "description": %[1]q, "variables": {%[1]q: %[1]q}, "cells": [
		{"id": "say", "name": %[1]q, "type": "result", "config": {"text": %[1]q}},
		{"id": "ok", "type": "checkpoint", "depends_on": ["say"], "config": {"gate_message": %[1]q}}]}`, script))
	p.write("id.anb", fmt.Sprintf(`{"name": "f", "cells": [{"id": %q, "type": "note"}]}`, script))
	a, _ := p.uiAPI()
	run := a.runFrom("/flows/f.anb", "paused")
	replay := a.submit(200, run+"/replay", "var."+script, script+"!")
	refused, _ := a.visitPage(422, "GET /flows/id.anb", nil)
	for _, html := range []string{
		refused, a.pageAt("/flows"), a.pageAt("/flows/f.anb"), a.pageAt(run + "?cell=say"), a.pageAt(replay + "/diff?with=" + path.Base(run)),
	} {
		contains(t, html, "&lt;script&gt;")
		lacks(t, html, "<script>", "<img src=x", `<img src="x"`)
	}
}

func TestWebPagesALargeRun(t *testing.T) {
	p := newProject(t)
	cells := []string{"{id: each, type: loop, config: {over: '[range(1000)]', cells: [{id: turn, type: transform, config: {expr: .item}}]}}"}
	for i := range 1000 {
		cells = append(cells, fmt.Sprintf("{id: c%d, type: note}", i))
	}
	p.flowOf("large.anb", cells...)
	a, _ := p.uiAPI()
	contains(t, a.pageAt("/flows/large.anb?page=2"), "too large to draw", "101 to 200 of 1002")
	run := a.runFrom("/flows/large.anb", "completed")
	html, header := a.visitPage(200, "GET "+run, nil)
	contains(t, html, "1 to 100 of 2001")
	equal(t, len(html) < 50_000, true)
	contains(t, a.pageAt(run+"?only=turn&page=99&cell=turn.999"), "901 to 1000 of 1000", "What it read")
	contains(t, a.pageAt(run+"/diff?with="+path.Base(run)), "1 to 100 of 2001")
	a.submit(200, run+"/baseline")
	a.with("Nbkeel-Page", "1", "If-None-Match", header.Get("ETag")).visitPage(200, "GET "+run, nil)
}
