package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"time"
)

// A Token is what is known of a server's token. Its value is not kept, only a hash of it.
type Token struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Role       string    `json:"role"`
	Workspace  string    `json:"workspace"`
	CanExecute bool      `json:"can_execute"`
	CreatedAt  time.Time `json:"created_at"`
	CreatedBy  string    `json:"created_by"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	Revoked    bool      `json:"revoked,omitempty"`
}

const tokenColumns = `id, name, role, workspace, can_execute, created_at, created_by, expires_at, revoked`

func (t *Token) fields() []any {
	return []any{&t.ID, &t.Name, &t.Role, &t.Workspace, &t.CanExecute, stamp{&t.CreatedAt}, &t.CreatedBy, stamp{&t.ExpiresAt}, &t.Revoked}
}

// NewToken returns a token that has only its ID and its time.
func NewToken() Token { return Token{ID: newID("tok_"), CreatedAt: now()} }

// AddToken stores a token under the hash of its value.
func (s *Store) AddToken(ctx context.Context, t Token, hash string) error {
	expires := sql.NullInt64{Int64: t.ExpiresAt.UnixMicro(), Valid: !t.ExpiresAt.IsZero()}
	_, err := s.change(ctx, `INSERT INTO tokens (`+tokenColumns+`, hash) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, FALSE, $9)`,
		t.ID, t.Name, t.Role, t.Workspace, t.CanExecute, t.CreatedAt.UnixMicro(), t.CreatedBy, expires, hash)
	return err
}

// TokenOf returns the token whose value has this hash, or nil.
func (s *Store) TokenOf(ctx context.Context, hash string) (*Token, error) {
	found, err := list(ctx, s.db, (*Token).fields, `SELECT `+tokenColumns+` FROM tokens WHERE hash = $1`, hash)
	if len(found) == 0 {
		return nil, s.explain(err)
	}
	return &found[0], nil
}

// Tokens lists the tokens of a workspace, or of all for "", the oldest first.
func (s *Store) Tokens(ctx context.Context, workspace string) ([]Token, error) {
	tokens, err := list(ctx, s.db, (*Token).fields, `SELECT `+tokenColumns+` FROM tokens WHERE workspace = $1 OR $1 = '' ORDER BY created_at`, workspace)
	return tokens, s.explain(err)
}

// Workspaces lists those that have, or have had, a token.
func (s *Store) Workspaces(ctx context.Context) ([]string, error) {
	names, err := list(ctx, s.db, func(name *string) []any { return []any{name} }, `SELECT DISTINCT workspace FROM tokens ORDER BY workspace`)
	return names, s.explain(err)
}

// RevokeToken ends a token's use. It stays in the list, as the audit log names it.
func (s *Store) RevokeToken(ctx context.Context, id string) error {
	_, err := s.change(ctx, `UPDATE tokens SET revoked = TRUE WHERE id = $1`, id)
	return err
}

// The roles of tokens. Each may do all that the one before it may.
const (
	Viewer   = "viewer"
	Editor   = "editor"
	Operator = "operator"
	Admin    = "admin"
)

// HashToken returns what is stored of a token's value. It needs no salt and no slowness: a token is 130 random bits.
func HashToken(value string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(value))) }

// Active is the State of a token that works.
const Active = "active"

// State is Active, "revoked" or "expired".
func (t Token) State() string {
	switch {
	case t.Revoked:
		return "revoked"
	case !t.ExpiresAt.IsZero() && !time.Now().Before(t.ExpiresAt):
		return "expired"
	}
	return Active
}
