package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/cache"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/kernel/params"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// Aliases, so that both can be embedded.
type (
	kernelFlags    = interpreter.Flags
	parameterFlags = params.Flags
)

// Input is the input of run. op.Field explains the tags.
type Input struct {
	Path      op.Path      `json:"path" arg:"NB" help:"the notebook"`
	Cells     []op.CellRef `json:"cells,omitempty" arg:"CELL" help:"ids, indexes or ranges, run in the order given (default: all)"`
	Stale     bool         `json:"stale,omitempty" help:"run the fewest cells that make the notebook fresh; with cells named, only what those need" tool:"run only what is needed"`
	Refresh   bool         `json:"refresh,omitempty" help:"run the cells that used the network or a database server again, and then what is stale; with cells named, only what those rest on" tool:"fetch network and database data again, then run what follows"`
	Force     bool         `json:"force,omitempty" help:"run exactly these cells on the kernel as it is, with no guard" tool:"skip the guard"`
	KeepGoing bool         `json:"keep_going,omitempty" help:"after an error, go on with the cells that do not rest on the one that failed" tool:"go on after errors"`
	DryRun    bool         `json:"dry_run,omitempty" help:"show what would run, and run nothing"`
	TryFlags
	Source *string `json:"source,omitempty" file:"file" help:"when trying one cell: new text to try in its place; with --stale, the cells that follow from it run too" tool:"with try: text in place of the cell's; add stale to see how outputs below change"`
	op.Consent
	Timeout op.Duration `json:"timeout,omitempty" help:"interrupt a cell that takes longer, such as 30 (seconds) or 5m"`
	Output  op.Path     `json:"output,omitempty" short:"o" help:"run in a clean kernel and save into this copy; the notebook and its kernel stay as they are" tool:"save into this copy instead"`
	parameterFlags
	op.Detaching
	kernelFlags
}

// choosesCells reports whether nbkeel plans the run, so that the cells named are only its aim.
func (in *Input) choosesCells() bool { return in.Stale || in.Refresh }

// changesNotebook reports whether the outputs and values are for the notebook itself, and not for a trial or a copy.
func (in *Input) changesNotebook() bool { return !in.Try && in.Output == "" }

func (p *Pool) runOp() *op.Op {
	return op.Define(op.Spec{
		Name: "run", Topic: op.Running, Effect: op.Execute, Place: op.Daemon, Right: op.RightExecute, InHistory: true,
		Summary: "Run cells in the notebook's lasting kernel, and save their outputs",
		Help: "It stops at the first error. The kernel stays alive between runs, with its variables. " +
			"For a cell that would apply its change a second time, it first takes the kernel back to before that cell. " +
			"It refuses one that would read a value that a clean run would not give it.",
		Examples: "nbkeel run sales.ipynb\nnbkeel run sales.ipynb --stale\nnbkeel run sales.ipynb --refresh\n" +
			"nbkeel run sales.ipynb 3 --try --source 'df = df.dropna()'\nnbkeel run sales.ipynb 1 --try --stale --source 'rate = 0.3'\n" +
			"nbkeel run sales.ipynb 3 4 --timeout 2m\n" +
			"nbkeel run report.ipynb -p quarter=3 -o q3.ipynb\nnbkeel run train.ipynb --detach",
	}, p.run)
}

// A run is one use of the run operation.
type run struct {
	*turn
	call       *op.Call
	in         *Input
	doc        *document.Document // as it was when the run began
	cells      []*notebook.Cell
	result     *Ran
	toFetch    []*notebook.Cell // the cells that a refresh has yet to run
	unloadable []*notebook.Cell // the cells whose stored values did not load
	back       *rollback        // where the kernel goes first, if anywhere
	jobs       string           // the child processes that the plan's restart would end
	whatIf     *whatIf          // nil unless it is an update that is tried
	twin       *session.Session // what a trial runs in, once it has begun
	mayStay    bool             // it may go back, or be tried, in the kernel's own process
	failures   *failures        // nil unless it keeps going
	storedKeys func() []string
	endSpan    func()
}

func (p *Pool) run(ctx context.Context, call *op.Call, in *Input) (result *Ran, err error) {
	defer func(whole context.Context) { result.draw(whole, call, len(in.Cells) > 0) }(ctx) // after the kernel's turn has ended
	ref, err := call.Notebook(in.Path)
	if err != nil {
		return nil, err
	}
	if s := p.peek(ref.File()); (call.Peek || in.DryRun) && in.Output == "" && s.cancel != nil {
		if call.Peek { // what is approved must cover whatever the plan comes to
			return newRan(ref), nil
		}
		return planBeside(call, ref, s, in)
	}
	enter := func() (context.Context, *turn, error) { return p.enter(ctx, call, ref, in.kernelFlags) }
	if in.Output != "" {
		enter = func() (context.Context, *turn, error) { return p.enterForCopy(ctx, call, ref, in.Output) }
	}
	ctx, t, err := enter()
	if err != nil {
		return unstarted(ref, err)
	}
	defer t.end()
	if !in.Try {
		return newRun(t, call, in, ref).perform(ctx, ref)
	}
	return inPlaceFirst(call, in.Timeout, func(inPlace bool) (*Ran, error) {
		r := newRun(t, call, in, ref)
		r.mayStay = inPlace
		return r.perform(ctx, ref)
	})
}

func newRun(t *turn, call *op.Call, in *Input, ref document.Ref) *run {
	return &run{turn: t, call: call, in: in, result: newRan(ref), mayStay: true, storedKeys: sync.OnceValue(cache.Keys)}
}

func (r *run) perform(ctx context.Context, ref document.Ref) (_ *Ran, err error) {
	in := r.in
	if in.Output != "" {
		defer r.endCopy()
	}
	if r.doc, err = r.session.Read(ref); err != nil {
		return nil, err
	}
	before := freshness.StaleIDs(r.doc.Notebook, r.doc.Judge())
	plan, err := r.decide(ctx)
	if err != nil || r.result.Status == Refused || in.DryRun || len(plan.Steps) == 0 && in.Output == "" {
		if err == nil {
			r.addFresh(r.doc)
		}
		return r.result, err
	}
	if in.Try {
		return r.result, r.try(ctx, plan, before)
	}
	defer func() {
		if r.endSpan != nil {
			r.endSpan()
		}
	}()
	if err := r.prepare(ctx, plan); err != nil {
		return unstarted(ref, err)
	}
	if r.result.Status == Refused {
		return r.result, nil
	}
	began := time.Now()
	if err := r.execute(ctx); err != nil {
		return nil, errors.Join(err, r.finish(before))
	}
	if err := r.finish(before); err != nil || in.Output == "" {
		return r.result, err
	}
	return r.result, r.recordInCopy(plan, began)
}

func (r *run) finish(before map[string]bool) error {
	if r.session == nil { // a restart failed, after all was saved
		return nil
	}
	r.session.CatchUp()
	doc, err := r.session.Save(r.target)
	if len(r.result.Ran) > 0 && r.in.Output == "" {
		_ = r.doc.Note("") // a run that leaves the file as it was is still the one to undo, in the kernel
	}
	if err == nil && r.isShared() && !doc.Live() { // late output would change the file under the person's editor
		r.session.Detach()
	}
	if r.session.Ended() && err == nil {
		r.stop() // the result already tells of its end
	}
	if err != nil {
		return r.unsaved(err)
	}
	r.result.judge(doc, before)
	r.result.Mend = updateCall(r.call.Audience, r.target.Name)
	r.addFresh(doc)
	r.result.noteProse(doc)
	if r.failures == nil { // else the last cell need not be the one that failed
		r.blameInputs()
		r.blameAuthor(doc)
	}
	r.pointToFrames()
	return nil
}
