//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A browser is JupyterLab in headless Chromium, with one notebook open.
type browser struct {
	*driver
	p *labProject
}

// panel is the notebook in the page, which the server was told to expose.
const panel = `[...window.jupyterapp.shell.widgets("main")].find(w => w.sessionContext)`

func (p *labProject) browse(name string) *browser {
	b := &browser{newDriver(p.t, p.lab.name), p}
	b.do(chromedp.Navigate(fmt.Sprintf("%slab/workspaces/%s/tree/%s?token=%s", p.lab.URL, filepath.Base(p.dir), p.served(name), p.lab.token)))
	b.until("the notebook and its kernel are ready", `!document.getElementById("jupyterlab-splash") && `+
		panel+`.context.isReady && `+panel+`.sessionContext.kernelDisplayStatus === "idle"`)
	return b
}

func cellWidget(id string) string {
	return fmt.Sprintf("%s.content.widgets.find(w => w.model.id === %q)", panel, id)
}

// shows waits until a part of a cell on the screen has that text.
func (b *browser) shows(id, part, text string) {
	b.p.t.Helper()
	b.gives(fmt.Sprintf("cell %s shows %q", id, text), fmt.Sprintf("%s.node.querySelector(%q).innerText.trim()", cellWidget(id), part), text)
}

const (
	editorPart = ".cm-content"
	promptPart = ".jp-InputPrompt"
	outputPart = ".jp-OutputArea"
)

// click puts the cursor at the end of a cell's last line.
func (b *browser) click(id string) {
	b.p.t.Helper()
	b.until("cell "+id+" has its editor", cellWidget(id)+".editor !== null")
	box := b.eval(cellWidget(id) + `.node.querySelector(".cm-line:last-child").getBoundingClientRect()`)
	b.do(chromedp.MouseClickXY(float64(box.number("left")+40), float64(box.number("top")+box.number("height")/2)), chromedp.KeyEvent(kb.End))
	b.until("cell "+id+" has the cursor", cellWidget(id)+".editor.hasFocus()")
}

func (b *browser) command(name string) {
	b.p.t.Helper()
	b.eval(fmt.Sprintf("window.jupyterapp.commands.execute(%q).then(() => true)", name)).is("", "true")
}

// typeDuring types a key at a time for as long as the commands take, and returns what it typed.
func (b *browser) typeDuring(commands ...[]string) (typed string) {
	b.p.t.Helper()
	for _, args := range commands {
		command := b.p.start(args...)
		for n, ended := 0, false; !ended && n < 40; n++ {
			key := string(rune('a' + len(typed)%26))
			b.do(chromedp.KeyEvent(key))
			typed += key
			select {
			case <-command.ended:
				ended = true
			default:
			}
		}
		command.wait(0)
	}
	return typed
}

func TestAPersonAndAnAgentInOneNotebook(t *testing.T) {
	costly(t)
	inEach(t, func(t *testing.T, p *labProject) {
		p.setenv("NBKEEL_AGENT=Claude")
		p.notebook("nb.ipynb", "price = 10", "total = price * 2\nprint(total)", "rate = 1\n# ", "print('begun')\n"+hold("slow")+"print('ended')")
		b := p.browse("nb.ipynb")
		p.settled()

		b.click("c2")
		typed := b.typeDuring(
			[]string{"edit", "nb.ipynb", "c2", "--old", "rate = 1", "--new", "rate = 0.25"},
			[]string{"edit", "nb.ipynb", "c1", "--old", "* 2", "--new", "* 3"},
			[]string{"insert", "nb.ipynb", "--before", "c0", "--type", "markdown", "--source", "# Prices"},
			[]string{"run", "nb.ipynb", "c0", "c1"})
		b.shows("c1", outputPart, "30")
		b.shows("c1", promptPart, "[2]:")

		slow := p.start("run", "nb.ipynb", "c3")
		p.await("slow")
		b.shows("c3", promptPart, "[*]:")
		b.shows("c3", outputPart, "begun")
		b.do(chromedp.KeyEvent("!"))
		b.screenshot("running")
		p.release("slow")
		slow.wait(0)
		b.shows("c3", outputPart, "begun\nended")
		b.shows("c3", promptPart, "[3]:")
		note := "rate = 0.25\n# " + typed + "!"
		b.shows("c2", editorPart, note)

		b.click("c0")
		b.do(chromedp.KeyEvent("0"))
		b.shows("c0", editorPart, "price = 100")
		eventually(t, "the server has the edit", func() bool { return p.json(0, "read", "nb.ipynb", "c0").text("cells.0.source") == "price = 100" })
		b.command("notebook:run-cell")
		b.shows("c0", promptPart, "[4]:")
		eventually(t, "the person's run has its stamp", func() bool { return states(p.json(0, "read", "nb.ipynb", "c0", "c1")) == "fresh stale" })
		contains(t, p.run(0, "status", "nb.ipynb").output(), "cell 1 ran again after cell 4", "which cell 1 (c0) has changed since")

		equal(t, p.json(0, "run", "nb.ipynb", "--stale").at("ran").each(""), []string{"c1", "c2"})
		b.shows("c1", outputPart, "300")
		b.click("c1")
		b.command("notebook:run-cell")
		b.shows("c1", promptPart, "[7]:")
		b.shows("c1", outputPart, "300")
		b.eval(panel+".sessionContext.session.kernel.requestIsComplete({code: 'total'})").is("content.status", "complete") // the tab still gets replies
		eventually(t, "all is fresh", func() bool { return states(p.settled()) == " fresh fresh fresh fresh" })
		b.eval(`window.jupyterapp.shell.activateById("jp-collaboration-panel")`)
		b.until("the agent is among the collaborators", `document.getElementById("jp-collaboration-panel").innerText.includes("Claude")`)
		b.screenshot("done")

		sources := []string{"# Prices", "price = 100", "total = price * 3\nprint(total)", note}
		equal(t, p.json(0, "read", "nb.ipynb", "0", "1", "2", "3").at("cells").each("source"), sources)
		equal(t, b.eval(panel + ".model.toJSON().cells").each("source")[:4], sources)
		eventually(t, "the server has saved it all", func() bool {
			text, _ := os.ReadFile(p.path("nb.ipynb"))
			if p.write("saved.ipynb", string(text)); !json.Valid(text) { // it writes in place
				return false
			}
			return p.stored("saved.ipynb").number("cells.2.execution_count") == 7 && states(p.json(0, "status", "saved.ipynb")) == " fresh fresh fresh fresh"
		})
		equal(t, p.stored("saved.ipynb").at("cells").each("source")[:4], sources)
		equal(t, []string{p.printed("saved.ipynb", 2), p.printed("saved.ipynb", 4)}, []string{"300\n", "begun\nended\n"})
		p.python("-W", "error", "-c", "import json, nbformat, pathlib; nbformat.validate(json.loads(pathlib.Path('saved.ipynb').read_text()))")
	}, collaboration, documents)
}
