package e2e

import (
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

func greeting(word string) string {
	return "name: greeting\ncells:\n- {id: say, type: result, config: {text: " + word + "}}\n"
}

func TestAReviewIsOfTheTextThatWasRead(t *testing.T) {
	p := newProject(t)
	p.write("f.anb", greeting("first"))
	read := p.json(0, "flow", "review", "f.anb", "submit")
	id := read.text("id")
	p.write("f.anb", greeting("second"))
	refused := func() {
		for _, args := range [][]string{{"f.anb", "approve"}, {id, "approve"}, {"f.anb", "approve", "--hash", read.text("hash")}} {
			contains(t, p.run(3, append([]string{"flow", "review"}, args...)...).output(), "has changed since")
		}
	}
	refused()
	p.run(3, "flow", "run", "f.anb") // which stores the new text
	refused()

	hash := p.json(0, "flow", "get", "f.anb").text("hash")
	contains(t, p.run(0, "flow", "get", "f.anb").output(), "flow review f.anb approve --hash "+hash)
	p.run(0, "flow", "review", "f.anb", "approve", "--hash", hash)
	p.json(0, "flow", "list", "--status", "approved").is("total", "1")
	p.write("f.anb", greeting("third"))
	p.json(0, "flow", "list", "--status", "approved").is("total", "0")
	p.json(0, "flow", "list", "--status", "draft").is("notebooks.0.id", id)
	p.json(0, "flow", "get", id).is("status", "draft").is("file_changed", "true")
	contains(t, p.run(3, "flow", "review", id, "approve").output(), "approve the file")
}

func TestReviseRewritesAFlowThatWasSentBack(t *testing.T) {
	p := newProject(t)
	model := p.withModel("", saying(greeting("Good morning"), greeting("Good evening"), greeting("Hello")+"budget: {usd: 9}")...)
	const mine = "# My own words\n"
	p.write("f.anb", mine+greeting("Hi"))
	p.run(2, "flow", "revise", "f.anb")
	id := p.json(0, "flow", "review", "f.anb", "changes", "--note", "Be formal").text("id")
	contains(t, p.run(3, "flow", "run", id).output(), "nbkeel flow revise f.anb")

	p.json(0, "flow", "revise", id).is("id", id).is("status", "in_review").is("backup", "f.anb.1.bak")
	contains(t, model.Requests()[0].Body, "Be formal", "text: Hi")
	equal(t, p.read("f.anb.1.bak"), mine+greeting("Hi"))
	p.run(0, "flow", "review", "f.anb", "approve")
	contains(t, p.run(0, "flow", "run", "f.anb").output(), "Good morning")

	p.write("printed.anb", p.run(0, "flow", "revise", "f.anb", "It is late").stdout.String())
	contains(t, p.read("printed.anb"), "draft", "-      text: Good morning", "f.anb.2.bak")
	contains(t, p.run(0, "flow", "run", "printed.anb").output(), "Good evening")

	p.write("f.anb", p.read("f.anb")+"budget: {usd: 1}\n")
	contains(t, p.agent("intern").run(3, "flow", "revise", "f.anb", "Spend more").output(), "only a person can loosen")
	contains(t, p.read("f.anb"), "Good evening")
}

func TestGetPrintsAFileThatRuns(t *testing.T) {
	p := newProject(t)
	p.write("f.anb", `{"name": "odd\nname: \u2028other", "cells": [{"id": "turned", "type": "note", "config": {"text": "a\u202eb\u001b\r\nc"}},
		{"id": "say", "type": "result", "config": {"text": "one\n\ntwo\n\n\n"}}]}`)
	stored := p.json(0, "flow", "review", "f.anb", "approve", "--note", "Fine.\ncells: none\r\u0085more")
	run := p.json(0, "flow", "run", "f.anb").text("run_id")
	p.run(0, "flow", "baseline", run)
	for _, name := range []string{"f.anb", stored.text("id"), run} {
		p.write("copy.anb", p.run(0, "flow", "get", name).stdout.String())
		lacks(t, p.read("copy.anb"), "\u202e", "\x1b")
		p.json(0, "flow", "run", "copy.anb").is("flow_hash", stored.text("hash"))
	}
}

func TestResumeAndReplaySayThatTheyUseTheOldText(t *testing.T) {
	p := newProject(t)
	p.flowOf("f.anb", `{id: sum, type: transform, config: {expr: 'error("no")'}}`)
	run := p.json(1, "flow", "run", "f.anb").text("run_id")
	lacks(t, p.run(1, "flow", "resume", run).output(), "old text")
	p.flowOf("f.anb", `{id: sum, type: transform, config: {expr: "1"}}`)
	for _, command := range []string{"resume", "replay"} {
		contains(t, p.run(1, "flow", command, run).stderr.String(), "uses the old text", "nbkeel flow replay "+run+" --file f.anb")
	}
	lacks(t, p.run(0, "flow", "replay", run, "--file", "f.anb").output(), "old text")
}

func TestAStoppedRunSaysWhoStoppedIt(t *testing.T) {
	p := newProject(t)
	p.setenv("USER=reviewer")
	p.flowOf("f.anb", `{id: ok, type: checkpoint}`, `{id: say, type: result, depends_on: [ok], config: {text: Done}}`)
	asked := p.run(4, "flow", "run", "f.anb").output()
	lacks(t, asked, "edit")
	first := p.json(0, "flow", "runs").text("runs.0.run_id")
	contains(t, p.run(3, "flow", "gate", first, "ok", "edit", "--data", "1").output(), "would change nothing")
	contains(t, p.run(1, "flow", "gate", first, "ok", "reject", "--note", "Too soon").output(), "of f: rejected")
	contains(t, p.run(0, "flow", "cancel", p.json(4, "flow", "run", "f.anb").text("run_id")).output(), "of f: cancelled")

	listed := p.run(0, "flow", "runs").output()
	contains(t, listed, "cancelled", "reviewer rejected it at the gate ok: Too soon")
	lacks(t, listed, "failed")
	p.json(0, "flow", "runs", "--status", "failed").is("runs.0.reason", "cancelled").is("runs.1.status", "failed").is("runs.1.reason", "rejected")
	contains(t, p.run(4, "flow", "resume", first).output(), "earlier rejected by reviewer: Too soon")
	p.json(0, "flow", "runs").is("runs.1.reason", "")
}

func TestCostsAreOfLikeWithLike(t *testing.T) {
	p := newProject(t)
	p.withModel("prices.big = {input = 1500, output = 3000}", modeltest.Turn{Text: "a", Tokens: &modeltest.Tokens{Input: 300}},
		modeltest.Turn{Text: "b"}, modeltest.Turn{Text: "b"})
	p.flowOf("f.anb", `{id: fixed, type: prompt, config: {prompt: Read}}`, `{id: varied, type: prompt, config: {prompt: Say, model: "{{ .vars.model }}"}}`)
	p.write("f.anb", p.read("f.anb")+"variables: {model: 'lab:m'}\n")
	first := p.json(0, "flow", "run", "f.anb").text("run_id")
	p.run(0, "flow", "baseline", first)
	p.json(0, "flow", "estimate", "f.anb").is("cells.1.measured", "true")
	p.json(0, "flow", "estimate", "f.anb", "--var", "model=lab:big").
		is("cells.0.measured", "true").is("cells.1.measured", "false").is("cells.1.model", "lab:big")

	dearer := p.json(0, "flow", "replay", first, "--var", "model=lab:big").is("total_tokens", "110").text("run_id")
	again := p.json(0, "flow", "replay", dearer).is("total_tokens", "0").text("run_id")
	for _, run := range []string{dearer, again} { // from $0.42 to $0.48
		p.json(1, "flow", "diff", run, "--max-cost-rise", "10").is("same", "true").is("delta.tokens", "0").is("cells.0.delta.cost", "0")
		p.run(0, "flow", "diff", run, "--max-cost-rise", "15")
	}
	p.json(0, "flow", "diff", dearer, first, "--max-cost-rise", "0").is("a.saved.tokens", "300")
}
