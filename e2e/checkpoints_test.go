//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// kernel describes the project's only kernel.
func (p *project) kernel() value {
	p.t.Helper()
	return p.json(0, "kernel", "list").at("kernels.0")
}

// checkpointPIDs lists the checkpoints of the project's only kernel, the oldest first.
func (p *project) checkpointPIDs() (pids []int) {
	p.t.Helper()
	for _, checkpoint := range p.kernel().at("checkpoints").list() {
		pids = append(pids, checkpoint.number("pid"))
	}
	return pids
}

func TestCheckpointsKeepToTheirCount(t *testing.T) {
	p := newProject(t)
	p.write(".git", "")
	p.write("nbkeel.toml", "[checkpoints]\ncount = 4")
	p.notebook("a.ipynb", "xs = [0]", "xs.append(1)", "xs.append(2)", "xs.append(3)", "xs.append(4)", "xs.append(5)")
	var all []int
	for i := range 6 {
		p.run(0, "run", "a.ipynb", fmt.Sprint(i))
		all = append(all, p.checkpointPIDs()...)
	}
	equal(t, p.kernel().at("checkpoints").each("after"), []string{"start", "c2", "c3", "c4"})
	contains(t, p.run(0, "kernel", "list").output(), "4 checkpoints in ")
	kept := p.checkpointPIDs()
	gone(t, slices.DeleteFunc(all, func(pid int) bool { return slices.Contains(kept, pid) })...)

	p.json(0, "undo", "a.ipynb").is("rewind.way", "checkpoint")
	p.run(0, "undo", "a.ipynb")
	p.run(0, "undo", "a.ipynb")
	p.json(0, "undo", "a.ipynb").is("rewind.way", "replay").is("rewind.replayed", "2")
	equal(t, p.eval("a.ipynb", "print(xs)"), "[0, 1]")

	p.write("nbkeel.toml", "[checkpoints]\ncount = 0")
	kept = p.checkpointPIDs()
	p.run(0, "run", "a.ipynb", "c2")
	gone(t, kept...)
	contains(t, p.run(0, "undo", "a.ipynb").output(), "by a restart and a replay of 2 steps, as checkpoints are turned off")
	equal(t, p.eval("a.ipynb", "print(xs)"), "[0, 1]")
}

func TestCheckpointsKeepToTheirMemory(t *testing.T) {
	p := newProject(t)
	p.write(".git", "")
	p.write("nbkeel.toml", "[checkpoints]\nmemory_mib = 100\nvalues = false")
	p.notebook("a.ipynb", "big = b'x' * (150 << 20)", "n = 1", "big = None")
	p.run(0, "run", "a.ipynb", "c0")
	p.run(0, "run", "a.ipynb", "c1")
	equal(t, p.kernel().at("checkpoints").each("after"), []string{"start", "c0"}) // what the kernel shares is free
	p.run(0, "run", "a.ipynb", "c2")
	eventually(t, "only the spare kernel is left", func() bool {
		return slices.Equal(p.kernel().at("checkpoints").each("after"), []string{"start"})
	})
	p.json(0, "undo", "a.ipynb").is("rewind.way", "replay")
	equal(t, p.eval("a.ipynb", "print(len(big) >> 20, n)"), "150 1")
}

func TestCheckpointsEndWithTheirOwner(t *testing.T) {
	for name, end := range map[string]func(*project){
		"kernel stopped": func(p *project) { p.run(0, "kernel", "stop", "a.ipynb") },
		"kernel killed":  func(p *project) { check(p.t, syscall.Kill(p.kernel().number("pid"), syscall.SIGKILL)) },
		"daemon killed":  func(p *project) { check(p.t, syscall.Kill(p.daemon(), syscall.SIGKILL)) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.notebook("a.ipynb", "x = 1", "x += 1")
			p.run(0, "run", "a.ipynb", "c0")
			p.run(0, "run", "a.ipynb", "c1")
			p.run(0, "undo", "a.ipynb") // so that the kernel is not their parent
			pids := append(p.checkpointPIDs(), p.kernel().number("pid"))
			equal(t, len(pids), 4)
			end(p)
			gone(t, pids...)
			p.json(0, "undo", "a.ipynb").is("rewind", "") // the file's history needs none of them
			p.stored("a.ipynb").is("cells.0.execution_count", "")
		})
	}
}

// pyzmq starts a thread to send a large message, such as a plot.
func TestCheckpointsGoOnAfterALargeOutput(t *testing.T) {
	p := newProject(t)
	large := "display({'text/plain': 'large', 'text/html': 'x' * 200_000}, raw=True)"
	p.notebook("a.ipynb", "xs = [0]\n"+large, "xs.append(1)\n"+large)
	p.run(0, "run", "a.ipynb", "c0")
	for range 2 {
		p.run(0, "run", "a.ipynb", "c1")
		equal(t, len(p.stored("a.ipynb").text("cells.1.outputs.0.data.text/html")), 200_000)
		p.json(0, "undo", "a.ipynb").is("rewind.way", "checkpoint")
	}
	equal(t, p.eval("a.ipynb", "print(xs)"), "[0]")
}

func TestRestartTakesTheSpareKernel(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.run(0, "run", "a.ipynb")
	var draws []string
	for range 2 {
		contains(t, p.run(0, "kernel", "restart", "a.ipynb").output(), "from a spare one")
		p.run(1, "eval", "a.ipynb", "x")
		draws = append(draws, p.eval("a.ipynb", "import random; print(random.random())"))
		p.run(0, "run", "a.ipynb")
		p.stored("a.ipynb").is("cells.0.execution_count", "1")
	}
	equal(t, len(slices.Compact(draws)), 2)

	p.setenv("COLOUR=red") // the spare one lacks it
	lacks(t, p.run(0, "kernel", "restart", "a.ipynb").output(), "spare")
	equal(t, p.eval("a.ipynb", "import os; print(os.environ['COLOUR'])"), "red")
}

func TestHungCheckpointFallsBackToReplay(t *testing.T) {
	costly(t)
	hangInCopies := "import os, time\nfirst = os.getpid()\nos.register_at_fork(after_in_child=lambda: os.getppid() == first or time.sleep(600))\n"
	for name, stopped := range map[string]bool{"stopped": true, "copy hangs": false} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.notebook("a.ipynb", map[bool]string{false: hangInCopies}[stopped]+"xs = [1]", "xs.append(2)")
			p.run(0, "run", "a.ipynb", "c0")
			p.run(0, "run", "a.ipynb", "c1")
			hung := p.checkpointPIDs()[1]
			pids := []int{hung}
			if stopped {
				check(t, syscall.Kill(hung, syscall.SIGSTOP))
			}
			undo := p.start("undo", "a.ipynb")
			if !stopped {
				eventually(t, "the checkpoint forks", func() bool { pids = append(childrenOf(hung), hung); return len(pids) > 1 })
			}
			contains(t, undo.wait(0).output(), "a replay of 1 step, as the checkpoint did not answer")
			equal(t, p.eval("a.ipynb", "print(xs)"), "[1]")
			gone(t, pids...)
		})
	}
}

func TestReplayAsksAndOwnsUpToDoubt(t *testing.T) {
	p := newProject(t)
	p.withoutValues()
	p.write("data.txt", "1")
	p.notebook("a.ipynb", "import threading, pathlib\nthreading.Thread(target=threading.Event().wait, name='watcher', daemon=True).start()",
		"with open('log.txt', 'a') as log: log.write('x')", "n = pathlib.Path('data.txt').read_text()", "m = 1", "print(n)")
	p.run(0, "run", "a.ipynb", "c0", "c1", "c2")
	p.run(0, "run", "a.ipynb", "c3")
	before := p.read("a.ipynb")
	contains(t, p.run(3, "undo", "a.ipynb").output(), "cell c1 would run again, and repeat: writing log.txt")
	contains(t, p.run(3, "eval", "a.ipynb", "m", "--try").output(), "writing log.txt")
	equal(t, p.read("a.ipynb"), before)
	equal(t, p.read("log.txt"), "x")

	check(t, os.Remove(p.path("data.txt")))
	contains(t, p.run(2, "undo", "a.ipynb", "--yes").output(), "can't be rebuilt", "nothing was changed")
	equal(t, p.read("a.ipynb"), before)
	equal(t, p.eval("a.ipynb", "print(m)"), "1")

	p.write("data.txt", "22")
	contains(t, p.run(0, "undo", "a.ipynb", "--yes").output(), "as the kernel had a running thread (watcher)", "`n` may differ from before")
	p.write("data.txt", "1")
	lacks(t, p.json(0, "run", "a.ipynb", "c4", "--force").is("cells.0.outputs.0.text", "22\n").text("cells.0.state"), "fresh")
}

func TestDoubtOutlivesALaterCheckpoint(t *testing.T) {
	p := newProject(t)
	p.write("data.txt", "1")
	p.notebook("a.ipynb", "import pathlib\nn = pathlib.Path('data.txt').read_text()", "m = 1", "print(n)")
	p.run(0, "run", "a.ipynb", "c0")
	p.run(0, "run", "a.ipynb", "c1")
	check(t, syscall.Kill(p.checkpointPIDs()[1], syscall.SIGKILL))
	p.write("data.txt", "22")
	p.json(0, "undo", "a.ipynb").is("rewind.way", "replay")
	p.write("data.txt", "1")
	p.run(0, "run", "a.ipynb", "c1")
	p.json(0, "undo", "a.ipynb").is("rewind.way", "checkpoint")
	lacks(t, p.json(0, "run", "a.ipynb", "c2", "--force").is("cells.0.outputs.0.text", "22\n").text("cells.0.state"), "fresh")
}

func TestOtherLanguagesReplayAndAsk(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.python("-m", "bash_kernel.install", "--prefix", "prefix")
	p.setenv("JUPYTER_PATH="+p.path("prefix/share/jupyter"), "HOME="+p.home)
	p.run(0, "new", "a.ipynb", "--kernel", "bash")
	for i, source := range []string{"n=1; echo ran >> log.txt", "n=2"} {
		p.run(0, "insert", "a.ipynb", "--source", source)
		p.run(0, "run", "a.ipynb", fmt.Sprint(i))
	}
	contains(t, p.run(3, "undo", "a.ipynb").output(), "would run again", "--yes")
	equal(t, p.read("log.txt"), "ran\n")
	contains(t, p.run(0, "undo", "a.ipynb", "--yes").output(), "by a restart and a replay of 1 step, as only a Python kernel")
	equal(t, p.eval("a.ipynb", "echo $n"), "1")
	equal(t, p.read("log.txt"), "ran\nran\n")
}

func childrenOf(parent int) (pids []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, name := range stats {
		var pid, ppid int
		var state string
		stat, _ := os.ReadFile(name)
		_, _ = fmt.Sscan(string(stat), &pid)
		if _, _ = fmt.Sscan(string(stat[strings.LastIndex(string(stat), ")")+1:]), &state, &ppid); ppid == parent {
			pids = append(pids, pid)
		}
	}
	return pids
}
