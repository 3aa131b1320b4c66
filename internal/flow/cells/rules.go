package cells

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// checkRules holds a script or a service call to the rules for a persona's own shell, files and fetches, so
// that a flow is no way round those. Only a rule can stop it: whoever let the flow run has seen the cell.
func checkRules(ctx context.Context, caller op.Caller, task flow.Task) error {
	var calls []approval.Proposal
	switch task.Type {
	case flow.ServiceCall:
		calls = []approval.Proposal{{Tool: "fetch", Effect: op.Outside, Title: "call a service"}}
	case flow.Script:
		var config flow.ScriptConfig
		_ = flow.Decode(task.Config, &config) // the script reports a config that can't be read
		calls = []approval.Proposal{{Tool: "shell", Effect: op.Execute, Title: "run a script"}}
		if paths := resolved(caller, append(config.Read, config.Write...)); paths != nil {
			calls = append(calls, approval.Proposal{Tool: "read_file", Effect: op.Read, Title: "let a script read files", Paths: paths})
		}
		if paths := resolved(caller, config.Write); paths != nil {
			calls = append(calls, approval.Proposal{Tool: "write_file", Effect: op.Write, Title: "let a script change files", Paths: paths})
		}
	case flow.Prompt, flow.AgentDelegate, flow.ToolCall: // each call that these make passes the rules by itself
		return nil
	default:
		calls = []approval.Proposal{{Tool: string(task.Type), Effect: op.Outside, Title: "run a " + string(task.Type) + " cell"}}
	}
	caller.Persona = false
	defer attend(&caller, task)()
	for _, call := range calls {
		call.Shown = string(task.Config)
		if _, err := approval.Ask(ctx, &caller, call, nil); err != nil {
			return err
		}
	}
	return nil
}

func resolved(caller op.Caller, names []string) (paths []string) {
	for _, name := range names {
		if path, err := caller.Resolve(op.Path(name)); err == nil {
			paths = append(paths, string(path))
		}
	}
	return paths
}
