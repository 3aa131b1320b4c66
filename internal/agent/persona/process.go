package persona

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/procgroup"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A process is a running agent: a program, or the built-in one in a goroutine.
type process struct {
	in     io.WriteCloser
	out    io.ReadCloser
	kill   func()
	ended  chan struct{}
	err    error // how it ended; set before ended is closed
	stderr ansi.Tail
}

const codexMode = "INITIAL_AGENT_MODE"

// startProgram keeps the terminal from the agent: Ctrl-C only stops a turn, and what is typed there answers approvals.
func startProgram(p Persona, caller *op.Caller, atEnd func()) (*process, error) {
	env, err := environment(p.Env, caller)
	if err != nil {
		return nil, err
	}
	if _, chosen := p.Env[codexMode]; !chosen { // by default Codex has a model approve its commands and edits
		env = append(env, codexMode+"=read-only")
	}
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	proc := &process{ended: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = caller.Root, env, &proc.stderr, time.Second, procgroup.New()
	out, theirs, err := os.Pipe() // not StdoutPipe, which Wait closes before all has been read
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	proc.out, cmd.Stdout = out, theirs
	if proc.in, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = out.Close()
		return nil, fault.New(fault.NotFound, "the persona %s can't be started: %v", p.Name, err).
			Next("install %s, or set command under [personas.%s]", p.Command[0], p.Name)
	}
	proc.kill = sync.OnceFunc(func() { procgroup.Kill(cmd.Process) })
	go func() {
		if proc.err = cmd.Wait(); errors.Is(proc.err, exec.ErrWaitDelay) {
			proc.err = nil
		}
		proc.kill() // what it started would hold its output open
		atEnd()
		close(proc.ended)
	}()
	return proc, nil
}

// stop ends the agent's input, and the agent itself if it has not left after the grace.
func (p *process) stop(grace time.Duration) {
	_ = p.in.Close()
	select {
	case <-p.ended:
	case <-time.After(grace):
		p.kill()
	}
	_ = p.out.Close()
	<-p.ended
}

// lastLines returns the last few of its standard error, indented.
func (p *process) lastLines() string {
	lines := strings.Split(strings.TrimSpace(ansi.Plain(secret.Redact(p.stderr.String()))), "\n")
	return cmp.Or(strings.Join(lines[max(len(lines)-6, 0):], "\n    "), "(nothing)")
}
