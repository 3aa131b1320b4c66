//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

func (p *project) sources(name string) []string { return p.stored(name).at("cells").each("source") }

// as runs nbkeel as a named agent.
func (p *project) as(agent string, status int, args ...string) *process {
	p.t.Helper()
	return p.agent(agent).run(status, args...)
}

func TestOldIndexReachesTheIntendedCellOrConflicts(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "a = 1", "b = 2", "c = 3", "d = 4")
	agent := p.connect()
	edit := func(index int, source string) arguments {
		return arguments{"path": "a.ipynb", "cell_index": index, "new_source": source}
	}
	agent.ok("notebook_read", arguments{"path": "a.ipynb"})
	p.run(0, "insert", "a.ipynb", "--after", "c0", "--source", "new = 0")
	contains(t, agent.ok("notebook_edit", edit(2, "c = 30")).text, "index 2 meant what is now cell 3 (c2)")
	equal(t, p.sources("a.ipynb"), []string{"a = 1", "new = 0", "b = 2", "c = 30", "d = 4"})

	// It has now been told two orders, so an index could be from either.
	agent.ok("notebook_edit", edit(0, "a = 10"))
	contains(t, agent.fails("notebook_edit", edit(3, "d = 40")).text, "conflict", "c = 30")
	agent.ok("notebook_read", arguments{"path": "a.ipynb"})
	agent.ok("notebook_edit", edit(4, "d = 40"))

	// Its own changes shift indexes in a way that it knows.
	agent.ok("notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "delete", "cell_index": 1})
	agent.ok("notebook_edit", edit(1, "b = 20"))
	equal(t, p.sources("a.ipynb"), []string{"a = 10", "b = 20", "c = 30", "d = 40"})

	p.run(0, "delete", "a.ipynb", "c1")
	contains(t, agent.fails("notebook_edit", edit(1, "b = 200")).text, "conflict", "c = 30")
	equal(t, p.sources("a.ipynb"), []string{"a = 10", "c = 30", "d = 40"})
}

func TestEditsToOneCellNeverOverwriteSilently(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "a = 1\nb = 2", "c = 3")
	ann, bob := p.connect(), p.connect()
	for _, agent := range []agent{ann, bob} {
		agent.ok("notebook_read", arguments{"path": "a.ipynb", "cells": []string{"c0", "c1"}})
	}
	replace := func(id, source string) arguments {
		return arguments{"path": "a.ipynb", "cell_id": id, "new_source": source}
	}
	ann.ok("notebook_edit", replace("c0", "a = 10\nb = 2"))
	bob.ok("notebook_edit", replace("c1", "c = 30"))
	bob.ok("notebook_read", arguments{"path": "a.ipynb"}) // an outline does not show the change
	contains(t, bob.fails("notebook_edit", replace("c0", "a = 1\nb = 20")).text, "someone else has changed", "a = 10")
	bob.ok("notebook_edit", replace("c0", "a = 10\nb = 20"))
	ann.fails("notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c1", "edit_mode": "delete"})

	// The two have one client's name, and still each takes back only its own work, line by line.
	contains(t, p.run(0, "history", "a.ipynb").output(), "by test:", "by test-2:")
	ann.ok("notebook_undo", arguments{"path": "a.ipynb"})
	equal(t, p.sources("a.ipynb"), []string{"a = 1\nb = 20", "c = 30"})

	contains(t, p.as("cat", 0, "edit", "a.ipynb", "c1", "--source", "c = 0").stderr.String(), "replaces text that test-2 wrote")
	p.as("dan", 0, "edit", "a.ipynb", "c1", "--old", "0", "--new", "1")
	contains(t, p.as("cat", 3, "edit", "a.ipynb", "c1", "--source", "c = 2").output(), "c = 1")

	// An earlier edit of the same batch does not stand for having read the cell.
	contains(t, bob.fails("notebook_edit", arguments{"path": "a.ipynb", "edits": []arguments{
		{"cell_id": "c1", "edit_mode": "convert", "cell_type": "markdown"}, {"cell_id": "c1", "new_source": "text"},
	}}).text, "someone else has changed", "c = 1")
}

func TestOwnEditsDuringOwnRunAreNoConflict(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", hold("cell"), "b = 1")
	p.as("ann", 0, "read", "a.ipynb")
	job := p.as("ann", 4, "run", "a.ipynb", "c0", "--detach", "--json").json().text("job")
	p.await("cell")
	p.as("ann", 0, "edit", "a.ipynb", "c1", "--source", "b = 2")
	p.as("ann", 0, "insert", "a.ipynb", "--after", "c0", "--source", "a = 1")
	p.release("cell")
	p.run(0, "wait", job)
	p.as("ann", 0, "edit", "a.ipynb", "2", "--source", "b = 3")
	equal(t, p.sources("a.ipynb")[1:], []string{"a = 1", "b = 3"})
}

func TestDeletedTwinWithNoIDComesBack(t *testing.T) {
	p := newProject(t)
	var cells []any
	for _, source := range []string{"twin", "a", "twin", "b"} {
		cells = append(cells, map[string]any{"cell_type": "markdown", "metadata": map[string]any{}, "source": source})
	}
	p.notebookOf("a.ipynb", cells...)
	old, left := p.read("a.ipynb"), []string{"a", "twin", "b"}
	p.as("ann", 0, "delete", "a.ipynb", "0")
	p.write("a.ipynb", p.read("a.ipynb")+"\n")
	lacks(t, p.as("ann", 0, "read", "a.ipynb", "1").output(), "dropped")
	p.as("ann", 0, "undo", "a.ipynb")
	equal(t, p.sources("a.ipynb"), []string{"twin", "a", "twin", "b"})
	p.as("ann", 0, "redo", "a.ipynb")
	equal(t, p.sources("a.ipynb"), left)
	p.write("a.ipynb", old)
	p.run(0, "recover", "a.ipynb")
	equal(t, p.sources("a.ipynb"), left)
}

func TestTwoAgentsTwoNotebooksOneServer(t *testing.T) {
	p := newProject(t)
	agent, done := p.connect(), make(chan bool)
	for _, name := range []string{"a", "b"} {
		p.notebook(name+".ipynb", name)
		go func() {
			defer func() { done <- true }()
			for i := range 10 {
				agent.ok("notebook_read", arguments{"path": name + ".ipynb"})
				agent.ok("notebook_edit", arguments{"path": name + ".ipynb", "edit_mode": "insert", "cell_index": i, "new_source": name})
			}
		}()
	}
	<-done
	<-done
	for _, name := range []string{"a", "b"} {
		equal(t, strings.Join(p.sources(name+".ipynb"), ""), strings.Repeat(name, 11))
	}
}

func TestSaveFromAnOldCopyIsNoticedAndRecovered(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "a = 1\n\nb = 2", "print(a)", "junk = 0", "mine = 1", "rate = 1")
	old := p.read("a.ipynb")
	p.as("ann", 0, "edit", "a.ipynb", "c0", "--old", "a = 1", "--new", "a = 10")
	p.as("ann", 0, "delete", "a.ipynb", "c2")
	p.as("ann", 0, "insert", "a.ipynb", "--after", "c1", "--source", "print('new')")
	p.as("ann", 0, "move", "a.ipynb", "c4", "--after", "c0")
	p.as("ann", 0, "run", "a.ipynb")
	p.write("a.ipynb", strings.NewReplacer("b = 2", "b = 20", "mine = 1", "mine = 2").Replace(old))

	contains(t, p.json(0, "status", "a.ipynb").text("warnings"), "dropped the work of ann", "nbkeel recover a.ipynb")
	contains(t, p.as("bob", 0, "insert", "a.ipynb", "--source", "last = 0").stderr.String(), "dropped the work of ann")
	lacks(t, p.as("bob", 0, "read", "a.ipynb").output(), "dropped")
	contains(t, p.as("ann", 0, "read", "a.ipynb").output(), "dropped the work of ann")

	p.run(0, "recover", "a.ipynb")
	equal(t, p.sources("a.ipynb"), []string{"a = 10\n\nb = 20", "rate = 1", "print(a)", "print('new')", "mine = 2", "last = 0"})
	equal(t, p.printed("a.ipynb", 2)+p.printed("a.ipynb", 3), "10\nnew\n")
	status := p.json(0, "status", "a.ipynb").is("warnings", "")
	equal(t, status.at("cells").each("state"), []string{"stale", "fresh", "stale", "fresh", "stale", "unrun"})
	p.run(2, "recover", "a.ipynb")
}

func TestRecoverMarksLinesThatBothChanged(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 0.1", "x = 1")
	old := p.read("a.ipynb")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "rate = 0.2")
	p.run(0, "edit", "a.ipynb", "c1", "--source", "x = 2")
	p.write("a.ipynb", strings.Replace(old, "0.1", "0.15", 1))
	p.json(1, "recover", "a.ipynb").is("conflicts", "c0")
	contains(t, p.sources("a.ipynb")[0], "<<<<<<<", "rate = 0.15", "rate = 0.2")
	equal(t, p.sources("a.ipynb")[1], "x = 2")
}

func TestSaveFromAReloadedCopyIsNoLoss(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "a = 1", "b = 2")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "a = 10")
	p.run(0, "edit", "a.ipynb", "c1", "--source", "b = 20")
	p.write("a.ipynb", strings.NewReplacer("a = 10", "a = 1", "b = 20", `b = 20\nc = 3`).Replace(p.read("a.ipynb")))
	p.json(0, "read", "a.ipynb").is("warnings", "")
	p.run(2, "recover", "a.ipynb")
}

func TestOldCopyIsNoticedAfterAChangeThatWasTakenBack(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "a = 1", "b = 2")
	old := p.read("a.ipynb")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "a = 10")
	p.run(0, "edit", "a.ipynb", "c1", "--source", "b = 2; print(b)")
	p.run(0, "run", "a.ipynb")
	p.run(0, "edit", "a.ipynb", "c1", "--source", "b = 2")
	p.run(0, "clear", "a.ipynb")
	p.write("a.ipynb", p.read("a.ipynb")+"\n")
	p.json(0, "read", "a.ipynb").is("warnings", "")
	p.write("a.ipynb", old)
	contains(t, p.json(0, "read", "a.ipynb").text("warnings"), "on 1 cell: c0")
	p.run(0, "recover", "a.ipynb")
	equal(t, p.sources("a.ipynb"), []string{"a = 10", "b = 2"})
}

func TestNotebookThatNbkeelWritesAnewHasLostNothing(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print(1)")
	for range 2 {
		p.json(0, "run", "a.ipynb", "-o", "out.ipynb").is("warnings", "")
	}
	p.run(0, "insert", "a.ipynb", "--source", "b = 2")
	check(t, os.Remove(p.path("a.ipynb")))
	p.run(0, "new", "a.ipynb")
	p.json(0, "insert", "a.ipynb", "--source", "c = 3").is("warnings", "")
}

func TestSaveInTheMiddleOfARunIsMerged(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print('first')", hold("cell")+"print('second')", "print('third')")
	old := p.read("a.ipynb")
	run := p.start("run", "a.ipynb")
	p.await("cell")
	eventually(t, "the first output is saved", func() bool { return p.printed("a.ipynb", 0) != "" })
	note := `{"cell_type": "markdown", "id": "note", "metadata": {}, "source": "typed"},`
	p.write("a.ipynb", strings.NewReplacer(`"cells": [`, `"cells": [`+note, "'third'", "'3rd'").Replace(old))
	p.release("cell")
	run.wait(0)
	equal(t, fmt.Sprint(p.printed("a.ipynb", 1), p.printed("a.ipynb", 2)), "first\nsecond\n")
	equal(t, []string{p.sources("a.ipynb")[0], p.sources("a.ipynb")[3]}, []string{"typed", "print('3rd')"})
	equal(t, p.json(0, "status", "a.ipynb").at("cells").each("state"), []string{"", "fresh", "fresh", "stale"})
}

func TestRunsQueueInTheOrderOfAsking(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "order = []\n"+hold("cell"))
	first := p.start("run", "a.ipynb")
	p.await("cell")
	var jobs []string
	for _, name := range []string{"ann", "bob", "cat"} {
		job := p.as(name, 4, "eval", "a.ipynb", fmt.Sprintf("order.append(%q)", name), "--detach", "--json").json().text("job")
		eventually(t, "it waits for its turn", func() bool {
			return strings.Contains(p.run(4, "wait", job, "--timeout", "0.01").output(), "waiting for its turn")
		})
		jobs = append(jobs, job)
	}
	p.release("cell")
	first.wait(0)
	for _, job := range jobs {
		p.run(0, "wait", job)
	}
	equal(t, p.eval("a.ipynb", "print(*order)"), "ann bob cat")
}

func TestEightProcessesLoseNoneOf200Edits(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "END")
	var want []string
	var all sync.WaitGroup
	for editor := range 8 {
		for i := range 25 {
			want = append(want, fmt.Sprintf("%d.%d", editor, i))
		}
		all.Go(func() {
			for i := range 25 {
				text := fmt.Sprintf("%d.%d", editor, i)
				args := [][]string{{"edit", "a.ipynb", "c0", "--old", "END", "--new", text + " END"}, {"insert", "a.ipynb", "--source", text}}[i%2]
				cmd := p.command(args...)
				cmd.Env = append(cmd.Env, fmt.Sprint("NBKEEL_AGENT=agent", editor))
				if output, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(output), "warning") {
					t.Errorf("%q: %v\n%s", args, err, output)
				}
			}
		})
	}
	all.Wait()
	got := strings.Fields(strings.Join(p.sources("a.ipynb"), " "))
	equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(append(want, "END"))))
	equal(t, len(p.json(0, "history", "a.ipynb").at("actions").list()), 200)
}

func TestGitDropsWorkOnlyIfItKeepsNoCopy(t *testing.T) {
	p := newRepository(t)
	p.notebook("a.ipynb", "a = 1", "b = 2")
	p.commit()
	p.run(0, "edit", "a.ipynb", "c0", "--source", "a = 10")
	p.git(0, "stash")
	p.json(0, "read", "a.ipynb").is("warnings", "")
	p.run(0, "edit", "a.ipynb", "c1", "--source", "b = 20")
	p.git(0, "checkout", "--", "a.ipynb")
	p.json(0, "recover", "a.ipynb")
	equal(t, p.sources("a.ipynb"), []string{"a = 1", "b = 20"})
}
