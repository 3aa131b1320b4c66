//go:build unix

package e2e

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func (p *project) tokenFor(role string) string { return p.newToken(role, "--name", role) }

// visitor is a project on what might be another machine, with its own folder and home.
func (p *project) visitor(address, token string) *project {
	dir, err := filepath.EvalSymlinks(p.t.TempDir())
	check(p.t, err)
	v := projectIn(p.t, dir, p.t.Cleanup)
	v.setenv("NBKEEL_URL="+address, "NBKEEL_TOKEN="+token)
	return v
}

func proxyTo(t *testing.T, address string) *httputil.ReverseProxy {
	target, err := url.Parse(address)
	check(t, err)
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ErrorLog: log.New(io.Discard, "", 0)}
}

// everyFlowCommand returns what they print, less the IDs and times.
func everyFlowCommand(p *project) []string {
	var printed []string
	ids := regexp.MustCompile(`\b(nb|run)_[a-z0-9]{8,}`)
	varying := regexp.MustCompile(ids.String() + `|\d{4}-\d\d-\d\d \d\d:\d\d|\d\d:\d\d:\d\d|(, |  \()?[+-]?\d+(\.\d+)? m?s\b\)?`)
	flow := func(status int, args ...string) (firstID string) {
		p.t.Helper()
		r := p.run(status, append([]string{"flow"}, args...)...)
		printed = append(printed, "$ "+args[0])
		printed = append(printed, strings.Split(varying.ReplaceAllString(r.stdout.String(), ""), "\n")...)
		if _, failure, failed := strings.Cut(r.stderr.String(), "nbkeel: "); failed {
			printed = append(printed, varying.ReplaceAllString(failure, ""))
		}
		return ids.FindString(r.stdout.String())
	}
	p.setenv("USER=operator")
	p.write("sub/a.anb", flagged)
	p.write("bad.anb", "format: 1\nname: bad\ncells:\n  - {id: a, type: nonsense}\n")
	p.write("fails.anb", "format: 1\nname: fails\ncells:\n  - {id: a, type: transform, config: {expr: 'error(\"no\")'}}\n")
	planned := flow(0, "plan", "Flag high prices", "-o", "planned.anb")
	flow(0, "check", "planned.anb")
	p.write("revised.anb", greeting("Hi"))
	flow(0, "delete", flow(0, "revise", "revised.anb", "Flag prices instead"))
	equal(p.t, []string{p.read("revised.anb"), p.read("revised.anb.1.bak")}, []string{p.read("planned.anb"), greeting("Hi")})
	flow(0, "delete", planned)
	flow(2, "check", "bad.anb")
	id := flow(0, "save", "sub/a.anb")
	flow(0, "estimate", id)
	flow(0, "review", "sub/a.anb", "submit")
	flow(3, "run", id)
	flow(0, "review", id, "approve", "--note", "fine")
	flow(0, "get", id)
	flow(0, "list")
	flow(2, "run", id, "--var", "limit=high")
	first := flow(4, "run", "sub/a.anb", "--var", "limit=50")
	flow(4, "resume", first)
	flow(0, "gate", first, "ok", "edit", "--data", "[12345678901234567890]")
	flow(0, "status", first)
	flow(0, "trace", first, "high")
	flow(0, "events", first)
	flow(0, "baseline", first)
	second := flow(4, "replay", first, "--var", "limit=110", "--file", "sub/a.anb")
	flow(0, "gate", second, "ok", "approve")
	flow(1, "diff", second)
	flow(0, "diff", first, first)
	flow(0, "export", id, "--run", second, "-o", "run.ipynb")
	contains(p.t, p.read("run.ipynb"), "Flagged [120]")
	flow(0, "cancel", flow(4, "run", id))
	flow(1, "run", "fails.anb")
	flow(0, "runs", "sub/a.anb")
	flow(2, "status", "run_none")
	p.setenv("NBKEEL_AGENT=claude")
	flow(3, "review", id, "approve")
	return printed
}

func TestFlowCommandsAreTheSameOnAServer(t *testing.T) {
	local := newProject(t)
	host := local.visitor("", "")
	for _, p := range []*project{local, host} {
		p.modelAnswers(func() string { return flagged })
	}
	equal(t, everyFlowCommand(host.visitor(host.serveAPI().url, host.tokenFor("operator"))), everyFlowCommand(local))
}

func TestACallThatAServerHoldsForApprovalWaits(t *testing.T) {
	host := newProject(t)
	host.userSettings("[[rules]]\ntool = 'flow run'\ndecision = 'ask'")
	ann := host.visitor(host.serveAPI().url, host.tokenFor("operator")).agent("ann")
	ann.flowOf("a.anb", `{id: say, type: note, config: {text: hello}}`)
	held := ann.json(4, "flow", "run", "a.anb").is("error.code", "waiting")
	id := host.asked().text("id")
	contains(t, held.text("error.hint"), "approvals allow "+id)
	host.run(0, "approvals", "allow", id)
	ann.json(0, "flow", "run", "a.anb").is("status", "completed")
}

func TestLostAnswersStartOneRun(t *testing.T) {
	host := newProject(t)
	proxy, answered := proxyTo(t, host.serveAPI().url), sync.Map{}
	var dead atomic.Bool
	proxy.ModifyResponse = func(r *http.Response) error {
		if _, again := answered.LoadOrStore(r.Request.Header.Get("Idempotency-Key"), true); !again || dead.Load() {
			return errors.New("lost")
		}
		return nil
	}
	proxy.ErrorHandler = func(w http.ResponseWriter, r *http.Request, _ error) {
		if r.URL.Path == "/ops/flow/run" {
			panic(http.ErrAbortHandler) // the connection ends with no answer
		}
		w.WriteHeader(http.StatusGatewayTimeout)
	}
	flaky := httptest.NewServer(proxy)
	defer flaky.Close()
	p := host.visitor(flaky.URL, host.tokenFor("operator"))
	p.write("a.anb", flagged)
	run := p.json(4, "flow", "run", "a.anb").text("run_id")
	p.json(0, "flow", "gate", run, "ok", "approve").is("status", "completed")
	equal(t, host.json(0, "flow", "runs").at("runs").each("run_id"), []string{run})

	dead.Store(true)
	listing := p.start("flow", "list")
	contains(t, parse(t, p.connect("--tools", "flows").fails("notebook_list", nil).text).text("error"), "unavailable after 4 attempts")
	contains(t, listing.wait(1).output(), "unavailable after 4 attempts")
}

func TestInterruptEndsTheWaitAndNotTheRun(t *testing.T) {
	host := newProject(t)
	proxy := proxyTo(t, host.serveAPI().url)
	waiting := make(chan struct{})
	polled := sync.OnceFunc(func() { close(waiting) })
	watched := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ops/flow/status" {
			polled()
		}
		proxy.ServeHTTP(w, r)
	}))
	defer watched.Close()
	release := host.modelWaits("done")
	p := host.visitor(watched.URL, host.tokenFor("operator"))
	p.write("a.anb", asking)
	started := p.start("flow", "run", "a.anb")
	select {
	case <-waiting:
	case <-started.ended:
	}
	started.signal(os.Interrupt)
	said := started.wait(1).output()
	run := host.json(0, "flow", "runs").is("runs.0.status", "running").text("runs.0.run_id")
	contains(t, said, "nbkeel flow status "+run)
	release()
	p.json(0, "flow", "resume", run).is("cells.0.output", "done")
}

func TestLoginKeepsATokenAndACAForOneServer(t *testing.T) {
	host := newProject(t)
	plain, token := host.serveAPI().url, host.tokenFor("editor")
	secure := httptest.NewUnstartedServer(proxyTo(t, plain))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	p := host.visitor("", "")
	p.write("a.anb", flagged)
	p.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	login := func(status int, token string, args ...string) string {
		t.Helper()
		cmd := p.command(append([]string{"login", secure.URL}, args...)...)
		cmd.Stdin = strings.NewReader(token + "\n")
		return p.launch(cmd).wait(status).output()
	}
	contains(t, login(3, token), "can't be trusted", "--ca FILE")
	login(3, token+"x", "--ca", "ca.pem")
	p.json(0, "secret", "list").is("credentials", "[]")
	contains(t, login(0, token, "--ca", "ca.pem"), "as editor (editor, workspace default)", "export NBKEEL_URL=")
	check(t, os.Remove(p.path("ca.pem")))

	p.run(0, "flow", "save", "a.anb")
	host.json(0, "flow", "list").is("total", "0")
	p.setenv("NBKEEL_URL=" + plain)
	contains(t, p.run(3, "flow", "save", "a.anb").output(), "you gave no token")
	p.setenv("NBKEEL_URL=" + secure.URL + "/")
	p.json(0, "flow", "save", "a.anb").is("created_by", "editor")
	contains(t, p.run(3, "flow", "run", "a.anb").output(), "can_execute")
	p.run(0, "logout")
	p.run(3, "flow", "list")
	contains(t, p.run(2, "logout").output(), "not logged in")
}

func TestFlowToolsUseAServer(t *testing.T) {
	host := newProject(t)
	host.modelAnswers(func() string { return flagged })
	p := host.visitor(host.serveAPI().url, host.tokenFor("operator"))
	useFlowTools(t, p.connect("--tools", "flows"), p)
	contains(t, p.read("out/run.ipynb"), "Flagged [90,120]")
	host.json(0, "flow", "runs").is("runs.0.created_by", "test")
}

// A bearer sends a token, which a test may change.
type bearer struct{ token string }

func (b *bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return http.DefaultTransport.RoundTrip(r)
}

func TestToolsOverHTTP(t *testing.T) {
	host := newProject(t)
	host.modelAnswers(func() string { return flagged })
	host.notebook("a.ipynb", "rate = 1")
	address, operator, viewer := host.serveAPI().url, host.tokenFor("operator"), host.tokenFor("viewer")
	connect := func(token *bearer, version string) agent {
		transport := &mcp.StreamableClientTransport{Endpoint: address + "/mcp", HTTPClient: &http.Client{Transport: token}, DisableStandaloneSSE: true}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
			transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
		check(t, err)
		t.Cleanup(func() { _ = session.Close() })
		return agent{session, t}
	}
	useFlowTools(t, connect(&bearer{operator}, ""), host.visitor(address, operator))
	host.json(0, "flow", "runs").is("runs.0.created_by", "mcp:operator")

	token := &bearer{operator}
	one, other := connect(token, "2025-06-18"), connect(&bearer{operator}, "2025-06-18")
	edit := func(source string) arguments {
		return arguments{"path": "a.ipynb", "cell_id": "c0", "new_source": source}
	}
	one.ok("notebook_read", arguments{"path": "a.ipynb", "cells": []string{"c0"}})
	other.ok("notebook_edit", edit("rate = 2"))
	contains(t, one.fails("notebook_edit", edit("rate = 3")).text, "conflict", "rate = 2")
	token.token = viewer // a session has the rights of each request's token
	contains(t, one.fails("notebook_edit", edit("rate = 4")).text, "refused")
	one.ok("notebook_read", arguments{"path": "a.ipynb"})
	host.stored("a.ipynb").is("cells.0.source", "rate = 2")
}
