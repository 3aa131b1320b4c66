package mcpserver

import (
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/base/textview"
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

// takeAnswers passes on what the host's user said, before the call meets the gate again.
func (c client) takeAnswers(call *mcp.CallToolRequest) {
	for id, response := range call.Params.InputResponses {
		said, ok := response.(*mcp.ElicitResult)
		a, err := approval.Get(id)
		if !ok || err != nil || a.Agent != c.caller.Agent || !c.canElicit(call) {
			continue
		}
		reason, _ := said.Content["reason"].(string)
		_ = a.Decide(approval.Answer{Allowed: said.Action == "accept" && reason == "", Reason: reason, By: "the user"}) // an answer from a terminal stands
	}
}
