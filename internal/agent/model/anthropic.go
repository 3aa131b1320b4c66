package model

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
)

// anthropic is the Messages API.
type anthropic struct{}

type object = map[string]any

// A block is a piece of a reply.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
}

func (anthropic) path() string { return "/v1/messages" }

func (anthropic) authorise(h http.Header, key string) {
	h.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		h.Set("X-Api-Key", key)
	}
}

func (anthropic) encode(m *Model, r Request) any {
	if r.MaxTokens == 0 { // this API has no default
		r.MaxTokens = m.defaultMaxTokens()
	}
	var messages, tools []object
	for i, message := range r.Messages {
		content := anthropicContent(message)
		if len(content) == 0 {
			continue
		}
		// A cache costs extra to write, which pays only if the conversation goes on, as one with tools does.
		if last, ok := content[len(content)-1].(object); ok && i == len(r.Messages)-1 && len(r.Tools) > 0 {
			last["cache_control"] = object{"type": "ephemeral"}
		}
		messages = append(messages, object{"role": message.Role, "content": content})
	}
	body := object{"model": m.id, "stream": true, "max_tokens": r.MaxTokens, "messages": messages}
	if r.System != "" {
		body["system"] = r.System
	}
	for _, t := range r.Tools {
		tools = append(tools, object{"name": t.Name, "description": t.Description, "input_schema": t.Schema})
		body["tools"] = tools
	}
	return body
}

func anthropicContent(m Message) []any {
	var content []any
	for _, result := range m.ToolResults {
		content = append(content, object{
			"type": "tool_result", "tool_use_id": result.CallID, "is_error": result.IsError,
			"content": anthropicParts(cmp.Or(result.Text, "(no text)"), result.Pictures),
		})
	}
	if len(m.ToolCalls) > 0 {
		for _, thought := range m.thinking {
			content = append(content, thought)
		}
	}
	content = append(content, anthropicParts(m.Text, m.Pictures)...)
	for _, call := range m.ToolCalls {
		content = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Input})
	}
	return content
}

func anthropicParts(text string, pictures []Picture) []any {
	parts := []any{}
	if strings.TrimSpace(text) != "" { // a blank one is refused
		parts = append(parts, object{"type": "text", "text": text})
	}
	for _, p := range pictures {
		parts = append(parts, object{"type": "image", "source": object{"type": "base64", "media_type": p.MIME, "data": p.Data}})
	}
	return parts
}

// anthropicUsage has the cached tokens beside the input's. Each report replaces the counts that it has.
type anthropicUsage struct {
	Input      *int `json:"input_tokens"`
	Output     *int `json:"output_tokens"`
	CacheRead  *int `json:"cache_read_input_tokens"`
	CacheWrite *int `json:"cache_creation_input_tokens"`
}

func (u *anthropicUsage) update(v anthropicUsage) {
	*u = anthropicUsage{cmp.Or(v.Input, u.Input), cmp.Or(v.Output, u.Output), cmp.Or(v.CacheRead, u.CacheRead), cmp.Or(v.CacheWrite, u.CacheWrite)}
}

type anthropicEvent struct {
	Type    string
	Index   int
	Block   block `json:"content_block"`
	Message struct{ Usage anthropicUsage }
	Usage   anthropicUsage
	Delta   struct {
		Text, Thinking, Signature string
		PartialJSON               string `json:"partial_json"`
		StopReason                string `json:"stop_reason"`
	}
	// A whole message has these.
	Content    []block
	StopReason string `json:"stop_reason"`
}

type growingBlock struct {
	block
	index int
	added strings.Builder // to its input or its thinking
}

type anthropicDecoder struct {
	onText func(string)
	text   strings.Builder
	blocks []*growingBlock
	usage  anthropicUsage
	stop   string
}

func (anthropic) decoder(onText func(string)) decoder { return &anthropicDecoder{onText: onText} }

func (d *anthropicDecoder) take(data []byte) error {
	var e anthropicEvent
	if json.Unmarshal(data, &e) != nil {
		return nonsense(data)
	}
	switch e.Type {
	case "error":
		return reported(data)
	case "message":
		for i, b := range e.Content {
			d.start(i, b)
		}
		d.usage, d.stop = e.Usage, cmp.Or(e.StopReason, "end_turn")
	case "message_start":
		d.usage = e.Message.Usage
		d.usage.Output = nil // it is only the count so far
	case "content_block_start":
		d.start(e.Index, e.Block)
	case "content_block_delta":
		d.say(e.Delta.Text)
		if i := slices.IndexFunc(d.blocks, func(b *growingBlock) bool { return b.index == e.Index }); i >= 0 {
			d.blocks[i].added.WriteString(e.Delta.PartialJSON + e.Delta.Thinking)
			d.blocks[i].Signature += e.Delta.Signature
		}
	case "message_delta":
		d.usage.update(e.Usage)
		d.stop = cmp.Or(e.Delta.StopReason, d.stop)
	case "message_stop":
		d.stop = cmp.Or(d.stop, "end_turn")
		return io.EOF
	case "":
		return nonsense(data)
	}
	return nil
}

func (d *anthropicDecoder) start(index int, b block) {
	d.blocks = append(d.blocks, &growingBlock{block: b, index: index})
	d.say(b.Text)
}

func (d *anthropicDecoder) say(text string) {
	d.text.WriteString(text)
	d.onText(text)
}

func (d *anthropicDecoder) reply() (Reply, bool) {
	u := d.usage
	r := Reply{Text: d.text.String(), Usage: Usage{
		InputTokens: value(u.Input), OutputTokens: value(u.Output), CacheReadTokens: value(u.CacheRead), CacheWriteTokens: value(u.CacheWrite),
	}}
	r.Usage.Uncounted = u.Input == nil || u.Output == nil || r.Usage.Tokens() <= 0
	for _, b := range d.blocks {
		switch b.Type {
		case "tool_use":
			r.ToolCalls = append(r.ToolCalls, newCall(b.ID, b.Name, cmp.Or(b.added.String(), string(b.Input))))
		case "thinking":
			b.Thinking = new(value(b.Thinking) + b.added.String())
			r.thinking = append(r.thinking, b.block)
		case "redacted_thinking":
			r.thinking = append(r.thinking, b.block)
		}
	}
	switch d.stop {
	case "max_tokens", "model_context_window_exceeded":
		r.Stop = CutOff
	case "refusal":
		r.Stop = Declined
	}
	return r, d.stop != ""
}

func value[T any](p *T) T { return *cmp.Or(p, new(T)) }
