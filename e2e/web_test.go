//go:build unix

package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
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

// newTab returns an empty tab, which says yes to every confirm().
func (p *project) newTab() *webTab {
	p.t.Helper()
	w := &webTab{driver: newDriver(p.t, strings.ReplaceAll(p.t.Name(), "/", "-"))}
	w.do(chromedp.EmulateViewport(1280, 900))
	ctx, cancel := context.WithCancel(w.ctx)
	messages, dialogs := chromedp.Console(ctx), chromedp.Events(ctx, cdppage.JavascriptDialogOpening)
	go func() {
		for dialog, err := range dialogs {
			if err == nil {
				_, _ = chromedp.Call(ctx, cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{Accept: dialog.Type != "prompt"})
			}
		}
	}()
	logged := make(chan []chromedp.ConsoleMessage)
	go func() {
		var all []chromedp.ConsoleMessage
		for message, err := range messages {
			if err == nil && message.Type != "debug" && message.Type != "info" {
				all = append(all, message)
			}
		}
		logged <- all
	}()
	p.t.Cleanup(func() {
		cancel()
		w.judge(<-logged)
	})
	return w
}

// expect excuses the failed requests whose message has this text, such as "409" or "ERR_CONNECTION_REFUSED".
func (w *webTab) expect(text string) { w.excused = append(w.excused, text) }

func (w *webTab) judge(messages []chromedp.ConsoleMessage) {
	for _, m := range messages {
		if m.Source != "network" || !slices.ContainsFunc(w.excused, func(text string) bool { return strings.Contains(m.Text, text) }) {
			w.t.Errorf("on the console: %s (%s)", m.Text, m.URL)
		}
	}
}

// open goes to a path on the server, or to a whole URL in a tab that has no server.
func (w *webTab) open(path string) {
	w.t.Helper()
	w.do(chromedp.Navigate(w.api.url + path))
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// click presses the mouse on an element, once nothing covers it.
func (w *webTab) click(selector string) {
	w.t.Helper()
	w.until(selector+" can be clicked", `(e => {
		e.scrollIntoView({block: "center", behavior: "instant"});
		const box = e.getClientRects()[0];
		window.aim = {x: Math.round(box.left + box.width / 2), y: Math.round(box.top + box.height / 2)};
		return !e.disabled && e.contains(document.elementFromPoint(aim.x, aim.y));
	})(`+element(selector)+")")
	aim := w.eval("window.aim")
	w.do(chromedp.MouseClickXY(float64(aim.number("x")), float64(aim.number("y"))))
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
	w.do(chromedp.KeyEvent(keys))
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
		for _, scheme := range []string{"dark", "light"} {
			_, err := chromedp.Call(w.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			check(w.t, err)
			w.save(name+"-"+scheme, chromedp.FullScreenshot(100))
		}
	}
	w.do(chromedp.EmulateViewport(390, 844))
	w.save(name+"-phone", chromedp.FullScreenshot(100))
	if width := w.eval("document.documentElement.scrollWidth").number(""); width > 390 {
		w.t.Errorf("%s is %d pixels wide on a phone of 390", name, width)
	}
	w.do(chromedp.EmulateViewport(1280, 900))
}
