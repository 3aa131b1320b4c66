package run

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

// prepare gets the kernel and the file ready.
func (r *run) prepare(ctx context.Context, plan freshness.Plan) (err error) {
	target := r.doc.Ref
	if r.in.Output != "" {
		if target, err = r.call.Notebook(r.in.Output); err != nil {
			return err
		}
	}
	if err := r.pool.peek(r.key).checkSaved(r.call, r.in.Yes); err != nil {
		return err
	}
	if err := r.rewind(ctx, plan.Restart); err != nil || r.result.Status == Refused {
		return err
	}
	r.change(func() { r.target = target })
	r.result.Path = target.Name
	if target.File() != r.doc.File() {
		r.session.SaveInCopy(r.doc.Ref, target)
		return r.doc.SaveAs(target)
	}
	if !r.in.Any() && len(r.doc.Stamps.Changed()) == 0 {
		return target.CheckWritable()
	}
	return target.Update(func(doc *document.Document) error {
		r.doc = doc
		r.session.Overlay(doc)
		return r.choose()
	})
}

// rewind gets the kernel into the state that the run starts from. Before that it notes the state
// that an undo of the run goes back to.
func (r *run) rewind(ctx context.Context, restart string) error {
	if restart == "" || r.session == nil {
		if err := r.startKernel(ctx, ""); err != nil {
			return err
		}
	}
	if r.in.Output != "" { // its kernel ends with the run
		return nil
	}
	r.session.CheckpointForUndo(ctx, r.doc.Workspace.Checkpoints)
	r.endSpan = r.beginSpan(r.doc.Action.ID)
	switch {
	case r.back != nil:
		return r.rollBack(ctx)
	case restart != "":
		return r.startKernel(ctx, restart)
	}
	return nil
}

func (r *run) startKernel(ctx context.Context, restart string) error {
	if restart != "" && r.session != nil {
		if !r.isShared() {
			r.restart(ctx, r.call, r.doc, r.in.kernelFlags)
		} else if err := r.restartShared(ctx, r.call, r.doc); err != nil {
			return err
		}
		r.result.Restarted = true
		r.result.note(r.call, "restarted the kernel: "+restart)
	}
	notes, err := r.ensure(ctx, r.call, r.doc, r.in.kernelFlags)
	r.result.note(r.call, notes...)
	return err
}
