package edit

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
)

// RecoverInput is the input of recover.
type RecoverInput struct {
	Path op.Path `json:"path" arg:"NB" help:"the notebook"`
}

// Recovered is the result of recover.
type Recovered struct {
	Path      string   `json:"path"`
	Cells     []string `json:"cells"`
	Conflicts []string `json:"conflicts"` // the cells that now have both sides' lines, between markers
	Stale     []string `json:"stale"`
}

func recoverOp() *op.Op {
	return op.Define(op.Spec{
		Name: "recover", Topic: op.Undoing, Effect: op.Write, Right: op.RightWrite, EditsCells: true,
		Summary:  "Bring back the work that an editor's save from an old copy dropped",
		Help:     "What that save added is kept. Where both changed the same lines, the cell gets both, between conflict markers.",
		Examples: "nbkeel recover sales.ipynb",
	}, func(_ context.Context, call *op.Call, in *RecoverInput) (result *Recovered, err error) {
		ref, err := call.Notebook(in.Path)
		if err != nil {
			return nil, err
		}
		err = ref.Update(func(doc *document.Document) error {
			before := freshness.StaleIDs(doc.Notebook, doc.Judge())
			cells, marked, err := doc.Recover()
			if err == nil && len(cells) == 0 {
				return fault.New(fault.NotFound, "no save has dropped work from %s", doc.Name).
					Next("its history lists what was done, and restore brings back a cell that nbkeel deleted")
			}
			result = &Recovered{doc.Name, cells, append([]string{}, marked...), freshness.NewlyStale(doc.Notebook, doc.Judge(), before)}
			return err
		})
		return result, err
	})
}

// Outcome is Failed if there are conflicts.
func (r *Recovered) Outcome() op.Outcome {
	if len(r.Conflicts) > 0 {
		return op.Failed
	}
	return op.Done
}

// Render implements op.Result.
func (r *Recovered) Render(p *textview.Page) {
	p.Line("brought back the work on %s: %s", textview.Count(len(r.Cells), "cell"), textview.List(r.Cells))
	if len(r.Conflicts) > 0 {
		p.Line("both sides changed the same lines of %s; choose between the marked lines there", textview.List(r.Conflicts))
	}
	if len(r.Stale) > 0 {
		p.Line("now stale: %s", textview.List(r.Stale))
	}
	p.Aside("reload the notebook in the editor, or its next save drops this again")
}
