//go:build unix

package e2e

import (
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// A line is a proxy that can lose what is sent through it, and then hang up.
type line struct {
	address string
	mu      sync.Mutex
	state   string // "", "deaf" or "down"
	conns   []net.Conn
	lost    strings.Builder // what the server said while it was deaf
	unsent  int
}

func lineTo(t *testing.T, server string) *line {
	target, _ := url.Parse(server)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	l := &line{address: "http://" + listener.Addr().String() + target.Path}
	t.Cleanup(func() {
		_ = listener.Close()
		l.set("down")
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target.Host)
			l.mu.Lock()
			if l.conns = append(l.conns, near); err != nil || l.state == "down" {
				_ = near.Close()
			}
			if err == nil {
				l.conns = append(l.conns, far)
				go l.pass(near, far, true)
				go l.pass(far, near, false)
			}
			l.mu.Unlock()
		}
	}()
	return l
}

func (l *line) pass(to, from net.Conn, fromServer bool) {
	defer to.Close()
	for block := make([]byte, 1<<16); ; {
		n, err := from.Read(block)
		if err != nil {
			return
		}
		var sink io.Writer = to
		l.mu.Lock()
		if l.state == "deaf" {
			if sink = io.Discard; fromServer {
				l.lost.Write(block[:n])
			} else {
				l.unsent += n
			}
		}
		l.mu.Unlock()
		_, _ = sink.Write(block[:n])
	}
}

func (l *line) set(state string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state = state; state == "down" {
		for _, conn := range l.conns {
			_ = conn.Close()
		}
		l.conns, l.unsent = nil, 0
	}
}

func (l *line) has(holds func() bool) func() bool {
	return func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return holds()
	}
}

// farApart returns a folder on a server, a project that the server knows nothing of, and the line between them.
func farApart(t *testing.T) (there *labProject, here *project, l *line, address string) {
	there = newLabProject(t, plainLab)
	l = lineTo(t, there.lab.URL)
	dir, err := os.MkdirTemp("/tmp", "nbk")
	check(t, err)
	here = projectIn(t, dir, t.Cleanup)
	here.setenv("NBKEEL_SERVER_TOKEN="+there.lab.token, "JUPYTER_RUNTIME_DIR="+here.path("none"))
	return there, here, l, l.address + "lab/tree/" + there.served("")
}

func TestKernelOnAServerThatLacksTheNotebook(t *testing.T) {
	there, p, l, address := farApart(t)
	p.setenv("NBKEEL_SERVER=" + address)
	there.write("d.csv", "x\n1\n")
	there.write("util.py", "def f():\n    return 1\n")
	p.write("d.csv", "x\n99\n")
	p.notebook("n.ipynb", "rows = open('d.csv').read().split()[1:]", "rows.append('2')", "print(rows)", "import util\nutil.f()",
		"1", "!wc -l < d.csv")
	p.run(0, "edit", "n.ipynb", "c4", "--source", "import os\n_ = open('made', 'w').write('x')")
	contains(t, p.run(0, "run", "n.ipynb").output(), "it works in "+there.dir)
	equal(t, p.printed("n.ipynb", 2), "['1', '2']\n")
	equal(t, []bool{there.exists("made"), p.exists("made"), there.exists("n.ipynb")}, []bool{true, false, false})
	lacks(t, p.read("n.ipynb"), "history.sqlite")
	all := "fresh fresh fresh fresh fresh fresh"
	p.write("d.csv", "x\n100\n")
	equal(t, states(p.json(0, "status", "n.ipynb")), all)

	there.write("d.csv", "x\n3\n")
	there.write("util.py", "def f():\n    return 22\n")
	equal(t, states(p.json(0, "status", "n.ipynb")), "stale stale stale stale fresh stale")
	p.run(0, "run", "n.ipynb", "--stale", "--yes")
	equal(t, p.printed("n.ipynb", 2), "['3', '2']\n")
	contains(t, p.read("n.ipynb"), `"22"`)
	p.run(0, "edit", "n.ipynb", "c1", "--source", "rows.clear()")
	p.run(0, "run", "n.ipynb", "c1", "--yes")
	contains(t, p.run(0, "eval", "n.ipynb", "rows").output(), "[]")
	p.run(0, "undo", "n.ipynb", "--yes")
	p.run(0, "undo", "n.ipynb", "--yes")
	contains(t, p.run(0, "eval", "n.ipynb", "rows").output(), "['3', '2']")
	p.json(0, "verify", "n.ipynb").is("notebooks.0.verdict", "reproduced")
	contains(t, p.run(3, "run", "n.ipynb", "--server", "off").output(), "already has a kernel")

	kernel := p.json(0, "kernel", "list").number("kernels.0.pid")
	p.run(0, "daemon", "stop")
	gone(t, kernel)
	equal(t, states(p.json(0, "status", "n.ipynb")), all)
	there.write("d.csv", "x\n4\n")
	p.json(1, "verify", "n.ipynb", "--cold").is("notebooks.0.cells.2.verdict", "differs")

	p.setenv("NBKEEL_SERVER=")
	p.write("nbkeel.toml", "server = '"+address+"'\n")
	contains(t, p.run(3, "run", "n.ipynb").output(), "nbkeel trust")
	p.write("nbkeel.toml", "")
	check(t, os.WriteFile(p.getenv("NBKEEL_HOME")+"/settings.toml", []byte("server = '"+address+"'\n"), 0o600))
	contains(t, p.run(2, "run", "n.ipynb", "--kernel", "gpu").output(), "has no kernel \"gpu\"", "python3")
	l.set("down")
	status := p.json(0, "status", "n.ipynb")
	equal(t, states(status), strings.ReplaceAll(all, "fresh", "unknown"))
	contains(t, status.text("cells.0.reasons.0.text"), "does not answer")
	p.run(0, "edit", "n.ipynb", "c2", "--source", "print(*rows)")
}

func TestRemoteKernelTakesAnEnvFileAndAFolder(t *testing.T) {
	costly(t)
	there, p, l, address := farApart(t)
	p.setenv("NBKEEL_SERVER=" + address)
	there.write("d.txt", "top")
	there.write("sub/d.txt", "below")
	p.write("nbkeel.toml", "[kernel]\nenv_file = '.env'\n")
	p.write(".env", "LEVEL=1\n")
	p.notebook("n.ipynb", "import os", "print(os.environ['LEVEL'], open('d.txt').read())", "rows = iter([1, 2])")
	contains(t, p.run(2, "run", "n.ipynb", "--cwd", "elsewhere").output(), "has no folder", there.path("elsewhere"))
	p.run(0, "run", "n.ipynb", "--cwd", "sub", "-o", "out/o.ipynb")
	equal(t, p.printed("out/o.ipynb", 1), "1 below\n")
	equal(t, states(p.json(0, "status", "out/o.ipynb")), "fresh fresh fresh")
	p.run(0, "run", "n.ipynb")
	equal(t, states(p.json(0, "status", "n.ipynb")), "fresh fresh fresh")
	p.run(0, "insert", "n.ipynb", "--source", "os.environ['MORE'] = str(next(rows))")
	p.run(0, "run", "n.ipynb", "3")
	contains(t, p.run(0, "undo", "n.ipynb").output(), "replay") // which loses nothing with the server's log and IPython's history

	l.set("down")
	contains(t, p.run(0, "read", "n.ipynb").output(), "import os")
	p.run(0, "edit", "n.ipynb", "c2", "--source", "rows = []")
	equal(t, p.json(0, "status", "n.ipynb").text("cells.1.state"), "unknown")
	l.set("")
}

func TestDroppedLineLosesNothingOfARemoteRun(t *testing.T) {
	there, p, l, address := farApart(t)
	p.notebook("n.ipynb", "runs = 0", "print('before', flush=True)\n"+hold("cell")+"\nfor i in range(3000):\n    print(i, flush=True)\n'the result'",
		"runs += 1\nruns", "print('x' * 5_000_000)")
	run := p.start("run", "n.ipynb", "c0", "c1", "c3", "--server", address)
	there.await("cell")
	l.set("deaf")
	there.release("cell")
	eventually(t, "the cell ends", l.has(func() bool { return strings.Contains(l.lost.String(), "execute_reply") }))
	l.set("down")
	l.set("")
	lacks(t, run.wait(0).output(), "missing")
	equal(t, strings.Count(p.printed("n.ipynb", 1), "\n"), 3001)
	contains(t, p.read("n.ipynb"), "'the result'")
	equal(t, len(p.printed("n.ipynb", 3)), 5_000_001)

	// A request that is lost on its way is sent again, and runs once. The kernel stays the notebook's with no --server.
	l.set("deaf")
	run = p.start("eval", "n.ipynb", "runs += 1\nruns")
	eventually(t, "a request is lost", l.has(func() bool { return l.unsent > 200 }))
	l.set("down")
	l.set("")
	run.wait(0)
	p.run(0, "run", "n.ipynb", "c2", "--force")
	equal(t, p.stored("n.ipynb").text("cells.2.outputs.0.data.text/plain"), "2")
	p.json(0, "status", "n.ipynb").is("cells.1.state", "fresh").is("cells.3.state", "fresh")

	contains(t, p.run(1, "eval", "n.ipynb", "import os; os._exit(1)").output(), "the kernel died")
	p.run(0, "daemon", "stop")
	eventually(t, "its kernels are shut down", func() bool {
		records, _ := filepath.Glob(p.getenv("NBKEEL_HOME") + "/server-kernels/*/*")
		return len(records) == 0
	})
}

func TestKernelsThatACrashLeftOnAServerAreEnded(t *testing.T) {
	costly(t)
	_, p, _, address := farApart(t)
	p.setenv("NBKEEL_SERVER=" + address)
	p.notebook("n.ipynb", "1")
	p.run(0, "run", "n.ipynb")
	kernel, daemon := p.json(0, "kernel", "list").number("kernels.0.pid"), p.json(0, "daemon", "status").number("pid")
	check(t, syscall.Kill(daemon, syscall.SIGKILL))
	gone(t, daemon)
	equal(t, alive(kernel), true)
	p.run(0, "run", "n.ipynb")
	gone(t, kernel)
}
