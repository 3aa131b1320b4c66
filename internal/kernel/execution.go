package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Status says how an execution ended.
type Status string

// The statuses.
const (
	OK          Status = "ok"
	Error       Status = "error"
	Timeout     Status = "timeout"
	Interrupted Status = "interrupted"
	Died        Status = "died"
)

// Grace is how long interrupted code gets to stop before its kernel is killed.
const Grace = 4 * time.Second

// settling is how long a kernel may take, from taking a request up, to be in its code.
const settling = 500 * time.Millisecond

var errTimeout = errors.New("time is up")

// Code is something to execute, and the bounds on it.
type Code struct {
	jupyter.Execute
	Timeout   time.Duration // 0 is none
	Limits    workspace.Limits
	Watch     func(notebook.Output) // called with the kernel locked
	Responder *aicell.Responder     // answers its %%ai magics

	Credentials Supplier // nil gives none
	Input       Input    // with nil, input() fails
}

// An Execution is one run of some code. Its exported fields are set when Run returns.
type Execution struct {
	Status   Status
	Problem  string // what went wrong, if it did
	Reply    jupyter.Reply
	Report   probe.Report
	Took     time.Duration
	Began    time.Time
	Warnings []string
	// Untracked is what is known of the files of code that no probe has followed.
	Untracked probe.Facts
	// ChangedWidgets is true if a widget was opened, changed or closed, which no variable need show.
	ChangedWidgets bool

	kernel  *Kernel
	code    Code
	request *jupyter.Message
	area    jupyter.Area
	spool   spool
	comms   int // the kernel's count before it
	report  json.RawMessage
	unsent  bool // the kernel has dropped some of its printed text

	questions   questions
	credentials map[string]string // guarded by the kernel's mutex
	asked       bool              // and so is this

	// In a shared kernel:
	cutOff bool // some of its messages may not have come
	ended  bool
	order  int // of the last sighting before its end
}

// Prepare makes an execution whose outputs can be looked at while it runs, and until Forget.
func (k *Kernel) Prepare(code Code) *Execution {
	if k.guest != nil {
		code.CellID = "" // given one, some servers write the outputs into the cell themselves
	}
	code.Stdin = code.Input != nil
	e := &Execution{kernel: k, code: code, request: code.Message(), spool: spool{room: code.Limits.SpoolMiB << 20}}
	e.area = jupyter.Area{Limit: code.Limits.OutputMiB << 20, Spill: e.spool.add, Watch: code.Watch}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.recorder.Track(e.request.Header.ID, &e.area)
	k.awaited[e.request.Header.ID], e.comms = e, k.comms
	return e
}

// Forget stops collecting the outputs that threads and later cells may still add.
func (e *Execution) Forget() {
	e.kernel.mu.Lock()
	defer e.kernel.mu.Unlock()
	e.kernel.recorder.Forget(e.request.Header.ID)
}

// Outputs returns the outputs so far, the execution count, and a number that grows with each change.
func (e *Execution) Outputs() (outputs []notebook.Output, count, version int) {
	e.kernel.mu.Lock()
	defer e.kernel.mu.Unlock()
	return e.area.Outputs(), e.area.ExecutionCount(), e.area.Version()
}

// Version is the last result of Outputs alone.
func (e *Execution) Version() int {
	e.kernel.mu.Lock()
	defer e.kernel.mu.Unlock()
	return e.area.Version()
}

// Run executes the code and waits for its end. When ctx ends it interrupts the code, and still waits:
// hours of work may be in the kernel. Only code that outlives its time limit gets the kernel killed.
func (e *Execution) Run(ctx context.Context) {
	k, began := e.kernel, time.Now()
	recording := k.files.Record()
	running, ended := context.WithCancel(context.Background())
	defer ended()
	call := e.send(ctx, e.input(running))
	if e.code.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, e.code.Timeout, errTimeout)
		defer cancel()
	}
	select {
	case <-call.Started():
	case <-call.Done():
	case <-ctx.Done():
	}
	var stopped error
	taken := time.Now()
	select {
	case <-call.Done():
	case <-ctx.Done():
		stopped = context.Cause(ctx)
		e.interrupt(call, time.Since(taken) < settling, errors.Is(stopped, errTimeout))
	}
	reply, err := call.Wait(context.Background())
	e.Began, e.Took = began, time.Since(began)
	if err != nil || reply.Exit && k.Shared() == nil {
		k.awaitExit(time.Second)
		k.process.Kill()
	}
	e.collect()
	e.conclude(reply, stopped)
	e.addTraced(recording)
	k.noteDatabases(e.FileFacts())
	e.storeFailure()
	e.warnOfAnswers()
}

// send returns at once in a kernel of nbkeel's own. In a shared one it waits behind the person's code,
// which must not count towards the time limit.
func (e *Execution) send(ctx context.Context, input jupyter.Input) *jupyter.Call {
	call := e.kernel.client.GoAnswering(e.request, input)
	if e.kernel.guest != nil {
		select {
		case <-call.Started():
		case <-call.Done():
		case <-ctx.Done():
		}
	}
	return call
}

// interrupt signals the code once, as a second signal would break into its cleaning up. Only a signal
// that may have come before the code began, and so been lost, is repeated.
func (e *Execution) interrupt(call *jupyter.Call, early, killIfStubborn bool) {
	k := e.kernel
	defer k.setInterrupting(nil)
	var again, deadline <-chan time.Time
	if k.guest == nil {
		deadline = time.After(Grace)
	}
	for started := call.Started(); ; {
		select {
		case <-call.Done():
			return
		case <-deadline:
			if killIfStubborn {
				outcome := "so its kernel was ended and its variables are gone"
				if k.Shared() != nil {
					outcome = "and still runs in JupyterLab's kernel"
				}
				e.Warnings = append(e.Warnings, "the code ignored the interrupt, "+outcome)
				k.Kill()
			}
		case <-started:
			if started = nil; early {
				again = time.After(time.Second)
			}
			if deadline == nil {
				deadline = time.After(Grace)
			}
			k.signal(e)
			k.setInterrupting(e)
		case <-again:
			k.signal(e)
		}
	}
}

func (e *Execution) collect() {
	k := e.kernel
	k.mu.Lock()
	defer k.mu.Unlock()
	k.release(func(s stream, _ int) bool { return s.request == e.request.Header.ID })
	e.area.Watch = nil
	e.stopQuestions()
	delete(k.awaited, e.request.Header.ID)
	e.ChangedWidgets = k.comms != e.comms
	_ = json.Unmarshal(e.report, &e.Report) // without a report there are no facts
	for _, command := range e.Report.FailedCommands {
		e.Warnings = append(e.Warnings,
			fmt.Sprintf("the shell command `%s` failed with exit status %d", textview.Shorten(secret.Redact(command.Text), 200), command.Status))
	}
	if !k.HasProbe && strings.Contains(k.Language(), "python") && !e.code.Silent && secret.Names(e.code.Code) != nil {
		e.Warnings = append(e.Warnings, "only an IPython kernel resolves credentials, so this one ran the placeholders as they are written")
	}
	if cut := e.area.Cut(); cut > 0 {
		e.Warnings = append(e.Warnings,
			fmt.Sprintf("%s of output were cut from the middle, to keep within limits.output_mib; see %s", textview.Count(cut, "byte"), e.spool.where()))
	}
}

func (e *Execution) conclude(reply *jupyter.Reply, stopped error) {
	if reply != nil {
		e.Reply = *reply
	}
	switch {
	case e.cutOff:
		e.Reply.OutputLost = true
		e.Warnings = append(e.Warnings, "the connection dropped or the server held output back, so some may be missing")
	case e.unsent:
		e.Reply.OutputLost = true
		e.Warnings = append(e.Warnings, "the kernel dropped some printed text; look for a lone surrogate in it, or print less at once")
	case e.Reply.OutputLost:
		e.Warnings = append(e.Warnings, "the kernel never said that its output was complete, so some may be missing")
	}
	switch {
	case errors.Is(stopped, errTimeout):
		e.Status, e.Problem = Timeout, "it was stopped at its time limit of "+e.code.Timeout.String()
	case stopped != nil && e.Reply.Status != "ok", reply == nil && e.kernel.Stopped(), e.Reply.ErrorName == "KeyboardInterrupt":
		e.Status, e.Problem = Interrupted, "it was interrupted"
	case reply == nil:
		e.Status, e.Problem = Died, "the kernel died: "+e.kernel.End()
	case reply.Exit:
		e.Status, e.Problem = Died, "the code told the kernel to exit"
	case reply.Status == lost:
		e.Status, e.Problem = Interrupted, "the connection dropped, and it may not have run"
	case reply.Status == "aborted" && e.kernel.Shared() != nil:
		e.Status, e.Problem = Interrupted, "the kernel dropped it, as a cell that was run by hand had failed"
	case reply.Status == "ok":
		e.Status = OK
	default:
		message := strings.Trim(ansi.Plain(reply.ErrorName+": "+reply.ErrorValue), ": ")
		e.Status, e.Problem = Error, textview.Shorten(cmp.Or(message, "the kernel answered "+reply.Status), 300)
	}
}

// storeFailure gives an error output to code that failed with none, as a magic does that is unknown or misused.
// Without one, nothing in the notebook would show that the cell failed.
func (e *Execution) storeFailure() {
	e.kernel.mu.Lock()
	defer e.kernel.mu.Unlock()
	if e.Status != Error || slices.ContainsFunc(e.area.Outputs(), func(o notebook.Output) bool { return o.Type == notebook.Error }) {
		return
	}
	e.area.Add(notebook.Output{
		Type: notebook.Error, ErrorName: cmp.Or(e.Reply.ErrorName, "Error"), ErrorValue: e.Reply.ErrorValue, Traceback: []string{e.Problem},
	})
}

// EndedEarly reports whether the code left on purpose and called that a success, as sys.exit(0) does.
func (e *Execution) EndedEarly() bool {
	if e.Status == Died {
		return e.Reply.Exit || e.kernel.Exit().Code == 0
	}
	value := e.Reply.ErrorValue
	return e.Status == Error && e.Reply.ErrorName == "SystemExit" && (value == "" || value == "0" || value == "None")
}

// Hint gives the next step after an execution that did not end well.
func (e *Execution) Hint() string {
	switch {
	case e.EndedEarly():
		return "the code exits on purpose, so the cells below it can't run; remove the exit to run them"
	case e.Status == Died && e.kernel.Shared() != nil:
		return "look at the kernel in JupyterLab, and run what is stale"
	case e.Status == Died && e.kernel.Exit().Signal == "SIGKILL":
		return "that is often the system running out of memory; the next run starts a new, empty kernel"
	case e.Status == Died:
		return "its variables are gone; the next run starts a new, empty kernel"
	case e.Status == Timeout:
		return "the output so far is kept; give a longer timeout, or none"
	case e.Status == Interrupted:
		return "the output so far is kept"
	case e.modelHint() != "":
		return e.modelHint()
	case e.Reply.ErrorName == "StdinNotImplementedError":
		return "nobody can answer input() here; set the value in the code, or pass it as a parameter"
	case e.Reply.ErrorName == "ModuleNotFoundError":
		return fmt.Sprintf("the kernel is %s (%s); install the package there, or choose another interpreter\n  %s",
			e.kernel.Choice, e.kernel.Choice.Why, e.kernel.Choice.AddCommand())
	}
	return "fix the code and run it again"
}

// MissingName returns the name that a NameError is about, or "".
func (e *Execution) MissingName() string {
	rest, quoted := strings.CutPrefix(e.Reply.ErrorValue, "name '")
	if name, _, found := strings.Cut(rest, "' is not defined"); quoted && found && e.Reply.ErrorName == "NameError" {
		return name
	}
	return ""
}
