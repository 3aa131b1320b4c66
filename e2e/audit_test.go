//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogHasEachDecisionAndShowsAChange(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.notebook("private.ipynb", "y = 1")
	p.write("nbkeel.toml", "[[rules]]\npath = 'private.ipynb'\ndecision = 'deny'")
	p.run(0, "read", "a.ipynb")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "x = 2 # \x1b[2K")
	p.as("ann", 0, "read", "a.ipynb")
	p.as("ann", 3, "read", "private.ipynb")
	p.persona().run(3, "read", "../outside.ipynb")
	denied := p.persona().start("delete", "a.ipynb", "c0")
	request := p.asked().text("id")
	p.run(0, "approvals", "deny", request, "--reason", "x is needed")
	denied.wait(3)
	p.json(0, "log", "--op", "approvals deny").is("records.0.text", "denied pat to edit a.ipynb: id="+request+" reason=x is needed")

	pat := p.json(0, "log", "--agent", "pat").is("total_cost", "").at("records")
	equal(t, pat.each("decision"), []string{"denied", "denied"})
	contains(t, pat.text("0.error"), "x is needed")
	if pat.text("0.by") == "" {
		t.Error("a denial doesn't say whose it is")
	}
	equal(t, p.json(0, "log", "a.ipynb").at("records").each("op"), []string{"delete", "read", "edit"})
	p.json(0, "log", "a.ipynb").is("records.2.action", p.json(0, "history", "a.ipynb").text("actions.0.id"))
	p.json(0, "log", "--until", "1d").is("records", "[]")
	p.run(2, "log", "--since", "soon")
	text := p.run(0, "log", "--since", "1d").output()
	contains(t, text, "ann read private.ipynb: denied", "a rule in the settings", "source=x = 2")
	lacks(t, text, "\x1b", "$")

	file := p.json(0, "log").text("file")
	equal(t, p.run(0, "log", "--export").output(), p.read(file))
	contains(t, p.run(0, "log", "--verify").output(), "the chain holds: 6 records")
	p.write(file, strings.Replace(p.read(file), `"ann"`, `"bob"`, 1))
	contains(t, p.run(1, "log", "--verify").output(), "record 2, on line 2, was altered")
	p.as("ann", 3, "log")

	check(t, os.RemoveAll(filepath.Dir(file)))
	p.write(filepath.Dir(file), "")
	contains(t, p.run(0, "edit", "a.ipynb", "c0", "--source", "x = 3").stderr.String(), "warning: this is not in the audit log")
}

func TestAuditLogNamesARunAndTheAnswerAtItsGate(t *testing.T) {
	p := newProject(t)
	p.flowOf("a.anb", `{id: ok, type: checkpoint}`)
	run := p.agent("ann").json(4, "flow", "run", "a.anb").text("run_id")
	contains(t, p.run(0, "review").output(), "also done:", run+": paused")
	p.run(0, "flow", "gate", run, "ok", "edit", "--data", "12345678901234567890")
	p.json(0, "log", "--op", "flow gate").is("records.0.text", "run_id="+run+" cell=ok action=edit data=12345678901234567890 → "+run+": completed")
}

func TestReviewShowsATurnAndUndoesJustThat(t *testing.T) {
	p := newProject(t)
	const plot = "from IPython.display import SVG\nSVG(f'<svg xmlns=\"http://www.w3.org/2000/svg\"><rect width=\"{rate}\"/></svg>')"
	p.notebook("a.ipynb", "rate = 10", "print('total', rate * 12)", plot, "mine = 1")
	p.notebook("sub/b.ipynb", "note = 1")
	p.run(0, "run", "a.ipynb")
	p.json(0, "review").is("status", "none")
	agent := p.connect()
	agent.ok("notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c0", "new_source": "rate = 11"})
	p.run(0, "edit", "a.ipynb", "c3", "--source", "mine = 2")
	agent.ok("notebook_edit", arguments{"path": "sub/b.ipynb", "edit_mode": "delete", "cell_id": "c0"})
	agent.ok("cells_run", arguments{"path": "a.ipynb", "cells": []string{"c0", "c1", "c2"}})
	agent.ok("kernel_eval", arguments{"path": "a.ipynb", "code": "scratch = 1; open('out.txt', 'w').close()"})
	agent.ok("notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "insert", "new_source": "second_thoughts"})
	agent.ok("notebook_undo", arguments{"path": "a.ipynb"})

	text := p.run(0, "review", "sub/b.ipynb").output()
	contains(t, text, "-rate = 10\n+rate = 11", "120", "132", "[old ", "[new ", "-note = 1", "scratch = 1",
		"writing out.txt", "spent: unknown", "has not been verified")
	lacks(t, text, "mine", "second_thoughts")
	p.as("test", 3, "review", "--keep")

	p.json(0, "review", "--undo").is("status", "undone")
	equal(t, p.sources("a.ipynb"), []string{"rate = 10", "print('total', rate * 12)", plot, "mine = 2"})
	equal(t, p.sources("sub/b.ipynb"), []string{"note = 1"})
	equal(t, p.printed("a.ipynb", 1), "total 120\n")
	contains(t, p.run(0, "eval", "a.ipynb", "rate, 'scratch' in dir()").output(), "(10, False)")
	p.run(2, "review", "--undo")
	p.run(0, "redo", "sub/b.ipynb")
	equal(t, len(p.sources("sub/b.ipynb")), 0)

	// The kernel can't go back without losing what a person has run since.
	agent.ok("kernel_eval", arguments{"path": "a.ipynb", "code": "theirs = 1"})
	p.run(0, "eval", "a.ipynb", "ours = 1")
	contains(t, p.run(3, "review", "--undo").output(), "going back loses", "ours")
	p.json(0, "review", "--undo", "--file-only").is("status", "undone")
	contains(t, p.run(0, "eval", "a.ipynb", "ours + 41").output(), "42")
}

func TestReviewKeepsWhatWasShownAndUndoesNothingInAConflict(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.notebook("b.ipynb", "y = 1")
	p.as("bob", 0, "insert", "b.ipynb", "--source", "bobs = 1")
	p.as("ann", 0, "edit", "a.ipynb", "c0", "--source", "x = 2")
	shown := p.json(0, "review").is("agent", "ann").is("others", "bob").text("turn")
	p.as("ann", 0, "edit", "a.ipynb", "c0", "--source", "x = 3")
	p.as("ann", 0, "edit", "b.ipynb", "c0", "--source", "y = 3")
	p.json(0, "review", "--turn", shown, "--keep").is("status", "kept")

	p.json(0, "review", "--agent", "bob", "--verify").is("notebooks.0.verdict", "reproduced")
	p.json(0, "review").is("notebooks.0.verdict", "").is("notebooks.1.verdict", "reproduced")
	p.run(0, "edit", "b.ipynb", "c0", "--source", "y = 4")
	text := p.run(0, "review").output()
	contains(t, text, "-x = 2\n+x = 3", "-y = 1\n+y = 3", "can't be undone", "changed since the last verify")
	lacks(t, text, "y = 4", "bobs")
	p.run(3, "review", "--undo")
	equal(t, p.sources("a.ipynb"), []string{"x = 3"})
	p.run(0, "undo", "b.ipynb")
	p.run(0, "review", "--undo")
	equal(t, p.sources("a.ipynb"), []string{"x = 2"})
	equal(t, p.sources("b.ipynb"), []string{"y = 1", "bobs = 1"})
	p.json(0, "review").is("agent", "bob")
}

func TestReviewAsksAtATerminal(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.as("ann", 0, "edit", "a.ipynb", "c0", "--source", "x = 2")
	for _, c := range [][2]string{{"", "x = 2"}, {"u", "x = 1"}} {
		typist := p.program(python, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", binary, "review")
		typist.Stdin = strings.NewReader(c[0] + "\n")
		contains(t, p.launch(typist).wait(0).output(), "+x = 2", "[k]eep, [u]ndo")
		equal(t, p.sources("a.ipynb"), []string{c[1]})
	}
}

func TestRecallFindsAFixAndHidesWhatARuleDenies(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "[[rules]]\npath = 'private'\ndecision = 'deny'")
	p.notebook("a.ipynb", "prices = {'tea': 3}", "print(prices['Tea'])", "obsolete_helper = 1")
	p.notebook("private/b.ipynb", "salaries = prices")
	p.run(0, "edit", "private/b.ipynb", "c0", "--source", "bonuses = prices")
	job := p.as("ann", 4, "run", "a.ipynb", "--detach", "--json").json().text("job")
	p.run(1, "wait", job)
	p.json(0, "log").is("records.0.result", "failed").is("records.0.cells.1.code", "print(prices['Tea'])")
	contains(t, p.run(0, "recall", "KeyError").output(), "no fix is recorded")
	p.as("ann", 0, "edit", "a.ipynb", "c1", "--old", "Tea", "--new", "tea")
	p.as("ann", 0, "delete", "a.ipynb", "c2")
	p.as("ann", 0, "run", "a.ipynb", "c1")

	agent := p.connect()
	contains(t, agent.ok("notebook_history", arguments{"query": "KeyError"}).text, "KeyError: 'Tea'", "by ann", "+print(prices['tea'])")
	p.json(0, "recall", "obsolete").is("found", "1").is("hits.0.kind", "earlier").is("hits.0.cell", "c2")
	contains(t, p.run(0, "recall", "prices").output(), "salaries", "bonuses")
	check(t, os.RemoveAll(p.path("private")))
	contains(t, p.run(0, "recall", "prices").output(), "salaries", "bonuses")
	lacks(t, agent.ok("notebook_history", arguments{"query": "prices salaries bonuses"}).text, "private", "salaries", "bonuses")

	var many []string
	for i := range 300 {
		many = append(many, fmt.Sprint("filler = ", i, strings.Repeat(" + 1", 200)))
	}
	p.notebook("many.ipynb", many...)
	contains(t, agent.ok("notebook_history", arguments{"query": "filler", "limit": 300}).text, "[page 1 of")
}
