//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// These tests put nbkeel beside the other tools that work on the same notebook.

func (p *project) nbstripout(args ...string) {
	p.t.Helper()
	p.python(append([]string{"-m", "nbstripout"}, args...)...)
}

func TestNbstripoutKeepsTheTreeClean(t *testing.T) {
	costly(t)
	install, setup := func(p *project) { p.nbstripout("--install") }, func(p *project) { p.run(0, "setup", "git") }
	for name, steps := range map[string][]func(*project){"alone": {install}, "first": {install, setup}, "second": {setup, install}} {
		t.Run(name, func(t *testing.T) {
			p := newRepository(t)
			for _, step := range steps {
				step(p)
			}
			p.notebook("a.ipynb", "x = 6", "print(x * 7)")
			p.notebook("sub/b.ipynb", "print(1)")
			p.commit()
			p.run(0, "run", "sub/b.ipynb")
			p.run(0, "run", "a.ipynb")
			equal(t, p.git(0, "status", "--porcelain")+p.git(0, "diff")+p.git(0, "diff", "--no-ext-diff"), "")
			equal(t, p.states("a.ipynb"), "fresh fresh")

			p.run(0, "edit", "a.ipynb", "c0", "--source", "x = 5")
			equal(t, p.states("a.ipynb"), "stale stale")
			p.git(0, "mv", "a.ipynb", "b.ipynb")
			equal(t, p.states("b.ipynb"), "stale stale")
			p.git(0, "mv", "b.ipynb", "a.ipynb")
			p.nbstripout("--is-installed")
			if name == "alone" {
				return
			}
			diff := p.git(0, "diff", "HEAD")
			contains(t, diff, "nbkeel diff", "-x = 6\n+x = 5\n", "1 cell changed")
			lacks(t, regexp.MustCompile(`[0-9a-f]{7,}`).ReplaceAllString(diff, "HASH"), "42")
			p.diverge(func() { p.run(0, "edit", "a.ipynb", "0", "--source", "x = 4") }, func() { p.run(0, "edit", "a.ipynb", "1", "--source", "print(-x)") })
			p.git(0, "merge", "topic")
			lacks(t, p.run(0, "status", "a.ipynb").output(), "warning")
			equal(t, p.stored("a.ipynb").at("cells").each("source"), []string{"x = 4", "print(-x)"})
			lacks(t, p.git(0, "log", "-p", "--no-textconv", "a.ipynb"), "nbkeel", "output_type")
		})
	}
}

func TestStampsLeaveAndReturnWithAStripper(t *testing.T) {
	for name, c := range map[string]struct{ file, text string }{
		"another filter": {".gitattributes", "*.ipynb filter=scrub\n"},
		"pre-commit":     {".pre-commit-config.yaml", "repos:\n  - repo: local\n    hooks:\n      - id: nbstripout\n"},
		"a plain hook":   {".git/hooks/pre-commit", "#!/bin/sh\njupyter nbconvert --clear-output *.ipynb\n"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newRepository(t)
			p.notebook("sub/a.ipynb", "x = 1", "print(x)")
			stampsAfterARun := func() int {
				p.run(0, "run", "sub/a.ipynb", "c1", "--stale", "--yes")
				p.run(0, "run", "sub/a.ipynb", "c1")
				equal(t, p.states("sub/a.ipynb"), "fresh fresh")
				return strings.Count(p.read("sub/a.ipynb"), `"nbkeel"`)
			}
			p.write(".gitattributes", "*.ipynb filter=lfs\n")
			equal(t, stampsAfterARun(), 2)
			p.write(c.file, c.text)
			equal(t, stampsAfterARun(), 0)
			p.write("nbkeel.toml", "stamps = true")
			equal(t, stampsAfterARun(), 2)
			equal(t, p.clone().states("sub/a.ipynb"), "fresh fresh")
		})
	}
}

func (p *project) jupytext(args ...string) {
	p.t.Helper()
	p.python(append([]string{"-m", "jupytext"}, args...)...)
}

// editAfter changes a file, as a person would some time after another was saved.
func (p *project) editAfter(other, name, old, now string) {
	p.t.Helper()
	contains(p.t, p.read(name), old)
	saved, err := os.Stat(p.path(other))
	check(p.t, err)
	text := strings.Replace(p.read(name), old, now, 1)
	eventually(p.t, "the clock has moved on", func() bool {
		p.write(name, text)
		info, err := os.Stat(p.path(name))
		return err == nil && info.ModTime().Sub(saved.ModTime()) > time.Millisecond
	})
}

func TestJupytextsOtherFormatsLoseNothing(t *testing.T) {
	costly(t)
	for name, c := range map[string]struct{ formats, config, text, notebook, script, cell string }{
		"metadata":      {"ipynb,py:light", "", "", "n.ipynb", "n.py", "print(x)\n\nprint('added')"},
		"jupytext.toml": {"", "jupytext.toml", "formats = 'ipynb,md'", "n.ipynb", "n.md", "print(x)\n```\n\n```python\nprint('added')"},
		"folders in pyproject.toml": {
			"", "pyproject.toml", "[tool.jupytext.formats]\n'notebooks/' = 'ipynb'\n'scripts/' = 'py:light'\n",
			"notebooks/a/n.ipynb", "scripts/a/n.py", "print(x)\n\nprint('added')",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			nb := c.notebook
			sources := func() []string { return p.stored(nb).at("cells").each("source") }
			if p.notebook(nb, "x = 1", "print(x)"); c.config != "" {
				p.write(c.config, c.text)
			} else {
				p.jupytext("--set-formats", c.formats, nb)
			}
			p.jupytext("--sync", nb)

			p.editAfter(nb, c.script, "print(x)", c.cell)
			contains(t, p.run(0, "run", nb).output(), "jupytext --sync")
			before := p.read(nb)
			contains(t, p.run(3, "edit", nb, "0", "--source", "x = 2").output(), filepath.Base(c.script)+" has changes")
			equal(t, p.read(nb), before)
			p.jupytext("--sync", nb)
			equal(t, sources(), []string{"x = 1", "print(x)", "print('added')"})
			equal(t, p.states(nb), "fresh fresh unrun")

			contains(t, p.run(0, "edit", c.script, "0", "--source", "x = 2").output(), "lacks this edit")
			p.run(0, "run", nb)
			p.jupytext("--sync", nb)
			contains(t, p.read(c.script), "x = 2", "print('added')")
			lacks(t, p.read(c.script), "nbkeel")
			equal(t, p.printed(nb, 1), "2\n")
			equal(t, p.states(nb), "fresh fresh fresh")

			p.editAfter(nb, c.script, "x = 2", "x = 3")
			p.jupytext("--sync", nb)
			equal(t, p.states(nb), "stale stale fresh")

			// An edit of the script that starts from before nbkeel's is an editor's save of an old copy.
			p.run(0, "edit", nb, "0", "--source", "x = 4")
			p.editAfter(nb, c.script, "added", "changed")
			p.jupytext("--sync", nb)
			p.run(0, "recover", nb)
			p.jupytext("--sync", nb)
			contains(t, p.read(c.script), "x = 4", "changed")
		})
	}
}

func TestStampsThatReachedAScriptLeaveIt(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", "x = 1", "print(x)")
	p.run(0, "run", "n.ipynb")
	p.jupytext("--set-formats", "ipynb,py:percent", "n.ipynb")
	p.run(0, "run", "n.ipynb")
	p.jupytext("--sync", "n.ipynb")
	lacks(t, p.read("n.py"), "nbkeel")
	equal(t, p.states("n.ipynb"), "fresh fresh")
}

// notary runs nbformat's own code on a notebook, which is nb there.
func (p *project) notary(name, code string) string {
	p.t.Helper()
	const script = "import nbformat, nbformat.sign, sys\nnb = nbformat.read(sys.argv[1], 4)\nwith nbformat.sign.NotebookNotary() as notary: print(%s)"
	return strings.TrimSpace(p.python("-c", fmt.Sprintf(script, code), name).stdout.String())
}

func (p *project) trusted(name string) bool {
	return p.notary(name, "notary.check_signature(nb)") == "True"
}

func TestJupytersTrustIsKeptAndNeverGiven(t *testing.T) {
	costly(t)
	p := newProject(t)
	check(t, os.MkdirAll(filepath.Join(p.home, "jupyter"), 0o700))
	const chart = `from IPython.display import HTML, JSON
display(HTML('<script>draw("é😀")</script>\n'), JSON({'b': [1e16, 1e-5, 2.0, -0.0, 10**25, 0.1, 1e15], 'a': [True, None], 'é': {}}))`
	p.notebook("a.ipynb", chart, "x = 1")
	p.run(0, "run", "a.ipynb")
	equal(t, p.exists(filepath.Join(p.home, "jupyter", "nbsignatures.db")), false)
	p.write("stranger.ipynb", strings.ReplaceAll(p.read("a.ipynb"), "draw", "steal"))
	p.notary("a.ipynb", "notary.sign(nb)")

	for _, args := range [][]string{
		{"insert", "a.ipynb", "--type", "markdown", "--source", "# Title"}, {"edit", "a.ipynb", "c0", "--old", "draw", "--new", "paint"},
		{"run", "a.ipynb"}, {"edit", "a.ipynb", "c1", "--source", "x = 2"}, {"delete", "a.ipynb", "c0"}, {"edit", "a.ipynb", "c1", "--source", "x = 3"},
		{"restore", "a.ipynb", "c0"}, {"verify", "a.ipynb", "--write"},
	} {
		if p.start(args...).status(); !p.trusted("a.ipynb") {
			t.Fatalf("it is not trusted after %q", args)
		}
	}
	contains(t, p.read("a.ipynb"), "# Title", "paint(\\\"é", "x = 3")

	p.run(0, "edit", "stranger.ipynb", "c1", "--source", "x = 2")
	p.run(0, "run", "stranger.ipynb", "c1")
	equal(t, p.trusted("stranger.ipynb"), false)
	p.run(0, "run", "stranger.ipynb", "c1", "-o", "a.ipynb")
	equal(t, p.trusted("a.ipynb"), false)

	// The history must not bring an output back in under a signature that never covered it.
	p.run(0, "delete", "stranger.ipynb", "c0")
	p.notary("stranger.ipynb", "notary.sign(nb)")
	p.run(0, "restore", "stranger.ipynb", "c0")
	equal(t, p.trusted("stranger.ipynb"), false)
}
