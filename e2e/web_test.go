//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// uiAPI starts nbkeel ui, and returns a client that sends its token.
func (p *project) uiAPI() (client api, token string) {
	p.t.Helper()
	client = p.listening("ui", "--no-browser")
	client.url, token, _ = strings.Cut(client.url, "/?token=")
	return client.as(token), token
}

// A webTab is the web app in the browser. Anything on its console fails the test, but for a failed request that it was told to expect.
// Elements are named by CSS selectors, and every step waits for its element.
type webTab struct {
	*driver
	api     api // the same server over plain HTTP
	excused []string
}

// ui starts nbkeel ui, and returns a tab that is signed in.
func (p *project) ui() *webTab {
	p.t.Helper()
	client, token := p.uiAPI()
	w := p.newTab()
	w.api = client
	w.open("/signin")
	w.fill("[name=token]", token)
	w.eval(`document.querySelector("[name=token]").form.submit()`)
	w.until("the tab is signed in", `document.querySelector("form[action='/signout']") !== null`)
	return w
}

// newTab returns an empty tab, which says yes to every confirm(). It is Chromium's, unless NBKEEL_FIREFOX names that program.
func (p *project) newTab() *webTab {
	p.t.Helper()
	w, name := &webTab{}, strings.ReplaceAll(p.t.Name(), "/", "-")
	if os.Getenv("NBKEEL_FIREFOX") != "" {
		w.driver = drive(p.t, name, newFirefoxWindow(p.t))
	} else {
		w.driver = newDriver(p.t, name)
	}
	w.resize(1280, 900)
	complaints := w.attend()
	p.t.Cleanup(func() { w.judge(complaints()) })
	return w
}

// expect excuses the failed requests whose message has this text, such as "409" or "ERR_CONNECTION_REFUSED".
func (w *webTab) expect(text string) { w.excused = append(w.excused, text) }

func (w *webTab) judge(complaints []complaint) {
	for _, c := range complaints {
		if !c.request || !slices.ContainsFunc(w.excused, func(text string) bool { return strings.Contains(c.text, text) }) {
			w.t.Errorf("on the console: %s", c.text)
		}
	}
}

// open goes to a path on the server, or to a whole URL in a tab that has no server.
func (w *webTab) open(path string) {
	w.t.Helper()
	w.navigate(w.api.url + path)
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// click presses the mouse on an element, once nothing covers it.
func (w *webTab) click(selector string) {
	w.t.Helper()
	x, y := w.aim(selector)
	w.clickAt(x, y, 1)
}

// aim finds an element's middle once that stays put over two frames: after a resize, the page goes on laying itself out.
func (w *webTab) aim(selector string) (x, y int) {
	w.t.Helper()
	w.until(selector+" can be clicked", `(async e => {
		const middle = () => (box => ({x: Math.round(box.left + box.width / 2), y: Math.round(box.top + box.height / 2)}))(e.getClientRects()[0]);
		const frame = () => new Promise(done => (requestAnimationFrame(done), setTimeout(done, 1000))); // a hidden window draws none
		e.scrollIntoView({block: "center", behavior: "instant"});
		const {x, y} = window.aim = middle();
		await frame().then(frame);
		const free = !e.matches(":disabled, form[aria-busy] button");
		return free && middle().x === x && middle().y === y && e.contains(document.elementFromPoint(x, y));
	})(`+element(selector)+")")
	aim := w.eval("window.aim")
	return aim.number("x"), aim.number("y")
}

// fill replaces the text of a field.
func (w *webTab) fill(selector, text string) {
	w.t.Helper()
	w.until(selector+" has the focus", `(e => (e.focus(), e.select(), document.activeElement === e))(`+element(selector)+")")
	w.eval(fmt.Sprintf(`document.execCommand("insertText", false, %q)`, text)).is("", "true")
}

// press types keys at whatever has the focus.
func (w *webTab) press(keys string) {
	w.t.Helper()
	w.keys("", keys)
}

func (w *webTab) text(selector string) string {
	w.t.Helper()
	w.until(selector+" is there", element(selector)+" !== null")
	return w.eval(element(selector) + ".innerText").text("")
}

// sees waits until an element shows this text among its own.
func (w *webTab) sees(selector, text string) {
	w.t.Helper()
	w.until(fmt.Sprintf("%s shows %q", selector, text), fmt.Sprintf("(text => text.includes(%q) || text)(%s.innerText)", text, element(selector)))
}

// shots checks that the page fits a phone. If NBKEEL_SCREENSHOTS names a folder, it saves the page there: light, dark and at a phone's width.
func (w *webTab) shots(name string) {
	w.t.Helper()
	if os.Getenv("NBKEEL_SCREENSHOTS") != "" {
		for _, theme := range []string{"dark", "light"} {
			w.script(fmt.Sprintf("document.documentElement.dataset.theme = %q", theme))
			w.save(name+"-"+theme, true)
		}
	}
	w.resize(390, 844)
	w.save(name+"-phone", true)
	if width := w.eval("document.documentElement.scrollWidth").number(""); width > 390 {
		w.t.Errorf("%s is %d pixels wide on a phone of 390", name, width)
	}
	w.resize(1280, 900)
}
