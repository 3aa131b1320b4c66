//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

// clone copies the project to another folder, with a home of its own: another machine.
func (p *project) clone() *project {
	dir := p.t.TempDir()
	check(p.t, os.CopyFS(dir, os.DirFS(p.dir)))
	return projectIn(p.t, dir, p.t.Cleanup)
}

// unstamped copies a notebook as it would be had it run in Jupyter.
func (p *project) unstamped(from, to string) {
	stored := p.stored(from)
	for _, cell := range stored.at("cells").list() {
		delete(cell.at("metadata").raw.(map[string]any), "nbkeel")
	}
	text, err := json.Marshal(stored.raw)
	check(p.t, err)
	p.write(to, string(text))
}

func (p *project) states(name string) string {
	p.t.Helper()
	return strings.Join(p.json(0, "status", name).at("cells").each("state"), " ")
}

func TestSetUpCellRunAgainFlagsLaterOutputsInAClone(t *testing.T) {
	p := newProject(t)
	p.write("data/in.txt", "1")
	p.notebook("a.ipynb", "size = 10", "print(size * 2)", "import os\nn = open(os.path.abspath('data/in.txt')).read()", "secret = 'hunter' + str(2)\nfloat(n)")
	stamps := func() []string { return p.stored("a.ipynb").at("cells").each("metadata.nbkeel") }
	p.run(0, "run", "a.ipynb")
	first := stamps()
	p.run(0, "run", "a.ipynb")
	equal(t, stamps(), first)
	p.run(0, "verify", "a.ipynb", "--write")
	equal(t, stamps(), first)
	all := strings.Join(first, "")
	contains(t, all, "data/in.txt")
	lacks(t, all, p.dir, p.home, repo, "hunter")
	if host, _ := os.Hostname(); strings.Contains(all, `"`+host+`"`) || regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d:\d\d`).MatchString(all) {
		t.Errorf("a stamp has a host or a time: %s", all)
	}

	p.run(0, "edit", "a.ipynb", "c0", "--source", "size = 20")
	equal(t, p.json(0, "run", "a.ipynb", "c0").at("cells").each("state"), []string{"fresh"})
	here := p.json(0, "status", "a.ipynb").is("cells.1.reasons.0.kind", "upstream").is("cells.1.reasons.0.cell", "c0").is("cells.1.reasons.0.name", "size")

	clone := p.clone()
	tellsTheSame := func() {
		t.Helper()
		equal(t, clone.states("a.ipynb"), "fresh stale fresh fresh")
		equal(t, clone.json(0, "status", "a.ipynb").at("cells").each("reasons"), here.at("cells").each("reasons"))
	}
	tellsTheSame()
	clone.python("-c", "import nbformat; nbformat.write(nbformat.read('a.ipynb', 4), 'a.ipynb')")
	tellsTheSame()
	clone.write("data/in.txt", "2")
	equal(t, clone.states("a.ipynb"), "fresh stale stale stale")

	// With no stamps, the counts still show it.
	clone.unstamped("a.ipynb", "b.ipynb")
	equal(t, clone.states("b.ipynb"), "unknown stale unknown unknown")
	clone.json(0, "daemon", "status").is("running", "false")
}

// environment makes a virtual environment that borrows the tests' packages, and returns its own packages' folder.
func (p *project) environment(name string) string {
	return strings.TrimSpace(p.python("-c", `import site, sys, sysconfig, venv
venv.create(sys.argv[1], symlinks=True)
own = sysconfig.get_path('purelib', vars={'base': sys.argv[1]})
with open(own + '/tests.pth', 'w') as f: f.write(site.getsitepackages()[0])
print(own)`, name).stdout.String())
}

func (p *project) install(site, version string) {
	p.write(site+"/gadget/__init__.py", "__version__ = '"+version+"'")
	p.write(site+"/gadget-"+version+".dist-info/METADATA", "Name: gadget\nVersion: "+version+"\n")
	p.write(site+"/gadget-"+version+".dist-info/top_level.txt", "gadget\n")
}

func TestChangedEnvironmentIsStaleHereAndANoteElsewhere(t *testing.T) {
	p := newProject(t)
	env := t.TempDir()
	site := p.environment(env)
	p.install(site, "1.0")
	p.setenv("NBKEEL_PYTHON="+env, "PYTHONDONTWRITEBYTECODE=1")
	p.notebook("a.ipynb", "import gadget", "print(gadget.__version__)", "x = 1")
	p.run(0, "run", "a.ipynb")
	check(t, os.RemoveAll(site+"/gadget-1.0.dist-info"))
	p.install(site, "2.0.1")
	p.json(0, "status", "a.ipynb").is("cells.0.reasons.0.kind", "env").is("cells.0.reasons.0.name", "gadget")
	p.json(0, "read", "a.ipynb").is("cells.0.reasons.0.kind", "env")
	equal(t, p.states("a.ipynb"), "stale stale fresh")

	clone := p.clone()
	clone.setenv("NBKEEL_PYTHON=" + env)
	equal(t, clone.states("a.ipynb"), "fresh fresh fresh")
	contains(t, clone.run(0, "status", "a.ipynb").output(), "note: it ran elsewhere with gadget 1.0, and here that is 2.0.1")
	clone.json(1, "verify", "a.ipynb").is("notebooks.0.cells.1.cause", "environment")

	p.json(0, "run", "a.ipynb", "--stale").is("restarted", "true").is("not_fresh", "0")
	equal(t, p.printed("a.ipynb", 1), "2.0.1\n")

	p.setenv("NBKEEL_PYTHON=" + python)
	p.json(0, "status", "a.ipynb").is("cells.2.reasons.0.kind", "env").is("cells.2.reasons.0.name", "python")
	p.json(1, "verify", "a.ipynb").is("notebooks.0.cells.0.cause", "environment")
}

func TestChangedPackageOnPythonPathIsImportedAgain(t *testing.T) {
	p := newProject(t)
	site := t.TempDir()
	p.install(site, "1.0")
	p.setenv("PYTHONPATH="+site, "PYTHONDONTWRITEBYTECODE=1")
	p.notebook("a.ipynb", "import gadget", "print(gadget.__version__)")
	p.run(0, "run", "a.ipynb")
	lacks(t, p.read("a.ipynb"), site)
	p.install(site, "2.0.1")
	p.json(0, "status", "a.ipynb").is("cells.0.reasons.0.kind", "env").is("cells.1.state", "stale")
	p.json(0, "run", "a.ipynb", "--stale").is("restarted", "true").is("not_fresh", "0")
	equal(t, p.printed("a.ipynb", 1), "2.0.1\n")
}

func TestOtherLanguagesFollowTheCautiousRule(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.python("-m", "bash_kernel.install", "--prefix", "prefix")
	p.setenv("JUPYTER_PATH="+p.path("prefix/share/jupyter"), "HOME="+p.home)
	p.run(0, "new", "a.ipynb", "--kernel", "bash")
	for _, source := range []string{"a=1", "a=$((a+1))", "echo $a"} {
		p.run(0, "insert", "a.ipynb", "--source", source)
	}
	p.run(0, "run", "a.ipynb")
	p.run(0, "edit", "a.ipynb", "index:1", "--source", "a=$((a+10))")
	equal(t, p.states("a.ipynb"), "fresh stale stale")
	p.json(0, "run", "a.ipynb", "--stale").is("not_fresh", "0")
	equal(t, strings.TrimSpace(p.printed("a.ipynb", 2)), "11")
	p.run(0, "run", "a.ipynb", "index:1", "index:2")
	equal(t, strings.TrimSpace(p.printed("a.ipynb", 2)), "21")
	lacks(t, p.json(0, "status", "a.ipynb").text("cells.2.state"), "fresh")
}

func TestVerifyGivesEachDifferenceItsCause(t *testing.T) {
	p := newProject(t)
	p.write("data.txt", "1")
	p.notebook("a.ipynb",
		"print('before')",
		"print(open('data.txt').read())",
		"import random\nprint(random.random())",
		"x = 1", "print(x)", "x = 2",
		"xs = []", "xs.append(1)\nprint(xs)",
	)
	p.run(0, "run", "a.ipynb")
	p.run(0, "run", "a.ipynb", "c7", "--force")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "print('after')")
	p.write("data.txt", "22")
	p.run(0, "run", "a.ipynb", "c4", "--force")
	p.unstamped("a.ipynb", "b.ipynb")
	notebooks := p.json(1, "verify", "a.ipynb", "b.ipynb").at("notebooks")
	want := []string{"edit", "data", "randomness", "", "order", "", "", "hidden_state"}
	equal(t, notebooks.at("0.cells").each("cause"), want)
	equal(t, notebooks.at("1.cells").each("cause"), want)
}

func TestKernelIsAnnouncedBeforeItsOutputs(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print('hello')")
	for _, args := range [][]string{{"run", "a.ipynb"}, {"eval", "a.ipynb", "print('hello')"}} {
		output, err := p.command(args...).CombinedOutput()
		check(t, err)
		before, after, _ := strings.Cut(string(output), "hello")
		contains(t, before, "started a kernel in")
		lacks(t, after, "started a kernel in")
		p.run(0, "kernel", "stop", "a.ipynb")
	}
}

func TestAgentIsGuardedAndMends(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "xs = [1]", "xs.append(2)", "rate = 3", "print(xs, rate)")
	agent := p.connect()
	with := func(args arguments) arguments {
		args["path"] = "a.ipynb"
		return args
	}
	contains(t, agent.ok("cells_run", with(arguments{"stale": true})).text, "started a kernel in", "[1, 2] 3")
	contains(t, agent.ok("notebook_edit", with(arguments{"cell_id": "c1", "new_source": "xs.append(5)"})).text, "now stale: c1, c3")
	contains(t, agent.ok("notebook_status", with(arguments{})).text, "cell 3 (c3) is stale", "cells_run(stale=true)")
	contains(t, agent.fails("cells_run", with(arguments{"cells": []string{"c1"}})).text, "refused", `cells_run(cells=["c1"], stale=true)`, "force=true")
	contains(t, agent.ok("cells_run", with(arguments{"stale": true, "dry_run": true})).text, "the plan: 3 cells")
	contains(t, agent.ok("cells_run", with(arguments{"cells": []string{"c1", "c3"}, "force": true})).text, "[1, 2, 5] 3", "(c3) stale")
	contains(t, agent.ok("cells_run", with(arguments{"stale": true})).text, "[1, 5] 3")

	agent.ok("notebook_edit", with(arguments{"cell_id": "c2", "edit_mode": "delete"}))
	contains(t, agent.ok("notebook_status", with(arguments{})).text, "ghost: `rate`")
	contains(t, agent.fails("cells_run", with(arguments{"stale": true})).text, "a restart drops `rate`", "yes=true")
	contains(t, agent.fails("cells_run", with(arguments{"stale": true, "yes": true})).text, "restarted the kernel", "NameError")
	contains(t, agent.ok("notebook_verify", with(arguments{})).text, "cause: hidden state", "notebook_verify(fix=true)")
	contains(t, agent.ok("notebook_verify", with(arguments{"fix": true})).text, "fixed: brought back the definition of `rate`")
	equal(t, p.states("a.ipynb"), "fresh fresh fresh fresh")
}
