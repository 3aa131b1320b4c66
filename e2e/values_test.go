package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const oneSecond = "import time\ntime.sleep(1)\n"

// stopAndUpdate is the next morning: it edits the last cell of a notebook that has no kernel, and runs what is stale.
func (p *project) stopAndUpdate(cell, source string) value {
	p.t.Helper()
	p.run(0, "kernel", "stop", "a.ipynb")
	p.run(0, "edit", "a.ipynb", cell, "--source", source)
	return p.json(0, "run", "a.ipynb", "--stale").is("not_fresh", "0")
}

// withoutValues leaves only checkpoints and replays, as for a step that values can't take back.
func (p *project) withoutValues() { p.write("nbkeel.toml", "checkpoints.values = false") }

func (p *project) pickles() []string {
	found, _ := filepath.Glob(filepath.Join(p.home, "values", "*.pickle"))
	return found
}

func TestValuesGoBackWithThreadsAndConnections(t *testing.T) {
	t.Parallel()
	inBothModes(t, "polars", func(p *project, _ bool) {
		t := p.t
		p.notebook("a.ipynb", "import duckdb, polars as pl\ncon = duckdb.connect('a.duckdb')\ncon.execute('create table t as select 7 n')",
			"df = pl.DataFrame({'k': [1, 1, 2]}).group_by('k').len().sort('k')\nnotes = alias = []",
			"df = df.with_columns(pl.col('len') * 2)\nnotes.append(1)", "print(df['len'].to_list(), alias)")
		p.run(0, "run", "a.ipynb", "c0", "c1")
		p.write("once.txt", "read")
		p.run(0, "eval", "a.ipynb", "text = open('once.txt').read()")
		check(t, os.Remove(p.path("once.txt")))
		pid := p.kernel().number("pid")
		p.run(0, "mark", "a.ipynb", "start")
		p.run(0, "run", "a.ipynb", "c2")
		p.json(0, "run", "a.ipynb", "c2", "c3").is("rewind.way", "values")
		equal(t, p.printed("a.ipynb", 3), "[4, 2] [1]\n")

		p.run(0, "edit", "a.ipynb", "c2", "--old", "* 2", "--new", "* 3")
		p.json(0, "run", "a.ipynb", "--stale").is("rewind.way", "values").is("ran", "c2c3").is("not_fresh", "0")
		const look = "print(df['len'].to_list(), alias, notes is alias, text, con.sql('from t').fetchall())"
		contains(t, p.run(0, "undo", "a.ipynb", "--to", "start").output(), "the kernel went back, in place")
		p.json(0, "redo", "a.ipynb").is("rewind.way", "values")
		equal(t, p.eval("a.ipynb", look), "[6, 3] [1] True read [(7,)]")
		p.run(0, "undo", "a.ipynb")
		equal(t, p.eval("a.ipynb", look), "[4, 2] [1] True read [(7,)]")
		p.run(0, "undo", "a.ipynb", "--to", "start")
		equal(t, p.eval("a.ipynb", look), "[2, 1] [] True read [(7,)]")
		equal(t, p.kernel().number("pid"), pid)
	})
}

func TestValuesGoBackBesideAJobAndALock(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import sqlite3, subprocess\ncon = sqlite3.connect('a.db')\ncon.execute('create table t(n)')\n"+
		"con.execute('insert into t values (1)')\njob = subprocess.Popen(['sh', '-c', 'read line; exit 7'], stdin=subprocess.PIPE)\nxs = []", "xs.append(1)")
	p.run(0, "run", "a.ipynb")
	p.json(0, "run", "a.ipynb", "c1").is("rewind.way", "values")
	equal(t, p.eval("a.ipynb", "job.communicate(); print(xs, con.in_transaction, job.returncode)"), "[1] True 7")
}

func TestValuesGoBackInAPersonsKernel(t *testing.T) {
	p := newLabProject(t, plainLab)
	p.notebook("nb.ipynb", "items = []", "items.append(1)\nprint(items)")
	b := p.tab("python3")
	b.run("", "early = 1")
	p.run(0, "run", "nb.ipynb", "c0")
	p.run(0, "run", "nb.ipynb", "c1")
	p.json(0, "run", "nb.ipynb", "c1").is("rewind.way", "values").is("cells.0.state", "fresh")
	b.run("", "assert early == 1 and items == [1]")
	p.run(0, "undo", "nb.ipynb")
	p.json(0, "undo", "nb.ipynb").is("rewind.way", "values")
	b.run("", "assert early == 1 and items == []")
	equal(t, p.eval("nb.ipynb", "print(early, items)"), "1 []")
}

func TestWhatValuesCannotTakeBackIsMadeAgain(t *testing.T) {
	p := newProject(t)
	p.setenv("NBKEEL_PORTABLE=1")
	p.notebook("a.ipynb", "numbers = iter([1, 2, 3])", "print(next(numbers))")
	p.run(0, "run", "a.ipynb", "c0")
	p.run(0, "run", "a.ipynb", "c1")
	contains(t, p.run(0, "undo", "a.ipynb").output(), "a replay of 1 step", "`numbers` did not come back as it was")
	equal(t, p.eval("a.ipynb", "print(next(numbers))"), "1")
}

func TestSlowCellsAreLoadedFromDisk(t *testing.T) {
	p := newProject(t)
	p.write("n.txt", "3")
	p.notebook("a.ipynb", "import random, numpy as np, pandas as pd, polars as pl\nfrom sklearn.linear_model import Ridge",
		"n = int(open('n.txt').read())\nrandom.seed(1)",
		"class Model:\n    def total(self): return sum(self.parts)\n"+
			oneSecond+"m = Model()\nm.parts = same = [n, random.random()]\n"+
			"df, frame = pd.DataFrame({'a': range(n)}), pl.DataFrame({'a': range(n)})",
		oneSecond+"df['b'] = df.a * 2\nfit = Ridge().fit(df[['a']], df.b)", "1")
	const last = "print(m.total(), m.parts is same, df.b.sum(), frame.height, fit.coef_, random.random())"
	p.run(0, "edit", "a.ipynb", "c4", "--source", last)
	p.run(0, "run", "a.ipynb")
	clean, before := p.printed("a.ipynb", 4), p.stored("a.ipynb").text("cells.3")
	equal(t, slices.Sorted(slices.Values(p.json(0, "cache", "list").at("cells").each("cell"))), []string{"c2", "c3"})

	p.stopAndUpdate("c4", last+"\npass").is("loaded", "c2c3")
	equal(t, p.printed("a.ipynb", 4), clean)
	equal(t, p.stored("a.ipynb").text("cells.3"), before)
	contains(t, p.run(0, "status", "a.ipynb").output(), "5 fresh")
	contains(t, p.run(0, "eval", "a.ipynb", "--try", "print(df.b.sum(), m.parts[0])").output(), "6 3")
	p.json(0, "verify", "a.ipynb", "--cold").is("notebooks.0.verdict", "reproduced")

	for i, pickle := range p.pickles() {
		text := []byte(p.read(pickle))
		text[len(text)/2]++
		check(t, os.WriteFile(pickle, text[:len(text)-i], 0o600))
	}
	p.stopAndUpdate("c4", last).is("loaded", "")
	equal(t, p.printed("a.ipynb", 4), clean)

	p.write("n.txt", "4")
	p.stopAndUpdate("c4", "print(df.b.sum())").is("loaded", "")
	equal(t, p.printed("a.ipynb", 4), "12\n")
	p.run(0, "kernel", "stop", "a.ipynb")
	contains(t, p.run(0, "run", "a.ipynb", "c4", "--stale", "--dry-run").output(), "cell 3 (c3), from disk")

	contains(t, p.run(0, "cache", "clear", "other.ipynb").output(), "0 cells")
	contains(t, p.run(0, "cache", "clear", "a.ipynb").output(), "4 cells")
	p.json(0, "cache", "list").is("cells", "[]")
	p.run(0, "cache", "clear")
	equal(t, len(p.pickles()), 0)
}

func TestWhatWouldNotComeBackRightIsNotStored(t *testing.T) {
	t.Parallel()
	for name, cells := range map[string][2]string{
		"an alias of an earlier value": {"a = [1]", "b = {'k': a}"},
		"a view":                       {"import numpy as np", "a = np.zeros(4)\nb = a[:2]"},
		"the user's own pickling":      {"class A:\n    def __reduce__(self): raise SystemExit", "b = A()"},
		"an attribute of a frame":      {"import pandas as pd", "b = pd.DataFrame({'a': [1]})\nb.source = 'sales'"},
		"a NaN from above":             {"a = float('nan')", "b = [a]"},
		"today's date":                 {"import datetime\na = datetime.date.today()", "b = a.year"},
		"a generator":                  {"a = 1", "b = (n for n in range(a))"},
		"a file that it wrote":         {"a = 1", "b = open('b.txt', 'w').write('b')"},
		"an encoded credential":        {"a = '${credentials.KEY}'", "b = a[::-1]"},
		"a credential from a file":     {"import numpy as np", "b = np.array([open('key.txt').read()])"},
		"a key from the environment":   {"import os", "b = {'key': os.environ['OTHER_TOKEN']}"},
		"a store that is turned off":   {"a = 1", "b = 2"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.setenv("NBKEEL_SECRET_KEY=hunter2-hunter2", "OTHER_TOKEN=another-long-token")
			p.write("key.txt", "hunter2-hunter2")
			p.notebook("a.ipynb", cells[0], cells[1], "plain = 1")
			isOn := name != "a store that is turned off"
			p.write("nbkeel.toml", "cache.min_seconds = 0\n"+map[bool]string{false: "cache.disk_mib = 0"}[isOn])
			p.run(0, "run", "a.ipynb")
			stored := p.json(0, "cache", "list").at("cells").each("cell")
			equal(t, slices.Contains(stored, "c1"), false)
			equal(t, slices.Contains(stored, "c2"), isOn)
			equal(t, len(p.pickles()), len(stored))
		})
	}
}

func TestStoredValuesGoWithWhatIsDrawnAgain(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import random\na = random.random()", oneSecond+"b = a + 1", "print(b > 1)")
	p.run(0, "run", "a.ipynb")
	p.stopAndUpdate("c2", "print(b < 2)").is("loaded", "c1").is("ran", "c2")
	p.run(0, "edit", "a.ipynb", "c2", "--source", "print(b == a + 1)")
	p.json(0, "run", "a.ipynb", "--stale").is("not_fresh", "0")
	equal(t, p.printed("a.ipynb", 2), "True\n")
	p.stopAndUpdate("c2", "print(a + 1 == b)").is("loaded", "")
	equal(t, p.printed("a.ipynb", 2), "True\n")
}

func TestLoadedValuesKeepTheirNaNsAndMayLoseTheirFile(t *testing.T) {
	p := newProject(t)
	p.setenv("NBKEEL_PORTABLE=1")
	p.notebook("a.ipynb", "import math", oneSecond+"xs = [math.nan, math.nan, *[float('nan')] * 2, float('nan')]", "1")
	p.run(0, "run", "a.ipynb")
	p.stopAndUpdate("c2", "print(math.nan in xs, len(set(xs)))").is("loaded", "c1")
	equal(t, p.printed("a.ipynb", 2), "True 3\n")
	p.run(0, "cache", "clear")
	contains(t, p.run(0, "eval", "a.ipynb", "--try", "print(math.pi)").output(), "3.14", "it lacks `time`, `xs`")
	contains(t, p.run(0, "run", "a.ipynb", "c2", "--try", "--stale", "--source", "print(len(xs) * 11)").output(), "55")
}

func TestStoredValuesAreNotLoadedIntoAnotherEnvironment(t *testing.T) {
	p := newProject(t)
	p.write("site-packages/rates/__init__.py", "RATE = 2")
	p.setenv("PYTHONPATH="+p.path("site-packages"), "FACTOR=10")
	p.notebook("a.ipynb", "import os\nfrom rates import RATE\nfactor = int(os.environ['FACTOR'])", oneSecond+"b = RATE * factor", "1")
	p.run(0, "run", "a.ipynb")
	p.stopAndUpdate("c2", "print(b)").is("loaded", "c1")
	p.setenv("FACTOR=100")
	p.stopAndUpdate("c2", "print(b + 0)").is("loaded", "")
	equal(t, p.printed("a.ipynb", 2), "200\n")
	p.write("site-packages/rates/__init__.py", "RATE = 33")
	p.stopAndUpdate("c2", "print(b)").is("loaded", "")
	equal(t, p.printed("a.ipynb", 2), "3300\n")
}

func TestTheStoreKeepsToItsBudget(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "cache.disk_mib = 1")
	p.notebook("a.ipynb", oneSecond+"a = b'a' * 700_000", oneSecond+"b = b'b' * 700_000", oneSecond+"c = b'c' * 2_000_000")
	p.run(0, "run", "a.ipynb")
	equal(t, p.json(0, "cache", "list").at("cells").each("cell"), []string{"c1"})
	equal(t, len(p.pickles()), 1)
}

func TestWhatIf(t *testing.T) {
	t.Parallel()
	inBothModes(t, "rate", func(p *project, _ bool) {
		t := p.t
		p.notebook("a.ipynb", "rate = 2", "prices = [10, 20]", "prices.append(rate * 100)", "print(sum(prices))", "print(rate > 0)",
			"if rate > 5: open('alarm.txt', 'w').close()", "print('apart')", "raise SystemExit")
		p.run(0, "run", "a.ipynb", "0-6")
		before := p.read("a.ipynb")
		try := func(status int, source string, flags ...string) *process {
			return p.run(status, append([]string{"run", "a.ipynb", "c0", "--try", "--stale", "--source", source}, flags...)...)
		}
		contains(t, try(0, "rate = 3").output(), "cell 3 (c3) would change", "230", "330", "this was a trial")
		result := parse(t, try(0, "rate = 3", "--json").stdout.String())
		equal(t, result.at("diff.cells").each("id"), []string{"c0", "c3"})
		contains(t, try(0, "rate = 1 + 1").output(), "no output would change")
		contains(t, try(1, "rate = None").output(), "TypeError")
		contains(t, try(3, "rate = 9").output(), "alarm.txt", "--yes")
		if _, err := os.Stat(p.path("alarm.txt")); err == nil {
			t.Error("a trial wrote a file without consent")
		}
		contains(t, try(0, "rate = 9", "--yes").output(), "930", "can't be taken back", "alarm.txt")
		equal(t, p.read("a.ipynb"), before)
		equal(t, p.eval("a.ipynb", "print(rate, prices)"), "2 [10, 20, 200]")
	})
}

func TestDryRunDoesNotWaitForABusyKernel(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "a = 1", "print(a)")
	p.run(0, "run", "a.ipynb", "c0")
	p.run(4, "eval", "a.ipynb", "open('began', 'w').close(); import time; time.sleep(600)", "--detach")
	eventually(t, "the code has begun", func() bool { _, err := os.Stat(p.path("began")); return err == nil })
	plan := p.json(0, "run", "a.ipynb", "--stale", "--dry-run")
	equal(t, plan.at("plan.cells").each("id"), []string{"c1"})
	contains(t, plan.text("notes"), "busy")
}
