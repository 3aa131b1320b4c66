//go:build unix

package e2e

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// An api is a client of an nbkeel serve on loopback.
type api struct {
	*project
	server  *process
	url     string
	client  *http.Client
	headers []string // names and values in turn
}

func (p *project) serveAPI(flags ...string) api {
	p.t.Helper()
	return p.listening("serve", flags...)
}

// listening starts a command that serves on loopback, and waits for the URL that it prints.
func (p *project) listening(command string, flags ...string) api {
	p.t.Helper()
	printed, err := os.CreateTemp(p.home, "url")
	check(p.t, err)
	defer printed.Close()
	cmd := p.command(slices.Concat(strings.Fields(command), []string{"--listen", "127.0.0.1:0"}, flags)...)
	cmd.Stdout = printed
	a := api{project: p, server: p.launch(cmd), client: &http.Client{Transport: &http.Transport{}, Timeout: patience}}
	eventually(p.t, "the server prints its URL", func() bool {
		a.url = p.read(printed.Name())
		return a.url != "" || !alive(cmd.Process.Pid)
	})
	if a.url = strings.TrimSpace(a.url); a.url == "" {
		p.t.Fatal(a.server.wait(0).output())
	}
	return a
}

func (p *project) newToken(role string, flags ...string) string {
	p.t.Helper()
	return strings.TrimSuffix(p.run(0, append([]string{"token", "create", "--role", role}, flags...)...).stdout.String(), "\n")
}

func (a api) with(headers ...string) api {
	a.headers = slices.Concat(a.headers, headers)
	return a
}

func (a api) as(token string) api { return a.with("Authorization", "Bearer "+token) }

// send takes a route as "METHOD /path". The answer is closed when the test ends.
func (a api) send(route string, body io.Reader) *http.Response {
	a.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(context.Background(), method, a.url+path, body)
	check(a.t, err)
	for header := range slices.Chunk(a.headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := a.client.Do(request)
	check(a.t, err)
	a.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// exchange sends a request, and wants this status.
func (a api) exchange(status int, route, body string) (string, http.Header) {
	a.t.Helper()
	response := a.send(route, strings.NewReader(body))
	text, err := io.ReadAll(response.Body)
	check(a.t, err)
	if response.StatusCode != status {
		a.t.Fatalf("%s answered %d, want %d: %.3000s", route, response.StatusCode, status, text)
	}
	return string(text), response.Header
}

// call wants this status, and a body of the shape that goes with it.
func (a api) call(status int, route, body string) value {
	a.t.Helper()
	text, _ := a.exchange(status, route, body)
	answer := parse(a.t, text)
	if status == 200 {
		return answer.is("error", "")
	}
	return answer.is("detail", answer.text("error.message")+". "+answer.text("error.hint"))
}

func (a api) store(definition string) string {
	a.t.Helper()
	return "/notebooks/" + a.call(200, "POST /notebooks", definition).text("notebook_id")
}

func (a api) execute(flow, body string) string {
	a.t.Helper()
	return "/notebooks/runs/" + a.call(200, "POST "+flow+"/execute", body).is("success", "true").text("run_id")
}

func (a api) reach(run, status string) (last value) {
	a.t.Helper()
	eventually(a.t, "the run stops", func() bool {
		last = a.call(200, "GET "+run, "")
		return last.text("status") != "running"
	})
	return last.is("status", status)
}

// follow opens a stream, and returns a function that gives each event as its id, name and data. At the end they are "".
func (a api) follow(route, body string) func() (id, name string, data value) {
	a.t.Helper()
	response := a.with("Accept", "text/event-stream").send(route, strings.NewReader(body))
	equal(a.t, response.Header.Get("Content-Type"), "text/event-stream")
	lines := bufio.NewScanner(response.Body)
	return func() (string, string, value) {
		fields := map[string]string{}
		for lines.Scan() && (lines.Text() != "" || fields["event"] == "") {
			name, text, _ := strings.Cut(lines.Text(), ": ")
			fields[name] = text
		}
		check(a.t, lines.Err())
		return fields["id"], fields["event"], parse(a.t, cmp.Or(fields["data"], "null"))
	}
}

const gatedFlow = `{"name": "prices", "variables": {"limit": 100}, "made_by": "another client", "cells": [
	{"id": "high", "cell_type": "transform", "config": {"expr": ".vars.limit as $l | [90, 120] | map(select(. > $l))"}},
	{"id": "ok", "type": "checkpoint", "depends_on": ["high"], "config": {"gate_message": "Flag {{ .cells.high }}?"}},
	{"type": "result", "depends_on": ["ok"], "config": {"text": "Flagged {{ .cells.high }}"}}]}`

func TestServerEditsCells(t *testing.T) {
	p := newProject(t)
	a := p.serveAPI().as(p.newToken("editor"))
	flow := a.store(`{"name": "notes", "description": null, "spec": {}}`)
	const note = `"cell_type": "note", "config": {"text": "a"}`
	a.call(200, "POST "+flow+"/cells", `{"id": "each", "type": "parallel_block", "config": {"cells": [{`+note+`}]}}`)
	a.call(200, "POST "+flow+"/cells", `{`+note+`, "parent": "each", "position": 0}`).is("cell.id", "cell_2")
	a.call(200, "PUT "+flow+"/cells/cell_1", `{"config": {"text": "b"}}`).is("cells.0.config.cells.1.config.text", "b")
	a.call(200, "DELETE "+flow+"/cells/cell_2", "").is("cells.0.config.cells.0.id", "cell_1")
	a.call(404, "PUT "+flow+"/cells/cell_2", `{}`)
	a.call(400, "POST "+flow+"/cells", `{`+note+`, "parent": "cell_1"}`)
	a.call(422, "POST "+flow+"/cells", `{"cell_type": "sonnet"}`)
	a.call(200, "POST "+flow+"/cells", `{`+note+`, "depends_on": ["each"]}`)
	a.call(422, "DELETE "+flow+"/cells/each", "")
	a.call(409, "PUT "+flow, `{"name": "late", "if_rev": 1}`)

	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { a.call(200, "POST "+flow+"/cells", `{`+note+`}`) })
	}
	all.Wait()
	equal(t, len(a.call(200, "PUT "+flow, `{"name": "renamed"}`).is("name", "renamed").at("cells").list()), 10)
}

func TestServerRunsNotebooksAndTools(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.2\n")
	p.notebook("a.ipynb", hold("cell")+"print('through')", "1 / 0")
	server := p.serveAPI()
	a, viewer := server.as(p.newToken("operator")), server.as(p.newToken("viewer"))
	job := a.call(200, "POST /ops/run", `{"path": "a.ipynb", "cells": ["c0"]}`).is("status", "running").text("job")
	viewer.call(403, "POST /ops/wait", `{"job": "`+job+`", "cancel": true}`)
	p.release("cell")
	eventually(t, "the job ends", func() bool { return viewer.call(200, "POST /ops/wait", `{"job": "`+job+`"}`).text("status") == "ok" })

	next, seen := a.follow("POST /ops/run", `{"path": "a.ipynb", "force": true}`), ""
	_, name, data := next()
	for ; name != "result" && name != ""; _, name, data = next() {
		seen += name + " " + data.text("") + "\n"
	}
	contains(t, seen, "output ", "through")
	contains(t, data.is("status", "error").is("error", "").text(""), "ZeroDivisionError")

	tool := func(a api, name, arguments string) string {
		response := a.with("Accept", "application/json, text/event-stream", "Content-Type", "application/json").send("POST /mcp",
			strings.NewReader(fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`, name, arguments)))
		text, _ := io.ReadAll(response.Body)
		return string(text)
	}
	contains(t, tool(viewer, "notebook_read", `{"path": "a.ipynb"}`), "through")
	contains(t, tool(viewer, "kernel_eval", `{"path": "a.ipynb", "code": "6 * 7"}`), "needs can_execute")
	contains(t, tool(viewer, "notebook_edit", `{"path": "a.ipynb", "edit_mode": "delete", "cell_id": "c1"}`), "needs the role editor")
}

func TestServerGuards(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "[limits]\nrequest_mib = 1\n")
	token := p.newToken("editor")
	a := p.serveAPI("--allow-host", "flows.test").as(token)
	for host, status := range map[string]int{
		"localhost:1": 200, "[::1]": 200, "FLOWS.test:443": 200, "other.test": 403, "localhost.other.test": 403, "192.0.2.1": 403,
	} {
		a.with("Host", host).call(status, "GET /whoami", "")
	}
	for origin, status := range map[string]int{
		a.url: 200, "https://flows.test": 200, "null": 403, "http://127.0.0.1:1": 403, "https://flows.test:8": 403, "https://other.test": 403,
	} {
		a.with("Origin", origin).call(status, "POST /notebooks", gatedFlow)
	}
	large := strings.Repeat(" ", 1<<20) + gatedFlow
	contains(t, a.call(413, "POST /notebooks", large).text("detail"), "request_mib")
	equal(t, a.send("POST /notebooks", io.MultiReader(strings.NewReader(large))).StatusCode, 413) // of no stated length

	slow := p.serveAPI("--rate", "0.001") // one request at once, and one wrong token
	slow.as("wrong").call(401, "GET /whoami", "")
	slow.as("other").call(429, "GET /whoami", "")
	slow.as(token).call(200, "GET /whoami", "")
	refused := slow.as(token).send("GET /whoami", nil)
	equal(t, refused.StatusCode, 429)
	equal(t, refused.Header.Get("Retry-After") != "", true)
	slow.as(p.newToken("viewer")).call(200, "GET /whoami", "")

	contains(t, p.run(2, "serve", "--listen", strings.TrimPrefix(a.url, "http://")).output(), "--listen")
	contains(t, p.run(2, "serve", "--tls-key", "key.pem").output(), "--tls-cert")
}

func TestServerSpeaksTLS(t *testing.T) {
	p := newProject(t)
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	p.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	p.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	a, roots := p.serveAPI("--tls-cert", "cert.pem", "--tls-key", "key.pem").as(p.newToken("operator")), x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	a.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	contains(t, a.url, "https://")
	a.with("Host", lender.Certificate().DNSNames[0]).call(200, "GET /whoami", "")
	_, name, _ := a.follow("GET "+a.execute(a.store(gatedFlow), "")+"/events", "")()
	equal(t, name != "" && name != "error", true)
}

func TestServerDoesAKeyedRequestOnce(t *testing.T) {
	p := newProject(t)
	token := p.newToken("admin")
	copies := []api{p.serveAPI().as(token), p.serveAPI().as(token)}
	flow := copies[0].store(gatedFlow)
	runs := make([]string, 8)
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() { runs[i] = copies[i%2].with("Idempotency-Key", "k").execute(flow, "{}") })
	}
	all.Wait()
	for _, a := range copies {
		a.server.signal(syscall.SIGKILL)
	}
	a := p.serveAPI().as(token)
	keyed := a.with("Idempotency-Key", "k")
	equal(t, slices.Compact(runs), []string{keyed.execute(flow, "{}")})
	equal(t, len(a.call(200, "GET /notebooks/runs", "").at("runs").list()), 1)
	keyed.call(409, "POST "+flow+"/execute", `{"mode": "parallel"}`)
	equal(t, keyed.as(p.newToken("operator")).execute(flow, "{}") == runs[0], false)

	keyed = a.with("Idempotency-Key", "t")
	made := keyed.call(200, "POST /ops/token/create", `{"role": "viewer"}`)
	contains(t, keyed.call(409, "POST /ops/token/create", `{"role": "viewer"}`).text("detail"), made.text("id"))
	a.as(made.text("token")).call(200, "GET /whoami", "").is("role", "viewer")
	for _, dir := range []string{p.home, p.dir} {
		check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				text, _ := os.ReadFile(path)
				lacks(t, string(text), token, made.text("token"))
			}
			return nil
		}))
	}
}

func TestServerTakesUpARunAfterItsEnd(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "pass")
	eval := func(id, after, code string) string {
		return fmt.Sprintf(`{"id": %q, "type": "tool_call", "depends_on": [%s], "config": {"tool": "eval", "arguments": {"path": "a.ipynb", "code": %q}}}`,
			id, after, code)
	}
	token := p.newToken("operator")
	a := p.serveAPI().as(token)
	run := a.execute(a.store(`{"name": "long", "cells": [`+eval("one", "", "with open('count', 'a') as f: f.write('x')")+", "+
		eval("two", `"one"`, hold("killed"))+", "+eval("three", `"two"`, hold("stopped"))+"]}"), "")
	p.await("killed")
	a.server.signal(syscall.SIGKILL)
	a.server.wait(-1)
	p.release("killed")

	a = p.serveAPI().as(token)
	p.await("stopped")
	next := a.follow("GET /events", "")
	a.server.signal(syscall.SIGTERM)
	a.server.wait(0)
	_, name, data := next()
	for ; name == "run"; _, name, data = next() {
		data.is("status", "running")
	}
	data.is("error.code", "unavailable")
	p.release("stopped")

	p.serveAPI().as(token).reach(run, "completed")
	equal(t, p.read("count"), "x")
}

func TestServerStreamsEvents(t *testing.T) {
	p := newProject(t)
	p.write("prices.anb", strings.NewReplacer(`"made_by": "another client",`, "", `{"type": "result"`, `{"id": "end", "type": "result"`).Replace(gatedFlow))
	a := p.serveAPI().as(p.newToken("viewer", "--name", "screen"))
	until := func(next func() (string, string, value), status string) (ids, names []string) {
		for {
			id, name, data := next()
			if name == "" || name == "error" {
				t.Fatalf("the stream ended before the run was %s: %s", status, data.text(""))
			}
			if id != "" {
				ids, names = append(ids, id), append(names, name)
			}
			if data.text("status") == status {
				return ids, names
			}
		}
	}
	workspace := a.follow("GET /events", "")
	id := p.json(4, "flow", "run", "prices.anb").text("run_id") // another process drives it
	times, _ := until(workspace, "paused")
	route := "GET /notebooks/runs/" + id + "/events"
	live := a.follow(route, "")
	ids, names := until(live, "paused")
	equal(t, [][]string{ids, names}, [][]string{{"1", "2"}, {"done", "asked"}})

	p.run(0, "flow", "gate", id, "ok", "approve")
	ids, names = until(live, "completed")
	equal(t, []string{ids[0], names[0], names[len(names)-1]}, []string{"3", "answered", "ended"})
	caught, _ := until(a.with("Last-Event-ID", "2").follow(route, ""), "completed")
	equal(t, caught, ids)
	equal(t, a.with("Last-Event-ID", ids[len(ids)-1]).send(route, nil).StatusCode, 204)
	a.with("Last-Event-ID", "x").call(400, route, "")
	until(a.with("Last-Event-ID", times[len(times)-1]).follow("GET /events", ""), "completed")

	until(workspace, "completed")
	p.run(0, "token", "revoke", "screen")
	p.run(4, "flow", "run", "prices.anb")
	_, _, last := workspace()
	last.is("error.code", "unauthenticated")
}

func TestNoTokenTravelsUnencryptedBetweenMachines(t *testing.T) {
	p := newProject(t)
	refused := p.start("serve", "--listen", "0.0.0.0:0")
	eventually(t, "serve refuses or serves", func() bool {
		return !alive(refused.cmd.Process.Pid) || strings.Contains(refused.stdout.String(), "http")
	})
	refused.signal(syscall.SIGTERM)
	contains(t, refused.wait(3).output(), "unencrypted", "--behind-tls-proxy")

	token := p.newToken("operator")
	a := p.serveAPI("--listen", "0.0.0.0:0", "--behind-tls-proxy").as(token)
	port := a.url[strings.LastIndex(a.url, ":"):]
	a.url = "http://127.0.0.1" + port
	a.call(200, "GET /whoami", "")

	notLoopback := "http://0.0.0.0" + port // which reaches the same server
	contains(t, p.piped([]string{token}, "login", notLoopback).wait(3).output(), "unencrypted")
	p.setenv("NBKEEL_URL="+notLoopback, "NBKEEL_TOKEN="+token)
	contains(t, p.run(3, "flow", "list").output(), "unencrypted")
}
