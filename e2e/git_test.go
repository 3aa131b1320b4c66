//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// newRepository is a project that is a git repository, on the branch main, with a home of its own.
func newRepository(t *testing.T) *project {
	p := newProject(t)
	p.env = slices.DeleteFunc(p.env, func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	p.setenv("HOME="+p.home, "XDG_CONFIG_HOME=", "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true")
	p.write(filepath.Join(p.home, ".gitconfig"), "[user]\n\tname = Test\n\temail = test@example.com\n")
	p.git(0, "init", "-b", "main")
	return p
}

func (p *project) git(status int, args ...string) string {
	p.t.Helper()
	return p.launch(p.program("git", args...)).wait(status).output()
}

func (p *project) commit() {
	p.t.Helper()
	p.git(0, "add", "-A")
	p.git(0, "commit", "-m", "work")
}

// diverge commits what there is, then one change on the branch topic and another on main.
func (p *project) diverge(onTopic, onMain func()) {
	p.t.Helper()
	p.commit()
	p.git(0, "checkout", "-b", "topic")
	onTopic()
	p.commit()
	p.git(0, "checkout", "main")
	onMain()
	p.commit()
}

func (p *project) stateList(name string) string {
	p.t.Helper()
	return strings.Join(p.json(0, "read", name).at("cells").each("state"), " ")
}

func TestDiffAgainstRevisions(t *testing.T) {
	p := newRepository(t)
	const name = "sub dir/-a.ipynb"
	p.notebook(name, "x = 1", "print(x)")
	p.json(1, "diff", name).is("cells.1.changes", "added") // there is no commit yet
	p.commit()
	p.run(0, "diff", name)
	p.git(0, "tag", "v1")
	p.notebook(name, "x = 2", "print(x)")
	contains(t, p.run(1, "diff", name).output(), "-x = 1\n+x = 2\n", "1 cell changed, 1 unchanged")
	p.commit()
	p.run(0, "diff", name)
	for _, args := range [][]string{{"v1", name}, {name, "HEAD~1"}, {name, "--rev", "v1"}, {"v1:" + name}, {"v1:" + name, "main:./" + name}} {
		p.json(1, append([]string{"diff"}, args...)...).is("cells.0.source.0.lines", "-x = 1+x = 2").is("unchanged", "1")
	}

	p.json(2, "diff", name, "--rev", "--output=written").is("error.code", "not_found")
	equal(t, p.exists("written") || p.exists("sub dir/written"), false)
	p.run(2, "diff", "none.ipynb")
	p.run(2, "diff", name, "none.ipynb")
	p.run(2, "diff", "v1:none.ipynb", "main:none.ipynb")
	check(t, os.RemoveAll(p.path("sub dir")))
	p.json(1, "diff", name).is("cells.0.changes", "deleted")

	p.notebook("long.ipynb", strings.Repeat("print('a line')\n", 5000))
	contains(t, p.run(1, "diff", "long.ipynb").output(), "--page 2")
}

func TestMergeLeavesItsInputs(t *testing.T) {
	p := newProject(t)
	p.notebook("base.ipynb", "a", "b")
	p.notebook("ours.ipynb", "A", "b")
	p.notebook("theirs.ipynb", "a", "B")
	p.notebook("want.ipynb", "A", "B")
	before := p.read("ours.ipynb")
	equal(t, p.run(0, "merge", "base.ipynb", "ours.ipynb", "theirs.ipynb").stdout.String(), p.read("want.ipynb"))
	equal(t, p.read("ours.ipynb"), before)

	p.notebook("theirs.ipynb", "other", "B")
	p.json(1, "merge", "base.ipynb", "ours.ipynb", "theirs.ipynb", "-o", "out.ipynb").is("conflicts.0.id", "c0").is("clean", "false")
	contains(t, p.run(1, "check", "out.ipynb").output(), "cell 0 (c0), line 1: it has the markers of a merge conflict [merge-conflict]")
	p.write("theirs.ipynb", "[]")
	p.run(2, "merge", "base.ipynb", "ours.ipynb", "theirs.ipynb", "-o", "ours.ipynb")
	equal(t, p.read("ours.ipynb"), before)
}

func TestSetupGit(t *testing.T) {
	p := newRepository(t)
	for attributes, flags := range map[string][]string{".gitattributes": nil, filepath.Join(p.home, ".config/git/attributes"): {"--global"}} {
		p.write(attributes, "*.png binary\n")
		state := func() string { return p.read(attributes) + p.git(0, "config", "--list") }
		setup, before := append([]string{"setup", "git"}, flags...), state()
		p.run(0, setup...)
		contains(t, p.git(0, "check-attr", "-a", "a.ipynb", "a.png"), "diff: nbkeel", "merge: nbkeel", "binary: set")
		installed := state()
		p.json(0, setup...).is("changed", "[]")
		equal(t, state(), installed)
		p.run(0, append(setup, "--remove")...)
		equal(t, state(), before)
	}
	check(t, os.RemoveAll(p.path(".git")))
	p.setenv("GIT_CEILING_DIRECTORIES=" + filepath.Dir(p.dir))
	contains(t, p.run(2, "setup", "git").output(), "--global")
}

func TestGitUsesTheDrivers(t *testing.T) {
	p := newRepository(t)
	odd := filepath.Join(p.home, "it's 100%A here", "nbkeel")
	program, err := os.ReadFile(binary)
	check(t, err)
	check(t, os.Mkdir(filepath.Dir(odd), 0o777))
	if os.Link(binary, odd) != nil {
		check(t, os.WriteFile(odd, program, 0o777))
	}
	p.launch(p.program(odd, "setup", "git")).wait(0)

	const name = "--a b.ipynb"
	p.notebook(name, "a", "b")
	p.diverge(func() { p.notebook(name, "A", "b", "c") }, func() { p.notebook(name, "a", "B") })
	contains(t, p.git(0, "diff", "main", "topic"), "-a\n+A\n", "cell 2 (c2) code: added")
	contains(t, p.git(0, "show", "--ext-diff", "main~1"), "--- /dev/null\n+++ b/"+name, "2 cells added")
	contains(t, p.persona().git(0, "diff", "main", "topic"), "-a\n+A\n")
	contains(t, p.persona().git(0, "show", "--ext-diff", "main~1"), "2 cells added")
	p.git(0, "rebase", "main", "topic")
	equal(t, p.stored(name).at("cells").each("source"), []string{"A", "B", "c"})

	p.git(0, "checkout", "main")
	p.notebook(name, "other", "B")
	p.commit()
	contains(t, p.git(1, "merge", "topic"), "conflict: cell 0 (c0): both sides edited the same lines")
	p.validate("./" + name)
	p.stored(name).is("cells.0.source", "<<<<<<< ours\nother\n=======\nA\n>>>>>>> theirs").is("cells.2.source", "c")
	contains(t, p.git(0, "diff", "--cached"), "unmerged")
	p.git(0, "merge", "--abort")

	p.git(0, "mv", "--", name, "b.ipynb")
	contains(t, p.git(0, "diff", "--cached", "-M"), "a/"+name+" b/b.ipynb")
	p.write("b.ipynb", "no notebook")
	contains(t, p.git(0, "diff"), "not valid JSON", "+no notebook")
	check(t, os.Remove(p.path("b.ipynb")))
	contains(t, p.git(0, "diff"), "+++ /dev/null", "2 cells deleted")
}

// Each side changes one input and runs all. Only what a clean run of the merged file gives may be fresh.
func TestMergedStampsAreTruthful(t *testing.T) {
	costly(t)
	for name, c := range map[string]struct {
		settings, states string
		minor, status    int
	}{
		"with ids":     {"", "fresh fresh fresh fresh stale stale", 5, 0},
		"with handles": {"", "fresh fresh fresh fresh stale stale", 4, 0},
		"kept apart":   {"stamps = false", "fresh stale fresh stale stale unknown", 5, 1},
	} {
		t.Run(name, func(t *testing.T) {
			p := newRepository(t)
			p.write("nbkeel.toml", c.settings)
			p.run(0, "setup", "git")
			var cells []any
			for i, source := range []string{"x = 1", "y = 1", "print(x)", "print(y)", "print(x * 10 + y)"} {
				cell := map[string]any{"cell_type": "code", "source": source, "metadata": map[string]any{}, "outputs": []any{}, "execution_count": nil}
				if cells = append(cells, cell); c.minor == 5 {
					cell["id"] = fmt.Sprint("c", i)
				}
			}
			p.notebookOf("a.ipynb", cells...)
			p.write("a.ipynb", strings.Replace(p.read("a.ipynb"), `"nbformat_minor": 5`, fmt.Sprint(`"nbformat_minor": `, c.minor), 1))
			p.run(0, "run", "a.ipynb")
			p.diverge(func() {
				p.run(0, "edit", "a.ipynb", "1", "--source", "y = 3")
				p.run(0, "insert", "a.ipynb", "--source", "print(-x)")
				p.run(0, "run", "a.ipynb")
			}, func() {
				p.run(0, "edit", "a.ipynb", "0", "--source", "x = 2")
				if c.settings == "" {
					contains(t, p.run(1, "diff", "a.ipynb").output(), "unchanged, and now stale")
				}
				p.run(0, "run", "a.ipynb")
			})
			p.git(c.status, "merge", "topic")
			states := strings.Fields(p.stateList("a.ipynb"))
			equal(t, strings.Join(states, " "), c.states)
			equal(t, strings.Contains(p.read("a.ipynb"), "nbkeel"), c.settings == "")
			for i, verdict := range p.json(1, "verify", "a.ipynb", "--cold").at("notebooks.0.cells").each("verdict") {
				if states[i] == "fresh" && verdict != "same" {
					t.Errorf("cell %d is called fresh, and a clean run says %s", i, verdict)
				}
			}
			if c.settings == "" {
				contains(t, p.run(1, "diff", "HEAD~1", "a.ipynb").output(), `"1" → "3"`, "@ outputs, stale (upstream)")
			}
			p.run(0, "run", "a.ipynb", "--stale", "--yes")
			equal(t, p.printed("a.ipynb", 4), "23\n")
			p.run(0, "check", "a.ipynb")
		})
	}
}

func TestCorpusMergesIntoValidNotebooks(t *testing.T) {
	corpus := os.Getenv("NBKEEL_CORPUS")
	if corpus == "" {
		t.Skip("NBKEEL_CORPUS is not set")
	}
	p := newProject(t)
	p.python(filepath.Join(repo, "e2e", "testdata", "merge_corpus.py"), binary, corpus)
}
