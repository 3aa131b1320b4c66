package mcpserver

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/edit"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/command/read"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/op"
)

const notebookInstructions = `Use nbkeel for every .ipynb file; never read or write one as raw text. It also takes scripts with # %% cells.

1. notebook_read. Name cells by id, as indexes shift.
2. notebook_edit: old_source and new_source for a small change, edits for many in one call.
3. cells_run(stale=true) runs just what is needed. If others share the notebook, name your cells too. Don't answer a refusal with force.
4. notebook_verify, before you call the work done.

Trust only "fresh" outputs. "stale": a clean run would likely give something else; "unknown": it ran where nbkeel could not see; "unrun": it never ` +
	`ran. A fresh output that "rests on the network" is as old as it says; cells_run(refresh=true) fetches again. ` +
	`notebook_status says why, and is the place to start on a messy notebook.

Look at data with kernel_eval, but define nothing there that cells need. A long call returns a job for kernel_wait. ` +
	`Mistakes are cheap: try=true keeps nothing, and notebook_undo takes back an edit or a run.`

// A tool is one operation or a few, under the name and the arguments that agents know.
type tool struct {
	name, description string
	effect            op.Effect
	input             reflect.Type
	route             func(arguments any) (operation string, input any, err error)
	failureIsError    bool // code that failed is an error; what a check finds is an answer
	json              bool // it answers in JSON, failures too
}

// Aliases returns the tools by name, so that a flow can call them as an agent does.
func Aliases(registry op.Registry) map[string]op.Alias {
	aliases := map[string]op.Alias{}
	for _, t := range slices.Concat(notebookTools(registry), flowTools()) {
		aliases[t.name] = op.Alias{Input: t.input, Route: t.route}
	}
	return aliases
}

func (t tool) operation(registry op.Registry, text json.RawMessage) (*op.Op, any, error) {
	arguments, err := decode(text, t.input)
	if err != nil {
		return nil, nil, err
	}
	name, input, err := t.route(arguments)
	return registry.Get(name), input, err
}

func notebookTools(registry op.Registry) []tool {
	plain := func(name, operation, description string) tool {
		o := registry.Get(operation)
		return tool{
			name: name, description: description, effect: o.Effect, input: o.Input, failureIsError: operation != "verify",
			route: func(arguments any) (string, any, error) { return operation, arguments, nil },
		}
	}
	return []tool{
		routed("notebook_read", op.Read, routeRead,
			"Show a notebook's outline, or cells whole with their outputs and pictures. A path that ends in / lists that folder's notebooks."),
		routed("notebook_status", op.Read, routeStatus,
			"Say which cells and quoted numbers are not fresh and why, what is slow, and what the kernel holds. It runs nothing."),
		plain("notebook_search", "search", "Find text in notebooks' sources and outputs."),
		routed("notebook_edit", op.Write, routeEdit,
			"Change a notebook's cells, or make a notebook. A replaced cell keeps its type, id and outputs. Nothing is run. "+
				"rename follows Python's scopes through all cells, from old_source to new_source."),
		plain("cells_run", "run", "Run cells in the notebook's lasting kernel, and save and show their outputs. It stops at the first error. "+
			"The usual call has stale=true: the fewest cells that make the notebook, or the named cells, fresh."),
		plain("notebook_verify", "verify",
			"Restart and run all in a separate kernel, compare with the stored outputs, and give the cause of each failure or difference. "+
				"Only write and fix change the file."),
		routed("notebook_undo", op.Execute, routeUndo, "Take back your last edit or run, in the file and the kernel's memory. mark names this moment, "+
			"restore brings back a deleted cell, recover what an editor's save dropped, and history lists who did what."),
		plain("notebook_history", "recall",
			"Search this workspace's past: chats, cells, their earlier versions, what the user denied, and failures with their fixes."),
		plain("notebook_report", "export", "Write a notebook for a reader as one HTML file or as Markdown, or as a Python script."),
		plain("kernel_eval", "eval", "Run scratch code in the notebook's kernel. Nothing is saved in the notebook."),
		plain("kernel_wait", "wait", "Wait for a job that another tool returned."),
		routed("kernel_control", op.Execute, routeControl, "List variables or profile a table's columns (vars), "+
			"the last exception's frames and locals (error), "+
			"kernels (list), or the user's open notebook, cell and selection (open); "+
			"or interrupt, restart or stop a kernel. The last two drop its variables."),
	}
}

func routed[In any](name string, effect op.Effect, route func(*In) (string, any, error), description string) tool {
	return tool{
		name: name, description: description, effect: effect, input: reflect.TypeFor[In](),
		route: func(arguments any) (string, any, error) { return route(arguments.(*In)) },
	}
}

// listingTime is how long a folder's listing spends on its notebooks' states, before it only names the rest.
const listingTime = op.Duration(3 * time.Second)

func routeRead(in *read.Input) (string, any, error) {
	if (in.Path == "." || strings.HasSuffix(string(in.Path), "/")) && len(in.Cells) == 0 {
		return "health", &read.HealthInput{Paths: []op.Path{in.Path}, Within: listingTime, Paging: in.Paging}, nil
	}
	return "read", in, nil
}

type statusArguments struct {
	run.StatusInput
	Check bool `json:"check,omitempty" help:"list faults instead: undefined names, unseeded randomness, absolute paths and the like"`
}

func routeStatus(in *statusArguments) (string, any, error) {
	if in.Check {
		return "check", &lint.Input{Paths: []op.Path{in.Path}}, nil
	}
	return "status", &in.StatusInput, nil
}

type editArguments struct {
	Path   op.Path `json:"path" help:"the notebook"`
	Action string  `json:"action,omitempty" enum:"edit,read,new" help:"read returns the cell; new makes the notebook, with any edits"`
	edit.Edit
	Edits  []edit.Edit `json:"edits,omitempty" help:"several edits, made in order, all or none"`
	Kernel string      `json:"kernel,omitempty" help:"for new: an installed kernelspec (default: Python)"`
}

func routeEdit(in *editArguments) (string, any, error) {
	if in.Action == "read" {
		cells := in.Cells
		if in.Ref() != "" {
			cells = append(cells, in.Ref())
		}
		return "read", &read.Input{Path: in.Path, Cells: cells}, nil
	}
	if len(in.Cells) == 0 && len(in.Edits) > 0 { // some models fill in every argument
		in.Cells = nil
	}
	single := !reflect.ValueOf(in.Edit).IsZero()
	switch {
	case in.Action != "" && in.Action != "edit" && in.Action != "new":
		return "", nil, fault.New(fault.Usage, "there is no action %q", in.Action).Next("use edit_mode to say what kind of edit; action is edit, read or new")
	case single && len(in.Edits) > 0:
		return "", nil, fault.New(fault.Usage, "both one edit and a list of edits were given").Next("put them all in edits")
	case single || len(in.Edits) == 0 && in.Action != "new":
		in.Edits = []edit.Edit{in.Edit}
	}
	if in.Action != "new" {
		return "apply", &edit.ApplyInput{Path: in.Path, Edits: in.Edits}, nil
	}
	for i, edit := range in.Edits {
		if edit.Mode == "" && edit.Ref() == "" { // there is nothing yet to replace
			in.Edits[i].Mode = "insert"
		}
	}
	return "new", &edit.NewInput{Path: in.Path, Kernel: in.Kernel, Edits: in.Edits}, nil
}

type controlArguments struct {
	Action string   `json:"action" enum:"vars,error,list,open,interrupt,restart,stop" help:"what to do"`
	Path   op.Path  `json:"path,omitempty" help:"the notebook; not needed for list and open"`
	Names  []string `json:"names,omitempty" help:"for vars: variables to describe in detail"`
	Yes    bool     `json:"yes,omitempty" help:"for restart: the user agrees to lose their own work in the kernel"`
	Python string   `json:"python,omitempty" help:"for restart: another interpreter, or its environment's folder"`
	Kernel string   `json:"kernel,omitempty" help:"for restart: another kernelspec"`
}

func routeControl(in *controlArguments) (string, any, error) {
	switch kernel := (run.KernelInput{Path: in.Path}); in.Action {
	case "vars":
		return "vars", &run.VarsInput{Path: in.Path, Names: in.Names}, nil
	case "error":
		return "vars", &run.VarsInput{Path: in.Path, Error: true}, nil
	case "list":
		return "kernel list", &struct{}{}, nil
	case "open":
		return "open", &read.OpenInput{Path: in.Path, Wait: in.Path != ""}, nil
	case "restart":
		restart := &run.RestartInput{KernelInput: kernel, Consent: op.Consent{Yes: in.Yes}}
		restart.Python, restart.Kernel = in.Python, in.Kernel
		return "kernel restart", restart, nil
	case "stop":
		return "kernel stop", &run.StopInput{KernelInput: kernel, Yes: in.Yes}, nil
	case "interrupt":
		return "kernel interrupt", &kernel, nil
	}
	return "", nil, fault.New(fault.Usage, "there is no action %q", in.Action).Next("use vars, error, list, open, interrupt, restart or stop")
}

type undoArguments struct {
	run.RedoInput
	Action string `json:"action,omitempty" enum:"undo,redo,mark,restore,recover,history" help:"what to do (default: undo)"`
	Mark   string `json:"mark,omitempty" help:"for mark: its name; for undo: take back all since this mark"`
	CellID string `json:"cell_id,omitempty" help:"for restore (default: the last deleted)"`
	Page   int    `json:"page,omitempty" help:"for history"`
}

func routeUndo(in *undoArguments) (string, any, error) {
	switch {
	case in.CellID != "" && in.Action != "restore":
		return "", nil, fault.New(fault.Usage, "only restore takes a cell").Next(`set action to "restore", or leave cell_id out`)
	case in.Action == "" || in.Action == "undo":
		return "undo", &run.UndoInput{RedoInput: in.RedoInput, To: in.Mark}, nil
	case in.Action == "redo":
		return "redo", &in.RedoInput, nil
	case in.Action == "mark":
		return "mark", &edit.MarkInput{Path: in.Path, Name: in.Mark}, nil
	case in.Action == "restore":
		return "restore", &edit.RestoreInput{Path: in.Path, Cell: in.CellID}, nil
	case in.Action == "recover":
		return "recover", &edit.RecoverInput{Path: in.Path}, nil
	case in.Action == "history":
		return "history", &edit.ListInput{Path: in.Path, Paging: op.Paging{Page: in.Page}}, nil
	}
	return "", nil, fault.New(fault.Usage, "there is no action %q", in.Action).Next("use undo, redo, mark, restore, recover or history")
}
