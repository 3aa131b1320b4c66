package modeltest

import (
	"fmt"
	"strings"
)

type object = map[string]any

func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func (t Turn) stop(done, calls, cutOff string) string {
	switch {
	case t.CutOff:
		return cutOff
	case len(t.Calls) > 0:
		return calls
	}
	return done
}

// anthropic returns the events up to the end of the text, and those after it.
func (t Turn) anthropic(id string) (opening, rest []any) {
	message := object{"id": "msg_" + id, "type": "message", "role": "assistant", "content": []any{}}
	end := object{"type": "message_delta", "delta": object{"stop_reason": t.stop("end_turn", "tool_use", "max_tokens")}}
	if !t.Uncounted {
		message["usage"] = object{
			"input_tokens": t.Tokens.Input, "output_tokens": 1,
			"cache_read_input_tokens": t.Tokens.CacheRead, "cache_creation_input_tokens": t.Tokens.CacheWrite,
		}
		end["usage"] = object{"output_tokens": t.Tokens.Output}
	}
	opening = []any{
		object{"type": "message_start", "message": message},
		object{"type": "content_block_start", "index": 0, "content_block": object{"type": "text", "text": ""}},
		object{"type": "ping"},
	}
	for word := range strings.SplitAfterSeq(t.Text, " ") {
		opening = append(opening, object{"type": "content_block_delta", "index": 0, "delta": object{"type": "text_delta", "text": word}})
	}
	rest = []any{object{"type": "content_block_stop", "index": 0}}
	for i, call := range t.Calls {
		use := object{"type": "tool_use", "id": fmt.Sprint(id, i), "name": call.Name, "input": object{}}
		rest = append(rest, object{"type": "content_block_start", "index": i + 1, "content_block": use})
		for _, half := range halves(call.Input) {
			rest = append(rest, object{"type": "content_block_delta", "index": i + 1, "delta": object{"type": "input_json_delta", "partial_json": half}})
		}
		rest = append(rest, object{"type": "content_block_stop", "index": i + 1})
	}
	return opening, append(rest, end, object{"type": "message_stop"})
}

// openAI returns the events up to the end of the text, and those after it.
func (t Turn) openAI(id string) (opening, rest []any) {
	chunk := func(delta object, finish any) object {
		return object{"object": "chat.completion.chunk", "choices": []any{object{"index": 0, "delta": delta, "finish_reason": finish}}}
	}
	opening = []any{chunk(object{"role": "assistant", "content": nil}, nil)}
	for word := range strings.SplitAfterSeq(t.Text, " ") {
		opening = append(opening, chunk(object{"content": word}, nil))
	}
	for i, call := range t.Calls {
		first := object{"index": i, "id": fmt.Sprint(id, i), "type": "function", "function": object{"name": call.Name, "arguments": ""}}
		rest = append(rest, chunk(object{"tool_calls": []any{first}}, nil))
		for _, half := range halves(call.Input) {
			rest = append(rest, chunk(object{"tool_calls": []any{object{"index": i, "function": object{"arguments": half}}}}, nil))
		}
	}
	rest = append(rest, chunk(object{}, t.stop("stop", "tool_calls", "length")))
	if !t.Uncounted {
		prompt := t.Tokens.Input + t.Tokens.CacheRead + t.Tokens.CacheWrite
		rest = append(rest, object{"object": "chat.completion.chunk", "choices": []any{}, "usage": object{
			"prompt_tokens": prompt, "completion_tokens": t.Tokens.Output, "total_tokens": prompt + t.Tokens.Output,
			"prompt_tokens_details": object{"cached_tokens": t.Tokens.CacheRead, "cache_write_tokens": t.Tokens.CacheWrite},
		}})
	}
	return opening, append(rest, "[DONE]")
}
