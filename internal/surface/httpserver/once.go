package httpserver

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A request with a key is claimed before it is done, and never done again. If its server dies in between, the retry is told
// that the outcome is unknown, as a second run could spend money.

const (
	keyLife   = 24 * time.Hour
	heartbeat = 2 * time.Second  // how often a server shows that it is still at work on a key
	silence   = 20 * time.Second // after which it is taken for dead
	outage    = 5 * time.Minute  // how long an answer waits for the store to come back
)

// once does a route's work, unless a request with the same Idempotency-Key has been before it.
func (s *Server) once(ctx context.Context, x *exchange, route *route) reply {
	key := store.RequestKey{Token: x.Token, Key: x.request.Header.Get("Idempotency-Key")}
	if key.Key == "" || key.Token == "" || route.op == nil || !changes(route) {
		return replyOf(route.handle(ctx, x))
	}
	key.Key = fmt.Sprintf("%x", sha256.Sum256([]byte(key.Key))) // it may be of any length, and need not be text
	sum := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %q %s", route.method, x.request.URL.RequestURI(), x.Caller.Agent, x.body)))
	for {
		first, err := s.Authenticator.Store.Request(ctx, key)
		if first == nil && err == nil {
			var claimed bool
			if claimed, err = s.Authenticator.Store.ClaimRequest(s.working, key, sum); claimed && err == nil {
				return s.work(x, route, key)
			}
		}
		switch {
		case err != nil:
			return replyOf(nil, err)
		case first == nil: // another has just claimed it
		case first.Sum != sum:
			return replyOf(nil, fault.New(fault.Conflict, "this Idempotency-Key was used for another request").Next("give each request a key of its own"))
		case first.Status != 0:
			return reply{first.Status, first.Answer}
		case time.Since(first.UpdatedAt) > silence:
			return replyOf(nil, fault.New(fault.Conflict, "the server that took this request ended before it could answer").
				Next("look whether it was done, and if not, send it with a new Idempotency-Key"))
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollTime / 4):
		}
	}
}

// changes counts the reads that can be told to do more.
func changes(route *route) bool {
	return route.method != "GET" && route.op.Needs(nil) != op.RightRead
}

// work goes on when the client has gone, as its next try is to get the answer.
func (s *Server) work(x *exchange, route *route, key store.RequestKey) reply {
	ctx, done := context.WithCancel(s.working)
	defer done()
	go every(ctx, heartbeat, func() { _ = s.Authenticator.Store.AnswerRequest(ctx, key, 0, nil) })
	watched, wrote := store.WatchWrites(ctx)
	result, err := route.handle(watched, x)
	done()
	answer, ended := replyOf(result, err), time.Now()
	kept := answer
	unrepeatable, _ := result.(op.Unrepeatable)
	switch passing := answer.status == http.StatusServiceUnavailable; {
	case passing && !wrote() && route.op.OnlyInStore:
		s.settle(func(ctx context.Context) error { return s.Authenticator.Store.ReleaseRequest(ctx, key, ended) })
		return answer
	case passing: // a client would go on asking for a 503 that can never change
		kept = replyOf(nil, fault.New(fault.Conflict, "this request was cut short, and may have been done in part: %s", fault.From(err).Message).
			Next("look whether it was done, and if not, send it with a new Idempotency-Key"))
	case err == nil && unrepeatable != nil:
		kept = replyOf(nil, unrepeatable.Repeated())
	}
	s.settle(func(ctx context.Context) error {
		return s.Authenticator.Store.AnswerRequest(ctx, key, kept.status, kept.body)
	})
	return answer
}

// settle records what became of a key. Through an outage of the store it goes on trying, and the client need not wait.
func (s *Server) settle(record func(context.Context) error) {
	err := record(context.WithoutCancel(s.working))
	if err == nil {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(s.working, outage)
		defer cancel()
		for fault.Is(err, fault.Unavailable) && retry.Sleep(ctx, pollTime) == nil {
			err = record(ctx)
		}
		if err != nil {
			slog.Error("an answer could not be kept for a retry", "error", err)
		}
	}()
}

func (s *Server) pruneKeys(ctx context.Context) {
	prune := func() { _ = s.Authenticator.Store.PruneRequests(ctx, time.Now().Add(-keyLife)) } // the next turn makes up for a failure
	prune()
	every(ctx, time.Hour, prune)
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
			do()
		}
	}
}
