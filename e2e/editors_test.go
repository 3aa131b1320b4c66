//go:build editors && unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A window is an editor in the browser, on a project.
type window struct {
	*driver
	p *project
}

// asInAWheel lays the program and the extensions out as a wheel does, and returns the program.
func (p *project) asInAWheel() string {
	p.t.Helper()
	for from, to := range map[string]string{
		binary: "bin/nbkeel", repo + "/editors/vscode/dist/nbkeel.vsix": "share/nbkeel/nbkeel.vsix",
		repo + "/editors/jupyterlab/dist": "share/jupyter/labextensions/nbkeel",
	} {
		to = filepath.Join(p.home, "wheel", to)
		check(p.t, os.MkdirAll(filepath.Dir(to), 0o700))
		p.launch(p.program("cp", "-R", from, to)).wait(0)
	}
	return filepath.Join(p.home, "wheel/bin/nbkeel")
}

// all is JavaScript for the elements that match a selector and hold a text.
func all(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.innerText.replaceAll("\u00a0", " ").includes(%q))`, selector, text)
}

func (v *window) shows(selector, text string) {
	v.t.Helper()
	v.until(fmt.Sprintf("%s shows %q", selector, text), all(selector, text)+".length > 0")
}

// aim is JavaScript that gives the middle of an element, once that has come to rest with nothing over it. The page may
// still move before the click comes. That click then reaches nothing, and window.missed stays set.
const aim = `async find => {
	const e = find(), middle = () => { const r = e.getBoundingClientRect(); return [Math.round(r.x + r.width / 2), Math.round(r.y + r.height / 2)] }
	const before = middle()
	await new Promise(done => setTimeout(done, 100))
	if (String(before) != String(middle()) || !e.contains(document.elementFromPoint(...before))) return null
	window.missed = true
	window.aiming = new AbortController()
	for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) addEventListener(type, event => {
		if (type == "pointerdown") missed = !find()?.contains(event.target)
		if (missed) event.stopImmediatePropagation(), event.preventDefault()
	}, {capture: true, signal: aiming.signal})
	return before
}`

// click clicks with the mouse.
func (v *window) click(selector, text string) {
	v.t.Helper()
	eventually(v.t, fmt.Sprintf("%s with %q is clicked", selector, text), func() bool {
		at := v.eval(fmt.Sprintf("(%s)(() => %s[0])", aim, all(selector, text)))
		if len(at.list()) != 2 {
			return false
		}
		v.do(chromedp.MouseClickXY(float64(at.number("0")), float64(at.number("1"))))
		return v.eval("(window.aiming?.abort(), window.missed)").text("") != "true"
	})
}

func (v *window) press(keys string, modifiers ...kb.Modifier) {
	v.t.Helper()
	v.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// typed waits until keys that the page has taken have reached the extension.
func (v *window) typed(name, text string) {
	v.t.Helper()
	eventually(v.t, "nbkeel reads "+text, func() bool { return strings.Contains(v.p.run(0, "read", name, "--sources").output(), text) })
}
