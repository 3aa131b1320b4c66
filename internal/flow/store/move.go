package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// A Copied says what became of one table.
type Copied struct {
	Table    string `json:"table"`
	Rows     int    `json:"rows"`
	Added    int    `json:"added"`            // the others were there already
	Fixed    int    `json:"mended,omitempty"` // texts with a NUL or bad UTF-8, which Postgres can't hold and gets as U+FFFD
	Checksum string `json:"checksum"`
}

// CopyTo copies all of an embedded store into one in Postgres, or else nothing. Rows that are there already must
// be the same. It keeps other writers out of the embedded store meanwhile, and leaves it as it is.
func (s *Store) CopyTo(ctx context.Context, to *Store) (copied []Copied, err error) {
	err = s.write(ctx, func(from *sql.Tx) error {
		if err := s.checkIdle(ctx); err != nil {
			return err
		}
		tables, err := tablesOf(ctx, from)
		if err != nil {
			return err
		}
		return to.natively(ctx, func(into pgx.Tx) error {
			for _, t := range tables {
				c, err := t.copy(ctx, from, into, s.explain)
				if err != nil {
					return err
				}
				copied = append(copied, c)
			}
			return nil
		})
	})
	return copied, err
}

func (s *Store) checkIdle(ctx context.Context) error {
	runs, err := s.Runs(ctx, Filter{Status: scheduler.Running})
	for _, run := range runs {
		if s.Claimed(ctx, run.ID) {
			return fault.New(fault.Conflict, "%s is being driven, and would go on in both stores", run.ID).
				Next("wait for it or stop its process, and stop any nbkeel serve or ui here")
		}
	}
	return err
}

// natively runs a transaction on Postgres's own driver, which has COPY.
func (s *Store) natively(ctx context.Context, work func(pgx.Tx) error) error {
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return s.explain(err)
	}
	defer conn.Close()
	return s.explain(conn.Raw(func(raw any) error { return pgx.BeginFunc(ctx, raw.(*stdlib.Conn).Conn(), work) }))
}

type table struct {
	name    string
	columns []column
}

type column struct {
	name, kind string
	inKey      bool
}

// tablesOf asks the database, so that no table can be forgotten. They come as they were made, each after those that it refers to.
func tablesOf(ctx context.Context, from *sql.Tx) ([]table, error) {
	tables, err := list(ctx, from, func(t *table) []any { return []any{&t.name} },
		`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> 'store_version' ORDER BY rowid`)
	for i := 0; i < len(tables) && err == nil; i++ {
		tables[i].columns, err = list(ctx, from, func(c *column) []any { return []any{&c.name, &c.kind, &c.inKey} },
			`SELECT name, type, pk > 0 FROM pragma_table_info($1) ORDER BY cid`, tables[i].name)
	}
	return tables, err
}

// names returns all the columns, and those of the key, for a query that calls the table by an alias.
func (t table) names(alias string) (all, key string) {
	var names, keys []string
	for _, c := range t.columns {
		name := pgx.Identifier{alias, c.name}.Sanitize()
		if names = append(names, name); c.inKey {
			keys = append(keys, name)
		}
	}
	return strings.Join(names, ", "), strings.Join(keys, ", ")
}

// copy streams the rows into a table of their own, from which Postgres adds those that it lacks.
func (t table) copy(ctx context.Context, from *sql.Tx, into pgx.Tx, explain func(error) error) (Copied, error) {
	name := pgx.Identifier{t.name}.Sanitize()
	if _, err := into.Exec(ctx, `CREATE TEMPORARY TABLE arriving (LIKE `+name+`)`); err != nil {
		return Copied{}, err
	}
	all, _ := t.names("t")
	rows, err := from.QueryContext(ctx, `SELECT `+all+` FROM `+name+` t`)
	if err != nil {
		return Copied{}, explain(err)
	}
	defer rows.Close()
	source, columns := &source{Rows: rows, columns: t.columns}, []string{}
	for _, c := range t.columns {
		columns = append(columns, c.name)
	}
	if _, err = into.CopyFrom(ctx, pgx.Identifier{"arriving"}, columns, source); rows.Err() != nil {
		return Copied{}, explain(rows.Err())
	} else if err != nil {
		return Copied{}, err
	}
	added, err := into.Exec(ctx, `INSERT INTO `+name+` SELECT * FROM arriving ON CONFLICT DO NOTHING`)
	if err == nil {
		err = t.verify(ctx, into, source.sent)
	}
	if err == nil {
		_, err = into.Exec(ctx, `DROP TABLE arriving`)
	}
	return Copied{t.name, source.sent.rows, int(added.RowsAffected()), source.mended, fmt.Sprintf("%016x", source.sent.sum)}, err
}

// verify reads back what Postgres now holds under the keys that were sent.
func (t table) verify(ctx context.Context, into pgx.Tx, sent checksum) error {
	held, heldKey := t.names("t")
	arrived, key := t.names("a")
	joined := fmt.Sprintf(` JOIN %s t ON (%s) = (%s)`, pgx.Identifier{t.name}.Sanitize(), heldKey, key)
	var other string
	err := into.QueryRow(ctx, fmt.Sprintf(`SELECT concat_ws(' ', %s) FROM arriving a LEFT%s WHERE (%s) IS DISTINCT FROM (%s) LIMIT 1`,
		key, joined, held, arrived)).Scan(&other)
	if err == nil {
		return fault.New(fault.Conflict, "Postgres has a row in %s that conflicts with %s, so nothing was copied", t.name, other).
			Next("if this store was moved before, one side has changed since; otherwise give it an empty database")
	} else if !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	rows, err := into.Query(ctx, `SELECT `+held+` FROM arriving a`+joined)
	if err != nil {
		return err
	}
	defer rows.Close()
	var found checksum
	for rows.Next() {
		values, err := rows.Values()
		if err != nil {
			return err
		}
		found.add(values)
	}
	if rows.Err() == nil && found != sent {
		return fault.New(fault.IO, "the table %s did not arrive as it was sent, so nothing was copied", t.name).
			Next("check that the database's encoding is UTF8")
	}
	return rows.Err()
}

// A checksum covers rows in any order.
type checksum struct {
	rows int
	sum  uint64
}

func (c *checksum) add(values []any) {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%#v", values)
	c.rows, c.sum = c.rows+1, c.sum+binary.BigEndian.Uint64(hash.Sum(nil))
}

// A source gives SQLite's rows as Postgres takes them.
type source struct {
	*sql.Rows
	columns []column
	sent    checksum
	mended  int
}

func (s *source) Values() ([]any, error) {
	values, places := make([]any, len(s.columns)), make([]any, len(s.columns))
	for i := range values {
		places[i] = &values[i]
	}
	if err := s.Scan(places...); err != nil {
		return nil, err
	}
	for i, value := range values {
		switch value := value.(type) {
		case int64:
			if s.columns[i].kind == "BOOLEAN" {
				values[i] = value != 0
			}
		case string:
			if plain := strings.ToValidUTF8(strings.ReplaceAll(value, "\x00", "\uFFFD"), "\uFFFD"); plain != value {
				values[i], s.mended = plain, s.mended+1
			}
		}
	}
	s.sent.add(values)
	return values, nil
}
