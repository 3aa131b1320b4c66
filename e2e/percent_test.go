package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const salesScript = "\ufeff#!/usr/bin/env python\r\n#%% [Markdown]\r\n#Sales\r\n\r\n#%% Load\r\n# !rm data.txt\r\n" +
	"x = int(open('data.txt').read())\r\n\r\n\r\n#%%\r\ny = 5\r\n\r\n#%% tags=['shown']\r\nprint(x)"

// change edits a file as an editor does that saves by renaming.
func (p *project) change(name, old, now string) {
	p.t.Helper()
	contains(p.t, p.read(name), old)
	p.write(name+"~", strings.Replace(p.read(name), old, now, 1))
	check(p.t, os.Rename(p.path(name+"~"), p.path(name)))
}

func (p *project) cellIDs(name string) []string {
	return p.json(0, "read", name).at("cells").each("id")
}

func TestALoneScriptIsANotebook(t *testing.T) {
	p := newRepository(t)
	const name = "sub/Sales.PY"
	p.write(name, salesScript)
	p.write("sub/data.txt", "7")
	p.commit()
	ids := p.cellIDs(name)
	contains(t, p.run(0, "run", name).output(), "7")
	equal(t, p.git(0, "status", "--porcelain"), "")
	equal(t, p.cellIDs(name), ids)
	equal(t, p.states(name), " fresh fresh fresh")

	p.run(0, "edit", name, ids[1], "--old", "read())", "--new", "read()) + 1")
	equal(t, p.read(name), strings.Replace(salesScript, "read())", "read()) + 1", 1))
	equal(t, p.states(name), " stale fresh stale")
	contains(t, p.run(1, "diff", name).output(), "HEAD:"+name, "+ 1")
	p.run(0, "undo", name)
	equal(t, p.read(name), salesScript)
	equal(t, p.states(name), " fresh fresh fresh")

	contains(t, p.run(2, "edit", name, ids[2], "--source", "y = 5\n# %%\nz = 6").output(), name+" can't hold cell 2", "line 2", "nothing was changed")
	equal(t, p.read(name), salesScript)

	p.change(name, "#%%\r\ny = 5", "#%%\r\nx *= 2\r\n#%%\r\ny = 5")
	equal(t, p.states(name), " fresh unrun fresh stale")
	check(t, os.Rename(p.path(name), p.path("sub/b.py")))
	contains(t, p.run(0, "run", "sub/b.py", "--stale").output(), "14")
	equal(t, p.cellIDs("sub/b.py")[3:], ids[2:])
	p.run(0, "verify", "sub/b.py")
	p.run(0, "export", "sub/b.py", "-o", "b.md")
	contains(t, p.read("b.md"), "Sales", "14")
}

func TestAScriptsFaultsAreNamed(t *testing.T) {
	p := newProject(t)
	for text, want := range map[string]string{
		"# %%\nx = '\xe9'\n":                         "not UTF-8",
		"# ---\n# jupyter:\n#   a: [\n# ---\n# %%\n": "its header can't be read: line 3",
		"x = 1\n": "put that line above each cell",
		"# %%\nimport marimo\napp = marimo.App()\n": "a marimo notebook",
	} {
		p.write("a.py", text)
		contains(t, p.run(2, "insert", "a.py", "--source", "1").output(), want)
		equal(t, p.read("a.py"), text)
	}
	p.write("a.py", "# %%\nx = 1\n\n# %%\n\nprint(y)\n")
	p.run(2, "merge", "a.py", "a.py", "a.py", "-o", "a.py")
	p.json(1, "check", "a.py").at("findings").list()[0].is("file_line", "6")
}

func TestAnOldCopyOfAScriptIsNoticedButABranchIsNot(t *testing.T) {
	p := newRepository(t)
	const first = "# %%\nx = 1\n\n# %%\ny = 2\n"
	p.write("a.py", first)
	p.commit()
	p.run(0, "insert", "a.py", "--source", "z = 3")
	p.write("a.py", strings.Replace(first, "x = 1", "x = 4", 1))
	contains(t, p.run(0, "read", "a.py").output(), "nbkeel recover a.py")
	p.run(0, "recover", "a.py")
	equal(t, p.read("a.py"), "# %%\nx = 4\n\n# %%\ny = 2\n\n# %%\nz = 3\n")
	p.commit()
	p.git(0, "checkout", "-q", "HEAD~")
	lacks(t, p.run(0, "read", "a.py").output(), "recover", "z = 3")
	p.run(0, "insert", "a.py", "--source", "z = 5")
	p.git(0, "clean", "-qfdx")
	lacks(t, p.run(0, "read", "a.py").output(), "recover")
}

func TestAnOldCopyOfAScriptIsRecoveredAfterARun(t *testing.T) {
	p := newProject(t)
	const first = "# %%\na = 1\nprint(a)\n"
	p.write("a.py", first)
	p.run(0, "edit", "a.py", "0", "--old", "a = 1", "--new", "a = 2")
	p.run(0, "insert", "a.py", "--source", "precious = 42")
	p.run(0, "run", "a.py")
	p.write("a.py", first+"\n# %%\nmine = 7\n")
	contains(t, p.run(0, "run", "a.py").output(), "nbkeel recover a.py")
	p.run(0, "recover", "a.py")
	equal(t, p.read("a.py"), "# %%\na = 2\nprint(a)\n\n# %%\nprecious = 42\n\n# %%\nmine = 7\n")

	p.run(0, "run", "a.py")
	before := p.cellIDs("a.py")
	p.change("a.py", "42", "43")
	lacks(t, p.run(0, "read", "a.py").output(), "recover")
	equal(t, p.cellIDs("a.py"), before)
}

func TestAPairStaysInStep(t *testing.T) {
	costly(t)
	p := newProject(t)
	sources := func() []string { return p.stored("n.ipynb").at("cells").each("source") }
	p.notebook("n.ipynb", "x = 1", "%time y = 2", "print(x)")
	p.jupytext("--set-formats", "ipynb,py:percent", "n.ipynb")
	p.run(0, "run", "n.py")
	script := p.read("n.py")

	p.run(0, "edit", "n.ipynb", "c0", "--source", "x = 2", "--tag", "parameters")
	equal(t, p.read("n.py"), strings.Replace(script, "# %%\nx = 1", "# %% tags=[\"parameters\"]\nx = 2", 1))
	p.run(0, "undo", "n.py")
	equal(t, p.read("n.py"), script)

	p.change("n.py", "x = 1", "x = 3")
	equal(t, p.states("n.ipynb"), "stale fresh stale")
	lacks(t, p.run(0, "run", "n.ipynb", "--stale").output(), "warning")
	equal(t, sources(), []string{"x = 3", "%time y = 2", "print(x)"})
	equal(t, p.cellIDs("n.py"), []string{"c0", "c1", "c2"})

	p.run(0, "insert", "n.py", "--source", "%%bash\necho a")
	script = p.read("n.py")
	p.jupytext("--sync", "n.ipynb")
	equal(t, p.read("n.py"), script)
	equal(t, sources(), []string{"x = 3", "%time y = 2", "print(x)", "%%bash\necho a"})
	equal(t, p.states("n.ipynb"), "fresh fresh fresh unrun")

	// Both files change: in different cells, and then in the same line.
	p.change("n.py", "x = 3", "x = 4")
	p.change("n.ipynb", "print(x)", "print(-x)")
	p.run(0, "delete", "n.ipynb", "3")
	equal(t, sources(), []string{"x = 4", "%time y = 2", "print(-x)"})
	contains(t, p.read("n.py"), "x = 4", "print(-x)")
	p.change("n.py", "x = 4", "x = 5")
	p.change("n.ipynb", "x = 4", "x = 6")
	contains(t, p.run(0, "read", "n.ipynb", "c0").output(), "have both changed cell 0 (c0)", "x = 5", "x = 6")
	p.run(0, "edit", "n.ipynb", "c0", "--source", "x = 7")
	contains(t, p.read("n.py"), "# %%\nx = 7\n\n")
	equal(t, sources()[0], "x = 7")
}

// A notebook of format 4.4 has no ids, and nbkeel has not seen this pair before.
func TestAPairThatDiffersAtFirstSightLosesNothing(t *testing.T) {
	p := newProject(t)
	p.write("jupytext.toml", "[formats]\n'notebooks/' = 'ipynb'\n'scripts/' = 'py:percent'\n")
	p.write("notebooks/n.ipynb", `{"cells": [{"cell_type": "code", "metadata": {}, "source": "print('old')", "execution_count": 1,
		"outputs": [{"output_type": "stream", "name": "stdout", "text": "old\n"}]}], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}`)
	p.write("scripts/n.py", "# %%\nprint('old')\n")
	p.editAfter("notebooks/n.ipynb", "scripts/n.py", "old", "new")
	contains(t, p.run(0, "read", "scripts/n.py").output(), "goes by the newer, "+filepath.FromSlash("scripts/n.py"), "stale")
	_, copied, _ := strings.Cut(p.run(0, "insert", "scripts/n.py", "--source", "2").stderr.String(), "a copy from before: ")
	contains(t, p.read(strings.TrimSpace(copied)), "print('old')")
	equal(t, p.read("scripts/n.py"), "# %%\nprint('new')\n\n# %%\n2\n")
	equal(t, p.states("notebooks/n.ipynb"), "stale unrun")
}

func TestAgentsWorkOnScriptsWithinTheirBounds(t *testing.T) {
	p := newProject(t)
	p.write("a.py", "# %%\nx = 1\n")
	p.write("jupytext.toml", "formats = 'ipynb,py:percent'")
	p.write("nbkeel.toml", "[[rules]]\npath = 'kept.ipynb'\neffect = 'write'\ndecision = 'deny'\n")
	p.notebook("kept.ipynb", "1")
	p.write("kept.py", "# %%\n1\n")
	a := p.connect()
	a.ok("notebook_edit", arguments{"path": "a.py", "edit_mode": "insert", "new_source": "print(x + 1)"})
	equal(t, p.read("a.py"), "# %%\nx = 1\n\n# %%\nprint(x + 1)\n")
	contains(t, a.ok("cells_run", arguments{"path": "a.py"}).text, "2")
	contains(t, a.fails("notebook_edit", arguments{"path": "kept.py", "edit_mode": "insert", "new_source": "2"}).text, "rule")
	equal(t, p.read("kept.py"), "# %%\n1\n")

	p.write("root/inside.ipynb", strings.Replace(p.read("kept.ipynb"), `"kernelspec"`, `"jupytext": {"formats": "root//ipynb,py"}, "kernelspec"`, 1))
	p.write("inside.py", "# %%\n1\n")
	p.connect("--root", p.path("root")).ok("notebook_edit", arguments{"path": p.path("root/inside.ipynb"), "edit_mode": "insert", "new_source": "2"})
	equal(t, p.read("inside.py"), "# %%\n1\n")
}
