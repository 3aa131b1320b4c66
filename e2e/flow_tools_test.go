//go:build unix

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

// flagged is a flow with a variable and a gate, in JSON so that a scripted planner can give it too.
const flagged = `{"format": 1, "name": "flagged", "variables": {"limit": 100}, "cells": [
 {"id": "high", "type": "transform", "config": {"expr": ".vars.limit as $l | [90, 120] | map(select(. > $l))"}},
 {"id": "ok", "type": "checkpoint", "depends_on": ["high"], "config": {"gate_message": "Flag {{ .cells.high }}?"}},
 {"id": "answer", "type": "result", "depends_on": ["ok"], "config": {"text": "Flagged {{ .cells.high }}"}}]}`

const asking = "format: 1\nname: asking\ncells:\n  - {id: ask, type: prompt, config: {prompt: Go on}}\n"

// modelAnswers makes a scripted model the default one.
func (p *project) modelAnswers(answer func() string) {
	server := modeltest.Func(p.t, func(modeltest.Request) modeltest.Turn { return modeltest.Turn{Text: answer()} })
	p.userSettings(fmt.Sprintf("[providers.local]\nurl = %q\n[personas.keel]\nmodel = \"local:scripted\"\n", server.URL))
}

// modelWaits has the default model keep its answer back until it is released.
func (p *project) modelWaits(answer string) (release func()) {
	released, release := context.WithCancel(p.t.Context())
	p.modelAnswers(func() string {
		<-released.Done()
		return answer
	})
	return release
}

func (a agent) json(tool string, args arguments) value {
	a.t.Helper()
	return parse(a.t, a.ok(tool, args).text)
}

// settled polls until a run is no longer running.
func (a agent) settled(run string) (status value) {
	a.t.Helper()
	eventually(a.t, run+" stops", func() bool {
		status = a.json("notebook_run_status", arguments{"run_id": run})
		return status.text("status") != "running"
	})
	return status
}

// useFlowTools goes through all six. A person, at the project's command line, answers the gate.
func useFlowTools(t *testing.T, a agent, person *project) {
	planned := a.json("notebook_plan", arguments{"prompt": "Flag high prices", "effort": 3, "context": "in euros"}).is("status", "draft")
	id := planned.text("notebook_id")
	a.json("notebook_list", arguments{"status": "draft", "limit": 5}).is("total", "1").is("notebooks.0.id", id)
	a.json("notebook_get", arguments{"notebook_id": id}).is("notebook_id", id).is("cells.1.type", "checkpoint")
	run := a.json("notebook_execute", arguments{"notebook_id": id, "variables": `{"limit": "50.5"}`, "mode": "parallel"}).is("notebook_id", id).text("run_id")
	paused := a.settled(run).is("status", "paused").is("gates.0.message", "Flag [90,120]?")
	contains(t, paused.text("next"), "a person must answer", "nbkeel flow gate "+run+" ok approve")
	person.run(0, "flow", "gate", run, "ok", "approve")
	a.settled(run).is("status", "completed").is("result", "Flagged [90,120]").is("next", "")
	a.json("notebook_export", arguments{"notebook_id": id, "run_id": run, "path": "out/run.ipynb"}).is("path", "out/run.ipynb")
	a.json("notebook_export", arguments{"notebook_id": id}).is("path", id+".ipynb")
}

func TestAgentPlansRunsAndExportsAFlow(t *testing.T) {
	p := newProject(t)
	p.modelAnswers(func() string { return flagged })
	a := p.connect("--tools", "flows")
	listed, err := a.ListTools(t.Context(), nil)
	check(t, err)
	equal(t, len(listed.Tools), 6)
	useFlowTools(t, a, p)
	contains(t, p.read("out/run.ipynb"), "Flagged [90,120]")
}

func TestFlowToolsAnswerBadInputWithAnError(t *testing.T) {
	p := newProject(t)
	p.write("a.anb", flagged)
	p.write("bad.anb", "format: 1\nname: bad\ncells:\n  - {id: a, type: nonsense}\n")
	a := p.connect("--tools", "notebooks,flows")
	for _, c := range []struct {
		tool string
		args arguments
		says string
	}{
		{"notebook_plan", nil, "prompt is missing"},
		{"notebook_list", arguments{"limit": "many"}, "limit"},
		{"notebook_get", nil, "notebook_id is missing"},
		{"notebook_get", arguments{"notebook_id": "nb_none"}, "nb_none"},
		{"notebook_get", arguments{"notebook_id": "../a.anb"}, "outside the workspace"},
		{"notebook_execute", arguments{"notebook_id": "bad.anb"}, "bad.anb, line 4"},
		{"notebook_execute", arguments{"notebook_id": "a.anb", "variables": "limit=5"}, "must be an object"},
		{"notebook_execute", arguments{"notebook_id": "a.anb", "variables": arguments{"limit": "high"}}, "limit"},
		{"notebook_execute", arguments{"notebook_id": "a.anb", "mode": "fast"}, "mode"},
		{"notebook_run_status", arguments{"run_id": strings.Repeat("x", 100_000)}, "left out"},
		{"notebook_export", arguments{"notebook_id": "a.anb", "path": "../a.ipynb"}, "outside the workspace"},
	} {
		contains(t, parse(t, a.fails(c.tool, c.args).text).text("error"), c.says)
	}
	p.json(0, "flow", "runs").is("runs", "[]")
}

func TestRunOutlivesTheSessionAndItsAnswerIsClipped(t *testing.T) {
	p := newProject(t)
	release := p.modelWaits("first " + strings.Repeat("word ", 40_000) + "last")
	p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.1\n")
	p.write("a.anb", asking)
	a := p.connect("--tools", "flows")
	started := a.json("notebook_execute", arguments{"notebook_id": "a.anb"}).is("status", "running")
	contains(t, started.text("next"), "notebook_run_status")
	check(t, a.Close())
	release()
	ended := p.connect("--tools", "flows").settled(started.text("run_id")).is("status", "completed").is("notebook_id", started.text("notebook_id"))
	contains(t, ended.text("cells.0.output"), "first word", "left out", "word last")
	contains(t, ended.text("clipped"), "trace")
}
