// Package screenshot turns charts and SVG into PNG, with a browser of the Chromium family that reaches no network.
package screenshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// ErrNoBrowser is worded for the user.
var ErrNoBrowser = errors.New("for a picture, install Chrome, Chromium or Edge")

const timeout = 30 * time.Second

func findBrowser() (string, error) {
	for _, name := range []string{
		"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium",
		"/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
		`C:\Program Files\Google\Chrome\Application\chrome.exe`, `C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe`,
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNoBrowser
}

// Take returns a picture of a page, which must have a policy that lets it load nothing.
func Take(ctx context.Context, page string, width, height int) ([]byte, error) {
	browser, err := findBrowser()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "nbkeel-page")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file, picture := filepath.Join(dir, "page.html"), filepath.Join(dir, "page.png")
	if err := os.WriteFile(file, []byte(page), 0o600); err != nil {
		return nil, err
	}
	args := append(strings.Fields(`--headless --disable-gpu --hide-scrollbars --no-first-run --no-pings --no-proxy-server --use-mock-keychain
		--password-store=basic --disable-extensions --disable-background-networking --disable-component-update --disable-sync --disable-breakpad
		--virtual-time-budget=5000`),
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+dir, "--screenshot="+picture, fmt.Sprintf("--window-size=%d,%d", width, height))
	if os.Geteuid() == 0 { // as in many containers, where it would not start otherwise
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/")}
	failure := exec.CommandContext(ctx, browser, append(args, address.String())...).Run()
	png, err := os.ReadFile(picture)
	if err != nil {
		return nil, fmt.Errorf("%s made no picture: %w", filepath.Base(browser), cmp.Or(ctx.Err(), failure, err))
	}
	return png, nil
}
