//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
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
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
		ctx, cancel := chromedp.NewContext(ctx)
		stopChromium = func() { cancel(); stop() }
		return ctx, chromedp.Do(ctx) // the first use owns the browser, so it must have no time limit
	}
	return nil, errors.New("there is no chromium on PATH: install it")
})

// A driver works one window of the browser, which has cookies of its own.
type driver struct {
	t    testing.TB
	ctx  context.Context
	name string // of its screenshots
}

func newDriver(t testing.TB, name string) *driver {
	t.Helper()
	ctx, err := chromium()
	check(t, err)
	ctx, cancel := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext(), chromedp.WithNewWindow(true))
	t.Cleanup(cancel)
	check(t, chromedp.Do(ctx))
	b := &driver{t, ctx, name}
	t.Cleanup(func() {
		if t.Failed() {
			b.screenshot("failed")
		}
	})
	return b
}

func (b *driver) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

// eval returns the value of some JavaScript, once any promise has been kept, or the text of what it throws.
func (b *driver) eval(expression string) value {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	code := fmt.Sprintf(`(async () => JSON.stringify(await (%s) ?? null))().catch(e => JSON.stringify(String(e)))`, expression)
	text, err := chromedp.Run(ctx, chromedp.Evaluate[string](code, chromedp.EvalAwaitPromise))
	if err != nil && ctx.Err() == nil { // the page is still loading
		text, err = strconv.Quote(err.Error()), nil
	}
	check(b.t, err)
	return parse(b.t, text)
}

// script runs JavaScript statements, and fails if they throw.
func (b *driver) script(statements string) {
	b.t.Helper()
	b.eval("(() => {"+statements+"; return true})()").is("", "true")
}

func (b *driver) until(what, expression string) {
	b.t.Helper()
	b.gives(what, expression, "true")
}

func (b *driver) gives(what, expression, want string) {
	b.t.Helper()
	got := ""
	defer func() {
		if got != want {
			b.t.Logf("the page last gave %q", got)
		}
	}()
	eventually(b.t, what, func() bool {
		if got = b.eval(expression).text(""); got != want {
			time.Sleep(100 * time.Millisecond) // the page has better things to do
		}
		return got == want
	})
}

// screenshot saves a picture of the window in the folder that NBKEEL_SCREENSHOTS names, if it names one.
func (b *driver) screenshot(moment string) { b.save(b.name+"-"+moment, chromedp.CaptureScreenshot()) }

func (b *driver) save(name string, capture chromedp.Action[[]byte]) {
	if dir := os.Getenv("NBKEEL_SCREENSHOTS"); dir != "" {
		ctx, cancel := context.WithTimeout(b.ctx, patience)
		defer cancel()
		picture, err := chromedp.Run(ctx, capture)
		check(b.t, err)
		check(b.t, os.MkdirAll(dir, 0o777))
		check(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o666))
	}
}
