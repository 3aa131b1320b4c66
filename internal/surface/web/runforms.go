package web

import (
	"strings"

	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
)

func (v *visit) cancelRun() error {
	if _, err := do[*flows.Cancelled](v, "flow cancel", &flows.CancelInput{RunRef: v.runRef(), Detaching: flows.Detaching{Detach: true}}); err != nil {
		return err
	}
	return v.done("", "Cancelled. What has ended is kept.")
}

func (v *visit) resumeRun() error {
	budget, err := v.budgetFields()
	if err == nil {
		_, err = do[*flows.Run](v, "flow resume", &flows.ResumeInput{RunRef: v.runRef(), Budgeting: budget, Detaching: flows.Detaching{Detach: true}})
	}
	if err != nil {
		return err
	}
	return v.done("", "The run goes on.")
}

func (v *visit) setBaseline() error {
	if _, err := do[*flows.Baseline](v, "flow baseline", new(v.runRef())); err != nil {
		return err
	}
	return v.done("", "Other runs of this flow are now compared with this one.")
}

// A replayForm lists what a replay can change beside the variables.
type replayForm struct {
	Askers []askingCell
	Tasks  []string // the cells to tick for another go, or none if there are too many
	Many   bool
}

type askingCell struct{ ID, Prompt, Model string }

func replayFormOf(graph *flow.Graph) *replayForm {
	f := &replayForm{}
	for _, n := range graph.Nodes {
		if n.Type.IsTask() {
			f.Tasks = append(f.Tasks, n.ID)
		}
		if n.Type.Asks() && len(f.Askers) < mostDrawnCells {
			c := askingCell{ID: n.ID}
			c.Prompt, _ = n.Config[n.Type.QuestionKey()].(string)
			c.Model, _ = n.Config["model"].(string)
			f.Askers = append(f.Askers, c)
		}
	}
	if f.Many = len(f.Tasks) > mostDrawnCells; f.Many {
		f.Tasks = nil
	}
	return f
}

func (v *visit) replayRun() error {
	original, _, graph, err := v.runWithFlow()
	if err != nil {
		return err
	}
	in := &flows.ReplayInput{RunRef: v.runRef(), Prompts: flows.Assignments{}, Detaching: flows.Detaching{Detach: true}}
	in.Rerun = strings.Fields(strings.ReplaceAll(strings.Join(v.r.Form["rerun"], " "), ",", " "))
	if in.Variables, err = v.editedVariables(original.Variables); err != nil {
		return err
	}
	for _, c := range replayFormOf(graph).Askers {
		if prompt, ok := v.edited("prompt."+c.ID, c.Prompt); ok {
			in.Prompts[c.ID] = prompt
		}
		if model, ok := v.edited("model."+c.ID, c.Model); ok && strings.TrimSpace(model) != "" {
			in.Models = append(in.Models, c.ID+"="+strings.TrimSpace(model))
		}
	}
	run, err := do[*flows.Run](v, "flow replay", in)
	if err != nil {
		return err
	}
	return v.done("/runs/"+run.ID, "")
}
