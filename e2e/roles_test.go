//go:build unix

package e2e

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// What each route needs. A route or an operation that has no row here fails the test.
var (
	routeNeeds = map[string][]string{
		"read": {
			"GET /whoami", "GET /openapi.json", "GET /anb.schema.json", "GET /events", "GET /notebooks", "GET /notebooks/{id}", "GET /notebooks/{id}/runs",
			"GET /notebooks/{id}/estimate", "GET /notebooks/{id}/export", "GET /notebooks/runs",
			"GET /notebooks/runs/{run}", "GET /notebooks/runs/{run}/events",
			"GET /notebooks/runs/{run}/cells/{cell}/output", "GET /notebooks/runs/{run}/diff", "GET /notebooks/runs/{run}/diff/{other}",
		},
		"token": {"POST /mcp"},
		"write": {
			"POST /notebooks", "PUT /notebooks/{id}", "DELETE /notebooks/{id}", "POST /notebooks/{id}/cells", "PUT /notebooks/{id}/cells/{cell}",
			"DELETE /notebooks/{id}/cells/{cell}", "POST /notebooks/{id}/review", "POST /notebooks/runs/{run}/baseline",
		},
		"execute": {
			"POST /notebooks/plan", "POST /notebooks/{id}/execute", "POST /notebooks/{id}/review/approve", "POST /notebooks/{id}/review/changes",
			"POST /notebooks/{id}/revise",
			"POST /notebooks/runs/{run}/gate/{cell}", "POST /notebooks/runs/{run}/cancel",
			"POST /notebooks/runs/{run}/resume", "POST /notebooks/runs/{run}/replay",
		},
	}
	operationNeeds = map[string]string{
		"read": "read search health status view output vars history check diff kernel/list wait recall flow/list flow/get flow/check flow/estimate flow/runs " +
			"flow/status flow/trace flow/events flow/diff flow/export flow/schema",
		"token": "log review approvals/list",
		"write": "new edit insert delete move convert clear apply rename split join replace export " +
			"upgrade recover mark restore merge flow/save flow/delete flow/review flow/baseline",
		"execute": "run eval verify undo redo kernel/interrupt kernel/restart kernel/stop approvals/allow approvals/deny approvals/revoke " +
			"flow/plan flow/run flow/resume flow/gate flow/cancel flow/replay flow/revise",
		"manage": "token/create token/list token/revoke",
	}
)

// commands lists the program's commands, as the shell's completion has them.
func (p *project) commands() (names []string) {
	under := func(words ...string) []string {
		return regexp.MustCompile(`(?m)^[a-z][a-z-]*`).FindAllString(p.run(0,
			slices.Concat([]string{"__complete"}, words, []string{""})...).stdout.String(), -1)
	}
	for _, name := range under() {
		if !slices.Contains([]string{"flow", "kernel", "approvals", "token", "store", "secret", "setup", "daemon", "git"}, name) {
			names = append(names, name)
			continue
		}
		for _, verb := range under(name) {
			names = append(names, name+"/"+verb)
		}
	}
	return names
}

func TestEveryRouteForEveryRole(t *testing.T) {
	p := newProject(t)
	revoked, expired, admin := p.newToken("admin"), p.newToken("admin", "--expires", "1ms"), p.newToken("admin", "--expires", "30d")
	p.run(0, "token", "revoke", revoked)
	closed, open := p.serveAPI("--rate", "0"), p.serveAPI("--rate", "0", "--public-read")

	needs := map[string]string{}
	for need, routes := range routeNeeds {
		for _, route := range routes {
			needs[route] = need
		}
	}
	for need, names := range operationNeeds {
		for name := range strings.FieldsSeq(names) {
			needs["POST /ops/"+name] = need
		}
	}
	var offered []string
	for path, methods := range closed.as(admin).call(200, "GET /openapi.json", "").is("openapi", "3.1.0").at("paths").raw.(map[string]any) {
		for method := range methods.(map[string]any) {
			offered = append(offered, strings.ToUpper(method)+" "+path)
		}
	}
	equal(t, slices.Sorted(slices.Values(offered)), slices.Sorted(maps.Keys(needs)))
	for _, name := range p.commands() {
		// Some commands are no operations. Any other that has no row must be refused.
		if route := "POST /ops/" + name; needs[route] == "" && closed.as(admin).send(route, strings.NewReader("[")).StatusCode != 404 {
			needs[route] = "the machine"
		}
	}
	equal(t, needs["POST /ops/secret/list"], "the machine")

	for name, caller := range map[string]struct {
		api
		has      string
		unsigned string // what it is refused with 401, not 403
	}{
		"no token":         {closed, "", "read token"},
		"public":           {open, "read", "token"},
		"wrong":            {open.as("nbk_wrong"), "", "all"},
		"revoked":          {open.as(revoked), "", "all"},
		"expired":          {open.as(expired), "", "all"},
		"viewer":           {closed.as(p.newToken("viewer")), "read token", ""},
		"editor":           {closed.as(p.newToken("editor")), "read token write", ""},
		"executing editor": {closed.as(p.newToken("editor", "--can-execute")), "read token write execute", ""},
		"operator":         {closed.as(p.newToken("operator")), "read token write execute", ""},
		"admin":            {closed.as(admin), "read token write execute manage", ""},
	} {
		for route, need := range needs {
			// The IDs and the body are of no use, so a call that is let in does nothing.
			response := caller.send(regexp.MustCompile(`{\w+}`).ReplaceAllString(route, "nb_none"), strings.NewReader(`{"unknown": 1}`))
			_ = response.Body.Close()
			want := []int{403}
			if strings.Contains(caller.has, need) {
				want = []int{200, 400, 404, 415, 422}
			} else if caller.unsigned == "all" || strings.Contains(caller.unsigned, need) {
				want = []int{401}
			}
			if !slices.Contains(want, response.StatusCode) {
				t.Errorf("%s: %s answered %d, want one of %v", name, route, response.StatusCode, want)
			}
		}
	}
}

func TestAnInputCanNeedMoreThanItsOperation(t *testing.T) {
	p := newProject(t)
	server := p.serveAPI("--public-read")
	viewer, editor := server.as(p.newToken("viewer")), server.as(p.newToken("editor"))
	flow := `"flow": "` + filepath.Base(editor.store(gatedFlow)) + `"`
	for _, a := range []api{server, viewer} {
		a.call(200, "POST /ops/flow/export", `{`+flow+`}`)
		a.call(403, "POST /ops/flow/export", `{`+flow+`, "out": "a.ipynb"}`)
	}
	equal(t, p.exists("a.ipynb"), false)
	editor.call(200, "POST /ops/flow/export", `{`+flow+`, "out": "a.ipynb"}`)
	editor.call(403, "POST /ops/flow/review", `{`+flow+`, "action": "approve"}`)
	for _, field := range []string{"keep", "undo", "verify"} {
		editor.call(403, "POST /ops/review", `{"`+field+`": true}`)
	}
}

func TestWorkspacesAreKeptApart(t *testing.T) {
	p := newProject(t)
	p.notebook("top.ipynb", "1")
	server := p.serveAPI("--public-read")
	risk, sales := server.as(p.newToken("admin", "--workspace", "risk", "--name", "r")), server.as(p.newToken("admin", "--workspace", "sales", "--name", "s"))
	flow := risk.store(gatedFlow)
	run := risk.execute(flow, "")
	risk.reach(run, "paused")
	for _, other := range []api{sales, server.as(p.newToken("operator"))} {
		for _, route := range []string{
			"GET " + flow, "DELETE " + flow, "POST " + flow + "/execute", "GET " + flow + "/export", "GET " + run, "GET " +
				run + "/events", "POST " + run + "/replay", "POST " + run + "/cancel",
		} {
			other.call(404, route, "")
		}
		other.call(404, "POST "+run+"/gate/ok", `{"action": "approve"}`)
		other.call(200, "GET /notebooks", "").is("total", "0")
		other.call(200, "GET /notebooks/runs", "").is("runs", "[]")
		other.call(403, "GET /notebooks?workspace=risk", "")
	}
	server.call(404, "GET "+flow, "")

	risk.call(200, "POST /ops/new", `{"path": "own.ipynb"}`)
	equal(t, p.exists("risk/own.ipynb"), true)
	sales.call(403, "POST /ops/read", `{"path": "../risk/own.ipynb"}`)
	sales.call(403, "POST /ops/read", `{"path": "../top.ipynb"}`)
	sales.call(403, "POST /ops/log", "")

	persona := risk.with("Nbkeel-Agent", "helper", "Nbkeel-Persona", "1")
	p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.01\n")
	approval := `{"id": "` + persona.call(200, "POST "+flow+"/review", "").is("success", "false").is("status", "waiting").text("approval.id") + `"`
	sales.call(200, "POST /ops/approvals/list", "").is("approvals", "[]")
	sales.call(404, "POST /ops/approvals/allow", approval+"}")
	risk.call(403, "POST /ops/approvals/allow", approval+`, "always": true}`)
	risk.call(200, "POST /ops/approvals/allow", approval+"}")
	persona.call(200, "POST "+flow+"/review", "").is("status", "in_review")

	equal(t, sales.call(200, "POST /ops/token/list", "").at("tokens").each("name"), []string{"s"})
	sales.call(404, "POST /ops/token/revoke", `{"id": "r"}`)
	sales.call(403, "POST /ops/token/create", `{"role": "admin", "workspace": "risk"}`)
	sales.call(403, "POST /ops/token/list", `{"root": "."}`)
	sales.call(200, "POST /ops/token/create", `{"role": "viewer"}`).is("workspace", "sales")
	persona.call(403, "POST /ops/token/create", `{"role": "admin"}`)
	contains(t, p.run(2, "token", "create", "--role", "admin", "--workspace", "../up").output(), "can't name a workspace")
	contains(t, p.run(2, "token", "create", "--role", "admin", "--expires", "soon").output(), "30d")
}
