//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// onEachIPykernel runs a test on both major versions, as a checkpoint rests on their insides.
func onEachIPykernel(t *testing.T, test func(*testing.T, *project)) {
	t.Parallel()
	for version, interpreter := range map[string]string{"7": python, "6": filepath.Join(repo, ".tools", "ipykernel6", "bin", "python")} {
		t.Run("ipykernel"+version, func(t *testing.T) {
			p := newProject(t)
			p.setenv("NBKEEL_PYTHON="+interpreter, "OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive")
			test(t, p)
			equal(t, p.eval("a.ipynb", "print(__import__('ipykernel').version_info[0])"), version)
		})
	}
}

func TestWorkGoesOnAfterAnUndo(t *testing.T) {
	costly(t)
	onEachIPykernel(t, func(t *testing.T, p *project) {
		p.write("lines.txt", "one\ntwo\nthree\n")
		p.notebook("a.ipynb", `import asyncio, logging, os, random, sqlite3, sys
import matplotlib.pyplot as plt, numpy as np, pandas as pd
from concurrent.futures import ThreadPoolExecutor
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingRegressor
X = np.random.default_rng(0).random((600, 300))
view = X[0]
df = pd.DataFrame({'k': [1, 1, 2], 'v': [1, 2, 3]})
def fit(): return len(set(KMeans(3, n_init=1, random_state=0).fit(X @ X.T).labels_)), HistGradientBoostingRegressor(max_iter=2).fit(X[:, :4], X[:, 0]).n_iter_
pool = ThreadPoolExecutor(2)
lines = open('lines.txt', 'rb', buffering=0)
db = sqlite3.connect(':memory:')
db.execute('create table t(n)')
logging.basicConfig(stream=sys.stdout, format='%(message)s')
plt.plot([1])
fit(), list(pool.map(abs, [1, 2, 3])), lines.readline()`,
			`view[0] += 1
df['v'] *= 2
db.execute('insert into t values (1)')
await asyncio.sleep(0)
logging.warning('logged')
print(int(X[0, 0]), df.groupby('k').v.sum().tolist(), fit(), list(pool.map(abs, [-1, -2])), lines.readline(), db.execute('select * from t').fetchall())
print(random.random(), np.random.random())`,
			"plt.plot([1, 2])\n6 * 7")
		p.run(0, "run", "a.ipynb", "c0")
		p.run(0, "run", "a.ipynb", "c1", "c2")
		first := p.printed("a.ipynb", 1)
		contains(t, first, "logged\n1 [6, 6] (3, 2) [1, 2] b'two\\n' [(1,)]\n")
		for range 2 {
			p.json(0, "undo", "a.ipynb").is("rewind.text", "the kernel went back, from a checkpoint")
			p.run(0, "run", "a.ipynb", "c1", "c2")
			equal(t, p.printed("a.ipynb", 1), first)
			outputs := p.stored("a.ipynb").at("cells.2.outputs").is("0.data.text/plain", "42")
			contains(t, outputs.text("1.data"), "image/png")
		}
		p.json(0, "undo", "a.ipynb").is("rewind.way", "checkpoint")
		p.json(1, "eval", "a.ipynb", "import time; time.sleep(600)", "--timeout", "0.5").is("status", "timeout")
		equal(t, p.eval("a.ipynb", "!echo shell"), "shell")
		equal(t, p.eval("a.ipynb", "print(df.v.sum())"), "6")
	})
}

func TestWidgetsGoOnAfterAnUndo(t *testing.T) {
	onEachIPykernel(t, func(t *testing.T, p *project) {
		p.notebook("a.ipynb", "import ipywidgets\nout = ipywidgets.Output()\nwith out: print('first')\nout", "with out: print('second')")
		p.run(0, "run", "a.ipynb", "c0")
		before := p.read("a.ipynb")
		p.run(0, "run", "a.ipynb", "c1")
		widgets := p.stored("a.ipynb").text("metadata.widgets")
		contains(t, widgets, "first", "second")
		p.run(0, "undo", "a.ipynb")
		equal(t, p.read("a.ipynb"), before)
		p.run(0, "run", "a.ipynb", "c1")
		p.stored("a.ipynb").is("cells.1.outputs", "[]").is("metadata.widgets", widgets)
	})
}

func TestPolarsGoesBackInPlace(t *testing.T) {
	onEachIPykernel(t, func(t *testing.T, p *project) {
		p.notebook("a.ipynb", "import polars as pl\ndf = pl.DataFrame({'k': [1, 1, 2]}).group_by('k').len().sort('k')",
			"df = df.with_columns(pl.col('len') * 2)")
		p.run(0, "run", "a.ipynb", "c0")
		p.run(0, "run", "a.ipynb", "c1")
		contains(t, p.run(0, "undo", "a.ipynb").output(), "the kernel went back, in place")
		p.json(0, "run", "a.ipynb", "c1").is("not_fresh", "0")
		equal(t, p.eval("a.ipynb", "print(df.lazy().sort('k').collect()['len'].to_list())"), "[4, 2]")
	})
}

// A footprint is what a process holds.
type footprint struct{ descriptors, threads, kiB int }

func footprintOf(pid int) (f footprint) {
	open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "RssAnon: %d", &f.kiB)
		_, _ = fmt.Sscanf(line, "Threads: %d", &f.threads)
	}
	f.descriptors = len(open)
	return f
}

// Each round's kernel is a copy of the last round's, which is the worst case for a leak.
func TestUndosLeakNothing(t *testing.T) {
	costly(t)
	rounds := map[bool]int{false: 10, true: 200}[playsAll()]
	onEachIPykernel(t, func(t *testing.T, p *project) {
		p.notebook("a.ipynb", "xs = []", "xs.append(1)")
		p.run(0, "run", "a.ipynb", "c0")
		play := func(rounds int) {
			for i := range rounds {
				p.run(0, "eval", "a.ipynb", fmt.Sprintf("n = %d; print(n)", i)) // a new state, and so a new checkpoint
				p.run(0, "run", "a.ipynb", "c1")
				p.json(0, "undo", "a.ipynb").is("rewind.way", "checkpoint").is("rewind.replayed", "0")
				if t.Failed() {
					t.FailNow()
				}
			}
			equal(t, p.eval("a.ipynb", "print(xs)"), "[]")
			// The kernel, its guard and the checkpoints, and none that is dead.
			eventually(t, "the daemon has no other children", func() bool { return len(childrenOf(p.daemon())) == 2+len(p.checkpointPIDs()) })
		}
		play(5)
		pid := p.daemon()
		kernel, daemon := footprintOf(p.kernel().number("pid")), footprintOf(pid)
		play(rounds)
		var kernelNow, daemonNow footprint
		defer func() {
			t.Logf("after %d undos: kernel %+v → %+v, daemon %+v → %+v", rounds, kernel, kernelNow, daemon, daemonNow)
		}()
		eventually(t, "there are no more descriptors and threads than before", func() bool {
			kernelNow, daemonNow = footprintOf(p.kernel().number("pid")), footprintOf(pid)
			return kernelNow.descriptors <= kernel.descriptors && kernelNow.threads <= kernel.threads &&
				daemonNow.descriptors <= daemon.descriptors+2 // a client's may be open
		})
		if kernelNow.kiB-kernel.kiB > 4096+rounds*1024 || daemonNow.kiB-daemon.kiB > 64<<10 {
			t.Error("too much memory is in use")
		}
	})
}

func TestAgentUndoesAndTries(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "xs = [1]", "xs.append(2)\nprint(xs)")
	agent := p.connect()
	on := func(args arguments) arguments {
		args["path"] = "a.ipynb"
		return args
	}
	agent.ok("cells_run", on(arguments{}))
	before := p.read("a.ipynb")
	contains(t, agent.ok("cells_run", on(arguments{"cells": []string{"c1"}, "try": true, "source": "xs.append(9); print(xs)"})).text, "[1, 9]", "trial")
	contains(t, agent.ok("kernel_eval", on(arguments{"code": "xs.clear(); open('out.txt', 'w').close()", "try": true})).text, "writing out.txt")
	equal(t, p.read("a.ipynb"), before)

	agent.fails("notebook_undo", on(arguments{"action": "mark"}))
	agent.ok("notebook_undo", on(arguments{"action": "mark", "mark": "turn"}))
	agent.ok("notebook_edit", on(arguments{"cell_id": "c1", "old_source": "2", "new_source": "3"}))
	contains(t, agent.ok("cells_run", on(arguments{"cells": []string{"c1"}})).text, "[1, 3]", "the kernel went back")
	agent.ok("notebook_edit", on(arguments{"edit_mode": "delete", "cell_id": "c1"}))
	contains(t, agent.ok("notebook_undo", on(arguments{"action": "restore", "cell_id": "c1"})).text, "brought back cell 1")
	equal(t, p.printed("a.ipynb", 1), "[1, 3]\n")
	after := p.read("a.ipynb")

	p.run(0, "eval", "a.ipynb", "mine = 1")
	contains(t, agent.fails("notebook_undo", on(arguments{"mark": "turn"})).text, "`mine`", "yes=true", "file_only=true")
	agent.ok("notebook_undo", on(arguments{"mark": "turn", "yes": true}))
	equal(t, p.read("a.ipynb"), before)
	equal(t, p.eval("a.ipynb", "print(xs)"), "[1, 2]")
	contains(t, agent.ok("notebook_undo", on(arguments{"action": "history"})).text, "run by test: changed c1 (undone)", "mark by test: turn")
	agent.ok("notebook_undo", on(arguments{"action": "redo"}))
	equal(t, p.read("a.ipynb"), after)
	equal(t, p.eval("a.ipynb", "print(xs, mine)"), "[1, 3] 1")
}
