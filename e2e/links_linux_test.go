package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestEveryNameOfAFileShowsTheEdit(t *testing.T) {
	p := newRepository(t)
	p.notebook("a.ipynb", "x = 1", "print(x)")
	p.write(".gitattributes", "*.png binary\n")
	p.write("page.html", "")
	names := []string{"a.ipynb", ".gitattributes", "page.html"}
	for _, name := range names {
		p.write("other/"+name+".keep", "")
		check(t, os.Link(p.path(name), p.path("other/"+name)))
	}
	p.run(0, "edit", "a.ipynb", "c0", "--source", "x = 2")
	p.run(0, "run", "a.ipynb")
	p.run(0, "setup", "git")
	p.run(1, "diff", "a.ipynb", "--html", "page.html")
	for _, name := range names {
		equal(t, p.read("other/"+name), p.read(name))
	}
	equal(t, p.printed("other/a.ipynb", 1), "2\n")
	lacks(t, p.git(0, "status", "--porcelain"), ".nbkeel-")
}

func TestFullDiskLeavesALinkedNotebookWhole(t *testing.T) {
	p := newProject(t)
	p.disks(p.dir)
	p.notebook("a.ipynb", "x = 1")
	check(t, os.Link(p.path("a.ipynb"), p.path("b.ipynb")))
	before := p.read("a.ipynb")
	for _, size := range []int{5 << 20, 3 << 20} { // there is no room for the copy; there is for that, and not for the file too
		p.write(p.home+"/source", strings.Repeat("#", size))
		contains(t, p.run(2, "edit", "a.ipynb", "c0", "--file", p.home+"/source").output(), "the disk is full")
		equal(t, p.read("a.ipynb")+p.read("b.ipynb"), before+before)
		entries, _ := os.ReadDir(p.dir)
		equal(t, len(entries), 2)
	}
}

// lockFile takes a notebook's lock, and returns a function that waits until another process wants it too.
func (p *project) lockFile(name string) (awaitWaiter func(), release func()) {
	f, err := os.Open(p.path(name))
	check(p.t, err)
	check(p.t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
	var stat syscall.Stat_t
	check(p.t, syscall.Fstat(int(f.Fd()), &stat))
	return func() {
		eventually(p.t, "an edit waits for the lock", func() bool { return strings.Count(p.read("/proc/locks"), fmt.Sprintf(":%d ", stat.Ino)) > 1 })
	}, func() { _ = f.Close() }
}

func TestInterruptEndsAnEditThatWaitsForTheLock(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.run(0, "insert", "a.ipynb", "--source", "y = 1")
	p.run(0, "delete", "a.ipynb", "1")
	awaitWaiter, release := p.lockFile("a.ipynb")
	defer release()
	for _, command := range [][]string{{"edit", "a.ipynb", "c0", "--source", "x = 2"}, {"undo", "a.ipynb"}, {"restore", "a.ipynb"}, {"mark", "a.ipynb", "m"}} {
		edit := p.start(command...)
		awaitWaiter()
		edit.signal(os.Interrupt)
		if said := edit.wait(1).output(); command[0] != "mark" {
			contains(t, said, "another program has locked", "nothing was changed")
		}
	}
	equal(t, p.json(0, "history", "a.ipynb").at("actions").each("op"), []string{"delete", "insert"})
}

func TestCancelledToolCallEndsAnEditThatWaitsForTheLock(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	a := p.connect()
	awaitWaiter, release := p.lockFile("a.ipynb")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = a.CallTool(ctx, &mcp.CallToolParams{Name: "notebook_edit", Arguments: arguments{"path": "a.ipynb", "cell_id": "c0", "new_source": "x = 2"}})
	}()
	awaitWaiter()
	cancel()
	eventually(t, "the call has ended", func() bool { return strings.Contains(p.run(0, "log", "--json").output(), "another program has locked") })
	release()
	p.run(0, "insert", "a.ipynb", "--source", "y = 1")
	p.stored("a.ipynb").is("cells.0.source", "x = 1")
}
