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

// click clicks with the mouse, once the element has come to rest with nothing over it.
func (v *window) click(selector, text string) {
	v.t.Helper()
	var at value
	eventually(v.t, fmt.Sprintf("%s with %q can be clicked", selector, text), func() bool {
		at = v.eval(`(async e => {
			const middle = () => { const r = e.getBoundingClientRect(); return [Math.round(r.x + r.width / 2), Math.round(r.y + r.height / 2)] }
			const before = middle()
			await new Promise(done => setTimeout(done, 100))
			return String(before) == String(middle()) && e.contains(document.elementFromPoint(...before)) ? before : null
		})(` + all(selector, text) + `[0])`)
		return len(at.list()) == 2
	})
	v.do(chromedp.MouseClickXY(float64(at.number("0")), float64(at.number("1"))))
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
