// Package modeltest is a scripted model server on loopback, for tests. It streams in Anthropic's format,
// OpenAI's two or Google's, whichever it is asked in.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A Turn is the answer to one request.
type Turn struct {
	Text  string
	Calls []Call
	// Tokens is what the turn is said to take. Nil means 100 in and 10 out.
	Tokens    *Tokens
	Uncounted bool // no counts are sent
	CutOff    bool // the reply ends at the limit on tokens
	// Status turns the request away, with Text as the error's message.
	Status     int
	RetryAfter string
	Hang       bool // after the text, nothing more comes until the client leaves
	Drop       bool // after the text, the answer ends
}

// A Call is a use of a tool. Its input is JSON, unless the test wants otherwise.
type Call struct{ Name, Input string }

// Tokens are counts that don't overlap.
type Tokens struct{ Input, Output, CacheRead, CacheWrite int }

// A Request is what the server was sent.
type Request struct {
	Path   string
	Header http.Header
	Body   string
	Model  string
}

// A Server answers requests until its test ends.
type Server struct {
	URL string // serves as a provider's url with either api

	mu       sync.Mutex
	requests []Request
}

// New starts a server that gives the turns in order. A request beyond them fails the test.
func New(t testing.TB, turns ...Turn) *Server {
	return start(t, func(n int, r Request) Turn {
		if n >= len(turns) {
			t.Errorf("the model got request %d, and its script has %d turns: %s", n+1, len(turns), r.Body)
			return Turn{Status: http.StatusBadRequest, Text: "the script has ended"}
		}
		return turns[n]
	})
}

// Func starts a server that asks answer for each turn, maybe from several goroutines at once.
func Func(t testing.TB, answer func(Request) Turn) *Server {
	return start(t, func(_ int, r Request) Turn { return answer(r) })
}

func start(t testing.TB, answer func(int, Request) Turn) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost { // a host may look for models first
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		var named struct{ Model string }
		if err := json.Unmarshal(body, &named); err != nil {
			t.Errorf("the model got a request that is not JSON: %v", err)
		}
		request := Request{Path: r.URL.Path, Header: r.Header, Body: string(body), Model: named.Model}
		s.mu.Lock()
		n := len(s.requests)
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		answer(n, request).serve(w, r, n)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Requests returns what has been sent so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Env returns, as NAME=VALUE, the variables that point every preset provider at this server.
func (s *Server) Env() []string {
	return []string{"ANTHROPIC_BASE_URL=" + s.URL, "OPENAI_BASE_URL=" + s.URL, "GEMINI_BASE_URL=" + s.URL, "OLLAMA_API_BASE=" + s.URL}
}

// Getenv looks a variable up in Env, for model.Open.
func (s *Server) Getenv(name string) string {
	for _, pair := range s.Env() {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (t Turn) serve(w http.ResponseWriter, r *http.Request, n int) {
	if t.Status != 0 {
		w.Header().Set("Retry-After", t.RetryAfter)
		w.WriteHeader(t.Status)
		_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"message": t.Text}})
		return
	}
	if t.Tokens == nil {
		t.Tokens = &Tokens{Input: 100, Output: 10}
	}
	events := t.openAI
	switch {
	case strings.HasSuffix(r.URL.Path, "/messages"):
		events = t.anthropic
	case strings.HasSuffix(r.URL.Path, "/responses"):
		events = t.responses
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		events = t.gemini
	}
	opening, rest := events(fmt.Sprint("call_", n, "_"))
	w.Header().Set("Content-Type", "text/event-stream")
	send(w, opening)
	switch {
	case t.Hang:
		<-r.Context().Done()
	case !t.Drop:
		send(w, rest)
	}
}

// send writes an object as JSON, and anything else as it prints.
func send(w http.ResponseWriter, events []any) {
	for _, event := range events {
		if o, ok := event.(object); ok {
			if kind, named := o["type"]; named {
				fmt.Fprintf(w, "event: %s\n", kind)
			}
			data, _ := json.Marshal(o)
			event = string(data)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
		_ = http.NewResponseController(w).Flush()
	}
}
