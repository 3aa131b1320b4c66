package view

import (
	"cmp"
	"context"
	"html/template"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
)

// MarksOp is the name of the operation that gives Marks. It takes a run.StatusInput.
const MarksOp = "marks"

// Marks are all that an editor's extension shows of a notebook, in the words that it shows.
type Marks struct {
	Problem   string                   `json:"problem,omitempty"` // why there is nothing else
	Count     string                   `json:"count"`
	Plan      string                   `json:"plan,omitempty"` // of running what is stale, if anything is
	Busy      bool                     `json:"busy"`
	Cells     []Mark                   `json:"marks,omitempty"`
	Findings  []lint.Finding           `json:"findings,omitempty"` // those that have a line
	Variables []Variable               `json:"variables,omitempty"`
	Widgets   map[string]template.HTML `json:"widgets,omitempty"` // by the ID of the model
}

// A Mark is the state of a cell.
type Mark struct {
	ID      string   `json:"id"`
	Rev     string   `json:"rev"`
	State   string   `json:"state"` // a verdict's, or failed
	Reasons []string `json:"reasons,omitempty"`
	Cause   *int     `json:"cause,omitempty"`   // the index of another cell that is at fault
	ByHand  bool     `json:"by_hand,omitempty"` // its last run was a person's, in JupyterLab
	Credit  string   `json:"credit,omitempty"`  // the editor's server fills it in
}

// A Variable is a line in an editor's list.
type Variable struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Value string `json:"value"`
}

// Render implements op.Result.
func (m *Marks) Render(p *textview.Page) { p.Text(m.Count) }

func (v *viewer) marksOp() *op.Op {
	return op.Define(op.Spec{Name: MarksOp, Effect: op.Read, Place: op.DaemonIfRunning, Unlisted: true}, v.marks)
}

func (v *viewer) marks(ctx context.Context, call *op.Call, in *run.StatusInput) (*Marks, error) {
	ref, err := call.Notebook(in.Path)
	if err != nil {
		return nil, err
	}
	kernel, err := v.kernels.Look(ctx, call, ref)
	if err != nil {
		return nil, err
	}
	doc, err := kernel.Read(ref)
	if err != nil {
		return nil, err
	}
	graph := doc.Subject().Graph()
	status := kernel.Status(call, doc, graph)
	m := &Marks{
		Count:    cmp.Or(strings.Join(freshness.Count(doc.Notebook, graph.Verdicts).Words(), ", "), "no code cells"),
		Busy:     status.Kernel != nil && status.Kernel.State == "busy",
		Cells:    marksOf(status),
		Findings: slices.DeleteFunc(lint.Judged(doc, graph.Verdicts), func(f lint.Finding) bool { return f.Line == 0 }),
		Widgets:  htmlview.Widgets(doc.Notebook),
	}
	if n := len(status.StaleProse); n > 0 {
		m.Count += ", " + textview.Count(n, "stale number") + " in the text"
	}
	if len(status.Plan.Cells) > 0 {
		m.Plan = status.Plan.Summary()
	}
	for _, each := range status.Variables {
		if each.Type != "module" {
			m.Variables = append(m.Variables, Variable{each.Name, each.Kind(), ansi.Plain(each.Value)})
		}
	}
	return m, nil
}

func marksOf(status *run.Status) []Mark {
	marks, indexes := make([]Mark, len(status.Cells)), map[string]int{}
	for i, c := range status.Cells {
		indexes[c.ID] = i
	}
	for i, c := range status.Cells {
		marks[i] = markOf(c, indexes)
	}
	for _, f := range status.StaleProse {
		marks[f.Index].Cause = new(indexes[f.Other])
	}
	if status.PersonsRuns != nil {
		for _, ran := range status.PersonsRuns.Cells {
			marks[ran.Index].ByHand = true
		}
	}
	return marks
}

func markOf(c run.StatusCell, indexes map[string]int) Mark {
	m := Mark{ID: c.ID, Rev: c.Rev, State: string(c.State)}
	for _, reason := range c.Reasons {
		m.Reasons = append(m.Reasons, reason.Text)
		if index, there := indexes[reason.Cell]; there && index != c.Index && m.Cause == nil {
			m.Cause = &index
		}
	}
	switch {
	case len(c.Prose) > 0:
		m.State, m.Reasons = string(freshness.Stale), c.Prose
	case c.Error != "" && c.State == freshness.Fresh:
		m.State, m.Reasons = "failed", []string{"it ends in an error: " + c.Error}
	case c.State == freshness.Unknown && len(m.Reasons) == 0:
		m.Reasons = []string{"nbkeel saw no complete run"}
	case c.Caveat() != "":
		m.Reasons = append(m.Reasons, c.Caveat())
	}
	return m
}
