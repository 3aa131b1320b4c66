//go:build unix

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func playsAll() bool { return os.Getenv("NBKEEL_THOROUGH") != "" }

// score runs the scorer, which compares nbkeel's verdicts with clean runs by nbclient.
func (p *project) score(args ...string) string {
	p.withStore().setenv("NBKEEL="+binary, "PATH="+filepath.Dir(python)+string(os.PathListSeparator)+os.Getenv("PATH"))
	cmd := p.program(python, append([]string{filepath.Join(repo, "e2e/testdata/state/score.py")}, args...)...)
	output, err := cmd.Output()
	if err != nil {
		p.t.Errorf("the scorer: %v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

// commitNumber changes with the commit, so that the shares which the quick suite plays come round in turn.
var commitNumber = sync.OnceValue(func() int {
	head, _ := exec.Command("git", "-C", repo, "rev-parse", "HEAD").Output()
	return int(crc32.ChecksumIEEE(head) >> 8)
})

// costly marks a test of many seconds. The quick suite plays one in three of those.
func costly(t *testing.T) {
	if !playsAll() && os.Getenv("NBKEEL_RACE") == "" && (int(crc32.ChecksumIEEE([]byte(t.Name()))>>8)+commitNumber())%3 != 0 {
		t.Skip("it is not in this commit's share: set NBKEEL_THOROUGH")
	}
}

// inBothModes runs a test with the system's help and with NBKEEL_PORTABLE. The quick suite plays one of the two.
func inBothModes(t *testing.T, name string, test func(p *project, portable bool)) {
	for mode, portable := range map[string]bool{"traced": false, "portable": true} {
		if !playsAll() && portable != (crc32.ChecksumIEEE(fmt.Append(nil, name, commitNumber()))%2 == 0) {
			continue
		}
		t.Run(name+"/"+mode, func(t *testing.T) {
			p := newProject(t)
			if portable {
				p.setenv("NBKEEL_PORTABLE=1")
			}
			test(p, portable)
		})
	}
}

// A scenario takes two kernels, so the quick suite plays one in twenty. The portable path may raise false alarms.
func TestStateScenarios(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(filepath.Join(repo, "e2e/testdata/state/*.toml"))
	for _, file := range files {
		part, floor := "0/1", "0.75"
		if !playsAll() {
			part, floor = fmt.Sprint(commitNumber()%20, "/20"), "0"
		}
		inBothModes(t, filepath.Base(file), func(p *project, portable bool) {
			_, err := os.Stat(file) // for go test's cache
			check(p.t, err)
			report := p.score(file, "--part", part, "--floor", floor)
			if p.t.Log(report); !portable && strings.Contains(report, "\n") {
				p.t.Error("every line but the last is a fault")
			}
		})
	}
}

// By hand, for longer: score.py --generate 500 --seed 1000
func TestStateOfComposedNotebooks(t *testing.T) {
	t.Parallel()
	const all, share = 40, 2
	seed, count := 0, all
	if !playsAll() {
		seed, count = commitNumber()%(all/share)*share, share
	}
	inBothModes(t, "seeds", func(p *project, _ bool) {
		p.t.Log(p.score("--generate", fmt.Sprint(count), "--seed", fmt.Sprint(seed), "--floor", "0"))
	})
}

func TestStateOfRealNotebooks(t *testing.T) {
	corpus := os.Getenv("NBKEEL_CORPUS")
	if corpus == "" {
		t.Skip("needs NBKEEL_CORPUS")
	}
	var share []string
	if !playsAll() {
		share = []string{"--part", fmt.Sprint(commitNumber()%14, "/14"), "--floor", "0"}
	}
	t.Log(newProject(t).score(append([]string{filepath.Join(corpus, "runnable")}, share...)...))
}

// The cells of generated notebooks. X and Y stand for numbers, A and B for lists, and N for a digit.
var (
	opening = []string{
		"import os, random\nrandom.seed(1)\nx, y = 1, 2",
		"from pathlib import Path\nPath('t').write_text('0')\na = [1]\nb = [2]\nd = {'k': [0]}",
		"def f():\n    return x\nclass C:\n    n = 0\no = C()\nit = iter(range(99))",
	}
	statements = []string{
		"X = N", "X = Y + N", "X += N", "X = len(A)", "X = f()", "X = max(X, N)", "X, Y = Y, X",
		"A = [N]", "A = B", "A = list(B)", "A = A + [X]", "A.append(X)", "A[0] = N", "A.sort()",
		"d['k'] = A", "d['k'].append(N)", "A = d['k']", "d = {'k': A}",
		"if X > N:\n    Y = N", "if X > N:\n    A.append(N)", "for i in range(X % 3):\n    Y = i",
		"def f():\n    return X + N", "def f():\n    A.append(N)\n    return len(A)", "def f():\n    global X\n    X += 1\n    return X",
		"o.n = X", "C.n = N", "o = C()", "X = next(it)", "random.seed(N)", "X = random.randrange(9)",
		"os.environ['V'] = 'N'", "print(os.environ.get('V'))",
		"def f(seen=A):\n    return len(seen)", "f = lambda: X", "o.n = A", "A = [r for r in B if r != X] or [N]", "d = dict(d)", "del X\nX = N",
		"it = (r * X for r in range(99))", "for i in B[1:]:\n    X = i", "if X > N:\n    A = B", "if X > N:\n    f()", "class C:\n    n = X",
		"Path('t').write_text(str(X))", "X = len(Path('t').read_text())", "print(Path('t').read_text())", "with open('t', 'a') as log:\n    log.write('N')",
		"print(X)", "print(A)", "print(x, y)", "print(a, b)", "print(d)", "print(f())", "print(o.n)",
	}
)

// cleanRun is the oracle: plain Python, with none of nbkeel's code.
const cleanRun = `
import contextlib, io, json, os, sys
os.chdir(sys.argv[2])
names, printed = {}, []
for source in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        exec(source, names)
    printed.append(text.getvalue())
print(json.dumps(printed))`

// A game is a generated notebook, and what has been done to it.
type game struct {
	*project
	*rand.Rand
	moves []string
}

func (g *game) source() string {
	var lines []string
	for range 1 + g.IntN(2) {
		pick := func(names ...string) string { return names[g.IntN(len(names))] }
		lines = append(lines, strings.NewReplacer("X", pick("x", "y"), "Y", pick("x", "y"), "A", pick("a", "b"), "B", pick("a", "b"),
			"N", pick("1", "2", "3")).Replace(pick(statements...)))
	}
	return strings.Join(lines, "\n")
}

func (g *game) do(args ...string) {
	g.moves = append(g.moves, fmt.Sprintf("%q", args))
	if r := g.start(args...); r.status() > 1 { // 1 is a cell's error, as after a restart
		g.t.Fatalf("%s\n%s", strings.Join(g.moves, "\n"), r.output())
	}
}

// move leaves the opening in its place, so that a clean run never fails.
func (g *game) move() {
	count := len(g.stored("n.ipynb").at("cells").list())
	from := func(first int) string { return fmt.Sprint("index:", first+g.IntN(count-first)) }
	switch cell, n := from(len(opening)), g.IntN(20); {
	case n < 5:
		if g.do("edit", "n.ipynb", cell, "--source", g.source()); n < 3 {
			g.do("run", "n.ipynb", cell, "--force")
		}
	case n < 7:
		g.do("insert", "n.ipynb", "--type", "code", "--after", cell, "--source", g.source())
	case n < 9 && count > len(opening)+2:
		g.do("delete", "n.ipynb", cell)
	case n < 11:
		if anchor := from(len(opening) - 1); anchor != cell {
			g.do("move", "n.ipynb", cell, "--after", anchor)
		}
	case n < 13:
		g.do("eval", "n.ipynb", g.source())
	case n < 14:
		g.do("kernel", "restart", "n.ipynb")
		g.do("run", "n.ipynb", "c0", "c1", "c2", "--force")
	default:
		g.do("run", "n.ipynb", from(0), "--force")
	}
}

// judge fails if a wrong output is called fresh, or with allFresh if any cell is not.
func (g *game) judge(allFresh bool) {
	cells := g.stored("n.ipynb").at("cells")
	sources, _ := json.Marshal(cells.each("source"))
	clean := g.launch(g.program(python, "-S", "-c", cleanRun, string(sources), g.t.TempDir())).wait(0).json().each("")
	states := g.start("status", "n.ipynb", "--json")
	states.status()
	for i, cell := range cells.list() {
		outputs, fresh := cell.at("outputs"), states.json().text(fmt.Sprintf("cells.%d.state", i)) == "fresh"
		stored := strings.Join(slices.Concat(outputs.each("text"), outputs.each("ename")), "")
		if fresh && stored != clean[i] || allFresh && !fresh {
			g.t.Fatalf("cell %d (fresh: %v) has %q, and a clean run gives %q, after\n%s\nin %s\n%s", i, fresh, stored, clean[i],
				strings.Join(g.moves, "\n"), sources, states.json().text(fmt.Sprintf("cells.%d.reasons", i)))
		}
	}
}

func (g *game) stamps() []string { return g.stored("n.ipynb").at("cells").each("metadata.nbkeel") }

func (g *game) play() {
	sources := slices.Clone(opening)
	for range 6 {
		sources = append(sources, g.source())
	}
	sources = append(sources, "print(x, y)", "print(a, b, d, o.n)")
	g.notebook("n.ipynb", sources...)
	g.moves = []string{fmt.Sprintf("%q", sources)}
	g.do("run", "n.ipynb")
	g.judge(true)
	for range 3 {
		for range 4 {
			g.move()
			g.judge(false)
		}
		g.do("run", "n.ipynb", "--stale", "--yes")
		g.judge(true)
	}
}

// NBKEEL_GAMES sets the number of seeds.
func TestRandomEditsAgainstACleanRun(t *testing.T) {
	t.Parallel()
	games, err := strconv.Atoi(cmp.Or(os.Getenv("NBKEEL_GAMES"), "6"))
	check(t, err)
	for seed := range games {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			(&game{project: newProject(t), Rand: rand.New(rand.NewPCG(uint64(seed), 0))}).play()
		})
	}
}

func TestRunningAgainChangesNoStamp(t *testing.T) {
	g := &game{project: newProject(t), Rand: rand.New(rand.NewPCG(1, 1))}
	sources := slices.Clone(opening)
	for range 40 {
		sources = append(sources, strings.ReplaceAll(g.source(), "os.environ.get('V')", "")) // a second run would find it set
	}
	g.notebook("n.ipynb", sources...)
	g.do("run", "n.ipynb")
	first := g.stamps()
	g.do("run", "n.ipynb")
	equal(t, g.stamps(), first)
	g.do("kernel", "restart", "n.ipynb")
	g.do("run", "n.ipynb")
	equal(t, g.stamps(), first)
	g.judge(true)
}

func TestFailedCommandWhoseOutputIsKept(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", "x = !echo said; exit 3\nprint(x)")
	contains(t, p.run(0, "run", "n.ipynb").output(), "['said']", "status 3")
}
