package e2e

import (
	"os"
	"strings"
	"testing"
)

// withoutValues leaves only checkpoints and replays, as for a step that values can't take back.
func (p *project) withoutValues() {
	p.write("nbkeel.toml", "checkpoints.values = false")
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

func TestATrialRunsInTheKernelItselfWhereItCanBeTakenBack(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.setenv("NBKEEL_PORTABLE=1")
	p.write("once.txt", "7")
	p.notebook("a.ipynb", "import random, sqlite3, pandas as pd, polars as pl\nrandom.seed(1)\nxs = alias = [int(open('once.txt').read())]\n"+
		"df = pl.DataFrame({'a': xs})\ndb = sqlite3.connect(':memory:')\ndb.execute('create table t(n)');", "xs.append(1)\ndf = df * 2")
	p.run(0, "run", "a.ipynb")
	const look = "print(xs, alias is xs, df.rows(), hash(random.getstate()[1]), db.execute('select * from t').fetchall(), pd.options.display.width)"
	before, pid := p.eval("a.ipynb", look), p.kernel().number("pid")
	for code, way := range map[string]string{
		"xs.append(2); alias = None; new = df = random.random(); 5":      "values",
		"print(db.execute('select count(*) from t').fetchall(), df * 3)": "values",
		"xs.append(2)\ndb.execute('insert into t values (1)')":           "replay",
		"xs.append(2)\npd.set_option('display.width', 5)":                "replay",
		"xs.append(2)\nimport os\nos.environ['A'] = '1'":                 "replay",
	} {
		p.json(0, "eval", "a.ipynb", "--try", code).is("rewind.way", way)
		equal(t, p.eval("a.ipynb", look), before)
	}
	contains(t, p.run(1, "eval", "a.ipynb", "new").output(), "NameError")
	contains(t, p.run(0, "eval", "a.ipynb", "--try", "xs.clear(); open('log.txt', 'a').write('once')").output(), "needs a copy of the kernel, as", "log.txt")
	equal(t, p.read("log.txt"), "once")
	check(t, os.Remove(p.path("once.txt")))
	tried := p.json(1, "run", "a.ipynb", "c1", "--try", "--source", "xs.append(5)\nprint(xs, df.rows())\n1 / 0").is("rewind.way", "values")
	contains(t, tried.text("cells"), "[7, 5] [(7,)]", "ZeroDivisionError")
	equal(t, p.eval("a.ipynb", look), before)
	equal(t, p.kernel().number("pid"), pid)
	p.json(0, "run", "a.ipynb", "c1").is("rewind.way", "values")
}

func TestATrialInAPersonsKernel(t *testing.T) {
	p := newLabProject(t, plainLab)
	p.notebook("nb.ipynb", "items.append(2)\nprint(items)")
	b := p.tab("python3")
	b.run("", "items = [1]")
	contains(t, p.json(0, "run", "nb.ipynb", "c0", "--try", "--force").is("rewind.way", "values").text("cells"), "[1, 2]")
	b.run("", "assert items == [1]")
}

func TestWhatIfOverMCPAndWithParameters(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "n = 1", "rate = 2", "print(n * rate * 100)")
	p.run(0, "run", "a.ipynb")
	before := p.read("a.ipynb")
	contains(t, p.connect().ok("cells_run", arguments{"path": "a.ipynb", "cells": []string{"c1"}, "try": true, "stale": true, "source": "rate = 3"}).text,
		"cell 2 (c2) would change", "200", "300")
	contains(t, p.run(0, "run", "a.ipynb", "c1", "--try", "--stale", "--source", "rate = 3 * m", "-p", "m=2").output(), "600")
	equal(t, p.read("a.ipynb"), before)
}

func TestADryRunTellsWhatMayBeSkipped(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "a = 1", "import time\ntime.sleep(1.5)\nprint(a)")
	p.run(0, "run", "a.ipynb")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "a = 2 - 1")
	contains(t, p.run(0, "run", "a.ipynb", "--stale", "--dry-run").output(), "if no value changes")
	p.json(0, "run", "a.ipynb", "--stale", "--dry-run").is("plan.cells.0.maybe", "").is("plan.cells.1.maybe", "true")
	p.json(0, "run", "a.ipynb", "--stale").is("ran", "c0")
}

func TestLongOutputComesInPieces(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import sys\nsizes, session = [], sys.stdout.session\nserialize = session.serialize\n"+
		"session.serialize = lambda m, *rest: (sizes.append(len(str(m))), serialize(m, *rest))[1]", "print('ab' * 2_000_000, end='!')")
	p.run(0, "run", "a.ipynb", "--json")
	equal(t, p.printed("a.ipynb", 1) == strings.Repeat("ab", 2_000_000)+"!", true)
	equal(t, p.eval("a.ipynb", "print(1e6 < max(sizes) < 1.1e6)"), "True")
}
