//go:build linux

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestReplayReusesAScriptOnlyWhileItsFilesAreTheSame(t *testing.T) {
	p := newProject(t)
	script := func(id, config string) string {
		return "{id: " + id + ", type: script, config: {language: sh, " + config + "}}"
	}
	p.flowOf("f.anb", script("plain", "code: echo 1"), script("file", "read: [q.csv], code: cat q.csv"), script("folder", "read: [data], code: cat data/*/*"),
		script("writes", "write: [out/], code: echo 1 > out/report"), script("online", "network: true, code: echo 1"))
	p.write("q.csv", "100")
	p.write("data/north/a", "1")
	last := p.json(0, "flow", "run", "f.anb")
	ranAgain := func() string {
		last = p.json(0, "flow", "replay", last.text("run_id"))
		var ids []string
		for _, cell := range last.at("cells").list() {
			if cell.text("reused") == "" {
				ids = append(ids, cell.text("id"))
			}
		}
		return strings.Join(ids, " ")
	}
	equal(t, ranAgain(), "online")
	last.is("cells.1.output", "100").is("cells.1.attempts", "0")

	was, err := os.Stat(p.path("q.csv"))
	check(t, err)
	p.write("q.csv", "200")
	check(t, os.Chtimes(p.path("q.csv"), was.ModTime(), was.ModTime()))
	equal(t, ranAgain(), "file online")
	last.is("cells.1.output", "200")
	for _, name := range []string{"data/north/a", "data/north/b"} {
		p.write(name, "2")
		equal(t, ranAgain(), "folder online")
	}
	check(t, os.Remove(p.path("out/report")))
	equal(t, ranAgain(), "writes online")
	equal(t, p.read("out/report"), "1\n")
}

func TestReplayRunsToolsAgainAndAsksBeforeTheirEffects(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print(open('q.csv').read())")
	p.write("q.csv", "100")
	p.flowOf("f.anb", `{id: ok, type: checkpoint}`, `{id: run, type: tool_call, depends_on: [ok], config: {tool: run, arguments: {path: a.ipynb}}}`,
		`{id: look, type: tool_call, config: {tool: read, arguments: {path: a.ipynb, cells: [c0]}}}`)
	first := p.json(4, "flow", "run", "f.anb").text("run_id")
	p.run(0, "flow", "gate", first, "ok", "approve")
	p.write("q.csv", "987654")
	again := p.json(4, "flow", "replay", first).text("run_id")
	contains(t, p.json(0, "flow", "gate", again, "ok", "approve").text("cells.2.output"), "987654")
}

func TestARunThatWasCutOffDoesNotGoOnWithOldFiles(t *testing.T) {
	p := newProject(t)
	p.write("q.csv", "100")
	p.flowOf("f.anb", `{id: total, type: script, config: {language: sh, read: [q.csv], code: cat q.csv}}`,
		`{id: slow, type: script, config: {language: sh, write: [out/], code: "test -e out/begun || { touch out/begun; sleep 600; }"}}`)
	running := p.start("flow", "run", "f.anb")
	eventually(t, "the second script runs", func() bool { return p.exists("out/begun") })
	running.signal(syscall.SIGKILL)
	running.wait(-1)
	p.write("q.csv", "200")
	contains(t, p.run(3, "flow", "run", "f.anb").output(), "cell total read have changed", "--new")
	p.write("q.csv", "100")
	contains(t, p.run(0, "flow", "run", "f.anb").output(), "was cut off, and goes on")
}
