package planner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

const example = `format: 1
name: price-review
description: Flag the prices over a limit.
variables: {limit: 100}
cells:
  - id: prices
    type: script
    config: {code: "print([90, 120])"}
  - id: high
    type: transform
    depends_on: [prices]
    config: {expr: ".vars.limit as $l | .cells.prices | map(select(. > $l))"}
  - id: ok
    type: checkpoint
    depends_on: [high]
    config: {gate_message: "Flag {{ .cells.high }}?"}
  - id: answer
    type: result
    depends_on: [ok]
    config: {text: "Flagged {{ .cells.ok }}"}
`

const rules = `You plan work as a flow: a graph of typed cells that a person reads before it runs. Don't do the task. ` +
	`Answer with the flow alone, in YAML, like this:

` + example + `
- jq is the one expression language, over .vars, .cells (outputs by id) and, in a loop, .item. expr, over and until are bare jq. ` +
	`Other texts may hold {{ jq }}; quote those in YAML. A script's code takes no {{ }}.
- A cell may read only the cells that it depends on, directly or not, and declared variables. Ids are unique, in snake_case. No cycles. ` +
	`From outside a block, loop or condition, read its output, not its inner cells.
- Output that is JSON is a value, and other output a string. Give a prompt a schema if later cells read its fields.
- Make a variable of what a person may want to change. Use transform and tool_call where they will do, as they cost nothing. ` +
	`Put a checkpoint before what is costly or hard to take back. End with a result.
- Use few cells at low effort. At high effort, add steps that check the work.
- Use only the tools, services and personas below. Leave model and agent_id out, unless the task names one.
`

// systemPrompt teaches the format, and says what there is to use here.
func (p *Planner) systemPrompt(ctx context.Context) (string, error) {
	ws, err := workspace.Find(cmp.Or(p.Caller.Root, p.Caller.Dir))
	if err != nil {
		return "", err
	}
	roster, err := persona.RosterOf(ws, "")
	if err != nil {
		return "", err
	}
	page := &textview.Page{}
	page.Text(rules)
	page.Text("\nThe types of cell and the keys of their config (* is required):\n" + flow.Reference())
	page.Text("\nTools, with their arguments (* is required):")
	for _, o := range p.Executor.Dispatcher.Registry.Listed() {
		if !o.PersonOnly && (o.Name == "flow run" || !strings.HasPrefix(o.Name, "flow ")) && len(op.Fields(o.Input)) > 0 {
			page.Line("%s(%s): %s", o.Name, arguments(o), o.Summary)
		}
	}
	servers, _ := persona.UserServers(roster.Agents) // a server that can't be used is left out
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		tools, _ := persona.ToolsOf(ctx, p.Caller, server, p.Executor.Version)
		for _, tool := range tools {
			page.Line("%s/%s(%.600s): %s", server, tool.Name, flow.Encode(tool.InputSchema), textview.Shorten(tool.Description, 200))
		}
	}
	page.Line("\nPersonas: %s", listed(roster.Names()))
	page.Line("Services: %s", listed(slices.Sorted(maps.Keys(roster.Services))))
	page.Line("Models: %s", listed(p.models(roster)))
	notebooks, _ := p.Caller.Notebooks(nil)
	for i, path := range notebooks {
		notebooks[i] = p.Caller.Name(path)
	}
	page.Line("Notebooks: %s", listed(notebooks))
	return page.String(), nil
}

func (p *Planner) models(roster *persona.Roster) (names []string) {
	if p.Client.Model != nil {
		names = append(names, p.Client.Model.Name())
	}
	for _, settings := range roster.Personas {
		if settings.Model != "" {
			names = append(names, settings.Model)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func arguments(o *op.Op) string {
	var names []string
	for _, f := range op.Fields(o.Input) {
		switch {
		case f.Required:
			names = append(names, f.Key+"*")
		case !slices.Contains([]string{"detach", "page", "all"}, f.Key):
			names = append(names, f.Key)
		}
	}
	return strings.Join(names, ", ")
}

func listed(names []string) string {
	const most = 40
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
