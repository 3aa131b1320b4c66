package mcpserver

import (
	"cmp"
	"context"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/approvals"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// A host puts an approval to its own user. A persona's client is the agent itself, so it is never
// asked, and never believed. Nor is one whose token could not answer an approval.

func (c client) canElicit(call *mcp.CallToolRequest) bool {
	capabilities := call.ClientCapabilities()
	return !c.caller.Persona && capabilities != nil && capabilities.Elicitation != nil && c.permit(c.dispatcher.Registry.Get("approvals allow")) == nil
}

func elicit(a *approval.Approval) *mcp.CallToolResult {
	page := &textview.Page{}
	a.Render(page)
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{a.ID: &mcp.ElicitParams{
		Mode: "form", Message: page.String() + "Accept to allow it.",
		RequestedSchema: &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{
			"reason": {Type: "string", Title: "To deny it and tell the agent why, give the reason"},
		}},
	}}}
}

// failureDeclines is for a host that offers to ask its user, and then can't. The agent is told how else to get an answer.
func failureDeclines(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if err != nil && method == "elicitation/create" && ctx.Err() == nil {
			return &mcp.ElicitResult{Action: "cancel"}, nil
		}
		return result, err
	}
}

// takeAnswers passes on what the host's user said, before the call is made again. It returns the approval that
// the host declined. That stays unanswered, as a host with nobody to ask declines just as a person does.
func (c client) takeAnswers(ctx context.Context, call *mcp.CallToolRequest) (declined string) {
	if len(call.Params.InputResponses) == 0 || !c.canElicit(call) {
		return ""
	}
	user := c.caller
	user.Agent, user.Person = "", cmp.Or(user.Person, "the user")
	listed, err := c.dispatcher.Do(ctx, c.dispatcher.Request("approvals list", &struct{}{}, user))
	if err != nil {
		return "" // the call then waits again
	}
	for _, a := range listed.Result.(*approvals.Listing).Approvals {
		said, ok := call.Params.InputResponses[a.ID].(*mcp.ElicitResult)
		if !ok || a.Agent != c.caller.Agent {
			continue
		}
		if said.Action != "accept" {
			declined = a.ID
			continue
		}
		request := c.dispatcher.Request("approvals allow", &approvals.AllowInput{ID: a.ID}, user)
		if reason, _ := said.Content["reason"].(string); reason != "" {
			request = c.dispatcher.Request("approvals deny", &approvals.DenyInput{ID: a.ID, Reason: reason}, user)
		}
		_, _ = c.dispatcher.Do(ctx, request) // an answer from a terminal stands
	}
	return declined
}
