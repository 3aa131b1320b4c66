package modeltest

import (
	"encoding/json"
	"fmt"
	"strings"
)

// responses returns the events of OpenAI's Responses API, up to the end of the text and after it. A call's name may be NAMESPACE/NAME.
func (t Turn) responses(id string) (opening, rest []any) {
	response := object{"id": "resp_" + id, "object": "response", "status": "in_progress", "output": []any{}}
	opening = []any{object{"type": "response.created", "response": response}}
	output := []any{}
	if t.Text != "" {
		message := func(content ...any) object {
			return object{"type": "message", "id": "msg_" + id, "role": "assistant", "content": append([]any{}, content...)}
		}
		opening = append(opening, object{"type": "response.output_item.added", "output_index": 0, "item": message()})
		for word := range strings.SplitAfterSeq(t.Text, " ") {
			opening = append(opening, object{"type": "response.output_text.delta", "item_id": "msg_" + id, "output_index": 0, "delta": word})
		}
		output = append(output, message(object{"type": "output_text", "text": t.Text}))
		rest = append(rest, object{"type": "response.output_item.done", "output_index": 0, "item": output[0]})
	}
	for i, call := range t.Calls {
		item := object{"type": "function_call", "id": fmt.Sprint("fc_", id, i), "call_id": fmt.Sprint(id, i), "name": call.Name, "arguments": call.Input}
		if namespace, name, found := strings.Cut(call.Name, "/"); found {
			item["namespace"], item["name"] = namespace, name
		}
		for _, kind := range []string{"response.output_item.added", "response.output_item.done"} {
			rest = append(rest, object{"type": kind, "output_index": len(output), "item": item})
		}
		output = append(output, item)
	}
	prompt := t.Tokens.Input + t.Tokens.CacheRead
	status := t.stop("completed", "completed", "incomplete")
	ended := object{"id": "resp_" + id, "object": "response", "status": status, "output": output}
	if t.CutOff {
		ended["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	if !t.Uncounted {
		ended["usage"] = object{
			"input_tokens": prompt, "output_tokens": t.Tokens.Output, "total_tokens": prompt + t.Tokens.Output,
			"input_tokens_details": object{"cached_tokens": t.Tokens.CacheRead},
		}
	}
	return opening, append(rest, object{"type": "response." + status, "response": ended})
}

// gemini returns the one event of Google's own API.
func (t Turn) gemini(string) (opening, rest []any) {
	parts := []any{object{"text": t.Text}}
	for _, call := range t.Calls {
		parts = append(parts, object{"functionCall": object{"name": call.Name, "args": json.RawMessage(call.Input)}})
	}
	return nil, []any{object{
		"candidates":    []any{object{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": parts}}},
		"usageMetadata": object{"promptTokenCount": t.Tokens.Input, "candidatesTokenCount": t.Tokens.Output},
	}}
}
