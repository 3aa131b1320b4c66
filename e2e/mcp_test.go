//go:build unix

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments = map[string]any

// An agent is an MCP client of `nbkeel mcp`.
type agent struct {
	*mcp.ClientSession
	t testing.TB
}

// A reply is what a tool returned.
type reply struct {
	text     string
	pictures []*mcp.ImageContent
}

func (p *project) connect(args ...string) agent {
	p.t.Helper()
	return p.connectTo(p.command(append([]string{"mcp"}, args...)...))
}

func (p *project) connectTo(server *exec.Cmd) agent {
	p.t.Helper()
	transport := &mcp.CommandTransport{Command: server}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(context.Background(), transport, nil)
	check(p.t, err)
	p.t.Cleanup(func() { _ = session.Close() })
	return agent{session, p.t}
}

func (a agent) ok(tool string, args arguments) reply {
	a.t.Helper()
	return a.call(tool, args, false)
}

func (a agent) fails(tool string, args arguments) reply {
	a.t.Helper()
	return a.call(tool, args, true)
}

func (a agent) call(tool string, args arguments, isError bool) (r reply) {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	check(a.t, err)
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			r.text += content.Text
		case *mcp.ImageContent:
			r.pictures = append(r.pictures, content)
		}
	}
	if result.IsError != isError || result.StructuredContent != nil || len(r.text) > budget {
		a.t.Errorf("%s(%.200v): error %t, structured content %t, %d bytes:\n%.2000s",
			tool, args, result.IsError, result.StructuredContent != nil, len(r.text), r.text)
	}
	return r
}

func jobIn(t testing.TB, text string) string {
	t.Helper()
	match := regexp.MustCompile(`kernel_wait\(job="(\w+)"`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no job is named in:\n%.2000s", text)
	}
	return match[1]
}

func TestToolsAreListedWithAnnotations(t *testing.T) {
	agent := newProject(t).connect()
	contains(t, agent.InitializeResult().Instructions, "notebook_read", "notebook_verify", "fresh")
	readOnly := map[string]bool{}
	for tool, err := range agent.Tools(t.Context(), nil) {
		check(t, err)
		hints := tool.Annotations
		if readOnly[tool.Name] = hints.ReadOnlyHint; hints.DestructiveHint == nil || hints.OpenWorldHint == nil {
			t.Errorf("%s leaves a hint to the host's default", tool.Name)
		}
		if n := len(tool.Description); n == 0 || n > 2000 {
			t.Errorf("the description of %s has %d bytes", tool.Name, n)
		}
		value{t, tool.InputSchema}.is("type", "object").is("properties.all", "")
	}
	for name, want := range map[string]bool{
		"notebook_read": true, "notebook_search": true, "kernel_wait": true,
		"notebook_edit": false, "notebook_verify": false, "cells_run": false, "kernel_eval": false, "kernel_control": false,
	} {
		if got, listed := readOnly[name]; !listed || got != want {
			t.Errorf("%s: listed %t, read-only %t", name, listed, got)
		}
	}
}

func TestAgentReadsEditsRunsAndVerifies(t *testing.T) {
	p := newProject(t)
	agent, path := p.connect(), "sub/a.ipynb"
	agent.ok("notebook_edit", arguments{"path": path, "action": "new"})
	agent.ok("notebook_edit", arguments{"path": path, "edits": []arguments{
		{"edit_mode": "insert", "new_source": "rate = 20\nprint('tax', rate)"},
		{"edit_mode": "insert", "cell_index": -1, "cell_type": "markdown", "new_source": "# Tax"},
	}})
	contains(t, agent.ok("cells_run", arguments{"path": path}).text, "tax 20", "fresh")
	agent.ok("notebook_edit", arguments{"path": path, "cell_index": json.Number("1.0"), "old_source": "20", "new_source": "25"})
	contains(t, agent.ok("notebook_read", arguments{"path": path}).text, "# Tax", "stale")
	contains(t, agent.ok("notebook_edit", arguments{"path": path, "action": "read", "cell_index": 1}).text, "rate = 25", "tax 20", "stale")
	contains(t, agent.ok("notebook_search", arguments{"pattern": "tax 2"}).text, path, "stale output")
	contains(t, agent.ok("notebook_verify", arguments{"path": path}).text, "differs", `"tax 20" → "tax 25"`)
	contains(t, agent.ok("cells_run", arguments{"path": path, "cells": []any{json.Number("1.0")}}).text, "tax 25")
	contains(t, agent.ok("notebook_verify", arguments{"path": path}).text, "reproduced")

	contains(t, agent.fails("kernel_eval", arguments{"path": path, "code": "rate / 0"}).text, "ZeroDivisionError")
	contains(t, agent.ok("kernel_control", arguments{"path": path, "action": "vars"}).text, "rate: int = 25")
	contains(t, agent.ok("kernel_control", arguments{"action": "list"}).text, path)
	equal(t, p.eval(path, "print(rate)"), "25") // the command line shares the kernel
	agent.ok("kernel_control", arguments{"path": path, "action": "restart"})
	agent.fails("kernel_eval", arguments{"path": path, "code": "rate"})
	agent.ok("kernel_control", arguments{"path": path, "action": "stop"})
	p.json(0, "kernel", "list").is("kernels", "[]")
}

func TestToolsReturnPicturesAsImages(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", plot)
	p.notebookOf("big.ipynb", cellShowing("big", arguments{"image/png": noise(t, 1700)}))
	agent := p.connect()
	for _, r := range []reply{
		agent.ok("cells_run", arguments{"path": "a.ipynb"}),
		agent.ok("kernel_eval", arguments{"path": "a.ipynb", "code": plot}),
		agent.ok("notebook_read", arguments{"path": "a.ipynb", "cells": []string{"c0"}}),
		agent.ok("notebook_read", arguments{"path": "big.ipynb", "full": true}),
	} {
		if lacks(t, r.text, "iVBOR", p.home); len(r.pictures) != 1 {
			t.Fatalf("%d pictures came with:\n%s", len(r.pictures), r.text)
		}
		config, format, err := image.DecodeConfig(bytes.NewReader(r.pictures[0].Data))
		check(t, err)
		if equal(t, r.pictures[0].MIMEType, "image/"+format); config.Width > 1568 || len(r.pictures[0].Data) > 1<<20 {
			t.Errorf("the picture is %d wide, in %d bytes", config.Width, len(r.pictures[0].Data))
		}
	}
}

func TestLongResultsStayInTheBudgetAndCanBePaged(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "for i in range(10_000): print('line', i)", "raise ValueError('x' * 100_000)")
	agent := p.connect()
	first := agent.fails("cells_run", arguments{"path": "a.ipynb"}).text
	contains(t, first, "line 0\n", "line 9999\n", "left out", "ValueError")
	job := jobIn(t, agent.ok("kernel_eval", arguments{"path": "a.ipynb", "code": "for i in range(10_000): print('line', i)"}).text)
	for tool, args := range map[string]arguments{"notebook_read": {"path": "a.ipynb", "cells": []string{"c0"}}, "kernel_wait": {"job": job}} {
		lines := 0
		for page, more := 1, true; more; page++ {
			args["page"] = page
			text := agent.ok(tool, args).text
			lines, more = lines+strings.Count("\n"+text, "\nline "), strings.Contains(text, fmt.Sprint("page=", page+1))
		}
		equal(t, lines, 10_000)
	}
	agent.fails("notebook_read", arguments{"path": "a.ipynb", "cells": []string{strings.Repeat("x", 100_000)}})
}

func TestManyVariablesCanBePaged(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "limits.result_tokens = 500")
	p.notebook("a.ipynb")
	p.eval("a.ipynb", "globals().update({f'value_{i:03}': i for i in range(300)})")
	agent := p.connect()
	job := jobIn(t, agent.ok("kernel_control", arguments{"path": "a.ipynb", "action": "vars"}).text)
	contains(t, agent.ok("kernel_wait", arguments{"job": job, "page": 2}).text, "value_", "page 2 of")
}

func TestToolPathsStayInsideTheRoot(t *testing.T) {
	p := newProject(t)
	p.notebook("root/a.ipynb", "1")
	p.notebook("outside/b.ipynb", "private")
	before := p.read("outside/b.ipynb")
	for link, target := range map[string]string{"file.ipynb": "../outside/b.ipynb", "folder": "../outside", "dangling.ipynb": "../outside/new.ipynb"} {
		check(t, os.Symlink(target, p.path("root/"+link)))
	}
	agent := p.connect("--root", "root")
	for _, path := range []string{"../outside/b.ipynb", p.path("outside/b.ipynb"), "file.ipynb", "folder/b.ipynb", "folder/new.ipynb", "dangling.ipynb"} {
		for _, r := range []reply{
			agent.fails("notebook_read", arguments{"path": path}),
			agent.fails("notebook_search", arguments{"pattern": "private", "paths": []string{path}}),
			agent.fails("notebook_edit", arguments{"path": path, "edit_mode": "delete", "cell_index": 0}),
			agent.fails("notebook_edit", arguments{"path": path, "action": "new"}),
			agent.fails("notebook_verify", arguments{"path": path}),
			agent.fails("cells_run", arguments{"path": "a.ipynb", "output": path}),
			agent.fails("kernel_eval", arguments{"path": path, "code": "1"}),
			agent.fails("kernel_control", arguments{"path": path, "action": "stop"}),
		} {
			contains(t, r.text, "outside the workspace")
		}
	}
	contains(t, agent.ok("notebook_search", arguments{"pattern": "private"}).text, "no match")
	equal(t, p.read("outside/b.ipynb"), before)
	equal(t, p.exists("outside/new.ipynb"), false)

	job := p.json(4, "eval", "outside/b.ipynb", "1", "--detach").text("job")
	p.run(0, "wait", job)
	agent.fails("kernel_wait", arguments{"job": job})
	lacks(t, agent.ok("kernel_control", arguments{"action": "list"}).text, "b.ipynb")
}

func TestBadArgumentsAreExplained(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "1")
	before, agent := p.read("a.ipynb"), p.connect()
	for _, c := range []struct {
		tool string
		args arguments
		want string
	}{
		{"notebook_read", arguments{"path": "b.ipynb"}, `notebook_edit(action="new")`},
		{"notebook_edit", arguments{"path": "c.ipynb", "action": "new", "cell_type": "sql", "new_source": "x"}, "c.ipynb was made, and is empty"},
		{"notebook_edit", arguments{"path": "a.ipynb", "cells": []int{0}, "new_source": "x"}, "replace takes no cells"},
		{"notebook_read", nil, "path is missing"},
		{"notebook_read", arguments{"path": 3}, "give it as a string"},
		{"notebook_read", arguments{"notebook": "a.ipynb"}, "the arguments are cells, full, page, path"},
		{"notebook_read", arguments{"path": "a.ipynb", "cells": "c0"}, "give it as a list"},
		{"notebook_read", arguments{"path": "a.ipynb", "all": true}, "only for the command line"},
		{"notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "append", "new_source": "x"}, "use replace, insert"},
		{"notebook_edit", arguments{"path": "a.ipynb", "action": "delete", "cell_index": 0}, "use edit_mode"},
		{"notebook_edit", arguments{"path": "a.ipynb", "new_source": "x"}, "needs a cell"},
		{"notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "insert", "new_source": "x", "cell_type": "sql"}, "sql"},
		{"notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "convert", "cell_index": 0}, "type"},
		{"notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c0", "new_source": "x", "if_rev": "0"}, "conflict"},
		{"notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c0", "cell_index": 1, "new_source": "x"}, "conflict"},
		{"cells_run", arguments{"path": "a.ipynb", "python": "absent/python"}, "absent/python"},
		{"cells_run", arguments{"path": "a.ipynb", "timeout": -1}, "length of time"},
		{"kernel_control", arguments{"path": "a.ipynb", "action": "pause"}, "use vars, error, list"},
		{"kernel_control", arguments{"action": "stop"}, "path is missing"},
		{"kernel_wait", arguments{"job": "j0"}, "no job"},
	} {
		contains(t, agent.fails(c.tool, c.args).text, c.want)
	}
	equal(t, p.read("a.ipynb"), before)
}

func TestCancelledToolCallInterruptsTheCell(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print('so far')\n"+hold("cell"))
	agent := p.connect()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = agent.CallTool(ctx, &mcp.CallToolParams{Name: "cells_run", Arguments: arguments{"path": "a.ipynb"}})
	}()
	p.await("cell")
	cancel()
	contains(t, agent.ok("kernel_eval", arguments{"path": "a.ipynb", "code": "'free again'"}).text, "free again")
	contains(t, p.printed("a.ipynb", 0), "so far\n") // IPython may add text of its own, by where the interrupt lands
}

func TestOfficialPythonClient(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("a.ipynb", "print(6 * 9)", plot)
	seen := p.python(filepath.Join(repo, "e2e", "testdata", "mcp_client.py"), binary).json()
	contains(t, seen.text("instructions"), "notebook_read")
	contains(t, seen.text("tools"), "cells_run")
	seen.is("edit.error", "false").is("run.pictures", "image/png").is("missing.error", "true")
	contains(t, seen.text("run.text"), "42")
	contains(t, seen.text("verify.text"), "reproduced")
	contains(t, seen.text("progress"), "cell 1")
}
