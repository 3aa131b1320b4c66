package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync"
	"time"
)

// claimTimeout bounds a statement on the claims' connection, which is given up after that.
const claimTimeout = 30 * time.Second

// claims holds the runs that this process drives, as advisory locks on one connection. Those last as long as
// the connection does, so it never goes back to the pool.
type claims struct {
	db *sql.DB

	mu      sync.Mutex
	session *sql.Conn
	held    map[string]bool // false while a run's lock is lost with the last connection
}

func (c *claims) claim(ctx context.Context, run string) (release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, held := c.held[run]; held {
		return nil, nil
	}
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	taken, err := c.lock(ctx, run)
	if err != nil {
		c.repair(ctx)
	}
	if !taken {
		return nil, err
	}
	c.held[run] = true
	return sync.OnceFunc(func() { c.release(context.WithoutCancel(ctx), run) }), nil
}

func (c *claims) release(ctx context.Context, run string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	locked := c.held[run]
	if delete(c.held, run); !locked {
		return
	}
	if _, err := c.ask(ctx, `SELECT pg_advisory_unlock(hashtextextended($1, 0))`, run); err != nil {
		c.repair(ctx)
	}
}

func (c *claims) claimed(ctx context.Context, run string) bool {
	release, err := c.claim(ctx, run)
	if release != nil {
		release()
	}
	return release == nil && err == nil
}

func (c *claims) lock(ctx context.Context, run string) (bool, error) {
	return c.ask(ctx, `SELECT pg_try_advisory_lock(hashtextextended($1, 0))`, run)
}

// ask ignores the end of ctx, as to cancel a query closes its connection, with the other runs' locks.
func (c *claims) ask(ctx context.Context, query string, arg any) (answer bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimTimeout)
	defer cancel()
	err = c.session.QueryRowContext(ctx, query, arg).Scan(&answer)
	return answer, err
}

// connect sees that there is a connection, and takes again the locks that were lost with the last one.
func (c *claims) connect(ctx context.Context) (err error) {
	if c.session == nil {
		if c.session, err = c.db.Conn(ctx); err != nil {
			return err
		}
	}
	for run, locked := range c.held {
		if locked {
			continue
		}
		if c.held[run], err = c.lock(ctx, run); err != nil {
			c.disconnect()
			return err
		}
	}
	return nil
}

// repair follows a statement that failed, and so may have left a lock. It frees all but those of the runs that
// are held. If it can't, it ends the connection, which frees them all, and takes those again on another.
func (c *claims) repair(ctx context.Context) {
	held := []string{}
	for run := range c.held {
		held = append(held, run)
	}
	freed, err := c.ask(ctx, `WITH locks AS MATERIALIZED (
			SELECT classid::bigint << 32 | objid::bigint AS key FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())
		SELECT COALESCE(bool_and(pg_advisory_unlock(key)), TRUE) FROM locks
		WHERE key NOT IN (SELECT hashtextextended(run, 0) FROM unnest($1::text[]) AS run)`, held)
	if err != nil || !freed {
		c.disconnect()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimTimeout)
		defer cancel()
		_ = c.connect(ctx) // the next claim tries again
	}
}

func (c *claims) disconnect() {
	if c.session != nil {
		_ = c.session.Raw(func(any) error { return driver.ErrBadConn }) // Close would keep it open, in the pool
	}
	c.session = nil
	for run := range c.held {
		c.held[run] = false
	}
}

// Close frees every lock. Closing the pool leaves out a connection that is in use.
func (c *claims) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disconnect()
	return nil
}
