package model

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// answering returns a model whose server gives these bytes to every request.
func answering(t *testing.T, api, contentType, body string) *Model {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(s.Close)
	m, _ := open(t, workspace.Provider{API: api, URL: s.URL})
	return m
}

func streaming(t *testing.T, api string, events ...string) *Model {
	return answering(t, api, "text/event-stream", ": a comment\r\n\r\ndata:"+strings.Join(events, "\r\n\r\ndata: "))
}

func sendsBack(t *testing.T, m *Model, r Reply, want string) {
	t.Helper()
	body, _ := json.Marshal(m.format.encode(m, Request{MaxTokens: 1, Messages: []Message{r.Message()}}))
	if !strings.Contains(string(body), want) {
		t.Errorf("%s lacks %s", body, want)
	}
}

func TestCallsWithNoIndexAndReasoningOnlyInTheTotal(t *testing.T) {
	m := streaming(t, "openai",
		`{"choices":[{"delta":{"tool_calls":[{"id":"","function":{"name":"a","arguments":"{\"n\":1}"},`+
			`"extra_content":{"google":{"thought_signature":"S"}}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"id":"","function":{"name":"a","arguments":{"n":2}}}]},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":115}}`)
	r := complete(t, m, hello)
	if len(r.ToolCalls) != 2 || r.ToolCalls[0].ID == r.ToolCalls[1].ID || string(r.ToolCalls[0].Input)+string(r.ToolCalls[1].Input) != `{"n":1}{"n":2}` {
		t.Errorf("got %+v", r.ToolCalls)
	}
	same(t, r.Usage, Usage{InputTokens: 10, OutputTokens: 105})
	sendsBack(t, m, r, `"extra_content":{"google":{"thought_signature":"S"}}`)
}

func TestThinkingGoesBackWithTheCall(t *testing.T) {
	m := streaming(t, "anthropic",
		`{"type":"message_start","message":{"usage":{"input_tokens":7,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hm"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"S"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"a","input":{}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":null,"output_tokens":9}}`,
		`{"type":"message_stop"}`)
	r := complete(t, m, hello)
	same(t, r, Reply{ToolCalls: []ToolCall{{ID: "t", Name: "a", Input: []byte("{}")}}, Usage: Usage{InputTokens: 7, OutputTokens: 9}})
	sendsBack(t, m, r, `"content":[{"type":"thinking","thinking":"hm","signature":"S"},{"id":"t"`)
}

func TestAServerThatDoesNotStream(t *testing.T) {
	bodies := map[string]string{
		"openai":    `{"choices":[{"message":{"content":"hi"}}],"usage":{"prompt_tokens":3,"completion_tokens":1}}`,
		"anthropic": `{"type":"message","content":[{"type":"text","text":"hi"}],"usage":{"input_tokens":3,"output_tokens":1}}`,
	}
	eachAPI(t, func(t *testing.T, api string) {
		same(t, complete(t, answering(t, api, "application/json", bodies[api]), hello), Reply{Text: "hi", Usage: Usage{InputTokens: 3, OutputTokens: 1}})
	})
}

func TestNonsenseAndErrorsInAStream(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		for want, m := range map[string]*Model{
			"not in the expected format: {oops": streaming(t, api, "{oops"),
			"failed 5 times: Overloaded":        streaming(t, api, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`),
			"ended before the reply did":        answering(t, api, "text/html", "<p>Sign in</p>"),
		} {
			_, err := m.Complete(t.Context(), hello, nil)
			failsWith(t, err, want)
		}
	})
}
