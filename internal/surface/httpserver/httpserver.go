// Package httpserver offers the operations over HTTP: the /notebooks routes, /ops, events and MCP.
//
// All that two requests share is in the store, so several copies can serve one workspace. Only the
// counts behind the rate limit are each copy's own.
package httpserver

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/flow/monitoring"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
)

// grace is how long requests may go on once the server has been told to stop.
const grace = 5 * time.Second

// A Config describes a server.
type Config struct {
	Dispatcher    *op.Dispatcher
	Version       string
	Authenticator auth.Authenticator
	Caller        op.Caller   // who started it; requests get its environment
	Hosts         []string    // the names that it may be called by, beside localhost
	Rate          float64     // requests a second for each token; 0 is no limit
	TLS           *tls.Config // nil for plain HTTP
}

// A Server answers requests. Its handlers are mounted before Serve is called.
type Server struct {
	Config
	routes            []route
	mounted           http.ServeMux
	requests, signIns *limiter
	monitor           *monitoring.Monitor // nil until Show

	// Set by Serve.
	exposed  bool
	stopping context.Context // ends streams
	working  context.Context // ends all work, after the grace
}

// New makes a server.
func New(config Config) *Server {
	s := &Server{Config: config, requests: newLimiter(config.Rate, 5*time.Second), signIns: newLimiter(config.Rate/40, 40*time.Second)}
	s.routes = slices.Concat(s.ownRoutes(), s.flowRoutes(), s.operationRoutes())
	return s
}

// Mount adds a handler, by a pattern of http.ServeMux, for requests that no route of the API takes. It
// is behind the checks of Host, Origin and size, and learns who calls from Visit.
func (s *Server) Mount(pattern string, handler http.Handler) { s.mounted.Handle(pattern, handler) }

// Exposed reports whether other machines can reach an address.
func Exposed(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return !ok || !tcp.IP.IsLoopback()
}

// Serve answers on a listener until ctx ends, and then lets the requests that are under way finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	s.exposed, s.stopping, s.working = Exposed(listener.Addr()), ctx, working
	server := &http.Server{
		Handler: http.HandlerFunc(s.serveHTTP), TLSConfig: s.TLS, BaseContext: func(net.Listener) context.Context { return working },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	go s.pruneKeys(ctx)
	failed := make(chan error, 1)
	go func() {
		if s.TLS != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	defer time.AfterFunc(grace, stopWork).Stop()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace+2*time.Second) // work that is interrupted still answers
	defer cancel()
	if err := server.Shutdown(last); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

func (s *Server) serveHTTP(raw http.ResponseWriter, r *http.Request) {
	if s.monitor != nil && s.monitor.Probe(raw, r) { // ahead of the guard, as a load balancer may call it by any name
		return
	}
	w, r := observe(raw, r)
	defer w.end()
	if err := s.guard(raw, r); err != nil {
		Fail(w, err)
		return
	}
	route, others := s.match(r)
	if route != nil {
		w.seen.Route = route.method + " " + route.path
		s.answer(w, r, route)
	} else if _, pattern := s.mounted.Handler(r); pattern != "" && others == nil {
		w.seen.Route = pattern
		s.mounted.ServeHTTP(w, r)
	} else {
		noRoute(w, r, others)
	}
}
