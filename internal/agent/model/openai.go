package model

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
)

// openAI is the Chat Completions API, which most other providers and local servers also speak.
type openAI struct{}

func (openAI) path() string { return "/chat/completions" }

func (openAI) authorise(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}

func (openAI) encode(m *Model, r Request) any {
	var messages, tools []object
	if r.System != "" {
		messages = append(messages, object{"role": "system", "content": r.System})
	}
	for _, message := range r.Messages {
		messages = append(messages, openAIMessages(message)...)
	}
	body := object{"model": m.id, "stream": true, "stream_options": object{"include_usage": true}, "messages": messages}
	switch {
	case r.MaxTokens > 0 && m.provider == "openai": // its newer models refuse the old name, which other servers need
		body["max_completion_tokens"] = r.MaxTokens
	case r.MaxTokens > 0:
		body["max_tokens"] = r.MaxTokens
	}
	for _, t := range r.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": t.Name, "description": t.Description, "parameters": t.Schema}})
		body["tools"] = tools
	}
	return body
}

// openAIMessages moves the results' pictures to a user's message, as a tool's can hold only text.
func openAIMessages(m Message) []object {
	var messages, parts, calls []object
	for _, result := range m.ToolResults {
		if result.IsError {
			result.Text = "error: " + result.Text
		}
		messages = append(messages, object{"role": "tool", "tool_call_id": result.CallID, "content": result.Text})
		if len(result.Pictures) > 0 {
			parts = append(parts, openAIParts("The pictures in the result of "+result.CallID+":", result.Pictures)...)
		}
	}
	own := object{"role": m.Role, "content": m.Text}
	if len(parts)+len(m.Pictures) > 0 {
		own["content"] = append(parts, openAIParts(m.Text, m.Pictures)...)
	}
	for _, call := range m.ToolCalls {
		c := object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": string(call.Input)}}
		if call.extra != nil {
			c["extra_content"] = call.extra
		}
		calls = append(calls, c)
		own["tool_calls"] = calls
	}
	if m.Text == "" && len(parts)+len(m.Pictures)+len(calls) == 0 {
		return messages
	}
	return append(messages, own)
}

func openAIParts(text string, pictures []Picture) []object {
	var parts []object
	if text != "" {
		parts = append(parts, object{"type": "text", "text": text})
	}
	for _, p := range pictures {
		parts = append(parts, object{
			"type": "image_url", "image_url": object{"url": "data:" + p.MIME + ";base64," + base64.StdEncoding.EncodeToString(p.Data)},
		})
	}
	return parts
}

// openAIUsage has the cached tokens inside the prompt's.
type openAIUsage struct {
	Prompt     *int `json:"prompt_tokens"`
	Completion *int `json:"completion_tokens"`
	Total      int  `json:"total_tokens"`
	Details    struct {
		Read    int `json:"cached_tokens"`
		Written int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
}

func (u openAIUsage) usage() Usage {
	prompt := value(u.Prompt)
	return Usage{
		InputTokens:     max(0, prompt-u.Details.Read-u.Details.Written),
		OutputTokens:    max(value(u.Completion), u.Total-prompt), // Gemini has its reasoning only in the total
		CacheReadTokens: u.Details.Read, CacheWriteTokens: u.Details.Written,
		Uncounted: prompt <= 0 || u.Completion == nil, // no prompt is empty: a server that says so doesn't count
	}
}

type openAIDelta struct {
	Content, Refusal string
	ToolCalls        []openAICall `json:"tool_calls"`
}

type openAICall struct {
	Index    int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
	Extra json.RawMessage `json:"extra_content"`
}

type growingCall struct {
	openAICall
	input strings.Builder
}

type openAIDecoder struct {
	onText func(string)
	text   strings.Builder
	calls  []*growingCall
	usage  openAIUsage
	stop   Stop
	whole  bool
}

func (openAI) decoder(onText func(string)) decoder { return &openAIDecoder{onText: onText} }

func (d *openAIDecoder) take(data []byte) error {
	if string(data) == "[DONE]" {
		d.whole = true
		return io.EOF
	}
	var e struct {
		Error   any
		Usage   *openAIUsage
		Choices []struct {
			Delta, Message *openAIDelta
			FinishReason   string `json:"finish_reason"`
		}
	}
	if json.Unmarshal(data, &e) != nil {
		return nonsense(data)
	}
	if e.Error != nil {
		return reported(data)
	}
	d.usage = *cmp.Or(e.Usage, &d.usage)
	if len(e.Choices) == 0 {
		return nil
	}
	choice := e.Choices[0]
	delta := value(cmp.Or(choice.Delta, choice.Message))
	d.text.WriteString(delta.Content + delta.Refusal)
	d.onText(delta.Content + delta.Refusal)
	for _, piece := range delta.ToolCalls {
		d.addToCall(piece)
	}
	switch {
	case choice.FinishReason == "length":
		d.stop = CutOff
	case choice.FinishReason == "content_filter", delta.Refusal != "":
		d.stop = Declined
	}
	d.whole = d.whole || choice.FinishReason != "" || choice.Delta == nil && choice.Message != nil
	return nil
}

// addToCall can't go by the index alone: some servers give every call the same one, or none.
func (d *openAIDecoder) addToCall(piece openAICall) {
	var call *growingCall
	for _, c := range slices.Backward(d.calls) {
		if c.Index == piece.Index {
			call = c
			break
		}
	}
	if call == nil || piece.Function.Name != "" && call.Function.Name != "" &&
		(piece.ID != call.ID || piece.ID == "" && json.Valid([]byte(call.input.String()))) {
		call = &growingCall{openAICall: piece}
		d.calls = append(d.calls, call)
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

func (d *openAIDecoder) reply() (Reply, bool) {
	r := Reply{Text: d.text.String(), Usage: d.usage.usage(), Stop: d.stop}
	for _, c := range d.calls {
		call := newCall(c.ID, c.Function.Name, c.input.String())
		call.extra = c.Extra
		r.ToolCalls = append(r.ToolCalls, call)
	}
	return r, d.whole
}
