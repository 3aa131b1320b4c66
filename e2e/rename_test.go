//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// sh runs commands in the project's folder. In them, resave saves a file anew as an editor or git does, with another inode.
func (p *project) sh(script string) {
	p.t.Helper()
	const prelude = `resave() { cat "$1" >"$1.new"; echo >>"$1.new"; mv "$1.new" "$1"; }
git() { command git -c user.name=test -c user.email=test@example.org -c init.defaultBranch=main "$@"; }
`
	cmd := p.program("sh", "-ec", prelude+script)
	p.launch(cmd).wait(0)
}

// in returns the project as seen from another folder, with the same home.
func (p *project) in(dir string) *project {
	moved := *p
	moved.dir = p.path(dir)
	return &moved
}

// nested is newProject in a folder that can be moved.
func nested(t *testing.T) (top, p *project) {
	top = newProject(t)
	top.write("work/project/data.txt", "here")
	return top, top.in("work/project")
}

// withDisk makes $DISK a folder on another file system if the path begins with that, and returns the path with it filled in.
func (p *project) withDisk(path string) string {
	rest, wanted := strings.CutPrefix(path, "$DISK")
	if !wanted {
		return path
	}
	dir, err := os.MkdirTemp("/dev/shm", "nbkeel")
	if err != nil {
		p.t.Skip("there is no second file system")
	}
	p.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p.setenv("DISK=" + dir)
	return dir + rest
}

// withHistory writes a notebook, and deletes its last cell, which says whose it is.
func (p *project) withHistory(name, whose string) {
	p.notebook(name, "a = '"+whose+"'", "b = '"+whose+"'", "c = '"+whose+"'", "deleted = '"+whose+"'")
	p.run(0, "delete", name, "c3")
}

func (p *project) hasHistoryOf(name, whose string) {
	p.t.Helper()
	p.json(0, "log", name, "--op", "delete").is("records.0.op", "delete").is("records.1", "")
	p.run(0, "restore", name, "c3")
	equal(p.t, p.sources(name)[3], "deleted = '"+whose+"'")
}

func (p *project) hasNoHistory(name string) {
	p.t.Helper()
	lacks(p.t, p.run(0, "history", name).output(), "delete")
	p.json(0, "log", name, "--op", "delete").is("records", "[]")
	p.run(2, "restore", name, "c3")
}

func TestHistoryFollowsANotebook(t *testing.T) {
	for name, c := range map[string]struct{ script, to string }{
		"mv":                   {"mv a.ipynb b.ipynb", "b.ipynb"},
		"git mv":               {"git init -q; git add a.ipynb; git mv a.ipynb b.ipynb", "b.ipynb"},
		"saved before":         {"resave a.ipynb; mv a.ipynb b.ipynb", "b.ipynb"},
		"saved after":          {"mv a.ipynb b.ipynb; resave b.ipynb", "b.ipynb"},
		"edited after":         {"mv a.ipynb b.ipynb; sed -i.old 's/^\\(.*\\)a = /\\1edited = /' b.ipynb; rm b.ipynb.old", "b.ipynb"},
		"into a folder":        {"mkdir sub; mv a.ipynb sub/b.ipynb; resave sub/b.ipynb", "sub/b.ipynb"},
		"to another workspace": {"mkdir ../other; mv a.ipynb ../other/", "../other/a.ipynb"},
		"to another disk":      {`mv a.ipynb "$DISK/b.ipynb"`, "$DISK/b.ipynb"},
		"over another":         {"echo {} >b.ipynb; mv a.ipynb b.ipynb", "b.ipynb"},
	} {
		t.Run(name, func(t *testing.T) {
			_, p := nested(t)
			c.to = p.withDisk(c.to)
			p.withHistory("a.ipynb", "first")
			p.run(0, "mark", "a.ipynb", "tidy")
			p.sh(c.script)
			p.notebook("a.ipynb", "new = 1", "unrelated = 2")
			p.hasNoHistory("a.ipynb")
			p.hasHistoryOf(c.to, "first")

			p.sh("mv '" + p.path(c.to) + "' a.ipynb")
			p.run(0, "undo", "a.ipynb", "--to", "tidy")
			equal(t, len(p.sources("a.ipynb")), 3)
		})
	}
}

func TestHistoriesFollowNotebooksThatSwapNames(t *testing.T) {
	for _, after := range []string{"true", "resave a.ipynb; resave b.ipynb"} {
		t.Run(after, func(t *testing.T) {
			p := newProject(t)
			p.withHistory("a.ipynb", "first")
			p.withHistory("b.ipynb", "second")
			p.sh("mv a.ipynb x; mv b.ipynb a.ipynb; mv x b.ipynb; " + after)
			p.hasHistoryOf("a.ipynb", "second")
			p.hasHistoryOf("b.ipynb", "first")
		})
	}
}

func TestCopyOfANotebookStartsItsOwnHistory(t *testing.T) {
	for script, original := range map[string]string{
		"cp a.ipynb copy.ipynb":                     "a.ipynb",
		"cp -p a.ipynb copy.ipynb; resave a.ipynb":  "a.ipynb",
		"ln a.ipynb copy.ipynb":                     "a.ipynb",
		"cp a.ipynb copy.ipynb; mv a.ipynb b.ipynb": "b.ipynb",
	} {
		t.Run(script, func(t *testing.T) {
			p := newProject(t)
			p.withHistory("a.ipynb", "first")
			p.sh(script)
			p.hasNoHistory("copy.ipynb")
			p.hasHistoryOf(original, "first")
		})
	}
}

const trustedSettings = "[[rules]]\nagent = 'favoured'\ndecision = 'allow'\n[[rules]]\neffect = 'write'\ndecision = 'ask'"

// withWorkspaceState stores a history, a flow run that waits, a token and, if there are to be settings, trust.
func (p *project) withWorkspaceState(settings bool) (head string) {
	p.withHistory("a.ipynb", "first")
	p.write("f.anb", "name: f\ncells: [{id: ok, type: checkpoint}]")
	p.run(4, "flow", "run", "f.anb")
	p.newToken("viewer", "--name", "reader")
	if settings {
		p.write("nbkeel.toml", trustedSettings)
		p.run(0, "trust", "--yes")
	}
	return p.json(0, "log", "--verify").text("verify.head")
}

func (p *project) hasWorkspaceState(head string) {
	p.t.Helper()
	p.run(0, "log", "--verify", "--head", head)
	p.json(0, "flow", "runs").is("runs.0.status", "paused")
	contains(p.t, p.run(0, "token", "list").output(), "reader")
	p.hasHistoryOf("a.ipynb", "first")
}

func (p *project) isTrusted(want bool) {
	p.t.Helper()
	p.run(map[bool]int{true: 0, false: 3}[want], "trust")
}

func TestStateFollowsAProject(t *testing.T) {
	for name, c := range map[string]struct {
		script, to        string
		settings, trusted bool
	}{
		"mv":                      {"mv work/project work/moved", "work/moved", true, true},
		"its parent":              {"mv work play", "play/project", true, true},
		"with no settings":        {"mv work/project moved; resave moved/a.ipynb", "moved", false, false},
		"to another disk":         {`mv work/project "$DISK/moved"; resave "$DISK/moved/a.ipynb"`, "$DISK/moved", true, false},
		"and a new one in place":  {"mv work/project work/moved; mkdir work/project", "work/moved", true, true},
		"restored from its image": {"cp -pR work/project image; rm -r work/project; mv image work/project", "work/project", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			top, p := nested(t)
			c.to = top.withDisk(c.to)
			head := p.withWorkspaceState(c.settings)
			top.sh(c.script)
			moved := top.in(c.to)
			if moved.dir != p.dir && top.exists(p.dir) {
				p.json(0, "log", "--verify").is("verify.records", "0")
				check(t, os.Remove(p.dir))
			}
			moved.hasWorkspaceState(head)
			if c.settings {
				moved.isTrusted(c.trusted)
			}
			if moved.dir != p.dir {
				top.sh("mkdir -p work; mv '" + moved.dir + "' work/project")
				p.run(0, "log", "--verify", "--head", head)
			}
		})
	}
}

func TestCopyOfAProjectStartsItsOwnState(t *testing.T) {
	const commit = "cd work; git -C project init -q; git -C project add -A; git -C project commit -qm all; "
	for name, c := range map[string]struct{ script, copied, original string }{
		"cp":                        {"cp -R work/project copy", "copy", "work/project"},
		"cp with times":             {"cp -pR work/project copy", "copy", "work/project"},
		"cp with times, then mv":    {"cp -pR work/project copy; mv work/project work/moved", "copy", "work/moved"},
		"clone":                     {commit + "git clone -q project copy", "work/copy", "work/project"},
		"clone in its old place":    {commit + "mv project moved; git clone -q moved project", "work/project", "work/moved"},
		"clone of one that is gone": {commit + "git clone -q project copy; rm -rf project", "work/copy", ""},
	} {
		t.Run(name, func(t *testing.T) {
			top, p := nested(t)
			head := p.withWorkspaceState(true)
			top.sh(c.script)
			copied := top.in(c.copied)
			copied.hasNoHistory("a.ipynb")
			copied.run(1, "log", "--verify", "--head", head)
			copied.json(0, "flow", "runs").is("runs.0", "")
			lacks(t, copied.run(0, "token", "list").output(), "reader")
			copied.isTrusted(false)
			if c.original != "" {
				top.in(c.original).hasWorkspaceState(head)
				top.in(c.original).isTrusted(true)
			}
		})
	}
}

func TestTrustDoesNotPassToACloneAtTheSamePath(t *testing.T) {
	top, p := nested(t)
	p.withWorkspaceState(true)
	top.sh("cd work; git -C project init -q; git -C project add -A; git -C project commit -qm all; git clone -q --bare project origin; rm -rf project; " +
		"git clone -q origin project")
	p.isTrusted(false)
}

func TestKernelFollowsANotebook(t *testing.T) {
	costly(t)
	for name, c := range map[string]struct{ script, to, data string }{
		"renamed":                 {"mv work/project/a.ipynb work/project/b.ipynb", "work/project/b.ipynb", "here"},
		"moved to a folder":       {"cd work/project; mkdir sub; printf there >sub/data.txt; mv a.ipynb sub/", "work/project/sub/a.ipynb", "there"},
		"project moved":           {"mv work/project work/moved", "work/moved/a.ipynb", "here"},
		"project to another disk": {`mv work/project "$DISK/moved"`, "$DISK/moved/a.ipynb", "here"},
	} {
		t.Run(name, func(t *testing.T) {
			top, p := nested(t)
			c.to = top.withDisk(c.to)
			p.write("nbkeel.toml", "")
			p.notebook("a.ipynb", "xs = [1]", "xs.append(2)", "print(open('data.txt').read())")
			p.run(0, "run", "a.ipynb", "c0")
			p.run(0, "run", "a.ipynb", "c1")
			pid := p.json(0, "kernel", "list").text("kernels.0.pid")
			top.sh(c.script)

			equal(t, top.run(0, "eval", c.to, "print(xs)").stdout.String(), "[1, 2]\n")
			listed := top.json(0, "kernel", "list").is("kernels.0.pid", pid).is("kernels.1", "")
			equal(t, top.path(listed.text("kernels.0.path")), top.path(c.to))
			top.run(0, "run", c.to, "c2")
			equal(t, top.printed(c.to, 2), c.data+"\n")
			top.run(0, "undo", c.to)
			top.run(0, "undo", c.to)
			equal(t, top.run(0, "eval", c.to, "print(xs, open('data.txt').read())").stdout.String(), "[1] "+c.data+"\n")

			top.run(0, "run", c.to, "--stale")
			if !strings.HasPrefix(c.to, "/dev/") { // where reads are not tracked
				top.write(filepath.Join(filepath.Dir(c.to), "data.txt"), "changed")
				equal(t, top.json(0, "status", c.to).at("cells").each("state"), []string{"fresh", "fresh", "stale"})
			}

			p.notebook("a.ipynb", "unrelated = 1")
			contains(t, p.run(1, "eval", "a.ipynb", "xs").output(), "NameError")
		})
	}
}

func TestRunSavesIntoANotebookThatIsRenamedMeanwhile(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", hold("run")+"print('done')")
	running := p.start("run", "a.ipynb")
	p.await("run")
	p.sh("mv a.ipynb b.ipynb")
	p.notebook("a.ipynb", "unrelated = 1")
	p.release("run")
	running.wait(0)
	equal(t, []string{p.printed("b.ipynb", 0), p.printed("a.ipynb", 0)}, []string{"done\n", ""})
	p.run(0, "undo", "b.ipynb", "--file-only")
	equal(t, p.printed("b.ipynb", 0), "")
}

func TestChatAndReviewFollowANotebook(t *testing.T) {
	_, p := nested(t)
	p.personas("")
	p.notebook("a.ipynb", "rate = 1", "print(rate)")
	chat := p.json(0, "chat", "a.ipynb", "--persona", "lou", "-m", "first").text("chat")
	p.as("claude", 0, "edit", "a.ipynb", "c0", "--source", "rate = 2")
	p.sh("mv a.ipynb b.ipynb")
	p.notebook("a.ipynb", "unrelated = 1")
	p.json(0, "review").is("notebooks.0.path", "b.ipynb")
	p.run(2, "chat", "a.ipynb", "--resume", "-m", "second")
	p.json(0, "chat", "b.ipynb", "--resume", "-m", "second").is("chat", chat)

	p.sh("mkdir ../other; mv b.ipynb ../other/c.ipynb")
	other := p.in("../other")
	other.json(0, "chat", "c.ipynb", "--resume", "-m", "third").is("chat", chat)
	other.run(0, "review", "c.ipynb", "--undo")
	equal(t, other.sources("c.ipynb")[0], "rate = 1")
}

func TestVerifyFailsForAnAuditLogThatIsGone(t *testing.T) {
	for _, lost := range []string{"trail", "."} {
		t.Run(lost, func(t *testing.T) {
			p := newProject(t)
			p.json(0, "log", "--verify").is("verify.records", "0")
			p.withHistory("a.ipynb", "first")
			check(t, os.RemoveAll(filepath.Join(p.home, lost)))
			check(t, os.MkdirAll(p.home, 0o700))
			p.json(1, "log", "--verify").is("verify.breaks.0.kind", "missing")
			p.run(0, "edit", "a.ipynb", "c0", "--source", "a = 0")
			head := p.json(1, "log", "--verify").is("verify.breaks.0.kind", "missing").text("verify.head")
			p.run(0, "log", "--verify", "--head", head)
		})
	}
}

func TestFollowingLeavesNoFileInTheProject(t *testing.T) {
	p := newProject(t)
	p.withHistory("a.ipynb", "first")
	p.sh("mv a.ipynb b.ipynb")
	for _, args := range []string{"read b.ipynb", "status b.ipynb", "history b.ipynb", "log", "log --verify", "flow runs"} {
		p.run(0, strings.Fields(args)...)
	}
	entries, err := os.ReadDir(p.dir)
	check(t, err)
	equal(t, len(entries), 1)
}

func TestMovedProjectsModulesAreStillWatched(t *testing.T) {
	top, p := nested(t)
	p.write("helpers/__init__.py", "rate = 1")
	p.write("helpers/later.py", "name = 'later'")
	p.notebook("a.ipynb", "import helpers", "print(helpers.rate)")
	p.run(0, "run", "a.ipynb")
	top.sh("mv work/project work/moved")
	p = top.in("work/moved")
	contains(t, p.run(0, "eval", "a.ipynb", "import helpers.later; helpers.later.name").stdout.String(), "later")
	p.run(0, "run", "a.ipynb", "c1", "--force")
	p.write("helpers/__init__.py", "rate = 22")
	p.json(0, "status", "a.ipynb").is("cells.1.state", "stale")
	p.run(0, "run", "a.ipynb", "--stale", "--yes")
	equal(t, p.printed("a.ipynb", 1), "22\n")
	equal(t, states(p.json(0, "status", "a.ipynb")), "fresh fresh")
}

func TestHistoryFollowsARenameBetweenBranches(t *testing.T) {
	p := newProject(t)
	p.withHistory("a.ipynb", "first")
	p.sh("git init -q; git add -A; git commit -qm one; git switch -qc other; git mv a.ipynb b.ipynb; git commit -qm two")
	for _, step := range [][2]string{{"other", "b.ipynb"}, {"main", "a.ipynb"}, {"other", "b.ipynb"}} {
		p.sh("git switch -q " + step[0])
		contains(t, p.run(0, "history", step[1]).output(), "delete")
	}
	p.hasHistoryOf("b.ipynb", "first")
}

func TestStateFollowsARenameInJupyterLab(t *testing.T) {
	inEach(t, func(t *testing.T, p *labProject) {
		p.notebook("nb.ipynb", "x = 1", "print(x)", "spare = 0")
		b := p.tab("python3")
		p.run(0, "run", "nb.ipynb")
		p.run(0, "delete", "nb.ipynb", "c2")
		p.api("PATCH", "api/contents/"+p.served("nb.ipynb"), map[string]any{"path": p.served("new.ipynb")})
		for _, s := range p.api("GET", "api/sessions", nil).list() {
			if s.text("path") == p.served("nb.ipynb") {
				p.api("PATCH", "api/sessions/"+s.text("id"), map[string]any{"path": p.served("new.ipynb")})
			}
		}
		b.run("", "by_hand = 2")
		contains(t, p.run(0, "eval", "new.ipynb", "x + by_hand").stdout.String(), "3")
		p.json(0, "kernel", "list").is("kernels.0.path", "new.ipynb").is("kernels.1", "")
		p.json(0, "status", "new.ipynb").is("cells.0.loaded", "true").is("cells.1.state", "fresh")
		p.run(0, "restore", "new.ipynb", "c2")
	}, plainLab)
}

func TestApprovalsAndGrantsFollowAndNeverPassToACopy(t *testing.T) {
	top, p := nested(t)
	p.write("nbkeel.toml", "[[rules]]\neffect = 'write'\ndecision = 'ask'")
	p.notebook("a.ipynb", "x = 1")
	edit := func(in *project, status int, name, source string) {
		t.Helper()
		in.as("claude", status, "edit", name, "c0", "--source", source)
	}
	edit(p, 4, "a.ipynb", "x = 2")
	top.sh("mv work/project work/moved; cp -R work/moved work/project; mv work/moved/a.ipynb work/moved/b.ipynb")
	moved := top.in("work/moved")
	waiting := moved.json(0, "approvals", "list").at("approvals.0").is("workspace", moved.dir).is("paths.0", moved.path("b.ipynb"))
	moved.run(0, "approvals", "allow", waiting.text("id"))
	edit(p, 4, "a.ipynb", "x = 2")
	edit(moved, 0, "b.ipynb", "x = 2")

	edit(moved, 4, "b.ipynb", "x = 3")
	moved.run(0, "approvals", "allow", moved.json(0, "approvals", "list").text("approvals.1.id"), "--always")
	top.sh("mv work/moved work/again; cp -pR work/again work/moved")
	edit(moved, 4, "b.ipynb", "x = 4")
	edit(top.in("work/again"), 0, "b.ipynb", "x = 4")
	moved.json(0, "approvals", "list").is("grants.0.workspace", top.path("work/again")).is("grants.1", "")
}

func TestStampsAndRunTimesFollowNotebooks(t *testing.T) {
	_, p := nested(t)
	p.write("nbkeel.toml", "stamps = false")
	p.notebook("a.ipynb", "a = 1", "print(a)")
	p.notebook("b.ipynb", "b = 1", "print(b + 1)")
	p.run(0, "run", "a.ipynb")
	p.run(0, "run", "b.ipynb")
	p.run(0, "daemon", "stop")
	p.sh("mv a.ipynb x; mv b.ipynb a.ipynb; mv x b.ipynb")
	equal(t, states(p.json(0, "status", "a.ipynb")), "fresh fresh")
	p.sh("mkdir ../other; cp nbkeel.toml ../other; mv b.ipynb ../other/c.ipynb")
	equal(t, states(p.json(0, "status", "../other/c.ipynb")), "fresh fresh")
	p.run(0, "edit", "../other/c.ipynb", "c0", "--source", "a = 2")
	p.json(0, "status", "../other/c.ipynb").is("plan.cells.1.id", "c1").is("plan.untimed", "0")
}

func TestChatThatIsResumedKnowsItsNotebooksNewName(t *testing.T) {
	p := newProject(t)
	p.personas("")
	p.notebook("a.ipynb", "rate = 1")
	p.run(0, "chat", "a.ipynb", "--persona", "lou", "-m", "first")
	p.sh("mv a.ipynb b.ipynb")
	p.notebook("a.ipynb", "unrelated = 1")
	contains(t, p.run(0, "chat", "--resume", "-m", "see @cell:0").stdout.String(), "rate = 1")
}
