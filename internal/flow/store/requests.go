package store

import (
	"context"
	"sync/atomic"
	"time"
)

// A RequestKey is the name that a token's holder gave to a request, so that it is done only once.
type RequestKey struct{ Token, Key string }

// A Request is the first one that came with its key.
type Request struct {
	Sum       string // of what it asked
	Status    int    // 0 until it is answered
	Answer    []byte
	UpdatedAt time.Time
}

// ClaimRequest reports whether this is the first request with its key. If so, the caller must answer it.
func (s *Store) ClaimRequest(ctx context.Context, k RequestKey, sum string) (bool, error) {
	added, err := s.change(ctx, `INSERT INTO requests (token, name, sum, status, answer, updated_at) VALUES ($1, $2, $3, 0, '', $4) ON CONFLICT DO NOTHING`,
		k.Token, k.Key, sum, now().UnixMicro())
	return added > 0, err
}

// AnswerRequest stores the answer. With the status 0 it only shows that the work still goes on.
func (s *Store) AnswerRequest(ctx context.Context, k RequestKey, status int, answer []byte) error {
	_, err := s.change(ctx, `UPDATE requests SET status = $3, answer = $4, updated_at = $5 WHERE token = $1 AND name = $2 AND status = 0`,
		k.Token, k.Key, status, string(answer), now().UnixMicro())
	return err
}

// ReleaseRequest frees the key of a request that did nothing, unless another has claimed it since it ended.
func (s *Store) ReleaseRequest(ctx context.Context, k RequestKey, ended time.Time) error {
	_, err := s.change(ctx, `DELETE FROM requests WHERE token = $1 AND name = $2 AND status = 0 AND updated_at <= $3`, k.Token, k.Key, ended.UnixMicro())
	return err
}

type writesKey struct{}

// WatchWrites returns a context, and a function that reports whether anything may have been committed under it.
func WatchWrites(ctx context.Context) (_ context.Context, wrote func() bool) {
	flag := new(atomic.Bool)
	return context.WithValue(ctx, writesKey{}, flag), flag.Load
}

func noteWrite(ctx context.Context) {
	if flag, ok := ctx.Value(writesKey{}).(*atomic.Bool); ok {
		flag.Store(true)
	}
}

// Request returns the request that has a key, or nil.
func (s *Store) Request(ctx context.Context, k RequestKey) (*Request, error) {
	found, err := list(ctx, s.db, func(r *Request) []any { return []any{&r.Sum, &r.Status, &r.Answer, stamp{&r.UpdatedAt}} },
		`SELECT sum, status, answer, updated_at FROM requests WHERE token = $1 AND name = $2`, k.Token, k.Key)
	if len(found) == 0 {
		return nil, s.explain(err)
	}
	return &found[0], nil
}

// PruneRequests forgets the requests that were last touched before a time.
func (s *Store) PruneRequests(ctx context.Context, before time.Time) error {
	_, err := s.change(ctx, `DELETE FROM requests WHERE updated_at < $1`, before.UnixMicro())
	return err
}
