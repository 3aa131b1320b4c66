//go:build unix

package e2e

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// stopChromium ends the browser, if a test has started it.
var stopChromium = func() {}

// chromium is the one headless browser that all tests share. It can reach loopback alone.
var chromium = sync.OnceValues(func() (context.Context, error) {
	for _, candidate := range []string{"chromium", "chromium-browser", "google-chrome"} {
		program, err := exec.LookPath(candidate)
		if err != nil {
			continue
		}
		ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1200, 1000), chromedp.StartTimeout(patience),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("blink-settings", "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"), // a mouse
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
		ctx, cancel := chromedp.NewContext(ctx)
		stopChromium = func() { cancel(); stop() }
		return ctx, chromedp.Do(ctx) // the first use owns the browser, so it must have no time limit
	}
	return nil, errors.New("there is no chromium on PATH: install it")
})

// A chromiumWindow is a remote for Chromium.
type chromiumWindow struct {
	t   testing.TB
	ctx context.Context
}

func newChromiumWindow(t testing.TB) chromiumWindow {
	t.Helper()
	ctx, err := chromium()
	check(t, err)
	ctx, cancel := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext(), chromedp.WithNewWindow(true))
	t.Cleanup(cancel)
	check(t, chromedp.Do(ctx))
	return chromiumWindow{t, ctx}
}

func (c chromiumWindow) do(steps ...chromedp.Action[chromedp.Void]) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	check(c.t, chromedp.Do(ctx, steps...))
}

// do takes steps that only Chromium knows.
func (b *driver) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.remote.(chromiumWindow).do(steps...)
}

func (c chromiumWindow) evaluate(code string) (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string](code, chromedp.EvalAwaitPromise))
}

func (c chromiumWindow) navigate(url string) { c.do(chromedp.Navigate(url)) }

func (c chromiumWindow) clickAt(x, y, times int) {
	for n := range times {
		c.do(chromedp.MouseClickXY(float64(x), float64(y), chromedp.ClickCount(n+1)))
	}
}

// keys sends a key's text with its going down, as a keyboard does, so that a page which takes the key stops the text too.
func (c chromiumWindow) keys(held, keys string) {
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		if down.Modifiers |= int64(map[string]chromedp.Modifier{"Ctrl": chromedp.ModifierCtrl, "Shift": chromedp.ModifierShift}[held]); held != "Ctrl" {
			down.Text = events[1].Text
		}
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, *event)
			check(c.t, err)
		}
	}
}

func (c chromiumWindow) resize(width, height int) {
	c.do(chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c chromiumWindow) picture(whole bool) []byte {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	picture, err := chromedp.Run(ctx, map[bool]chromedp.Action[[]byte]{false: chromedp.CaptureScreenshot(), true: chromedp.FullScreenshot(100)}[whole])
	check(c.t, err)
	return picture
}

func (c chromiumWindow) attend() func() []complaint {
	ctx, cancel := context.WithCancel(c.ctx)
	messages, dialogs := chromedp.Console(ctx), chromedp.Events(ctx, cdppage.JavascriptDialogOpening)
	go func() {
		for dialog, err := range dialogs {
			if err == nil {
				_, _ = chromedp.Call(ctx, cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{Accept: dialog.Type != "prompt"})
			}
		}
	}()
	logged := make(chan []complaint)
	go func() {
		var all []complaint
		for message, err := range messages {
			if err == nil && message.Type != "debug" && message.Type != "info" {
				all = append(all, complaint{message.Text + " (" + message.URL + ")", message.Source == "network"})
			}
		}
		logged <- all
	}()
	return func() []complaint {
		cancel()
		return <-logged
	}
}
