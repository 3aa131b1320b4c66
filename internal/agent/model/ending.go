package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"
)

// An ending watches the raw events of OpenAI's two APIs for how the reply ended. fantasy takes any reply with a call for a
// finished one, and any reason that it does not know too. It drops refusals, and the cache writes of Responses.
type ending struct {
	line         []byte
	reason       string
	closed       bool // the stream has said that it is over
	errorCode    string
	refusal      string
	cacheWritten int
}

func (e *ending) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if e.line = append(e.line, line...); line[len(line)-1] == '\n' {
			e.takeLine()
		}
	}
	return len(p), nil
}

func (e *ending) takeLine() {
	data, isData := bytes.CutPrefix(bytes.TrimSpace(e.line), []byte("data:"))
	e.line = e.line[:0]
	if e.closed = e.closed || isData && string(bytes.TrimSpace(data)) == "[DONE]"; !isData {
		return
	}
	var event struct {
		Type, Delta string
		Choices     []struct {
			Reason string `json:"finish_reason"`
			Delta  struct{ Refusal string }
		}
		Response struct {
			Error      struct{ Code string }
			Incomplete struct{ Reason string } `json:"incomplete_details"`
			Usage      struct {
				Input struct {
					Written int `json:"cache_write_tokens"`
				} `json:"input_tokens_details"`
			}
		}
	}
	_ = json.Unmarshal(data, &event) // the SDK refuses what is no JSON
	if len(event.Choices) > 0 {
		e.reason, e.refusal = cmp.Or(event.Choices[0].Reason, e.reason), e.refusal+event.Choices[0].Delta.Refusal
	}
	e.cacheWritten, e.errorCode = max(e.cacheWritten, event.Response.Usage.Input.Written), cmp.Or(event.Response.Error.Code, e.errorCode)
	switch event.Type {
	case "response.refusal.delta":
		e.refusal += event.Delta
	case "response.completed":
		e.reason = cmp.Or(event.Response.Incomplete.Reason, "stop")
	case "response.incomplete":
		e.reason = cmp.Or(event.Response.Incomplete.Reason, "incomplete")
	}
}

var (
	finished = []string{"stop", "tool_calls", "function_call", "tool_use", "end_turn", "eos", "eos_token", "stop_sequence", "complete"}
	atLimit  = []string{"length", "model_length", "max_tokens", "max_output_tokens"}
)

// settle corrects a reply that fantasy has taken for whole, or says why it is not.
func (e *ending) settle(reply *Reply, onText func(string)) error {
	e.takeLine()
	reply.Usage.InputTokens, reply.Usage.CacheWriteTokens = max(0, reply.Usage.InputTokens-e.cacheWritten), reply.Usage.CacheWriteTokens+e.cacheWritten
	if reply.Text += e.refusal; e.refusal != "" && onText != nil {
		onText(e.refusal)
	}
	switch reason := strings.ToLower(e.reason); {
	case e.refusal != "", strings.HasPrefix(reason, "content_filter"):
		reply.Stop = Declined
	case slices.Contains(atLimit, reason):
		reply.Stop = CutOff
	case reason == "" && !e.closed:
		return io.ErrUnexpectedEOF
	case reason != "" && !slices.Contains(finished, reason):
		return &failure{message: "it ended the reply early, for the reason " + reason, passing: true}
	}
	return nil
}

// isFinal reports whether the provider has named an error that another try would only repeat.
func (e *ending) isFinal() bool { return strings.HasPrefix(e.errorCode, "invalid_") }
