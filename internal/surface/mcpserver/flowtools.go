package mcpserver

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

const flowInstructions = `A flow (an Agent Notebook, .anb) is a graph of steps that a person can review, gate and replay. ` +
	`notebook_plan makes one, notebook_execute starts it and notebook_run_status follows it. Only a person can answer a gate.`

func flowTools() []tool {
	all := []tool{
		routed("notebook_plan", op.Execute, func(in *flows.PlanInput) (string, any, error) { return "flow plan", in, nil },
			"Have a model break a task into a flow (an Agent Notebook) of typed cells, and store it as a draft. Nothing is run. "+
				"Give its notebook_id to the other flow tools."),
		routed("notebook_list", op.Read, func(in *flows.ListInput) (string, any, error) { return "flow list", in, nil },
			"List the stored flows (Agent Notebooks, not .ipynb files), with each one's id, name and stage of review."),
		routed("notebook_get", op.Read, routeGet, "Show a flow: its cells, its variables with their defaults, its budget and its stage of review."),
		routed("notebook_execute", op.Execute, routeExecute, "Start a run of a flow. A quick one comes back finished. Any other goes on by itself, "+
			"even after you leave: follow its run_id with notebook_run_status, and don't start it again."),
		routed("notebook_run_status", op.Read, routeRunStatus, "Show a run: whether it is running, paused at a gate, completed or failed, "+
			"its result and cost, and each cell's status and output."),
		routed("notebook_export", op.Write, routeExport,
			"Write a flow as a Jupyter notebook for a person to read, with the outputs of a run if run_id is given. "+
				"An earlier export that nobody has edited is replaced; no other file is."),
	}
	for i := range all {
		all[i].json = true
	}
	return all
}

type flowArguments struct {
	Flow string `json:"notebook_id" help:"the flow's id, or the path of an .anb file"`
}

func (in *flowArguments) ref() (flows.Ref, error) {
	return flows.Ref{Flow: in.Flow}, need("notebook_id", in.Flow, "an id from notebook_list, or the path of an .anb file")
}

// need refuses an empty argument by the tool's name for it, which is not always the operation's.
func need(name, value, what string) error {
	if value == "" {
		return fault.New(fault.Usage, "%s is missing", name).Next("give %s", what)
	}
	return nil
}

func routeGet(in *flowArguments) (string, any, error) {
	ref, err := in.ref()
	return "flow get", &ref, err
}

// variables is an object, which some models send as a string of JSON.
type variables map[string]any

func (v *variables) UnmarshalJSON(text []byte) error {
	var quoted string
	if json.Unmarshal(text, &quoted) == nil {
		text = []byte(cmp.Or(quoted, "null"))
	}
	if !json.Valid(text) || flow.Decode(text, (*map[string]any)(v)) != nil {
		return fault.New(fault.Usage, `variables must be an object, such as {"limit": 50}`)
	}
	return nil
}

type executeArguments struct {
	flowArguments
	Variables variables `json:"variables,omitempty" help:"values for the flow's variables, by name"`
	Mode      string    `json:"mode,omitempty" enum:"sequential,parallel" help:"whether cells that don't depend on each other run at once (default: the flow's)"`
}

func routeExecute(in *executeArguments) (string, any, error) {
	ref, err := in.ref()
	return "flow run", &flows.RunInput{Ref: ref, Variables: flows.Assignments(in.Variables), Mode: in.Mode, Detaching: flows.Detaching{Detach: true}}, err
}

func routeRunStatus(in *flows.RunRef) (string, any, error) { return "flow status", in, nil }

type exportArguments struct {
	flowArguments
	Path op.Path `json:"path,omitempty" help:"the .ipynb to write (default: named after notebook_id)"`
	Run  string  `json:"run_id,omitempty" help:"show this run's outputs"`
}

func routeExport(in *exportArguments) (string, any, error) {
	ref, err := in.ref()
	return "flow export", &flows.ExportInput{Ref: ref, Run: in.Run, Out: cmp.Or(in.Path, op.Path(strings.TrimSuffix(in.Flow, ".anb")+".ipynb"))}, err
}
