//go:build unix

package e2e

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// firefoxSettings keep it to loopback: it looks up no name, and has no reason to.
var firefoxSettings = map[string]any{
	"network.dns.disabled": true, "network.proxy.type": 0, "network.trr.mode": 5,
	"network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false, "dom.push.connection.enabled": false,
	"datareporting.healthreport.uploadEnabled": false, "datareporting.policy.dataSubmissionEnabled": false, "datareporting.usage.uploadEnabled": false,
	"toolkit.telemetry.enabled": false, "toolkit.telemetry.unified": false, "app.normandy.enabled": false,
	"app.update.disabledForTesting": true, "extensions.update.enabled": false, "media.gmp-manager.updateEnabled": false,
	"ui.allPointerCapabilities": 6, "ui.primaryPointerCapabilities": 6, // a mouse, which a headless one lacks
}

// stopFirefox ends the browser, if a test has started it.
var stopFirefox = func() {}

// A bidi is a session of WebDriver BiDi, the protocol by which Firefox is driven.
type bidi struct {
	conn    *websocket.Conn
	lastID  atomic.Int64
	replies sync.Map // a channel for each command's id
	logs    sync.Map // a function for each window, which takes its console's entries
}

type bidiMessage struct {
	ID             int64
	Error, Message string
	Result         any
	Params         struct { // of a console's entry
		Level, Text string
		Source      struct{ Context string }
	}
}

// firefox is the one headless browser that all tests share.
var firefox = sync.OnceValues(func() (*bidi, error) {
	address, err := startFirefox()
	if err != nil {
		return nil, err
	}
	conn, _, err := websocket.Dial(context.Background(), address+"/session", nil)
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	b := &bidi{conn: conn}
	go b.listen()
	_, err = b.call("session.new", arguments{"capabilities": arguments{"alwaysMatch": arguments{"unhandledPromptBehavior": arguments{"default": "accept"}}}})
	if err == nil {
		_, err = b.call("session.subscribe", arguments{"events": []string{"log.entryAdded"}})
	}
	return b, err
})

func startFirefox() (address string, err error) {
	profile, err := os.MkdirTemp("", "nbkeel-firefox")
	if err != nil {
		return "", err
	}
	var settings []byte
	for name, value := range firefoxSettings {
		settings = fmt.Appendf(settings, "user_pref(%q, %v);\n", name, value)
	}
	cmd := exec.Command(os.Getenv("NBKEEL_FIREFOX"), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "HOME="+profile, "MOZ_CRASHREPORTER_DISABLE=1"), &syscall.SysProcAttr{Setpgid: true}
	said, err := cmd.StderrPipe()
	if err := errors.Join(err, os.WriteFile(filepath.Join(profile, "user.js"), settings, 0o600)); err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	stopFirefox = func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		_ = os.RemoveAll(profile)
	}
	var before []string
	for lines := bufio.NewScanner(said); lines.Scan(); before = append(before, lines.Text()) {
		if _, address, found := strings.Cut(lines.Text(), "WebDriver BiDi listening on "); found {
			go func() { _, _ = io.Copy(io.Discard, said) }()
			return address, nil
		}
	}
	return "", fmt.Errorf("firefox did not start:\n%s", strings.Join(before, "\n"))
}

func (b *bidi) listen() {
	for {
		var m bidiMessage
		if wsjson.Read(context.Background(), b.conn, &m) != nil {
			return
		}
		if reply, awaited := b.replies.LoadAndDelete(m.ID); awaited {
			reply.(chan bidiMessage) <- m
		} else if note, attended := b.logs.Load(m.Params.Source.Context); attended && (m.Params.Level == "warn" || m.Params.Level == "error") {
			note.(func(string))(m.Params.Text)
		}
	}
}

func (b *bidi) call(method string, params arguments) (result any, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	id, reply := b.lastID.Add(1), make(chan bidiMessage, 1)
	b.replies.Store(id, reply)
	if err := wsjson.Write(ctx, b.conn, arguments{"id": id, "method": method, "params": params}); err != nil {
		return nil, err
	}
	select {
	case m := <-reply:
		if m.Error != "" {
			return nil, fmt.Errorf("%s: %s: %s", method, m.Error, m.Message)
		}
		return m.Result, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("%s: %w", method, ctx.Err())
	}
}

// A firefoxWindow is a remote for Firefox.
type firefoxWindow struct {
	*bidi
	t  testing.TB
	id string
}

func newFirefoxWindow(t testing.TB) firefoxWindow {
	t.Helper()
	b, err := firefox()
	check(t, err)
	f := firefoxWindow{bidi: b, t: t}
	user := f.must("browser.createUserContext", arguments{}).text("userContext")
	t.Cleanup(func() { f.must("browser.removeUserContext", arguments{"userContext": user}) })
	f.id = f.must("browsingContext.create", arguments{"type": "window", "userContext": user}).text("context")
	return f
}

func (f firefoxWindow) must(method string, params arguments) value {
	f.t.Helper()
	result, err := f.call(method, params)
	check(f.t, err)
	return value{f.t, result}
}

func (f firefoxWindow) evaluate(code string) (string, error) {
	result, err := f.call("script.evaluate", arguments{"expression": code, "target": arguments{"context": f.id}, "awaitPromise": true})
	got := value{f.t, result}
	if err == nil && got.text("type") != "success" {
		err = errors.New(got.text("exceptionDetails.text"))
	}
	return got.text("result.value"), err
}

func (f firefoxWindow) navigate(url string) {
	f.must("browsingContext.navigate", arguments{"context": f.id, "url": url, "wait": "complete"})
}

// perform also ends a run of clicks, so that the next is not taken for the rest of a double click.
func (f firefoxWindow) perform(device string, actions []arguments) {
	f.must("input.performActions", arguments{"context": f.id, "actions": []arguments{{"type": device, "id": device, "actions": actions}}})
	_, _ = f.call("input.releaseActions", arguments{"context": f.id}) // the page may be gone
}

func (f firefoxWindow) clickAt(x, y, times int) {
	actions := []arguments{{"type": "pointerMove", "x": x, "y": y}}
	for range times {
		actions = append(actions, arguments{"type": "pointerDown", "button": 0}, arguments{"type": "pointerUp", "button": 0})
	}
	f.perform("pointer", actions)
}

func (f firefoxWindow) keys(held, keys string) {
	var actions []arguments
	if held != "" {
		actions = append(actions, arguments{"type": "keyDown", "value": map[string]string{"Ctrl": "\ue009", "Shift": "\ue008"}[held]})
	}
	for _, key := range strings.NewReplacer("\r", "\ue006", "\t", "\ue004", "\x1b", "\ue00c").Replace(keys) {
		actions = append(actions, arguments{"type": "keyDown", "value": string(key)}, arguments{"type": "keyUp", "value": string(key)})
	}
	f.perform("key", actions)
}

func (f firefoxWindow) resize(width, height int) {
	f.must("browsingContext.setViewport", arguments{"context": f.id, "viewport": arguments{"width": width, "height": height}})
}

func (f firefoxWindow) picture(whole bool) []byte {
	shot := f.must("browsingContext.captureScreenshot", arguments{"context": f.id, "origin": map[bool]string{false: "viewport", true: "document"}[whole]})
	picture, err := base64.StdEncoding.DecodeString(shot.text("data"))
	check(f.t, err)
	return picture
}

func (f firefoxWindow) attend() func() []complaint {
	var mu sync.Mutex
	var all []complaint
	f.logs.Store(f.id, func(text string) {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, complaint{text: text})
	})
	return func() []complaint {
		mu.Lock()
		defer mu.Unlock()
		return all
	}
}
