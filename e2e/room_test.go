//go:build unix

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A person is in a notebook's room through pycrdt. testdata/person.py has what it can be asked.
type person struct {
	t       testing.TB
	in      *json.Encoder
	answers *bufio.Reader
	leave   func()
}

func (p *labProject) enter(name string) *person {
	p.t.Helper()
	var room string
	if p.lab.tools == collaboration.tools {
		session := p.api(http.MethodPut, "api/collaboration/session/"+p.served(name), map[string]string{"format": "json", "type": "notebook"})
		room = session.text("fileId") + "?sessionId=" + session.text("sessionId")
	} else {
		room = p.api(http.MethodPost, "api/fileid/index?path="+url.QueryEscape(p.served(name)), nil).text("id")
	}
	cmd := p.program(filepath.Join(repo, ".tools", collaboration.tools, "bin", "python"), filepath.Join(repo, "e2e", "testdata", "person.py"),
		"ws"+strings.TrimPrefix(p.lab.URL, "http")+"api/collaboration/room/json:notebook:"+room)
	cmd.Env, cmd.Stderr = append(cmd.Env, "TOKEN="+p.lab.token), os.Stderr
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	check(p.t, cmd.Start())
	h := &person{p.t, json.NewEncoder(in), bufio.NewReader(out), func() { _, _ = cmd.Process.Kill(), cmd.Wait() }}
	p.t.Cleanup(h.leave)
	h.ask("None")
	return h
}

func (h *person) ask(format string, args ...any) value {
	h.t.Helper()
	check(h.t, h.in.Encode(fmt.Sprintf(format, args...)))
	line, err := h.answers.ReadString('\n')
	check(h.t, err)
	return parse(h.t, line)
}

func (h *person) sees(key string) []string { return h.ask("each(%q)", key).each("") }

// saved waits until the file has these sources.
func (p *labProject) saved(name string, sources ...string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%s has %q", name, sources), func() bool {
		text, _ := os.ReadFile(p.path(name))
		return json.Valid(text) && slices.Equal(parse(p.t, string(text)).at("cells").each("source"), sources)
	})
}

func TestEditsInARoom(t *testing.T) {
	costly(t)
	inEach(t, func(t *testing.T, p *labProject) {
		p.notebook("a.ipynb", "rate = 0.1  # 😀\nyears = 3\nprint(rate)", "b", "c")
		before, err := os.Stat(p.path("a.ipynb"))
		check(t, err)
		p.open("a.ipynb")
		ada := p.enter("a.ipynb")
		p.setenv("NBKEEL_AGENT=scribe")

		// Her keystrokes are still on their way while the same line, and the lines round it, are edited.
		ada.ask("connect(False)")
		ada.ask(`type_at(0, 7, "2 * ")`)
		ada.ask(`type_at(0, len("rate = 2 * 0.1  # 😀\nyears".encode()), "_left")`)
		p.run(0, "edit", "a.ipynb", "c0", "--source", "speed = 0.1  # 😀 é\nyears = 3\nprint(speed)")
		ada.ask("connect(True)")
		merged := "speed = 2 * 0.1  # 😀 é\nyears_left = 3\nprint(speed)"
		equal(t, ada.sees("source"), []string{merged, "b", "c"})
		contains(t, p.run(0, "read", "a.ipynb", "c0").output(), "years_left")
		equal(t, ada.ask("names()").each(""), []string{"Ada", "scribe"})

		// The cell that is passed stays the one that she is typing in.
		ada.ask("connect(False)")
		ada.ask(`type_at(1, 1, "!")`)
		p.run(0, "move", "a.ipynb", "c2", "--before", "c1")
		ada.ask("connect(True)")
		p.run(0, "convert", "a.ipynb", "c2", "--type", "markdown")
		equal(t, ada.sees("cell_type"), []string{"code", "markdown", "code"})
		p.run(0, "delete", "a.ipynb", "c0")
		equal(t, ada.sees("source"), []string{"c", "b!"})
		p.run(0, "undo", "a.ipynb")
		equal(t, ada.sees("id"), []string{"c0", "c2", "c1"})
		p.saved("a.ipynb", merged, "c", "b!")

		// Each of these processes is in the room by itself, and replaces text that the others would too.
		var all []*process
		for i := range 4 {
			cmd := p.command("edit", "a.ipynb", "c1", "--old", "b!", "--new", fmt.Sprint("b", i))
			other := projectIn(t, p.dir, t.Cleanup)
			cmd.Env = append(cmd.Env, "NBKEEL_HOME="+other.home)
			all = append(all, p.launch(cmd))
		}
		won := slices.DeleteFunc(all, func(r *process) bool { return r.status() != 0 })
		if len(won) != 1 || len(ada.sees("source")[2]) != 2 {
			t.Errorf("%d edits replaced the same text, and left %q", len(won), ada.sees("source"))
		}
		after, err := os.Stat(p.path("a.ipynb"))
		if check(t, err); !os.SameFile(before, after) {
			t.Error("nbkeel replaced the file")
		}

		if p.lab == collaboration {
			ada.ask("put_cursor(2)")
		} else {
			ada.ask(`me.update(activeCellId="c1")`)
		}
		p.json(0, "open", "a.ipynb", "--wait").is("notebooks.0.path", "a.ipynb").is("notebooks.0.live", "true").
			is("notebooks.0.people.0.name", "Ada").is("notebooks.0.people.0.cell.id", "c1").is("notebooks.0.people.1.agent", "true")
		tools := p.connect("--root", p.dir)
		contains(t, tools.ok("kernel_control", arguments{"action": "open", "path": "a.ipynb"}).text, "Ada is in cell 2 (c1)")
		lacks(t, tools.ok("kernel_control", arguments{"action": "open"}).text, p.lab.Root)

		// What she takes back in the room is no save from an old copy.
		p.run(0, "insert", "a.ipynb", "--type", "raw", "--source", "unwanted")
		ada.ask("cells.__delitem__(3)")
		lacks(t, p.run(0, "status", "a.ipynb").output(), "warning")

		// An edit that follows at once on another program's write is made to what that wrote.
		p.run(0, "insert", "a.ipynb", "--type", "raw", "--source", "last")
		p.saved("a.ipynb", ada.sees("source")...)
		p.run(0, "daemon", "stop") // which waits for the save to end
		p.write("a.ipynb", `{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [
			{"cell_type": "markdown", "metadata": {}, "source": "from git"}]}`)
		contains(t, p.run(0, "insert", "a.ipynb", "--type", "code", "--source", "after").output(), "saved by another program")
		p.saved("a.ipynb", "from git", "after")
		p.run(0, "upgrade", "a.ipynb")
		equal(t, ada.sees("id"), p.json(0, "read", "a.ipynb").at("cells").each("id"))

		p.run(0, "daemon", "stop")
		eventually(t, "an agent leaves", func() bool { return len(ada.ask("names()").list()) == 2 }) // one of the four stays
	}, collaboration, documents)
}

func TestRunsInARoom(t *testing.T) {
	costly(t)
	inEach(t, func(t *testing.T, p *labProject) {
		p.notebook("a.ipynb", hold("silent")+"print('one', flush=True)\n"+hold("loud")+"print('two')", "x = 6\nx * 7", hold("killed"))
		p.open("a.ipynb")
		ada := p.enter("a.ipynb")
		state := func(index int) string { return ada.sees("execution_state")[index] }

		run := p.start("run", "a.ipynb", "c0", "c1")
		eventually(t, "the cell shows [*]", func() bool { return state(0) == "running" })
		p.release("silent")
		eventually(t, "the output arrives", func() bool { return ada.ask("each('outputs')").text("0.0.text") == "one\n" })
		equal(t, []string{state(0), ada.sees("execution_count")[0]}, []string{"running", ""})
		p.release("loud")
		run.wait(0)
		equal(t, ada.sees("execution_state"), []string{"idle", "idle", "idle"})
		ada.ask("each('outputs')").is("0.0.text", "one\ntwo\n").is("1.0.data.text/plain", "42")
		equal(t, p.json(0, "status", "a.ipynb").at("cells").each("state"), []string{"fresh", "fresh", "unrun"})

		// What the server saves is valid, and has stamps that hold with no server.
		eventually(t, "the outputs are saved", func() bool {
			text, _ := os.ReadFile(p.path("a.ipynb"))
			p.write("copy.ipynb", string(text))
			return json.Valid(text) && p.stored("copy.ipynb").text("cells.1.execution_count") != ""
		})
		equal(t, p.json(0, "status", "copy.ipynb").at("cells").each("state"), []string{"fresh", "fresh", "unrun"})
		lacks(t, p.read("copy.ipynb"), "execution_state", "trusted")

		run = p.start("run", "a.ipynb", "c2")
		p.await("killed")
		eventually(t, "the last cell shows [*]", func() bool { return state(2) == "running" })
		daemon := p.json(0, "daemon", "status").number("pid")
		check(t, syscall.Kill(daemon, syscall.SIGKILL))
		run.status()
		p.release("killed")
		eventually(t, "the next command takes the [*] away", func() bool { p.run(0, "read", "a.ipynb"); return state(2) == "idle" })

		p.run(0, "clear", "a.ipynb")
		ada.ask("each('outputs')").is("", "[[],[],[]]")
		p.run(0, "verify", "a.ipynb", "--write", "--cold")
		ada.ask("each('outputs')").is("1.0.data.text/plain", "42")
		equal(t, ada.sees("execution_state"), []string{"idle", "idle", "idle"})
	}, collaboration, documents)
}

func TestAServerWithNoRooms(t *testing.T) {
	p := newLabProject(t, plainLab)
	p.notebook("a.ipynb", "1")
	p.open("a.ipynb")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "2")
	p.stored("a.ipynb").is("cells.0.source", "2")
	p.json(0, "open", "a.ipynb").is("notebooks.0.live", "false")
}
