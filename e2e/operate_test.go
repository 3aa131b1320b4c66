//go:build unix

package e2e

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	_ "modernc.org/sqlite"
)

// monitored starts a command with its log in a file, and returns a client of the address that it logs for its metrics.
func (p *project) monitored(args ...string) (a api, log func() string) {
	p.t.Helper()
	name := filepath.Join(p.t.TempDir(), "log")
	p.write(name, "")
	a = api{project: p, client: &http.Client{Transport: &http.Transport{}, Timeout: patience}}
	a.server = p.launch(p.program("sh", append([]string{"-c", `exec "$@" >>"$0" 2>&1`, name, binary}, args...)...))
	log = func() string { return p.read(name) }
	a.url = p.logged(log, `"url":"([^"]+)"`)
	return a, log
}

// logged waits for a pattern in a log, and returns its group.
func (p *project) logged(log func() string, pattern string) string {
	p.t.Helper()
	find := regexp.MustCompile(pattern).FindStringSubmatch
	eventually(p.t, "the log has "+pattern, func() bool { return find(log()) != nil })
	return find(log())[1]
}

// get returns the status and the body as one line.
func (a api) get(path string) string {
	a.t.Helper()
	response := a.send("GET "+path, nil)
	body, err := io.ReadAll(response.Body)
	check(a.t, err)
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(body)))
}

func (a api) answers(path, want string) {
	a.t.Helper()
	eventually(a.t, path+" answers "+want, func() bool { return strings.Contains(a.get(path), want) })
}

// metrics has Prometheus's own parser read them, and returns a line for each sample: its name, its labels' values and its value.
func (a api) metrics() string {
	a.t.Helper()
	parser := a.program(python, "-c", `import sys
from prometheus_client.parser import text_string_to_metric_families as parse
for family in parse(sys.stdin.read()):
    assert family.type != "unknown" and family.documentation, family
    for s in family.samples: print(s.name, *s.labels.values(), f"{s.value:g}")`)
	parser.Stdin = a.send("GET /metrics", nil).Body
	return a.launch(parser).wait(0).output()
}

func TestServerShowsItsHealthMetricsAndLog(t *testing.T) {
	p := newProject(t)
	p.setenv("NBKEEL_SECRET_KEY=open-sesame-0451")
	token := p.newToken("operator", "--name", "nightly")
	side, log := p.monitored("serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--log", "json", "--drain", "1h", "--public-read")
	nobody := side
	nobody.url = p.logged(log, `(?m)^(http://.*)\n`)
	equal(t, nobody.with("Host", "balancer.test").get("/healthz"), `200 {"status":"ok"}`)
	nobody.with("Host", "balancer.test").answers("/readyz", `200 {"status":"ok","store":"up"}`)
	nobody.call(401, "GET /metrics", "")
	nobody.as(p.newToken("admin", "--workspace", "risk")).call(403, "GET /metrics", "")
	contains(t, side.get("/whoami"), "404")

	a := nobody.as(token)
	a.reach(a.execute(a.store(gatedFlow), ""), "paused")
	run := a.execute(a.store(`{"name": "odd", "cells": [{"id": "bad", "type": "script", "config": {"language": "bash", "code": "exit 3"}}]}`), "")
	a.reach(run, "failed")
	a.call(404, "GET /notebooks/open-sesame-0451?token=in-the-query", "")
	a.call(404, "BREW /"+token, "")
	side.answers("/metrics", `nbkeel_runs{status="failed"} 1`)
	metrics := a.metrics()
	contains(t, metrics, "nbkeel_runs paused 1\n", "nbkeel_runs running 0\n", "nbkeel_gates_waiting 1\n",
		"nbkeel_slots_in_use 0\n", "nbkeel_dependency_up store 1\n",
		"nbkeel_attempt_duration_seconds_count script failed 1\n", "nbkeel_http_request_duration_seconds_bucket POST /notebooks/{id}/execute 200 +Inf 2\n",
		"nbkeel_http_request_duration_seconds_count other 404 1\n", "process_open_fds ")
	lacks(t, metrics, filepath.Base(run), "nb_", "BREW")

	a.server.signal(syscall.SIGTERM)
	nobody.answers("/readyz", `503 {"status":"draining"`)
	a.call(200, "GET /whoami", "")
	p.logged(log, `(BREW)`)
	parse(t, p.logged(log, `(.*"msg":"attempt".*)`)).is("run", filepath.Base(run)).is("cell", "bad").is("result", "failed").is("level", "WARN")
	parse(t, p.logged(log, `(.*/execute".*)`)).is("method", "POST").is("status", "200").is("who", "nightly")
	parse(t, p.logged(log, `(.*"code":"not_found".*)`)).is("status", "404").is("path", "/notebooks/[redacted KEY]")
	lacks(t, log(), token, "open-sesame", "in-the-query", "/whoami", "/readyz")
	contains(t, p.run(2, "serve", "--log", "xml").output(), "use text or json")
}

// The runs in testdata/store-v1.sql.
const firstBaseline, firstReplay, firstPaused = "run_6pkx4mn4rkpn", "run_j2dg7bp37f3o", "run_2s5ib36mtzb4"

// useFirstStore gives a project the store that version 1 wrote, where that version kept it.
func (p *project) useFirstStore() {
	p.t.Helper()
	folder := filepath.Join(p.home, "stores", fmt.Sprintf("%.16x", sha256.Sum256([]byte(p.dir))))
	check(p.t, os.MkdirAll(folder, 0o700))
	db, err := sql.Open("sqlite", filepath.Join(folder, "store.db"))
	check(p.t, err)
	defer db.Close()
	_, err = db.Exec("BEGIN;\n" + p.read(filepath.Join(repo, "e2e", "testdata", "store-v1.sql")) + "COMMIT;")
	check(p.t, err)
}

// goOnWithFirstStore answers the gate of its paused run, with its token.
func (a api) goOnWithFirstStore() {
	a.t.Helper()
	a = a.as("nbk_example")
	a.call(200, "GET /whoami", "").is("name", "nightly")
	contains(a.t, a.call(200, "GET /notebooks/runs/"+firstReplay+"/diff", "").text(""), firstBaseline)
	a.call(200, "POST /notebooks/runs/"+firstPaused+"/gate/ok", `{"action": "approve"}`)
	a.reach("/notebooks/runs/"+firstPaused, "completed")
	a.json(0, "flow", "status", firstPaused).is("cells.1.attempts", "1").is("cells.3.output", "Flagged [90,120,135] for 7")
}

func TestTheFirstVersionsStoreStillWorks(t *testing.T) {
	p := newProject(t)
	p.useFirstStore()
	p.serveAPI().goOnWithFirstStore()
}

func TestOldRunsArePruned(t *testing.T) {
	p := newProject(t)
	p.write("a.anb", `{"name": "a", "cells": [{"id": "r", "type": "result", "config": {"text": "done"}}]}`)
	runs := func() int { return len(p.json(0, "flow", "runs").at("runs").list()) }
	baseline := p.json(0, "flow", "run", "a.anb").text("run_id")
	p.run(0, "flow", "baseline", baseline)
	p.run(0, "flow", "run", "a.anb")
	contains(t, p.run(2, "store", "prune").output(), "give --days")
	p.run(2, "store", "prune", "--days", "-1")
	p.json(0, "store", "prune", "--days", "1").is("runs", "0")
	contains(t, p.run(0, "store", "prune", "--days", "0", "--dry-run").output(), "would remove 1 run ")
	p.json(0, "store", "prune", "--days", "0").is("runs", "1")

	p.run(0, "flow", "run", "a.anb")
	p.write("nbkeel.toml", "[cluster]\nkeep_days = 1e-9\n")
	contains(t, p.run(3, "store", "prune").output(), "nbkeel trust")
	check(t, os.Rename(p.path("nbkeel.toml"), filepath.Join(p.home, "settings.toml")))
	p.serveAPI()
	eventually(t, "the server has pruned", func() bool { return runs() == 1 })
	p.run(0, "flow", "status", baseline)

	p.setenv("NBKEEL_AGENT=a")
	p.run(3, "store", "prune", "--days", "0")
	p.run(3, "store", "move")
}
