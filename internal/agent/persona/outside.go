package persona

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// ToolsOf asks one of the user's MCP servers which tools it has.
func ToolsOf(ctx context.Context, caller op.Caller, name, version string) (tools []*mcp.Tool, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	server, err := dial(ctx, &caller, name, &mcp.Implementation{Name: ownServer, Version: version})
	if err != nil {
		return nil, err
	}
	defer server.Close()
	for tool, err := range server.Tools(ctx, nil) {
		if err != nil {
			return nil, fault.New(fault.IO, "the MCP server %s does not list its tools: %s", name, secret.Redact(err.Error())).Next("check its settings")
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

// CallTool makes one call of such a tool under the approval rules, and waits as long as a person takes to answer.
// The result is not redacted.
func CallTool(ctx context.Context, caller op.Caller, name, tool string, arguments json.RawMessage, version string) (result *mcp.CallToolResult, err error) {
	proposal := outsideCall(name, tool, arguments)
	_, err = withApproval(ctx, caller, proposal, nil, func(edited json.RawMessage) error {
		server, err := dial(ctx, &caller, name, &mcp.Implementation{Name: ownServer, Version: version})
		if err != nil {
			return err
		}
		defer server.Close()
		if edited != nil {
			proposal.Input = edited
		}
		if result, err = server.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: proposal.Input}); err != nil {
			return fault.New(fault.IO, "%s failed: %s", proposal.Tool, secret.Redact(err.Error())).Next("check the arguments, and the server")
		}
		if result.IsError {
			return errToolFailed
		}
		return nil
	})
	if errors.Is(err, errToolFailed) {
		return result, nil
	}
	return result, err
}

var errToolFailed = errors.New("the tool reported an error")

func outsideCall(server, tool string, arguments json.RawMessage) approval.Proposal {
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	var shown bytes.Buffer
	_ = json.Indent(&shown, arguments, "", "  ")
	name := server + "/" + tool
	return approval.Proposal{Tool: name, Effect: op.Outside, Title: "call " + name, Input: arguments, Shown: shown.String(), Editable: true}
}
