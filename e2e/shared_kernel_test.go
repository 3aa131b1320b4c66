//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nbkeel/nbkeel/jupyter"
)

// A tab stands in for JupyterLab's connection to a notebook's kernel. It leaves the document alone.
type tab struct {
	p      *labProject
	kernel string
	client *jupyter.Client
}

// tab opens nb.ipynb.
func (p *labProject) tab(kernelspec string) *tab {
	b := &tab{p: p, kernel: "api/kernels/" + p.openIn("nb.ipynb", kernelspec)}
	b.connect()
	return b
}

func (b *tab) connect() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := b.p.lab.Dial(ctx, b.kernel+"/channels?session_id=tab", jupyter.WebSocketProtocol)
	check(b.p.t, err)
	client := jupyter.NewClient(jupyter.OverWebSocket(conn), nil)
	b.p.t.Cleanup(func() { _ = client.Close() })
	_, err = client.Ready(ctx)
	check(b.p.t, err)
	b.client = client
}

func (b *tab) start(cell, code string) *jupyter.Call {
	return b.client.Go(jupyter.Execute{Code: code, CellID: cell, History: true}.Message())
}

// finish waits for code that must end well.
func (b *tab) finish(call *jupyter.Call) {
	b.p.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	reply, err := call.Wait(ctx)
	if check(b.p.t, err); reply.Status != "ok" {
		b.p.t.Fatalf("the person's code ended in %s: %s", reply.ErrorName, reply.ErrorValue)
	}
}

func (b *tab) run(cell, code string) {
	b.p.t.Helper()
	b.finish(b.start(cell, code))
}

// settled returns the status of nb.ipynb once nbkeel is in the kernel, and that is idle.
func (p *labProject) settled() (status value) {
	p.t.Helper()
	eventually(p.t, "nbkeel is in the idle kernel", func() bool {
		status = p.json(0, "status", "nb.ipynb")
		return status.text("kernel.state") == "idle" && status.text("kernel.server") != ""
	})
	return status
}

func states(status value) string { return strings.Join(status.at("cells").each("state"), " ") }

func TestSharedKernel(t *testing.T) {
	costly(t)
	inEach(t, func(t *testing.T, p *labProject) {
		p.notebook("nb.ipynb", "x = 1", "y = x + 1", "print(y * 10_000)", "print(len(early))")
		b := p.tab("python3")
		b.run("", "early = [1]")
		p.json(0, "run", "nb.ipynb")
		status := p.settled().is("ghosts", "early")
		equal(t, states(status), "fresh fresh fresh unknown")
		equal(t, strings.Count(p.run(0, "read", "nb.ipynb", "c2").stdout.String(), "20000"), 1)
		b.run("", "assert y == 2") // the tab still gets its answers

		b.run("c0", "x = 1")
		contains(t, p.settled().text("by_hand"), "cell 0 ran again after cell 3")
		contains(t, p.run(0, "status", "nb.ipynb").output(), "shared with JupyterLab", "run by hand: cell 0, and 1 piece of scratch code")
		p.run(0, "edit", "nb.ipynb", "c0", "--source", "x = 5")
		b.run("", "x = 5") // with no id, as when the server runs the cell
		status = p.settled()
		equal(t, states(status), "fresh stale stale unknown")
		contains(t, status.text("cells.1.reasons.0.text"), "which cell 0 (c0) has changed since")
		equal(t, p.json(0, "run", "nb.ipynb", "c2", "--stale").at("ran").each(""), []string{"c1", "c2"})

		b.run("", "y = 0")
		contains(t, p.run(3, "run", "nb.ipynb", "c2").output(), "scratch code")
		p.run(0, "kernel", "stop", "nb.ipynb")
		p.settled()
		p.run(0, "daemon", "stop")
		b.run("", "assert early == [1] and x == 5")
	}, plainLab, collaboration, documents)
}

func TestRunsByHandLeaveTheFileAlone(t *testing.T) {
	p := newLabProject(t, plainLab)
	p.notebook("nb.ipynb", "old = [1]", "x = 2", "print(x)", "print(old)")
	b := p.tab("python3")
	b.run("c0", "old = [1]")
	unsaved := p.read("nb.ipynb")
	p.settled().is("ghosts", "[]").is("variables.0.unseen", "true")
	b.run("c1", "x = 2")
	b.run("c2", "print(x)")
	b.run("c3", "print(old)")
	equal(t, states(p.settled()), "unrun unrun unrun unrun")
	equal(t, p.read("nb.ipynb"), unsaved)

	var cells []any
	for i, cell := range p.stored("nb.ipynb").at("cells").list() {
		saved := cell.raw.(map[string]any)
		if saved["execution_count"] = i + 1; i >= 2 {
			saved["outputs"] = []any{map[string]any{"output_type": "stream", "name": "stdout", "text": []string{"2\n", "[1]\n"}[i-2]}}
		}
		cells = append(cells, saved)
	}
	p.notebookOf("nb.ipynb", cells...)
	saved := p.read("nb.ipynb")
	equal(t, states(p.settled()), "unknown fresh fresh unknown")
	equal(t, p.read("nb.ipynb"), saved)

	equal(t, p.json(0, "run", "nb.ipynb", "--stale").at("ran").each(""), []string{"c0", "c3"})
	p.run(0, "daemon", "stop")
	equal(t, states(p.json(0, "status", "nb.ipynb", "--server", "off")), "fresh fresh fresh fresh")
}

func TestTextThatTheKernelDropsInARunByHandIsNotFresh(t *testing.T) {
	p := newLabProject(t, plainLab)
	sources := []string{"import logging; logging.disable()", `print('total', '\ud800')`} // or the kernel prints a traceback
	p.notebook("nb.ipynb", sources...)
	b := p.tab("python3")
	p.settled()
	var cells []any
	for i, cell := range p.stored("nb.ipynb").at("cells").list() {
		b.run(fmt.Sprint("c", i), sources[i])
		cell.raw.(map[string]any)["execution_count"] = i + 1
		cells = append(cells, cell.raw)
	}
	p.notebookOf("nb.ipynb", cells...)
	equal(t, states(p.settled()), "fresh unknown")
}

func TestEachLookAtAPersonsKernelIsTheDaemons(t *testing.T) {
	p := newLabProject(t, plainLab)
	p.notebook("nb.ipynb", "x = 1")
	p.tab("python3")
	for _, command := range []string{"view", "status", "vars"} {
		p.run(0, command, "nb.ipynb")
		eventually(t, "the daemon is in the kernel after "+command, func() bool { return strings.Contains(p.run(0, "kernel", "list").output(), "nb.ipynb") })
		p.run(0, "daemon", "stop")
	}
}

func TestPersonRestartsTheKernel(t *testing.T) {
	costly(t)
	inEach(t, func(t *testing.T, p *labProject) {
		p.notebook("nb.ipynb", "x = 1")
		b := p.tab("python3")
		p.run(0, "run", "nb.ipynb")
		p.api(http.MethodPost, b.kernel+"/restart", nil)
		_ = b.client.Close()
		b.connect()
		eventually(t, "the probe is back, unasked", func() bool {
			b.run("", "if __import__('sys').modules.get('nbkeel_probe'): open('back', 'w').close()")
			return p.exists("back")
		})
		p.settled().is("cells.0.loaded", "false").is("variables", "[]")
		b.run("c0", "x = 1")
		p.settled().is("cells.0.loaded", "true").is("cells.0.state", "fresh")

		p.closeSessions()
		contains(t, p.run(0, "run", "nb.ipynb").output(), "started a kernel")
	}, plainLab, documents)
}

func TestTheirKernelIsNotRestartedUnasked(t *testing.T) {
	p := newLabProject(t, plainLab)
	p.withoutValues()
	p.notebook("nb.ipynb", "items = []", "items.append(1)\nprint(items)", "print(early)")
	b := p.tab("python3")
	b.run("", "early = 1")
	p.run(0, "run", "nb.ipynb")
	pid := p.settled().number("kernel.pid")

	contains(t, p.run(3, "run", "nb.ipynb", "c1").output(), "restarts the kernel that is open in JupyterLab")
	contains(t, p.run(3, "run", "nb.ipynb", "--stale").output(), "restarts the kernel that is open in JupyterLab")
	contains(t, p.run(3, "undo", "nb.ipynb").output(), "restarts the kernel that is open in JupyterLab", "drops `early`")
	p.run(3, "kernel", "restart", "nb.ipynb")
	contains(t, p.run(0, "eval", "nb.ipynb", "items.append(2); print(items)", "--try").output(), "[1, 2]", "it lacks `early`")
	b.run("", "assert early == 1 and items == [1]")
	equal(t, p.settled().number("kernel.pid"), pid)

	p.json(0, "run", "nb.ipynb", "c1", "--yes").is("rewind.way", "replay").is("cells.0.state", "fresh")
	equal(t, p.printed("nb.ipynb", 1), "[1]\n")
	gone(t, pid)
	equal(t, p.settled().at("variables").each("name"), []string{"items"})
	p.run(0, "undo", "nb.ipynb", "--yes")
	p.run(0, "kernel", "restart", "nb.ipynb")
	p.settled().is("variables", "[]")
}

func TestInterruptsSpareThePerson(t *testing.T) {
	costly(t)
	p := newLabProject(t, plainLab)
	stubborn := "import signal\nusual = signal.signal(signal.SIGINT, signal.SIG_IGN)\n" + hold("stubborn") + "signal.signal(signal.SIGINT, usual);"
	p.notebook("nb.ipynb", hold("ours"), stubborn)
	b := p.tab("python3")
	theirs := b.start("", hold("theirs"))
	p.await("theirs")
	contains(t, p.run(0, "status", "nb.ipynb").output(), "joins it when it is free")
	contains(t, p.run(0, "kernel", "interrupt", "nb.ipynb").output(), "started by a person")
	p.release("theirs")
	b.finish(theirs)
	p.settled()

	theirs = b.start("", hold("second"))
	p.await("second")
	job := p.json(4, "run", "nb.ipynb", "c0", "--detach").text("job")
	eventually(t, "the waiting run is interrupted", func() bool {
		return strings.Contains(p.run(0, "kernel", "interrupt", "nb.ipynb").output(), "interrupted")
	})
	p.json(1, "wait", job).is("status", "interrupted").is("ran", "[]")
	contains(t, p.run(0, "kernel", "interrupt", "nb.ipynb").output(), "started by a person")
	p.release("second")
	b.finish(theirs)

	ours := p.start("run", "nb.ipynb", "c0", "--json")
	p.await("ours")
	theirs = b.start("", hold("queued"))
	p.run(0, "kernel", "interrupt", "nb.ipynb")
	ours.wait(1).json().is("status", "interrupted")
	p.await("queued")
	p.release("queued")
	b.finish(theirs)

	b.run("", "kept = 1")
	contains(t, p.json(1, "run", "nb.ipynb", "c1", "--timeout", "2").is("status", "timeout").text("warnings"), "still runs")
	p.release("stubborn")
	b.run("", "assert kept == 1")
}

// A relay passes connections on to a server, and can drop its websockets and hold new ones back.
type relay struct {
	url     string
	gate    sync.RWMutex
	mu      sync.Mutex
	sockets []net.Conn
}

func newRelay(t *testing.T, to string) *relay {
	target, err := url.Parse(to)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r := &relay{url: fmt.Sprint("http://", listener.Addr(), target.Path)}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go r.pass(conn, target.Host)
		}
	}()
	return r
}

func (r *relay) pass(conn net.Conn, host string) {
	defer conn.Close()
	r.gate.RLock()
	r.mu.Lock()
	r.sockets = append(r.sockets, conn)
	r.mu.Unlock()
	r.gate.RUnlock()
	server, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(conn, server)
		_ = conn.Close()
	}()
	_, _ = io.Copy(server, conn)
}

func (r *relay) cut() (mend func()) {
	r.gate.Lock()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.sockets {
		_ = conn.Close()
	}
	return r.gate.Unlock
}

func TestKernelConnectionDrops(t *testing.T) {
	p := newLabProject(t, plainLab)
	p.notebook("nb.ipynb", "x = 1", "print(x)", "open('log', 'a').write('ran')\n"+hold("cell"), "z = 1")
	b := p.tab("python3")
	r := newRelay(t, p.lab.URL)
	p.setenv("JUPYTER_RUNTIME_DIR=", "NBKEEL_SERVER="+r.url, "NBKEEL_SERVER_TOKEN="+p.lab.token)
	p.run(0, "run", "nb.ipynb", "c0")
	r.cut()()
	p.settled().is("cells.0.loaded", "true") // nothing was missed

	mend := r.cut()
	b.run("", "x = 2")
	mend()
	p.json(0, "run", "nb.ipynb", "c1").is("cells.0.state", "unknown").is("cells.0.outputs.0.text", "2\n")

	run := p.start("run", "nb.ipynb", "c2", "c3", "--json")
	p.await("cell")
	mend = r.cut()
	p.release("cell")
	b.run("", "pass")
	mend()
	result := run.wait(0).json()
	equal(t, result.at("cells").each("state"), []string{"unknown", "fresh"})
	contains(t, result.text("warnings"), "connection dropped")
	equal(t, p.read("log"), "ran")
	flood := p.json(0, "eval", "nb.ipynb", "print('x' * 4_000_000)")
	contains(t, flood.text("warnings"), "held output back")
	lacks(t, p.run(0, "kernel", "list").output()+p.run(0, "eval", "nb.ipynb", "!env", "--try", "--yes").output(), p.lab.token)
}

func TestOwnKernelWaitsWhileTheNotebookIsOpen(t *testing.T) {
	p := newLabProject(t, plainLab)
	p.notebook("nb.ipynb", "x = 1")
	p.run(0, "eval", "nb.ipynb", "mine = 41")
	p.open("nb.ipynb")
	contains(t, p.run(1, "eval", "nb.ipynb", "mine").output(), "own kernel keeps its variables", "NameError")
	servers := p.json(0, "kernel", "list").at("kernels").each("server")
	equal(t, slices.Sorted(slices.Values(servers)), []string{"", p.lab.URL})
	contains(t, p.run(0, "eval", "nb.ipynb", "mine + 1", "--server", "off").output(), "42")
}

// install gives the server a kernelspec.
func (p *labProject) install(name, language string, argv ...string) {
	text, err := json.Marshal(map[string]any{"argv": append(argv, "-f", "{connection_file}"), "display_name": name, "language": language})
	check(p.t, err)
	p.write(filepath.Join(p.lab.dir, "path", "kernels", name, "kernel.json"), string(text))
}

func TestSharingAnOlderKernel(t *testing.T) {
	p := newLabProject(t, plainLab)
	p.install("older", "python", filepath.Join(repo, ".tools", "ipykernel6", "bin", "python"), "-m", "ipykernel_launcher")
	p.notebook("nb.ipynb", "a = []", "b.append(1)", "print(a)", hold("ours"))
	b := p.tab("older")
	b.run("", "a = b = []")
	p.settled()
	b.run("c1", "b.append(1)")
	p.json(0, "run", "nb.ipynb", "c2").is("cells.0.outputs.0.text", "[1]\n").is("cells.0.state", "unknown")
	p.json(1, "run", "nb.ipynb", "c3", "--timeout", "2").is("status", "timeout")
	b.run("", "del b")
	equal(t, slices.Contains(p.settled().at("variables").each("name"), "b"), false)
}

func TestSharingAKernelWithNoProbe(t *testing.T) {
	costly(t)
	p := newLabProject(t, plainLab)
	p.install("bash", "bash", python, "-m", "bash_kernel")
	p.notebook("nb.ipynb", "x=1", "echo $x")
	p.write("nb.ipynb", strings.Replace(p.read("nb.ipynb"), `"language": "python"`, `"language": "bash"`, 1))
	b := p.tab("bash")
	equal(t, p.json(0, "run", "nb.ipynb").at("cells").each("state"), []string{"fresh", "fresh"})
	b.run("", "x=2")
	p.json(0, "run", "nb.ipynb", "c1").is("cells.0.outputs.0.text", "2\n").is("cells.0.state", "unknown")
	p.run(3, "run", "nb.ipynb", "--stale")
	equal(t, p.json(0, "run", "nb.ipynb", "--stale", "--yes").at("cells").each("state"), []string{"fresh", "fresh"})
}
