package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
)

// callOf puts a request in fantasy's terms.
func (m *Model) callOf(r Request) (call fantasy.Call, err error) {
	if m.isClaude() { // its API has no default
		r.MaxTokens = cmp.Or(r.MaxTokens, m.defaultMaxTokens())
	}
	if r.MaxTokens > 0 {
		call.MaxOutputTokens = new(int64(r.MaxTokens))
	}
	if r.System != "" {
		call.Prompt = fantasy.Prompt{fantasy.NewSystemMessage(r.System)}
	}
	for _, message := range r.Messages {
		call.Prompt = append(call.Prompt, messagesOf(message)...)
	}
	// A cache costs extra to write, which pays only if the conversation goes on, as one with tools does.
	if last := len(call.Prompt) - 1; m.isClaude() && len(r.Tools) > 0 && last >= 0 {
		call.Prompt[last].ProviderOptions = anthropic.NewProviderCacheControlOptions(
			&anthropic.ProviderCacheControlOptions{CacheControl: anthropic.CacheControl{Type: "ephemeral"}})
	}
	for _, t := range r.Tools {
		var schema map[string]any
		var typed struct{ Required []string } // as fantasy wants it
		if err = errors.Join(err, json.Unmarshal(t.Schema, &schema), json.Unmarshal(t.Schema, &typed)); typed.Required != nil {
			schema["required"] = typed.Required
		}
		call.Tools = append(call.Tools, fantasy.FunctionTool{Name: t.Name, Description: t.Description, InputSchema: schema})
	}
	return call, err
}

// messagesOf moves the results' pictures to a user's message, as a tool's can't have them in every API.
func messagesOf(m Message) (messages []fantasy.Message) {
	var results, own []fantasy.MessagePart
	for _, result := range m.ToolResults {
		var output fantasy.ToolResultOutputContent = fantasy.ToolResultOutputContentText{Text: cmp.Or(result.Text, "(no text)")}
		if result.IsError {
			output = fantasy.ToolResultOutputContentError{Error: errors.New("error: " + result.Text)}
		}
		if results = append(results, fantasy.ToolResultPart{ToolCallID: result.CallID, Output: output}); len(result.Pictures) > 0 {
			own = append(own, partsOf("The pictures in the result of "+result.CallID+":", result.Pictures)...)
		}
	}
	own = append(own, partsOf(m.Text, m.Pictures)...)
	for _, call := range m.ToolCalls {
		own = append(own, fantasy.ToolCallPart{ToolCallID: call.ID, ToolName: call.Name, Input: string(call.Input)})
	}
	if results != nil {
		messages = append(messages, fantasy.Message{Role: fantasy.MessageRoleTool, Content: results})
	}
	if own == nil {
		return messages
	}
	for _, thought := range slices.Backward(m.thinking) {
		own = slices.Insert(own, 0, fantasy.MessagePart(thought))
	}
	return append(messages, fantasy.Message{Role: fantasy.MessageRole(m.Role), Content: own})
}

func partsOf(text string, pictures []Picture) (parts []fantasy.MessagePart) {
	if strings.TrimSpace(text) != "" { // a blank one is refused
		parts = append(parts, fantasy.TextPart{Text: text})
	}
	for _, p := range pictures {
		parts = append(parts, fantasy.FilePart{Data: p.Data, MediaType: p.MIME})
	}
	return parts
}

// ForgetSignedThinking is for messages that have been changed. Claude's thinking is signed together with all that came before it,
// and is refused once that differs. It reports whether there was any.
func ForgetSignedThinking(messages []Message) (found bool) {
	for i, m := range messages {
		if slices.ContainsFunc(m.thinking, func(thought fantasy.ReasoningPart) bool { return thought.ProviderOptions[anthropic.Name] != nil }) {
			messages[i].thinking, found = nil, true
		}
	}
	return found
}
