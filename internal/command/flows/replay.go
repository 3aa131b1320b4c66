package flows

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// ReplayInput is the input of flow replay.
type ReplayInput struct {
	RunRef
	Variables Assignments `json:"variables,omitempty" flag:"var" help:"change a variable, as NAME=VALUE"`
	Prompts   Assignments `json:"prompts,omitempty" flag:"prompt" help:"change a cell's prompt or task, as CELL=TEXT"`
	Models    []string    `json:"models,omitempty" flag:"model" help:"ask another model, as CELL=PROVIDER:MODEL, or PROVIDER:MODEL for every cell that asks one"`
	Rerun     []string    `json:"rerun,omitempty" help:"run this cell again though its inputs and files are the same"`
	File      op.Path     `json:"file,omitempty" help:"take the flow from this .anb, in place of the run's own copy"`
	Source    string      `json:"source,omitempty" flag:"-" help:"the same, as text"`
	Budgeting
	Detaching
}

func (in *ReplayInput) load(call *op.Call, _ bool) (err error) {
	if in.File != "" {
		in.Source, err = readSource(call, in.File)
		in.File = ""
	}
	return err
}

func (s *Service) replayOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow replay", Group: flowGroup, Effect: op.Execute, Right: op.RightExecute, OnlyInStore: true,
		Summary: "Run a run again with a change, and reuse the cells that it doesn't touch",
		Help: "The original stays as it is. Tools, services, delegates and scripts with network always run again, and other scripts do if their files have " +
			"changed.\n" +
			"A gate asks again if what it shows, what led to it or what follows it has changed, or if what follows it has effects.",
		Examples: "nbkeel flow replay run_7hx2m4kqzt3a --var limit=50\nnbkeel flow replay run_7hx2m4kqzt3a --model summary=ollama:qwen3",
	}, (*backendCall).replay)
}

func (at *backendCall) replay(ctx context.Context, in *ReplayInput) (*Run, error) {
	original, err := at.read(ctx, in.Run)
	if err != nil {
		return nil, err
	}
	graph, err := at.parse("the new flow", cmp.Or(in.Source, string(original.Setup.Definition)))
	if err != nil {
		return nil, err
	}
	origin := hashOf(graph.Flow)
	if in.Source == "" {
		origin = originOf(original)
		at.warnOfOldText(ctx, original)
	}
	if graph, err = at.changed(graph, in); err != nil {
		return nil, err
	}
	f := found{store.Flow{Name: graph.Name}, graph}
	if stored, err := at.Store.Flow(ctx, at.tenant, original.Head.Flow); err == nil {
		f.Flow = *stored
	} else if !fault.Is(err, fault.NotFound) {
		return nil, err
	}
	f.Definition = string(flow.Encode(graph.Flow))
	setup := at.setupFor(f)
	if _, err := at.call.Resolve(op.Path(at.absolute(original.Setup.Confined))); err == nil {
		setup.Dir, setup.Confined = original.Setup.Dir, original.Setup.Confined
	}
	setup.Origin, setup.Start.Mode, setup.Start.Rerun = origin, original.Setup.Start.Mode, in.Rerun
	usual := original.Report().Budget
	if in.Source != "" {
		usual = graph.Budget
	}
	if setup.Start.Budget, err = in.over(usual); err != nil {
		return nil, err
	}
	if err := cmp.Or(at.notDenied(f), at.withinBudget(setup.Start.Budget, original.Report().Budget)); err != nil {
		return nil, err
	}
	given := CarriedOver(original.Setup.Start.Variables, original.Graph.Variables, graph.Variables)
	maps.Copy(given, in.Variables)
	if setup.Start.Variables, err = at.bind(graph, given); err != nil {
		return nil, err
	}
	if err := cmp.Or(refuseSecrets("the flow", f.Definition), at.admit(f, setup)); err != nil {
		return nil, err
	}
	run, err := at.Store.AddRun(ctx,
		store.Head{Flow: original.Head.Flow, Name: graph.Name, Workspace: at.tenant, ReplayOf: in.Run, CreatedBy: at.call.Who()}, setup)
	if err != nil {
		return nil, err
	}
	return at.drive(ctx, run.Head, in.Detaching)
}

// CarriedOver returns the variables that a replay takes from its original, given the defaults then and now. What was a default follows the file.
func CarriedOver(original, then, now map[string]any) map[string]any {
	given := map[string]any{}
	for name, value := range original {
		if _, declared := now[name]; (declared || len(now) == 0) && !slices.Equal(flow.Encode(value), flow.Encode(then[name])) {
			given[name] = value
		}
	}
	return given
}

// originOf returns the hash of the flow that a run was made from.
func originOf(j *engine.Journal) string { return cmp.Or(j.Setup.Origin, hashOf(j.Graph.Flow)) }

// warnOfOldText tells whoever goes on with a run's own copy of its flow that the flow has changed.
func (at *backendCall) warnOfOldText(ctx context.Context, j *engine.Journal) {
	ref, _, err := at.current(ctx, Ref{Flow: j.Head.Flow})
	if err != nil {
		return
	}
	now, err := at.find(ctx, ref)
	if err != nil || slices.Contains([]string{originOf(j), hashOf(j.Graph.Flow)}, hashOf(now.graph.Flow)) {
		return
	}
	how := fmt.Sprintf("nbkeel flow replay %s --file %s", j.Head.ID, textview.Word(ref.Flow))
	if ref.Source == "" {
		how = fmt.Sprintf("nbkeel flow get %s > new.anb, and then nbkeel flow replay %s --file new.anb", now.ID, j.Head.ID)
	}
	at.call.Warn(fmt.Sprintf("the flow has changed since %s, and this uses the old text; for the new: %s", j.Head.ID, how))
}

// changed makes a replay's changes to its flow.
func (at *backendCall) changed(graph *flow.Graph, in *ReplayInput) (*flow.Graph, error) {
	if err := at.asApproved(graph); err != nil {
		return nil, err
	}
	for _, id := range in.Rerun {
		if graph.Node(id) == nil {
			return nil, fault.New(fault.NotFound, "the flow has no cell %q", id).Next("flow status %s lists them", in.Run)
		}
	}
	for id, text := range in.Prompts {
		n, err := asker(graph, id)
		if err != nil {
			return nil, err
		}
		n.Config[n.Type.QuestionKey()] = text
	}
	for _, change := range in.Models {
		if err := changeModel(graph, change); err != nil {
			return nil, err
		}
	}
	return at.parse("the changed flow", string(flow.Encode(graph.Flow)))
}

func asker(graph *flow.Graph, id string) (*flow.Node, error) {
	if n := graph.Node(id); n != nil && n.Type.Asks() {
		return n, nil
	}
	return nil, fault.New(fault.NotFound, "the flow has no prompt or agent_delegate cell %q", id).Next("flow status lists a run's cells")
}

func changeModel(graph *flow.Graph, change string) error {
	if id, model, named := strings.Cut(change, "="); named {
		n, err := asker(graph, id)
		if err == nil {
			n.Config["model"] = model
			delete(n.Config, "agent_id")
		}
		return err
	}
	changed := false
	for _, n := range graph.Nodes {
		if n.Type.Asks() && n.Config["agent_id"] == nil {
			n.Config["model"], changed = change, true
		}
	}
	if !changed {
		return fault.New(fault.Usage, "no cell of the flow asks a model directly").Next("name a cell that asks a persona, as in --model CELL=%s", change)
	}
	return nil
}
