//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// A remote is one window of a browser, with cookies of its own.
type remote interface {
	// evaluate returns the string that some JavaScript promises.
	evaluate(code string) (string, error)
	navigate(url string)
	clickAt(x, y, times int)
	// keys types with "Ctrl", "Shift" or nothing held down. Enter, Tab and Esc are \r, \t and \x1b.
	keys(held, keys string)
	resize(width, height int)
	picture(whole bool) []byte
	// attend says yes to every confirm(), until its result is called for the warnings and errors on the console.
	attend() func() []complaint
}

type complaint struct {
	text    string
	request bool // it tells of one that failed
}

// A driver works one window, and waits for what a page shows.
type driver struct {
	remote
	t    testing.TB
	name string // of its screenshots
}

// newDriver opens a window of Chromium.
func newDriver(t testing.TB, name string) *driver {
	t.Helper()
	return drive(t, name, newChromiumWindow(t))
}

func drive(t testing.TB, name string, r remote) *driver {
	b := &driver{r, t, name}
	t.Cleanup(func() {
		if t.Failed() {
			b.screenshot("failed")
		}
	})
	return b
}

// eval returns the value of some JavaScript, once any promise has been kept, or the text of what it throws.
func (b *driver) eval(expression string) value {
	b.t.Helper()
	text, err := b.evaluate(fmt.Sprintf(`(async () => JSON.stringify(await (%s) ?? null))().catch(e => JSON.stringify(String(e)))`, expression))
	if err != nil && !errors.Is(err, context.DeadlineExceeded) { // the page is still loading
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
func (b *driver) screenshot(moment string) { b.save(b.name+"-"+moment, false) }

func (b *driver) save(name string, whole bool) {
	if dir := os.Getenv("NBKEEL_SCREENSHOTS"); dir != "" {
		check(b.t, os.MkdirAll(dir, 0o777))
		check(b.t, os.WriteFile(filepath.Join(dir, name+".png"), b.picture(whole), 0o666))
	}
}
