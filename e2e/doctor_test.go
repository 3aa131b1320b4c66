//go:build unix

package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "modernc.org/sqlite"
)

// findings runs doctor, and returns a line for each finding of a level: its check, its message and its fix.
func (p *project) findings(status int, level string, args ...string) string {
	p.t.Helper()
	var lines []string
	for _, f := range p.json(status, append([]string{"doctor"}, args...)...).at("findings").list() {
		if f.text("level") != "ok" && f.text("fix") == "" {
			p.t.Errorf("there is no fix in %s", f.text(""))
		}
		if f.text("level") == level {
			lines = append(lines, f.text("check")+": "+f.text("message")+" -> "+f.text("fix"))
		}
	}
	return strings.Join(lines, "\n")
}

func TestDoctorFindsNothingWrongAndChangesNothing(t *testing.T) {
	p := newProject(t)
	top := p.withUser("project")
	p.notebook("a.ipynb", "1")
	p.run(0, "setup", "codex")
	contains(t, p.findings(1, "problem"), "names the program nbkeel, which is not on PATH -> add "+filepath.Dir(binary))
	p.setenv("PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"))
	p.run(0, "setup", "cursor", "--global")
	p.write("nbkeel.toml", "[personas.x]\ncommand = ['missing']\n")
	before := tree(t, top)
	contains(t, p.run(0, "doctor", "a.ipynb").output(), "python 3.", "starts: "+python+" (from NBKEEL_PYTHON)",
		"codex, in this project", "cursor, in all your projects", "fix: look them over with: nbkeel trust", "no problems")

	p.launch(p.program(python, "-m", "venv", "--without-pip", filepath.Join(p.home, "bare"))).wait(0)
	contains(t, p.findings(0, "note", "--python", filepath.Join(p.home, "bare")), "has no ipykernel", "-m pip install ipykernel")
	equal(t, tree(t, top), before)
	equal(t, p.exists(filepath.Join(p.home, "ipykernel")) || p.exists(filepath.Join(p.home, "stores")), false)
	p.json(0, "daemon", "status").is("running", "false")
}

func TestDoctorNamesEachProblemWithItsFix(t *testing.T) {
	p := newProject(t)
	top := p.withUser("old")
	p.launch(p.program("git", "init", "-q")).wait(0)
	gone := p.installed(filepath.Join(top, "it's 100% gone", "nbkeel"))
	p.launch(p.program(gone, "setup", "git")).wait(0)
	p.launch(p.program(gone, "setup", "gemini", "--global")).wait(0)
	check(t, os.Remove(gone))
	p.write(".mcp.json", `{"mcpServers": {"nbkeel": {"command": "nbkeel", "args": ["mcp", "--root", "`+p.dir+`"]}}}`)
	p.setenv("PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "AZURE_OPENAI_API_KEY=a-key-and-no-address")
	check(t, os.Rename(p.dir, filepath.Join(top, "moved")))
	p.dir = filepath.Join(top, "moved")
	p.write(".vscode/mcp.json", "{\n\"servers\": {\"nbkeel\"}}")
	p.write("nbkeel.toml", "\nstamp = true\n")
	p.write(filepath.Join(p.home, "settings.toml"), "[providers.own]\nurl = 'http://127.0.0.1:1/v1'\nkey = 'OWN_KEY'\n[personas.x]\ncommand = ['./missing']\n")
	p.write("python", "#!/bin/sh\necho 'no libpython' >&2\nexit 1\n")
	check(t, os.Chmod(p.path("python"), 0o755))
	p.setenv("NBKEEL_PYTHON=./python")
	contains(t, p.findings(1, "problem"),
		"nbkeel.toml: line 2: there is no setting stamp", "no libpython", "-> nbkeel secret set OWN_KEY", "the persona x needs the program ./missing",
		"the provider azure has no address",
		gone+", which is gone -> nbkeel setup git\n", gone+", which is gone -> nbkeel setup gemini --global",
		"another folder, "+filepath.Join(top, "old")+" -> nbkeel setup claude", ".vscode/mcp.json: line 2")

	for _, fix := range [][]string{{"setup", "git"}, {"setup", "gemini", "--global"}, {"setup", "claude"}} {
		p.run(0, fix...)
	}
	lacks(t, p.findings(1, "problem"), "nbkeel setup", "bedrock")
	p.launch(p.program("git", "config", "--remove-section", "diff.nbkeel")).wait(0)
	p.launch(p.program("git", "config", "--remove-section", "merge.nbkeel")).wait(0)
	contains(t, p.findings(1, "problem"), "this clone has no drivers")

	unusable := p.command("doctor")
	unusable.Env = append(unusable.Env, "NBKEEL_HOME="+p.path("python"))
	contains(t, p.launch(unusable).wait(1).output(), "set NBKEEL_HOME")
}

func TestDoctorLooksAtTheStoreAndTheDaemon(t *testing.T) {
	p := newProject(t)
	p.withUser("project")
	p.notebook("a.ipynb", "1")
	p.run(0, "run", "a.ipynb")
	p.run(0, "flow", "list")
	p.setenv("NBKEEL_PYTHON=missing") // no more kernels are needed
	pid := p.json(0, "daemon", "status").number("pid")
	stores, _ := filepath.Glob(filepath.Join(p.home, "stores", "*", "store.db"))
	contains(t, p.findings(1, "ok"), "with 1 kernel", "store: "+stores[0])

	db, err := sql.Open("sqlite", stores[0])
	check(t, err)
	_, err = db.Exec("UPDATE store_version SET version = 99")
	check(t, err)
	check(t, db.Close())
	contains(t, p.findings(1, "problem"), "has version 99", "-> upgrade nbkeel")

	whole := p.read(stores[0])
	p.write(stores[0], whole[:len(whole)-4096]+strings.Repeat("x", 4096))
	p.setenv("NBKEEL_TEMPORAL=unix://" + p.path("none"))
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer func() { _ = syscall.Kill(pid, syscall.SIGCONT) }()
	contains(t, p.findings(1, "problem"), "is damaged", "the daemon has not answered", "can't be reached")
}
