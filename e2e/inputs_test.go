package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// statesOfCells gives the verdicts on n.ipynb.
func (p *project) statesOfCells() string {
	return strings.Join(p.json(0, "read", "n.ipynb").at("cells").each("state"), " ")
}

func onlyWhereTraced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells which files are opened")
	}
}

func TestAFileThatWasNotReadDisturbsOnlyCellsWhoseReadsWereNotSeen(t *testing.T) {
	onlyWhereTraced(t)
	for portable, want := range map[string]string{"0": "fresh fresh fresh fresh", "1": "fresh unknown unknown fresh"} {
		p := newProject(t)
		p.setenv("NBKEEL_PORTABLE=" + portable)
		p.write("a.csv", "v\n1\n")
		p.notebook("n.ipynb", "import polars as pl", "df = pl.read_csv('a.csv')", "!cat a.csv | wc -l", "print(open('a.csv').read())")
		p.run(0, "run", "n.ipynb")
		p.write("mine.csv", "v\n2\n")
		equal(t, p.statesOfCells(), want)
		if portable == "1" {
			contains(t, p.run(0, "status", "n.ipynb").output(), "its reads were not all seen, and mine.csv has appeared since")
		}
	}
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
	p, elsewhere := newProject(t), newProject(t)
	elsewhere.write("data/t1.csv", "v\n1\n")
	p.notebook("n.ipynb", fmt.Sprintf("import polars as pl\nroot, n = %q, 1", elsewhere.path("data")), "print(pl.read_csv(f'{root}/t{n}.csv').rows())")
	p.run(0, "run", "n.ipynb")
	equal(t, p.statesOfCells(), "fresh fresh")
	elsewhere.write("data/t1.csv", "v\n20\n")
	equal(t, p.statesOfCells(), "fresh unknown")
}

func TestManyFilesMakeASmallStamp(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb",
		"import os\nos.makedirs('d', exist_ok=True)\nfor i in range(10_500):\n    open(f'd/{i}', 'w').close()",
		"print(sum(len(open(f'd/{i}').read()) for i in range(10_500)))")
	p.run(0, "run", "n.ipynb")
	equal(t, p.statesOfCells(), "fresh fresh")
	equal(t, len(p.read("n.ipynb")) < 4000, true)
	p.write("d/10400", "1")
	equal(t, p.statesOfCells(), "fresh unknown")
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
	for _, portable := range []string{"0", "1"} {
		p := newProject(t)
		p.python("-m", "bash_kernel.install", "--prefix", "prefix")
		p.setenv("JUPYTER_PATH="+p.path("prefix/share/jupyter"), "HOME="+p.home, "NBKEEL_PORTABLE="+portable)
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
	}
}
