//go:build editors && unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// labWithExtension starts a server of the test's own, into whose environment setup has put the extension.
func labWithExtension(t testing.TB, tools string) *labProject {
	t.Helper()
	l := &jupyterLab{name: tools, tools: tools, base: "/user/ada/"}
	p := projectIn(t, t.TempDir(), t.Cleanup)
	t.Cleanup(l.stop)
	l.prefix = p.layerOn(filepath.Join(repo, ".tools", tools))
	contains(t, p.launch(p.program(p.asInAWheel(), "setup", "jupyterlab", "--python", l.prefix)).wait(0).output(), "has the extension")
	l.env = p.env
	check(t, l.start())
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the server's log ends:\n" + l.log())
		}
	})
	p.dir = filepath.Join(l.Root, "project")
	check(t, os.Mkdir(p.dir, 0o700))
	p.setenv("JUPYTER_RUNTIME_DIR=" + l.runtimeDir())
	return &labProject{p, l}
}

// layerOn makes an environment that has all that another has, and can be installed into without changing that.
func (p *project) layerOn(base string) string {
	p.t.Helper()
	prefix := filepath.Join(p.home, "server")
	p.launch(p.program(filepath.Join(base, "bin/python"), "-m", "venv", "--without-pip", prefix)).wait(0)
	theirs, _ := filepath.Glob(filepath.Join(base, "lib/python*/site-packages"))
	p.write(filepath.Join(prefix, strings.TrimPrefix(theirs[0], base), "base.pth"), theirs[0])
	p.launch(p.program("cp", "-Rs", filepath.Join(base, "share"), filepath.Join(base, "etc"), prefix)).wait(0)
	check(p.t, os.RemoveAll(filepath.Join(prefix, "share/jupyter/labextensions"))) // the server serves no link that leads out of that
	p.launch(p.program("cp", "-R", filepath.Join(base, "share/jupyter/labextensions"), filepath.Join(prefix, "share/jupyter"))).wait(0)
	p.launch(p.program("rm", "-r", filepath.Join(prefix, "share/jupyter/lab"))).wait(0)
	check(p.t, os.Symlink(filepath.Join(base, "share/jupyter/lab"), filepath.Join(prefix, "share/jupyter/lab")))
	return prefix
}

// A labTab is JupyterLab with the extension.
type labTab struct {
	window
	lab *browser
}

func (p *labProject) openTab(name string) *labTab {
	b := p.browse(name)
	tab := &labTab{window{b.driver, p.project}, b}
	tab.shows(".nbkeel-bar", "nbkeel: ")
	return tab
}

// tabAt opens a page under the server's base.
func (p *labProject) tabAt(page string) *labTab {
	b := &browser{newDriver(p.t, p.lab.name), p}
	b.do(chromedp.Navigate(p.lab.URL + page + "?token=" + p.lab.token))
	b.until("the notebook and its kernel are ready", `!document.getElementById("jupyterlab-splash") && `+panel+`.sessionContext.kernelDisplayStatus === "idle"`)
	return &labTab{window{b.driver, p.project}, b}
}

func cellAt(index int) string { return fmt.Sprintf(`.jp-Cell[data-windowed-list-index="%d"] `, index) }

// states waits until the marks of the code cells are these, between spaces.
func (l *labTab) states(want string) {
	l.t.Helper()
	l.gives("the cells are "+want, `[...document.querySelectorAll(".nbkeel-mark [data-state]")].map(e => e.dataset.state).join(" ")`, want)
}

// start gives a command whose end waits for a dialog or the kernel.
func (l *labTab) start(command string) {
	l.t.Helper()
	l.script(fmt.Sprintf("window.jupyterapp.commands.execute(%q)", command))
}

func (l *labTab) save() {
	l.t.Helper()
	l.eval(panel+".context.save().then(() => "+panel+".model.dirty)").is("", "false")
}

// quiet fails if a dialog or a notice is showing.
func (l *labTab) quiet() {
	l.t.Helper()
	equal(l.t, strings.TrimSpace(l.eval(all(".jp-Dialog, .Toastify__toast", "")+`.map(e => e.innerText).join()`).text("")), "")
}
