package cells

import (
	"context"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

// outsideTool calls a tool of one of the user's MCP servers.
func (p *Executor) outsideTool(ctx context.Context, caller op.Caller, config flow.ToolConfig) (flow.Outcome, error) {
	server, tool, _ := strings.Cut(config.Tool, "/")
	result, err := persona.CallTool(ctx, caller, server, tool, flow.Encode(config.Arguments), p.Version)
	if err != nil {
		return flow.Outcome{}, err
	}
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		} else {
			texts = append(texts, string(flow.Encode(content)))
		}
	}
	text := strings.Join(texts, "\n")
	switch {
	case result.IsError && !config.MayFail:
		return flow.Outcome{}, reported(fault.IO, config.Tool, text)
	case result.StructuredContent != nil:
		text = string(flow.Encode(result.StructuredContent))
	}
	return flow.Outcome{Output: flow.OutputOf([]byte(text))}, nil
}

// A toolLists has each server's tools, so that a check starts no server twice.
type toolLists map[string]func() ([]*mcp.Tool, error)

func (p *Executor) checkOutsideTool(caller op.Caller, config flow.ToolConfig, lists toolLists) error {
	server, name, _ := strings.Cut(config.Tool, "/")
	if lists[server] == nil {
		tools, err := persona.ToolsOf(context.Background(), caller, server, p.Version)
		lists[server] = func() ([]*mcp.Tool, error) { return tools, err }
	}
	tools, err := lists[server]()
	if err != nil {
		return err
	}
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	if !slices.Contains(names, name) {
		return fault.New(fault.Usage, "the MCP server %s has no tool %q", server, name).Next("its tools are: %s", strings.Join(names, ", "))
	}
	return nil
}
