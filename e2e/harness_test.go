//go:build unix

// Package e2e tests the built program as a user meets it: whole processes, real files and real kernels.
//
// The scripts in testdata/script walk through the commands. What needs signals, concurrency or a
// client is plain Go, on the helpers in this file.
package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
)

// Set by TestMain.
var (
	repo   string // the root of the repository
	binary string // nbkeel
	python string // an interpreter with the packages in requirements/dev.txt
)

// stopCluster is set once a test with the tag cluster has started the shared servers.
var stopCluster = func() {}

// patience bounds every wait. Only a test that fails ever reaches it.
const patience = 3 * time.Minute

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	repo, _ = filepath.Abs("..")
	python = cmp.Or(os.Getenv("NBKEEL_TEST_PYTHON"), filepath.Join(repo, ".venv", "bin", "python"))
	if _, err := os.Stat(python); err != nil {
		return fmt.Errorf("there is no interpreter %s: run make test", python)
	}
	dir, err := os.MkdirTemp("", "nbkeel-bin")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "nbkeel")
	racing := os.Getenv("NBKEEL_RACE") != ""
	if racing { // a daemon's reports would go unseen in its log
		_ = os.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(dir, "race"))
	}
	if output, err := exec.Command("go", "build", fmt.Sprint("-race=", racing), "-o", binary, "../cmd/nbkeel").CombinedOutput(); err != nil {
		return fmt.Errorf("building nbkeel: %w\n%s", err, output)
	}
	defer stopLabs()
	defer func() { stopChromium() }()
	defer func() { stopFirefox() }()
	defer func() { stopCluster() }()
	m.Run()
	return racesIn(dir)
}

// racesIn returns what the race detector has reported from any process of the program.
func racesIn(dir string) (races error) {
	reports, _ := filepath.Glob(filepath.Join(dir, "race.*"))
	for _, report := range reports {
		text, _ := os.ReadFile(report)
		races = errors.Join(races, errors.New(string(text)))
	}
	return races
}

// noteSources makes go test's cache depend on the program's files, which this package does not import.
var noteSources = sync.OnceFunc(func() {
	for _, dir := range []string{"cmd", "internal", "jupyter", "notebook"} {
		_ = filepath.WalkDir(filepath.Join(repo, dir), func(string, fs.DirEntry, error) error { return nil })
	}
})

// A project is a folder to work in, with a home and so a daemon of its own.
type project struct {
	wrapper   []string // the command through which nbkeel is started, if any
	t         testing.TB
	dir, home string
	env       []string // a later entry wins
}

// newProject also marks the test as parallel.
func newProject(t *testing.T) *project {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	return projectIn(t, dir, t.Cleanup)
}

func projectIn(t testing.TB, dir string, cleanup func(func())) *project {
	noteSources()
	home, err := os.MkdirTemp("/tmp", "nbk") // short, for the sockets in it
	check(t, err)
	p := &project{t: t, dir: dir, home: home, env: cleanEnv()}
	// On a busy machine any cell may be slow enough to be stored, and would then be loaded where a test expects a run.
	check(t, os.WriteFile(filepath.Join(home, "values"), nil, 0o600))
	// Servers are found under JUPYTER_DATA_DIR, so a project finds none of the user's or another test's.
	p.setenv("NBKEEL_HOME="+home, "NBKEEL_PYTHON="+python,
		"IPYTHONDIR="+filepath.Join(home, "ipython"), "JUPYTER_DATA_DIR="+filepath.Join(home, "jupyter"))
	cleanup(func() {
		stop := p.command("daemon", "stop")
		stop.Dir = home
		if output, err := stop.CombinedOutput(); err != nil {
			t.Errorf("daemon stop: %v\n%s", err, output)
		}
		_ = os.RemoveAll(home)
	})
	return p
}

// withStore lets the project store the values of slow cells.
func (p *project) withStore() *project {
	if store := filepath.Join(p.home, "values"); os.Remove(store) == nil {
		check(p.t, os.Mkdir(store, 0o700))
	}
	return p
}

// cleanEnv is this process's environment, less what would steer nbkeel, Jupyter or Python.
func cleanEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"NBKEEL_", "JUPYTER", "PYTHON", "VIRTUAL_ENV=", "CONDA_PREFIX=", "MPLBACKEND=", "PWD=", "CI=", "PRE_COMMIT="},
			func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// setenv takes entries of the form NAME=VALUE.
func (p *project) setenv(entries ...string) { p.env = append(p.env, entries...) }

func (p *project) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.dir, name)
}

func (p *project) write(name, text string) {
	p.t.Helper()
	check(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o777))
	check(p.t, os.WriteFile(p.path(name), []byte(text), 0o666))
}

func (p *project) read(name string) string {
	p.t.Helper()
	text, err := os.ReadFile(p.path(name))
	check(p.t, err)
	return string(text)
}

func (p *project) exists(name string) bool {
	_, err := os.Lstat(p.path(name))
	return err == nil
}

// notebook writes a notebook of code cells that have never run, with the ids c0, c1 and so on.
func (p *project) notebook(name string, sources ...string) {
	p.t.Helper()
	cells := []any{}
	for i, source := range sources {
		cells = append(cells, map[string]any{
			"cell_type": "code", "id": fmt.Sprint("c", i), "source": source,
			"metadata": map[string]any{}, "outputs": []any{}, "execution_count": nil,
		})
	}
	p.notebookOf(name, cells...)
}

// notebookOf writes a Python notebook of cells that are given whole.
func (p *project) notebookOf(name string, cells ...any) {
	p.t.Helper()
	kernelspec := map[string]any{"name": "python3", "display_name": "Python 3", "language": "python"}
	text, err := json.MarshalIndent(map[string]any{
		"cells": cells, "metadata": map[string]any{"kernelspec": kernelspec}, "nbformat": 4, "nbformat_minor": 5,
	}, "", " ")
	check(p.t, err)
	p.write(name, string(text)+"\n")
}

// stored reads a notebook's file, without any of nbkeel's code.
func (p *project) stored(name string) value {
	p.t.Helper()
	return parse(p.t, p.read(name))
}

// printed returns the text of the streams that are stored in a cell.
func (p *project) printed(name string, index int) string {
	p.t.Helper()
	return strings.Join(p.stored(name).at(fmt.Sprintf("cells.%d.outputs", index)).each("text"), "")
}

func (p *project) command(args ...string) *exec.Cmd {
	argv := slices.Concat(p.wrapper, []string{binary}, args)
	return p.program(argv[0], argv[1:]...)
}

// program prepares any program to run in the project's folder and environment.
func (p *project) program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = p.dir, slices.Clone(p.env)
	return cmd
}

// run runs nbkeel, which must exit with this status.
func (p *project) run(status int, args ...string) *process {
	p.t.Helper()
	return p.start(args...).wait(status)
}

// json runs nbkeel with --json, and returns what it printed.
func (p *project) json(status int, args ...string) value {
	p.t.Helper()
	return p.run(status, append(args, "--json")...).json()
}

// start starts nbkeel and leaves it running.
func (p *project) start(args ...string) *process {
	p.t.Helper()
	return p.launch(p.command(args...))
}

// A process is a program that a test started. Its output may be read after wait.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
}

func (p *project) launch(cmd *exec.Cmd) *process {
	p.t.Helper()
	r := &process{t: p.t, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stderr = &r.stderr; cmd.Stdout == nil {
		cmd.Stdout = &r.stdout
	}
	check(p.t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(r.ended)
	}()
	p.t.Cleanup(func() { _ = cmd.Process.Kill() })
	return r
}

func (r *process) signal(signal os.Signal) { _ = r.cmd.Process.Signal(signal) }

// status waits for the end, and returns the exit status, or -1 after a fatal signal.
func (r *process) status() int {
	r.t.Helper()
	select {
	case <-r.ended:
	case <-time.After(patience):
		r.t.Fatalf("%q did not end", r.cmd.Args)
	}
	return r.cmd.ProcessState.ExitCode()
}

func (r *process) wait(status int) *process {
	r.t.Helper()
	if got := r.status(); got != status {
		r.t.Fatalf("%.200q exited with %d, want %d\n%.4000s", r.cmd.Args[1:], got, status, r.output())
	}
	return r
}

// output is standard output and then standard error.
func (r *process) output() string { return r.stdout.String() + r.stderr.String() }

func (r *process) json() value {
	r.t.Helper()
	return parse(r.t, r.stdout.String())
}

// A value is decoded JSON. A path into it has names and indexes between dots, as in cells.0.id.
type value struct {
	t   testing.TB
	raw any
}

func parse(t testing.TB, text string) value {
	t.Helper()
	v := value{t: t}
	if err := json.Unmarshal([]byte(text), &v.raw); err != nil {
		t.Fatalf("%v in %.2000s", err, text)
	}
	return v
}

// at gives null for what is missing.
func (v value) at(path string) value {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		list, _ := v.raw.([]any)
		object, _ := v.raw.(map[string]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			v.raw = list[i]
		} else {
			v.raw = object[step]
		}
	}
	return v
}

// text gives a string as it is, a list of lines joined, null as "" and all else as JSON.
func (v value) text(path string) string {
	switch raw := v.at(path).raw.(type) {
	case nil:
		return ""
	case string:
		return raw
	case []any:
		if len(raw) > 0 && !slices.ContainsFunc(raw, func(item any) bool { _, ok := item.(string); return !ok }) {
			return strings.Join(v.at(path).each(""), "")
		}
	}
	text, _ := json.Marshal(v.at(path).raw)
	return string(text)
}

func (v value) number(path string) int {
	n, _ := v.at(path).raw.(float64)
	return int(n)
}

func (v value) list() (items []value) {
	list, _ := v.raw.([]any)
	for _, raw := range list {
		items = append(items, value{v.t, raw})
	}
	return items
}

// each returns the text at a path in each item of a list.
func (v value) each(path string) (texts []string) {
	for _, item := range v.list() {
		texts = append(texts, item.text(path))
	}
	return texts
}

// is asserts the text at a path.
func (v value) is(path, want string) value {
	v.t.Helper()
	if got := v.text(path); got != want {
		v.t.Errorf("%s is %.500q, want %q, in %.2000s", path, got, want, v.text(""))
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%.4000s", diff)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.4000s", part, text)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// hold is Python that makes the file NAME.reached, and then waits until the test calls release.
func hold(name string) string {
	return fmt.Sprintf("import os, time\nopen('%[1]s.reached', 'w').close()\nwhile not os.path.exists('%[1]s.released'): time.sleep(0.01)\n", name)
}

// await waits until a kernel is in hold(name).
func (p *project) await(name string) {
	p.t.Helper()
	eventually(p.t, "the code reaches "+name, func() bool { return p.exists(name + ".reached") })
}

func (p *project) release(name string) { p.write(name+".released", "") }

// alive does not count a process that has ended and not been reaped.
func alive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

// gone waits until the processes have ended.
func gone(t testing.TB, pids ...int) {
	t.Helper()
	eventually(t, fmt.Sprint("the processes ", pids, " end"), func() bool { return !slices.ContainsFunc(pids, alive) })
}
