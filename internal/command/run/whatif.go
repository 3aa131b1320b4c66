package run

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// A whatIf is an update that is tried: it keeps nothing, and shows how the outputs would change.
type whatIf struct {
	saved    *document.Document // with no text put in
	edited   *notebook.Cell     // nil if there is no text to try
	verdicts []freshness.Verdict
}

func (r *run) beginWhatIf() error {
	saved, err := r.doc.Copy()
	r.whatIf = &whatIf{saved: saved, verdicts: r.doc.Judge()}
	return err
}

// aim returns the cells that an update is to make fresh, and those of them that must run. With a text to try,
// that is its cell and what follows from it, less the cells below that were not fresh for reasons of their own.
func (r *run) aim(graph *freshness.Graph) (cells []*notebook.Cell, named bool, again []*notebook.Cell) {
	if r.whatIf == nil || r.in.Source == nil {
		return r.cells, len(r.in.Cells) > 0, r.toFetch
	}
	edited := r.whatIf.edited
	reached := map[*notebook.Cell]bool{}
	for _, c := range r.cells { // with it, that of the parameters
		reached[c] = true
	}
	for _, c := range session.CellsToRun(r.doc) {
		reached[c] = reached[c] || slices.ContainsFunc(graph.Nodes[c.Index()].Needs, func(need freshness.Need) bool { return reached[need.From] })
		if reached[c] || c.Index() > edited.Index() && r.whatIf.wasFresh(c) {
			cells = append(cells, c)
		}
	}
	return cells, false, []*notebook.Cell{edited}
}

func (w *whatIf) wasFresh(c *notebook.Cell) bool {
	saved := w.saved.Cell(c.ID())
	if saved == nil {
		return false
	}
	_, failed := saved.ErrorName()
	return w.verdicts[saved.Index()].State == freshness.Fresh && !failed
}

// triedCosts lists what a tried plan would leave behind outside the kernel. Its restart costs nothing, as only the copy has it.
func triedCosts(doc *document.Document, plan freshness.Plan) (costs []string) {
	for _, c := range plan.Cells() {
		effects := doc.Subject().OutsideEffects(c)
		for _, name := range slices.Sorted(maps.Keys(doc.Stamps.Of(c).Writes)) {
			if freshness.IsPath(name) {
				effects = append(effects, "writing "+freshness.PathOf(name))
			}
		}
		if effects = slices.Compact(slices.Sorted(slices.Values(effects))); len(effects) > 0 {
			costs = append(costs, fmt.Sprintf("%s would act outside the trial: %s", textview.CellName(c), textview.List(effects)))
		}
	}
	return costs
}

func (r *run) tryUpdate(ctx context.Context, at *session.Point) error {
	if err := r.openTwin(ctx, at, r.mayStay); err != nil || r.result.Status == Refused {
		return err
	}
	if err := r.update(ctx); err != nil || r.result.Status == Refused {
		return err
	}
	r.result.Diff = diff.Notebooks(r.whatIf.saved.Notebook, r.doc.Notebook)
	r.result.Diff.Label(r.whatIf.verdicts, r.doc.Judge())
	r.result.Diff.AddPictures(digest.Captioned)
	return nil
}

func (r *Ran) renderDiff(p *textview.Page) {
	changed := 0
	for _, c := range r.Diff.Cells {
		if c.Has(diff.Outputs) {
			changed++
			p.Line("--- %s would change", textview.Cell(c.Index, c.ID))
			c.RenderOutputs(p)
		}
	}
	if changed == 0 {
		p.Text("no output would change")
	}
}
