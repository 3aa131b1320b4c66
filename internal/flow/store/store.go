// Package store keeps flows, their runs, the runs' journals and a server's tokens in a database.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// A Store is an open database. Its queries keep to the SQL that SQLite and Postgres share.
type Store struct {
	db, writer *sql.DB
	name       string // for messages
	dialect    dialect
	news       news
	extending  extending
}

// A dialect is what differs between the two databases.
type dialect interface {
	forUpdate() string    // ends a SELECT that must keep other writers off its row
	unlessLocked() string // likewise, and leaves out the rows that others hold
	beforeMigration() []string
	explain(error) error
	claim(ctx context.Context, run string) (release func(), err error)
	claimed(ctx context.Context, run string) bool
}

// Claim makes this process the one driver of a run, until release or its death. It returns nil if another is.
func (s *Store) Claim(ctx context.Context, run string) (release func(), err error) {
	release, err = s.dialect.claim(ctx, run)
	return release, s.explain(err)
}

// Claimed reports whether a live process has claimed the run.
func (s *Store) Claimed(ctx context.Context, run string) bool { return s.dialect.claimed(ctx, run) }

// migrations holds the statements that lead from each version of the store to the next. A released one never changes.
var migrations = [][]string{{
	`CREATE TABLE flows (
		id TEXT PRIMARY KEY, workspace TEXT NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL, definition TEXT NOT NULL,
		file TEXT NOT NULL, rev BIGINT NOT NULL, created_at BIGINT NOT NULL, created_by TEXT NOT NULL, updated_at BIGINT NOT NULL,
		baseline TEXT NOT NULL, reviewed_by TEXT NOT NULL, review_note TEXT NOT NULL)`,
	`CREATE INDEX flows_by_time ON flows (workspace, updated_at)`,
	`CREATE UNIQUE INDEX flows_by_file ON flows (workspace, file) WHERE file <> ''`,
	`CREATE TABLE runs (
		id TEXT PRIMARY KEY, flow TEXT NOT NULL, workspace TEXT NOT NULL, name TEXT NOT NULL, replay_of TEXT NOT NULL,
		created_at BIGINT NOT NULL, created_by TEXT NOT NULL, updated_at BIGINT NOT NULL,
		status TEXT NOT NULL, gates BIGINT NOT NULL, tokens BIGINT NOT NULL, cost DOUBLE PRECISION NOT NULL, unpriced BOOLEAN NOT NULL, seq BIGINT NOT NULL)`,
	`CREATE INDEX runs_by_time ON runs (workspace, created_at)`,
	`CREATE INDEX runs_by_flow ON runs (flow, created_at)`,
	`CREATE INDEX runs_by_status ON runs (status, updated_at)`,
	// Apart from runs, whose rows are written again at every step.
	`CREATE TABLE setups (run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE, setup TEXT NOT NULL)`,
	`CREATE TABLE journal (run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, seq BIGINT NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (run, seq))`,
	`CREATE TABLE tokens (
		id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL, workspace TEXT NOT NULL, can_execute BOOLEAN NOT NULL,
		created_at BIGINT NOT NULL, created_by TEXT NOT NULL, expires_at BIGINT, revoked BOOLEAN NOT NULL)`,
	`CREATE TABLE requests (
		token TEXT NOT NULL, name TEXT NOT NULL, sum TEXT NOT NULL, status BIGINT NOT NULL, answer TEXT NOT NULL, updated_at BIGINT NOT NULL, ` +
		`PRIMARY KEY (token, name))`,
	`CREATE INDEX requests_by_time ON requests (updated_at)`,
}}

func (s *Store) migrate(ctx context.Context) error {
	var version int
	if s.db.QueryRowContext(ctx, `SELECT version FROM store_version`).Scan(&version) == nil && version == len(migrations) {
		return nil
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, statement := range append(s.dialect.beforeMigration(), `CREATE TABLE IF NOT EXISTS store_version (version BIGINT NOT NULL)`) {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		if err := tx.QueryRowContext(ctx, `SELECT COALESCE(MAX(version), 0) FROM store_version`).Scan(&version); err != nil {
			return err
		}
		if err := s.knows(version); err != nil {
			return err
		}
		var statements []string
		for _, step := range migrations[version:] {
			statements = append(statements, step...)
		}
		for _, statement := range append(statements, `DELETE FROM store_version`, fmt.Sprintf(`INSERT INTO store_version VALUES (%d)`, len(migrations))) {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) knows(version int) error {
	if version > len(migrations) {
		return fault.New(fault.Refused, "%s has version %d, and this nbkeel knows %d", s.name, version, len(migrations)).Next("upgrade nbkeel")
	}
	return nil
}

// Name says where the store is, with no credential.
func (s *Store) Name() string { return s.name }

// Close ends all use of the store.
func (s *Store) Close() (err error) {
	if claims, ok := s.dialect.(io.Closer); ok {
		err = claims.Close()
	}
	return errors.Join(err, s.writer.Close(), s.db.Close())
}

// write runs a transaction.
func (s *Store) write(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err = work(tx); err == nil {
		noteWrite(ctx) // a commit that fails may have been made all the same
		err = tx.Commit()
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return s.explain(err)
}

// change runs one statement, and returns how many rows it changed.
func (s *Store) change(ctx context.Context, statement string, args ...any) (rows int64, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, statement, args...)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	return rows, err
}

func (s *Store) explain(err error) error {
	if err == nil || fault.From(err).Code != fault.Internal {
		return err
	}
	return s.dialect.explain(err)
}

// A querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// list runs a query. fields returns the places for one row's columns.
func list[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// A stamp scans a time, which is stored as microseconds since 1970. NULL is the zero time.
type stamp struct{ into *time.Time }

func (s stamp) Scan(value any) error {
	if micros, ok := value.(int64); ok {
		*s.into = time.UnixMicro(micros).UTC()
	}
	return nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:12]) }
