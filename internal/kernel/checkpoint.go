package kernel

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/procgroup"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/freshness/filewatch"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/jupyter"
)

// A fork is judged by what the process holds, and not by its libraries: a child has none of its parent's locks or children,
// shares its mappings and copies its buffers. It happens between turns of the event loop, so a copy has no half-finished
// request on its stack.

const (
	// replyTimeout is how long a checkpoint or its copy may do nothing before it counts as hung.
	replyTimeout = 5 * time.Second
	// longTimeout bounds one that is at work, on a busy machine or on the page tables of a huge process.
	longTimeout = 30 * time.Second
)

// A Checkpoint is a paused copy of a kernel's process. Any number of kernels can be started from it.
// It ends when it is dropped, or this program does.
type Checkpoint struct {
	PID   int      `json:"pid"`
	Paths []string `json:"paths"` // where its Python imports from

	choice  interpreter.Choice
	files   *filewatch.Watcher // its kernel's, which may be closed by now
	dir     string
	widgets jupyter.Recorder // as they were at the fork
	process *os.Process
	mu      sync.Mutex
	link    net.Conn
	lines   *bufio.Reader
}

// Checkpoint copies an idle kernel that holds nothing outside itself. Its error says why that is not safe, or did not work.
func (k *Kernel) Checkpoint(ctx context.Context) (*Checkpoint, error) {
	if !k.Tracking {
		return nil, errors.New("only a Python kernel that is being tracked can be copied")
	}
	if k.portable {
		return nil, errors.New(PortableVariable + " turns forks off")
	}
	dir, err := statedir.Sockets()
	if err = errors.Join(err, adoptOrphans()); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "c"+rand.Text()[:8])
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	children, listed := k.children()
	if !listed {
		return nil, errors.New("the kernel's child processes can't be listed")
	}
	var outcome struct {
		Refusal string
		Held    []Holding
	}
	if err := k.Ask(ctx, "checkpoint", map[string]any{"path": path, "children": children}, &outcome); err != nil || outcome.Refusal != "" {
		return nil, cmp.Or(err, errors.New(outcome.Refusal))
	}
	if len(outcome.Held) > 0 {
		return nil, errors.New("the kernel had " + Holdings{Held: outcome.Held}.String())
	}
	_ = listener.SetDeadline(time.Now().Add(longTimeout))
	link, err := listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{choice: k.Choice, files: k.files, dir: k.dir, link: link, lines: bufio.NewReader(link)}
	_ = link.SetDeadline(time.Now().Add(longTimeout))
	line, err := c.lines.ReadBytes('\n')
	if err = errors.Join(err, json.Unmarshal(line, c), json.Unmarshal(line, &outcome)); err != nil || outcome.Refusal != "" {
		c.Drop()
		return nil, errors.New(cmp.Or(outcome.Refusal, "the fork failed"))
	}
	c.process, _ = os.FindProcess(c.PID)
	k.mu.Lock()
	defer k.mu.Unlock()
	c.widgets = k.recorder.Fork()
	return c, nil
}

// Drop ends the checkpoint. Kernels that were started from it go on.
func (c *Checkpoint) Drop() {
	_ = c.link.Close()
	if c.process != nil { // it leaves by itself when the link closes, unless it or a copy is hung
		if c.process.Kill() == nil { // otherwise its id may be another's by now
			procgroup.Kill(c.process)
		}
		_ = c.process.Release()
	}
}

// Resume starts a kernel in the checkpoint's state, whose execution counts go on from at least count.
// With newEntropy, random generators that were never seeded don't repeat themselves.
func (c *Checkpoint) Resume(ctx context.Context, count int, newEntropy bool) (*Kernel, error) {
	process, err := withRuntimeDir(func(runtimeDir string) (*jupyter.Process, error) {
		return jupyter.Adopt(jupyter.StartOptions{RuntimeDir: runtimeDir, IPC: true}, c.fork)
	})
	if err != nil {
		return nil, errors.New("the checkpoint did not answer")
	}
	k := newKernel(c.choice, process)
	k.dir = c.dir
	k.useWatcher(c.files.Share())
	k.HasProbe, k.Tracking, k.recorder = true, true, c.widgets.Fork()
	ctx, cancel := k.whileAlive(ctx, longTimeout)
	defer cancel()
	go watchForHang(ctx, process.PID(), cancel)
	defer context.AfterFunc(ctx, process.Kill)()
	if err = k.connect(ctx, process.Connection); err == nil {
		err = k.Ask(ctx, "resumed", map[string]any{"count": count, "new_entropy": newEntropy}, new(any))
	}
	if err != nil {
		process.Kill()
		return nil, errors.New("the checkpoint did not come back to life")
	}
	return k, nil
}

// watchForHang calls giveUp once the process has been idle for too long, unless ctx ends first.
func watchForHang(ctx context.Context, pid int, giveUp func()) {
	const pause = 250 * time.Millisecond
	for idle := time.Duration(0); idle < replyTimeout; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if !working(pid) {
			idle += pause
		}
	}
	giveUp()
}

// fork gets two lines back: the new process's id, and a 0 once it has become this program's child.
func (c *Checkpoint) fork(connectionFile string) (pid int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.link.SetDeadline(time.Now().Add(replyTimeout))
	if err := json.NewEncoder(c.link).Encode(connectionFile); err != nil {
		return 0, err
	}
	var first, second int
	if _, err := fmt.Fscanf(c.lines, "%d\n%d\n", &first, &second); err != nil || max(first, second) <= 1 {
		return 0, cmp.Or(err, errors.New("it gave no process id"))
	}
	return max(first, second), nil
}
