package persona

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A proxy stands between an agent and one of the user's MCP servers.
type proxy struct {
	name   string
	caller op.Caller
	server *mcp.ClientSession
}

// Proxy serves the tools of one of the user's MCP servers on standard input and output, and takes each call
// through the approval rules. The agent never learns the server's command, address or keys.
func Proxy(ctx context.Context, caller op.Caller, name, version string) error {
	caller.Agent = cmp.Or(caller.Agent, "agent")
	self := &mcp.Implementation{Name: proxyName(name), Version: version}
	server, err := dial(ctx, &caller, name, self)
	if err != nil {
		return err
	}
	defer server.Close()
	p := &proxy{name, caller, server}
	front := mcp.NewServer(self, &mcp.ServerOptions{
		Instructions: server.InitializeResult().Instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	front.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" || method == "tools/call" {
				if err := p.learn(ctx, front); err != nil {
					return nil, err
				}
			}
			return next(ctx, method, request)
		}
	})
	if err := front.Run(ctx, &mcp.StdioTransport{}); !errors.Is(err, io.EOF) && ctx.Err() == nil {
		return err
	}
	return nil
}

// learn offers the tools that the server has now.
func (p *proxy) learn(ctx context.Context, front *mcp.Server) error {
	for tool, err := range p.server.Tools(ctx, nil) {
		if err != nil {
			return errors.New(secret.Redact(err.Error()))
		}
		schema, _ := tool.InputSchema.(map[string]any)
		if schema["type"] != "object" { // AddTool would panic
			schema = map[string]any{"type": "object"}
		}
		front.AddTool(&mcp.Tool{Name: tool.Name, Title: tool.Title, Description: tool.Description, InputSchema: schema, Annotations: tool.Annotations}, p.call)
	}
	return nil
}

func (p *proxy) call(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	proposal := outsideCall(p.name, call.Params.Name, call.Params.Arguments)
	arguments, tool := proposal.Input, proposal.Tool
	var result *mcp.CallToolResult
	waiting, err := withApproval(ctx, p.caller, proposal, new(op.Seconds(p.caller.Limits().CallSeconds)), func(edited json.RawMessage) error {
		if edited != nil {
			arguments = edited
		}
		answer, err := p.server.CallTool(ctx, &mcp.CallToolParams{Name: call.Params.Name, Arguments: arguments})
		if err != nil {
			return fault.New(fault.IO, "%s failed: %v", tool, err).Next("tell the user")
		}
		if result = redacted(answer); edited != nil {
			result.Content = append(result.Content, &mcp.TextContent{
				Text: secret.Redact(fmt.Sprintf("A person changed this call before allowing it, to: %s", edited)),
			})
		}
		if result.IsError {
			return errToolFailed
		}
		return nil
	})
	switch {
	case result != nil:
		return result, nil
	case waiting != nil:
		page := &textview.Page{}
		waiting.Render(page)
		return textResult(page.String(), false), nil
	}
	return textResult(secret.Redact(fault.From(err).Text()), true), nil
}

func textResult(text string, failed bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: failed, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// redacted returns a result's content alone, with structured content as text if there is no other.
func redacted(result *mcp.CallToolResult) *mcp.CallToolResult {
	if len(result.Content) == 0 && result.StructuredContent != nil {
		text, _ := json.Marshal(result.StructuredContent)
		return textResult(secret.Redact(string(text)), result.IsError)
	}
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			c.Text = secret.Redact(c.Text)
		case *mcp.EmbeddedResource:
			if c.Resource != nil {
				c.Resource.Text = secret.Redact(c.Resource.Text)
			}
		}
	}
	return &mcp.CallToolResult{IsError: result.IsError, Content: result.Content}
}
