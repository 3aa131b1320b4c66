//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// lateOutput is a cell that updates its output once the test has called release.
func lateOutput(name string) string {
	return "import os, sys, threading, time\ndef later():\n    while not os.path.exists('" + name + ".released'): time.sleep(0.01)\n" +
		"    shown.update('late')\nshown = display('early', display_id=True)\nthreading.Thread(target=later).start()"
}

func TestOneLockedNotebookStallsNoOtherKernelsHousekeeping(t *testing.T) {
	p := newProject(t)
	for _, name := range []string{"a", "b"} {
		p.notebook(name+".ipynb", lateOutput(name))
		p.run(0, "run", name+".ipynb")
	}
	lock := flock.New(p.path("a.ipynb"))
	check(t, lock.Lock())
	defer lock.Close()
	p.release("a")
	eventually(t, "a save of a.ipynb waits for its lock", func() bool {
		return slices.Contains(p.json(0, "kernel", "list").at("kernels").each("state"), "busy")
	})
	shows := func(name string) func() bool {
		return func() bool { return p.stored(name).text("cells.0.outputs.0.data.text/plain") == "'late'" }
	}
	p.release("b")
	eventually(t, "b.ipynb has its late output", shows("b.ipynb"))
	check(t, lock.Close())
	eventually(t, "a.ipynb has its late output", shows("a.ipynb"))
}

func TestStateOfNotebooksThatAreLongGoneIsRemoved(t *testing.T) {
	p := newProject(t)
	count := func(pattern string) int {
		found, _ := filepath.Glob(filepath.Join(p.home, pattern))
		return len(found)
	}
	longAgo := time.Now().AddDate(-1, 0, 0)
	nextDay := func(source string) {
		check(t, os.Chtimes(filepath.Join(p.home, "cleaned"), longAgo, longAgo))
		p.run(0, "edit", "stays.ipynb", "c0", "--source", source)
	}
	for _, name := range []string{"stays", "deleted", "renamed"} {
		p.withHistory(name+".ipynb", name)
	}
	picture := filepath.Join(p.home, "pictures", "old.png")
	p.write(picture, "")
	check(t, os.Chtimes(picture, longAgo, longAgo))
	p.sh("rm deleted.ipynb; mv renamed.ipynb new.ipynb")
	nextDay("a = 1")
	equal(t, []int{count("journal/*"), count("pictures/*")}, []int{3, 0})

	records, _ := filepath.Glob(filepath.Join(p.home, "identity", "notebooks", "*.json"))
	for _, record := range records {
		p.write(record, regexp.MustCompile(`"missing":"[^"]*"`).ReplaceAllString(p.read(record), `"missing":"`+longAgo.Format(time.RFC3339)+`"`))
	}
	nextDay("a = 2")
	eventually(t, "the deleted notebook's undo history goes", func() bool { return count("journal/*") == 2 })
	p.hasHistoryOf("new.ipynb", "renamed")
	p.json(0, "log", "deleted.ipynb").is("records.0.op", "delete")
}

func TestIdleKernelStaysWhileItsJobRuns(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "[kernel]\nidle_hours = 0.0001")
	p.notebook("job.ipynb", "import subprocess\njob = subprocess.Popen('until [ -e go ]; do sleep 0.05; done; touch done', shell=True)")
	p.notebook("plain.ipynb", "x = 1")
	kernels := func() []string { return p.json(0, "kernel", "list").at("kernels").each("path") }
	p.run(0, "run", "job.ipynb")
	for range 2 { // by the second, the older kernel has had its turn to be stopped
		p.run(0, "run", "plain.ipynb")
		eventually(t, "the plain kernel is stopped", func() bool { return !slices.Contains(kernels(), "plain.ipynb") })
	}
	equal(t, kernels(), []string{"job.ipynb"})
	p.write("go", "")
	eventually(t, "the job ends, and then its kernel", func() bool { return p.exists("done") && len(kernels()) == 0 })
}

func TestDeletedCellIsKeptWhereTheJournalCannotBeWritten(t *testing.T) {
	p := newProject(t)
	p.write(filepath.Join(p.home, "journal"), "a file in the folder's place")
	p.notebook("a.ipynb", "stays = 1", "precious = 2")
	said := p.run(0, "delete", "a.ipynb", "c1").output()
	kept, _ := filepath.Glob(filepath.Join(p.home, "rescued", "*.ipynb"))
	if len(kept) != 1 {
		t.Fatalf("the copies are %q", kept)
	}
	contains(t, said, kept[0])
	equal(t, p.sources(kept[0]), []string{"precious = 2"})
}
