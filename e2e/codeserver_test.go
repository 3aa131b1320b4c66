//go:build editors && unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A vscode is a window of code-server, with the extension, on a project's folder.
type vscode struct {
	window
	url string
}

// startVSCode starts a server that reaches no gallery, and sends nothing anywhere.
func (p *project) startVSCode(name string, settings map[string]any) *vscode {
	p.t.Helper()
	data := filepath.Join(p.home, "code-server")
	all := map[string]any{
		"nbkeel.path": binary, "files.autoSave": "off", "workbench.startupEditor": "none", "workbench.secondarySideBar.defaultVisibility": "hidden",
		"editor.quickSuggestions": false, "editor.autoClosingBrackets": "never", "editor.autoClosingQuotes": "never", "editor.editContext": false,
		"telemetry.telemetryLevel": "off", "extensions.autoCheckUpdates": false, "chat.disableAIFeatures": true, "git.enabled": false,
		"remote.autoForwardPorts": false, "security.workspace.trust.enabled": false,
	}
	maps.Copy(all, settings)
	text, err := json.Marshal(all)
	check(p.t, err)
	for _, scope := range []string{"User", "Machine"} {
		p.write(filepath.Join(data, scope, "settings.json"), string(text))
	}

	p.setenv("EXTENSIONS_GALLERY={}", "XDG_CONFIG_HOME="+p.home, "XDG_DATA_HOME="+p.home)
	config := "auth: none\nbind-addr: 127.0.0.1:0\ndisable-telemetry: true\ndisable-update-check: true\ndisable-proxy: true\n"
	check(p.t, os.WriteFile(filepath.Join(data, "config.yaml"), []byte(config), 0o600))
	p.installExtension()

	log, err := os.Create(filepath.Join(data, "server.log"))
	check(p.t, err)
	defer log.Close()
	server := p.program(p.code())
	server.Stdout, server.Stderr, server.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	check(p.t, server.Start())
	p.t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
		if logs, _ := filepath.Glob(filepath.Join(data, "logs/*/exthost*/output_logging*/*nbkeel.log")); p.t.Failed() {
			for _, name := range logs {
				p.t.Log(p.read(name))
			}
		}
	})
	var address []byte
	eventually(p.t, "code-server listens", func() bool {
		said, _ := os.ReadFile(log.Name())
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).Find(said)
		return address != nil
	})
	return p.newWindow(name, string(address)+"?folder="+p.dir)
}

// code is the editor's program. It keeps extensions in the project's home.
func (p *project) code() string { return filepath.Join(p.home, "wheel/bin/code") }

func (p *project) installExtension() {
	p.t.Helper()
	program := p.asInAWheel()
	check(p.t, os.WriteFile(p.code(), []byte("#!/bin/sh\nexec code-server --extensions-dir "+p.home+"/extensions \"$@\"\n"), 0o700))
	setup := p.program(program, "setup", "vscode")
	setup.Dir, setup.Env = filepath.Join(p.home, "wheel"), append(setup.Env, "PATH="+filepath.Dir(p.code())+":"+os.Getenv("PATH"))
	contains(p.t, p.launch(setup).wait(0).output(), "extension is installed")
}

func (p *project) newWindow(name, url string) *vscode {
	p.t.Helper()
	v := &vscode{window{newDriver(p.t, name), p}, url}
	v.do(chromedp.Navigate(url))
	v.until("the extensions have loaded", `performance.getEntriesByName("code/didLoadExtensions").length > 0`)
	return v
}

// command picks one from the palette.
func (v *vscode) command(title string) {
	v.t.Helper()
	v.press(kb.F1)
	v.until("the palette has the keyboard", `!!document.activeElement.closest(".quick-input-widget")`)
	v.press(title)
	v.click(".quick-input-list .focused", title)
}

// open opens a notebook from the Explorer, and waits for its verdicts.
func (v *vscode) open(name string) {
	v.t.Helper()
	v.click(".explorer-item", name)
	v.shows(".statusbar-item", "nbkeel: ")
}

func row(index int) string { return fmt.Sprintf(`.code-cell-row[data-index="%d"] `, index) }

// enter puts the cursor at the end of a cell.
func (v *vscode) enter(index int) {
	v.t.Helper()
	v.enterAt(index, ".view-lines")
}

func (v *vscode) enterAt(index int, part string) {
	v.t.Helper()
	eventually(v.t, "the cell has the keyboard", func() bool { // a notebook that is still opening takes it back
		v.click(row(index)+part, "")
		return v.eval(fmt.Sprintf(`new Promise(done => setTimeout(done, 100)).then(() => !!document.activeElement.closest(%q))`,
			row(index)+".monaco-editor")).text("") == "true"
	})
	v.press(kb.End, kb.ModifierCtrl)
}

// run presses a cell's own button.
func (v *vscode) run(index int) {
	v.t.Helper()
	v.enter(index)
	v.click(row(index)+".run-button-container .action-label", "")
}

// states waits until the marks of the code cells are these, between spaces.
func (v *vscode) states(want string) {
	v.t.Helper()
	v.gives("the cells are "+want, `[...document.querySelectorAll(".code-cell-row")].filter(r => r.dataset.index)
		.sort((a, b) => a.dataset.index - b.dataset.index)
		.map(r => [...r.querySelectorAll(".cell-status-item")].map(e => e.ariaLabel?.match(/^(fresh|stale|unrun|unknown|failed)\b/)?.[1]).find(Boolean))
		.join(" ")`, want)
}

// output waits until some output, in its frame, holds a text.
func (v *vscode) output(text string) {
	v.t.Helper()
	v.until("an output shows "+text, fmt.Sprintf(`[...document.querySelectorAll("iframe.webview")].some(f =>
		f.contentDocument.querySelector("#active-frame").contentDocument.body.innerText.includes(%q))`, text))
}

// save needs unsaved changes. VS Code writes a clean notebook too, in place, and shows no sign of when it has finished.
func (v *vscode) save() {
	v.t.Helper()
	v.shows(".tab.dirty", "")
	v.press("s", kb.ModifierCtrl)
	v.saved()
}

func (v *vscode) saved() {
	v.t.Helper()
	v.until("nothing is unsaved", `!document.querySelector(".tab.dirty")`)
	eventually(v.t, "nbkeel knows that", func() bool { return !strings.Contains(v.p.run(0, "open").output(), "unsaved") })
}

// quiet fails if a dialog or a notice is showing.
func (v *vscode) quiet() {
	v.t.Helper()
	equal(v.t, strings.TrimSpace(v.eval(all(".monaco-dialog-box, .notification-toast", "")+`.map(e => e.innerText).join()`).text("")), "")
}
