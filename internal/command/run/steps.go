package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/datacheck"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// checkpointInterval is the work between two checkpoints inside a run. Each costs a kernel with the data
// libraries loaded about 0.1 s, in the fork and in copying the pages that it then writes.
const checkpointInterval = 1500 * time.Millisecond

func (r *run) execute(ctx context.Context) error {
	if r.in.KeepGoing {
		r.failures = &failures{graph: r.doc.Subject().Graph(), undone: map[*notebook.Cell]bool{}}
		defer r.failures.report(r.result)
	}
	if r.in.choosesCells() {
		return r.update(ctx)
	}
	if !r.in.Force {
		r.reload(ctx, r.runsIn())
	}
	if r.loadNeeded(ctx); r.result.Status != kernel.OK || r.runsIn().Declined() != "" {
		return nil
	}
	steps := r.planAsNamed().Steps // of the notebook as it was read again, after the plan was made
	if r.in.Output != "" && len(r.in.Cells) > 0 && !r.in.Force {
		steps = r.planCopy().Steps
	}
	r.runSteps(ctx, steps, always)
	return nil
}

func always(*notebook.Cell, session.Result) bool { return true }

// reload brings a kernel's local modules up to date. They are forgotten only where the cells that import them will run again.
func (r *run) reload(ctx context.Context, s *session.Session) {
	mayForget := (r.in.choosesCells() || len(r.in.Cells) == 0) && (!r.in.Try || s != r.session)
	r.result.noteReloaded(r.call, s.Reload(ctx, r.doc, mayForget))
}

func (r *Ran) noteReloaded(call *op.Call, files []string) {
	if len(files) > 0 {
		r.note(call, "loaded "+textview.List(files)+" again, without a restart")
	}
}

// runSteps runs cells until one fails, or goOn says that it is time to plan again.
func (r *run) runSteps(ctx context.Context, steps []freshness.Step, goOn func(*notebook.Cell, session.Result) bool) {
	if !r.in.Try {
		defer r.keepSaving()()
	}
	r.runIn(ctx, r.runsIn(), steps, goOn)
}

func (r *run) runsIn() *session.Session { return cmp.Or(r.twin, r.session) }

// project puts a cell's outputs into this run's own copy of the notebook, which is judged and planned from.
func (r *run) project(c *notebook.Cell, ran session.Result) {
	outputs, count, _ := ran.Outputs()
	_ = c.SetOutputs(outputs, count)
}

func (r *run) runIn(ctx context.Context, s *session.Session, steps []freshness.Step, goOn func(*notebook.Cell, session.Result) bool) {
	total := len(r.result.Ran) + len(slices.DeleteFunc(slices.Clone(steps), func(step freshness.Step) bool { return step.Load }))
	defer s.KeepLedger()
	for i, step := range steps {
		if r.failures.block(step) {
			continue
		}
		cell := step.Cell
		name := textview.CellName(cell)
		if i > 0 {
			s.Sync(ctx) // a person's cells may have come between
		}
		if ctx.Err() != nil {
			r.result.fail(kernel.Interrupted, "the run was interrupted before "+name, "the outputs so far are saved")
			return
		}
		if s.Shared() != nil && s.Ended() {
			r.result.fail(kernel.Died, "the kernel ended before "+name+": "+s.End(), "the outputs so far are saved; run what is stale")
			return
		}
		if s == r.session && r.in.Output == "" && s.WorthACheckpoint(checkpointInterval) {
			s.Checkpoint(ctx, r.doc.Workspace.Checkpoints)
		}
		if step.Load {
			if !r.load(ctx, s, cell) {
				return
			}
			continue
		}
		if r.loadEarlier(ctx, cell) {
			return
		}
		r.call.Progress(fmt.Sprintf("[%d/%d] %s", len(r.result.Ran)+1, total, name))
		if r.in.changesNotebook() {
			r.change(func() { r.running = Running{cell.ID(), cell.Index(), r.call.Who(), len(r.result.Ran) + 1, total} })
		}
		options := r.optionsFor(cell)
		options.Midway = len(steps)-i > session.KeptLedgers
		ran := s.RunCell(ctx, r.doc, cell, options)
		if s.Declined() != "" {
			return
		}
		r.call.Emit(op.Event{Ran: cell.ID()})
		if r.in.changesNotebook() {
			s.StoreValues(ctx, r.doc, r.id.notebook, cell, ran)
		}
		r.result.add(cell, ran)
		r.noteStored(cell)
		r.result.Findings = datacheck.Merge(r.result.Findings, ran.Notice(r.doc.Ref, cell, !r.in.Try)...)
		if r.in.Try {
			r.result.noteOutside(name, ran.Outside)
			r.project(cell, ran)
		}
		if r.result.askIfStopped(r.call, ran, r.whatIf == nil) {
			return
		}
		if r.in.Output != "" && ran.EndedEarly() { // as in papermill
			r.result.note(r.call, name+" ended the run with exit status 0")
			r.result.NotRun = len(steps) - i - 1
			return
		}
		if !session.GoesOn(cell, ran.Execution) && !r.failures.passOver(cell, ran.Execution) {
			r.result.failIn(name, ran.Execution)
			r.result.NotRun = len(steps) - i - 1
			return
		}
		if !goOn(cell, ran) {
			return
		}
	}
}

func options(call *op.Call, timeout op.Duration, keep bool) session.Options {
	o := session.Options{
		Notice: true, Keep: keep, Timeout: time.Duration(timeout), Watch: func(o notebook.Output) { call.Emit(op.Event{Output: &o}) },
		Asking: session.Asking{Policy: aicell.Always, Caller: &call.Caller},
	}
	if call.Window != "" {
		o.Input = call.Window.Input
	}
	return o
}

// keepSaving saves once a second, or less often where saving would take over a tenth of the time. Where
// someone is watching in an editor it begins much sooner, and slows to that as the undo history grows.
func (r *run) keepSaving() (stop func()) {
	least, share := time.Second, time.Duration(10)
	if r.doc.Live() {
		least, share = 40*time.Millisecond, 4
	}
	done := make(chan struct{})
	var saver sync.WaitGroup
	saver.Go(func() {
		for pause, floor := least, least; ; {
			select {
			case <-done:
				return
			case <-time.After(pause):
			}
			pause = least
			if began := time.Now(); r.session.Unsaved() {
				_, _ = r.session.Save(r.target) // the last save reports what is still wrong then
				floor = min(floor+2*time.Millisecond, time.Second)
				pause = max(floor, share*time.Since(began))
			}
		}
	})
	return func() {
		close(done)
		saver.Wait()
	}
}
