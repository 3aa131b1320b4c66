//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

// The behaviour of flows is the same on either engine and either store. cluster_behaviour_test.go has the other pairs.
func TestBehaviour(t *testing.T) { behaves(t, func(*project) {}) }

// behaves runs the suite twice: with commands that use the store themselves, and with commands that call
// a server's HTTP API. backend gives a project its engine and store.
func behaves(t *testing.T, backend func(*project)) {
	t.Parallel()
	for _, surface := range []string{"commands", "http"} {
		t.Run(surface, func(t *testing.T) {
			s := stage{newProject(t), &outside{calls: map[string]int{}}}
			service := httptest.NewServer(s.outside)
			t.Cleanup(service.Close)
			answers := slices.Repeat([]modeltest.Turn{{Text: "fine"}}, 30)
			s.withModel(fmt.Sprintf("[services.out]\nurl = %q\n", service.URL), answers...)
			backend(s.project)
			if surface == "http" {
				token := s.newToken("operator", "--name", "nightly")
				a := s.serveAPI().as(token)
				t.Run("routes", func(t *testing.T) {
					a.project = s.in(t).project
					routesBehave(a)
				})
				s.setenv("NBKEEL_URL="+a.url, "NBKEEL_TOKEN="+token)
			}
			for name, body := range map[string]func(stage){
				"nesting": nestingBehaves, "overlap": parallelCellsOverlap, "retries": retriesBehave, "budget": budgetBehaves,
				"gates": gatesBehave, "cancel": cancelBehaves, "replay": replayBehaves, "nested flow": nestedFlowBehaves,
			} {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					body(s.in(t))
				})
			}
		})
	}
}

// A stage is a project whose flows can call the service "out", and a model that takes $0.12 for each answer.
type stage struct {
	*project
	outside *outside
}

func (s stage) in(t *testing.T) stage {
	p := *s.project
	p.t, s.project = t, &p
	return s
}

func (s stage) flow(status int, args ...string) value {
	s.t.Helper()
	return s.json(status, append([]string{"flow"}, args...)...)
}

// outside counts the requests for each path, and answers by the path's first word.
type outside struct {
	mu    sync.Mutex
	calls map[string]int
}

func (o *outside) count(path string, more int) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.calls[path] += more
	return o.calls[path]
}

func (o *outside) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := r.URL.Path[1:]
	n := o.count(path, 1)
	switch verb, _, _ := strings.Cut(path, "/"); {
	case verb == "meet": // nobody is answered until three wait
		for o.count(path, 0) < 3 && r.Context().Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
	case verb == "fail-twice" && n <= 2:
		w.WriteHeader(http.StatusInternalServerError)
	case verb == "hang" || verb == "hang-once" && n == 1:
		<-r.Context().Done()
		o.count(path+" left", 1)
	}
	_, _ = fmt.Fprint(w, path)
}

func calling(id, path, more string) string {
	return fmt.Sprintf(`{id: %s, type: service_call, config: {service: out, path: %q}, %s}`, id, path, more)
}

func cellOf(run value, id string) value {
	run.t.Helper()
	i := slices.Index(run.at("cells").each("id"), id)
	if i < 0 {
		run.t.Fatalf("there is no cell %s in %.2000s", id, run.text(""))
	}
	return run.at(fmt.Sprint("cells.", i))
}

func nestingBehaves(s stage) {
	s.flowOf("nesting.anb", `{id: each, type: loop, config: {over: "[1, 2, 3]", max_parallel: 2, cells: [
    {id: odd, type: condition, config: {expr: ".item % 2 == 1",
      then: [{id: both, type: parallel_block, config: {cells: [`+calling("ask", "echo/{{ .item }}", "")+`,
        {id: twice, type: transform, config: {expr: ".item * 2"}}]}}],
      else: [{id: count, type: loop, config: {until: ".cells.up == 2", cells: [{id: up, type: transform, config: {expr: ".item + 1"}}]}}]}}]}}`)
	run := s.flow(0, "run", "nesting.anb")
	cellOf(run, "each").is("output", `[{"ask":"echo/1","twice":2},[1,2],{"ask":"echo/3","twice":6}]`)
	cellOf(run, "ask.1").is("status", "skipped")
	equal(s.t, s.outside.count("echo/2", 0), 0)
}

func parallelCellsOverlap(s stage) {
	s.flowOf("overlap.anb", calling("a", "meet", ""),
		`{id: block, type: parallel_block, config: {cells: [`+calling("b", "meet", "")+`, `+calling("c", "meet", "")+`]}}`)
	cellOf(s.flow(0, "run", "overlap.anb", "--mode", "parallel"), "block").is("output", `{"b":"meet","c":"meet"}`)
}

func retriesBehave(s stage) {
	s.flowOf("retries.anb",
		`{id: mends, type: service_call, config: {service: out, path: fail-twice/a, retries: 2, retry_delay: 10ms}}`,
		`{id: fails, type: service_call, config: {service: out, path: fail-twice/b, retries: 1, retry_delay: 10ms}}`,
		`{id: slow, type: service_call, config: {service: out, path: hang, timeout: 100ms}}`)
	run := s.flow(1, "run", "retries.anb").is("reason", "error").is("cells.0.attempts", "3").is("cells.1.attempts", "2").is("cells.2.status", "skipped")
	run = s.flow(1, "resume", run.text("run_id")).is("cells.1.status", "completed")
	contains(s.t, run.text("cells.2.failure.message"), "timed out after 100ms")
	equal(s.t, []int{s.outside.count("fail-twice/a", 0), s.outside.count("fail-twice/b", 0)}, []int{3, 3})
}

// A request of these flows takes 110 tokens and $0.12, and needs nearly $0.20 to be reserved.
func budgetBehaves(s stage) {
	const say = `{id: ask, type: prompt, config: {prompt: Say}}`
	s.flowOf("budget.anb", `{id: each, type: loop, config: {over: "[1, 2, 3]", cells: [`+say+`]}}`)
	run := s.flow(1, "run", "budget.anb", "--budget", "0.2").is("reason", "budget").is("total_tokens", "110").is("total_cost", "0.12")
	s.flow(0, "resume", run.text("run_id"), "--budget", "1").is("total_tokens", "330").is("cells.0.output", "finefinefine")

	s.flowOf("wide.anb", `{id: each, type: loop, config: {over: "[range(6)]", max_parallel: 6, cells: [`+say+`]}}`)
	s.flow(1, "run", "wide.anb", "--budget", "0.35").is("reason", "budget").is("total_cost", "0.24")
	s.flow(1, "run", "wide.anb", "--budget-tokens", "350").is("reason", "budget").is("total_tokens", "220")

	s.flowOf("frugal.anb", `{id: both, type: loop, config: {over: "[1, 2]", max_parallel: 2, cells: [`+
		`{id: inner, type: tool_call, config: {tool: flow run, arguments: {flow: budget.anb, new: true}}}]}}`)
	run = s.flow(1, "run", "frugal.anb", "--budget", "0.2").is("reason", "budget").is("total_tokens", "110")
	s.flow(0, "resume", run.text("run_id"), "--budget", "2").is("total_tokens", "660")

	s.flowOf("repairs.anb", `{id: ask, type: prompt, config: {prompt: Say, retries: 2, schema: {type: object}}}`)
	s.flow(1, "run", "repairs.anb", "--budget-tokens", "300").is("reason", "budget").is("total_tokens", "110")
}

func gatesBehave(s stage) {
	s.flowOf("gates.anb", `{id: first, type: checkpoint, config: {value: shown}}`, calling("a", "gated/{{ .cells.first }}", "depends_on: [first]"),
		`{id: second, type: checkpoint, depends_on: [a]}`, calling("b", "gated/last", "depends_on: [second]"))
	id := s.flow(4, "run", "gates.anb").is("status", "paused").is("gates.0.value", "shown").text("run_id")
	s.agent("claude").run(3, "flow", "gate", id, "first", "approve")
	s.flow(4, "gate", id, "first", "edit", "--data", "mine").is("gates.0.cell", "second").is("gates.0.value", "gated/mine")
	s.flow(1, "gate", id, "second", "reject", "--note", "not yet").is("reason", "rejected").is("cells.2.note", "not yet")
	s.flow(4, "resume", id).is("gates.0.cell", "second")
	equal(s.t, s.outside.count("gated/last", 0), 0)
	s.flow(0, "gate", id, "second", "approve").is("cells.3.output", "gated/last")
	equal(s.t, []int{s.outside.count("gated/shown", 0), s.outside.count("gated/mine", 0)}, []int{0, 1})
}

func cancelBehaves(s stage) {
	s.flowOf("cancel.anb", calling("before", "before", ""), calling("waits", "hang-once", ""))
	id := s.flow(4, "run", "cancel.anb", "--detach").text("run_id")
	eventually(s.t, "the cell calls", func() bool { return s.outside.count("hang-once", 0) == 1 })
	s.flow(0, "cancel", id).is("reason", "cancelled")
	eventually(s.t, "the cell hangs up", func() bool { return s.outside.count("hang-once left", 0) == 1 })
	s.flow(0, "resume", id).is("cells.1.output", "hang-once")
	equal(s.t, s.outside.count("before", 0), 1)
}

func replayBehaves(s stage) {
	s.flowOf("replay.anb", `{id: ask, type: prompt, config: {prompt: Say}}`, calling("fixed", "fixed", ""), calling("moves", "in/{{ .vars.place }}", ""))
	s.write("replay.anb", s.read("replay.anb")+"variables: {place: north}\n")
	first := s.flow(0, "run", "replay.anb").is("total_tokens", "110").text("run_id")
	s.flow(0, "baseline", first)
	replay := s.flow(0, "replay", first, "--var", "place=south").is("replay_of", first).is("total_tokens", "0")
	equal(s.t, replay.at("cells").each("reused"), []string{"true", "", ""})
	equal(s.t, s.outside.count("fixed", 0), 2)
	contains(s.t, s.run(1, "flow", "diff", replay.text("run_id")).output(), "in/north", "in/south")
	s.run(0, "flow", "diff", replay.text("run_id"), "--ignore", "moves")
	s.run(0, "flow", "export", replay.text("run_id"), "-o", "replay.ipynb")
	contains(s.t, s.stored("replay.ipynb").text("cells"), "in/south", "fine")
}

func nestedFlowBehaves(s stage) {
	s.flowOf("inner.anb", `{id: q, type: prompt, config: {prompt: Say}}`, `{id: ok, type: checkpoint, depends_on: [q]}`)
	s.flowOf("outer.anb", `{id: sub, type: tool_call, config: {tool: flow run, arguments: {flow: inner.anb}}}`)
	begin := func() (outer *process, inner string) {
		outer = s.start("flow", "run", "outer.anb", "--json")
		eventually(s.t, "the inner run waits", func() bool {
			inner = s.flow(0, "runs", "inner.anb", "--status", "paused").text("runs.0.run_id")
			return inner != ""
		})
		return outer, inner
	}
	outer, inner := begin()
	s.flow(0, "gate", inner, "ok", "approve")
	outer.wait(0).json().is("total_tokens", "110").is("cells.0.output.status", "completed")

	outer, inner = begin()
	s.flow(0, "cancel", s.flow(0, "runs", "outer.anb").text("runs.0.run_id"))
	outer.wait(1).json().is("total_tokens", "110")
	s.flow(1, "status", inner).is("reason", "cancelled")
}

// routesBehave wants an empty store, and the token of an operator called nightly.
func routesBehave(a api) {
	t := a.t
	a.call(200, "GET /whoami", "").is("", `{"can_execute":true,"name":"nightly","role":"operator","workspace":"default"}`)
	flow := a.store(gatedFlow)
	a.call(200, "GET "+flow+"/", "").is("cells.2.id", "cell_1").is("created_by", "nightly").is("tags", "[]")
	a.call(200, "GET /notebooks/?limit=5&status=draft&workspace=default", "").is("total", "1").is("notebooks.0.name", "prices")
	a.call(400, "GET /notebooks?limit=many", "")
	a.call(400, "POST /notebooks", "[")
	a.call(405, "PATCH "+flow, "")

	a.call(200, "POST "+flow+"/review", "").is("status", "in_review")
	a.call(403, "POST "+flow+"/execute", "")
	a.call(200, "POST "+flow+"/review/changes", `{"note": "why"}`).is("status", "changes_requested")
	a.call(200, "POST "+flow+"/review/approve", "").is("status", "approved")
	a.call(200, "GET "+flow+"/estimate", "")

	first := a.execute(flow, `{"variables": {"limit": "50"}, "mode": "parallel", "foreign": 1}`)
	a.reach(first, "paused").is("gates.0.message", "Flag [90,120]?")
	a.with("Nbkeel-Agent", "claude").call(403, "POST "+first+"/gate/ok", `{"action": "approve"}`)
	a.call(200, "POST "+first+"/gate/ok", `{"action": "approve", "input_data": {}}`)
	a.reach(first, "completed").is("cells.1.action", "approve").is("cells.1.by", "nightly")
	a.call(200, "GET "+first+"/cells/cell_1/output", "").is("output", "Flagged [90,120]")
	a.call(200, "POST "+first+"/baseline", "")

	second := "/notebooks/runs/" + a.call(200, "POST "+first+"/replay", `{"variables": {"limit": 100}}`).text("run.run_id")
	a.reach(second, "paused")
	a.call(200, "POST "+second+"/cancel", "")
	a.reach(second, "failed").is("reason", "cancelled")
	a.call(200, "POST "+second+"/resume", "")
	a.reach(second, "paused")
	a.call(200, "POST "+second+"/gate/ok", `{"action": "approve", "input_data": [7]}`)
	a.reach(second, "completed").is("cells.2.output", "Flagged [7]")
	contains(t, a.call(200, "GET "+second+"/diff", "").text(""), "Flagged [7]", "Flagged [90,120]")
	contains(t, a.call(200, "GET "+first+"/diff/"+filepath.Base(second), "").text(""), "Flagged [7]")
	equal(t, a.call(200, "GET "+flow+"/runs", "").at("runs").each("run_id"), []string{filepath.Base(second), filepath.Base(first)})
	contains(t, a.call(200, "GET "+flow+"/export?run="+filepath.Base(second), "").is("nbformat", "4").text("cells"), "Flagged")

	a.call(200, "DELETE "+flow, "")
	a.call(404, "GET "+flow, "")
	contains(t, a.run(0, "log", "--export").output(), `"who":"nightly"`, `"who":"claude","token":"nightly"`)
}
