package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/loopback"
)

// OpenPostgres opens a store that several machines can share, and makes or upgrades its tables if need be.
func OpenPostgres(ctx context.Context, url string, connections int) (*Store, error) {
	s, err := connectPostgres(url, connections)
	if err != nil {
		return nil, err
	}
	if err := s.migrate(ctx); err != nil {
		_ = s.db.Close()
		return nil, err
	}
	return s, nil
}

func connectPostgres(url string, connections int) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // whose text may quote a password
		return nil, fault.New(fault.BadSettings, "the address of Postgres can't be read").
			Next("write it as postgres://USER@HOST:5432/DATABASE, and check the files that it names")
	}
	if !strings.Contains(url, "sslmode") && os.Getenv("PGSSLMODE") == "" {
		requireTLS(&config.Config)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "nbkeel")
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(connections + 1) // one may hold the claims
	db.SetMaxIdleConns(connections + 1)
	db.SetConnMaxIdleTime(5 * time.Minute)
	name := fmt.Sprintf("Postgres at %s:%d/%s", config.Host, config.Port, config.Database)
	return &Store{db: db, writer: db, name: name, dialect: &postgres{claims{db: db, held: map[string]bool{}}, name}}, nil
}

// requireTLS keeps the driver from falling back to no encryption for another machine, as it does by default.
func requireTLS(config *pgconn.Config) {
	config.Fallbacks = slices.DeleteFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool {
		network, _ := pgconn.NetworkAddress(f.Host, f.Port)
		return f.TLSConfig == nil && network == "tcp" && !loopback.Is(f.Host)
	})
}

type postgres struct {
	claims
	name string
}

func (*postgres) forUpdate() string    { return " FOR UPDATE" }
func (*postgres) unlessLocked() string { return " FOR UPDATE SKIP LOCKED" }

func (*postgres) beforeMigration() []string {
	return []string{`SELECT pg_advisory_xact_lock(hashtextextended('nbkeel ' || current_schema(), 0))`}
}

func (p *postgres) explain(err error) error {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	is := func(classes ...string) bool {
		for _, class := range classes {
			if answered && strings.HasPrefix(refusal.Code, class) {
				return true
			}
		}
		return false
	}
	switch {
	case is("22021"):
		return fault.New(fault.Usage, "a name has a NUL in it, or is not UTF-8").Next("use plain text")
	case is("28", "3D", "3F", "42501"):
		return fault.New(fault.BadSettings, "%s refuses: %s", p.name, refusal.Message).Next("check cluster.postgres, and that its user owns the database")
	case strings.Contains(lastLine(err.Error()), "server refused TLS"):
		return fault.New(fault.BadSettings, "%s offers no TLS, so its password and the runs would travel unencrypted", p.name).
			Next("turn on ssl there, or add sslmode=disable to the address if the network is private")
	case !answered || is("08", "25", "40", "53", "57"):
		return fault.New(fault.Unavailable, "%s can't be reached: %s", p.name, lastLine(err.Error())).Next("check that it is up, and try again")
	}
	return fault.New(fault.IO, "%s: %v", p.name, err).Next("see its log")
}

// lastLine is the cause, where the driver has listed each way that it tried to connect.
func lastLine(text string) string {
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}
