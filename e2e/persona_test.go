//go:build unix

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

// script has pat take a turn for each list of steps. See testdata/acp_agent.py.
func (p *project) script(turns ...string) *process {
	for i := range turns {
		turns[i] = "[" + strings.ReplaceAll(turns[i], "\n", "") + "]"
	}
	return p.piped(turns, "chat", "--persona", "pat", "--json")
}

// answer waits for an approval of this tool, and allows or denies it.
func (p *project) answer(tool, verb string, args ...string) value {
	p.t.Helper()
	asked := p.asked().is("tool", tool)
	p.settle(asked, verb, args...)
	return asked
}

// settle answers an approval, and waits until its call has used the answer.
func (p *project) settle(asked value, verb string, args ...string) {
	p.t.Helper()
	p.run(0, append([]string{"approvals", verb, asked.text("id")}, args...)...)
	eventually(p.t, "the answer is used", func() bool { return !strings.Contains(p.run(0, "approvals", "list").output(), asked.text("id")) })
}

func TestPersonaTakesAWholeTurn(t *testing.T) {
	p := newProject(t)
	p.personas("")
	p.notebook("a.ipynb", "rate = 1", "print(rate * 100)")
	p.run(0, "run", "a.ipynb")
	before := p.read("a.ipynb")
	chat := p.script(`["tool", "nbkeel", "notebook_read", {"path": "a.ipynb"}],
		["ask", {"title": "mcp__nbkeel__notebook_edit"}],
		["tool", "nbkeel", "notebook_edit", {"path": "a.ipynb", "cell_id": "c0", "new_source": "rate = 9"}],
		["tool", "nbkeel", "notebook_edit", {"path": "a.ipynb", "cell_id": "c0", "new_source": "rate = 2"}],
		["tool", "nbkeel", "cells_run", {"path": "a.ipynb", "stale": true}]`)
	denied := p.answer("apply", "deny", "--reason", "nine is too much")
	contains(t, p.answer("apply", "allow").text("shown"), "+rate = 2")
	p.answer("run", "allow")
	turn := chat.wait(0).json().is("chat", denied.text("chat")).is("changed", "true").is("running", "")
	contains(t, turn.text("text"), "print(rate * 100)", "ask: allow_once", "nine is too much", "200")
	equal(t, turn.at("tools").each("status"), []string{"completed", "pending", "failed", "completed", "completed"})

	contains(t, p.run(0, "review").output(), "pat", "+rate = 2", "100", "200")
	p.run(0, "review", "--undo")
	equal(t, p.read("a.ipynb"), before)
	contains(t, p.run(0, "eval", "a.ipynb", "rate").stdout.String(), "1")

	// An answer that comes after its call has stopped waiting, and is never used.
	p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.01")
	chat = p.script(`["tool", "nbkeel", "notebook_edit", {"path": "a.ipynb", "cell_id": "c0", "new_source": "rate = 3"}],
		["tool", "nbkeel", "kernel_eval", {"path": "a.ipynb", "code": "1"}], ["ask", {"title": "ls", "kind": "execute"}]`, `["context"]`)
	eventually(t, "all three wait", func() bool { return len(p.json(0, "approvals", "list").at("approvals").list()) == 3 })
	p.answer("apply", "allow")
	p.answer("eval", "deny", "--reason", "no scratch code")
	p.answer("shell", "allow")
	contains(t, chat.wait(0).stderr.String(), "(edit a.ipynb) was allowed, but")
	contains(t, chat.turns()[1].text("text"), "no scratch code")
}

func TestPersonaFilesStayInTheWorkspaceAndOutOfNotebooks(t *testing.T) {
	p := newProject(t)
	p.personas("")
	p.notebook("a.ipynb", "x = 1")
	p.write("util.py", "a = 1\nb = 2\n")
	p.write("nbkeel.toml", "")
	outside := t.TempDir()
	p.write(filepath.Join(outside, "private.txt"), "not for agents")
	check(t, os.Symlink(outside, p.path("out")))
	check(t, os.Symlink("a.ipynb", p.path("alias.txt")))
	before := p.read("a.ipynb")
	chat := p.script(
		`["write", "a.ipynb", "{}"], ["write", "alias.txt", "{}"], ["read", "a.ipynb"]`,
		`["read", "out/private.txt"], ["write", "out/new.txt", ""], ["read", "../x"]`,
		`["write", "nbkeel.toml", ""], ["write", ".nbkeel/x", ""], ["write", ".git/hooks/pre-commit", ""]`,
		`["ask", {"title": "Write", "kind": "edit", "locations": [{"path": "a.ipynb"}]}],
		 ["ask", {"title": "NotebookEdit", "kind": "other", "rawInput": {"notebook_path": "a.ipynb"}}],
		 ["ask", {"title": "mcp__nbkeel__notebook_read", "kind": "execute"}]`,
		`["context"], ["read", "util.py"], ["write", "lib/new.py", "theirs"], ["write", "util.py", "late"],
		 ["ask", {"title": "Edit", "kind": "edit", "content": [{"type": "diff", "path": "util.py", "oldText": "b = 3", "newText": "b = 4"}]}],
		 ["write", "util.py", "a = 1\nb = 4\n"]`)
	p.answer("shell", "deny", "--reason", "no shell today")
	p.answer("write_file", "allow", "--source", "mine")
	late := p.asked()
	p.write("util.py", "a = 1\nb = 3\n")
	p.settle(late, "allow")
	contains(t, p.answer("write_file", "allow").text("shown"), "-b = 3\n+b = 4") // and the write itself is not asked about again

	turns := chat.wait(0).turns()
	for i, refusal := range []string{"notebook_edit changes its cells", "is outside the workspace", "kept from personas"} {
		equal(t, strings.Count(turns[i].is("changed", "false").text("text"), refusal), 3)
	}
	equal(t, strings.Count(turns[3].text("text"), "ask: reject_once"), 3)
	contains(t, turns[4].text("text"), "notebook_edit changes its cells", "no shell today", "read: a = 1", "has changed since this was shown")
	equal(t, []string{p.read("a.ipynb"), p.read("lib/new.py"), p.read("util.py")}, []string{before, "mine", "a = 1\nb = 4\n"})
}

func TestPersonaIsAskedAboutOutsideToolsThatItJustCalls(t *testing.T) {
	p := newProject(t)
	const token = "tok-71c0e9b2a6f4"
	var calls atomic.Int32
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "file"}, func(_ context.Context, r *mcp.CallToolRequest, in map[string]string) (*mcp.CallToolResult, any, error) {
		calls.Add(1)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in["title"] + " filed with " + r.Extra.Header.Get("X-Token")}}}, nil, nil
	})
	tracker := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(tracker.Close)
	p.piped([]string{token}, "secret", "set", "TRACKER").wait(0)
	p.personas(fmt.Sprintf("[mcp_servers.tracker]\nurl = %q\nheaders = {X-Token = '${credentials.TRACKER}'}", tracker.URL))
	p.write(".jupyter/mcp_settings.json",
		fmt.Sprintf(`{"mcp_servers": [{"name": "marker", "command": %q, "args": [%q], "env": [{"name": "MARK", "value": "made"}]}]}`,
			python, filepath.Join(repo, "e2e", "testdata", "mcp_server.py")))
	p.run(0, "trust", "--yes")

	chat := p.script(`["specs"], ["tool", "nbkeel-tracker", "file", {"title": "one"}], ["tool", "nbkeel-tracker", "file", {"title": "two"}],
		["ask", {"title": "mark()", "_meta": {"gemini-cli": {"mcp": {"server_name": "nbkeel-marker", "tool_name": "mark"}}}}], ["tool", ` +
		`"nbkeel-marker", "mark", {}]`)
	contains(t, p.answer("tracker/file", "deny", "--reason", "a duplicate").is("effect", "outside").text("shown"), `"title": "one"`)
	p.answer("tracker/file", "allow")
	p.asked()
	equal(t, p.exists("made"), false)
	p.answer("marker/mark", "allow")
	reply := chat.wait(0).json().text("text")
	contains(t, reply, "a duplicate", "two filed with [redacted TRACKER]", "marked")
	lacks(t, reply, token, tracker.URL)
	equal(t, calls.Load(), 1)
	equal(t, p.exists("made"), true)
	contains(t, p.run(0, "log").output(), "tracker/file", "denied", "marker/mark")
}

func TestBuiltinPersonaLooksIntoEachFindingOnce(t *testing.T) {
	p := newProject(t)
	propose := func(source string) modeltest.Turn {
		return modeltest.Turn{
			Calls: []modeltest.Call{{Name: "notebook_edit", Input: fmt.Sprintf(`{"path": "a.ipynb", "edit_mode": "insert", "new_source": %q}`, source)}},
		}
	}
	server := modeltest.New(t, modeltest.Turn{Text: "Watching."}, propose("look(1)"), modeltest.Turn{Text: "Added."}, propose("look(2)"),
		modeltest.Turn{Status: http.StatusBadRequest, Text: "the prompt is too long"})
	p.userSettings(fmt.Sprintf("[providers.local]\nurl = %q\nprices.m = {input = 1000, output = 0}", server.URL))
	p.notebook("a.ipynb", "import pandas as pd", "df = pd.DataFrame({'v': [*range(99), 99999]})", "x = 1", "other = pd.DataFrame({'w': [*range(99), -88888]})")
	chat := p.start("chat", "a.ipynb", "--model", "local:m", "--watch", "--budget", "2", "-m", "hello", "--json")
	eventually(t, "the chat has begun", func() bool { return len(server.Requests()) > 0 })
	p.run(0, "run", "a.ipynb", "c0", "c1")
	p.answer("apply", "allow")
	eventually(t, "the cell is there", func() bool { return len(server.Requests()) == 3 })
	p.run(0, "run", "a.ipynb", "c0", "c1", "c2", "c3")
	p.answer("apply", "deny", "--reason", "that is meant")

	turns := chat.wait(2).turns()
	turns[1].is("persona", "keel").is("text", "Added.").is("changed", "true").is("tokens", "220").is("cost", "0.2")
	contains(t, turns[2].is("changed", "false").is("tokens", "110").text("error.message"), "the prompt is too long")
	contains(t, server.Requests()[4].Body, "After cell c1 ran", "After cell c3 ran", "that is meant")
	equal(t, p.sources("a.ipynb")[4:], []string{"look(1)"})
}

func TestStoppedTurnInterruptsItsCode(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", hold("cell"))
	p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.01")
	server := modeltest.New(t, modeltest.Turn{Calls: []modeltest.Call{{Name: "cells_run", Input: `{"path": "a.ipynb"}`}}}, modeltest.Turn{Hang: true})
	p.userSettings(fmt.Sprintf("[providers.local]\nurl = %q\n[[rules]]\ndecision = 'allow'", server.URL))
	chat := p.start("chat", "--model", "local:m", "-m", "run it")
	p.await("cell")
	eventually(t, "the model is asked again", func() bool { return len(server.Requests()) == 2 })
	chat.signal(os.Interrupt)
	contains(t, chat.wait(1).output(), "stopped")
	lacks(t, chat.output(), "may still be running")
	p.json(0, "kernel", "list").is("kernels.0.state", "idle")
}
