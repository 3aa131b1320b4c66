//go:build unix

package e2e

import (
	"net/url"
	"strings"
	"testing"
)

func TestWebPageShowsItsQueueAndClearsIt(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", hold("first"), "open('ran', 'w').close()", "print('last')", hold("second")+"1 / 0")
	w := p.ui()
	w.openNotebook()
	w.press("jrjrjr")
	p.await("first")
	w.sees("#queue", "cell 1, cell 2")
	w.sees("#cell-c2 header", "queued")
	w.shots("notebook-queue")
	w.click("#interrupt")
	w.sees("#said", "Dropped from the queue: 2 runs")
	w.sees("#cell-c0 header", "KeyboardInterrupt")
	w.lacks("#queue, #interrupt, .queued")

	w.click("#cell-c3 [data-act=r]")
	w.click("#cell-c1 [data-act=r]")
	w.sees("#queue", "cell 1")
	p.release("second")
	w.sees("#task", "Dropped from the queue: 1 run")
	w.sees("#cell-c3 header", "failed")
	w.lacks("#cell-c3 .fresh, #counts .fresh")
	w.click("#cell-c2 [data-act=r]")
	w.sees("#cell-c2 .nb-outputs", "last")
	w.sees("#counts", "1 fresh")
	equal(t, p.exists("ran"), false)
}

func TestWebInterruptsAnothersRunWithThoseQueuedBehindIt(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", hold("theirs"), "open('ran', 'w').close()")
	server, _ := p.uiAPI()
	theirs := p.start("run", "a.ipynb", "c0")
	p.await("theirs")
	for range 2 {
		server.visitPage(303, "POST /nb/a.ipynb", url.Values{"do": {"run"}, "cell": {"c1"}})
	}
	server.visitPage(303, "POST /nb/a.ipynb", url.Values{"do": {"interrupt"}})
	theirs.wait(1)
	p.run(0, "eval", "a.ipynb", "1") // which would wait for them
	equal(t, p.exists("ran"), false)
}

func TestWebPageOffersToRunWhatACellNeeds(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 2", "other = 1", "print('total', rate * 21)")
	p.run(0, "run", "a.ipynb")
	p.run(0, "kernel", "stop", "a.ipynb")
	w := p.ui()
	w.openNotebook()
	refused := func() {
		w.click("#cell-c2 [data-act=r]")
		w.sees("#task", "it reads rate from cell 0")
		equal(t, p.printed("a.ipynb", 2), "total 42\n")
	}
	refused()
	w.shots("notebook-offer")
	w.press("g")
	w.sees("#task", "ran 2 cells")
	w.sees("#variables", "rate")
	w.click("#restart")
	w.sees("#task", "restarted")
	w.sees("#variables", "holds no variables")
	refused()
	w.click("#force")
	w.sees("#cell-c2 .nb-outputs", "NameError")
}

func TestWebHoldsBackACellOfAKernelThatIsNotTracked(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.write("nbkeel.toml", "track = false")
	p.notebook("a.ipynb", "rate = 2", "print(rate)")
	p.run(0, "run", "a.ipynb")
	p.run(0, "kernel", "restart", "a.ipynb")
	server, _ := p.uiAPI()
	run := func(cell, outcome string) {
		server.visitPage(303, "POST /nb/a.ipynb", url.Values{"do": {"run"}, "cell": {cell}})
		eventually(t, "the run has ended", func() bool { return strings.Contains(server.pageAt("/nb/a.ipynb"), `id="task"`) })
		contains(t, server.pageAt("/nb/a.ipynb"), outcome)
		equal(t, p.printed("a.ipynb", 1), "2\n")
	}
	run("c1", "Run what it needs first")
	run("c0", "ok: ran 1 cell")
	run("c1", "ok: ran 1 cell")
}

func TestWebPageTakesKeysThatComeAheadOfIt(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	w := p.ui()
	w.openNotebook()
	w.press("jr")
	for _, text := range []string{"y = x + 1", "z = y * 21\rprint(z)", "print('dusk')"} {
		w.press("b" + text)
		w.keys("Ctrl", "\r")
	}
	w.sees("#counts", "4 fresh")
	equal(t, p.sources("a.ipynb"), []string{"x = 1", "y = x + 1", "z = y * 21\nprint(z)", "print('dusk')"})
	equal(t, p.printed("a.ipynb", 2), "42\n")
}

func TestWebPageShowsAVerdictOnlyWhileItHolds(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("a.ipynb", hold("verify"))
	w := p.ui()
	w.openNotebook()
	w.press("v")
	p.await("verify")
	w.click("#interrupt")
	w.sees("#task", "interrupted")
	lacks(t, w.text("#notebook"), "fail", "incomplete")

	p.release("verify")
	w.click("#verify")
	w.sees("#task", "reproduced")
	w.sees("#cell-c0 header", "verify:")
	w.press("je# more")
	w.click("#save")
	w.sees("#task", "has changed since")
	lacks(t, w.text("#notebook"), "reproduced", "verify:")
}
