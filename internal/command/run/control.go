package run

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
)

var kernelGroup = &op.Group{Topic: op.Running, Summary: "List, interrupt, restart and stop kernels"}

// Kernels is the result of kernel list.
type Kernels struct {
	Kernels  []Kernel   `json:"kernels"`
	Verified []Verified `json:"verified"`
}

// Verified describes the checkpoints that are kept of a notebook's last clean run.
type Verified struct {
	Path string `json:"path"`
	Checkpoints
}

// Checkpoints describes the paused copies of one kernel.
type Checkpoints struct {
	List  []session.CheckpointInfo `json:"checkpoints"`
	Bytes int                      `json:"checkpoint_bytes"` // beyond the kernel's own memory
}

func checkpointsOf(timeline *session.Timeline, kernelPID int) (c Checkpoints) {
	c.List, c.Bytes = timeline.Describe(kernelPID)
	return c
}

func (c Checkpoints) String() string {
	var places []string
	for _, checkpoint := range c.List {
		places = append(places, checkpoint.After)
	}
	return fmt.Sprintf("%s in %s, after: %s", textview.Count(len(c.List), "checkpoint"), textview.Bytes(c.Bytes), textview.List(places))
}

// A Kernel describes a notebook's lasting kernel.
type Kernel struct {
	Path         string    `json:"path"`
	State        string    `json:"state"` // idle, busy or dead
	PID          int       `json:"pid"`
	Language     string    `json:"language"`
	Interpreter  string    `json:"interpreter"`
	Why          string    `json:"why"`
	Server       string    `json:"server,omitempty"` // the Jupyter server that owns it
	Started      time.Time `json:"started"`
	*Checkpoints           // only in the list of kernels
}

func (s slot) describe(call *op.Call) Kernel {
	k := Kernel{
		Path: call.Name(s.notebookFile()), State: "idle", PID: s.session.PID(), Language: s.session.Language(),
		Interpreter: s.session.Choice.String(), Why: s.session.Choice.Why, Started: s.session.Started.Truncate(time.Second),
	}
	if open := s.session.Shared(); open != nil {
		k.Server = open.Server.URL
	} else if server := s.session.Choice.Server; server != nil {
		k.Server = server.URL
	}
	if s.session.Ended() {
		k.State = "dead"
	} else if s.cancel != nil || s.session.Busy() {
		k.State = "busy"
	}
	return k
}

// Render implements op.Result.
func (l *Kernels) Render(p *textview.Page) {
	if len(l.Kernels) == 0 {
		p.Text("no kernel is running")
	}
	for _, k := range l.Kernels {
		p.Line("%s: %s, pid %d, up %s, %s (%s)", k.Path, k.State, k.PID, time.Since(k.Started).Round(time.Second), k.Interpreter, k.Why)
		if len(k.List) > 0 {
			p.Line("  %s", k.Checkpoints)
		}
	}
	for _, v := range l.Verified {
		p.Line("%s: verify keeps %s", v.Path, v.Checkpoints)
	}
}

func (p *Pool) listOp() *op.Op {
	return op.Define(op.Spec{
		Name: "kernel list", Group: kernelGroup, Effect: op.Read, Place: op.DaemonIfRunning, Right: op.RightRead,
		Summary:  "List the running kernels and their checkpoints",
		Examples: "nbkeel kernel list",
	}, func(_ context.Context, call *op.Call, _ *struct{}) (*Kernels, error) {
		list := &Kernels{Kernels: []Kernel{}, Verified: []Verified{}}
		for _, s := range p.snapshot() {
			if s.session != nil && call.Reaches(s.notebookFile()) {
				k := s.describe(call)
				k.Checkpoints = new(checkpointsOf(s.session.Timeline, k.PID))
				list.Kernels = append(list.Kernels, k)
			}
		}
		for _, pass := range p.RunCache.Passes() {
			if call.Reaches(pass.File) {
				list.Verified = append(list.Verified, Verified{call.Name(pass.File), checkpointsOf(pass.Session.Timeline, 0)})
			}
		}
		return list, nil
	})
}

// KernelInput names a notebook's kernel.
type KernelInput struct {
	Path op.Path `json:"path" arg:"NB" help:"the notebook"`
}

func tell(format string, args ...any) (*op.Message, error) {
	return &op.Message{Message: fmt.Sprintf(format, args...)}, nil
}

func (p *Pool) interruptOp() *op.Op {
	return op.Define(op.Spec{
		Name: "kernel interrupt", Group: kernelGroup, Effect: op.Execute, Place: op.DaemonIfRunning, Right: op.RightExecute,
		Summary:  "Stop the running code, and keep the variables",
		Examples: "nbkeel kernel interrupt train.ipynb",
	}, func(_ context.Context, call *op.Call, in *KernelInput) (*op.Message, error) {
		file, name := workspace.Resolve(string(in.Path)), call.Name(string(in.Path))
		s, shared := p.peek(file), p.peek(file+sharedMark)
		if s.cancel == nil {
			s = shared
		}
		for _, copying := range p.copyRuns(file) {
			if s.cancel == nil {
				s = copying
			} else {
				copying.interrupt(kernel.Grace)
			}
		}
		switch {
		case s.cancel == nil && s.session != nil && s.session.Busy(), s.joining && s.users == 1:
			return tell("what runs for %s was started by a person, and is left to them", name)
		case s.cancel == nil:
			return tell("nothing is running for %s", name)
		case !s.interrupt(kernel.Grace):
			return tell("the code in %s has not answered the interrupt yet; restarting the kernel ends it, and drops its variables", name)
		default:
			return tell("interrupted %s; its output so far is kept", name)
		}
	})
}

// RestartInput is the input of kernel restart.
type RestartInput struct {
	KernelInput
	op.Consent
	kernelFlags
}

func (p *Pool) restartOp() *op.Op {
	return op.Define(op.Spec{
		Name: "kernel restart", Group: kernelGroup, Effect: op.Execute, Place: op.Daemon, Right: op.RightExecute,
		Summary:  "Give a notebook a new, empty kernel",
		Examples: "nbkeel kernel restart sales.ipynb\nnbkeel kernel restart sales.ipynb --python ~/envs/gpu",
	}, func(ctx context.Context, call *op.Call, in *RestartInput) (*op.Message, error) {
		doc, err := call.Open(in.Path)
		if err != nil {
			return nil, err
		}
		if in.kernelFlags != (interpreter.Flags{}) { // a mistyped flag must not cost the old kernel
			if _, err := session.Search(call, doc.Ref, in.kernelFlags).Choose(doc.Notebook); err != nil {
				return nil, err
			}
		}
		if open, err := p.locate(ctx, call, doc.File(), in.kernelFlags); err != nil {
			return nil, err
		} else if open != nil {
			return p.restartTheirs(ctx, call, doc, open, in.Yes)
		}
		if err := p.peek(doc.File()).checkSaved(call, in.Yes); err != nil {
			return nil, err
		}
		ctx, t, err := p.interruptAndTake(ctx, doc.File())
		if err != nil {
			return nil, err
		}
		defer t.end()
		if t.restart(ctx, call, doc, in.kernelFlags) {
			t.forgetPast()
			return tell("restarted the kernel in %s (%s), from a spare one", t.session.Choice, t.session.Choice.Why)
		}
		notes, err := t.ensure(ctx, call, doc, in.kernelFlags)
		if err == nil {
			t.session.Checkpoint(ctx, doc.Workspace.Checkpoints) // the spare for the next restart
		}
		return &op.Message{Message: strings.Join(notes, "\n")}, err
	})
}

// StopInput is the input of kernel stop.
type StopInput struct {
	KernelInput
	Yes bool `json:"yes,omitempty" short:"y" help:"stop even if outputs that could not be saved are lost"`
}

func (p *Pool) stopOp() *op.Op {
	return op.Define(op.Spec{
		Name: "kernel stop", Group: kernelGroup, Effect: op.Execute, Place: op.DaemonIfRunning, Right: op.RightExecute,
		Summary:  "End a notebook's kernel",
		Examples: "nbkeel kernel stop sales.ipynb",
	}, func(ctx context.Context, call *op.Call, in *StopInput) (*op.Message, error) {
		file, name := workspace.Resolve(string(in.Path)), call.Name(string(in.Path))
		copying := p.copyRuns(file)
		for _, s := range copying {
			if err := p.stopSlot(ctx, call, s.key, in.Yes); err != nil {
				return nil, err
			}
		}
		if p.peek(file).queue == nil && len(copying) > 0 {
			return tell("stopped the kernel of %s", name)
		}
		if p.peek(file).queue == nil && p.peek(file+sharedMark).queue != nil {
			return p.leave(ctx, file, name)
		}
		if shelved := p.RunCache.Drop(file); shelved && p.peek(file).queue == nil {
			return tell("dropped the checkpoints that verify had kept of %s", name)
		}
		if p.peek(file).queue == nil {
			return tell("%s has no kernel", name)
		}
		if err := p.stopSlot(ctx, call, file, in.Yes); err != nil {
			return nil, err
		}
		return tell("stopped the kernel of %s", name)
	})
}

func (p *Pool) stopSlot(ctx context.Context, call *op.Call, key string, agreed bool) error {
	if err := p.peek(key).checkSaved(call, agreed); err != nil {
		return err
	}
	_, t, err := p.interruptAndTake(ctx, key)
	if err == nil {
		t.stop()
		t.end()
	}
	return err
}

// leave lets go of a person's kernel, which only they shut down.
func (p *Pool) leave(ctx context.Context, file, name string) (*op.Message, error) {
	_, t, err := p.interruptAndTake(ctx, file+sharedMark)
	if err != nil {
		return nil, err
	}
	defer t.end()
	t.stop()
	return tell("left the kernel of %s, which is JupyterLab's and goes on running", name)
}

// restartTheirs restarts a person's kernel. That needs consent unless it has only ever run nbkeel's code.
func (p *Pool) restartTheirs(ctx context.Context, call *op.Call, doc *document.Document, open *jupyterlab.Open, agreed bool) (*op.Message, error) {
	if !agreed {
		g, err := p.Look(ctx, call, doc.Ref)
		if err != nil {
			return nil, err
		}
		if g.unjoined != "" || !g.joinedTo(open) || g.session.HoldsTheirWork() {
			message, hint := needsConsent(call, []string{session.RestartCost + ", and drops what a person has done in it"})
			return nil, fault.New(fault.Refused, "%s", message).Next("%s", hint)
		}
	}
	ctx, t, err := p.interruptAndTake(ctx, doc.File()+sharedMark)
	if err != nil {
		return nil, err
	}
	defer t.end()
	if t.session != nil {
		t.session.Kill()
	}
	if err = open.Restart(ctx); err == nil {
		err = t.join(ctx, call, doc.Ref, open)
	}
	if err != nil {
		return nil, err
	}
	return tell("restarted the kernel that JupyterLab has for %s", doc.Name)
}
