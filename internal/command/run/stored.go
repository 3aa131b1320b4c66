package run

import (
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/cache"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// withStored has a graph's plans load the cells whose values are on disk, other than those that must run.
func withStored(graph *freshness.Graph, doc *document.Document, s *slot, mustRun []*notebook.Cell) *freshness.Graph {
	if s.isShared() { // its disk may be another machine's
		return graph
	}
	id := s.id.notebook
	if id == "" { // it has no kernel
		id = identity.Notebook(doc.File())
	}
	found := map[*notebook.Cell]*cache.Entry{}
	return graph.WithStored(func(c *notebook.Cell) (needs, leftOut []string, ok bool) {
		if _, looked := found[c]; !looked && !slices.Contains(mustRun, c) {
			found[c] = session.StoredValues(doc, id, c)
		}
		if found[c] == nil {
			return nil, nil, false
		}
		return found[c].Needs, found[c].LeftOut, true
	})
}

// load takes a step's values from the disk. If it reports false, the plan no longer holds, as that left out what the cell needs to run.
func (r *run) load(ctx context.Context, s *session.Session, c *notebook.Cell) bool {
	entry := session.StoredValues(r.doc, r.id.notebook, c)
	if entry == nil || r.doc.Judge()[c.Index()].State != freshness.Fresh || !s.LoadValues(ctx, r.doc, c, entry, r.optionsFor(c)) {
		r.unloadable = append(r.unloadable, c)
		return false
	}
	r.result.Loaded, r.result.Spared = append(r.result.Loaded, c.ID()), r.result.Spared+entry.Seconds
	return true
}

// loadEarlier looks for a stored run that would make a cell fresh, as when an edit has been taken back by hand. It
// reports whether it has touched the kernel, after which the plan no longer holds.
func (r *run) loadEarlier(ctx context.Context, c *notebook.Cell) bool {
	if !r.in.choosesCells() || !r.in.changesNotebook() || slices.Contains(r.toFetch, c) || slices.Contains(r.unloadable, c) {
		return false
	}
	for _, earlier := range r.session.EarlierRuns(r.doc, r.id.notebook, c, r.storedKeys()) {
		stamp, outputs, count := *r.doc.Stamps.Of(c), c.Outputs(), c.ExecutionCount()
		if r.doc.Judge()[c.Index()].State == freshness.Fresh { // the plan has its reasons to run it
			return false
		}
		fits := earlier.PutInto(r.doc, c) && r.doc.Judge()[c.Index()].State == freshness.Fresh
		if fits && r.load(ctx, r.session, c) {
			r.session.NoteEarlier(r.doc, c, earlier)
			r.saveEarlier(c, earlier)
			return true
		}
		r.doc.Stamps.Set(c, stamp)
		if _ = c.SetOutputs(outputs, count); fits {
			return true
		}
	}
	return false
}

func (r *run) saveEarlier(c *notebook.Cell, earlier session.Earlier) {
	if err := r.target.Update(func(doc *document.Document) error {
		if saved := doc.Cell(c.ID()); saved != nil && earlier.PutInto(doc, saved) {
			r.session.NoteEarlier(doc, saved, earlier)
			doc.World().SaveHistory(func(id string) bool { return doc.Cell(id) != nil })
		}
		return nil
	}); err != nil {
		r.result.Warnings = append(r.result.Warnings, "the stored outputs of "+textview.CellName(c)+" were not saved: "+err.Error())
	}
}

// planLoading plans for cells that are named to find what they read, where the kernel lacks that and some of it is on
// disk. It loads or runs only cells that are fresh, and asks for nothing. Otherwise it has no steps.
func (r *run) planLoading() (plan freshness.Plan) {
	if len(r.in.Cells) == 0 || r.in.Force || r.in.Output != "" || r.back != nil || len(r.storedKeys()) == 0 {
		return plan
	}
	graph := withStored(r.doc.Subject().Graph(), r.doc, r.slot, slices.Concat(r.cells, r.unloadable))
	r.runsIn().Inspect(func(ledger *freshness.Ledger) {
		if len(r.unloadable) > 0 || graph.Lacks(ledger, r.cells) {
			plan = graph.PlanUpdate(ledger, r.cells, nil, "")
		}
	})
	plan.Steps = slices.DeleteFunc(plan.Steps, func(step freshness.Step) bool { return slices.Contains(r.cells, step.Cell) })
	if plan.Restart != "" || len(r.describe(plan).Costs) > 0 ||
		len(r.unloadable) == 0 && !slices.ContainsFunc(plan.Steps, func(step freshness.Step) bool { return step.Load }) ||
		slices.ContainsFunc(plan.Steps, func(step freshness.Step) bool {
			return graph.Verdicts[step.Cell.Index()].State != freshness.Fresh ||
				slices.ContainsFunc(graph.Nodes[step.Cell.Index()].Needs, func(need freshness.Need) bool { return slices.Contains(r.cells, need.From) })
		}) {
		return freshness.Plan{}
	}
	return plan
}

// loadNeeded follows that plan, and makes it again after each load that fails.
func (r *run) loadNeeded(ctx context.Context) {
	for failed := -1; failed != len(r.unloadable) && r.result.Status == kernel.OK && r.runsIn().Declined() == ""; {
		failed = len(r.unloadable)
		if steps := r.planLoading().Steps; len(steps) > 0 {
			r.runSteps(ctx, steps, always)
		} else if failed > 0 {
			r.result.fail(Refused, "the stored values of "+textview.CellName(r.unloadable[0])+" could not be used",
				"rebuild what it needs: "+r.runCall(op.Strings(r.in.Cells), true))
		}
	}
}

func (r *Ran) renderLoaded(p *textview.Page) {
	if len(r.Loaded) > 0 {
		p.Line("loaded from disk, in place of %.0f s of running: %s", r.Spared, cellList(r.Loaded))
	}
}
