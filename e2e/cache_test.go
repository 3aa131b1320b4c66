//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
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

func (p *project) pickles() []string {
	found, _ := filepath.Glob(filepath.Join(p.home, "values", "*.pickle"))
	return found
}

func TestSlowCellsAreLoadedFromDisk(t *testing.T) {
	costly(t)
	p := newProject(t).withStore()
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
	costly(t)
	t.Parallel()
	for name, cells := range map[string][2]string{
		"an alias of an earlier value": {"a = [1]", "b = {'k': a}"},
		"a strided view":               {"import numpy as np", "a = np.zeros(4)\nb = a[::2]"},
		"a temporary folder":           {"import tempfile", "b = tempfile.mkdtemp(dir='.')"},
		"a program that it started":    {"import os", "b = os.system('true')"},
		"the user's own pickling":      {"class A:\n    def __reduce__(self): raise SystemExit", "b = A()"},
		"an attribute of a frame":      {"import pandas as pd", "b = pd.DataFrame({'a': [1]})\nb.source = 'sales'"},
		"a NaN from above":             {"a = float('nan')", "b = [a]"},
		"today's date":                 {"import datetime\na = datetime.date.today()", "b = a.year"},
		"a generator":                  {"a = 1", "b = (n for n in range(a))"},
		"an encoded credential":        {"a = '${credentials.KEY}'", "b = a[::-1]"},
		"a credential from a file":     {"import numpy as np", "b = np.array([open('key.txt').read()])"},
		"a key from the environment":   {"import os", "b = {'key': os.environ['OTHER_TOKEN']}"},
		"a store that is turned off":   {"a = 1", "b = 2"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t).withStore()
			p.setenv("NBKEEL_SECRET_KEY=hunter2-hunter2", "OTHER_TOKEN=another-long-token")
			p.write("key.txt", "hunter2-hunter2")
			p.notebook("a.ipynb", cells[0], cells[1], "plain = 1")
			isOn := name != "a store that is turned off"
			p.write("nbkeel.toml", "cache.min_seconds = 0\n"+map[bool]string{false: "cache.disk_mib = 0"}[isOn])
			p.run(0, "run", "a.ipynb")
			stored := p.json(0, "cache", "list").at("cells").each("cell")
			lacks(t, p.json(0, "cache", "list").text("cells"), `"b"`)
			equal(t, slices.Contains(stored, "c2"), isOn)
			equal(t, len(p.pickles()), len(stored))
		})
	}
}

func TestStoredValuesGoWithWhatIsDrawnAgain(t *testing.T) {
	p := newProject(t).withStore()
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
	p := newProject(t).withStore()
	p.setenv("NBKEEL_PORTABLE=1")
	p.notebook("a.ipynb", "import math", oneSecond+"xs = [math.nan, math.nan, *[float('nan')] * 2, float('nan')]", "1")
	p.run(0, "run", "a.ipynb")
	p.stopAndUpdate("c2", "print(math.nan in xs, len(set(xs)))").is("loaded", "c1")
	equal(t, p.printed("a.ipynb", 2), "True 3\n")
	p.run(0, "cache", "clear")
	contains(t, p.run(0, "eval", "a.ipynb", "--try", "--timeout", "5m", "print(math.pi)").output(), "3.14", "it lacks `time`, `xs`")
	contains(t, p.run(0, "run", "a.ipynb", "c2", "--try", "--stale", "--source", "print(len(xs) * 11)").output(), "55")
}

func TestStoredValuesAreNotLoadedIntoAnotherEnvironment(t *testing.T) {
	costly(t)
	p := newProject(t).withStore()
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
	p := newProject(t).withStore()
	p.write("nbkeel.toml", "cache.disk_mib = 1")
	p.notebook("a.ipynb", oneSecond+"a = b'a' * 700_000", oneSecond+"b = b'b' * 700_000", oneSecond+"c = b'c' * 2_000_000")
	p.run(0, "run", "a.ipynb")
	equal(t, p.json(0, "cache", "list").at("cells").each("cell"), []string{"c1"})
	equal(t, len(p.pickles()), 1)
}

func TestRunOfOneCellLoadsWhatItNeeds(t *testing.T) {
	p := newProject(t).withStore()
	p.notebook("a.ipynb", "rate = 2", oneSecond+"prices = [10, 20]", "unused = 1", "print(sum(prices) * rate)")
	p.run(0, "run", "a.ipynb")
	p.run(0, "daemon", "stop")
	equal(t, p.json(0, "run", "a.ipynb", "c3", "--dry-run").at("plan.cells").each("id"), []string{"c0", "c1", "c3"})
	p.json(0, "run", "a.ipynb", "c3").is("loaded", "c1").is("ran", "c0c3").is("not_fresh", "0")
	equal(t, p.printed("a.ipynb", 3), "60\n")
	p.run(0, "kernel", "stop", "a.ipynb")
	p.json(1, "run", "a.ipynb", "c3", "--force").is("loaded", "")
}

func TestACellRunsIfItsValuesComeBackDifferent(t *testing.T) {
	p := newProject(t).withStore()
	p.notebook("a.ipynb", oneSecond+"class C: n = 0\nC.n = 5\ny = 2", "print(C.n, y)")
	p.run(0, "run", "a.ipynb")
	p.run(0, "kernel", "stop", "a.ipynb")
	p.json(0, "run", "a.ipynb", "c1").is("ran", "c0c1").is("not_fresh", "0")
	equal(t, p.printed("a.ipynb", 1), "5 2\n")
}

func TestAnEditThatIsTakenBackFindsItsValues(t *testing.T) {
	costly(t)
	p := newProject(t).withStore()
	p.setenv("FACTOR=1")
	p.write("n.txt", "1")
	p.notebook("a.ipynb", "import os\nrate = 2 * int(os.environ['FACTOR'])",
		oneSecond+"total = rate * 10 * int(open('n.txt').read())\nprint(total)", "print(total + 1)")
	p.run(0, "run", "a.ipynb")
	update := func(cell, before, after, printed string) value {
		t.Helper()
		p.run(0, "edit", "a.ipynb", cell, "--old", before, "--new", after)
		result := p.json(0, "run", "a.ipynb", "--stale").is("not_fresh", "0")
		equal(t, p.printed("a.ipynb", 1)+p.printed("a.ipynb", 2), printed)
		return result
	}
	update("c1", "* 10", "* 20", "40\n41\n").is("loaded", "")
	update("c1", "* 20", "* 10", "20\n21\n").is("loaded", "c1").is("ran", "c2")
	update("c0", "2 *", "3 *", "30\n31\n").is("loaded", "")
	p.run(0, "daemon", "stop")
	update("c0", "3 *", "2 *", "20\n21\n").is("loaded", "c1")
	p.write("n.txt", "2")
	update("c0", "2 *", "3 *", "60\n61\n").is("loaded", "")
	p.run(0, "daemon", "stop")
	p.setenv("FACTOR=10")
	update("c1", "print(total)", "print(total) ", "600\n601\n").is("loaded", "")
}

func TestACellWithSettingsFilesAndHandlesIsLoadedAsFarAsIsNeeded(t *testing.T) {
	costly(t)
	p := newProject(t).withStore()
	p.write("in.json", "[1.23456, 2]")
	p.notebook("a.ipynb", "import json, sqlite3, warnings, numpy as np, pandas as pd\npd.set_option('display.precision', 2)\nwarnings.simplefilter('ignore')\n"+
		oneSecond+"with open('in.json') as f:\n    df = pd.DataFrame({'a': json.load(f)})\ndf.to_csv('out.csv')\ndb = sqlite3.connect(':memory:')\n"+
		"X = np.zeros(4)\nhead = X[:2]", "1")
	p.run(0, "run", "a.ipynb")
	p.stopAndUpdate("c1", "X[0] = 7\nprint(df.a, head)").is("loaded", "c0").is("ran", "c1")
	contains(t, p.printed("a.ipynb", 1), "1.23\n", "[7. 0.]")
	p.json(0, "run", "a.ipynb", "--stale").is("ran", "[]")
	p.stopAndUpdate("c1", "print(db.execute('select 1').fetchall())").is("loaded", "").is("ran", "c0c1")
	p.stopAndUpdate("c1", "print(open('out.csv').read())")
	check(t, os.Remove(p.path("out.csv")))
	p.stopAndUpdate("c1", "print(len(df), open('out.csv').read())").is("loaded", "")
}

func TestAnAnswerFromTheNetworkIsLoadedUntilItIsRefreshed(t *testing.T) {
	p := newProject(t).withStore()
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, asked.Add(1)) }))
	defer server.Close()
	p.setenv("no_proxy=127.0.0.1")
	p.notebook("a.ipynb", "from urllib.request import urlopen", oneSecond+"n = int(urlopen('"+server.URL+"').read())", "1")
	p.run(0, "run", "a.ipynb")
	p.stopAndUpdate("c2", "print(n)").is("loaded", "c1")
	equal(t, p.printed("a.ipynb", 2), "1\n")
	p.json(0, "run", "a.ipynb", "--refresh").is("loaded", "")
	p.stopAndUpdate("c2", "print(n * 10)").is("loaded", "c1")
	equal(t, p.printed("a.ipynb", 2), "20\n")
}

const largeValues = "import numpy as np, pandas as pd, polars as pl\n" + oneSecond + "a = np.arange(3e6)\ntied = pl.DataFrame({'a': a})\n" +
	"df = pd.DataFrame({'x': a + 1, 's': 'text'})\nframe = pl.DataFrame({'x': a + 2}).with_columns(s=pl.lit('text'), t=pl.col('x').cast(int).cast(pl.Date))"

func TestLargeValuesAreStoredWhileLaterCellsChangeThem(t *testing.T) {
	p := newProject(t).withStore()
	const look = "print(a[-1], tied['a'][-1], df.iloc[-1].tolist(), frame[:, :2].row(-1), frame['t'][1])"
	p.notebook("a.ipynb", largeValues, "a[-1] += 1\ndf.loc[2999999, 'x'] += 1\nframe[-1, 'x'] = frame['x'][-1] + 1", look)
	p.run(0, "run", "a.ipynb")
	const want = "3000000.0 3000000.0 [np.float64(3000001.0), 'text'] (3000002.0, 'text') 1970-01-04\n"
	equal(t, p.printed("a.ipynb", 2), want)
	p.run(0, "daemon", "stop")
	lacks(t, p.stopAndUpdate("c2", look+"\npass").text("ran"), "c0")
	equal(t, p.printed("a.ipynb", 2), want)
	p.run(0, "cache", "clear")
	p.run(0, "mark", "a.ipynb", "loaded")
	p.run(0, "eval", "a.ipynb", "a[-1] = 0\ndf['x'] *= 2")
	p.json(0, "undo", "a.ipynb", "--to", "loaded").is("rewind.way", "values")
	equal(t, p.eval("a.ipynb", look)+"\n", want)
}

func TestAKillWhileStoringCostsOnlyTime(t *testing.T) {
	p := newProject(t).withStore()
	p.notebook("a.ipynb", largeValues, "1")
	p.run(0, "run", "a.ipynb")
	check(t, syscall.Kill(p.json(0, "daemon", "status").number("pid"), syscall.SIGKILL))
	eventually(t, "the daemon is gone", func() bool { return p.json(0, "daemon", "status").text("running") != "true" })
	p.stopAndUpdate("c1", "print(df.x.sum() - a.sum(), frame['x'][-1])")
	equal(t, p.printed("a.ipynb", 1), "3000000.0 3000001.0\n")
}

func TestTwoKernelsStoreAtOnceAndAnotherInterpreterLoadsNothing(t *testing.T) {
	p := newProject(t).withStore()
	p.notebook("a.ipynb", oneSecond+"x = 'a' * 10_000_000", "1")
	p.notebook("b.ipynb", oneSecond+"x = 'b' * 10_000_000", "print(x[0])")
	other := p.start("run", "b.ipynb")
	p.run(0, "run", "a.ipynb")
	other.wait(0)
	p.run(0, "daemon", "stop")
	p.stopAndUpdate("c1", "print(x[0])").is("loaded", "c0")
	p.json(0, "run", "b.ipynb", "c1").is("loaded", "c0")
	equal(t, p.printed("a.ipynb", 1)+p.printed("b.ipynb", 1), "a\nb\n")
	p.setenv("NBKEEL_PYTHON=" + filepath.Join(repo, ".tools/ipykernel6/bin/python"))
	p.stopAndUpdate("c1", "print(x[1])").is("loaded", "")
	p.stopAndUpdate("c1", "print(x[2])").is("loaded", "c0")
}

func TestAnUpdateProvidesWhatTheLastRunDidNotReach(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "a = 0", "b = 2", "c = 3", "print(a)\nprint(b)", "print(c if a else 'none')")
	p.run(0, "run", "a.ipynb")
	p.run(0, "kernel", "restart", "a.ipynb")
	p.run(1, "run", "a.ipynb", "c3", "--force")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "a = 1")
	p.json(0, "run", "a.ipynb", "--stale").is("not_fresh", "0")
	equal(t, p.printed("a.ipynb", 3)+p.printed("a.ipynb", 4), "1\n2\n3\n")
}
