package run

import (
	"context"
	"strings"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
)

// copyMark stands between a notebook's file and its copy's, in the key of the slot for a run into that copy.
// Such a run has a clean kernel, so that nothing of one caller reaches another's copy.
const copyMark = "\x00copy\x00"

func (p *Pool) enterForCopy(ctx context.Context, call *op.Call, ref document.Ref, output op.Path) (context.Context, *turn, error) {
	copied, err := call.Notebook(output)
	if err != nil {
		return nil, nil, err
	}
	ctx, t, err := p.take(ctx, ref.File()+copyMark+copied.File(), call.Progress)
	if err != nil {
		return nil, nil, err
	}
	t.stop() // an earlier run's outputs may have been waiting for room
	t.change(func() { t.flags = p.slots[ref.File()].kernelFlags() })
	return ctx, t, nil
}

// kernelFlags returns those that the slot's kernel was started with. It accepts nil.
func (s *slot) kernelFlags() kernelFlags {
	if s == nil {
		return kernelFlags{}
	}
	return s.flags
}

// endCopy shuts the kernel down. Outputs that could not be saved keep their slot until they are.
func (r *run) endCopy() {
	if r.session == nil {
		return
	}
	if _, saveFailed := r.session.SaveFailed(); saveFailed {
		r.session.Stop()
	} else {
		r.stop()
	}
}

// planCopy adds to the cells that were named those that they need, as the kernel is empty.
func (r *run) planCopy() freshness.Plan {
	plan := r.doc.Subject().Graph().PlanUpdate(&freshness.Ledger{}, r.cells, nil, "")
	if costs := r.describe(plan).Costs; len(costs) > 0 && !r.in.Yes && !r.in.DryRun {
		r.result.ask(r.call, costs)
	}
	return plan
}

// copyRuns returns the slots of the runs from a notebook into a copy, or from another into it.
func (p *Pool) copyRuns(file string) (slots []slot) {
	for _, s := range p.snapshot() {
		if from, into, isCopy := strings.Cut(s.key, copyMark); isCopy && (from == file || into == file) {
			slots = append(slots, s)
		}
	}
	return slots
}

// notebookFile returns the file whose cells the slot's kernel runs.
func (s *slot) notebookFile() string {
	file, _, _ := strings.Cut(s.file, copyMark)
	return file
}
