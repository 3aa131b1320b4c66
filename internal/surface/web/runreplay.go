package web

import (
	"html/template"
	"maps"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/diff/htmldiff"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A laterFlow is a run's flow as it is now, which has changed or has a file that can't be used.
type laterFlow struct {
	currentFlow
	Changed bool // since the run
	Changes template.HTML
	graph   *flow.Graph
}

// laterFlow returns nil while the flow is the one that the run was made from, and once it is deleted.
func (v *visit) laterFlow(run *flows.Run, ran *flows.Notebook) *laterFlow {
	c, err := v.currentFlow(run.Flow)
	if err != nil {
		return nil
	}
	if !c.FileChanged { // a file that is not here, as a client's, has not been broken
		c.Unreadable = nil
	}
	now := &laterFlow{currentFlow: c, Changed: c.Hash != run.FlowHash && c.Hash != ran.Hash}
	if !now.Changed && c.Unreadable == nil {
		return nil
	}
	if now.graph, err = graphOf(c.Notebook); err != nil {
		return nil
	}
	now.Changes = htmldiff.Hunks(diff.Lines(string(ran.YAML()), string(c.YAML())))
	return now
}

// variables returns those with which a replay of this flow begins.
func (now *laterFlow) variables(run *flows.Run, ran *flow.Graph) map[string]any {
	variables := map[string]any{}
	maps.Copy(variables, now.Variables)
	maps.Copy(variables, flows.CarriedOver(run.Variables, ran.Variables, now.Variables))
	return variables
}

// A replayForm lists what a replay can change.
type replayForm struct {
	ID, Label string
	Sum       string // the hash of the changed flow, or "" for the run's own
	Fields    []variableField
	Askers    []askingCell
	Tasks     []string // the cells to tick for another go, or none if there are too many
	Many      bool
}

type askingCell struct{ ID, Prompt, Model string }

// replayForms puts the flow as it is now before the run's own copy.
func replayForms(run *flows.Run, ran *flow.Graph, now *laterFlow) []replayForm {
	if now == nil || !now.Changed {
		return []replayForm{replayFormOf("replay", "Replay with changes", ran, run.Variables)}
	}
	changed := replayFormOf("replay", "Replay the changed flow", now.graph, now.variables(run, ran))
	changed.Sum = now.Hash
	return []replayForm{changed, replayFormOf("replay-old", "Replay the old text", ran, run.Variables)}
}

func replayFormOf(id, label string, graph *flow.Graph, variables map[string]any) replayForm {
	f := replayForm{ID: id, Label: label, Fields: variableFields(id, variables), Askers: askersOf(graph)}
	for _, n := range graph.Nodes {
		if n.Type.IsTask() {
			f.Tasks = append(f.Tasks, n.ID)
		}
	}
	if f.Many = len(f.Tasks) > mostDrawnCells; f.Many {
		f.Tasks = nil
	}
	return f
}

func askersOf(graph *flow.Graph) (askers []askingCell) {
	for _, n := range graph.Nodes {
		if n.Type.Asks() && len(askers) < mostDrawnCells {
			c := askingCell{ID: n.ID}
			c.Prompt, _ = n.Config[n.Type.QuestionKey()].(string)
			c.Model, _ = n.Config["model"].(string)
			askers = append(askers, c)
		}
	}
	return askers
}

func (v *visit) replayRun() error {
	original, ran, graph, err := v.runWithFlow()
	if err != nil {
		return err
	}
	in, shown := &flows.ReplayInput{RunRef: v.runRef(), Prompts: flows.Assignments{}, Detaching: flows.Detaching{Detach: true}}, original.Variables
	if sum := v.field("changed"); sum != "" {
		now := v.laterFlow(original, ran)
		if now == nil || now.Hash != sum {
			return fault.New(fault.Conflict, "%s has changed again since this page showed it", original.Name).Next("read what has changed")
		}
		if shown, graph = now.variables(original, graph), now.graph; now.Ref.Flow != now.ID {
			in.File = op.Path(now.Ref.Flow)
		} else {
			in.Source = string(definitionOf(now.Notebook))
		}
	}
	in.Rerun = strings.Fields(strings.ReplaceAll(strings.Join(v.r.Form["rerun"], " "), ",", " "))
	if in.Variables, err = v.editedVariables(shown); err != nil {
		return err
	}
	for _, c := range askersOf(graph) {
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
