package daemon

import (
	"context"
	"os"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
)

var daemonGroup = &op.Group{Topic: op.Running, Summary: "Look at or stop the process that keeps kernels alive"}

const (
	waitName   = "wait"
	statusName = "daemon status"
	stopName   = "daemon stop"
)

// Ops returns the operations on the daemon and its jobs.
func (s *Server) Ops() []*op.Op { return []*op.Op{waitOp(), s.statusOp(), s.stopOp()} }

// WaitInput is the input of wait.
type WaitInput struct {
	Job     string      `json:"job" arg:"JOB" help:"the job that an earlier call returned"`
	Timeout op.Duration `json:"timeout,omitempty" help:"stop waiting after this long; the job goes on"`
	Cancel  bool        `json:"cancel,omitempty" help:"interrupt the job, and return what it had done"`
	op.Paging
}

// Effect is more than Read if the job is to be interrupted.
func (in *WaitInput) Effect() op.Effect {
	if in.Cancel {
		return op.Execute
	}
	return op.Read
}

// NeedsMaxRight is for op.Spec.Needs.
func (in *WaitInput) NeedsMaxRight() bool { return in.Cancel }

// Pending is the result of any operation that is still under way.
type Pending struct {
	Status   string   `json:"status"` // always "running"
	Job      string   `json:"job"`
	Ran      []string `json:"ran"`
	Progress string   `json:"progress"`
	Output   string   `json:"output"` // the latest
	Seconds  int      `json:"seconds"`
}

// Outcome is Waiting.
func (*Pending) Outcome() op.Outcome { return op.Waiting }

// Render implements op.Result.
func (w *Pending) Render(p *textview.Page) {
	p.Line("running as job %s, for %d s so far %s", w.Job, w.Seconds, w.Progress)
	if w.Output != "" && !p.Streamed {
		p.Text("--- latest output, not final\n" + w.Output)
	}
	p.Line(p.Say("  get its result: nbkeel wait %s", "get its result with kernel_wait(job=%q)"), w.Job)
}

// waitOp's handler is reached only where there is no daemon: the daemon answers by following the job.
func waitOp() *op.Op {
	return op.Define(op.Spec{
		Name: waitName, Topic: op.Running, Effect: op.Read, Place: op.DaemonIfRunning, Right: op.RightRead, MaxRight: op.RightExecute,
		Summary:  "Wait for a job, and show its result",
		Examples: "nbkeel run train.ipynb --detach\nnbkeel wait j4k2mq7a --timeout 5m",
	}, func(_ context.Context, _ *op.Call, in *WaitInput) (*Pending, error) { return nil, noJob(in.Job) })
}

// Status is the result of daemon status.
type Status struct {
	Running bool      `json:"running"`
	PID     int       `json:"pid,omitempty"`
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Kernels int       `json:"kernels"`
	Jobs    int       `json:"jobs"` // running, or finished and not yet waited for

	Goroutines int `json:"goroutines,omitempty"`
	HeapBytes  int `json:"heap_bytes,omitempty"` // in use at the last collection
}

// Render implements op.Result.
func (s *Status) Render(p *textview.Page) {
	if !s.Running {
		p.Text("the daemon is not running; it starts when a kernel is needed")
		return
	}
	p.Line("the daemon is running: pid %d, nbkeel %s, up %s, %s, %s",
		s.PID, s.Version, time.Since(s.Started).Round(time.Second), textview.Count(s.Kernels, "kernel"), textview.Count(s.Jobs, "job"))
}

func (s *Server) statusOp() *op.Op {
	return op.Define(op.Spec{
		Name: statusName, Group: daemonGroup, Effect: op.Read, Place: op.DaemonIfRunning,
		Summary:  "Show whether the daemon is running",
		Examples: "nbkeel daemon status",
	}, func(context.Context, *op.Call, *struct{}) (*Status, error) {
		if s.leave == nil {
			return &Status{}, nil
		}
		others := s.jobs.awaited() - 1
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(heap)
		return &Status{
			Running: true, PID: os.Getpid(), Version: withBuild(s.Version, s.build), Started: s.started, Kernels: s.Pool.Len(), Jobs: others,
			Goroutines: runtime.NumGoroutine(), HeapBytes: int(heap[0].Value.Uint64()),
		}, nil
	})
}

// StopInput is the input of daemon stop.
type StopInput struct {
	Yes bool `json:"yes,omitempty" short:"y" help:"stop even if outputs that could not be saved are lost"`
}

func (s *Server) stopOp() *op.Op {
	return op.Define(op.Spec{
		Name: stopName, Group: daemonGroup, Effect: op.Execute, Place: op.DaemonIfRunning,
		Summary:  "Stop the daemon and all its kernels",
		Examples: "nbkeel daemon stop",
	}, func(_ context.Context, call *op.Call, in *StopInput) (*op.Message, error) {
		if s.leave == nil {
			return &op.Message{Message: "the daemon is not running"}, nil
		}
		if err := s.Pool.CheckSaved(call, in.Yes); err != nil {
			return nil, err
		}
		kernels := s.Pool.Len()
		s.leave()
		return &op.Message{Message: "stopped the daemon and " + textview.Count(kernels, "kernel")}, nil
	})
}
