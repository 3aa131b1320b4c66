package cells

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

func (p *Executor) tool(ctx context.Context, caller op.Caller, task flow.Task) (flow.Outcome, error) {
	config, err := configOf[flow.ToolConfig](task)
	if err != nil {
		return flow.Outcome{}, err
	}
	defer attend(&caller, task)()
	if strings.Contains(config.Tool, "/") {
		return p.outsideTool(ctx, caller, config)
	}
	request, err := p.request(config)
	if err != nil {
		return flow.Outcome{}, err
	}
	request.Caller, request.Events = caller, func(e op.Event) {
		if e.Progress != "" && task.Tell != nil {
			task.Tell(e.Progress)
		}
	}
	answer, err := p.dispatch(ctx, request)
	if err != nil {
		return flow.Outcome{}, err
	}
	outcome := flow.Outcome{Output: flow.OutputOf(flow.Encode(answer.Result)), Log: strings.Join(answer.Warnings, "\n")}
	if result, ok := answer.Result.(op.Spending); ok {
		if tokens, cost := result.Spent(); tokens > 0 || cost != nil {
			outcome.Usage = flow.Spent(tokens, cost)
		}
	}
	code, failed := map[op.Outcome]fault.Code{op.Failed: fault.Conflict, op.Refused: fault.Refused}[op.OutcomeOf(answer.Result)]
	switch {
	case failed && ctx.Err() != nil: // may_fail does not cover a call that was interrupted
		return outcome, ctx.Err()
	case !failed || config.MayFail:
		return outcome, nil
	}
	page, _ := request.Render(answer, false)
	return outcome, reported(code, config.Tool, page.String())
}

func reported(code fault.Code, tool, text string) error {
	return fault.New(code, "%s reported a failure:\n%s", tool, textview.Clip(strings.TrimSpace(text), 2000, "")).
		Next("fix that, or set may_fail to go on with the result as the cell's output")
}

// dispatch makes the call again once a person has answered, as an agent would.
func (p *Executor) dispatch(ctx context.Context, request op.Request) (op.Answer, error) {
	for {
		answer, err := p.Dispatcher.Do(ctx, request)
		waiting, waits := answer.Result.(*approval.Waiting)
		if err != nil || !waits {
			return answer, err
		}
		if err := waiting.Approval.Await(ctx); err != nil && !fault.Is(err, fault.Conflict) {
			return op.Answer{}, err
		}
	}
}

func (p *Executor) request(config flow.ToolConfig) (op.Request, error) {
	alias, err := p.findTool(config)
	if err != nil {
		return op.Request{}, err
	}
	arguments := reflect.New(alias.Input).Interface()
	if err := op.Decode(flow.Encode(config.Arguments), arguments); err != nil {
		return op.Request{}, err
	}
	name, input, err := alias.Route(arguments)
	return op.Request{Op: p.Dispatcher.Registry.Get(name), Input: input}, err
}

// findTool finds one of nbkeel's own tools, and checks the names of the arguments. Their values may still be templates.
func (p *Executor) findTool(config flow.ToolConfig) (op.Alias, error) {
	alias, known := p.Aliases[config.Tool]
	switch o := p.Dispatcher.Registry.Listed().Get(strings.ReplaceAll(config.Tool, "_", " ")); {
	case o != nil && o.PersonOnly:
		return alias, fault.New(fault.Refused, "only a person can use %s", o.Name).Next("put a checkpoint here, at which they do it")
	case o != nil:
		alias = op.Alias{Input: o.Input, Route: func(input any) (string, any, error) { return o.Name, input, nil }}
	case !known:
		return alias, fault.New(fault.Usage, "there is no tool %q", config.Tool).Next("use a command that nbkeel help lists, such as verify, or SERVER/TOOL")
	}
	var names []string
	for _, f := range op.Fields(alias.Input) {
		if _, given := config.Arguments[f.Key]; f.Required && !given {
			return alias, fault.New(fault.Usage, "%s needs the argument %s", config.Tool, f.Key).Next("give %s: %s", f.Key, f.Tag.Get("help"))
		} else if f.Key != "detach" { // a cell ends when its work has
			names = append(names, f.Key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(config.Arguments)) {
		if !slices.Contains(names, name) {
			return alias, fault.New(fault.Usage, "%s takes no argument %q in a flow", config.Tool, name).
				Next("its arguments are: %s", strings.Join(names, ", "))
		}
	}
	return alias, nil
}

func (p *Executor) checkTool(caller op.Caller, config flow.ToolConfig, lists toolLists) error {
	if strings.Contains(config.Tool, "/") {
		return p.checkOutsideTool(caller, config, lists)
	}
	_, err := p.findTool(config)
	if err == nil && !strings.Contains(string(flow.Encode(config.Arguments)), "{{") {
		_, err = p.request(config)
	}
	return err
}
