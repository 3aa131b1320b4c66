//go:build unix

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/coder/websocket"
)

// A cutter stands between nbkeel and a server, and cuts the link when an edit passes.
type cutter struct {
	armed   atomic.Bool
	refuses atomic.Bool
	caught  chan func() // passes the edit on to the server
	resume  chan struct{}
}

func (p *labProject) throughCutter() *cutter {
	c := &cutter{caught: make(chan func()), resume: make(chan struct{})}
	target, err := url.Parse(p.lab.URL)
	check(p.t, err)
	plain := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	server := p.lab.Server
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/collaboration/room/") {
			plain.ServeHTTP(w, r)
			return
		}
		far, err := server.Dial(r.Context(), strings.TrimPrefix(r.URL.RequestURI(), target.Path))
		if err != nil || c.refuses.Load() {
			http.Error(w, "no way through", http.StatusBadGateway)
			return
		}
		p.t.Cleanup(func() { _ = far.CloseNow() })
		if near, err := websocket.Accept(w, r, nil); err == nil {
			c.relay(near, far)
		}
	}))
	p.t.Cleanup(proxy.Close)
	p.setenv("NBKEEL_SERVER="+proxy.URL+target.Path, "NBKEEL_SERVER_TOKEN="+p.lab.token)
	return c
}

// relay leaves the server's side of a cut link open, as a real network does for a while.
func (c *cutter) relay(near, far *websocket.Conn) {
	ctx := context.Background()
	defer func() { _ = near.CloseNow() }()
	var cut atomic.Bool
	go func() {
		for {
			kind, frame, err := far.Read(ctx)
			if !cut.Load() && (err != nil || near.Write(ctx, kind, frame) != nil) {
				_ = near.CloseNow()
			}
			if err != nil {
				return
			}
		}
	}()
	for {
		kind, frame, err := near.Read(ctx)
		if err != nil {
			return
		}
		if bytes.HasPrefix(frame, []byte{0, 2}) && c.armed.CompareAndSwap(true, false) {
			cut.Store(true)
			c.caught <- func() { _ = far.Write(ctx, kind, frame) }
			<-c.resume
			return
		}
		_ = far.Write(ctx, kind, frame)
	}
}

// insert appends a cell, and calls meanwhile between the sending of that edit and the cut.
func (c *cutter) insert(p *labProject, source string, meanwhile func(deliver func())) {
	p.t.Helper()
	c.armed.Store(true)
	edit := p.start("insert", "link.ipynb", "--type", "code", "--source", source)
	select {
	case deliver := <-c.caught:
		meanwhile(deliver)
	case <-edit.ended:
		p.t.Fatalf("no edit passed:\n%s", edit.output())
	}
	c.resume <- struct{}{}
	edit.wait(0)
}

func TestADroppedLinkLosesAndDoublesNothing(t *testing.T) {
	costly(t)
	inEach(t, func(t *testing.T, p *labProject) {
		p.notebook("link.ipynb", "first")
		p.open("link.ipynb")
		ada, c := p.enter("link.ipynb"), p.throughCutter()

		c.refuses.Store(true)
		before := p.read("link.ipynb")
		refusal := p.run(2, "edit", "link.ipynb", "c0", "--source", "under her hands").output()
		contains(t, refusal, "open in JupyterLab", "nothing was changed")
		lacks(t, refusal, p.lab.token)
		equal(t, p.read("link.ipynb"), before)
		c.refuses.Store(false)

		var late func()
		c.insert(p, "lost", func(func()) { ada.ask(`type_at(0, 0, "the ")`) })
		c.insert(p, "unanswered", func(deliver func()) { deliver() })
		c.insert(p, "late", func(deliver func()) { late = deliver })
		late()
		want := []string{"the first", "lost", "unanswered", "late"}
		equal(t, ada.sees("source"), want)

		// A file that is deleted through the server and written again gets a room with a new history.
		rebuild := func() {
			p.saved("link.ipynb", want...)
			ada.leave()
			text := p.read("link.ipynb")
			p.api(http.MethodDelete, "api/contents/"+p.served("link.ipynb"), nil)
			p.write("link.ipynb", text)
			ada = p.enter("link.ipynb")
		}
		c.insert(p, "saved", func(deliver func()) {
			deliver()
			want = append(want, "saved")
			rebuild()
		})
		c.insert(p, "not saved", func(func()) { rebuild() })
		want = append(want, "not saved")
		equal(t, ada.sees("source"), want)
		p.saved("link.ipynb", want...)
	}, collaboration, documents)
}

// restart kills a server and starts it again at the same address.
func (l *jupyterLab) restart(flags ...string) error {
	old := l.cmd
	_, _ = old.Process.Signal(syscall.SIGKILL), old.Wait()
	l.cmd = exec.Command(old.Path, slices.Concat(old.Args[1:], flags)...)
	l.cmd.Dir, l.cmd.Env = old.Dir, old.Env
	if err := l.cmd.Start(); err != nil {
		return err
	}
	return l.awaitStart()
}

// jupyter-collaboration comes back with the history that it has stored. The other comes back without,
// and here with its outputs service.
func TestAServerRestartsUnderAnEdit(t *testing.T) {
	costly(t)
	own := func(l *jupyterLab) *jupyterLab {
		private := &jupyterLab{name: l.name, tools: l.tools, base: l.base}
		t.Cleanup(private.stop)
		return private
	}
	inEach(t, func(t *testing.T, p *labProject) {
		stored := rand.Text()
		p.notebookOf("link.ipynb", map[string]any{
			"cell_type": "code", "id": "c0", "source": "first", "metadata": map[string]any{}, "execution_count": 1,
			"outputs": []any{map[string]any{"output_type": "stream", "name": "stdout", "text": stored}},
		})
		p.open("link.ipynb")
		ada, c := p.enter("link.ipynb"), p.throughCutter()
		c.insert(p, "second", func(deliver func()) {
			deliver()
			p.saved("link.ipynb", "first", "second")
			ada.leave()
			check(t, p.lab.restart("--OutputProcessor.use_outputs_service=True"))
			p.open("link.ipynb")
			ada = p.enter("link.ipynb")
		})
		p.run(0, "insert", "link.ipynb", "--type", "code", "--source", "3")
		equal(t, ada.sees("source"), []string{"first", "second", "3"})
		contains(t, p.run(0, "read", "link.ipynb", "c0").output(), stored)
		if p.lab.tools == documents.tools {
			lacks(t, ada.ask("each('outputs')").text(""), stored)
			contains(t, p.run(3, "run", "link.ipynb", "2").output(), "outputs service")
		}
		p.run(0, "clear", "link.ipynb")
		eventually(t, "the output leaves the file", func() bool {
			text := p.read("link.ipynb")
			return strings.Contains(text, "nbformat_minor") && !strings.Contains(text, stored)
		})
	}, own(collaboration), own(documents))
}
