//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// cellTexts returns each cell of a notebook as it is written in the file.
func cellTexts(t testing.TB, file string) (texts []string) {
	t.Helper()
	var nb struct{ Cells []json.RawMessage }
	check(t, json.Unmarshal([]byte(strings.TrimPrefix(file, "\ufeff")), &nb))
	for _, cell := range nb.Cells {
		texts = append(texts, string(cell))
	}
	return texts
}

func (p *project) mode(name string) os.FileMode {
	p.t.Helper()
	info, err := os.Lstat(p.path(name))
	check(p.t, err)
	return info.Mode()
}

func TestWritesKeepTheModeAndTheLink(t *testing.T) {
	p := newProject(t)
	p.notebook("real/a.ipynb", "1")
	check(t, os.Chmod(p.path("real/a.ipynb"), 0o640))
	check(t, os.Symlink("real/a.ipynb", p.path("link.ipynb")))
	p.run(0, "edit", "link.ipynb", "c0", "--source", "print(2)")
	p.run(0, "run", "link.ipynb")
	equal(t, p.printed("real/a.ipynb", 0), "2\n")
	equal(t, p.mode("real/a.ipynb"), 0o640)
	equal(t, p.mode("link.ipynb").Type(), os.ModeSymlink)
	p.run(0, "eval", "real/a.ipynb", "1")
	equal(t, len(p.json(0, "kernel", "list").at("kernels").list()), 1)
}

func TestDotsLeadWhereTheyDoForOtherPrograms(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "beside the link")
	p.notebook("real/a.ipynb", "above the folder")
	p.write("real/sub/file", "")
	check(t, os.Symlink("real/sub", p.path("link")))
	p.dir = p.path("link")
	p.setenv("PWD=" + p.dir)
	contains(t, p.run(0, "read", "../a.ipynb").output(), "above the folder")
}

func TestWhatIsNoFileIsNeitherWaitedOnNorReplaced(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "1")
	check(t, syscall.Mkfifo(p.path("pipe.ipynb"), 0o600))
	p.run(2, "read", "pipe.ipynb")
	p.run(2, "new", "pipe.ipynb")
	p.run(2, "upgrade", "a.ipynb", "-o", "pipe.ipynb")
	contains(t, p.run(0, "search", "1").output(), "skipped pipe.ipynb")

	pipe, err := os.OpenFile(p.path("pipe.ipynb"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	defer pipe.Close()
	p.run(0, "verify", "a.ipynb", "--junit", "pipe.ipynb")
	report, _ := io.ReadAll(pipe)
	contains(t, string(report), "<testsuites")
	equal(t, p.mode("pipe.ipynb").Type(), os.ModeNamedPipe)
}

func TestSourceFilesFromWindowsAreDecoded(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "")
	for _, text := range []string{"\ufeffxé", "\xff\xfex\x00\xe9\x00", "\xfe\xff\x00x\x00\xe9"} {
		p.write("cell.py", text)
		p.run(0, "edit", "a.ipynb", "c0", "--file", "cell.py")
		p.stored("a.ipynb").is("cells.0.source", "xé")
	}
	p.write("cell.py", "x\xe9")
	contains(t, p.run(2, "edit", "a.ipynb", "c0", "--file", "cell.py").output(), "UTF-8")
}

func TestConcurrentEditorsLoseNothing(t *testing.T) {
	for _, settings := range []string{"stamps = true", "stamps = false"} {
		t.Run(settings, func(t *testing.T) {
			p := newProject(t)
			p.write("nbkeel.toml", settings)
			const editors = 24
			var cells []any
			for i := range editors {
				cells = append(cells, cellShowing(fmt.Sprint("c", i), arguments{"text/plain": "1"}))
			}
			p.notebookOf("a.ipynb", cells...)
			var all []*process
			var want []string
			for i := range editors {
				edited, added := fmt.Sprint("edited ", i), fmt.Sprint("added ", i)
				want = append(want, edited, added)
				all = append(all, p.start("edit", "a.ipynb", fmt.Sprint("c", i), "--source", edited),
					p.start("insert", "a.ipynb", "--source", added), p.start("read", "a.ipynb"))
			}
			for _, editor := range all {
				editor.wait(0)
			}
			equal(t, slices.Sorted(slices.Values(p.stored("a.ipynb").at("cells").each("source"))), slices.Sorted(slices.Values(want)))
			equal(t, p.json(0, "read", "a.ipynb").at("cells").each("state")[:editors], slices.Repeat([]string{"stale"}, editors))
		})
	}
}

func TestOneOfTheEditorsWithTheSameRevWins(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "old")
	rev := p.json(0, "read", "a.ipynb").text("cells.0.rev")
	var all []*process
	for i := range 8 {
		all = append(all, p.start("edit", "a.ipynb", "c0", "--source", fmt.Sprint(i), "--if-rev", rev))
	}
	var statuses []int
	for _, editor := range all {
		statuses = append(statuses, editor.status())
	}
	p.stored("a.ipynb").is("cells.0.source", fmt.Sprint(slices.Index(statuses, 0)))
	equal(t, slices.Sorted(slices.Values(statuses)), []int{0, 3, 3, 3, 3, 3, 3, 3})
}

func TestKilledEditLeavesTheOldFileOrTheNew(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebookOf("a.ipynb", cellShowing("first", arguments{"text/plain": "1"}), cellShowing("plot", arguments{"image/png": noise(t, 1200)}))
	edit := []string{"edit", "a.ipynb", "first", "--source", "changed()"}
	old, began := p.read("a.ipynb"), time.Now()
	p.run(0, edit...)
	took, edited := time.Since(began), p.read("a.ipynb")

	random, outcomes := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for range 80 {
		p.write("a.ipynb", old)
		editor := p.start(edit...)
		time.Sleep(time.Duration(random.Float64() * 2 * float64(took)))
		editor.signal(syscall.SIGKILL)
		editor.status()
		now := p.read("a.ipynb")
		if outcomes[now == old]++; now != old && now != edited {
			t.Fatalf("the file has %d bytes, and is neither the old one nor the new", len(now))
		}
	}
	t.Logf("%d old, %d new", outcomes[true], outcomes[false])
	p.run(0, edit...)
	left, err := os.ReadDir(p.dir)
	check(t, err)
	equal(t, len(left), 1)
}
