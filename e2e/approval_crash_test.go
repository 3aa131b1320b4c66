//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

func TestAnApprovalFromBeforeACrashIsNotUsedAgain(t *testing.T) {
	const askForWrites = "[[rules]]\neffect = 'write'\ndecision = 'ask'"
	// Each way makes the same edit twice, and is killed as it waits for the first.
	ways := map[string]func(*project) func() *process{
		"a persona's command": func(p *project) func() *process {
			return func() *process { return p.persona().start("edit", "a.ipynb", "c0", "--source", "rate = 2") }
		},
		"a flow's cell": func(p *project) func() *process {
			p.userSettings(askForWrites)
			p.flowOf("f.anb", `{id: e, type: tool_call, config: {tool: edit, arguments: {path: a.ipynb, cell: c0, source: rate = 2}}}`)
			return func() *process { return p.start("flow", "run", "f.anb") }
		},
		"a chat": func(p *project) func() *process {
			edit := modeltest.Turn{Calls: []modeltest.Call{{Name: "notebook_edit", Input: `{"path": "a.ipynb", "cell_id": "c0", "new_source": "rate = 2"}`}}}
			p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.01") // so that its tools, which may outlive it, do not wait
			p.withModel("", edit, edit, modeltest.Turn{Text: "Done."})
			return func() *process { return p.start("chat", "my.chat", "-m", "Double it", "--json") }
		},
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.notebook("a.ipynb", "rate = 1")
			start := way(p)
			crashed := start()
			id := p.asked().text("id")
			crashed.signal(syscall.SIGKILL)
			crashed.wait(-1)
			p.run(0, "approvals", "allow", id)

			again := start()
			eventually(t, "it asks or ends", func() bool {
				return p.json(0, "approvals", "list").text("approvals.0.id") != "" || !alive(again.cmd.Process.Pid)
			})
			equal(t, p.sources("a.ipynb"), []string{"rate = 1"})
			p.run(0, "approvals", "allow", p.asked().text("id"))
			again.wait(0)
			equal(t, p.sources("a.ipynb"), []string{"rate = 2"})
		})
	}

	t.Run("another MCP session, and a late command", func(t *testing.T) {
		p := newProject(t)
		p.notebook("a.ipynb", "rate = 1")
		p.userSettings(askForWrites)
		edit := arguments{"path": "a.ipynb", "edit_mode": "insert", "new_source": "y = 2"}
		p.connect().ok("notebook_edit", edit)
		p.run(0, "approvals", "allow", p.asked().text("id"))
		contains(t, p.connect().ok("notebook_edit", edit).text, "waits for a person")

		command := []string{"edit", "a.ipynb", "c0", "--source", "rate = 2", "--json"}
		id := p.as("ann", 4, command...).json().text("approval.id")
		p.run(0, "approvals", "allow", id)
		check(t, os.Chtimes(filepath.Join(p.home, "approvals", id+".answer"), time.Time{}, time.Now().Add(-time.Hour)))
		p.as("ann", 4, command...)
		equal(t, p.sources("a.ipynb"), []string{"rate = 1"})
	})
}
