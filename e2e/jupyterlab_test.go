//go:build editors && unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

func TestJupyterLabSharesVerdictsEditsAndTheKernel(t *testing.T) {
	for _, tools := range []string{"lab-plain", "lab-collaboration", "lab-documents"} {
		t.Run(tools, func(t *testing.T) { shareALab(t, labWithExtension(t, tools), tools != "lab-plain") })
	}
}

func shareALab(t *testing.T, p *labProject, inRoom bool) {
	claude := p.agent("claude")
	p.notebook("sales.ipynb", "rate = 0.20", "prices = [10, 20]", "total = sum(prices) * (1 + rate)\nprint('total', total)")
	l := p.openTab("sales.ipynb")
	l.states("unrun unrun unrun")

	// The person's runs are tracked from the first, also straight after a restart.
	l.lab.command("notebook:run-all-cells")
	l.lab.shows("c2", outputPart, "total 36.0")
	l.states("fresh fresh fresh")
	l.start("notebook:restart-run-all")
	l.click(".jp-Dialog-button", "Restart")
	eventually(t, "the new kernel has run all, in nbkeel's sight", func() bool {
		status := p.json(0, "status", "sales.ipynb")
		return l.eval(panel+".model.cells.get(2).executionCount").text("") == "3" && fmt.Sprint(status.at("cells").each("loaded")) == "[true true true]"
	})
	l.states("fresh fresh fresh")
	contains(t, claude.run(0, "eval", "sales.ipynb", "total + 1").output(), "37.0")

	// The state follows unsaved typing, and the agent reads that.
	l.lab.click("c1")
	l.press(" + [30]")
	l.states("fresh stale stale")
	l.typed("sales.ipynb", "[10, 20] + [30]")
	l.press(strings.Repeat(kb.ArrowLeft, 4), kb.ModifierShift)
	eventually(t, "the agent sees the selection", func() bool {
		return strings.Contains(claude.run(0, "open").output(), `is in cell 1 (c1), and has selected "[30]"`)
	})
	l.lab.click("c0")
	l.click(cellAt(2)+"[data-state]", "stale")
	l.shows(".jp-mod-active"+cellAt(1), "prices")

	claude.run(0, "edit", "sales.ipynb", "0", "--old", "0.20", "--new", "0.30")
	l.lab.shows("c0", editorPart, "rate = 0.30")
	l.shows(cellAt(0)+".nbkeel-credit", "edited by claude")
	l.states("stale stale stale")
	l.screenshot("stale")
	if !inRoom {
		lacks(t, p.read("sales.ipynb"), "[30]")
		l.save()
		contains(t, p.read("sales.ipynb"), "rate = 0.30", "[10, 20] + [30]")
	}

	claude.run(0, "run", "sales.ipynb", "--stale")
	l.lab.shows("c2", outputPart, "total 78.0")
	l.shows(cellAt(2)+".nbkeel-credit", "run by claude")
	l.states("fresh fresh fresh")
	if !inRoom {
		equal(t, p.printed("sales.ipynb", 2), "total 78.0\n")
		equal(t, states(p.json(0, "status", "sales.ipynb", "--server", "off")), "fresh fresh fresh")
	}
	l.quiet()

	l.click(".nbkeel-bar button", "Undo run")
	l.lab.shows("c2", outputPart, "total 36.0")
	l.states("stale stale stale")
	contains(t, claude.run(0, "eval", "sales.ipynb", "total").output(), "36.0")
	l.lab.click("c0")
	l.click(cellAt(0)+".nbkeel-button", "run with what it needs")
	l.states("fresh stale stale")
	l.click(".nbkeel-bar button", "Run 2 cells")
	l.states("fresh fresh fresh")
	l.click(".nbkeel-bar button", "Verify")
	l.shows(".Toastify__toast", "reproduced")

	// An agent's outputs stream in.
	claude.run(0, "insert", "sales.ipynb", "--type", "code", "--source", "display('shown')\nprint('half', 'way', flush=True)\n"+hold("slow")+"print('done')")
	slow := claude.start("run", "sales.ipynb", "3")
	l.shows(cellAt(3)+outputPart, "half way")
	l.shows(cellAt(3)+promptPart, "[*]")
	p.release("slow")
	slow.wait(0)
	l.shows(cellAt(3)+outputPart, "half way\ndone")
	l.states("fresh fresh fresh fresh")
}

func TestJupyterLabLosesNothingToARaceARevertOrACrash(t *testing.T) {
	p := labWithExtension(t, "lab-plain")
	claude := p.agent("claude")
	p.notebook("race.ipynb", "n = 0\n# ", "print('n is', n)")
	l := p.openTab("race.ipynb")
	claude.run(0, "run", "race.ipynb")
	equal(t, p.printed("race.ipynb", 1), "n is 0\n")

	// Typing races edits and the saves that they make, and the person's own saves.
	l.lab.click("c0")
	typed := ""
	for i := range 12 {
		typed += l.lab.typeDuring([]string{"edit", "race.ipynb", "0", "--old", fmt.Sprint("n = ", i), "--new", fmt.Sprint("n = ", i+1)})
		l.press("s", kb.ModifierCtrl)
		l.press("_")
		typed += "_"
		l.typed("race.ipynb", typed)
		if i%2 == 0 {
			l.save()
		}
	}
	l.save()
	equal(t, p.stored("race.ipynb").text("cells.0.source.0")+p.stored("race.ipynb").text("cells.0.source.1"), "n = 12\n# "+typed)
	l.quiet()

	// A revert drops an agent's unsaved edit, which can be had back.
	l.press("unsaved")
	claude.run(0, "insert", "race.ipynb", "--type", "code", "--source", "kept = True")
	l.shows(cellAt(2)+editorPart, "kept = True")
	l.start("docmanager:reload")
	l.click(".jp-Dialog-button", "Reload")
	l.states("stale stale")
	contains(t, claude.run(0, "read", "race.ipynb").output(), "nbkeel recover")
	claude.run(0, "recover", "race.ipynb")
	l.shows(cellAt(2)+editorPart, "kept = True")
	l.save()

	// What another program has just written is loaded first.
	p.write("race.ipynb", strings.Replace(p.read("race.ipynb"), "kept = True", "kept = 'outside'", 1))
	claude.run(0, "edit", "race.ipynb", "0", "--old", "n = 12", "--new", "n = 13")
	l.shows(cellAt(2)+editorPart, "outside")
	contains(t, p.read("race.ipynb"), "n = 13", "outside")
	claude.run(0, "move", "race.ipynb", "2", "--before", "0")
	l.shows(cellAt(0)+editorPart, "outside")
	p.run(0, "delete", "race.ipynb", "0")
	l.shows(cellAt(0)+editorPart, "n = 13")
	l.quiet()

	// A file that can't be loaded gets one dialog.
	whole := p.read("race.ipynb")
	p.write("race.ipynb", "<<<<<<< ours\n"+whole)
	l.click(".jp-Dialog-button", "")
	p.write("race.ipynb", strings.Replace(whole, "n = 13", "n = 13 ", 1))
	l.until("it is loaded", panel+`.model.cells.get(0).sharedModel.getSource().startsWith("n = 13 ")`)
	l.quiet()

	// It follows a rename, unsaved text and all.
	l.lab.click("c1")
	l.press(" # moved")
	l.eval(panel + `.context.rename("new.ipynb")`)
	l.typed("new.ipynb", "# moved")
	l.save()

	// A second tab's unsaved text is the truth, and the first follows when that is saved.
	other := p.tabAt("lab/workspaces/other/tree/" + p.served("new.ipynb"))
	other.states("stale stale")
	other.lab.click("c1")
	other.press(" # elsewhere")
	l.shows(".nbkeel-bar", "no verdicts")
	other.save()
	claude.run(0, "edit", "new.ipynb", "c0", "--old", "n = 13", "--new", "n = 14")
	for _, tab := range []*labTab{l, other} {
		tab.shows(cellAt(0)+editorPart, "n = 14")
		tab.shows(cellAt(1)+editorPart, "# elsewhere")
		tab.quiet()
	}

	// A tab that is closed with an agent's work unsaved loses none of it.
	other.press("!")
	claude.run(0, "edit", "new.ipynb", "c0", "--old", "n = 14", "--new", "n = 15")
	other.start("application:close")
	other.click(".jp-Dialog-button", "Discard")
	eventually(t, "the loss is told", func() bool { return strings.Contains(claude.run(0, "read", "new.ipynb").output(), "nbkeel recover") })
	claude.run(0, "recover", "new.ipynb")
	l.shows(cellAt(0)+editorPart, "n = 15")
	other.do(chromedp.Navigate("about:blank"))

	// The tab gets a new process when its own dies, and a run that dies with the daemon stops showing as running.
	l.lab.click("c1")
	l.press(" # outlives")
	for _, pid := range p.editorProcesses() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	l.typed("new.ipynb", "# outlives")
	claude.run(0, "insert", "new.ipynb", "--type", "code", "--source", hold("slow"))
	slow := claude.start("run", "new.ipynb", "2")
	l.shows(cellAt(2)+promptPart, "[*]")
	check(t, syscall.Kill(p.json(0, "daemon", "status").number("pid"), syscall.SIGKILL))
	slow.status()
	p.release("slow")
	l.until("it no longer runs", all(promptPart, "[*]")+".length == 0")
	l.save()
	contains(t, p.read("new.ipynb"), "# outlives", "n = 15")
	l.quiet()
}

func TestJupyterLabShowsFindingsApprovalsAndQuestions(t *testing.T) {
	p := labWithExtension(t, "lab-plain")
	claude := p.agent("claude")
	p.store("API_KEY", "correct-horse-battery", 0)
	p.write("nbkeel.toml", "[[rules]]\neffect = \"write\"\ndecision = \"ask\"\n")
	p.notebook("rich.ipynb", "key = '${credentials.API_KEY}'\nprint(len(key), key)", "print(missing)", "name = input('Who? ')")
	l := p.openTab("rich.ipynb")
	l.lab.eval(`window.jupyterapp.commands.execute("apputils:change-theme", {theme: "JupyterLab Dark"})`)
	l.until("the theme has loaded", `document.body.dataset.jpThemeLight == "false" && !document.getElementById("jupyterlab-splash")`)
	l.shows(cellAt(1)+".nbkeel-finding", "print(missing)")
	l.start("notebook:run-all-cells")
	l.states("fresh failed unrun")
	l.shows(cellAt(0)+outputPart, "21 ")
	lacks(t, l.eval("document.body.innerText").text(""), "correct-horse")
	l.screenshot("dark")

	edit := []string{"edit", "rich.ipynb", "1", "--old", "missing", "--new", "'fou' + 'nd'"}
	claude.run(4, edit...)
	l.click(".Toastify__toast button", "Review")
	l.shows(".jp-Dialog", "+print('fou' + 'nd')")
	l.screenshot("approval")
	l.click(".jp-Dialog-button", "Allow")
	eventually(t, "it is answered", func() bool { return len(p.json(0, "approvals", "list").at("approvals").list()) == 0 })
	claude.run(0, edit...)
	l.states("fresh stale unrun")

	l.click(".nbkeel-bar button", "Run 2 cells")
	l.shows(".jp-Dialog", "Who?")
	l.until("the field has the keyboard", `!!document.activeElement.closest(".jp-Dialog input")`)
	l.press("Ada" + kb.Enter)
	l.shows(cellAt(2)+outputPart, "Who? Ada")
	l.states("fresh fresh unknown")

	// A script runs if nbkeel has just run its cell, and not if it comes back from the undo history.
	show := "from IPython.display import HTML\nHTML('<b>%s</b><script>window.ran = (window.ran ?? 0) + 1</script>')"
	p.run(0, "insert", "rich.ipynb", "--type", "code", "--source", fmt.Sprintf(show, "first"))
	p.run(0, "run", "rich.ipynb", "3")
	l.gives("the script has run", "window.ran", "1")
	p.run(0, "edit", "rich.ipynb", "3", "--old", "first", "--new", "second")
	p.run(0, "run", "rich.ipynb", "3")
	l.shows(cellAt(3)+outputPart, "second")
	p.run(0, "undo", "rich.ipynb")
	l.shows(cellAt(3)+outputPart, "first")
	l.eval("window.ran").is("", "2")
}

func TestJupyterLabExtensionWorksInNotebook7(t *testing.T) {
	p := labWithExtension(t, "lab-plain")
	p.write("old.ipynb", `{"cells": [{"cell_type": "code", "source": "x = 1\nx", "metadata": {}, "outputs": [], "execution_count": null}],
		"metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}}, "nbformat": 4, "nbformat_minor": 2}`)
	l := p.tabAt("notebooks/" + p.served("old.ipynb"))
	l.lab.command("notebook:run-all-cells")
	l.states("fresh")
	p.agent("claude").run(0, "edit", "old.ipynb", "0", "--old", "1", "--new", "2")
	l.shows(".nbkeel-credit", "edited by claude")
	l.click(".nbkeel-bar button", "Run 1 cell")
	l.shows(outputPart, "2")
	l.states("fresh")
	l.screenshot("notebook")
	l.save()
	p.run(0, "upgrade", "old.ipynb")
	equal(t, p.stored("old.ipynb").number("nbformat_minor"), 5)
	p.python("-W", "error", "-c", "import json, nbformat; nbformat.validate(json.load(open('old.ipynb')))")
	l.states("fresh")
}

func TestJupyterLabRouteNeedsTheTokenAndKeepsToTheRoot(t *testing.T) {
	p := labWithExtension(t, "lab-plain")
	p.notebook("../../outside.ipynb", "1")
	address := "ws" + strings.TrimPrefix(p.lab.URL, "http") + "nbkeel/editor"
	for _, query := range []string{"", "?token=mistaken"} {
		if conn, response, err := websocket.Dial(t.Context(), address+query, nil); err == nil || response.StatusCode == http.StatusSwitchingProtocols {
			t.Fatal("it let a stranger in", conn)
		}
	}
	conn, err := p.lab.Dial(t.Context(), "nbkeel/editor")
	check(t, err)
	defer func() { _ = conn.CloseNow() }()
	for _, file := range []string{"../outside.ipynb", "project/../../outside.ipynb", p.path("../../outside.ipynb")} {
		check(t, wsjson.Write(t.Context(), conn, map[string]any{"jsonrpc": "2.0", "id": 1, "method": "view", "params": map[string]any{"file": file}}))
		_, answer, err := conn.Read(t.Context())
		check(t, err)
		contains(t, string(answer), "outside the server's root")
	}

	// With the program gone, it says so once, and the editor works as usual.
	program := filepath.Join(p.home, "wheel/bin/nbkeel")
	check(t, os.Rename(program, program+".moved"))
	p.notebook("plain.ipynb", "x = 1")
	l := p.tabAt("lab/tree/" + p.served("plain.ipynb"))
	l.shows(".Toastify__toast", "nbkeel is off: it is not installed")
	l.lab.click("c0")
	l.press("2")
	l.lab.command("notebook:run-cell")
	l.lab.shows("c0", promptPart, "[1]:")
	l.save()
	contains(t, p.read("plain.ipynb"), "x = 12")
	l.eval(all(".Toastify__toast", "")+".length").is("", "1")

	contains(t, p.run(0, "setup", "jupyterlab", "--python", p.lab.prefix, "--remove").output(), "nbkeel_jupyterlab.py")
	equal(t, p.exists(filepath.Join(p.lab.prefix, "share/jupyter/labextensions/nbkeel")), false)
	contains(t, p.run(2, "setup", "jupyterlab", "--python", p.dir).output(), "no Python with a Jupyter server")
}
