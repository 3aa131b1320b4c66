package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// understand finds every fault in the request, and the cells that it is about.
func (r *run) understand() error {
	if major, _ := r.doc.Version(); major < 4 {
		return r.doc.Explain(notebook.ErrOldVersion)
	}
	if r.in.Force && r.in.choosesCells() {
		return fault.New(fault.Usage, "force runs exactly the cells named, and stale and refresh choose them").Next("give only one of these")
	}
	if r.in.Try && (r.in.Refresh || r.in.Output != "") {
		return fault.New(fault.Usage, "a trial saves nothing").Next("leave out refresh and the output file")
	}
	if r.in.Try && r.in.KeepGoing {
		return fault.New(fault.Usage, "a trial stops at the first error").Next("leave out keep-going")
	}
	if r.in.Try && r.in.Stale {
		if err := r.beginWhatIf(); err != nil {
			return err
		}
	}
	if err := r.withSource(); err != nil {
		return r.doc.Explain(err)
	}
	return r.doc.Explain(r.choose())
}

// decide plans the run, before anything is changed.
func (r *run) decide(ctx context.Context) (plan freshness.Plan, err error) {
	if err := r.understand(); err != nil {
		return plan, err
	}
	if err := r.expectNamedKernel(); err != nil {
		return plan, err
	}
	if r.session == nil || r.session.Ended() {
		session.ExpectKernel(r.call, r.doc)
	} else if !r.in.DryRun && r.in.choosesCells() && !r.in.Try {
		r.reload(ctx, r.session)
	}
	switch plan = r.planAsNamed(); {
	case r.in.Refresh:
		plan = r.planRefresh(ctx)
	case r.in.Stale:
		plan = r.planUpdate(ctx, nil)
	case r.in.Force, r.in.IfReady && r.refuseUnready():
	case r.in.Output != "" && len(r.in.Cells) > 0:
		plan = r.planCopy()
	default:
		if r.guard(ctx); r.in.DryRun {
			plan.Steps = append(r.planLoading().Steps, plan.Steps...)
		}
	}
	if r.in.DryRun && r.result.Status != Refused || r.result.Status == Refused && r.in.choosesCells() {
		r.result.Plan = r.describeUpdate(plan)
	}
	r.result.DryRun = r.in.DryRun
	if err := session.CheckCells(r.doc, plan.Cells()); err != nil {
		return plan, err
	}
	return plan, r.installDeclared(ctx, plan)
}

// expectNamedKernel has the outputs judged for the kernel that the flags name, in which those of another are stale.
func (r *run) expectNamedKernel() error {
	if r.in.kernelFlags == (kernelFlags{}) {
		return nil
	}
	choice, err := session.Search(r.call, r.doc.Ref, r.in.kernelFlags).Choose(r.doc.Notebook)
	if err == nil {
		r.doc.World().Expect(choice.Python, r.doc.CwdName(choice.Cwd))
	}
	return err
}

// installDeclared makes the environment that the notebook declares, if the run is to start a kernel in it and the user has agreed.
func (r *run) installDeclared(ctx context.Context, plan freshness.Plan) error {
	if r.result.Status == Refused || len(plan.Steps) == 0 || r.session != nil && !r.session.Ended() && (plan.Restart == "" || r.isShared()) {
		return nil
	}
	search := session.Search(r.call, r.doc.Ref, cmp.Or(r.in.kernelFlags, r.flags))
	choice, _ := search.Choose(r.doc.Notebook) // the kernel's start tells of a failure
	switch what := choice.ToInstall(); {
	case what == "":
	case r.in.DryRun || r.call.Peek:
		r.result.Notes = append(r.result.Notes, what)
	case !r.in.Yes:
		r.result.ask(r.call, []string{what})
	default:
		r.call.Progress("installing the notebook's packages with uv")
		return search.Install(ctx, choice, r.call.Env)
	}
	return nil
}

// planBeside is a dry run that does not wait for a busy kernel. It goes by what is known of that, and asks it nothing.
func planBeside(call *op.Call, ref document.Ref, s slot, in *Input) (_ *Ran, err error) {
	r := newRun(&turn{slot: &s}, call, in, ref)
	if r.doc, err = s.session.Read(ref); err != nil {
		return nil, err
	}
	if err := r.understand(); err != nil {
		return nil, err
	}
	plan := r.planAsNamed()
	if in.choosesCells() {
		graph := r.doc.Subject().Graph()
		r.toFetch = r.cellsToFetch(graph)
		cells, named, again := r.aim(graph)
		plan = r.updatePlan(withStored(graph, r.doc, r.slot, again), r.doc, cells, named, again...)
	}
	r.result.DryRun, r.result.Plan = true, r.describeUpdate(plan)
	r.result.Notes = []string{"the kernel is busy, so the run would wait, and its plan may have changed by then"}
	return r.result, nil
}

func (r *run) planAsNamed() (plan freshness.Plan) {
	for _, c := range r.cells {
		plan.Steps = append(plan.Steps, freshness.Step{Cell: c, Why: "asked for"})
	}
	return plan
}

// choose lists the cells to run, with the parameters put into the document.
func (r *run) choose() (err error) {
	if r.cells, err = r.doc.FindAll(op.Strings(r.in.Cells)); err != nil {
		return err
	}
	r.cells = slices.DeleteFunc(r.cells, func(c *notebook.Cell) bool { return c.Type() != notebook.Code })
	if len(r.cells) == 0 && len(r.in.Cells) > 0 {
		return fault.New(fault.Usage, "none of those cells is a code cell").Next("name a code cell, or convert this one")
	}
	if r.in.Any() {
		injected, warnings, err := r.in.Inject(r.doc)
		if err != nil {
			return err
		}
		if r.result.Warnings = warnings; !slices.Contains(r.cells, injected) {
			above := slices.IndexFunc(r.cells, func(c *notebook.Cell) bool { return c.Index() == injected.Index()-1 })
			r.cells = slices.Insert(r.cells, above+1, injected)
		}
	}
	if len(r.in.Cells) == 0 {
		r.cells = session.CellsToRun(r.doc)
	}
	keepTwins(r.doc, r.cells)
	return nil
}

// keepTwins pins the handles of cells that only their order tells apart. An edit during the run
// would shift those, and one cell would get another's outputs.
func keepTwins(doc *document.Document, cells []*notebook.Cell) {
	revs := map[string]int{}
	for _, c := range doc.Cells() {
		if c.ID() != c.StoredID() {
			revs[c.Rev()]++
		}
	}
	for _, c := range cells {
		if c.ID() != c.StoredID() && revs[c.Rev()] > 1 {
			doc.Stamps.Keep(c)
		}
	}
}
