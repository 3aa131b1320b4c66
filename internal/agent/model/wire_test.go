package model

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// answering returns a model whose server gives these bytes to every request, and the last request.
func answering(t *testing.T, api, contentType, body string) (*Model, *atomic.Value) {
	var last atomic.Value
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body)
		last.Store(string(text))
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(s.Close)
	m, _ := open(t, workspace.Provider{API: api, URL: s.URL})
	return m, &last
}

func streaming(t *testing.T, api string, events ...string) (*Model, *atomic.Value) {
	var body string
	for _, event := range events {
		var named struct{ Type string }
		if _ = json.Unmarshal([]byte(event), &named); api == "anthropic" {
			body += "event: " + cmp.Or(named.Type, "message_start") + "\r\n"
		}
		body += "data: " + event + "\r\n\r\n"
	}
	return answering(t, api, "text/event-stream", body)
}

// sendsBack returns the next request of a conversation.
func sendsBack(t *testing.T, m *Model, last *atomic.Value, r Reply, want string) []Message {
	t.Helper()
	messages := []Message{{Text: "hello"}, r.Message(), {ToolResults: []ToolResult{{CallID: r.ToolCalls[0].ID}}}}
	if complete(t, m, Request{Messages: messages}); !strings.Contains(last.Load().(string), want) {
		t.Errorf("%s lacks %s", last.Load(), want)
	}
	return messages
}

func TestCallsWithNoIndexAndReasoningOnlyInTheTotal(t *testing.T) {
	m, last := streaming(t, "openai",
		`{"choices":[{"delta":{"tool_calls":[{"id":"","function":{"name":"a","arguments":"{\"n\":1}"},`+
			`"extra_content":{"google":{"thought_signature":"S"}}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"id":"","function":{"name":"a","arguments":{"n":2}}}]},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":115}}`)
	r := complete(t, m, hello)
	if len(r.ToolCalls) != 2 || r.ToolCalls[0].ID == r.ToolCalls[1].ID || string(r.ToolCalls[0].Input)+string(r.ToolCalls[1].Input) != `{"n":1}{"n":2}` {
		t.Errorf("got %+v", r.ToolCalls)
	}
	same(t, r.Usage, Usage{InputTokens: 10, OutputTokens: 105})
	sendsBack(t, m, last, r, `"extra_content":{"google":{"thought_signature":"S"}}`)
}

func TestThinkingGoesBackWithTheCall(t *testing.T) {
	m, last := streaming(t, "anthropic",
		`{"type":"message_start","message":{"usage":{"input_tokens":7,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hm"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"S"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"a","input":{}}}`,
		`{"type":"content_block_stop","index":1}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":null,"output_tokens":9}}`,
		`{"type":"message_stop"}`)
	r := complete(t, m, hello)
	same(t, r, Reply{ToolCalls: []ToolCall{{ID: "t", Name: "a", Input: []byte("{}")}}, Usage: Usage{InputTokens: 7, OutputTokens: 9}})
	messages := sendsBack(t, m, last, r, `[{"signature":"S","thinking":"hm","type":"thinking"},{"id":"t"`)

	s := modeltest.New(t, modeltest.Turn{Status: 400, Text: "Invalid `signature` in `thinking` block"}, modeltest.Turn{Text: "ok"})
	m, _ = open(t, workspace.Provider{API: "anthropic", URL: s.URL})
	complete(t, m, Request{Messages: messages})
	same(t, strings.Contains(s.Requests()[1].Body, "signature"), false)
}

func TestDeepSeeksReasoningGoesBack(t *testing.T) {
	m, last := streaming(t, "openai", `{"choices":[{"delta":{"reasoning_content":"let "}}]}`, `{"choices":[{"delta":{"reasoning_content":"me see"}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"id":"t","function":{"name":"a","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`)
	messages := sendsBack(t, m, last, complete(t, m, hello), `"reasoning_content":"let me see"`)
	same(t, ForgetSignedThinking(messages), false)
}

func TestNonsenseAndErrorsInAStream(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		fails := func(want string) func(*Model, *atomic.Value) {
			return func(m *Model, _ *atomic.Value) {
				_, err := m.Complete(t.Context(), hello, nil)
				failsWith(t, err, want)
			}
		}
		fails("not in the expected format")(streaming(t, api, "{oops"))
		fails("failed 5 times: Overloaded")(streaming(t, api, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`))
		fails("ended before the reply did")(answering(t, api, "text/html", "<p>Sign in</p>"))
		fails("not as a stream")(answering(t, api, "application/json", "{}"))
	})
}

func serving(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func TestGeminisWaitIsKept(t *testing.T) {
	m, waits := open(t, workspace.Provider{Retries: new(1), URL: serving(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `[{"error":{"code":429,"message":"Quota","details":[{"@type":"google.rpc.RetryInfo","retryDelay": "37s"}]}}]`, http.StatusTooManyRequests)
	})})
	_, err := m.Complete(t.Context(), hello, nil)
	failsWith(t, err, "Quota")
	same(t, *waits, []time.Duration{37 * time.Second})
}

func TestAPromptThatOllamaCutIsNoticed(t *testing.T) {
	host := serving(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/ps" {
			_, _ = io.WriteString(w, `{"models":[{"name":"qwen3:latest","context_length":4096}]}`)
			return
		}
		_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":900,"completion_tokens":1}}`+"\n\n")
	})
	m, err := Open(nil, "ollama:qwen3", func(name string) string { return map[string]string{"OLLAMA_HOST": host}[name] })
	same(t, err, nil)
	complete(t, m, Request{Messages: []Message{{Text: strings.Repeat("word ", 2000)}}})
	_, err = m.Complete(t.Context(), Request{Messages: []Message{{Text: strings.Repeat("word ", 6000)}}}, nil)
	failsWith(t, err, "OLLAMA_CONTEXT_LENGTH")
}

func TestBedrockTakesAKeyOrSignsWithTheUsersAccount(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "AKIDTEST", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "",
		"AWS_BEARER_TOKEN_BEDROCK": "",
		"AWS_CONFIG_FILE":          os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	address := serving(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		said, _ := json.Marshal(r.URL.Path + " " + r.Header.Get("Authorization"))
		for _, event := range []string{
			`{"type":"message_start","message":{"usage":{"input_tokens":7}}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text"}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":` + string(said) + `}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":9}}`, `{"type":"message_stop"}`,
		} {
			message := eventstream.Message{}
			message.Payload, _ = json.Marshal(map[string][]byte{"bytes": []byte(event)})
			message.Headers.Set(":message-type", eventstream.StringValue("event"))
			message.Headers.Set(":event-type", eventstream.StringValue("chunk"))
			_ = eventstream.NewEncoder().Encode(w, message)
		}
	})
	for key, want := range map[string]string{"": "AWS4-HMAC-SHA256 Credential=AKIDTEST/", "bedrock-key": "Bearer bedrock-key"} {
		env := map[string]string{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": address, "AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": key}
		m, err := Open(nil, "bedrock:eu.anthropic.claude", func(name string) string { return env[name] })
		same(t, err, nil)
		reply := complete(t, m, hello)
		if !strings.HasPrefix(reply.Text, "/model/eu.anthropic.claude/invoke-with-response-stream "+want) || reply.Usage.Tokens() != 16 {
			t.Errorf("got %+v", reply)
		}
	}
}

func TestAReplyThatWasNotFinishedIsNotTakenForWhole(t *testing.T) {
	const (
		call     = `{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"run","arguments":"{}"}}]}}]}`
		itemDone = `{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"run","arguments":"{}"}}`
		added    = `{"type":"response.output_item.added","item":{"type":"function_call","call_id":"a","name":"run"}}`
	)
	ends := func(reason string) string {
		return `{"choices":[{"delta":{"content":"half"},"finish_reason":"` + reason + `"}]}`
	}
	incomplete := func(reason string) string {
		return `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"` + reason + `"}}}`
	}
	for _, c := range []struct {
		api     string
		events  []string
		stop    Stop
		failure string
	}{
		{"openai", []string{ends("abort"), "[DONE]"}, "", "for the reason abort"},
		{"openai", []string{ends("model_length"), "[DONE]"}, CutOff, ""},
		{"openai", []string{call}, "", "ended before the reply did"},
		{"openai", []string{call, "[DONE]"}, "", ""},
		{"openai", []string{`{"choices":[{"delta":{"refusal":"no"},"finish_reason":"stop"}]}`}, Declined, ""},
		{"responses", []string{added, itemDone, incomplete("max_output_tokens")}, CutOff, ""},
		{"responses", []string{incomplete("")}, "", "for the reason incomplete"},
		{"responses", []string{`{"type":"response.refusal.delta","delta":"no"}`, `{"type":"response.completed","response":{}}`}, Declined, ""},
	} {
		m, _ := answering(t, c.api, "text/event-stream", "data: "+strings.Join(c.events, "\n\ndata: ")+"\n\n")
		shown := ""
		reply, err := m.Complete(t.Context(), hello, func(text string) { shown += text })
		if same(t, []any{reply.Stop, shown}, []any{c.stop, reply.Text}); c.failure != "" || err != nil {
			failsWith(t, err, cmp.Or(c.failure, "no failure"))
		}
	}
}

func TestNoOtherProvidersKeyIsSent(t *testing.T) {
	const key = "sk-ant-made-up-0123456789"
	var sent atomic.Int32
	address := serving(t, func(http.ResponseWriter, *http.Request) { sent.Add(1) })
	for name, value := range map[string]string{
		"ANTHROPIC_API_KEY": key, "AWS_PROFILE": "missing", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_BEARER_TOKEN_BEDROCK": "",
	} {
		t.Setenv(name, value)
	}
	m, err := Open(&workspace.Agents{Providers: map[string]workspace.Provider{"bedrock": {URL: address, Region: "eu-west-1"}}}, "bedrock:m", os.Getenv)
	same(t, err, nil)
	_, err = m.Complete(t.Context(), hello, nil)
	failsWith(t, err, "can't use your AWS account")
	same(t, sent.Load(), int32(0))
	same(t, redacted(Request{System: key}).System, "[redacted ANTHROPIC_API_KEY]")
}
