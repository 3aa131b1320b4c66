//go:build unix

package jupyter

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/notebook"
)

func TestStartUsesTheKernelsEnvironment(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("/bin/sh", filepath.Join(dir, "kernel-shell")); err != nil {
		t.Fatal(err)
	}
	spec := Kernelspec{
		Dir: "res", Argv: []string{"kernel-shell", "-c",
			`test -f {connection_file} && echo {resource_dir} $B; exit 3`}, Env: map[string]string{"B": "${A}${UNSET}"},
	}
	p, err := Start(spec, StartOptions{Env: []string{"PATH=" + dir, "A=1"}, RuntimeDir: dir})
	if err != nil {
		t.Fatal(err)
	}
	if exit := p.Wait(); exit.Code != 3 || p.Log() != "res 1${UNSET}\n" || !errors.Is(p.Interrupt(), os.ErrProcessDone) {
		t.Errorf("got %v and %q", exit, p.Log())
	}
}

func TestRealKernel(t *testing.T) {
	python, _ := filepath.Abs(cmp.Or(os.Getenv("NBKEEL_TEST_PYTHON"), "../.venv/bin/python"))
	if _, err := os.Stat(python); err != nil {
		t.Fatalf("%v: run make test", err)
	}
	for _, transport := range []string{"ipc", "tcp"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			spec := Kernelspec{Argv: []string{python, "-m", "ipykernel_launcher", "-f", "{connection_file}"}, Env: map[string]string{"IPYTHONDIR": t.TempDir()}}
			p, err := Start(spec, StartOptions{Dir: t.TempDir(), IPC: transport == "ipc"})
			if err != nil {
				t.Fatal(err)
			}
			defer p.Kill()
			conn, err := Dial(ctx, p.Connection)
			if err != nil || p.Connection.Transport != transport {
				t.Fatalf("over %s: %v\n%s", p.Connection.Transport, err, p.Log())
			}
			var mu sync.Mutex
			var recorder Recorder
			client := NewClient(conn, func(m *Message) { mu.Lock(); defer mu.Unlock(); recorder.Record(m) })
			defer func() { _ = client.Close() }()
			if _, err := client.Ready(ctx); err != nil {
				t.Fatalf("%v\n%s", err, p.Log())
			}
			run := func(code string, area *Area) *Call {
				m := Execute{Code: code, History: true}.Message()
				mu.Lock()
				recorder.Track(m.Header.ID, area)
				mu.Unlock()
				return client.Go(m)
			}
			spin := func() *Call { // returns once the loop's own code is running
				running := make(chan struct{})
				tell := sync.OnceFunc(func() { close(running) })
				call := run("import time\nprint('x')\nwhile True: time.sleep(0.01)", &Area{Watch: func(notebook.Output) { tell() }})
				select {
				case <-running:
				case <-ctx.Done():
				}
				return call
			}

			area := &Area{}
			reply, err := run("print('é')\n6 * 7", area).Wait(ctx)
			if err != nil || reply.Status != "ok" || reply.OutputLost || area.ExecutionCount() != 1 ||
				!slices.Equal(shown(area), []string{"stdout:é\n", ":42"}) {
				t.Fatalf("got %+v, %v and %q", reply, err, shown(area))
			}
			call := spin()
			if err := p.Interrupt(); err != nil {
				t.Fatal(err)
			}
			if reply, err := call.Wait(ctx); err != nil || reply.ErrorName != "KeyboardInterrupt" {
				t.Fatalf("after an interrupt: %+v, %v", reply, err)
			}
			call = spin()
			p.Kill()
			if _, err := call.Wait(ctx); !errors.Is(err, ErrClosed) || p.Wait().Signal != "SIGKILL" {
				t.Errorf("after a kill: %v, %v", err, p.Wait())
			}
		})
	}
}
