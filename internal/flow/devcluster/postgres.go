package devcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

const postgresInstall = "apt-get install postgresql, or: micromamba install -c conda-forge postgresql"

// PostgresURL is the address of a database, with the password. The one called postgres is there from the start.
func (s *Site) PostgresURL(database string) string {
	return fmt.Sprintf("postgres://nbkeel:%s@%s/%s?sslmode=disable", s.state.Password, localAddress(s.state.PostgresPort), database)
}

// StartPostgres returns once Postgres takes queries.
func (s *Site) StartPostgres(ctx context.Context) (*Process, error) {
	bin, err := findPostgres(s.path("postgres"))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(s.path("postgres")); err != nil {
		if err := s.initPostgres(ctx, bin); err != nil {
			return nil, err
		}
	}
	cmd := postgresCommand(bin, "postgres", "-D", s.path("postgres"), "-h", host, "-p", strconv.Itoa(s.state.PostgresPort), "-k", "", "-N", "400")
	if err := unprivileged(cmd, s.path("postgres")); err != nil {
		return nil, err
	}
	// These are its fast and its immediate shutdown. SIGKILL would leave its children and shared memory behind.
	p, err := s.start("postgres", cmd, signals{stop: syscall.SIGINT, crash: syscall.SIGQUIT})
	if err != nil {
		return nil, err
	}
	return p.await(ctx, func(ctx context.Context) bool {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		connection, err := pgconn.Connect(ctx, s.PostgresURL("postgres"))
		return err == nil && connection.Close(ctx) == nil
	})
}

// initPostgres makes the data under another name, so that a start which is cut short leaves nothing half made.
func (s *Site) initPostgres(ctx context.Context, bin string) error {
	data, password := s.path("postgres.new"), s.path("password")
	defer os.Remove(password)
	if err := errors.Join(os.RemoveAll(data), os.Mkdir(data, 0o700), os.WriteFile(password, []byte(s.state.Password), 0o600)); err != nil {
		return unusable(err)
	}
	cmd := postgresCommand(bin, "initdb", "-D", data, "-U", "nbkeel", "-A", "scram-sha-256", "--pwfile", password, "-E", "UTF8", "--no-locale", "--no-sync")
	if err := unprivileged(cmd, data, password); err != nil {
		return err
	}
	p, err := s.start("postgres", cmd, usualSignals)
	if err == nil {
		err = p.finish(ctx)
	}
	if err != nil {
		return err
	}
	return os.Rename(data, s.path("postgres"))
}

func postgresCommand(bin, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(bin, program), args...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC"}
	return cmd
}

// findPostgres returns the folder of its programs. Debian keeps them off PATH, in a folder for each version,
// of which that of the data is taken, or else the latest.
func findPostgres(data string) (string, error) {
	if program, err := exec.LookPath("initdb"); err == nil {
		program, err = filepath.EvalSymlinks(program)
		return filepath.Dir(program), err
	}
	version, _ := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	found, _ := filepath.Glob(filepath.Join("/usr/lib/postgresql", cmp.Or(strings.TrimSpace(string(version)), "[1-9][0-9]"), "bin", "initdb"))
	if len(found) == 0 {
		return "", fault.New(fault.NotFound, "Postgres is not installed: initdb is not on PATH").Next("run: %s", postgresInstall)
	}
	return filepath.Dir(slices.Max(found)), nil
}
