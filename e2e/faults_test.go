//go:build unix

package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"
)

// These are the ways in which other notebook tools have let their users down.

func TestInsertsWithNoAnchorStandInOrder(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb")
	agent := p.connect()
	for _, source := range []string{"A", "B", "C"} {
		p.run(0, "insert", "a.ipynb", "--type", "code", "--source", source)
	}
	for _, source := range []string{"D", "E"} {
		agent.ok("notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "insert", "new_source": source})
	}
	equal(t, p.stored("a.ipynb").at("cells").each("source"), []string{"A", "B", "C", "D", "E"})
}

func TestReplaceKeepsTheTypeAndNeedsASource(t *testing.T) {
	p := newProject(t)
	p.notebookOf("a.ipynb", arguments{"cell_type": "markdown", "id": "intro", "metadata": arguments{}, "source": "old"})
	agent := p.connect()
	agent.ok("notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "replace", "cell_id": "intro", "new_source": "new"})
	agent.fails("notebook_edit", arguments{"path": "a.ipynb", "edit_mode": "replace", "cell_id": "intro"})
	p.run(2, "edit", "a.ipynb", "intro")
	p.stored("a.ipynb").is("cells.0.id", "intro").is("cells.0.cell_type", "markdown").is("cells.0.source", "new").is("cells.1", "")
}

func TestAwkwardSourceIsStoredExactly(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "above", "middle", "below")
	before := p.read("a.ipynb")
	const source = "s = \"a \\\"b\\\" \\n\"\r\n\tpath = 'C:\\new' # 🐍 é \u2028 </script> \x1b\n\n"
	p.run(0, "edit", "a.ipynb", "c1", "--source", source)
	p.stored("a.ipynb").is("cells.1.source", source)
	p.json(0, "read", "a.ipynb", "c1").is("cells.0.source", source)
	equal(t, strings.Replace(p.read("a.ipynb"), cellTexts(t, p.read("a.ipynb"))[1], cellTexts(t, before)[1], 1), before)
}

// budget is the default limit on a result, in bytes: 8,000 tokens of about 4.
const budget = 32_000

// noise returns a picture that does not compress, in base64.
func noise(t *testing.T, side int) string {
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	var file bytes.Buffer
	check(t, png.Encode(&file, picture))
	return base64.StdEncoding.EncodeToString(file.Bytes())
}

func cellShowing(id string, data arguments) arguments {
	return arguments{
		"cell_type": "code", "id": id, "metadata": arguments{}, "source": "show()", "execution_count": 1,
		"outputs": []any{arguments{"output_type": "display_data", "metadata": arguments{}, "data": data}},
	}
}

func TestHugePlotIsDescribedAndNotPrinted(t *testing.T) {
	p := newProject(t)
	p.notebookOf("a.ipynb", cellShowing("plot", arguments{"image/png": noise(t, 1000)}))
	for line, want := range map[string]string{
		"read a.ipynb": "→ picture", "read a.ipynb plot": "png 1000×1000", "read a.ipynb --full --json": "png 1000×1000",
	} {
		text := p.run(0, strings.Fields(line)...).output()
		if contains(t, text, want); len(text) > 1000 {
			t.Errorf("%q printed %d bytes", line, len(text))
		}
	}
}

func TestOutlineOfManyCellsIsPagedWithinTheBudget(t *testing.T) {
	p := newProject(t)
	sources := make([]string, 2000)
	for i := range sources {
		sources[i] = fmt.Sprintf("value_%d = compute()", i)
	}
	p.notebook("a.ipynb", sources...)
	var all string
	for page, more := 1, true; more; page++ {
		text := p.run(0, "read", "a.ipynb", "--page", fmt.Sprint(page)).output()
		if len(text) > budget {
			t.Errorf("page %d has %d bytes", page, len(text))
		}
		all, more = all+text, strings.Contains(text, fmt.Sprint("--page ", page+1))
	}
	equal(t, strings.Count(all, "compute()"), 2000)
	equal(t, strings.Count(p.run(0, "read", "a.ipynb", "--all").output(), "compute()"), 2000)
	equal(t, len(p.json(0, "read", "a.ipynb").at("cells").list()), 2000)
	p.run(2, "read", "a.ipynb", "--page", "999")
}

func TestProgressBarLeavesOneLine(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "for i in range(1000): print(f'\\rstep {i + 1}', end='', flush=True)\nprint()",
		"from tqdm import tqdm\nfor _ in tqdm(range(200), mininterval=0): pass")
	shown := p.run(0, "run", "a.ipynb").stdout.String()
	equal(t, []int{strings.Count(shown, "step"), strings.Count(shown, "/200"), strings.Count(shown, "\r")}, []int{1, 1, 0})
	equal(t, p.printed("a.ipynb", 0), "step 1000\n")
	equal(t, strings.Count(p.printed("a.ipynb", 1), "/200"), 1)
}

func TestToolCallPastTheLimitGivesAJobAndTheResultLater(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "limits.call_seconds = 0.3\n")
	p.notebook("a.ipynb", "print('so far', flush=True)\n"+hold("cell")+"print('the result')")
	agent := p.connect()
	job := jobIn(t, agent.ok("cells_run", arguments{"path": "a.ipynb"}).text)
	waitFor := func(text string) {
		eventually(t, "the job says "+text, func() bool { return strings.Contains(agent.ok("kernel_wait", arguments{"job": job}).text, text) })
	}
	waitFor("so far")
	p.release("cell")
	waitFor("the result")
	p.json(0, "wait", job).is("status", "ok")
	equal(t, p.printed("a.ipynb", 0), "so far\nthe result\n")
}

func TestTimeoutKeepsTheTextSoFar(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1", "print('so far')\n"+hold("never"), "x = 2")
	p.run(0, "run", "a.ipynb", "c0")
	contains(t, p.json(1, "run", "a.ipynb", "c1", "c2", "--timeout", "2").is("status", "timeout").text("cells.0.outputs.0.text"), "so far\n")
	contains(t, p.printed("a.ipynb", 1), "so far\n")
	equal(t, p.eval("a.ipynb", "print(x)"), "1")
}

func TestFloodOfFlushedPrintsIsKeptWhole(t *testing.T) {
	p := newProject(t)
	lines := 5000 // ipykernel takes about a millisecond for each
	if playsAll() {
		lines = 100_000
	}
	p.notebook("a.ipynb", fmt.Sprintf("for i in range(%d): print(i, flush=True)", lines))
	shown := p.run(0, "run", "a.ipynb").stdout.String()
	var want strings.Builder
	for i := range lines {
		fmt.Fprintln(&want, i)
	}
	if got := p.printed("a.ipynb", 0); got != want.String() || !strings.HasPrefix(shown, got) {
		t.Errorf("%d lines are stored and %d shown", strings.Count(got, "\n"), strings.Count(shown, "\n"))
	}
}

func TestKilledKernelNamesTheCellAndTheSignal(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print('earlier')", "import os; os.kill(os.getpid(), 9)", "print('later')")
	result := p.json(1, "run", "a.ipynb").is("status", "died")
	contains(t, result.text("error.message"), "cell 1 (c1)", "SIGKILL")
	equal(t, p.printed("a.ipynb", 0), "earlier\n")
	equal(t, p.eval("a.ipynb", "print('a new kernel')"), "a new kernel")
	contains(t, p.json(1, "verify", "a.ipynb").is("notebooks.0.verdict", "failed").text("notebooks.0.cells.1"), "SIGKILL")
}

func TestFailedShellCommandIsReportedBesideTheResult(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "!false", "%pip install --no-index ./no-such-folder", "!true")
	warnings := p.json(0, "run", "a.ipynb").text("warnings")
	contains(t, warnings, "cell 0 (c0)", "`false`", "cell 1 (c1)", "pip install")
	lacks(t, warnings, "cell 2")
	contains(t, p.run(0, "eval", "a.ipynb", "!exit 3").stderr.String(), "exit status 3")
	contains(t, p.connect().ok("kernel_eval", arguments{"path": "a.ipynb", "code": "!exit 4"}).text, "exit status 4")
}

func TestExitAboveOtherCellsIsIncomplete(t *testing.T) {
	for _, exit := range []string{"import sys; sys.exit(0)", "exit()", "import os; os._exit(0)"} {
		t.Run(exit, func(t *testing.T) {
			p := newProject(t)
			p.notebook("a.ipynb", exit, "print('never')")
			p.json(1, "verify", "a.ipynb", "--write").is("notebooks.0.verdict", "incomplete").is("notebooks.0.cells.1.verdict", "skipped")
			p.json(1, "run", "a.ipynb").is("ran", "c0")
		})
	}
}

func TestAnAddressIsNoise(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import os\nkept = [object() for _ in range(os.getpid() % 1000)]\nprint(object())\nobject()")
	p.run(0, "run", "a.ipynb")
	p.json(0, "verify", "a.ipynb").is("notebooks.0.verdict", "reproduced").is("notebooks.0.cells.0.verdict", "same")
}
