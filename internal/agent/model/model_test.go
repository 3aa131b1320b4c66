package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "model")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	os.Setenv("NBKEEL_HOME", home)
	m.Run()
}

const testKey = `sk-"test"-0123456789`

var hello = Request{Messages: []Message{{Text: "hello"}}}

// open returns a model that notes its waits in place of sleeping.
func open(t *testing.T, p workspace.Provider) (*Model, *[]time.Duration) {
	t.Helper()
	p.Key = "TEST_KEY"
	m, err := Open(&workspace.Agents{Providers: map[string]workspace.Provider{"test": p}}, "test:m", func(string) string { return testKey })
	if err != nil {
		t.Fatal(err)
	}
	var waits []time.Duration
	m.sleep = func(_ context.Context, d time.Duration) error { waits = append(waits, d); return nil }
	return m, &waits
}

func eachAPI(t *testing.T, test func(t *testing.T, api string)) {
	for _, api := range []string{"anthropic", "openai", "responses"} {
		t.Run(api, func(t *testing.T) { test(t, api) })
	}
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Reply{}, ToolCall{}), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(fault.From(err).Text(), want) || fault.Is(err, fault.Internal) {
		t.Errorf("got %#v, want an error with %q", err, want)
	}
}

func complete(t *testing.T, m *Model, r Request) Reply {
	t.Helper()
	reply, err := m.Complete(t.Context(), r, nil)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestStreamsTextAndCallsAndCountsAlike(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		s := modeltest.New(t, modeltest.Turn{
			Text: "Let me look.", Calls: []modeltest.Call{{Name: "read", Input: `{"path":"é.ipynb"}`}, {Name: "list"}, {Name: "run", Input: `{"a":`}},
			Tokens: &modeltest.Tokens{Input: 1000, Output: 200, CacheRead: 30000, CacheWrite: 4000},
		})
		price := workspace.Price{Input: new(3.0), Output: new(15.0), CacheRead: new(0.3), CacheWrite: new(3.75)}
		m, _ := open(t, workspace.Provider{API: api, URL: s.URL, Prices: map[string]workspace.Price{"m": price}})
		usage := Usage{InputTokens: 1000, OutputTokens: 200, CacheReadTokens: 30000, CacheWriteTokens: 4000, Cost: new(0.03)}
		if api == "responses" { // it tells of no cache writes
			usage.CacheWriteTokens, usage.Cost = 0, new(0.015)
		}
		var pieces []string
		reply, err := m.Complete(t.Context(), hello, func(s string) { pieces = append(pieces, s) })
		same(t, err, nil)
		same(t, pieces, []string{"Let ", "me ", "look."})
		same(t, reply, Reply{
			Text: "Let me look.",
			ToolCalls: []ToolCall{
				{ID: "call_0_0", Name: "read", Input: []byte(`{"path":"é.ipynb"}`)},
				{ID: "call_0_1", Name: "list", Input: []byte(`{}`)},
				{ID: "call_0_2", Name: "run", Input: []byte(`{}`), Malformed: `{"a":`},
			},
			Usage: usage,
		})
	})
}

func TestMissingCountsAreUnknown(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		s := modeltest.New(t, modeltest.Turn{Text: "hi", Uncounted: true, CutOff: true})
		m, _ := open(t, workspace.Provider{API: api, URL: s.URL, Prices: map[string]workspace.Price{"*": {Input: new(1.0), Output: new(1.0)}}})
		same(t, complete(t, m, hello), Reply{Text: "hi", Usage: Usage{Uncounted: true}, Stop: CutOff})
	})
}

var conversation = Request{
	System: "key " + testKey, MaxTokens: 50, Tools: []Tool{{Name: "run", Description: "Runs.", Schema: []byte(`{"type":"object","required":["code"]}`)}},
	Messages: []Message{
		{Text: "plot " + testKey},
		{Role: Assistant, ToolCalls: []ToolCall{{ID: "c1", Name: "run", Input: []byte(`{"code":"\u0073k-\"test\"-0123456789"}`)}}},
		{ToolResults: []ToolResult{{CallID: "c1", Text: testKey, IsError: true, Pictures: []Picture{{"image/png", []byte("PNG")}}}}},
	},
}

func TestWhatIsSent(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(name, "another provider's")
	}
	want := map[string][]string{
		"anthropic": {"/v1/messages", "X-Api-Key:[" + testKey, `"max_tokens":50`, `"is_error":true`,
			`"cache_control":{"type":"ephemeral"}`, `"tool_use_id":"c1"`},
		"openai":    {"/v1/chat/completions", "Authorization:[Bearer " + testKey, `"max_tokens":50`, `"include_usage":true`, `"tool_call_id":"c1"`},
		"responses": {"/v1/responses", "Authorization:[Bearer " + testKey, `"max_output_tokens":50`, `"store":false`, `"function_call_output"`},
	}
	eachAPI(t, func(t *testing.T, api string) {
		s := modeltest.New(t, modeltest.Turn{Text: "ok"})
		m, _ := open(t, workspace.Provider{API: api, URL: s.URL})
		complete(t, m, conversation)
		sent, mark := s.Requests()[0], redacted(Request{System: testKey}).System
		all := fmt.Sprint(sent.Path, sent.Header, sent.Body)
		for _, part := range append(want[api], "key "+mark, "plot "+mark, "error: "+mark, "UE5H", `"description":"Runs."`, `"required":["code"]`) {
			if !strings.Contains(all, part) {
				t.Errorf("%s is not in %s", part, all)
			}
		}
		same(t, strings.Contains(sent.Body, "0123456789") || strings.Contains(all, "another provider"), false)
		same(t, conversation.Messages[2].ToolResults[0].Text, testKey)
	})
}

func TestPicturesAreLeftOutForAModelThatRefusesThem(t *testing.T) {
	s := modeltest.New(t, modeltest.Turn{Status: 500, Text: "image input is not supported"}, modeltest.Turn{Text: "ok"})
	m, waits := open(t, workspace.Provider{URL: s.URL})
	complete(t, m, conversation)
	body := s.Requests()[1].Body
	if strings.Contains(body, "UE5H") || !strings.Contains(body, "a picture is left out") || len(*waits) > 0 {
		t.Errorf("after %v, it sent %s", *waits, body)
	}
	same(t, len(conversation.Messages[2].ToolResults[0].Pictures), 1)
}

func TestRetries(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		s := modeltest.New(t, modeltest.Turn{Status: 429, RetryAfter: "7"}, modeltest.Turn{Status: 529}, modeltest.Turn{Drop: true}, modeltest.Turn{Text: "ok"})
		m, waits := open(t, workspace.Provider{API: api, URL: s.URL})
		same(t, complete(t, m, hello).Text, "ok")
		if w := *waits; len(w) != 3 || w[0] != 7*time.Second || w[1] > time.Second || w[2] <= time.Second {
			t.Errorf("it waited %v", w)
		}
	})
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		turn  modeltest.Turn
		tries int
		want  string
	}{
		{modeltest.Turn{Status: 503, Text: "busy"}, 5, "test:m failed 5 times with HTTP 503: busy"},
		{modeltest.Turn{Status: 401, Text: "bad key " + testKey}, 1, "nbkeel secret set TEST_KEY"},
		{modeltest.Turn{Status: 404, Text: "no\nsuch model"}, 1, "HTTP 404: no such model"},
		{modeltest.Turn{Status: 429, RetryAfter: "3600"}, 1, "try again in 1h0m0s"},
		{modeltest.Turn{Status: 429, Text: "insufficient_quota"}, 1, "check your quota"},
		{modeltest.Turn{Text: "half", Drop: true}, 1, "ended before the reply did"},
	} {
		eachAPI(t, func(t *testing.T, api string) {
			s := modeltest.Func(t, func(modeltest.Request) modeltest.Turn { return c.turn })
			m, _ := open(t, workspace.Provider{API: api, URL: s.URL})
			_, err := m.Complete(t.Context(), hello, nil)
			failsWith(t, err, c.want)
			same(t, len(s.Requests()), c.tries)
			same(t, strings.Contains(fmt.Sprint(err), "0123456789"), false)
		})
	}
}

func TestAStalledStreamTimesOut(t *testing.T) {
	m, waits := open(t, workspace.Provider{URL: modeltest.New(t, modeltest.Turn{Hang: true}).URL, StallSeconds: 0.05})
	_, err := m.Complete(t.Context(), hello, nil)
	failsWith(t, err, "sent nothing for 0.05 s")
	same(t, len(*waits), 0)
}

func TestCancellingKeepsTheText(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		m, _ := open(t, workspace.Provider{API: api, URL: modeltest.New(t, modeltest.Turn{Text: "half", Hang: true}).URL})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		reply, err := m.Complete(ctx, hello, func(string) { cancel() })
		if !errors.Is(err, context.Canceled) || reply.Text != "half" || !reply.Usage.Uncounted {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := modeltest.New(t)
	s := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer s.Close()
	m, _ := open(t, workspace.Provider{API: "anthropic", URL: s.URL})
	_, err := m.Complete(t.Context(), hello, nil)
	failsWith(t, err, "HTTP 307")
}
