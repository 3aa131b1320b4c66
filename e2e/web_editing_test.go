//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

const escapeKey = "\x1b"

// openNotebook opens a.ipynb, and returns once the page takes keys.
func (w *webTab) openNotebook() {
	w.t.Helper()
	w.open("/nb/a.ipynb")
	w.until("the page has loaded", `document.readyState === "complete" && !!document.getElementById("notebook")`)
}

func (w *webTab) awaitCodeMirror() {
	w.t.Helper()
	w.until("CodeMirror has the focus", `document.activeElement.matches(".nb-editor:not([inert]) .cm-content")`)
}

// retype replaces the text in the editor that is opening.
func (w *webTab) retype(text string) {
	w.t.Helper()
	w.awaitCodeMirror()
	w.keys("Ctrl", "a")
	w.press(text)
}

func (w *webTab) editorHas(text string) {
	w.t.Helper()
	w.gives("the editor has the text", element(".nb-editor:not([inert]) [name=source]")+".value", text)
}

func (w *webTab) lacks(selector string) {
	w.t.Helper()
	w.until(selector+" is not there", element(selector)+" === null")
}

// awaitCells waits until a.ipynb has these cells, each given as the first letter of its type, a colon and its text.
func (p *project) awaitCells(want ...string) {
	p.t.Helper()
	var got []string
	defer func() { equal(p.t, got, want) }()
	eventually(p.t, "the notebook is saved", func() bool {
		got = nil
		for _, c := range p.stored("a.ipynb").at("cells").list() {
			got = append(got, c.text("cell_type")[:1]+":"+c.text("source"))
		}
		return strings.Join(got, "\n") == strings.Join(want, "\n")
	})
}

func TestWebPageKeepsADraft(t *testing.T) {
	for _, box := range []string{".cm-content", "textarea"} {
		t.Run(box, func(t *testing.T) {
			p := newProject(t)
			p.notebook("a.ipynb", "x = 1", "y = 2")
			w := p.ui()
			w.openNotebook()
			if box == "textarea" { // as in a build without Node.js
				w.script(`delete document.getElementById("drafts").dataset.library`)
			}
			w.press("je  # dsu") // the editor is not there yet, and these are no commands
			w.until("the editor has the focus", fmt.Sprintf("document.activeElement.matches(%q)", box))
			w.press("\r\tz")
			w.click("h1")
			w.press("ed b")
			const draft = "x = 1  # dsu\n    zed b"
			w.editorHas(draft)

			w.press(escapeKey + "\t")
			w.gives("Esc and Tab lead out of the text", "document.activeElement.id", "save")
			w.press(escapeKey)
			w.lacks(".nb-editor")
			w.sees("#drafts", "x = 1")
			w.click("#cell-c1 [data-act=e]")
			w.editorHas("y = 2")
			w.click("#drafts button")
			w.editorHas(draft)

			w.open("/")
			p.run(0, "edit", "a.ipynb", "c0", "--source", "x = 5")
			w.openNotebook()
			w.editorHas(draft)
			w.sees("#conflict", "Somebody has changed this cell")
			w.awaitCodeMirror()
			p.run(0, "delete", "a.ipynb", "c0")
			w.sees("#conflict", "no longer there")
			w.press("!")
			w.click("#conflict-ways button")
			p.awaitCells("c:y = 2", "c:"+draft+"!")
			w.lacks(".nb-editor")
			w.eval("localStorage.length").is("", "0")
		})
	}
}

func TestWebPageSettlesAConflictByKeys(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	w := p.ui()
	w.openNotebook()
	w.press("je")
	w.retype("if mine:\ry = 2")
	w.editorHas("if mine:\n    y = 2")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "theirs")
	w.sees("#conflict", "Somebody has changed this cell")
	w.expect("409")
	w.keys("Ctrl", "s")
	w.sees("#said", "Replace theirs or Add mine below")
	w.click(".nb-editor .cm-content")
	w.press(escapeKey + "\r")
	p.awaitCells("c:if mine:\n    y = 2")
}

func TestWebPageRearrangesCells(t *testing.T) {
	p := newProject(t)
	p.notebookOf("a.ipynb", storedCell("text", "markdown", "# Title\n\n"+strings.Repeat("word ", 60)),
		storedCell("x", "code", "x"), storedCell("y", "code", "y"))
	w := p.ui()
	w.openNotebook()
	w.click("#cell-text [data-act=e]")
	w.retype("one")
	w.shots("notebook-editor")
	w.click("#save")
	w.lacks(".nb-editor")
	choose := func(cell, act string) {
		w.until("the page is at rest", `!document.querySelector("[aria-busy]")`)
		w.click("#cell-" + cell + " summary")
		w.click("#cell-" + cell + " [data-act=" + act + "]")
	}
	choose("y", "K")
	p.awaitCells("m:one", "c:y", "c:x")
	choose("x", "m")
	p.awaitCells("m:one", "c:y", "m:x")
	choose("y", "d")
	p.awaitCells("m:one", "m:x")
	choose("text", "a")
	w.retype("top")
	w.click("#save")
	p.awaitCells("c:top", "m:one", "m:x")

	// Keys may come faster than the page, and each acts on what the one before has left.
	w.press("JJm")
	p.awaitCells("m:one", "m:x", "m:top")
	w.press("d")
	p.awaitCells("m:one", "m:x")
	w.press("yk")
	p.awaitCells("m:one", "c:x")
	w.press("u")
	p.awaitCells("m:one", "m:x")
	w.press("bnew")
	w.editorHas("new")
	w.press(escapeKey + "\t\r")
	p.awaitCells("m:one", "c:new", "m:x")
	w.gives("the new cell has the focus", "document.activeElement.dataset.index", "1")
	w.press("jh")
	w.until("the audit log shows the cell's history", `location.pathname === "/trail" && document.querySelector("[name=cell]")?.value === "x"`)
}

// withoutIDs writes a notebook in the format from before cells had ids.
func (p *project) withoutIDs(name string, sources ...string) {
	var cells []any
	for _, source := range sources {
		cell := storedCell("", "code", source)
		delete(cell, "id")
		cells = append(cells, cell)
	}
	text, err := json.Marshal(map[string]any{"cells": cells, "metadata": map[string]any{}, "nbformat": 4, "nbformat_minor": 4})
	check(p.t, err)
	p.write(name, string(text))
}

func TestWebPageTellsEqualCellsApart(t *testing.T) {
	p := newProject(t)
	p.withoutIDs("a.ipynb", "a", "same", "b", "same", "c", "far")
	w := p.ui()
	w.openNotebook()
	w.click("[data-index='1'] [data-act=e]")
	w.retype("mine")
	p.withoutIDs("a.ipynb", "a", "theirs", "b", "same", "c", "far")
	w.sees("#conflict", "another cell with the same text")
	w.expect("409")
	w.click("#save")
	w.sees("#said", "can no longer be told from an equal cell")
	w.editorHas("mine")
	equal(t, p.sources("a.ipynb"), []string{"a", "theirs", "b", "same", "c", "far"})

	for _, c := range []struct {
		before, after string
		status        int
	}{
		{"a same b same c far", "a same b same c near", 200},
		{"a same b same", "a b same", 409},
		{"a same b same", "a b same c same", 409},
		{"a same b", "same a same b", 409},
		{"a same b", "new other same", 200},
	} {
		for _, action := range []string{"save", "delete", "to-markdown"} {
			p.withoutIDs("b.ipynb", strings.Fields(c.before)...)
			cell := w.api.call(200, "POST /ops/view", `{"path": "b.ipynb"}`).at("cells.1")
			p.withoutIDs("b.ipynb", strings.Fields(c.after)...)
			form := url.Values{"do": {action}, "cell": {cell.text("id")}, "rev": {cell.text("exact_rev")}, "source": {"mine"}}
			w.api.with("Nbkeel-Page", "1").visitPage(c.status, "POST /nb/b.ipynb", form)
		}
	}
}
