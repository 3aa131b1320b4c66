package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openaicompat"
	sdk "github.com/openai/openai-go/v3"
)

// chatChunks keeps from a stream of Chat Completions what fantasy loses: counts that are missing or not in the last chunk,
// cache writes, calls that all have one index, and the signatures that Gemini puts on calls.
type chatChunks struct {
	sent  []Message
	usage chatUsage
	calls []*growingCall
}

// chatUsage has the cached tokens inside the prompt's.
type chatUsage struct {
	Prompt     int  `json:"prompt_tokens"`
	Completion *int `json:"completion_tokens"`
	Total      int  `json:"total_tokens"`
	Details    struct {
		Read    int `json:"cached_tokens"`
		Written int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
}

type callPiece struct {
	Index    int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
	Extra json.RawMessage `json:"extra_content"`
}

type growingCall struct {
	callPiece
	input strings.Builder
}

func (c *chatChunks) take(chunk sdk.ChatCompletionChunk, _ map[string]any, kept fantasy.ProviderMetadata) (fantasy.Usage, fantasy.ProviderMetadata) {
	var raw struct {
		Usage   *chatUsage
		Choices []struct {
			Delta struct {
				Calls []callPiece `json:"tool_calls"`
			}
		}
	}
	_ = json.Unmarshal([]byte(chunk.RawJSON()), &raw) // the SDK has refused what is no JSON
	if c.usage = *cmp.Or(raw.Usage, &c.usage); len(raw.Choices) > 0 {
		for _, piece := range raw.Choices[0].Delta.Calls {
			c.addToCall(piece)
		}
	}
	return fantasy.Usage{}, kept
}

func (c *chatChunks) addToCall(piece callPiece) {
	var call *growingCall
	for _, earlier := range c.calls {
		if earlier.Index == piece.Index {
			call = earlier
		}
	}
	if call == nil || piece.Function.Name != "" && call.Function.Name != "" &&
		(piece.ID != call.ID || piece.ID == "" && json.Valid([]byte(call.input.String()))) {
		call = &growingCall{callPiece: piece}
		c.calls = append(c.calls, call)
	}
	call.ID, call.Function.Name = cmp.Or(call.ID, piece.ID), cmp.Or(call.Function.Name, piece.Function.Name)
	if piece.Extra != nil {
		call.Extra = piece.Extra
	}
	var text string
	if json.Unmarshal(piece.Function.Arguments, &text) != nil {
		text = string(piece.Function.Arguments) // an object in place of its text
	}
	call.input.WriteString(text)
}

func (c *chatChunks) complete(reply *Reply) {
	u := c.usage
	reply.Usage = Usage{
		InputTokens:     max(0, u.Prompt-u.Details.Read-u.Details.Written),
		OutputTokens:    max(*cmp.Or(u.Completion, new(0)), u.Total-u.Prompt), // Gemini has its reasoning only in the total
		CacheReadTokens: u.Details.Read, CacheWriteTokens: u.Details.Written,
		Uncounted: u.Prompt <= 0 || u.Completion == nil, // no prompt is empty: a server that says so doesn't count
	}
	reply.ToolCalls = nil
	for _, growing := range c.calls {
		call := newCall(growing.ID, growing.Function.Name, growing.input.String())
		call.extra = growing.Extra
		reply.ToolCalls = append(reply.ToolCalls, call)
	}
}

// prompt puts the signatures back on the calls. It goes by their order, as some servers give every reply's first call the same id.
func (c *chatChunks) prompt(prompt fantasy.Prompt, provider, model string) ([]sdk.ChatCompletionMessageParamUnion, []fantasy.CallWarning) {
	var calls []ToolCall
	for _, m := range c.sent {
		calls = slices.Concat(calls, m.ToolCalls)
	}
	messages, warnings := openaicompat.ToPromptFunc(prompt, provider, model)
	for _, m := range messages {
		for _, call := range m.GetToolCalls() {
			if extra := calls[0].extra; extra != nil {
				call.OfFunction.SetExtraFields(map[string]any{"extra_content": extra})
			}
			calls = calls[1:]
		}
	}
	return messages, warnings
}
