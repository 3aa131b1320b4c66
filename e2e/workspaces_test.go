//go:build linux

package e2e

import (
	"net/url"
	"os"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

func TestTheDefaultWorkspaceDoesNotSeeTheOthers(t *testing.T) {
	p := newProject(t)
	p.notebook("top.ipynb", "needle = 'ours'")
	p.notebook("risk/plans.ipynb", "needle = 'theirs'")
	p.flowOf("risk/plans.anb", `{id: n, type: note, config: {text: theirs}}`)
	check(t, os.Symlink("risk/plans.ipynb", p.path("link.ipynb")))
	read := modeltest.Turn{Calls: []modeltest.Call{{Name: "notebook_read", Input: `{"path": "risk/plans.ipynb"}`},
		{Name: "notebook_search", Input: `{"pattern": "needle"}`},
		{Name: "notebook_history", Input: `{"query": "needle"}`}}}
	model := p.withModel("", read, modeltest.Turn{Text: "Done."}, read, modeltest.Turn{Text: "Done."})
	public := p.serveAPI("--public-read")
	own, risk := public.as(p.newToken("admin")), public.as(p.newToken("operator", "--workspace", "risk"))
	risk.call(200, "POST /ops/run", `{"path": "plans.ipynb"}`)

	for _, a := range []api{own, public} {
		for _, path := range []string{"risk/plans.ipynb", "link.ipynb", "x/../risk/plans.ipynb", p.path("risk/plans.ipynb"), ".nbkeel/chats/a.ipynb"} {
			a.call(403, "POST /ops/read", `{"path": "`+path+`"}`)
		}
		a.call(403, "POST /ops/diff", `{"a": "top.ipynb", "b": "risk/plans.ipynb"}`)
		a.call(403, "POST /ops/flow/get", `{"flow": "risk/plans.anb"}`)
		a.call(403, "POST /ops/recall", `{"query": "needle"}`)
		a.browse(403, "/nb/risk/plans.ipynb", nil)
		found := a.call(200, "POST /ops/search", `{"pattern": "needle"}`).text("")
		contains(t, found, "ours")
		for route, body := range map[string]string{"health": "{}", "check": "{}", "kernel/list": "{}", "flow/list": `{"files": true}`} {
			found += a.call(200, "POST /ops/"+route, body).text("")
		}
		lacks(t, found+a.browse(200, "/", nil)+a.browse(200, "/flows", nil), "plans", "theirs", "link.ipynb")
	}
	own.call(403, "POST /ops/log", "{}")
	own.call(403, "POST /ops/new", `{"path": "risk/new.ipynb"}`)
	own.say(403, "top.ipynb", url.Values{"text": {"see @file:risk/plans.anb"}})

	cell := func(a api, definition string) string {
		return a.reach(a.execute(a.store(`{"name": "f", "cells": [`+definition+`]}`), ""), "completed").text("cells.0.output")
	}
	listed := cell(own, `{"type": "script", "config": {"language": "sh", "read": ["."], "code": "grep -r needle ."}}`)
	contains(t, listed, "ours")
	lacks(t, listed, "theirs")
	lacks(t, cell(own, `{"type": "tool_call", "config": {"tool": "search", "arguments": {"pattern": "needle"}}}`), "theirs")
	own.call(422, "POST "+own.store(`{"name": "f", "cells": [{"type": "script", "config": {"read": ["risk"], "code": "1"}}]}`)+"/execute", "")

	const delegate = `{"type": "agent_delegate", "config": {"task": "Look"}}`
	cell(own, delegate)
	contains(t, model.Requests()[1].Body, "outside the workspace default", "ours")
	lacks(t, model.Requests()[1].Body, "theirs")
	cell(risk, delegate)
	contains(t, model.Requests()[3].Body, "theirs")
	lacks(t, model.Requests()[3].Body, "'ours'")
}
