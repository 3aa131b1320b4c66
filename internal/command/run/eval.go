package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// EvalInput is the input of eval.
type EvalInput struct {
	Path    op.Path     `json:"path" arg:"NB" help:"the notebook whose kernel runs the code" tool:"the notebook"`
	Code    string      `json:"code" arg:"CODE" help:"the code"`
	Timeout op.Duration `json:"timeout,omitempty" help:"interrupt it after this long, such as 30 (seconds) or 5m"`
	TryFlags
	op.Consent
	op.Detaching
	kernelFlags
}

func (p *Pool) evalOp() *op.Op {
	return op.Define(op.Spec{
		Name: "eval", Topic: op.Running, Effect: op.Execute, Place: op.Daemon, Right: op.RightExecute,
		Summary:  "Run scratch code in a notebook's kernel, and save nothing",
		Help:     "Use it to look at data. What it defines or changes stays in the kernel, where no cell would make it again.",
		Examples: "nbkeel eval sales.ipynb 'df.head()'",
	}, p.eval)
}

func (p *Pool) eval(ctx context.Context, call *op.Call, in *EvalInput) (*Ran, error) {
	doc, err := call.Open(in.Path)
	if err != nil {
		return nil, err
	}
	if err := session.CheckCredentials(doc, in.Code); err != nil {
		return nil, err
	}
	ctx, t, err := p.enter(ctx, call, doc.Ref, in.kernelFlags)
	if err != nil {
		return unstarted(doc.Ref, err)
	}
	defer t.end()
	result := newRan(doc.Ref)
	notes, err := t.ensure(ctx, call, doc, in.kernelFlags)
	if err != nil {
		return unstarted(doc.Ref, err)
	}
	if t.isShared() { // the wait for a person's cells may have been long
		if doc, err = t.session.Read(doc.Ref); err != nil {
			return nil, err
		}
	}
	result.Scratch = true
	result.note(call, notes...)
	result.noteReloaded(call, t.session.Reload(ctx, doc, false))
	if in.Try {
		return inPlaceFirst(call, in.Timeout, func(inPlace bool) (*Ran, error) { return t.tryScratch(ctx, call, doc, in, *result, inPlace) })
	}
	if t.session.Point().Parent == nil || t.session.WorthACheckpoint(session.Costly) {
		t.session.Checkpoint(ctx, doc.Workspace.Checkpoints)
	}
	defer t.beginSpan(doc.Action.ID)()
	result.evaluate(ctx, call, doc, t.session, in)
	if step := t.session.Point(); step.Action == doc.Action.ID && len(step.Writes)+len(step.Effects) > 0 {
		_ = doc.Note(in.Code) // without it, only an undo to a mark is the poorer
	}
	if t.session.CatchUp(); t.session.Ended() {
		t.stop()
	}
	return result, nil
}

func (t *turn) tryScratch(ctx context.Context, call *op.Call, doc *document.Document, in *EvalInput, result Ran, inPlace bool) (_ *Ran, err error) {
	t.session.Checkpoint(ctx, doc.Workspace.Checkpoints)
	var twin *session.Session
	if inPlace {
		twin = t.borrow(ctx, doc, t.session.Point(), &result)
	}
	if twin == nil {
		twin, err = t.copyKernel(ctx, call, t.session.Point(), in.Yes, &result)
	}
	if twin != nil {
		result.evaluate(ctx, call, doc, twin, in)
	}
	return &result, cmp.Or(err, endTrial(ctx, doc, twin))
}

func (r *Ran) evaluate(ctx context.Context, call *op.Call, doc *document.Document, s *session.Session, in *EvalInput) {
	sound := cellsVariables(s, doc)
	before := freshness.StaleIDs(doc.Notebook, doc.Judge())
	ran := s.Eval(ctx, doc, in.Code, options(call, in.Timeout, !in.Try))
	e := ran.Execution
	r.account.addOutside("scratch code", ran.Outside)
	r.Changes, r.Stale = describeChanges(ran.Changes), freshness.NewlyStale(doc.Notebook, doc.Judge(), before)
	if !in.Try && slices.ContainsFunc(ran.Changes, func(c freshness.Change) bool {
		return sound[c.Name] && c.New.Name != "" && (c.Before != c.After || c.After == "")
	}) {
		e.Warnings = append(e.Warnings, "scratch code changed what a cell made, so cells that read it are refused until it is rebuilt")
	}
	r.Findings = append(r.Findings, ran.Notice(doc.Ref, nil, !in.Try)...)
	outputs, _, _ := e.Outputs()
	r.Models = r.Models.Add(e.Exchanges())
	r.Outputs, r.Seconds, r.Warnings = digest.Whole(outputs, false), seconds(e), e.Warnings
	r.draw(ctx, call, false)
	if in.Try {
		r.noteOutside("the code", ran.Outside)
	}
	if !r.askIfStopped(call, ran, true) && e.Status != kernel.OK {
		r.failIn("the code", e)
		if maker := lastMaker(doc, e.MissingName()); maker != nil {
			r.Error.Hint = fmt.Sprintf("%s makes `%s`; to have it in the kernel: %s",
				textview.CellName(maker), e.MissingName(), runCall(call.Audience, doc.Name, []string{maker.ID()}, true))
		}
	}
}

func lastMaker(doc *document.Document, variable string) *notebook.Cell {
	for _, c := range slices.Backward(doc.Cells()) {
		if variable != "" && freshness.Runs(c) && pysource.Binds(c.Source(), variable) {
			return c
		}
	}
	return nil
}

// cellsVariables returns the names in the kernel that are not ghosts.
func cellsVariables(s *session.Session, doc *document.Document) map[string]bool {
	names := map[string]bool{}
	s.Inspect(func(ledger *freshness.Ledger) {
		for _, name := range ledger.Variables() {
			names[name] = true
		}
		for _, ghost := range doc.Subject().Ghosts(ledger) {
			delete(names, ghost.Name)
		}
	})
	return names
}
