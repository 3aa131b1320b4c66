package httpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow/monitoring"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
)

// An observed is an answer of which the monitor is told when it is over.
type observed struct {
	http.ResponseWriter
	seen  monitoring.Request
	began time.Time
}

type observedKey struct{}

// observe returns what is to be used in place of w and r.
func observe(w http.ResponseWriter, r *http.Request) (*observed, *http.Request) {
	o := &observed{w, monitoring.Request{Request: r, Route: "other"}, time.Now()}
	return o, r.WithContext(context.WithValue(r.Context(), observedKey{}, o))
}

func (o *observed) Unwrap() http.ResponseWriter { return o.ResponseWriter }
func (o *observed) Flush()                      { _ = http.NewResponseController(o.ResponseWriter).Flush() }

func (o *observed) WriteHeader(status int) {
	o.seen.Status = status
	o.ResponseWriter.WriteHeader(status)
}

func (o *observed) end() {
	o.seen.Status, o.seen.Took = cmp.Or(o.seen.Status, http.StatusOK), time.Since(o.began)
	monitoring.Answered(o.seen)
}

func noteVisitor(r *http.Request, name string) {
	if o, ok := r.Context().Value(observedKey{}).(*observed); ok {
		o.seen.Who = name
	}
}

func noteFailure(w http.ResponseWriter, r reply) {
	var body Failure
	if o, ok := w.(*observed); ok && r.status != http.StatusOK && json.Unmarshal(r.body, &body) == nil {
		o.seen.Failure = body.Error
	}
}

// Show adds the probes and /metrics.
func (s *Server) Show(m *monitoring.Monitor) {
	s.monitor = m
	s.Mount("GET /metrics", http.HandlerFunc(s.metrics))
}

// metrics counts the runs of all workspaces, so it is for the one that sees them all.
func (s *Server) metrics(w http.ResponseWriter, r *http.Request) {
	switch v, err := s.Visit(r, Bearer(r)); {
	case err != nil:
		Fail(w, err)
	case v.Token == "":
		Fail(w, auth.NoToken("/metrics"))
	case v.Workspace != flows.DefaultTenant:
		Fail(w, fault.New(fault.Refused, "the metrics cover all workspaces, and this token is for %s", v.Workspace).
			Next("use a token of the workspace %s", flows.DefaultTenant))
	default:
		s.monitor.Metrics(w, r)
	}
}
