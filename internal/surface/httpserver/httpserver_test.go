package httpserver

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
)

// The routes are tested on the built program, in e2e. These are the parts that it can't reach.

func newServer(t *testing.T) *Server {
	t.Parallel()
	db, err := store.OpenSQLite(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return New(Config{
		Dispatcher: &op.Dispatcher{Log: audit.Recorder{}, Registry: new(flows.Service).Ops()}, Authenticator: auth.Authenticator{Store: db,
			Root: t.TempDir(), PublicRead: true},
	})
}

func TestAMountedHandlerHasTheSameGuardsAndRights(t *testing.T) {
	s := newServer(t)
	s.Mount("GET /page/{verb}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := "flow " + r.PathValue("verb")
		v, err := s.Visit(r, r.URL.Query().Get("token"))
		if err == nil {
			_, err = v.Do(r.Context(), name, s.Dispatcher.Registry.Get(name).NewInput(), nil)
		}
		if err != nil {
			Fail(w, err)
		}
	}))
	for url, want := range map[string]int{
		"http://localhost/page/schema": 200, "http://localhost/page/save": 403, "http://localhost/page/schema?token=wrong": 401,
		"http://other.test/page/schema": 403, "http://localhost/other": 404,
	} {
		w := httptest.NewRecorder()
		if s.serveHTTP(w, httptest.NewRequest("GET", url, nil)); w.Code != want {
			t.Errorf("%s answered %d, want %d: %s", url, w.Code, want, w.Body)
		}
	}
}

func TestOldKeysArePruned(t *testing.T) {
	db, ctx, key := newServer(t).Authenticator.Store, context.Background(), store.RequestKey{Token: "t", Key: "k"}
	for _, step := range []struct {
		before time.Duration
		free   bool
	}{{-time.Hour, true}, {-time.Hour, false}, {time.Hour, true}} {
		if err := db.PruneRequests(ctx, time.Now().Add(step.before)); err != nil {
			t.Fatal(err)
		}
		if claimed, err := db.ClaimRequest(ctx, key, "sum"); claimed != step.free || err != nil {
			t.Errorf("after pruning up to %v from now, the claim gave %v, %v", step.before, claimed, err)
		}
	}
}

func TestOnlyLoopbackIsNotExposed(t *testing.T) {
	for ip, want := range map[string]bool{"127.0.0.1": false, "::1": false, "0.0.0.0": true, "::": true, "192.0.2.1": true} {
		if Exposed(&net.TCPAddr{IP: net.ParseIP(ip)}) != want {
			t.Errorf("Exposed(%s) is not %v", ip, want)
		}
	}
}

func TestAKeyOutlivesA503OnlyIfSomethingMayHaveBeenDone(t *testing.T) {
	s := newServer(t)
	s.working = t.Context()
	for key, c := range map[string]struct {
		operation string
		writes    bool
		want      int
	}{"nothing done": {"flow run", false, 503}, "a write": {"flow run", true, 409}, "outside the store": {"edit", false, 409}} {
		calls := 0
		spec := op.Spec{Name: c.operation, Right: op.RightWrite, OnlyInStore: c.operation == "flow run"}
		r := &route{method: "POST", op: &op.Op{Spec: spec}, handle: func(ctx context.Context, _ *exchange) (any, error) {
			if calls++; c.writes {
				_, _ = s.Authenticator.Store.AddFlow(ctx, store.Flow{})
			}
			return nil, fault.New(fault.Unavailable, "it is down")
		}}
		x := &exchange{Visitor: &Visitor{Identity: auth.Identity{Token: "t"}}, request: httptest.NewRequest("POST", "/", nil)}
		x.request.Header.Set("Idempotency-Key", key)
		first, second := s.once(t.Context(), x, r), s.once(t.Context(), x, r)
		if first.status != 503 || second.status != c.want || (calls == 2) != (c.want == 503) {
			t.Errorf("with %s it answered %d and %d, in %d calls", key, first.status, second.status, calls)
		}
	}
}
