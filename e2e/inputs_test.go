package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// statesOfCells gives the verdicts on n.ipynb.
func (p *project) statesOfCells() string {
	return strings.Join(p.json(0, "read", "n.ipynb").at("cells").each("state"), " ")
}

// bothWays runs a test with files traced, and by the portable rule.
func bothWays(t *testing.T, test func(t *testing.T, p *project, portable bool)) {
	t.Parallel()
	for _, value := range []string{"0", "1"} {
		t.Run("portable="+value, func(t *testing.T) {
			p := newProject(t)
			p.setenv("NBKEEL_PORTABLE=" + value)
			test(t, p, value == "1")
		})
	}
}

func onlyWhereTraced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells which files are opened")
	}
}

func TestAFileThatWasNotReadDisturbsOnlyCellsWhoseReadsWereNotSeen(t *testing.T) {
	onlyWhereTraced(t)
	bothWays(t, func(t *testing.T, p *project, portable bool) {
		p.write("a.csv", "v\n1\n")
		p.notebook("n.ipynb", "import polars as pl", "df = pl.read_csv('a.csv')", "!cat a.csv | wc -l", "print(open('a.csv').read())")
		p.run(0, "run", "n.ipynb")
		p.write("mine.csv", "v\n2\n")
		equal(t, p.statesOfCells(), map[bool]string{false: "fresh fresh fresh fresh", true: "fresh unknown unknown fresh"}[portable])
		if portable {
			contains(t, p.json(0, "read", "n.ipynb").text("cells.1.reasons.0.text"), "its reads were not all seen, and mine.csv has appeared since")
		}
	})
}

func TestACopyOfAKernelIsTracedToo(t *testing.T) {
	onlyWhereTraced(t)
	p := newProject(t)
	p.write("t1", "1")
	p.notebook("n.ipynb", "import time\nn = [1]\ntime.sleep(0.3)", "n[0] += 1", "!cat t[0-9]")
	p.run(0, "run", "n.ipynb", "0", "1")
	p.run(0, "run", "n.ipynb", "1", "2")
	p.write("t1", "2")
	equal(t, p.statesOfCells(), "fresh fresh stale")
}

func TestAFileOutsideTheWorkspaceIsFoundFromItsFolder(t *testing.T) {
	p, elsewhere := newProject(t), t.TempDir()
	check(t, os.WriteFile(filepath.Join(elsewhere, "t1.csv"), []byte("v\n1\n"), 0o600))
	p.notebook("n.ipynb", fmt.Sprintf("import polars as pl\nroot, n = %q, 1", elsewhere), "print(pl.read_csv(f'{root}/t{n}.csv').rows())")
	p.run(0, "run", "n.ipynb")
	equal(t, p.statesOfCells(), "fresh fresh")
	check(t, os.WriteFile(filepath.Join(elsewhere, "t1.csv"), []byte("v\n20\n"), 0o600))
	equal(t, p.statesOfCells(), "fresh unknown")
}

func TestManyFilesMakeASmallStamp(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb",
		"import os\nos.makedirs('d', exist_ok=True)\nfor i in range(10_500):\n    open(f'd/{i}', 'w').close()",
		"print(sum(len(open(f'd/{i}').read()) for i in range(10_500)))", "!cat d/*")
	p.run(0, "run", "n.ipynb")
	equal(t, p.statesOfCells(), "fresh fresh fresh")
	equal(t, len(p.read("n.ipynb")) < 4000, true)
	p.write("d/10400", "1")
	equal(t, p.statesOfCells(), "fresh unknown unknown")
}

func TestACellIsStaleOnceAKernelStartsWithAnotherValueOfWhatItRead(t *testing.T) {
	p := newProject(t)
	p.setenv("REGION=region-eu", "OTHER=1", "NBKEEL_SECRET_KEY=first-value-1")
	p.notebook("n.ipynb", "import os", "n = len(os.environ['REGION'])", "!test $REGION", "k = len('${credentials.KEY}')", "u = os.getenv('UNSET')", "x = 1")
	p.run(0, "run", "n.ipynb")
	lacks(t, p.read("n.ipynb"), "region-eu")
	for _, step := range [][2]string{
		{"OTHER=2", "fresh fresh fresh fresh fresh fresh"},
		{"REGION=region-us", "fresh stale stale fresh fresh fresh"},
		{"NBKEEL_SECRET_KEY=other-value-2", "fresh fresh fresh stale fresh fresh"},
		{"UNSET=", "fresh fresh fresh fresh stale fresh"},
	} {
		p.run(0, "daemon", "stop")
		p.setenv(step[0])
		p.run(0, "run", "n.ipynb", "5")
		equal(t, p.statesOfCells(), step[1])
		p.run(0, "run", "n.ipynb", "--stale", "--yes")
		equal(t, p.statesOfCells(), "fresh fresh fresh fresh fresh fresh")
	}
}

func TestAnotherLanguagesFilesAreInputs(t *testing.T) {
	costly(t)
	bothWays(t, func(t *testing.T, p *project, _ bool) {
		p.python("-m", "bash_kernel.install", "--prefix", "prefix")
		p.setenv("JUPYTER_PATH="+p.path("prefix/share/jupyter"), "HOME="+p.home)
		p.write("a.csv", "1")
		p.run(0, "new", "n.ipynb", "--kernel", "bash")
		p.run(0, "insert", "n.ipynb", "--source", "cat a.csv")
		p.run(0, "insert", "n.ipynb", "--source", "echo 1 > out")
		p.run(0, "run", "n.ipynb")
		equal(t, p.statesOfCells(), "fresh fresh")
		p.write("a.csv", "2")
		lacks(t, p.statesOfCells(), "fresh")
		p.run(0, "run", "n.ipynb", "--stale", "--yes")
		equal(t, p.statesOfCells(), "fresh fresh")
		equal(t, strings.TrimSpace(p.printed("n.ipynb", 0)), "2")
	})
}

func TestClosingDuckDBChangesNoData(t *testing.T) {
	costly(t)
	bothWays(t, func(t *testing.T, p *project, _ bool) {
		p.notebook("n.ipynb", "import atexit, duckdb", "con = duckdb.connect('w.duckdb')\ncon.execute('create or replace table t as select 1 v');",
			"con.sql('select sum(v) from t').fetchall()")
		p.run(0, "run", "n.ipynb")
		p.run(0, "kernel", "stop", "n.ipynb")
		equal(t, p.exists("w.duckdb.wal"), false)
		equal(t, p.statesOfCells(), "fresh fresh fresh")

		for _, late := range []string{
			"atexit.register(lambda: con.execute('insert into t values (2)'));",
			"class Log:\n  def __del__(self): self.con.execute('insert into t values (3)')\nlog = Log()\nlog.con = con",
		} {
			p.run(0, "run", "n.ipynb")
			p.run(0, "eval", "n.ipynb", late)
			p.run(0, "kernel", "stop", "n.ipynb")
			equal(t, p.statesOfCells(), "fresh unknown unknown")
		}
	})
}

func TestADatabaseWrittenAgainWithTheSameDataKeepsItsReadersFresh(t *testing.T) {
	costly(t)
	for _, library := range []string{"duckdb", "sqlite3"} {
		for _, ending := range []string{"con.commit()", "con.commit()\ncon.close()"} {
			t.Run(library+" "+ending, func(t *testing.T) {
				p := newProject(t)
				write := func(value string) string {
					return "con = " + library + ".connect('w.db')\ncon.execute('drop table if exists t')\n" +
						"con.execute('create table t as select " + value + " v')\n" + ending + ";"
				}
				p.notebook("n.ipynb", "import "+library, write("1"), library+".connect('w.db').execute('select v from t').fetchall()")
				p.run(0, "run", "n.ipynb")
				p.run(0, "kernel", "stop", "n.ipynb")
				p.run(0, "run", "n.ipynb", "c0", "c1")
				equal(t, p.statesOfCells(), "fresh fresh fresh")
				p.run(0, "edit", "n.ipynb", "c1", "--source", write("2"))
				p.run(0, "run", "n.ipynb", "c1")
				equal(t, p.statesOfCells(), "fresh fresh stale")
			})
		}
	}
}
