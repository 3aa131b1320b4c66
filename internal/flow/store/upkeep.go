package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// Ping fails unless the store can be read.
func (s *Store) Ping(ctx context.Context) error {
	return s.explain(s.db.QueryRowContext(ctx, `SELECT version FROM store_version`).Scan(new(int)))
}

// Pool describes the connections that writers wait for.
func (s *Store) Pool() sql.DBStats { return s.writer.Stats() }

// A Count sums up the runs that have one status.
type Count struct {
	Status scheduler.Status
	Runs   int
	Gates  int
	Oldest time.Time // the earliest of their last steps
}

// CountRuns counts the runs of all workspaces, for each status.
func (s *Store) CountRuns(ctx context.Context) ([]Count, error) {
	counts := []Count{{Status: scheduler.Running}, {Status: scheduler.Paused}, {Status: scheduler.Completed}, {Status: scheduler.RunFailed}}
	for i := range counts {
		c, gates := &counts[i], `0` // for the many that have ended, the index is then enough
		if c.Status == scheduler.Running || c.Status == scheduler.Paused {
			gates = `CAST(COALESCE(SUM(gates), 0) AS BIGINT)`
		}
		row := s.db.QueryRowContext(ctx, `SELECT COUNT(*), `+gates+`, MIN(updated_at) FROM runs WHERE status = $1`, string(c.Status))
		if err := row.Scan(&c.Runs, &c.Gates, stamp{&c.Oldest}); err != nil {
			return nil, s.explain(err)
		}
	}
	return counts, nil
}

// expired picks the runs that ended before $1 and that nothing needs. A replay that failed may yet be
// resumed, and so needs its original for as long as it is kept itself.
const expired = ` FROM runs WHERE status IN ('completed', 'failed') AND updated_at < $1
	AND id NOT IN (SELECT baseline FROM flows WHERE baseline <> '')
	AND id NOT IN (SELECT replay_of FROM runs WHERE replay_of <> '' AND (status IN ('running', 'paused') OR status = 'failed' AND updated_at >= $1))`

// pruneBatch keeps each transaction short, as in SQLite it holds up every run.
const pruneBatch = 100

// Expired counts the runs that Prune would remove.
func (s *Store) Expired(ctx context.Context, before time.Time) (runs int, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT COUNT(*)`+expired, before.UnixMicro()).Scan(&runs)
	return runs, s.explain(err)
}

// Prune removes the runs that ended before a time, but for baselines and the originals of unfinished
// replays. Several processes may be at it at once.
func (s *Store) Prune(ctx context.Context, before time.Time) (removed int, err error) {
	for {
		var ids []string
		var gone int64
		began := time.Now()
		err := s.write(ctx, func(tx *sql.Tx) (err error) {
			query := fmt.Sprint(`SELECT id`, expired, ` LIMIT `, pruneBatch, s.dialect.unlessLocked())
			if ids, err = list(ctx, tx, func(id *string) []any { return []any{id} }, query, before.UnixMicro()); len(ids) > 0 {
				gone, err = removeExpired(ctx, tx, before, ids)
			}
			return err
		})
		if err != nil {
			return removed, err
		}
		if removed += int(gone); len(ids) < pruneBatch {
			return removed, nil
		}
		select { // other processes get their turn
		case <-time.After(time.Since(began)):
		case <-ctx.Done():
		}
	}
}

// removeExpired asks again now that the rows are locked, as one may just have become a baseline.
func removeExpired(ctx context.Context, tx *sql.Tx, before time.Time, ids []string) (int64, error) {
	places, args := make([]string, len(ids)), []any{before.UnixMicro()}
	for i, id := range ids {
		places[i], args = fmt.Sprint("$", i+2), append(args, id)
	}
	result, err := tx.ExecContext(ctx, `DELETE`+expired+` AND id IN (`+strings.Join(places, ", ")+`)`, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
