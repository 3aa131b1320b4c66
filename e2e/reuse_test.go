//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
)

// slow is Python that takes long enough to earn its cell a checkpoint.
const slow = "import time\ntime.sleep(0.26)\n"

// verified verifies a.ipynb, asserts the verdict and the ids of the slow cells that were reused, and
// returns the report. Whether a quick cell gets a checkpoint depends on the machine's load.
func (p *project) verified(verdict, reused string, flags ...string) value {
	p.t.Helper()
	run := p.start(append([]string{"verify", "a.ipynb", "--json"}, flags...)...)
	run.status()
	report := run.json().at("notebooks.0").is("verdict", verdict)
	var ids []string
	for _, cell := range p.stored("a.ipynb").at("cells").list() {
		if strings.HasPrefix(cell.text("source"), slow) && slices.Contains(report.at("reused").each(""), cell.text("id")) {
			ids = append(ids, cell.text("id"))
		}
	}
	if got := strings.Join(ids, " "); got != reused {
		p.t.Errorf("verify %q reused %q, want %q, in %.2000s", flags, got, reused, report.text(""))
	}
	return report
}

func TestVerifyGoesOnFromWhereALongRunStopped(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", slow+"x = 20\nwith open('runs.log', 'a') as log: log.write('ran\\n')", "y = x + int(open('late.txt').read())", "print(y)")
	p.verified("failed", "", "--write").is("cells.1.verdict", "failed").is("cells.2.verdict", "skipped")
	p.write("late.txt", "22")
	p.verified("reproduced", "c0", "--write")
	equal(t, p.printed("a.ipynb", 2), "42\n")
	equal(t, p.read("runs.log"), "ran\n")
	equal(t, p.json(0, "status", "a.ipynb").at("cells").each("state"), []string{"fresh", "fresh", "fresh"})

	// A cold run would have added to the log before a cell reads it.
	p.run(0, "edit", "a.ipynb", "c2", "--source", "print(open('runs.log').read().split())")
	p.verified("differs", "", "--write")
	equal(t, p.printed("a.ipynb", 2), "['ran', 'ran']\n")
}

func TestVerifyReusesAnOrdinaryNotebook(t *testing.T) {
	p := newProject(t)
	p.write("data/sales.csv", "x,y\n1,2\n2,4\n3,7\n4,8\n")
	p.notebook("a.ipynb",
		"import time\nimport numpy as np, pandas as pd, matplotlib.pyplot as plt\nfrom sklearn.tree import DecisionTreeRegressor\nbegan = time.time()",
		"df = pd.read_csv('data/sales.csv')\nrng = np.random.default_rng(0)\ndf['noise'] = rng.normal(size=len(df))\ndf.head()",
		"model = DecisionTreeRegressor(random_state=0).fit(df[['x']], df.y)\nplt.plot(df.x, df.y)\nplt.savefig('sales.png')",
		slow+"print(f'took {time.time() - began:.2f} s')",
		"print(model.get_depth())")
	p.verified("reproduced", "", "--write")
	p.run(0, "edit", "a.ipynb", "c4", "--source", "print(model.get_depth() + 1)")
	p.verified("differs", "c3").is("cells.4.verdict", "differs")
}

// nativeReader is an installed package that opens files without Python's knowledge.
const nativeReader = `import ctypes
def read_blob(name):
    libc, blob = ctypes.CDLL(None), ctypes.create_string_buffer(16)
    libc.read(libc.open(name.encode(), 0), blob, 15)
    return blob.value
`

// The name is spelled so that no text gives it away, and the calls are on no list.
func TestVerifyNeverReusesAChangedFile(t *testing.T) {
	costly(t)
	t.Parallel()
	for name, source := range map[string]string{
		"native reader": "import native\nx = getattr(native, 'bolb_daer'[::-1])('eulav'[::-1])",
		"file size":     "import os\nx = getattr(os.path, 'ezisteg'[::-1])('eulav'[::-1])",
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.setenv("PYTHONPATH="+p.path("site-packages"), "PYTHONDONTWRITEBYTECODE=1")
			p.write("site-packages/native.py", nativeReader)
			p.write("value", "old")
			p.notebook("a.ipynb", slow+source, "print(x)")
			p.verified("reproduced", "", "--write")
			p.verified("reproduced", "")
			p.write("value", "newer")
			p.verified("differs", "")
		})
	}
}

// Each source gives another x the second time, once the file named "value" has changed.
func TestVerifyReusesUnseenInputsOnlyOnTrust(t *testing.T) {
	costly(t)
	t.Parallel()
	for _, c := range []struct{ name, source, why string }{
		{"network", "import os, urllib.request as r\nx = r.build_opener(r.ProxyHandler({})).open(os.environ['SERVER']).read()", "network"},
		{"subprocess", "import subprocess\nx = subprocess.getoutput('echo $$')", "subprocess"},
		{"database", "import sqlite3\nx = sqlite3.connect('file:a?mode=memory', uri=True).execute('select random()').fetchone()", "database"},
		{"global generator", "import random\nx = random.random()", "no seed"},
		{"own generator", "import random\nx = random.Random(None).random()", "new on each run"},
		{"clock", "x = time.time_ns()", "reads the clock"},
		{"hash", "x = hash('a')", "hash"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				text, _ := os.ReadFile(p.path("value"))
				_, _ = w.Write(text)
			}))
			t.Cleanup(server.Close)
			p.setenv("SERVER=" + server.URL)
			p.write("value", "old")
			p.notebook("a.ipynb", slow+c.source, "print(x)")
			p.verified("reproduced", "", "--trust", "--write")
			p.write("value", "newer")
			p.verified("reproduced", "c0", "--trust")
			contains(t, p.verified("differs", "").text("not_reused"), "c0", c.why)
		})
	}
}

func TestVerifyReusesATimerOnlyForTimings(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", slow, slow+"began = time.time_ns()", "print('waiting')")
	p.verified("reproduced", "", "--write")
	p.verified("reproduced", "c0 c1")
	p.run(0, "edit", "a.ipynb", "c2", "--source", "print(began > 0)")
	p.verified("differs", "c0", "--write")
	contains(t, p.verified("reproduced", "c0").text("not_reused"), "c1", "reads the clock")
}

// unlisted is an installed package that no description covers.
const unlisted = `import os
SALT = os.urandom(8).hex()
def double(x): return 2 * x
def draw(): return os.urandom(8).hex()
`

func projectWithUnlistedPackage(t *testing.T) *project {
	p := newProject(t)
	p.setenv("PYTHONPATH="+p.path("site-packages"), "PYTHONDONTWRITEBYTECODE=1")
	p.write("site-packages/unlisted.py", unlisted)
	return p
}

func TestVerifyRunsWhatIsNotKnownToRepeat(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{
		"a seed that is None": "import numpy as np\ndef draw(rng=None): return np.random.default_rng(rng).random()\nx = draw()",
		"an unknown package":  "import unlisted\nx = unlisted.draw()",
	} {
		t.Run(name, func(t *testing.T) {
			p := projectWithUnlistedPackage(t)
			p.notebook("a.ipynb", slow, slow+source, "print(x)")
			p.verified("reproduced", "", "--write")
			p.verified("differs", "c0", "--write")
			contains(t, p.verified("differs", "c0").text("not_reused"), "c1")
		})
	}
}

func TestVerifyReusesUnknownCodeOnceTwoRunsAgree(t *testing.T) {
	p := projectWithUnlistedPackage(t)
	p.notebook("a.ipynb", slow+"import unlisted\nx = unlisted.double(2)", "print(x)")
	p.verified("reproduced", "", "--write")
	contains(t, p.verified("reproduced", "").text("not_reused"), "c0", "unlisted")
	p.verified("reproduced", "c0")

	// Every copy of the checkpoint has the same SALT, and no clean run has.
	p.run(0, "edit", "a.ipynb", "c1", "--source", "print(unlisted.SALT)")
	p.verified("differs", "c0", "--write")
	p.verified("differs", "")
}

func TestVerifyRunsACellThatFindsItsOwnFileTheSecondTime(t *testing.T) {
	t.Parallel()
	for name, makes := range map[string]string{"file": "open('cache', 'w').close()", "folder": "os.makedirs('cache', exist_ok=True)"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.notebook("a.ipynb", slow+"import os\nhad = os.path.exists('cache')\n"+makes, "print(had)")
			p.verified("reproduced", "", "--write")
			p.verified("differs", "")
		})
	}
}

func TestVerifyFollowsFilesThatStampsLeaveOut(t *testing.T) {
	p := newProject(t)
	p.setenv("IPYTHONDIR=" + p.path("ipython"))
	p.write("ipython/profile_default/startup/rate.py", "rate = 1")
	p.write("site-packages/table.txt", "old")
	p.notebook("a.ipynb", slow+"x = open('segakcap-etis'[::-1] + '/table.txt').read()", "print(x, rate)")
	p.verified("reproduced", "", "--write")
	p.verified("reproduced", "c0")
	p.write("site-packages/table.txt", "newer")
	p.verified("differs", "", "--write")
	p.write("ipython/profile_default/startup/rate.py", "rate = 22")
	p.verified("differs", "")
}

func TestVerifyStartsAgainAfterAnEditInsideAPackage(t *testing.T) {
	p := newProject(t)
	p.setenv("PYTHONPATH=" + p.path("site-packages"))
	p.write("site-packages/rates/__init__.py", "from .table import rate")
	p.write("site-packages/rates/table.py", "rate = 1")
	p.notebook("a.ipynb", slow+"from rates import rate", "print(rate)")
	p.verified("reproduced", "", "--write", "--trust")
	p.verified("reproduced", "c0", "--trust")
	p.write("site-packages/rates/table.py", "rate = 22")
	p.verified("differs", "", "--trust")
}

func TestVerifyStartsAgainWhenWhatItStartedFromChanges(t *testing.T) {
	p := newProject(t)
	p.setenv("REGION=north")
	p.write("rates.py", "def rate(): return 1\n")
	p.notebook("a.ipynb", "limit = 1", slow+"import os, rates\nx = limit, os.environ['REGION'], rates.rate()", "print(x)")
	p.run(0, "edit", "a.ipynb", "c0", "--tag", "parameters")
	p.verified("reproduced", "", "--write")
	p.verified("reproduced", "c1")

	p.write("rates.py", "def rate(): return 22\n")
	p.verified("differs", "", "--write")
	p.setenv("REGION=south")
	p.verified("differs", "", "--write")
	equal(t, p.printed("a.ipynb", 2), "(1, 'south', 22)\n")

	for _, limit := range []string{"2", "3"} {
		contains(t, p.verified("differs", "", "-p", "limit="+limit).text("cells.3.differences"), "("+limit+", 'south', 22)")
	}
}

func TestVerifyIsColdWhenAskedAndInAutomation(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", slow, "print(1)")
	p.verified("reproduced", "", "--cold")
	p.verified("reproduced", "")
	p.verified("reproduced", "", "--cold")
	p.verified("reproduced", "c0")
	for _, automated := range [][]string{{"CI=true"}, {"CI=", "PRE_COMMIT=1"}} {
		p.setenv(automated...)
		p.verified("reproduced", "", "--warm") // in another environment than the last
		p.verified("reproduced", "")
		p.verified("reproduced", "c0", "--warm")
	}
}

// steps are cells that change x, with a place for a number. They hand on files, aliases, an iterator and a generator.
var steps = []string{
	"x += %d",
	"x += int(open('a.txt').read()) + %d",
	"x += int(Path('b.txt').read_text()) * %d",
	"x += len(os.listdir('parts')) * %d",
	"x += %d + os.path.exists('parts/1.txt')",
	"import rates\nx += rates.rate + %d",
	"Path('made.txt').write_text(str(x + %d));",
	"x += int(Path('made.txt').read_text()) + %d",
	"alias.append(%d)\nx += sum(rows)",
	"x += next(numbers) + random.randrange(1, 100) * %d",
}

// Two copies of a notebook get the same changes. One is verified warm and the other cold.
func TestWarmAndColdVerifyAgree(t *testing.T) {
	costly(t)
	const rounds = 20
	p, random := newProject(t), rand.New(rand.NewPCG(4, 17))
	p.setenv("PYTHONDONTWRITEBYTECODE=1") // Python's cache misses a change within the same second
	write := func(name, text string) {
		p.write("warm/"+name, text)
		p.write("cold/"+name, text)
	}
	cell := func(step int) string {
		return fmt.Sprintf(steps[step], random.IntN(100)) + "\nprint(x)\ntime.sleep(pause)"
	}
	changeFile := func(which int) {
		n := fmt.Sprint(10 + random.IntN(90)) // always of the same size
		write([]string{"a.txt", "b.txt", "made.txt", fmt.Sprintf("parts/%d.txt", random.IntN(3)), "rates.py"}[which],
			[]string{n, n, n, n, "rate = " + n}[which])
	}
	for which := range 5 {
		changeFile(which)
	}
	p.write("warm/pause", "0.13")
	p.write("cold/pause", "0")
	sources := []string{"import os, random, time\nfrom pathlib import Path\npause = float(open('pause').read())\n" +
		"random.seed(1)\nx, numbers = 0, iter(range(99))\nrows = alias = []\ntime.sleep(2 * pause)"}
	for _, step := range random.Perm(len(steps)) {
		sources = append(sources, cell(step))
	}
	p.notebook("warm/a.ipynb", sources...)
	p.notebook("cold/a.ipynb", sources...)

	reusing := 0
	for round := range rounds {
		flags := [][]string{{"--write"}, nil}[round%3/2]
		warm := p.start(slices.Concat([]string{"verify", "warm/a.ipynb", "--json"}, flags)...)
		cold := p.start(slices.Concat([]string{"verify", "cold/a.ipynb", "--json", "--cold"}, flags)...)
		warm.wait(cold.status())
		got, want := warm.json().at("notebooks.0"), cold.json().at("notebooks.0")
		for _, field := range []string{"id", "verdict", "differences"} {
			equal(t, got.at("cells").each(field), want.at("cells").each(field))
		}
		for _, field := range []string{"outputs", "execution_count"} {
			equal(t, p.stored("warm/a.ipynb").at("cells").each(field), p.stored("cold/a.ipynb").at("cells").each(field))
		}
		equal(t, p.read("warm/made.txt"), p.read("cold/made.txt"))
		if got.is("verdict", want.text("verdict")); t.Failed() {
			t.Fatalf("round %d reused %q of %s", round, got.at("reused").each(""), p.stored("warm/a.ipynb").at("cells").each("source"))
		}
		if len(got.at("reused").list()) > 1 {
			reusing++
		}

		if random.IntN(2) == 0 {
			changeFile(random.IntN(5))
			continue
		}
		id := func() string { return fmt.Sprint("c", 1+random.IntN(len(steps))) }
		change := []string{"edit", id(), "--source", cell(random.IntN(len(steps)))}
		if moved, anchor := id(), id(); moved != anchor && random.IntN(3) == 0 {
			change = []string{"move", moved, "--after", anchor}
		}
		p.run(0, slices.Insert(slices.Clone(change), 1, "warm/a.ipynb")...)
		p.run(0, slices.Insert(change, 1, "cold/a.ipynb")...)
	}
	if t.Logf("%d of %d rounds reused more than the first cell", reusing, rounds); reusing < rounds/3 {
		t.Error("that is too few to show anything")
	}
}

func TestVerifyDoesNotGoOnInAFolderThatWasReplaced(t *testing.T) {
	p := newProject(t)
	p.write("data/value", "old")
	p.notebook("a.ipynb", slow+"import os\nos.chdir('data')", "print(open('value').read())")
	p.verified("reproduced", "", "--write")
	p.verified("reproduced", "c0")
	check(t, os.Rename(p.path("data"), p.path("backup")))
	p.write("data/value", "new")
	p.verified("differs", "")
}
