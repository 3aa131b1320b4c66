package run

import (
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// decide finds every fault in the request, and plans the run, before anything is changed.
func (r *run) decide(ctx context.Context) (plan freshness.Plan, err error) {
	if major, _ := r.doc.Version(); major < 4 {
		return plan, r.doc.Explain(notebook.ErrOldVersion)
	}
	if r.in.Force && r.in.choosesCells() {
		return plan, fault.New(fault.Usage, "force runs exactly the cells named, and stale and refresh choose them").Next("give only one of these")
	}
	if r.in.Try && (r.in.choosesCells() || r.in.Output != "") {
		return plan, fault.New(fault.Usage, "a trial runs the cells named, and saves nothing").Next("leave out stale, refresh and the output file")
	}
	if err := r.withSource(); err != nil {
		return plan, r.doc.Explain(err)
	}
	if err := r.choose(); err != nil {
		return plan, r.doc.Explain(err)
	}
	if r.session == nil || r.session.Ended() {
		session.ExpectKernel(r.call, r.doc)
	}
	switch plan = r.planAsNamed(); {
	case r.in.Refresh:
		plan = r.planRefresh(ctx)
	case r.in.Stale:
		plan = r.planUpdate(ctx, nil)
	case r.in.Force:
	case r.in.Output != "" && len(r.in.Cells) > 0:
		plan = r.planCopy()
	default:
		r.guard(ctx)
	}
	if r.in.DryRun && r.result.Status != Refused || r.result.Status == Refused && r.in.choosesCells() {
		r.result.Plan = r.describeUpdate(plan)
	}
	r.result.DryRun = r.in.DryRun
	return plan, session.CheckCells(r.doc, plan.Cells())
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
