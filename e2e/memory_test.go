//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// memoryGroup makes a control group inside this process's own, with a limit, and returns the file that takes its members.
func memoryGroup(t *testing.T, mib int) string {
	own, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(own)) {
		mount, limit := "/sys/fs/cgroup/memory", "memory.limit_in_bytes"
		_, group, found := strings.Cut(strings.TrimSpace(line), ":memory:")
		if !found {
			mount, limit = "/sys/fs/cgroup", "memory.max"
			group, found = strings.CutPrefix(strings.TrimSpace(line), "0::")
		}
		if _, err := os.Stat(filepath.Join(mount, group, limit)); !found || err != nil {
			continue
		}
		dir, err := os.MkdirTemp(filepath.Join(mount, group), "nbkeel-test")
		if err != nil {
			continue
		}
		t.Cleanup(func() { eventually(t, "the control group is empty", func() bool { return os.Remove(dir) == nil }) })
		if os.WriteFile(filepath.Join(dir, limit), fmt.Append(nil, mib<<20), 0) == nil {
			return filepath.Join(dir, "cgroup.procs")
		}
	}
	t.Skip("this needs the right to make a control group with a limit on memory")
	return ""
}

func TestCheckpointsGiveWayToTheKernel(t *testing.T) {
	members := memoryGroup(t, 1200)
	p := newProject(t)
	p.withoutValues()
	p.notebook("a.ipynb", "big = b'x' * (500 << 20)", "big = None\nbig = b'y' * (480 << 20)")
	p.launch(p.program("sh", "-c", `echo $$ > "$0" && exec "$@"`, members, binary, "run", "a.ipynb", "c0")).wait(0)
	p.run(0, "run", "a.ipynb", "c1") // it fits beside the checkpoint, but leaves less than a fifth
	eventually(t, "the checkpoints are gone", func() bool { return len(p.checkpointPIDs()) == 0 })
	equal(t, p.eval("a.ipynb", "print(len(big) >> 20)"), "480")
	contains(t, p.run(0, "undo", "a.ipynb").output(), "as memory is short")
}

func TestValuesGiveWayToTheKernel(t *testing.T) {
	costly(t)
	t.Parallel()
	for name, seconds := range map[string]string{"too large to store": "0.3", "stored": "2.5"} {
		t.Run(name, func(t *testing.T) {
			members := memoryGroup(t, 800)
			p := newProject(t).withStore()
			p.write("nbkeel.toml", "cache.min_seconds = 0")
			p.notebook("a.ipynb", "import time\ntime.sleep("+seconds+")\nbig = b'x' * (400 << 20)", "big = None\nbig = b'y' * (400 << 20)")
			p.launch(p.program("sh", "-c", `echo $$ > "$0" && NBKEEL_PORTABLE=1 exec "$@"`, members, binary, "run", "a.ipynb", "c0")).wait(0)
			p.run(0, "run", "a.ipynb", "c1")
			equal(t, p.eval("a.ipynb", "print(len(big) >> 20)"), "400")
		})
	}
}

func TestCheckpointsAreTheFirstToBeKilled(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1", "x += 1")
	p.run(0, "run", "a.ipynb", "c0")
	p.run(0, "run", "a.ipynb", "c1")
	p.json(0, "undo", "a.ipynb").is("rewind.way", "checkpoint")
	score := func(pid int) string { return p.read(fmt.Sprintf("/proc/%d/oom_score_adj", pid)) }
	equal(t, score(p.kernel().number("pid")), score(os.Getpid()))
	for _, pid := range p.checkpointPIDs() {
		eventually(t, "the checkpoint has the highest score", func() bool { return score(pid) == "1000\n" })
	}
}
