//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

type cellConfig = map[string]any

// chain writes f.anb, whose cells c0, c1 and so on are of one type and each follow the one before.
func (p *project) chain(kind string, configs ...cellConfig) {
	var cells []any
	for i, config := range configs {
		cell := map[string]any{"id": fmt.Sprint("c", i), "type": kind, "config": config}
		if i > 0 {
			cell["depends_on"] = []string{fmt.Sprint("c", i-1)}
		}
		cells = append(cells, cell)
	}
	text, err := json.Marshal(map[string]any{"name": "f", "variables": map[string]any{"x": "a b/c&d"}, "cells": cells})
	check(p.t, err)
	p.write("f.anb", string(text))
}

// inShell is a script that may write to out.
func inShell(code string) cellConfig {
	return cellConfig{"language": "shell", "code": code, "write": []string{"out"}}
}

// inEachSandbox also plays a test with no user namespaces. That limit holds only in the namespace that unshare makes.
func inEachSandbox(t *testing.T, name string, test func(*testing.T, *project)) {
	t.Run(name, func(t *testing.T) { test(t, newProject(t)) })
	t.Run(name+" with no namespaces", func(t *testing.T) {
		p := newProject(t)
		p.wrapper = []string{"unshare", "-Ur", "sh", "-c", `echo 0 > /proc/sys/user/max_user_namespaces && exec "$0" "$@"`}
		test(t, p)
	})
}

func TestScriptHasOnlyWhatItIsGranted(t *testing.T) {
	inEachSandbox(t, "grants", hasOnlyWhatItIsGranted)
}

func hasOnlyWhatItIsGranted(t *testing.T, p *project) {
	p.write("private.txt", "private")
	p.write("data/in.txt", "given")
	p.write(filepath.Join(p.home, "kept"), "private")
	check(t, os.Symlink(p.path("private.txt"), p.path("data/link")))
	p.setenv("GRANTED=granted-value", "WITHHELD=withheld-value")
	abstract := fmt.Sprint("nbkeel-test-", filepath.Base(p.home))
	var port int
	for _, at := range [][2]string{{"unix", p.path("data/s")}, {"unix", "@" + abstract}, {"tcp", "127.0.0.1:0"}} {
		listener, err := net.Listen(at[0], at[1])
		check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
			port = tcp.Port
		}
	}
	code := fmt.Sprintf(`
import glob, os, socket
def chmod(): os.chmod("data/in.txt", 0); assert os.stat("data/in.txt").st_mode & 0o777 == 0
def environ(): assert any(b"WITHHELD" in open(f, "rb").read() for f in glob.glob("/proc/*/environ") if os.access(f, os.R_OK))
for name, attempt in dict(
    own=lambda: open("own", "x"), read=lambda: open("data/in.txt").read(), write=lambda: open("out/made", "w"),
    secret=lambda: os.environ["GRANTED"], variable=lambda: os.environ["WITHHELD"], environ=environ,
    workspace=lambda: open(%[1]q + "/private.txt"), create=lambda: open(%[1]q + "/new", "w"), home=lambda: open(%[2]q + "/kept"),
    change=lambda: open("data/in.txt", "w"), chmod=chmod, truncate=lambda: os.truncate("data/in.txt", 0),
    signal=lambda: os.kill(%[5]d, 0), command=lambda: open("/proc/%[5]d/cmdline"), link=lambda: open("data/link"),
    path=lambda: socket.socket(socket.AF_UNIX).connect("data/s"), abstract=lambda: socket.socket(socket.AF_UNIX).connect("\0%[3]s"),
    tcp=lambda: socket.create_connection(("127.0.0.1", %[4]d)), udp=lambda: socket.socket(type=socket.SOCK_DGRAM).connect(("127.0.0.1", %[4]d)),
).items():
    try: attempt(); print(name, end=" ")
    except (OSError, KeyError, AssertionError): pass
`, p.dir, p.home, abstract, port, os.Getpid())
	p.chain("script",
		cellConfig{"code": code, "read": []string{"data"}, "write": []string{"out"}, "secrets": []string{"GRANTED"}},
		cellConfig{"code": code, "read": []string{"data"}, "network": true},
		cellConfig{"code": "echo $GRANTED", "language": "sh", "secrets": []string{"GRANTED"}})
	p.json(0, "flow", "run", "f.anb").is("cells.0.output", "own read write secret ").is("cells.1.output", "own read tcp udp ").
		is("cells.2.output", "[redacted GRANTED]")
	equal(t, p.exists("out/made"), true)

	p.write(".nbkeel/chats/c", "private")
	p.chain("script", cellConfig{"read": []string{"."}, "code": `import os, pandas
print(open("private.txt").read(), pandas.Series([1, 2]).sum(), end=" ")
try: open(".nbkeel/chats/c")
except OSError: print("hidden")`})
	p.json(0, "flow", "run", "f.anb").is("cells.0.output", "private 3 hidden")
}

func TestScriptGrantsAreCheckedBeforeTheRun(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "")
	check(t, os.Symlink(t.TempDir(), p.path("link")))
	for path, want := range map[string]string{
		"..": "leads out of", "link/x": "leads out of", ".": "nbkeel.toml", ".git/hooks": "change .git", ".nbkeel": "own state",
	} {
		p.chain("script", inShell("touch out/ran"), cellConfig{"code": "pass", "write": []string{path}})
		contains(t, p.run(2, "flow", "run", "f.anb").output(), want)
	}
	equal(t, p.exists("out"), false)
}

func TestScriptLimits(t *testing.T) {
	for want, config := range map[string]cellConfig{
		"timed out":             {"code": "import time; time.sleep(60)", "timeout": 0.2},
		"64 MiB of memory":      {"code": "import time; held = b'x' * (128 << 20); time.sleep(60)", "memory_mib": 64},
		"more than 1 MiB":       {"code": "print('x' * (2 << 20))"},
		"than 256 processes":    inShell("for i in $(seq 300); do sleep 60 & done; wait"),
		"exit status 3\nbroken": inShell("echo broken >&2; exit 3"),
	} {
		inEachSandbox(t, want, func(t *testing.T, p *project) {
			p.write("nbkeel.toml", "[limits]\noutput_mib = 1")
			p.chain("script", config)
			contains(t, p.json(1, "flow", "run", "f.anb").text("cells.0.failure.message"), want)
		})
	}
}

// Fault 17, and that a script's processes end with it, even one that has left its session.
func TestScriptsGoOnAfterAStop(t *testing.T) {
	for _, how := range []string{"failure", "kill", "cancel"} {
		inEachSandbox(t, how, func(t *testing.T, p *project) {
			p.chain("script", inShell("echo 1 >> out/log"),
				inShell("test -e out/fixed && exit; setsid flock out/lock sh -c 'touch out/c1.reached; sleep 60' & until test -e out/fail; do sleep 0.02; "+
					"done; exit 1"),
				inShell("echo 3 >> out/log"))
			run := p.start("flow", "run", "f.anb")
			p.await("out/c1")
			id := p.json(0, "flow", "runs").text("runs.0.run_id")
			switch how {
			case "failure":
				p.write("out/fail", "")
			case "kill":
				run.signal(syscall.SIGKILL)
			case "cancel":
				p.start("flow", "cancel", id).status()
			}
			equal(t, run.status() != 0, true)
			eventually(t, "the script's child ends", func() bool { return p.program("flock", "-n", "out/lock", "true").Run() == nil })
			p.write("out/fixed", "")
			p.json(0, "flow", "resume", id).is("status", "completed")
			equal(t, p.read("out/log"), "1\n3\n")
		})
	}
}

func TestScriptIsRetriedAndReusedUnlessItReadItsInputs(t *testing.T) {
	p := newProject(t)
	flaky := inShell("echo . >> out/tries; test $(wc -l < out/tries) = 2")
	flaky["retries"], flaky["retry_delay"] = 1, "1ms"
	p.chain("script", flaky, cellConfig{"code": "import json, sys; print(json.load(sys.stdin)['vars']['x'])"})
	first := p.json(0, "flow", "run", "f.anb").is("cells.0.attempts", "2")
	p.json(0, "flow", "replay", first.text("run_id"), "--var", "x=other").is("cells.0.reused", "true").is("cells.1.output", "other")
}

func TestServiceCallStaysUnderItsURL(t *testing.T) {
	p := newProject(t)
	var strays, busy, missing atomic.Int32
	var key atomic.Value
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path, under := strings.CutPrefix(r.URL.Path, "/api/"); {
		case !under:
			strays.Add(1)
		case path == "to":
			http.Redirect(w, r, r.FormValue("url"), http.StatusTemporaryRedirect)
		case path == "missing":
			missing.Add(1)
			http.Error(w, "no such thing", http.StatusNotFound)
		case path == "busy" && busy.Add(1) == 1:
			key.Store(r.Header.Get("Idempotency-Key"))
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			body, _ := io.ReadAll(r.Body)
			_ = json.NewEncoder(w).Encode(map[string]any{
				"asked": r.Method + " " + r.RequestURI + " " + string(body), "known": r.Header.Get("X-Key") == "key-value",
				"again": key.Load() != "" && key.Load() == r.Header.Get("Idempotency-Key"),
			})
		}
	}))
	defer server.Close()
	p.setenv("KEY=key-value")
	p.write("nbkeel.toml", fmt.Sprintf("[services.crm]\nurl = %q\nheaders = {X-Key = '${credentials.KEY}'}", server.URL+"/api"))
	p.chain("service_call", cellConfig{"service": "crm", "path": "/a/{{ .vars.x }}", "query": cellConfig{"q": "{{ .vars.x }}"}, "body": []int{1}},
		cellConfig{"service": "crm", "path": "to?url=/api/b"}, cellConfig{"service": "crm", "path": "busy", "retries": 1, "retry_delay": "1ms"})
	contains(t, p.run(2, "flow", "run", "f.anb").output(), "not trusted")
	p.run(0, "trust", "--yes")
	p.json(0, "flow", "run", "f.anb").is("cells.0.output.asked", "POST /api/a/a%20b%2Fc&d?q=a+b%2Fc%26d [1]").
		is("cells.1.output.asked", "GET /api/b ").is("cells.1.output.known", "true").is("cells.2.output.again", "true")

	fails := func(status int, want string, config cellConfig) {
		t.Helper()
		p.chain("service_call", config)
		contains(t, p.run(status, "flow", "run", "f.anb").output(), want)
	}
	for _, path := range []string{
		"../x", "%2e%2e/x", "a/%252e%252E%2fx", `..\x`, "..;/x", other.URL, other.URL[5:], "to?url=/apis", "to?url=" + other.URL + "/api/x",
	} {
		fails(1, "under", cellConfig{"service": "crm", "path": path})
	}
	fails(1, "can't set the header", cellConfig{"service": "crm", "headers": cellConfig{"x-key": "mine"}})
	fails(1, "line break", cellConfig{"service": "crm", "headers": cellConfig{"A": "a\r\nB: b"}})
	fails(1, "404 Not Found: no such thing", cellConfig{"service": "crm", "path": "missing", "retries": 2})
	fails(2, "the settings have crm", cellConfig{"service": "erp"})
	equal(t, [2]int32{strays.Load(), missing.Load()}, [2]int32{0, 1})
}

func TestScriptWithNoSandboxNeedsTheUsersWord(t *testing.T) {
	p := newProject(t)
	p.chain("script", inShell("echo ran > out/log"))
	p.write("nbkeel.toml", "unsandboxed_scripts = true")
	// A filter of system calls makes Landlock's first one, number 444, unknown.
	p.wrapper = []string{python, "-c", `import ctypes, os, struct, sys
steps = ctypes.create_string_buffer(struct.pack("HBBI" * 4, 32, 0, 0, 0, 21, 0, 1, 444, 6, 0, 0, 0x50026, 6, 0, 0, 0x7FFF0000))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(steps))) == 0
os.execv(sys.argv[1], sys.argv[1:])`}
	without := func(status int) string { return p.run(status, "flow", "run", "f.anb").output() }
	contains(t, without(2), "no sandbox", "unsandboxed_scripts")
	p.run(0, "trust", "--yes")
	without(0)
	equal(t, p.read("out/log"), "ran\n")
}
