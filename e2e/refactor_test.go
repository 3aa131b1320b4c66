//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestRenameKeepsCellsFreshAndIsOneEdit(t *testing.T) {
	p := newProject(t)
	p.notebook("nb.ipynb", "rate = 2", "def cost(n):\n    return n * rate", "steps = [cost]", "print('rate', f'{rate}', steps[0](5))", "print(f'{rate=}')")
	p.run(0, "run", "nb.ipynb")
	before := p.read("nb.ipynb")
	contains(t, p.run(3, "rename", "nb.ipynb", "rate", "n").output(), "clashes with line 2 of cell 1")
	contains(t, p.run(3, "rename", "nb.ipynb", "rate", "print").output(), "clashes")
	p.run(2, "rename", "nb.ipynb", "rate", "2x")
	p.run(2, "rename", "nb.ipynb", "print", "show")
	p.json(0, "rename", "nb.ipynb", "rate", "price").is("stale", "c4")
	p.json(0, "status", "nb.ipynb").is("ghosts", "[]")
	p.run(0, "undo", "nb.ipynb")
	equal(t, p.read("nb.ipynb"), before)

	// The kernel's function, which looks for the old name, is not used again.
	p.run(0, "rename", "nb.ipynb", "rate", "price")
	p.run(0, "edit", "nb.ipynb", "3", "--old", "(5)", "--new", "(6)")
	p.run(0, "run", "nb.ipynb", "--stale")
	equal(t, states(p.json(0, "status", "nb.ipynb")), "fresh fresh fresh fresh fresh")
	p.run(0, "edit", "nb.ipynb", "0", "--old", "2", "--new", "3")
	p.run(0, "run", "nb.ipynb", "--stale")
	equal(t, p.printed("nb.ipynb", 3), "rate 3 18\n")

	p.run(0, "insert", "nb.ipynb", "--source", "print(price, eval('price + 1'))")
	p.run(0, "run", "nb.ipynb", "--stale")
	contains(t, p.run(0, "rename", "nb.ipynb", "price", "fee").output(), "though the name may be meant:\n  cell 5 (", "eval('price + 1')")
	p.json(0, "status", "nb.ipynb").is("cells.5.state", "stale")
}

func TestSplitJoinAndReplace(t *testing.T) {
	p := newProject(t)
	p.notebook("nb.ipynb", "a = [1]\nb = 2", "a[0] += b\nsum(a)", "print(a)\nprint(b)", "len(a)\nprint('a')")
	p.run(0, "run", "nb.ipynb")
	before := p.read("nb.ipynb")
	for _, edit := range [][]string{{"split", "c0", "--at", "2"}, {"split", "c1", "--at", "2"}, {"join", "c2"}, {"join", "c0", "c1"}} {
		p.json(0, append([]string{edit[0], "nb.ipynb"}, edit[1:]...)...).is("stale", "[]")
		p.json(0, "status", "nb.ipynb").is("ghosts", "[]")
		lacks(t, states(p.json(0, "status", "nb.ipynb")), "un")
		p.run(0, "undo", "nb.ipynb")
		equal(t, p.read("nb.ipynb"), before)
	}
	// Which piece printed what is not known; a value would come to be shown; and one would no longer be.
	for _, edit := range [][]string{{"split", "c2", "--at", "2"}, {"split", "c3", "--at", "2"}, {"join", "c1", "c2"}} {
		contains(t, p.run(0, append([]string{edit[0], "nb.ipynb"}, edit[1:]...)...).output(), "now stale")
		p.run(0, "undo", "nb.ipynb")
	}
	p.run(2, "split", "nb.ipynb", "c0", "--at", "1")
	p.run(2, "split", "nb.ipynb", "c0", "--at", "3")
	p.run(2, "join", "nb.ipynb", "c0", "c2")
	p.run(2, "replace", "nb.ipynb", "absent", "x")
	equal(t, p.read("nb.ipynb"), before)

	p.run(0, "edit", "nb.ipynb", "c2", "--old", "print", "--new", "display", "--all")
	p.run(0, "replace", "nb.ipynb", "(a)", "(a[:1])")
	equal(t, p.json(0, "read", "nb.ipynb", "1-3").at("cells").each("source"),
		[]string{"a[0] += b\nsum(a[:1])", "display(a[:1])\ndisplay(b)", "len(a[:1])\nprint('a')"})

	picture := func(data string) map[string]any { return map[string]any{"p.png": map[string]any{"image/png": data}} }
	p.notebookOf("text.ipynb",
		map[string]any{"cell_type": "markdown", "id": "a", "metadata": map[string]any{}, "source": "# Title"},
		map[string]any{"cell_type": "markdown", "id": "b", "metadata": map[string]any{"tags": []string{"t"}, "own": 7},
			"source": "![](attachment:p.png)", "attachments": picture("AAAA")})
	p.run(0, "join", "text.ipynb", "a")
	p.run(0, "split", "text.ipynb", "a", "--at", "3")
	contains(t, p.stored("text.ipynb").text("cells.1"), "AAAA", `"tags":["t"]`, "attachment:p.png")
	p.stored("text.ipynb").is("cells.0.metadata.own", "7")
	p.run(0, "edit", "text.ipynb", "a", "--tag", "remove-cell")
	contains(t, p.run(3, "join", "text.ipynb", "a").output(), "has the tag remove-cell")
}

func TestRefactoringThatMayChangeAResultIsNotFresh(t *testing.T) {
	p := newProject(t)
	p.notebook("nb.ipynb",
		"t = 1\ny = t + 1\ndel t",
		"def load(n):\n    global z\n    z = n\ndef spread(): pass", "a = load(1)\nw = z + 1",
		"import functools\nnamed = functools.wraps(spread)(lambda: 0)", "sum = sum([y])",
		"from IPython.display import clear_output\nprint('a')", "clear_output()\nprint('b')")
	p.run(0, "run", "nb.ipynb")
	for _, edit := range [][]string{{"split", "c0", "--at", "2"}, {"split", "c2", "--at", "2"}, {"rename", "spread", "width"}, {"join", "c5"}} {
		contains(t, p.run(0, append([]string{edit[0], "nb.ipynb"}, edit[1:]...)...).output(), "now stale")
		p.run(0, "undo", "nb.ipynb")
	}
	contains(t, p.run(3, "rename", "nb.ipynb", "sum", "total").output(), "line 1 of cell 4 (c4) may use another `sum`")
	p.json(0, "rename", "nb.ipynb", "load", "fetch").is("stale", "[]")
}

// After any refactoring and any edit, what is called fresh is what a clean run gives, and one update repairs the rest.
func TestRefactoringNeverMisleads(t *testing.T) {
	t.Parallel()
	first := commitNumber() % 12
	for seed := range 12 {
		if seed != first && !playsAll() {
			continue
		}
		t.Run(strconv.Itoa(seed), func(t *testing.T) { refactorAtRandom(newProject(t), rand.New(rand.NewPCG(uint64(seed), 1))) })
	}
}

func refactorAtRandom(p *project, random *rand.Rand) {
	names := []string{"a", "b", "c"}
	sources := []string{"import random\nrandom.seed(1)\nk = 1\na, b = [k], [2]\nc = a\nf = lambda: sum(a)"}
	for range 7 {
		var lines []string
		for range 1 + random.IntN(3) {
			line := []string{
				"X = Y", "X = Y + [k]", "X.append(len(Y))", "X[0] += 1", "X[0] = f()", "f = lambda: sum(X)", "print(X)", "print(f())", "X",
				"X = [random.randrange(99)]", "k = len(X)", "tmp = X[0]\nY[0] = tmp\ndel tmp",
			}[random.IntN(12)]
			lines = append(lines, strings.NewReplacer("X", names[random.IntN(3)], "Y", names[random.IntN(3)]).Replace(line))
		}
		sources = append(sources, strings.Join(lines, "\n"))
	}
	p.notebook("nb.ipynb", append(sources, "print(a)", "print(b)", "print(c, f())")...)
	p.run(0, "run", "nb.ipynb")
	agrees := func() {
		verify := p.start("verify", "nb.ipynb", "--cold", "--json")
		verify.status()
		clean := verify.json().at("notebooks.0.cells").each("verdict")
		for i, state := range p.json(0, "status", "nb.ipynb").at("cells").each("state") {
			if state == "fresh" && clean[i] != "same" {
				p.t.Fatalf("cell %d is called fresh:\n%s", i, p.run(0, "read", "nb.ipynb", "--full").output())
			}
		}
	}
	for round := range 3 {
		for step := range 4 {
			cell, which := strconv.Itoa(random.IntN(7)), random.IntN(3)
			edit := [][]string{{"split", "nb.ipynb", cell, "--at", strconv.Itoa(2 + random.IntN(2))}, {"join", "nb.ipynb", cell}}[random.IntN(2)]
			if random.IntN(3) == 0 {
				edit = []string{"rename", "nb.ipynb", names[which], fmt.Sprint("v", round, step)}
				names[which] = edit[3]
			}
			p.t.Log(edit, p.start(edit...).status())
		}
		agrees()
		old := []string{"k = 1", "seed(1", "[2"}[round]
		p.run(0, "replace", "nb.ipynb", old, old+"7")
		agrees()
		p.run(0, "run", "nb.ipynb", "--stale", "--yes")
		lacks(p.t, states(p.json(0, "status", "nb.ipynb")), "stale")
		p.run(0, "verify", "nb.ipynb", "--cold")
	}
}

func TestJoinDoubtsCodeThatMayClearTheOutputs(t *testing.T) {
	p := newProject(t)
	p.write("lib.py", "from IPython.display import clear_output\ndef show():\n    clear_output()\n    print('b')\n")
	p.notebook("nb.ipynb", "import lib", "print('a')", "print(len('ab'))", "lib.show()")
	p.run(0, "run", "nb.ipynb")
	p.json(0, "join", "nb.ipynb", "c1").is("stale", "[]")
	p.json(0, "join", "nb.ipynb", "c1").is("stale", "c1")
}
