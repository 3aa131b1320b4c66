// Package monitoring owns what the operator of a server or a worker sees: probes, metrics and the log.
//
// It writes Prometheus's text format itself, as the client library would add a millisecond to every command's start.
package monitoring

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/flow/store"
)

// A Monitor reports on this process.
type Monitor struct {
	Version  string
	Store    *store.Store
	Temporal func(context.Context) error // nil if there is none
	Draining <-chan struct{}
	Slots    int // 0 if there is no limit

	health memo[health]
	census memo[[]store.Count]
}

// health says nothing but how things are, as anybody may ask. The reasons go to the log.
type health struct {
	Status   string `json:"status"`
	Store    string `json:"store,omitempty"`
	Temporal string `json:"temporal,omitempty"`
}

const up, down = "up", "down"

// Probe answers a request for /healthz or /readyz, and reports whether it was one.
func (m *Monitor) Probe(w http.ResponseWriter, r *http.Request) bool {
	if r.Method != "GET" && r.Method != "HEAD" || r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
		return false
	}
	h := health{Status: "ok"}
	if r.URL.Path == "/readyz" {
		h = m.readiness()
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if h.Status != "ok" {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(h)
	return true
}

// readiness does not rest on Temporal: without it runs are still stored and read, and only wait.
func (m *Monitor) readiness() health {
	h := m.health.get(func() (h health, keep time.Duration) {
		var both sync.WaitGroup
		if m.Temporal != nil { // briefly, or its outage would make the probe itself time out
			both.Go(func() { h.Temporal = look("Temporal", m.Temporal, 500*time.Millisecond) })
		}
		h.Store = look("the store", m.Store.Ping, 3*time.Second)
		both.Wait()
		return h, time.Second
	})
	if h.Status = "ok"; h.Store == down {
		h.Status = "unavailable"
	}
	select {
	case <-m.Draining:
		h.Status = "draining"
	default:
	}
	return h
}

func look(what string, ping func(context.Context) error, within time.Duration) string {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	if err := ping(ctx); err != nil {
		slog.Warn(what+" does not answer", "error", err)
		return down
	}
	return up
}

// Serve answers probes and /metrics, with no token, until stop is called.
func (m *Monitor) Serve(listener net.Listener) (stop func()) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", m.Metrics)
	server := &http.Server{ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !m.Probe(w, r) {
			routes.ServeHTTP(w, r)
		}
	})
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }
}

// A memo keeps an answer for a while, so that many who ask are no load on the store.
type memo[T any] struct {
	mu    sync.Mutex
	value T
	until time.Time
}

func (m *memo[T]) get(find func() (value T, keep time.Duration)) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !time.Now().Before(m.until) {
		value, keep := find()
		m.value, m.until = value, time.Now().Add(keep)
	}
	return m.value
}
