//go:build editors && unix

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// BenchmarkEditors prints the figures of docs/benchmarks.md. Times come from the page, whose clock is this machine's.
func BenchmarkEditors(b *testing.B) {
	b.Run("JupyterLab", func(b *testing.B) {
		p := labWithExtension(b, "lab-plain")
		p.chainOfCells("small.ipynb", 200)
		l := p.openTab("small.ipynb")
		l.lab.click("c1")
		l.measure(b, cellAt(0)+editorPart, ".nbkeel-bar")
		l.save()
		p.closeSessions()

		p.chainOfCells("large.ipynb", 1000)
		folder := filepath.Join(p.lab.prefix, "share/jupyter/labextensions/nbkeel")
		compareOpening(b, func(round int, extension bool) float64 {
			if !extension {
				p.launch(p.program("mv", folder, p.home)).wait(0)
				defer func() { p.launch(p.program("mv", filepath.Join(p.home, "nbkeel"), folder)).wait(0) }()
			}
			l.script("window.jupyterapp.shell.currentWidget?.dispose()") // or the page would ask before it is left
			l.do(chromedp.Navigate(fmt.Sprintf("%slab/workspaces/w%d%t?token=%s", p.lab.URL, round, extension, p.lab.token)))
			l.until("it has started", `!!document.querySelector(".jp-Launcher") && !document.getElementById("jupyterlab-splash")`)
			defer p.closeSessions()
			return l.timeUntil(all(cellAt(5)+editorPart, "v5 =")+".length", func() {
				l.script(fmt.Sprintf(`window.jupyterapp.commands.execute("docmanager:open", {path: %q})`, p.served("large.ipynb")))
			})
		})
	})
	b.Run("VSCode", func(b *testing.B) {
		p := projectIn(b, b.TempDir(), b.Cleanup)
		p.chainOfCells("small.ipynb", 200)
		p.chainOfCells("large.ipynb", 1000)
		v := p.startVSCode("bench", nil)
		v.open("small.ipynb")
		v.enter(1)
		v.measure(b, row(0)+".view-lines", ".statusbar")
		v.save()

		compareOpening(b, func(_ int, extension bool) float64 {
			_ = chromedp.Cancel(v.remote.(chromiumWindow).ctx)
			if extension {
				p.launch(p.program(p.code(), "--install-extension", filepath.Join(repo, "editors/vscode/dist/nbkeel.vsix"), "--force")).wait(0)
			} else {
				p.launch(p.program(p.code(), "--uninstall-extension", "nbkeel.nbkeel")).wait(0)
			}
			v = p.newWindow("bench", v.url)
			return v.timeUntil(all(row(3)+".view-lines", "v3 =")+".length", func() { v.click(".explorer-item", "large.ipynb") })
		})
	})
}

// chainOfCells writes and runs a notebook whose cells each print, and read the one above.
func (p *project) chainOfCells(name string, cells int) {
	sources := []string{"first = 100"}
	for i := 1; i < cells; i++ {
		sources = append(sources, fmt.Sprintf("v%d = v%d + 1\nprint(v%d)", i, i-1, i))
	}
	sources[1] = "v1 = 1"
	p.notebook(name, sources...)
	p.run(0, "run", name)
	p.run(0, "kernel", "stop", name)
}

// measure needs the cursor at the end of cell 1 of a chain.
func (v *window) measure(b *testing.B, firstCell, count string) {
	var edits, verdicts []float64
	for range 11 {
		verdicts = append(verdicts, v.timeUntil(all(count, "stale")+".length", func() { v.press("0") }))
		v.press(kb.Backspace)
		v.until("all is fresh", all(count, "stale")+".length == 0")
	}
	for i := range 11 {
		next := strconv.Itoa(101 + i)
		edits = append(edits, v.timeUntil(all(firstCell, next)+".length", func() {
			v.p.agent("claude").run(0, "edit", "small.ipynb", "0", "--old", strconv.Itoa(100+i), "--new", next)
		}))
	}
	b.ReportMetric(median(verdicts), "ms/verdict")
	b.ReportMetric(median(edits), "ms/edit")
}

// timeUntil gives the milliseconds from the start of an action to the first frame in which an expression holds.
func (v *window) timeUntil(expression string, action func()) float64 {
	time.Sleep(500 * time.Millisecond) // for what came before to end
	v.script(`window.seen = new Promise(done => { const look = () => (` + expression + `) ? done(Date.now()) : requestAnimationFrame(look); look() })`)
	began := time.Now()
	action()
	return float64(int64(v.eval("window.seen").number("")) - began.UnixMilli())
}

// compareOpening takes turns with and without the extension, and drops the first round.
func compareOpening(b *testing.B, open func(round int, extension bool) float64) {
	times := map[bool][]float64{}
	for round := range 6 {
		for _, extension := range []bool{false, true} {
			times[extension] = append(times[extension], open(round, extension))
		}
	}
	b.ReportMetric(median(times[false][1:]), "ms/open-without")
	b.ReportMetric(median(times[true][1:]), "ms/open-with")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
