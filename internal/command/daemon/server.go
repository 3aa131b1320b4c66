package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/nbkeel/nbkeel/internal/base/cleanup"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/localsocket"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/op"
)

// linger is how long the daemon stays when it has no kernel, no job and no room.
const linger = time.Minute

// A Server is the daemon. In any other process it is never served, and has no jobs.
type Server struct {
	Version    string
	Dispatcher *op.Dispatcher
	Pool       *run.Pool

	jobs    jobs
	build   string
	told    sync.Map // the callers of other builds that have been warned
	started time.Time
	clients atomic.Int32
	leave   func() // stops listening, and ends all work
}

// Serve runs the daemon until ctx ends, it is stopped or it has nothing to keep. It returns at once
// if another daemon is serving.
func (s *Server) Serve(ctx context.Context) error {
	path, err := socketPath()
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(filepath.Dir(path), statedir.DaemonLock))
	waiting, cancel := context.WithTimeout(ctx, time.Second) // for one that is leaving
	defer cancel()
	if locked, err := lock.TryLockContext(waiting, 5*time.Millisecond); waiting.Err() != nil && !locked {
		return nil
	} else if !locked {
		return err
	}
	defer lock.Close()
	_ = os.Remove(path) // the lock shows that its owner is gone
	listener, err := localsocket.Listen(path)
	if err != nil {
		return err
	}

	work, end := context.WithCancel(context.WithoutCancel(ctx))
	s.build, s.started, s.Pool.InDaemon = build(), time.Now(), true
	s.leave = sync.OnceFunc(func() {
		_ = listener.Close()
		end()
		s.Pool.Close()
		room.LeaveAll()
	})
	defer context.AfterFunc(ctx, s.leave)()
	go s.maintain(work, path)
	var connections sync.WaitGroup
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil { // out of descriptors, most likely
			time.Sleep(50 * time.Millisecond)
			continue
		}
		s.clients.Add(1)
		connections.Go(func() {
			defer s.clients.Add(-1)
			s.serve(work, conn)
		})
	}
	s.leave()
	done := make(chan struct{})
	go func() {
		s.jobs.running.Wait()
		connections.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(2 * kernel.Grace): // a client that reads nothing must not keep the daemon
	}
	return nil
}

func (s *Server) busy() bool { return !s.Pool.Empty() || s.jobs.awaited() > 0 }

func (s *Server) maintain(ctx context.Context, socket string) {
	for needed := time.Now(); ctx.Err() == nil; time.Sleep(time.Second) {
		s.Pool.Maintain(ctx)
		cleanup.IfDue()
		if s.jobs.prune(); s.busy() || s.clients.Load() > 0 || room.InUse() {
			needed = time.Now()
		}
		if _, err := os.Stat(socket); err != nil || time.Since(needed) > linger { // without its socket nobody can reach it
			s.leave()
		}
	}
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	var line json.RawMessage
	var r request
	lines, frames := json.NewDecoder(conn), json.NewEncoder(conn)
	if lines.Decode(&line) != nil || json.Unmarshal(line, &r) != nil || ctx.Err() != nil {
		return
	}
	var warnings []string
	switch {
	case !s.isOutdated(r):
	case !s.busy():
		s.leave() // the client starts its own
		return
	case !s.understands(line, r):
		_ = frames.Encode(frame{Error: s.tooOld(r)})
		return
	default:
		warnings = s.warnOfBuild(r)
	}
	if frames.Encode(frame{Accepted: true}) != nil {
		return
	}
	cancelled := make(chan struct{})
	go func() {
		_ = lines.Decode(new(any))
		close(cancelled)
	}()
	f := &follower{conn: conn, frames: frames, cancelled: cancelled, maxWait: r.MaxWait, wake: make(chan struct{}, 1), events: r.Events, warnings: warnings}
	j, err := s.jobFor(ctx, r, f)
	if err != nil {
		_ = frames.Encode(frame{Error: fault.From(err)})
		return
	}
	f.follow(j)
}

// jobFor starts the job that a request asks for, or finds the one that it waits on.
func (s *Server) jobFor(ctx context.Context, r request, f *follower) (*job, error) {
	o := s.Dispatcher.Registry.Get(r.Op)
	if o == nil {
		return nil, fault.New(fault.Usage, "the daemon has no operation %q", r.Op).Next("run `nbkeel daemon stop` and try again")
	}
	input := o.NewInput()
	if err := op.Decode(r.Input, input); err != nil {
		return nil, err
	}
	if in, ok := input.(*WaitInput); ok {
		return s.jobs.rejoin(in, &r.Caller, f)
	}
	return s.jobs.start(ctx, s.Dispatcher, op.Request{Op: o, Input: input, Caller: r.Caller, Permit: r.Permit, Peek: r.Peek}, f), nil
}
