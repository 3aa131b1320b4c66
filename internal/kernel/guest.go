package kernel

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/jupyter"
)

// deafness is how long an idle kernel may ignore a request before the connection counts as broken.
const deafness = 10 * time.Second

// A guest is nbkeel's stay in one life of a kernel that a Jupyter server owns. It stands in for the
// process. Its end leaves a person's kernel running, and shuts down one that nbkeel had the server start.
type guest struct {
	*link
	pid        int
	python     string
	interrupts bool // the probe can interrupt one request
	owned      bool

	once  sync.Once
	ended chan struct{}
	why   string
	again bool // the server has a new life of the kernel, to be joined
}

func (g *guest) end(why string, again bool) {
	g.once.Do(func() {
		g.why, g.again = why, again
		close(g.ended)
		if _ = g.Close(); g.owned {
			g.open.Shutdown()
		}
	})
}

func (g *guest) PID() int                { return g.pid }
func (g *guest) Exited() <-chan struct{} { return g.ended }
func (g *guest) Kill()                   { g.end("nbkeel left it", false) }

func (g *guest) Wait() jupyter.Exit {
	<-g.ended
	return jupyter.Exit{Code: -1}
}

func (g *guest) Interrupt() error {
	ctx, cancel := context.WithTimeout(g.ctx, Grace)
	defer cancel()
	return g.open.Server.Do(ctx, http.MethodPost, g.open.Kernel()+"/interrupt", nil, nil)
}

// Join connects to a person's kernel and puts the probe into it. It waits while the kernel is busy.
// The Kernel ends when the person's does or is restarted, and nothing but Restart ends theirs.
func Join(ctx context.Context, open *jupyterlab.Open, settings *workspace.Workspace) (*Kernel, error) {
	for tries := 1; ; tries++ {
		k, err := visit(ctx, open, interpreter.Choice{Spec: jupyter.Kernelspec{Name: open.KernelName}, Why: "JupyterLab's, at " + open.Server.URL}, settings)
		if err != nil {
			return nil, err
		}
		g := k.guest
		if err = k.greet(ctx, settings.Track, ""); err == nil {
			k.Choice.Python = g.python
			return k, nil
		}
		if g.Kill(); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if !g.again || tries == 5 {
			return nil, fault.New(fault.Kernel, "the kernel that JupyterLab has for this notebook can't be joined: %v", err).
				Next("restart it there; %s=off gives nbkeel a kernel of its own", jupyterlab.ServerVariable)
		}
	}
}

// visit connects to a server's kernel.
func visit(ctx context.Context, open *jupyterlab.Open, choice interpreter.Choice, settings *workspace.Workspace) (*Kernel, error) {
	l, err := dialLink(ctx, open)
	if err != nil {
		return nil, err
	}
	g := &guest{link: l, owned: choice.Server != nil, ended: make(chan struct{})}
	k := &Kernel{
		Choice: choice, Started: time.Now(), process: g, guest: g, awaited: map[string]*Execution{},
		watch: watch{serial: -1, limit: settings.Limits.OutputMiB << 20, news: make(chan struct{}, 1)},
	}
	var transport jupyter.Transport = l
	l.dropped, l.mended = k.noteDrop, func(cutOff []*jupyter.Message) { go k.recover(cutOff) }
	if g.owned {
		transport = k.withoutGaps(l)
	}
	k.mu.Lock()
	k.client = jupyter.NewClient(transport, k.observe)
	k.mu.Unlock()
	go func() {
		<-k.client.Done()
		g.end("it was shut down, or its server can't be reached", false)
	}()
	return k, nil
}

// greet runs setUp, if the kernel is IPython, before the probe comes.
func (k *Kernel) greet(ctx context.Context, track bool, setUp string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go k.guest.watchGreeting(ctx)
	for k.LanguageInfo == nil { // the answer may fall into a gap in the connection
		if err := k.identify(ctx); err != nil {
			return err
		}
	}
	if k.isIPython {
		var about struct {
			PID                int
			Python             string
			Interrupts, Tracks bool
		}
		arguments := map[string]any{"guest": k.guest.session}
		if k.guest.owned {
			arguments["resends"] = true
		}
		join := probe.Call("join", arguments)
		if err := k.request(ctx, setUp+"\n"+probe.InstallShared(track)+"\n"+join, &about); err != nil {
			return err
		}
		k.guest.pid, k.guest.interrupts, k.guest.python = about.PID, about.Interrupts, about.Python
		k.HasProbe, k.Tracking = true, about.Tracks
	}
	if !k.Tracking {
		reply, err := k.client.Go(jupyter.Execute{Silent: true}.Message()).Wait(ctx)
		if err != nil {
			return err
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.watch.serial = max(k.watch.serial, 0); reply.ExecutionCount > 0 || reply.Status != "ok" {
			k.watch.add(OthersExecution{Missed: true})
		}
	}
	return nil
}

// watchGreeting starts the stay over if the kernel is idle and yet does not answer, as when the request
// went to a life of it that was ending.
func (g *guest) watchGreeting(ctx context.Context) {
	for idle := 0; idle < 3; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(deafness / 3):
		}
		state, err := g.open.State(ctx)
		if idle++; state != "idle" {
			idle = 0
		}
		if state == "dead" || jupyterlab.Status(err) == http.StatusNotFound {
			g.end("it has ended", false)
		}
	}
	g.end("it did not answer", true)
}

// request runs silent code that may safely run twice, after all that the kernel has been sent so far.
// It decodes the probe's answer into result, unless that is nil.
func (k *Kernel) request(ctx context.Context, code string, result any) error {
	for {
		e := k.Prepare(Code{Execute: jupyter.Execute{Code: code, Silent: true}})
		reply, err := k.await(ctx, k.client.Go(e.request))
		e.collect()
		e.Forget()
		switch {
		case err != nil:
			return err
		case reply.Status == "aborted", reply.Status == lost, reply.ErrorName == "KeyboardInterrupt", reply.OutputLost:
			// The person's failing cell, their interrupt or a dropped connection came between.
		case reply.Status != "ok":
			return errors.New(reply.ErrorName + ": " + reply.ErrorValue)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(e.report, &struct{ Result any }{result})
		}
	}
}

func (k *Kernel) await(ctx context.Context, call *jupyter.Call) (*jupyter.Reply, error) {
	for started := call.Started(); ; {
		wasBusy := k.Busy()
		select {
		case <-started:
			return call.Wait(ctx)
		case <-call.Done():
			return call.Wait(ctx)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(deafness):
			if !wasBusy && !k.Busy() {
				k.guest.redial()
			}
		}
	}
}

// Sync waits until a shared kernel has done all that it was sent, by anyone, and all of it has been seen.
// If the kernel turns out to have been restarted, it has Ended afterwards.
func (k *Kernel) Sync(ctx context.Context) {
	if k.guest != nil {
		_ = k.request(ctx, k.recall(), nil)
	}
}

func (k *Kernel) recall() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.watch.probed {
		return probe.Call("recall", struct{}{})
	}
	return ""
}

// lost is the status of a request whose end fell into a gap in the connection, and can't be found out.
const lost = "lost"

// recover ends the requests whose ends were missed while the connection was down.
func (k *Kernel) recover(cutOff []*jupyter.Message) {
	var outcomes []struct {
		Request, Error string
		Count          int
	}
	code, result := k.recall(), any(&outcomes)
	if code == "" {
		result = nil
	}
	_ = k.request(k.guest.ctx, code, result)
	k.mu.Lock()
	if k.watch.gaps--; code == "" && k.watch.serial >= 0 {
		k.watch.add(OthersExecution{Missed: true})
	}
	k.mu.Unlock()
	for _, request := range cutOff {
		id, reply := request.Header.ID, jupyter.Reply{Status: lost}
		for _, o := range outcomes {
			if o.Request != id {
				continue
			}
			reply = jupyter.Reply{Status: "ok", ErrorName: o.Error, ExecutionCount: o.Count}
			if o.Error != "" {
				reply.Status = "error"
			}
		}
		k.mu.Lock()
		if reply.ExecutionCount > 0 { // the message with the count may be among those that were lost
			counted := jupyter.NewMessage(jupyter.IOPub, "execute_input", map[string]any{"execution_count": reply.ExecutionCount})
			counted.Parent.ID = id
			k.recorder.Record(counted)
		}
		k.mu.Unlock()
		k.client.Conclude(id, reply)
	}
}

// Shared returns the session in a Jupyter server whose kernel this is, or nil if it is nbkeel's own.
func (k *Kernel) Shared() *jupyterlab.Open {
	if k.guest == nil || k.guest.owned {
		return nil
	}
	return k.guest.open
}

// OnServer reports whether a Jupyter server has the kernel's process, be it a person's kernel or nbkeel's own.
func (k *Kernel) OnServer() bool { return k.guest != nil }

// Done is closed when the kernel has Ended.
func (k *Kernel) Done() <-chan struct{} { return k.process.Exited() }

// Restarted reports whether a shared kernel has ended by a restart that nbkeel did not ask for.
func (k *Kernel) Restarted() bool { return k.guest != nil && k.Ended() && k.guest.again }

// Restart has the server restart a shared kernel, and joins the new one. This one ends either way.
func (k *Kernel) Restart(ctx context.Context, settings *workspace.Workspace) (*Kernel, error) {
	k.Kill()
	if err := k.guest.open.Restart(ctx); err != nil {
		return nil, err
	}
	return Join(ctx, k.guest.open, settings)
}

// leave tells the probe that it may rest, and ends the stay.
func (k *Kernel) leave() {
	if k.HasProbe {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		context.AfterFunc(ctx, k.guest.Kill)
		_ = k.request(ctx, probe.Call("part", map[string]any{"guest": k.guest.session}), nil)
	}
	k.guest.Kill()
}
