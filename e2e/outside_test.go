//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// These tests check that going back changes nothing outside the kernel. Another process looks at the result.

// query runs SQL on a.db in a process of its own.
func (p *project) query(sql string) string {
	p.t.Helper()
	return strings.TrimSpace(p.python("-c",
		fmt.Sprintf("import sqlite3\ncon = sqlite3.connect('a.db')\nprint(con.execute(%q).fetchone()[0])\ncon.close()", sql)).output())
}

func TestRollbackKeepsADatabasesLocks(t *testing.T) {
	p := newProject(t)
	p.withoutValues()
	p.notebook("a.ipynb", "import sqlite3\ncon = sqlite3.connect('a.db')\ncon.execute('pragma journal_mode=wal')\ncon.execute('create table t(n)')\n"+
		"con.commit()\nxs = []",
		"xs.append(1)", "con.executemany('insert into t values (?)', [(n,) for n in range(1000)])\ncon.commit()")
	p.run(0, "run", "a.ipynb", "c0", "c1")
	contains(t, p.run(3, "run", "a.ipynb", "c1").output(), "a lock on a.db", "--yes")
	equal(t, p.query("select count(*) from t"), "0")
	p.run(0, "run", "a.ipynb", "c2")
	p.run(0, "kernel", "stop", "a.ipynb")
	equal(t, p.query("select count(*) from t"), "1000")
}

func TestUndoLeavesATransactionAlone(t *testing.T) {
	p := newProject(t)
	const rows = "con.executemany('insert into t values (?)', [('x' * 99,)] * 3000)\ncon.commit()"
	p.notebook("a.ipynb", "import sqlite3\ncon = sqlite3.connect('a.db')\ncon.executescript('create table t(n); create table u(n)')\n"+rows,
		"con.execute('insert into u values (?)', ['y' * 50_000])", rows)
	for _, cell := range []string{"c0", "c1", "c2"} {
		p.run(0, "run", "a.ipynb", cell)
	}
	contains(t, p.run(3, "undo", "a.ipynb").output(), "a.db open for writing", "--file-only")
	p.run(0, "eval", "a.ipynb", "con.commit()")
	equal(t, p.query("pragma integrity_check"), "ok")
	equal(t, p.query("select count(*) from t"), "6000")
}

func TestAMappedFileIsNotChangedTwice(t *testing.T) {
	for _, doubling := range []string{"m *= 2", "m[:] *= 2"} {
		t.Run(doubling, func(t *testing.T) {
			p := newProject(t)
			p.notebook("a.ipynb", "import numpy as np\nm = np.memmap('m.bin', 'u1', 'w+', shape=2)\nm[:] = 1", doubling)
			p.run(0, "run", "a.ipynb")
			contains(t, p.run(3, "run", "a.ipynb", "c1").output(), "a mapping of m.bin")
			equal(t, p.read("m.bin"), "\x02\x02")
			contains(t, p.run(3, "eval", "a.ipynb", "m[:] = 9", "--try", "--yes").output(), "a second time")
			equal(t, p.read("m.bin"), "\x02\x02")
			p.run(0, "run", "a.ipynb", "c1", "--yes")
			equal(t, p.read("m.bin"), "\x02\x02")
		})
	}
}

func TestGoingBackEndsNoJob(t *testing.T) {
	const job = "while [ ! -e go ]; do sleep 0.02; done; echo done > result.txt"
	for name, start := range map[string]string{
		"child":          fmt.Sprintf("import subprocess\np = subprocess.Popen(%q, shell=True)", job),
		"orphan":         fmt.Sprintf("import os\nos.system(%q)", "("+job+") &"),
		"python process": fmt.Sprintf("import multiprocessing, os\np = multiprocessing.Process(target=os.system, args=[%q])\np.start()", job),
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.withoutValues()
			p.notebook("a.ipynb", start+"\nxs = []", "xs.append(1)")
			p.run(0, "run", "a.ipynb")
			contains(t, p.run(3, "run", "a.ipynb", "c1").output(), "a running child process")
			p.run(3, "run", "a.ipynb", "c1", "--yes")
			contains(t, p.run(3, "undo", "a.ipynb", "--yes").output(), "which going back would end", "--file-only")
			p.run(0, "edit", "a.ipynb", "c0", "--source", "pass")
			contains(t, p.run(3, "run", "a.ipynb", "--stale").output(), "a restart ends a running child process")
			p.write("go", "")
			eventually(t, "the job finishes", func() bool { return p.exists("result.txt") })
		})
	}
}

func TestAChildsExitStatusSurvives(t *testing.T) {
	p := newProject(t)
	p.withoutValues()
	p.notebook("a.ipynb", "import os, subprocess\np = subprocess.Popen('exit 7', shell=True)\nos.waitid(os.P_PID, p.pid, os.WEXITED | os.WNOWAIT)\nxs = []",
		"xs.append(1)")
	p.run(0, "run", "a.ipynb")
	p.run(3, "run", "a.ipynb", "c1")
	equal(t, p.eval("a.ipynb", "print(p.wait())"), "7")
	p.run(0, "run", "a.ipynb", "c1", "--force")
	p.json(0, "undo", "a.ipynb").is("rewind.way", "checkpoint") // it holds nothing now
}

func TestAReplayAsksForWhatItCannotSee(t *testing.T) {
	costly(t)
	const threads = "import polars as pl\ndf = pl.DataFrame({'k': [1]}).group_by('k').len()\n" // so that there is no checkpoint
	for name, c := range map[string]struct{ source, reason string }{
		"workers": {"import joblib\ndef note(n):\n    with open('out', 'a') as f: f.write('x')\n" +
			"done = joblib.Parallel(2)(joblib.delayed(note)(n) for n in range(2))", "worker processes"},
		"polars":         {"cfg = {'to': 'o' + 'ut'}\ndf.write_csv(cfg['to'])", "polars's write_csv"},
		"by name":        {"cfg = {'to': 'out'}\ngetattr(df, 'write_' + 'csv')(cfg['to'])", "writing out"},
		"stored call":    {"from pyarrow.parquet import write_table as save\ncfg = {'to': 'out'}\nsave(df.to_arrow(), cfg['to'])", "pyarrow's write_table"},
		"duckdb":         {"import duckdb\nq = ['copy (select 1) to', \"'out'\"]\nduckdb.execute(' '.join(q))", "writing out"},
		"C":              {"import ctypes\nstatus = ctypes.CDLL(None).system(b'echo x >> out')", "writing out"},
		"unseen C":       {"import ctypes\npid = ctypes.CDLL(None).getpid()", "through ctypes"},
		"unseen call":    {"text = getattr(df, 'write_' + 'csv')()", "through polars"},
		"a local module": {"import helper\nn = helper.save(df)", "polars's write_csv"},
		"a thread":       {"import threading, time\nthreading.Thread(target=time.sleep, args=[600], daemon=True).start()\nn = 1", "a thread that goes on"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.withoutValues()
			p.write("helper.py", "def save(df):\n    df.write_csv('out')")
			p.notebook("a.ipynb", threads+c.source, "m = 1")
			p.run(0, "run", "a.ipynb", "c0")
			p.write("out", "corrected")
			contains(t, p.run(3, "eval", "a.ipynb", "df.shape", "--try").output(), c.reason)
			p.run(0, "run", "a.ipynb", "c1")
			contains(t, p.run(3, "undo", "a.ipynb").output(), c.reason)
			equal(t, p.read("out"), "corrected")
		})
	}
}

func TestAReplayLeavesOutAWriteThatItDoesNotNeed(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import polars as pl\ndf = pl.DataFrame({'k': [1]}).group_by('k').len()\ncfg = {'out': 'out.csv'}", "df.write_csv(cfg['out'])")
	p.run(0, "run", "a.ipynb")
	p.write("out.csv", "corrected")
	contains(t, p.run(0, "eval", "a.ipynb", "df.shape", "--try").output(), "(1, 2)")
	equal(t, p.read("out.csv"), "corrected")
}

func TestAReplayIsStoppedBeforeANewEffect(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "[checkpoints]\ncount = 0")
	p.notebook("a.ipynb", "import shutil\nshutil.rmtree('results', ignore_errors=True)\nn = 1", "m = 2")
	p.run(0, "run", "a.ipynb", "c0")
	p.run(0, "run", "a.ipynb", "c1")
	p.write("results/a.txt", "kept")
	contains(t, p.run(3, "undo", "a.ipynb").output(), "cell c0 would run again, and repeat: changing results")
	equal(t, p.read("results/a.txt"), "kept")
	equal(t, p.eval("a.ipynb", "print(m)"), "2")
}

func TestABufferIsWrittenOnce(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "f = open('log.txt', 'a'); f.write('start'); xs = []", "f.write('.'); f.flush(); xs.append(1)")
	p.run(0, "run", "a.ipynb")
	contains(t, p.run(3, "run", "a.ipynb", "c1").output(), "log.txt open for writing")
	contains(t, p.run(3, "eval", "a.ipynb", "f.write('trial'); f.flush()", "--try").output(), "log.txt open for writing", "close it first")
	p.run(0, "kernel", "stop", "a.ipynb")
	equal(t, p.read("log.txt"), "start.")
}

func TestAnObjectThatMirrorsAFileIsNotTakenBack(t *testing.T) {
	p := newProject(t)
	const read = "import dbm.dumb, shelve\nprint(dict(shelve.Shelf(dbm.dumb.open('s', 'r'))))"
	p.notebook("a.ipynb", "import dbm.dumb, shelve\ns = shelve.Shelf(dbm.dumb.open('s'))\ns['a'] = 1",
		"alias = s\ndel s", "alias['a'] = 'longer'\nalias['b'] = 2")
	for _, cell := range []string{"c0", "c1", "c2"} {
		p.run(0, "run", "a.ipynb", cell)
	}
	contains(t, p.run(3, "undo", "a.ipynb").output(), "`alias` may have something left to write")
	equal(t, p.kernel().at("checkpoints").each("after"), []string{"start"})
	contains(t, p.run(3, "eval", "a.ipynb", "alias['a'] = 'longer still'", "--try").output(), "the trial was stopped before changing s.dat, through `alias`")
	contains(t, p.run(0, "eval", "a.ipynb", "alias['a']", "--try").output(), "longer")
	p.run(0, "kernel", "stop", "a.ipynb")
	equal(t, p.python("-c", read).output(), "{'a': 'longer', 'b': 2}\n")
}

func TestAgreedUndoClosesFilesInGoodOrder(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import gzip, os, tempfile\nscratch = tempfile.TemporaryDirectory()",
		"files = [gzip.open('a.gz', 'wt')]\nfiles.append(files)\nfiles[0].write('whole')")
	p.run(0, "run", "a.ipynb", "c0")
	p.run(0, "run", "a.ipynb", "c1")
	contains(t, p.run(3, "undo", "a.ipynb").output(), "a.gz open for writing")
	p.json(0, "undo", "a.ipynb", "--yes").is("rewind.way", "checkpoint")
	equal(t, p.python("-c", "import gzip; print(gzip.open('a.gz', 'rt').read())").output(), "whole\n")
	equal(t, p.eval("a.ipynb", "print(os.path.isdir(scratch.name))"), "True")
}

// What libraries hold for themselves, and what has been closed again, must not cost the checkpoints.
func TestEverydayCellsKeepTheirCheckpoints(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.write("in.csv", "k,v\na,1\nb,2\n")
	p.notebook("a.ipynb", `import json, logging, joblib
import matplotlib.pyplot as plt, numpy as np, pandas as pd, seaborn as sns
from sklearn.linear_model import LinearRegression
from tqdm import tqdm
df = pd.read_csv('in.csv')
model, totals = LinearRegression(), [n for n in tqdm(range(3))]
df.to_parquet('in.parquet')
df = pd.read_parquet('in.parquet')
np.save('a.npy', np.ones(3))
mapped = np.load('a.npy', mmap_mode='r')
fig, ax = plt.subplots()`, `df['v'] *= 2
totals.append(sum(tqdm(mapped)))
joblib.dump(model.fit(df[['v']], df.v), 'model.pkl')
sns.barplot(df, x='k', y='v', ax=ax)
fig.savefig('a.png')
df.to_csv('out.csv')
with open('totals.json', 'w') as f: json.dump(totals, f)
print(len(pd.read_parquet('in.parquet')), df.v.sum(), len(totals))`)
	p.run(0, "run", "a.ipynb")
	for range 2 {
		p.json(0, "run", "a.ipynb", "c1").is("rewind.way", "checkpoint").is("rewind.replayed", "0")
		contains(t, p.printed("a.ipynb", 1), "2 6 4\n")
	}
}
