package jupyter

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/procgroup"
)

// StartOptions say where and how a kernel runs.
type StartOptions struct {
	Dir        string   // its working folder
	Env        []string // its whole environment, to which the kernelspec's is added; nil for this process's
	RuntimeDir string   // where its private folder is made; "" for the system's temporary folder
	// IPC asks for Unix sockets, which no other user can listen in on. Not every kernel has them.
	// TCP on loopback is used otherwise, and where the paths would be too long.
	IPC bool
}

// A Process is a kernel that this program started. It has a process group of its own, which ends
// with it. On Linux it also ends if this program is killed.
type Process struct {
	Connection ConnectionInfo

	process   *os.Process
	state     *os.ProcessState // set before exited is closed; nil if it could not be learnt
	log       ansi.Tail
	exited    chan struct{}
	interrupt func(*os.Process) error
}

// Start runs a kernelspec's command. The kernel is not yet listening when it returns.
func Start(spec Kernelspec, options StartOptions) (*Process, error) {
	if len(spec.Argv) == 0 {
		return nil, errors.New("the kernelspec has no command")
	}
	return launch(options, func(p *Process, connectionFile string) (func() *os.ProcessState, error) {
		cmd := command(spec, options, connectionFile)
		cmd.Stdout, cmd.Stderr = &p.log, &p.log
		cmd.WaitDelay = 100 * time.Millisecond // the kernel's children may hold its output open
		interrupt, err := startGroup(cmd)
		p.process, p.interrupt = cmd.Process, interrupt
		return func() *os.ProcessState {
			_ = cmd.Wait()
			return cmd.ProcessState
		}, err
	})
}

// Adopt is Start for a kernel that something else starts, such as a fork of another. start is given
// the connection file and returns the kernel's process id. That process must lead a process group,
// and be a child of this one. Only the options for the connection are used.
func Adopt(options StartOptions, start func(connectionFile string) (pid int, err error)) (*Process, error) {
	return launch(options, func(p *Process, connectionFile string) (func() *os.ProcessState, error) {
		pid, err := start(connectionFile)
		if err == nil {
			p.process, err = os.FindProcess(pid)
		}
		return func() *os.ProcessState {
			state, _ := p.process.Wait()
			return state
		}, err
	})
}

func launch(options StartOptions, start func(*Process, string) (wait func() *os.ProcessState, err error)) (p *Process, err error) {
	private, err := os.MkdirTemp(options.RuntimeDir, "k")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(private)
		}
	}()
	info, err := newConnection(private, options.IPC)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(private, "kernel.json")
	text, _ := json.Marshal(info)
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return nil, err
	}
	p = &Process{Connection: info, exited: make(chan struct{}), interrupt: procgroup.Interrupt}
	wait, err := start(p, file)
	if err != nil {
		return nil, err
	}
	go func() {
		p.state = wait()
		procgroup.Kill(p.process)
		_ = os.RemoveAll(private)
		close(p.exited)
	}()
	return p, nil
}

func command(spec Kernelspec, options StartOptions, connectionFile string) *exec.Cmd {
	fill := strings.NewReplacer("{connection_file}", connectionFile, "{resource_dir}", spec.Dir)
	args := make([]string, len(spec.Argv))
	for i, arg := range spec.Argv {
		args[i] = fill.Replace(arg)
	}
	inherited := (&exec.Cmd{Dir: options.Dir, Env: options.Env}).Environ()
	env := append(slices.Clone(inherited), fmt.Sprintf("JPY_PARENT_PID=%d", os.Getpid()))
	for name, value := range spec.Env {
		env = append(env, name+"="+expand(value, inherited))
	}
	cmd := exec.Command(lookPath(args[0], env), args[1:]...)
	cmd.Dir, cmd.Env = options.Dir, env
	return cmd
}

// lookPath finds a bare command on the kernel's PATH, which need not be this process's.
func lookPath(name string, env []string) string {
	if filepath.Base(name) != name {
		return name
	}
	var dirs []string
	for _, entry := range env {
		if key, value, _ := strings.Cut(entry, "="); key == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(key, "PATH") {
			dirs = filepath.SplitList(value)
		}
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return name
}

// expand fills in ${NAME} as Jupyter does, leaving a name that isn't set as it is.
func expand(text string, env []string) string {
	var pairs []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		pairs = append(pairs, "${"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// maxSocketPath leaves room under the shortest limit, which is 104 bytes on macOS.
const maxSocketPath = 100

func newConnection(dir string, ipc bool) (ConnectionInfo, error) {
	info := ConnectionInfo{Transport: "ipc", IP: filepath.Join(dir, "s"), Key: rand.Text(), SignatureScheme: "hmac-sha256"}
	ports := []*int{&info.ShellPort, &info.ControlPort, &info.StdinPort, &info.IOPubPort, &info.HeartbeatPort}
	if ipc && hasIPC && len(info.IP) < maxSocketPath {
		for i, port := range ports {
			*port = i + 1
		}
		return info, nil
	}
	info.Transport, info.IP = "tcp", "127.0.0.1"
	for _, port := range ports {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return info, err
		}
		defer func() { _ = listener.Close() }() // held until all are chosen, so that they differ
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return info, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.process.Pid }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// An Exit says how a process ended.
type Exit struct {
	Code   int    // -1 after a signal
	Signal string // such as SIGKILL
}

func (e Exit) String() string {
	if e.Signal != "" {
		return "killed by " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// Wait waits for the process to end.
func (p *Process) Wait() Exit {
	<-p.exited
	if p.state == nil {
		return Exit{Code: -1}
	}
	return Exit{Code: p.state.ExitCode(), Signal: signalName(p.state)}
}

// Interrupt sends the signal that stops the running code.
func (p *Process) Interrupt() error {
	select {
	case <-p.exited: // its id may be another process's by now
		return os.ErrProcessDone
	default:
		return p.interrupt(p.process)
	}
}

// Kill ends the kernel and its children at once, and waits for that.
func (p *Process) Kill() {
	select {
	case <-p.exited:
	default:
		procgroup.Kill(p.process)
		<-p.exited
	}
}

// Log returns the end of what the process wrote to its own standard output and error.
func (p *Process) Log() string { return p.log.String() }
