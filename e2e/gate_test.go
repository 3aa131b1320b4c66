//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// persona returns the project as a persona's shell and tools meet it.
func (p *project) persona() *project {
	pat := p.agent("pat")
	pat.setenv("NBKEEL_PERSONA=" + p.dir)
	return pat
}

// asked waits for the one approval that waits.
func (p *project) asked() (approval value) {
	p.t.Helper()
	eventually(p.t, "an approval waits", func() bool {
		approval = p.json(0, "approvals", "list").at("approvals.0")
		return approval.raw != nil
	})
	return approval
}

func (p *project) userSettings(text string) { p.write(filepath.Join(p.home, "settings.toml"), text) }

func TestPersonaIsAskedAboutEvenIfItDoesNotAsk(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 1", "print(rate)\nopen('out.txt', 'w').close()")
	p.run(0, "run", "a.ipynb")
	agent, replies := p.persona().connect(), make(chan string)
	try := func(tool string, args arguments, fails bool) value {
		go func() { replies <- agent.call(tool, args, fails).text }()
		return p.asked()
	}
	agent.ok("notebook_read", arguments{"path": "a.ipynb"})
	edit := arguments{"path": "a.ipynb", "cell_id": "c0", "new_source": "rate = 2"}

	asked := try("notebook_edit", edit, true).is("agent", "pat")
	contains(t, asked.text("follows"), "these go stale: cell 0 (c0) `", "cell 1 (c1)")
	contains(t, asked.text("shown"), "-rate = 1\n+rate = 2")
	p.persona().run(3, "approvals", "allow", asked.text("id"))
	p.run(0, "approvals", "deny", asked.text("id"), "--reason", "keep the rate")
	contains(t, <-replies, "keep the rate")
	equal(t, p.sources("a.ipynb")[0], "rate = 1")

	p.run(0, "approvals", "allow", try("notebook_edit", edit, false).text("id"), "--source", "rate = 3")
	contains(t, <-replies, "changed this call", "rate = 3")
	equal(t, p.sources("a.ipynb")[0], "rate = 3")

	asked = try("cells_run", arguments{"path": "a.ipynb", "stale": true}, false)
	contains(t, asked.text("shown"), "rate = 3", "print(rate)")
	contains(t, asked.text("follows"), "2 cells", "writing out.txt")
	p.run(0, "approvals", "allow", asked.text("id"), "--always")
	contains(t, <-replies, "ok: ran 2 cells")
	agent.ok("cells_run", arguments{"path": "a.ipynb"})

	// That grant is for runs alone, and can be taken back.
	asked = try("kernel_eval", arguments{"path": "a.ipynb", "code": "import shutil as s; s.rmtree('nothing')"}, true)
	contains(t, asked.text("follows"), "removing files")
	p.run(0, "approvals", "deny", asked.text("id"))
	<-replies
	p.run(0, "approvals", "revoke", p.json(0, "approvals", "list").text("grants.0.id"))
	p.run(0, "approvals", "deny", try("cells_run", arguments{"path": "a.ipynb"}, true).text("id"))
	<-replies
	contains(t, try("notebook_undo", arguments{"path": "a.ipynb"}, true).text("shown"), "take back the run by pat")
	p.run(0, "approvals", "deny", p.asked().text("id"))
	<-replies

	// What would fail anyway troubles nobody.
	agent.fails("notebook_edit", arguments{"path": "a.ipynb", "cell_id": "nope", "new_source": "x"})
	p.persona().run(3, "read", "../a.ipynb")

	// A kernel that a persona started does not make the person's commands in it the persona's.
	p.userSettings("[[rules]]\ntool = 'eval'\ndecision = 'allow'")
	p.notebook("b.ipynb", fmt.Sprintf("!'%s' approvals list", binary))
	p.persona().run(0, "eval", "b.ipynb", "1")
	contains(t, p.run(0, "run", "b.ipynb").output(), "nothing waits")
}

func TestApprovalOutlivesProcessesAndHoldsOnlyForWhatWasShown(t *testing.T) {
	p := newProject(t)
	p.userSettings("[[rules]]\neffect = 'write'\ndecision = 'ask'\n[[rules]]\neffect = 'execute'\ndecision = 'ask'")
	p.notebook("a.ipynb", "print('seen')", "y = 1")
	ask := func(args ...string) string {
		return p.as("ann", 4, append(args, "--json")...).json().text("approval.id")
	}
	insert := []string{"insert", "a.ipynb", "--after", "c0", "--source", "z = 1 # \x1b[2K\rhidden"}
	id := ask(insert...)
	equal(t, ask(insert...), id)
	lacks(t, p.run(0, "approvals", "list").output(), "\x1b", "\r")
	p.run(0, "approvals", "allow", id)
	p.run(3, "approvals", "deny", id)
	p.as("bob", 4, insert...)
	p.run(0, "edit", "a.ipynb", "c1", "--source", "y = 2") // which is not what was shown
	p.as("ann", 0, insert...)
	p.as("ann", 4, insert...)

	const key = "sk-4f9a81c7e2d05b36"
	p.piped([]string{key}, "secret", "set", "KEY").wait(0)
	typed := []string{"edit", "a.ipynb", "c1", "--source", "y = '" + key + "'"}
	id = ask(typed...)
	lacks(t, p.read(filepath.Join(p.home, "approvals", id+".json")), key)
	p.run(2, "approvals", "allow", id, "--source", "y = '[redacted KEY]'")
	p.run(0, "approvals", "allow", id)
	p.as("ann", 0, typed...)
	contains(t, p.sources("a.ipynb")[2], key)

	p.run(0, "approvals", "allow", ask("run", "a.ipynb", "c0"))
	p.run(0, "edit", "a.ipynb", "c0", "--source", "print('unseen')")
	contains(t, p.as("ann", 4, "run", "a.ipynb", "c0", "--json").json().text("approval.shown"), "unseen")

	// The code changes while the approved run waits for the kernel.
	p.run(0, "approvals", "allow", ask("run", "a.ipynb", "c0", "--detach"))
	busy := p.start("eval", "a.ipynb", hold("eval"))
	p.await("eval")
	job := p.as("ann", 4, "run", "a.ipynb", "c0", "--detach", "--json").json().text("job")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "print('slipped in')")
	p.release("eval")
	busy.wait(0)
	contains(t, p.run(3, "wait", job).output(), "has changed since this was approved")
	equal(t, p.printed("a.ipynb", 0), "")
}

func TestClonedSettingsOnlyTightenUntilTrusted(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.notebook("private/b.ipynb", "secret")
	const rules = "[[rules]]\npath = 'private'\ndecision = 'deny'\n[[rules]]\neffect = 'write'\ndecision = 'allow'\n"
	p.write("nbkeel.toml", rules)
	contains(t, p.as("ann", 3, "read", "private/b.ipynb").output(), "a rule in the settings denies")
	p.as("ann", 3, "search", "secret")
	p.as("ann", 3, "diff", "a.ipynb", "private/b.ipynb")
	p.run(0, "read", "private/b.ipynb")
	asksFirst := func() {
		t.Helper()
		edit := p.persona().start("insert", "a.ipynb", "--source", "y")
		p.run(0, "approvals", "deny", p.asked().text("id"))
		edit.wait(3)
	}
	asksFirst()
	p.persona().run(3, "trust", "--yes")
	contains(t, p.run(3, "trust").output(), `"decision": "allow"`)
	p.run(0, "trust", "--yes")
	p.persona().run(0, "insert", "a.ipynb", "--source", "y")

	p.userSettings("[[rules]]\nagent = 'pat'\ntool = 'delete'\ndecision = 'deny'")
	p.persona().run(3, "delete", "a.ipynb", "c0")
	p.persona().connect().fails("notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "delete", "cell_id": "c0"})
	p.persona().connect().fails("notebook_edit", arguments{
		"path": "new.ipynb", "action": "new", "edits": []arguments{{"new_source": "1"}, {"edit_mode": "delete", "cell_index": 0}},
	})
	equal(t, p.exists("new.ipynb"), false)
	p.write("nbkeel.toml", rules+"[[rules]]\ndecision = 'allow'\n")
	asksFirst()
	p.userSettings("[[rules]]\ndecision = 'maybe'")
	contains(t, p.as("ann", 2, "read", "a.ipynb").output(), "rule 1: decision must be")
}

func TestTrustSaysWhatTheSettingsWouldDo(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "unsandboxed_scripts = true\nservices.crm.url = 'http://127.0.0.1:1'\ncluster.keep_days = 1")
	shown := p.run(3, "trust").output()
	contains(t, shown, "call the services crm", "with all your rights", "where flows are stored", `"keep_days": 1`)
	lacks(t, shown, "personas", "without asking")
}

func TestRulesMakeAHostAskItsUser(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.1\n[[rules]]\neffect = 'write'\ndecision = 'ask'")
	var shown []string
	answer := &mcp.ElicitResult{Action: "accept", Content: map[string]any{"reason": "not now"}}
	connect := func(p *project) agent {
		client := mcp.NewClient(&mcp.Implementation{Name: "host"}, &mcp.ClientOptions{
			ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				shown = append(shown, r.Params.Message)
				return answer, nil
			},
		})
		session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: p.command("mcp")}, nil)
		check(t, err)
		t.Cleanup(func() { _ = session.Close() })
		return agent{session, t}
	}
	host, edit := connect(p), arguments{"path": "a.ipynb", "edit_mode": "insert", "new_source": "y = 2"}
	contains(t, host.fails("notebook_edit", edit).text, "not now")
	answer = &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}
	host.ok("notebook_edit", edit)
	contains(t, shown[1], "+y = 2")

	// A persona would be answering for itself, and a host that can't ask leaves it to the terminal.
	contains(t, connect(p.persona()).ok("notebook_edit", edit).text, "waits for a person")
	contains(t, p.connect().ok("notebook_edit", edit).text, "nbkeel approvals allow")
	equal(t, len(shown), 2)
	equal(t, p.sources("a.ipynb"), []string{"x = 1", "y = 2"})
}

func TestAHostThatFailsToAskLeavesItToTheTerminal(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.1\n[[rules]]\neffect = 'write'\ndecision = 'ask'")
	client := mcp.NewClient(&mcp.Implementation{Name: "host"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return nil, errors.New("there is no terminal")
		},
	})
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: p.command("mcp")}, &mcp.ClientSessionOptions{ProtocolVersion: "2025-06-18"})
	check(t, err)
	defer session.Close()
	said := agent{session, t}.ok("notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "insert", "new_source": "y = 2"}).text
	contains(t, said, "nbkeel approvals allow", "had nobody to ask")
}
