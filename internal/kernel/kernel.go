// Package kernel owns one running kernel: starting it or joining a person's, executing code in it
// within a time limit, and ending it. It knows nothing of notebooks' files.
package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/proctree"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness/filewatch"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Kernel is a running kernel. One piece of code runs in it at a time; its other methods may be
// called from any goroutine.
type Kernel struct {
	Choice       interpreter.Choice
	Started      time.Time
	LanguageInfo json.RawMessage
	HasProbe     bool
	Tracking     bool // the probe reports what each execution reads and changes

	isIPython bool
	process   process
	guest     *guest // nil for a kernel that is nbkeel's own process
	client    *jupyter.Client
	files     *filewatch.Watcher // nil where the system is not asked which files its code uses
	dir       string             // the notebook's, which nbkeel and editors list too
	portable  bool
	helpers   []proctree.Process // the children that it had before any code ran

	stopped atomic.Bool // it was ended on purpose

	signalling   sync.Mutex // keeps a late signal from the code that runs next
	interrupting *Execution // the running code, once it has been signalled

	mu               sync.Mutex // guards the recorder and its areas
	recorder         jupyter.Recorder
	comms            int                   // how many messages the kernel's widgets have sent
	awaited          map[string]*Execution // by request
	watch            watch
	personsResponder func() *aicell.Responder

	supplier Supplier        // for what a person runs
	given    map[string]bool // the credentials that it has had
	streams  map[stream]*secret.Redactor
	own      ownSecrets

	pulls     sync.WaitGroup
	databases sync.Map // the paths of those that its code has used
}

// A process is what a Kernel's life hangs on: its own process, or a stay in someone else's.
type process interface {
	PID() int
	Exited() <-chan struct{}
	Wait() jupyter.Exit
	Interrupt() error
	Kill()
}

// Start starts the chosen kernel, with the caller's environment. The variables in defaults count where that has none.
func Start(ctx context.Context, call *op.Call, search interpreter.Search, choice interpreter.Choice, defaults map[string]string, track bool) (*Kernel, error) {
	if choice.Server != nil {
		return startRemote(ctx, search.Ref, choice, defaults, track)
	}
	caller := call.Caller
	caller.Env = nil
	for name, value := range defaults {
		caller.Env = append(caller.Env, name+"="+value)
	}
	caller.Env = append(caller.Env, call.Env...)
	call = call.As(caller)
	if what := choice.ToInstall(); what != "" {
		return nil, fault.New(fault.Refused, "%s", what).Next("agree to that: %s",
			call.Audience.Say("nbkeel run "+textview.Word(search.Ref.Name)+" --yes", "cells_run(yes=true), if the user agrees"))
	}
	k, err := start(ctx, call, search, choice, track)
	if early := lacksIPykernel(choice, err); early != nil {
		call.Progress(choice.Python + " has no ipykernel; installing it once in nbkeel's cache")
		if err := search.Provide(ctx, choice.Python, early.log, call.Env); err != nil {
			return nil, err
		}
		k, err = start(ctx, call, search, choice, track)
	}
	return k, explainStart(ctx, choice, err)
}

// ErrNoIPykernel is Try's answer where Start would install it.
var ErrNoIPykernel = errors.New("the interpreter has no ipykernel")

// Try is a Start that installs nothing.
func Try(ctx context.Context, call *op.Call, search interpreter.Search, choice interpreter.Choice) (*Kernel, error) {
	if choice.Server != nil {
		return startRemote(ctx, search.Ref, choice, nil, true)
	}
	k, err := start(ctx, call, search, choice, true)
	if lacksIPykernel(choice, err) != nil {
		return nil, ErrNoIPykernel
	}
	return k, explainStart(ctx, choice, err)
}

func lacksIPykernel(choice interpreter.Choice, err error) *earlyExit {
	if early, ok := errors.AsType[*earlyExit](err); ok && choice.Python != "" && early.exit.Code == interpreter.NeedsKernel {
		return early
	}
	return nil
}

func explainStart(ctx context.Context, choice interpreter.Choice, err error) error {
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained || ctx.Err() != nil {
		return err
	}
	failure := fault.New(fault.Kernel, "the kernel (%s, %s) did not start: %v", choice, choice.Why, err)
	if early, ok := errors.AsType[*earlyExit](err); ok && strings.Contains(early.log, interpreter.Cache()) {
		return failure.Next("nbkeel's copy of ipykernel may be damaged; delete %s, and it is installed again", interpreter.Cache())
	}
	return failure.Next("fix that environment, or choose another with --python or --kernel; for a slow one, raise kernel.start_seconds in %s",
		workspace.SettingsFile)
}

type earlyExit struct {
	exit jupyter.Exit
	log  string
}

func (e *earlyExit) Error() string {
	return strings.TrimSpace(e.exit.String() + "\n" + textview.Clip(ansi.Plain(e.log), 400, ""))
}

func start(ctx context.Context, call *op.Call, search interpreter.Search, choice interpreter.Choice, track bool) (*Kernel, error) {
	limit, dir := op.Seconds(search.Ref.Workspace.Kernel.StartSeconds), cmp.Or(choice.Cwd, search.Ref.Dir())
	activating, activated := context.WithTimeout(ctx, limit)
	env, err := search.Environ(activating, choice, jupyterlab.WithoutToken(call.Env))
	if activated(); err != nil {
		return nil, err
	}
	process, err := withRuntimeDir(func(runtimeDir string) (*jupyter.Process, error) {
		return jupyter.Start(choice.Command(), jupyter.StartOptions{
			Dir: dir, RuntimeDir: runtimeDir, IPC: choice.Python != "", Env: append(env, "JPY_SESSION_NAME="+search.Ref.Path),
		})
	})
	if err != nil {
		return nil, err
	}
	k := newKernel(choice, process)
	k.dir = workspace.Resolve(dir)
	if k.portable = call.Getenv(PortableVariable) == "1"; track && !k.portable {
		k.useWatcher(filewatch.Watch(workspace.Resolve(search.Ref.Workspace.Root), workspace.Resolve(statedir.Root())))
	}
	ctx, cancel := k.whileAlive(ctx, limit)
	defer cancel()
	if err = k.connect(ctx, process.Connection); err == nil {
		err = k.installProbe(ctx, track)
	}
	if err != nil {
		if errors.Is(err, jupyter.ErrClosed) {
			k.awaitExit(time.Second)
		}
		if k.Ended() {
			return nil, &earlyExit{process.Wait(), process.Log()}
		}
		process.Kill()
		return nil, err
	}
	k.helpers, _ = k.children()
	return k, nil
}

// withRuntimeDir has a kernel's connection file put in nbkeel's home or, failing that, in the temporary folder.
func withRuntimeDir(launch func(runtimeDir string) (*jupyter.Process, error)) (*jupyter.Process, error) {
	full := func(err error) bool {
		return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS)
	}
	if sockets, err := statedir.Sockets(); err == nil {
		if process, err := launch(sockets); !full(err) {
			return process, err
		}
	}
	process, err := launch("")
	if full(err) {
		return nil, fault.New(fault.IO, "there is no room for a kernel's connection file: %v", err).Next("free some space there or in %s", statedir.Root())
	}
	return process, err
}

func newKernel(choice interpreter.Choice, process *jupyter.Process) *Kernel {
	go guard(process)
	return &Kernel{Choice: choice, Started: time.Now(), process: process, awaited: map[string]*Execution{}}
}

// whileAlive returns a context that ends with the kernel, or at a time limit.
func (k *Kernel) whileAlive(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("it did not answer within "+limit.String()))
	go func() {
		select {
		case <-k.process.Exited():
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (k *Kernel) connect(ctx context.Context, address jupyter.ConnectionInfo) error {
	transport, err := jupyter.Dial(ctx, address)
	if err != nil {
		return err
	}
	k.mu.Lock()
	k.client = jupyter.NewClient(transport, k.observe)
	k.mu.Unlock()
	go func() {
		// The sockets close by themselves, after the kernel's last words, unless a child of it holds them.
		<-k.process.Exited()
		select {
		case <-k.client.Done():
		case <-time.After(time.Second):
		}
		_ = k.client.Close()
	}()
	return k.identify(ctx)
}

func (k *Kernel) identify(ctx context.Context) error {
	info, err := k.client.Ready(ctx)
	if err != nil {
		return err
	}
	content := rawjson.Decode(info.Content)
	k.LanguageInfo = content.Get("language_info").Bytes()
	k.isIPython = content.Get("implementation").Text() == "ipython"
	return nil
}

func (k *Kernel) installProbe(ctx context.Context, track bool) error {
	if !k.isIPython {
		return nil
	}
	cache, _ := statedir.Dir("probe") // without one it only starts slower
	reply, err := k.client.Go(jupyter.Execute{Code: probe.Install(track, cache), Silent: true}.Message()).Wait(ctx)
	k.HasProbe = err == nil && reply.Status == "ok"
	k.Tracking = k.HasProbe && track
	return err
}

func (k *Kernel) observe(m *jupyter.Message) {
	if m.Header.Type == credentialType {
		go k.supply(m)
	}
	k.mu.Lock()
	if !k.redact(m) {
		k.mu.Unlock()
		return
	}
	own := k.awaited[m.Parent.ID]
	if own != nil && m.Header.Type == probe.MessageType {
		own.report = m.Content
	} else if own != nil && m.Header.Type == probe.UnsentType {
		own.unsent = true
	}
	if k.guest != nil {
		k.follow(m)
	}
	if m.Header.Type == questionType {
		k.hear(m)
	}
	if strings.HasPrefix(m.Header.Type, "comm_") {
		k.comms++
	}
	answers, client := k.recorder.Record(m), k.client
	k.mu.Unlock()
	if k.guest != nil && own == nil { // the person's own front end answers
		return
	}
	for _, answer := range answers {
		_ = client.Send(answer)
	}
}

// Language returns the language that the kernel says it speaks, in lower case.
func (k *Kernel) Language() string {
	return strings.ToLower(rawjson.Decode(k.LanguageInfo).Get("name").Text())
}

// Python returns the kernel's interpreter, on its own machine, or "".
func (k *Kernel) Python() string {
	if k.guest != nil {
		return k.guest.python
	}
	return k.Choice.Python
}

// PID returns the kernel's process id.
func (k *Kernel) PID() int { return k.process.PID() }

// Ended reports whether the kernel's process is gone.
func (k *Kernel) Ended() bool {
	select {
	case <-k.process.Exited():
		return true
	default:
		return false
	}
}

// Stopped reports whether the kernel was ended, or left, on purpose.
func (k *Kernel) Stopped() bool { return k.stopped.Load() }

// Exit says how a kernel that has ended did so.
func (k *Kernel) Exit() jupyter.Exit { return k.process.Wait() }

// End puts Exit into words.
func (k *Kernel) End() string {
	if exit := k.Exit(); k.guest == nil {
		return exit.String()
	}
	return k.guest.why
}

func (k *Kernel) awaitExit(limit time.Duration) {
	select {
	case <-k.process.Exited():
	case <-time.After(limit):
	}
}

// stopTimeout is how long a kernel gets to flush its files and run its exit handlers.
const stopTimeout = 30 * time.Second

// Stop ends an idle kernel in good order, and then its children. A shared kernel is only left.
func (k *Kernel) Stop() { k.stop(nil) }

// StopDropping is Stop for a kernel that lives on in a checkpoint. It closes all files, but finalises only these variables.
func (k *Kernel) StopDropping(variables []string) { k.stop(append([]string{}, variables...)) }

func (k *Kernel) stop(only []string) {
	if k.stopped.Store(true); k.Ended() {
		if k.guest != nil {
			k.guest.Kill() // which waits for the server
		}
		return
	}
	if k.Shared() != nil {
		k.leave()
		return
	} else if k.guest != nil { // the server asks it to end, and waits for its exit handlers
		k.guest.Kill()
		return
	}
	k.AwaitPulls()
	request := jupyter.NewMessage(jupyter.Control, "shutdown_request", map[string]any{"restart": false})
	merges, signatures := k.pendingMerges()
	if k.HasProbe {
		request = jupyter.Execute{Code: probe.Call("leave", map[string]any{"only": only, "databases": signatures}), Silent: true}.Message()
	}
	select {
	case <-k.client.Go(request).Started():
		k.awaitExit(stopTimeout)
	case <-k.process.Exited():
	case <-time.After(replyTimeout): // it is hung, or at other work
	}
	if k.process.Kill(); k.HasProbe && k.Exit().Code == 0 {
		for path, merge := range merges {
			merge.Done(path)
		}
	}
}

func (k *Kernel) signal(e *Execution) {
	if k.guest != nil && k.guest.interrupts {
		_ = k.client.Send(jupyter.NewMessage(jupyter.Control, "nbkeel_interrupt", map[string]any{"request": e.request.Header.ID}))
	} else if k.Choice.Spec.InterruptMode == "message" || k.process.Interrupt() != nil {
		k.client.Go(jupyter.NewMessage(jupyter.Control, "interrupt_request", map[string]any{}))
	}
}

// InterruptAgain signals code that has outlived an interrupt. The first comes from the end of its context.
func (k *Kernel) InterruptAgain() {
	k.signalling.Lock()
	defer k.signalling.Unlock()
	if k.interrupting != nil {
		k.signal(k.interrupting)
	}
}

func (k *Kernel) setInterrupting(e *Execution) {
	k.signalling.Lock()
	defer k.signalling.Unlock()
	k.interrupting = e
}

// Kill ends the kernel at once, or leaves a shared one.
func (k *Kernel) Kill() {
	k.stopped.Store(true)
	k.process.Kill()
}

// Widgets returns the widget state for a notebook that has these outputs, and false if the kernel
// has never had a widget.
func (k *Kernel) Widgets(outputs func() []notebook.Output, stored json.RawMessage) (json.RawMessage, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.recorder.HasWidgets() {
		return nil, false
	}
	return k.recorder.Widgets(outputs(), stored), true
}

// Ask calls one of the probe's methods and decodes its result.
func (k *Kernel) Ask(ctx context.Context, method string, arguments, result any) error {
	_, err := k.ask(ctx, method, arguments, result)
	return err
}

func (k *Kernel) ask(ctx context.Context, method string, arguments, result any) (*Execution, error) {
	if !k.HasProbe {
		return nil, fault.New(fault.Usage, "only an IPython kernel can be asked for its %s, and this one speaks %s", method, k.Language()).
			Next("use eval, with that language's own way of looking")
	}
	e := k.Prepare(Code{Execute: jupyter.Execute{Code: probe.Call(method, arguments), Silent: true}})
	defer e.Forget()
	if e.Run(ctx); e.Status == Interrupted {
		return e, context.Canceled
	} else if e.Status != OK {
		return e, fault.New(fault.Kernel, "the kernel did not tell its %s: %s", method, e.Problem).Next("try again, or restart the kernel")
	}
	return e, json.Unmarshal(e.report, &struct{ Result any }{result})
}
