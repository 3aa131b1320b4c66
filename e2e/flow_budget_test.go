//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

func TestBudgetHoldsADelegateBeforeEachRequest(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 1")
	look := modeltest.Turn{Calls: []modeltest.Call{{Name: "notebook_read", Input: `{"path": "a.ipynb"}`}}, Tokens: &modeltest.Tokens{Input: 9000, Output: 10}}
	server := p.withModel(fmt.Sprintf("[personas.sam]\ncommand = [%q, %q]", python, filepath.Join(repo, "e2e", "testdata", "bare_agent.py")),
		look, look, modeltest.Turn{Text: "It is 1."})
	p.flowOf("f.anb", `{id: d, type: agent_delegate, config: {task: Find the rate}}`)
	run := p.json(1, "flow", "run", "f.anb", "--budget", "17").is("reason", "budget").is("total_cost", "9.02")
	equal(t, len(server.Requests()), 1)
	p.json(0, "flow", "resume", run.text("run_id"), "--budget", "100").is("cells.0.output", "It is 1.").is("total_cost", "18.16")

	p.flowOf("other.anb", `{id: d, type: agent_delegate, config: {task: spend, agent_id: sam}}`)
	contains(t, p.json(1, "flow", "run", "other.anb", "--budget", "2").is("reason", "budget").is("total_cost", "0").text("failure.message"),
		"calls its own model")
}

func TestBudgetLimitsTheAnswer(t *testing.T) {
	p := newProject(t)
	server := p.withModel("", modeltest.Turn{Text: "Once upon", CutOff: true}, modeltest.Turn{Text: "One", Uncounted: true})
	p.flowOf("f.anb", `{id: q, type: prompt, config: {prompt: Say}}`, `{id: r, type: prompt, config: {prompt: Say}}`)
	p.json(1, "flow", "run", "f.anb", "--budget-tokens", "500").is("reason", "budget")
	limit := parse(t, server.Requests()[0].Body).number("max_tokens")
	equal(t, limit > 0 && limit <= 400, true)

	p.flowOf("long.anb", `{id: q, type: prompt, config: {prompt: Say, max_tokens: 600}}`)
	p.json(1, "flow", "run", "long.anb", "--budget-tokens", "500").is("reason", "budget")
	p.flowOf("unpriced.anb", `{id: q, type: prompt, config: {prompt: Say, model: "lab:other"}}`)
	contains(t, p.json(1, "flow", "run", "unpriced.anb", "--budget", "5").is("reason", "budget").text("failure.message"), "price of lab:other")
	equal(t, len(server.Requests()), 1)

	// An answer with no counts may have taken all that it was allowed.
	p.json(1, "flow", "run", "f.anb", "--budget-tokens", "500").is("reason", "budget").is("cells.0.output", "One")
}

func TestBudgetHoldsWhatToolsAsk(t *testing.T) {
	p := newProject(t)
	server := p.withModel("", modeltest.Turn{Text: "one"}, modeltest.Turn{Text: "two"}, modeltest.Turn{Text: "three"})
	p.notebook("a.ipynb", "%%ai lab:m\nFirst", "%%ai lab:m\nSecond")
	p.flowOf("cells.anb", `{id: run, type: tool_call, config: {tool: run, arguments: {path: a.ipynb}}}`)
	p.json(1, "flow", "run", "cells.anb", "--budget", "0.3").is("reason", "budget").is("total_cost", "0.12")
	p.run(0, "run", "a.ipynb", "c1")

	p.flowOf("plan.anb", `{id: plan, type: tool_call, config: {tool: flow plan, arguments: {prompt: Anything}}}`)
	p.json(1, "flow", "run", "plan.anb", "--budget", "0.1").is("reason", "budget").is("total_cost", "0")

	p.flowOf("gated.anb", `{id: ok, type: checkpoint}`, `{id: q, type: prompt, config: {prompt: Say}}`)
	inner := p.json(4, "flow", "run", "gated.anb").text("run_id")
	p.flowOf("resume.anb", `{id: on, type: tool_call, config: {tool: flow resume, arguments: {run_id: `+inner+`}}}`)
	outer := p.start("flow", "run", "resume.anb", "--budget", "0.1")
	eventually(t, "the cell has taken the run over", func() bool { return p.json(0, "flow", "events", inner).text("events.1.kind") == "funded" })
	p.json(1, "flow", "gate", inner, "ok", "approve").is("reason", "budget")
	outer.wait(1)
	equal(t, len(server.Requests()), 2)
	p.run(0, "flow", "resume", inner, "--budget", "1")
}

func TestBudgetCountsARequestThatACrashCutOff(t *testing.T) {
	p := newProject(t)
	server := p.withModel("", modeltest.Turn{Text: "So far", Hang: true}, modeltest.Turn{Text: "All"})
	p.flowOf("f.anb", `{id: q, type: prompt, config: {prompt: Say, max_tokens: 300}}`)
	running := p.start("flow", "run", "f.anb", "--budget-tokens", "500")
	eventually(t, "the model is asked", func() bool { return len(server.Requests()) == 1 })
	running.signal(syscall.SIGKILL)
	running.wait(-1)
	id := p.json(0, "flow", "runs").text("runs.0.run_id")
	contains(t, p.json(1, "flow", "resume", id).is("reason", "budget").text("failure.message"), "requests whose cost is unknown")
	p.json(0, "flow", "resume", id, "--budget-tokens", "1000").is("total_tokens", "110")
}

func TestBudgetLetsRequestsThatFitOverlap(t *testing.T) {
	p := newProject(t)
	var all sync.WaitGroup
	all.Add(3)
	server := modeltest.Func(t, func(modeltest.Request) modeltest.Turn {
		all.Done()
		all.Wait()
		return modeltest.Turn{Text: "fine"}
	})
	p.userSettings(fmt.Sprintf("[providers.lab]\nurl = %q", server.URL))
	p.flowOf("f.anb", `{id: each, type: loop, config: {over: "[1, 2, 3]", max_parallel: 3, cells: [{id: q, type: prompt, config: {prompt: Say, `+
		`model: "lab:m", max_tokens: 100}}]}}`)
	p.json(0, "flow", "run", "f.anb", "--budget-tokens", "1000").is("total_tokens", "330")
}

func TestACostNamesTheDateOfItsListPrices(t *testing.T) {
	p := newProject(t)
	server := modeltest.Func(t, func(modeltest.Request) modeltest.Turn { return modeltest.Turn{Text: "Hello"} })
	p.userSettings(fmt.Sprintf("[providers.anthropic]\nurl = %q\napi = 'openai'", server.URL))
	const listed = "anthropic:claude-haiku-4-5-20251001"
	p.flowOf("a.anb", `{id: ask, type: prompt, config: {prompt: Say, model: "`+listed+`"}}`)
	contains(t, p.run(0, "flow", "run", "a.anb").output(), " at the list prices of 20")
	p.notebook("a.ipynb", "%%ai "+listed+"\nSay")
	contains(t, p.run(0, "run", "a.ipynb").output(), " at the list prices of 20")
}
