//go:build unix

package e2e

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/jupyterlab"
)

// A jupyterLab is a real server on loopback. It starts when a test first needs it, and all tests share it.
type jupyterLab struct {
	name, tools, base string
	noRooms           bool
	// Those with nbkeel's extension have one test each.
	prefix string // an environment to start it in, in place of that of tools
	env    []string

	*jupyterlab.Server
	token, dir string
	cmd        *exec.Cmd
	once       sync.Once
	err        error
}

var (
	collaboration = &jupyterLab{name: "collaboration", tools: "lab-collaboration", base: "/user/ada/"}
	documents     = &jupyterLab{name: "documents", tools: "lab-documents", base: "/"}
	// plainLab has no rooms. Its pages still ask for them, so it is not for a browser.
	plainLab = &jupyterLab{name: "plain", tools: "lab-collaboration", base: "/", noRooms: true}
)

func (l *jupyterLab) runtimeDir() string { return filepath.Join(l.dir, "runtime") }

func (l *jupyterLab) start() (err error) {
	if l.dir, err = os.MkdirTemp("/tmp", "nbk-lab"); err != nil {
		return err
	}
	if l.dir, err = filepath.EvalSymlinks(l.dir); err != nil {
		return err
	}
	kernelspec, _ := json.Marshal(map[string]any{
		"argv": []string{python, "-m", "ipykernel_launcher", "-f", "{connection_file}"}, "display_name": "Python 3", "language": "python",
	})
	extensions := map[string]bool{"jupyter_lsp": false}
	if l.noRooms {
		extensions["jupyter_server_ydoc"] = false
	}
	config, _ := json.Marshal(map[string]any{"ServerApp": map[string]any{"jpserver_extensions": extensions}})
	for name, text := range map[string]string{
		"root/.keep": "", "path/kernels/python3/kernel.json": string(kernelspec), "config/jupyter_server_config.json": string(config),
		"config/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings": `{"fetchNews": "false", "checkForUpdates": false}`,
	} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(l.dir, name)), 0o700)
		if err := os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_ = listener.Close() // should the port be taken meanwhile, the server tries the next
	log, err := os.Create(filepath.Join(l.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	l.token = rand.Text()
	l.cmd = exec.Command(filepath.Join(cmp.Or(l.prefix, filepath.Join(repo, ".tools", l.tools)), "bin", "python"),
		"-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", fmt.Sprint("--port=", listener.Addr().(*net.TCPAddr).Port),
		"--ServerApp.base_url="+l.base, "--ServerApp.root_dir="+filepath.Join(l.dir, "root"), "--ServerApp.terminals_enabled=False",
		"--LabApp.expose_app_in_browser=True", "--JupyterNotebookApp.expose_app_in_browser=True",
		"--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
	)
	l.cmd.Dir, l.cmd.Stdout, l.cmd.Stderr = l.dir, log, log
	l.cmd.Env = slices.Concat(cleanEnv(), l.env, []string{"JUPYTER_TOKEN=" + l.token, "JUPYTER_RUNTIME_DIR=" + l.runtimeDir()})
	for name, folder := range map[string]string{"JUPYTER_PATH": "path", "JUPYTER_DATA_DIR": "data", "JUPYTER_CONFIG_DIR": "config", "IPYTHONDIR": "ipython"} {
		l.cmd.Env = append(l.cmd.Env, name+"="+filepath.Join(l.dir, folder))
	}
	if err := l.cmd.Start(); err != nil {
		return fmt.Errorf("%w: run make test", err)
	}
	return l.awaitStart()
}

func (l *jupyterLab) awaitStart() error {
	getenv := func(name string) string { return map[string]string{"JUPYTER_RUNTIME_DIR": l.runtimeDir()}[name] }
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for ; alive(l.cmd.Process.Pid) && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if servers, _ := jupyterlab.Servers(getenv); len(servers) == 1 && servers[0].Do(ctx, http.MethodGet, "api/status", nil, nil) == nil {
			l.Server = servers[0]
			return nil
		}
	}
	return fmt.Errorf("the server did not start:\n%s", l.log())
}

// log returns the end of what the server has printed.
func (l *jupyterLab) log() string {
	text, _ := os.ReadFile(filepath.Join(l.dir, "log"))
	return strings.ReplaceAll(string(text[max(0, len(text)-4000):]), l.token, "...")
}

func (l *jupyterLab) stop() {
	if l.cmd != nil && l.cmd.Process != nil {
		_ = l.cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(10*time.Second, func() { _ = l.cmd.Process.Kill() }).Stop()
		_ = l.cmd.Wait()
	}
	_ = os.RemoveAll(l.dir)
}

func stopLabs() {
	var all sync.WaitGroup
	for _, l := range []*jupyterLab{collaboration, documents, plainLab} {
		all.Go(l.stop)
	}
	all.Wait()
}

// A labProject is a project in a folder of its own under a server's root. It finds that server alone.
type labProject struct {
	*project
	lab *jupyterLab
}

// newLabProject also marks the test as parallel.
func newLabProject(t *testing.T, l *jupyterLab) *labProject {
	t.Parallel()
	l.once.Do(func() { l.err = l.start() })
	check(t, l.err)
	dir, err := os.MkdirTemp(l.Root, "p")
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the server's log ends:\n" + l.log())
		}
	})
	p := &labProject{projectIn(t, dir, t.Cleanup), l}
	p.setenv("JUPYTER_RUNTIME_DIR=" + l.runtimeDir())
	t.Cleanup(p.closeSessions)
	return p
}

// inEach runs a test against each of the servers.
func inEach(t *testing.T, test func(*testing.T, *labProject), labs ...*jupyterLab) {
	t.Parallel()
	for _, l := range labs {
		t.Run(l.name, func(t *testing.T) { test(t, newLabProject(t, l)) })
	}
}

// served returns the path by which the server knows a file of the project.
func (p *labProject) served(name string) string { return filepath.Base(p.dir) + "/" + name }

// api sends a request to the server, which must do it.
func (p *labProject) api(method, path string, body any) value {
	p.t.Helper()
	var text json.RawMessage
	into := any(&text)
	if method == http.MethodDelete || strings.HasSuffix(path, "/interrupt") {
		into, text = nil, json.RawMessage("null")
	}
	check(p.t, p.lab.Do(context.Background(), method, path, body, into))
	return parse(p.t, string(text))
}

// open starts a session for a notebook, as opening it in JupyterLab does, and returns its kernel's id.
func (p *labProject) open(name string) string {
	p.t.Helper()
	return p.openIn(name, "python3")
}

func (p *labProject) openIn(name, kernelspec string) string {
	p.t.Helper()
	return p.api(http.MethodPost, "api/sessions", map[string]any{
		"path": p.served(name), "name": filepath.Base(name), "type": "notebook", "kernel": map[string]any{"name": kernelspec},
	}).text("kernel.id")
}

// closeSessions shuts down the project's kernels in the server.
func (p *labProject) closeSessions() {
	for _, session := range p.api(http.MethodGet, "api/sessions", nil).list() {
		if strings.HasPrefix(session.text("path"), p.served("")) {
			_ = p.lab.Do(context.Background(), http.MethodDelete, "api/sessions/"+session.text("id"), nil, nil)
		}
	}
}

// getenv reads the project's environment.
func (p *project) getenv(name string) string {
	for _, entry := range slices.Backward(p.env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func TestFindingServers(t *testing.T) {
	p := newLabProject(t, collaboration)
	p.notebook("sub dir/a#1.ipynb", "1")
	p.notebook("copy/a#1.ipynb", "1")
	check(t, os.Chtimes(p.path("copy/a#1.ipynb"), time.Time{}, time.Now().Add(-time.Minute)))
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(p.path("sub dir"), link))
	kernel := p.open("sub dir/a#1.ipynb")
	finds := func(file, want string) {
		t.Helper()
		open, err := jupyterlab.Find(t.Context(), p.getenv, p.path(file))
		check(t, err)
		got := ""
		if open != nil {
			got = open.KernelID
			equal(t, open.Path, p.served("sub dir/a#1.ipynb"))
		}
		equal(t, got, want)
	}
	finds("sub dir/a#1.ipynb", kernel)
	finds(filepath.Join(link, "a#1.ipynb"), kernel)
	finds("copy/a#1.ipynb", "")
	p.setenv("NBKEEL_SERVER=off")
	finds("sub dir/a#1.ipynb", "")
	p.setenv("NBKEEL_SERVER=", "JUPYTER_RUNTIME_DIR=")
	finds("sub dir/a#1.ipynb", "")

	p.setenv("NBKEEL_SERVER=" + p.lab.URL + "lab/tree/x.ipynb?token=" + p.lab.token)
	finds("sub dir/a#1.ipynb", kernel)
	finds("copy/a#1.ipynb", "")
	p.setenv("NBKEEL_SERVER_TOKEN=mistaken")
	_, err := jupyterlab.Find(t.Context(), p.getenv, p.path("copy/a#1.ipynb"))
	equal(t, jupyterlab.Status(err), http.StatusForbidden)
	lacks(t, fmt.Sprint(err), "mistaken", p.lab.token)
}
