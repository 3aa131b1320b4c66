package devcluster

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

const (
	startTime = 3 * time.Minute
	stopTime  = 30 * time.Second
)

// A Process is a program of the trial. It does not outlive the process that started it.
type Process struct {
	name, log string
	cmd       *exec.Cmd
	signals   signals
	ended     chan struct{}
}

// signals end a program in good order, or at once.
type signals struct{ stop, crash syscall.Signal }

var usualSignals = signals{stop: syscall.SIGTERM, crash: syscall.SIGKILL}

// start sends a program's output to a log of its name.
func (s *Site) start(name string, cmd *exec.Cmd, signals signals) (*Process, error) {
	p := &Process{name: name, log: s.path(name + ".log"), cmd: cmd, signals: signals, ended: make(chan struct{})}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, unusable(err)
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	untie, err := startTied(cmd, signals.crash)
	if err != nil {
		return nil, fault.New(fault.IO, "%s can't be started: %v", name, err).Next("check that %s can be run", cmd.Path)
	}
	go func() {
		_ = cmd.Wait()
		untie()
		close(p.ended)
	}()
	return p, nil
}

// await returns once a program is ready, and otherwise stops it.
func (p *Process) await(ctx context.Context, ready func(context.Context) bool) (*Process, error) {
	for limit := time.After(startTime); !ready(ctx); {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-p.ended:
			return nil, p.failure("ended as it started")
		case <-limit:
			p.Crash()
			return nil, p.failure("does not answer")
		case <-ctx.Done():
			p.Crash()
			return nil, ctx.Err()
		}
	}
	return p, nil
}

// finish waits for a program that has one thing to do.
func (p *Process) finish(ctx context.Context) error {
	select {
	case <-p.ended:
	case <-ctx.Done():
		p.Stop()
		return ctx.Err()
	}
	if !p.cmd.ProcessState.Success() {
		return p.failure("failed")
	}
	return nil
}

func (p *Process) failure(what string) error {
	text, _ := os.ReadFile(p.log)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return fault.New(fault.Died, "%s %s: %.1000s", p.name, what, strings.Join(lines[max(len(lines)-3, 0):], "\n  ")).Next("see %s", p.log)
}

// Stop asks the program to end, and returns when it has.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(p.signals.stop)
	select {
	case <-p.ended:
	case <-time.After(stopTime):
		p.Crash()
	}
}

// Crash ends the program with no time to put its data in order.
func (p *Process) Crash() {
	_ = p.cmd.Process.Signal(p.signals.crash)
	<-p.ended
}
