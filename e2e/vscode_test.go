//go:build editors && unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestVSCodeSharesVerdictsEditsAndTheKernel(t *testing.T) {
	p := newProject(t)
	claude := p.agent("claude")
	p.notebook("sales.ipynb", "rate = 0.20", "prices = [10, 20]", "total = sum(prices) * (1 + rate)\nprint('total', total)")
	v := p.startVSCode("vscode", nil)
	v.open("sales.ipynb")
	v.states("unrun unrun unrun")

	v.click(".notebook-toolbar-left .action-item", "Run All")
	v.output("total 36.0")
	v.states("fresh fresh fresh")
	contains(t, claude.run(0, "eval", "sales.ipynb", "total + 1").output(), "37.0")

	// The state follows unsaved typing, and the agent reads that.
	v.enter(1)
	v.press(" + [30]")
	v.states("fresh stale stale")
	v.typed("sales.ipynb", "[10, 20] + [30]")
	lacks(t, p.read("sales.ipynb"), "[30]")
	v.press(kb.ArrowLeft+kb.ArrowLeft+kb.ArrowLeft+kb.ArrowLeft, kb.ModifierShift)
	eventually(t, "the agent sees the selection", func() bool {
		return strings.Contains(claude.run(0, "open").output(), `is in cell 1 (c1), and has selected "[30]"`)
	})
	v.click(row(2)+".cell-status-item", "stale")
	v.shows(".focused"+row(1), "prices")

	// An edit that keeps the file's size outlives the person's save.
	claude.run(0, "edit", "sales.ipynb", "0", "--old", "0.20", "--new", "0.30")
	v.shows(row(0)+".view-lines", "rate = 0.30")
	v.shows(row(0)+".cell-status-item", "edited by claude")
	v.states("stale stale stale")
	v.screenshot("stale")
	v.save()
	contains(t, p.read("sales.ipynb"), "rate = 0.30", "[10, 20] + [30]")

	claude.run(0, "run", "sales.ipynb", "--stale")
	v.output("total 78.0")
	v.states("fresh fresh fresh")
	v.saved()
	equal(t, p.printed("sales.ipynb", 2), "total 78.0\n")
	v.quiet()

	v.command("nbkeel: Undo the Last Run")
	v.output("total 36.0")
	v.states("stale stale stale")
	contains(t, claude.run(0, "eval", "sales.ipynb", "total").output(), "36.0")
	v.click(".statusbar-item", "run 3 cells")
	v.states("fresh fresh fresh")
	v.click(".pane-header", "KERNEL VARIABLES")
	v.shows(".customview-tree .monaco-list-row", "float = 78.0")

	// The guard asks, in a dialog.
	v.enter(0)
	v.press("5")
	v.typed("sales.ipynb", "0.305")
	claude.run(0, "eval", "sales.ipynb", "rate = 9")
	v.run(2)
	v.shows(".monaco-dialog-box", "`rate`")
	v.screenshot("guard")
	v.click(".monaco-dialog-box .monaco-button", "Run what it needs")
	v.output("total 78.3")
	v.states("fresh fresh fresh")
	v.command("nbkeel: Verify in a Clean Kernel")
	v.shows(".notification-toast", "reproduced")

	// Outputs stream, and an interrupt drops the queue.
	v.command("Notifications: Clear All Notifications")
	claude.run(0, "insert", "sales.ipynb", "--type", "code", "--source", "print('half', 'way', flush=True)\n"+hold("slow"))
	claude.run(0, "insert", "sales.ipynb", "--type", "code", "--source", "open('ran', 'w').close()")
	v.run(3)
	p.await("slow")
	v.output("half way")
	v.run(4)
	v.shows(row(4)+".cell-status-item", "queued")
	v.click(".notebook-toolbar-left .action-item", "Interrupt")
	v.output("KeyboardInterrupt")
	v.until("the queue is empty", all(".cell-status-item", "queued")+".length == 0")
	equal(t, p.exists("ran"), false)
}

func TestVSCodeRunsWhatIsAskedForAfterAnInterruptOrAnError(t *testing.T) {
	p := newProject(t)
	p.notebook("queue.ipynb", "open('ran', 'w').close()",
		"display({'application/x-large+json': list(range(200_000)), 'text/plain': 'slow to save'}, raw=True)\n"+hold("failing")+"1 / 0",
		"import signal\nsignal.signal(signal.SIGINT, lambda *_: open('heard.reached', 'w').close())\n"+hold("slow")+"raise KeyboardInterrupt")
	v := p.startVSCode("queue", nil)
	v.open("queue.ipynb")

	v.run(2)
	p.await("slow")
	v.click(".notebook-toolbar-left .action-item", "Interrupt")
	p.await("heard")
	v.run(0)
	v.shows(row(0)+".cell-status-item", "queued")
	p.release("slow")
	eventually(t, "the cell has run after the interrupt", func() bool { return p.exists("ran") })

	check(t, os.Remove(p.path("ran")))
	v.run(1)
	p.await("failing")
	v.script(fmt.Sprintf(`new MutationObserver((_, observer) => {
		if (!document.querySelector(%q)) return
		observer.disconnect()
		document.querySelector(%q).click()
	}).observe(document.body, {subtree: true, childList: true})`, row(1)+".codicon-notebook-state-error", row(0)+".run-button-container .action-label"))
	p.release("failing")
	eventually(t, "the cell has run after the error", func() bool { return p.exists("ran") })
}

func TestVSCodeLosesNothingToARaceARevertOrACrash(t *testing.T) {
	p := newProject(t)
	claude := p.agent("claude")
	p.notebook("race.ipynb", "n = 0\n# ", "print('n is', n)")
	v := p.startVSCode("race", map[string]any{"workbench.colorTheme": "Default Dark Modern"})
	v.open("race.ipynb")

	// No kernel is picked, so outputs come in cells that are made anew.
	claude.run(0, "run", "race.ipynb")
	v.output("n is 0")
	v.states("fresh fresh")

	v.enter(0)
	typed := ""
	for i := range 12 {
		edit := claude.start("edit", "race.ipynb", "0", "--old", fmt.Sprint("n = ", i), "--new", fmt.Sprint("n = ", i+1))
		for range 5 {
			key := string(rune('a' + len(typed)%26))
			v.press(key)
			typed += key
		}
		edit.wait(0)
	}
	v.press("!") // so that there is something to save
	v.save()
	equal(t, strings.Join(p.stored("race.ipynb").at("cells.0.source").each(""), ""), "n = 12\n# "+typed+"!")
	p.json(0, "status", "race.ipynb").is("cells.0.state", "stale")
	v.quiet()

	// A revert drops an agent's unsaved edit, which can be had back.
	v.enter(0)
	v.press(kb.Home, kb.ModifierCtrl)
	v.press("unsaved = ")
	v.typed("race.ipynb", "unsaved = n")
	claude.run(0, "insert", "race.ipynb", "--type", "code", "--source", "kept = True")
	v.shows(row(2)+".view-lines", "kept = True")
	v.command("File: Revert File")
	v.saved()
	contains(t, claude.run(0, "read", "race.ipynb").output(), "nbkeel recover")
	claude.run(0, "recover", "race.ipynb")
	v.shows(row(2)+".view-lines", "kept = True")
	contains(t, p.read("race.ipynb"), "kept = True")

	// What another program has just written is not undone by the editor's older copy.
	p.write("race.ipynb", strings.Replace(p.read("race.ipynb"), "kept = True", "kept = 'outside'", 1))
	claude.run(0, "edit", "race.ipynb", "0", "--old", "n = 12", "--new", "n = 13")
	v.shows(row(0)+".view-lines", "n = 13")
	v.shows(row(2)+".view-lines", "outside")
	contains(t, p.read("race.ipynb"), "n = 13", "outside")

	p.write("race.ipynb", strings.Replace(p.read("race.ipynb"), `"language_info"`, `"authors": ["from outside"], "language_info"`, 1))
	claude.run(0, "edit", "race.ipynb", "2", "--old", "kept", "--new", "still")
	contains(t, p.read("race.ipynb"), "still = ", "from outside")

	// Moves, changes of type and deletions.
	claude.run(0, "move", "race.ipynb", "2", "--before", "0")
	v.shows(row(0)+".view-lines", "outside")
	p.run(0, "delete", "race.ipynb", "0")
	v.shows(row(0)+".view-lines", "n = 13")
	equal(t, len(p.stored("race.ipynb").at("cells").list()), 2)

	// A second window's unsaved text is the truth, and the first says so.
	other := p.newWindow("race-other", v.url)
	other.open("race.ipynb")
	other.enter(1)
	other.press(" # elsewhere")
	v.shows(".statusbar-item", "no verdicts")
	v.typed("race.ipynb", "elsewhere")
	other.command("File: Revert File")
	other.saved()

	// With the program killed, the file is the truth again.
	for _, pid := range p.editorProcesses() {
		check(t, syscall.Kill(pid, syscall.SIGKILL))
		gone(t, pid)
	}
	v.shows(".notification-toast", "nbkeel has stopped")
	claude.run(0, "edit", "race.ipynb", "c0", "--old", "n = 13", "--new", "n = 14")
	contains(t, p.read("race.ipynb"), "n = 14")
	v.click(".notification-toast .monaco-button", "Start It Again")
	v.shows(row(0)+".view-lines", "n = 14")
	v.states("stale stale")
}

func TestVSCodeLeavesUnsavedWhatIsTypedWhileAnEditIsOnItsWay(t *testing.T) {
	p := newProject(t)
	p.notebook("keys.ipynb", "n = 0 # ", "m = 0 # ")
	v := p.startVSCode("keys", nil)
	v.open("keys.ipynb")

	// In the edit's own cell, where VS Code refuses its first try, and then in another.
	for i, word := range []string{"same", "other"} {
		v.enter(i)
		// The window is busy while the extension sends it the edit, and takes the typing first.
		v.script(fmt.Sprintf(`setTimeout(() => {
			for (const end = Date.now() + 1500; Date.now() < end; );
			document.execCommand("insertText", false, %q);
		})`, word))
		p.agent("claude").run(0, "edit", "keys.ipynb", "0", "--old", fmt.Sprint("n = ", i), "--new", fmt.Sprint("n = ", i+1))
		v.typed("keys.ipynb", "# "+word)
		lacks(t, p.read("keys.ipynb"), word)
		v.save()
		contains(t, p.read("keys.ipynb"), word, fmt.Sprint("n = ", i+1))
	}
}

func (p *project) editorProcesses() (pids []int) {
	sockets, _ := filepath.Glob(filepath.Join(p.home, "run", "editor.*"))
	for _, socket := range sockets {
		pid, err := strconv.Atoi(filepath.Ext(socket)[1:])
		check(p.t, err)
		pids = append(pids, pid)
	}
	return pids
}

func TestVSCodeKeepsRichOutputsAndShowsFindingsAndApprovals(t *testing.T) {
	p := newProject(t)
	claude := p.agent("claude")
	p.write("nbkeel.toml", "[[rules]]\neffect = \"write\"\ndecision = \"ask\"\n")
	p.notebook("rich.ipynb", `import sys, matplotlib.pyplot as plt, pandas as pd
from IPython.display import SVG
plt.figure(figsize=(2, 1)).gca().plot([1, 2]); plt.show()
display({'application/json': [2.0, 'é😀'], 'application/vnd.plotly.v1+json': {'data': [], 'x': 1e21}, 'text/plain': 'json'}, raw=True)
display(SVG('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'))
print('1\r2', file=sys.stderr)
pd.DataFrame({'region': ['no' + 'rth']})`, "print(missing)")
	v := p.startVSCode("rich", nil)
	v.open("rich.ipynb")
	v.until("check's finding is underlined", `!!document.querySelector('`+row(1)+`.squiggly-warning')`)
	v.click(".notebook-toolbar-left .action-item", "Run All")
	v.output("north")
	v.output("NameError")
	v.states("fresh failed")
	v.shows(".statusbar-item", "2 fresh, 1 error")
	v.saved()
	v.screenshot("outputs")
	p.json(0, "status", "rich.ipynb").is("cells.0.state", "fresh").is("cells.1.error", "NameError")
	p.launch(p.program(python, "-c", "import nbformat; nbformat.validate(nbformat.read('rich.ipynb', 4))")).wait(0)

	edit := []string{"edit", "rich.ipynb", "1", "--old", "missing", "--new", "'fou' + 'nd'"}
	claude.run(4, edit...)
	v.click(".notification-toast .monaco-button", "Review")
	v.shows(".monaco-dialog-box", "+print('fou' + 'nd')")
	v.screenshot("approval")
	v.click(".monaco-dialog-box .monaco-button", "Allow")
	eventually(t, "it is answered", func() bool { return len(p.json(0, "approvals", "list").at("approvals").list()) == 0 })
	claude.run(0, edit...)
	v.states("fresh stale")
	contains(t, p.read("rich.ipynb"), "'fou' + 'nd'")
}

func TestVSCodeAnswersInputAndDrawsChartsAndWidgets(t *testing.T) {
	p := newProject(t)
	p.store("API_KEY", "correct-horse-battery", 0)
	p.notebook("draw.ipynb", "print('hello', input('Who? '), len('${credentials.API_KEY}'))",
		"import ipywidgets\nfrom tqdm.auto import tqdm\nslider = ipywidgets.IntSlider(description='level')\ndisplay(slider)\n"+
			"for i in tqdm(range(2), mininterval=0):\n    if i == 1: exec("+strconv.Quote(hold("half"))+")\nslider.value = 70 + 7",
		"import altair as alt, plotly.graph_objects as go\nalt.renderers.enable('mimetype')\n"+
			"go.Figure(go.Bar(x=['a'], y=[2]), dict(title='By ' + 'Plotly', height=200)).show(renderer='plotly_mimetype')\n"+
			"alt.Chart(alt.Data(values=[{'v': 1}]), title='By ' + 'Vega').mark_bar().encode(x='v:Q')")
	v := p.startVSCode("draw", nil)
	v.open("draw.ipynb")

	v.run(0)
	v.shows(".quick-input-widget", "Who?")
	v.click(".notebook-toolbar-left .action-item", "Interrupt")
	v.output("KeyboardInterrupt")
	v.until("the question has gone", `!document.querySelector(".quick-input-widget").offsetParent`)
	v.run(0)
	v.until("the question has the keyboard", `!!document.activeElement.closest(".quick-input-widget")`)
	v.press("Ada" + kb.Enter)
	v.output("hello Ada 21")

	v.run(1)
	v.output("1/2")
	p.release("half")
	v.output("2/2")
	v.output("level 77")
	v.run(2)
	v.output("By Plotly")
	v.output("By Vega")
	v.states("unknown fresh fresh")
	v.screenshot("charts")

	v.command("nbkeel: Restart the Kernel")
	v.shows(".notification-toast", "kernel")
	contains(t, p.run(1, "eval", "draw.ipynb", "slider").output(), "NameError")
	v.command("nbkeel: Restart with Another Interpreter")
	v.shows(".quick-input-widget", "The path of a Python")
	v.press(filepath.Join(repo, ".tools/lab-plain") + kb.Enter)
	eventually(t, "the kernel is the other one", func() bool { return strings.Contains(p.run(0, "kernel", "list").output(), "lab-plain") })
}

func TestVSCodeStartsNothingInAWorkspaceThatIsNotTrusted(t *testing.T) {
	p := newProject(t)
	p.notebook("plain.ipynb", "x = 1")
	v := p.startVSCode("untrusted", map[string]any{"security.workspace.trust.enabled": true, "security.workspace.trust.startupPrompt": "never"})
	v.shows(".statusbar-item", "Restricted Mode")
	v.click(".explorer-item", "plain.ipynb")
	v.enter(0)
	v.press("2")
	v.save()
	equal(t, len(p.editorProcesses()), 0)
}

func TestVSCodeTakesAnUpgradeAndKeepsToAPairedScript(t *testing.T) {
	p := newProject(t)
	p.write("old.ipynb", `{"cells": [{"cell_type": "code", "source": "x = 1", "metadata": {}, "outputs": [], "execution_count": null}],
		"metadata": {"jupytext": {"formats": "ipynb,py:percent"}}, "nbformat": 4, "nbformat_minor": 2}`)
	v := p.startVSCode("old", nil)
	v.open("old.ipynb")
	p.run(0, "upgrade", "old.ipynb")
	equal(t, p.stored("old.ipynb").number("nbformat_minor"), 5)
	p.launch(p.program(python, "-W", "error", "-c", "import json, nbformat; nbformat.validate(json.load(open('old.ipynb')))")).wait(0)

	p.write("old.py", "# %%\nx = 1\n")
	p.run(0, "edit", "old.ipynb", "0", "--source", "x = 2")
	v.shows(row(0)+".view-lines", "x = 2")
	equal(t, p.read("old.py"), "# %%\nx = 2\n")
	v.saved()

	p.write("old.py", "# %%\nx = 3\n")
	p.run(0, "run", "old.ipynb")
	v.shows(row(0)+".view-lines", "x = 3")
	v.states("fresh")
	v.saved()

	// Unsaved typing and the script can't both be had.
	v.enterAt(0, ".view-line > span") // once its only cell has been replaced, VS Code has an unseen toolbar over that one's middle
	v.press("4")
	v.typed("old.ipynb", "x = 34")
	p.editAfter("old.ipynb", "old.py", "x = 3", "x = 5")
	contains(t, p.run(3, "edit", "old.ipynb", "0", "--source", "x = 6").output(), "old.py has changes")
}

func TestVSCodeFindsTheProgramThatSetItUp(t *testing.T) {
	if _, err := exec.LookPath("nbkeel"); err == nil {
		t.Skip("another nbkeel is on PATH")
	}
	p := newProject(t)
	p.notebook("plain.ipynb", "x = 1")
	p.startVSCode("set-up", map[string]any{"nbkeel.path": "nbkeel"}).open("plain.ipynb")
	contains(t, p.run(0, "open").output(), "plain.ipynb is open in")
}

func TestVSCodeWorksAsUsualWithNoProgram(t *testing.T) {
	p := newProject(t)
	p.notebook("plain.ipynb", "x = 1")
	v := p.startVSCode("alone", map[string]any{"nbkeel.path": p.path("absent")})
	v.click(".explorer-item", "plain.ipynb")
	v.shows(".notification-toast", "can't be started")
	v.enter(0)
	v.press("2")
	v.save()
	contains(t, p.read("plain.ipynb"), "x = 12")
}
