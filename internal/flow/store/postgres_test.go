//go:build cluster

package store_test

import (
	"crypto/rand"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow/devcluster"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

func TestClusterPostgres(t *testing.T) {
	dir, err := os.MkdirTemp("/tmp", "nbkeel-store") // where Postgres's own user can reach it
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	site, err := devcluster.Open(dir)
	check(t, err)
	t.Cleanup(site.Close)
	server, err := site.StartPostgres(t.Context())
	check(t, err)
	t.Cleanup(server.Crash)

	url := site.PostgresURL("postgres")
	admin := database(func() (*store.Store, error) { return store.OpenPostgres(t.Context(), url, 2) }).open(t)
	create := func(t *testing.T) database { // a schema is made much faster than a database
		schema := "test_" + strings.ToLower(rand.Text())
		exec(t, admin, `CREATE SCHEMA `+schema)
		return func() (*store.Store, error) { return store.OpenPostgres(t.Context(), url+"&search_path="+schema, 4) }
	}
	behave(t, create)
	t.Run("no lock leaks", func(t *testing.T) { noLockLeaks(t, create(t)) })
	t.Run("a copy is whole", func(t *testing.T) { copyIsWhole(t, filled(t), create(t).open(t)) })
	t.Run("a copy is all or nothing", func(t *testing.T) { copyIsAllOrNothing(t, filled(t), create(t).open(t)) })
	t.Run("a copy is read back", func(t *testing.T) {
		to := create(t).open(t)
		exec(t, to, `ALTER TABLE runs ALTER name TYPE CHAR(20)`) // which pads
		_, err := filled(t).CopyTo(t.Context(), to)
		fails(t, err, fault.IO, "runs did not arrive as it was sent")
	})
	t.Run("no message has the password", func(t *testing.T) {
		for _, url := range []string{strings.Replace(url, "nbkeel:", "nbkeel:hunter2", 1), strings.Replace(url, "nbkeel:", "nbkeel:hunter2%zz", 1)} {
			_, err := store.OpenPostgres(t.Context(), url, 1)
			if !fault.Is(err, fault.BadSettings) || strings.Contains(fault.From(err).Text(), "hunter2") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func noLockLeaks(t *testing.T, db database) {
	s, other := db.open(t), db.open(t)
	claim := func(run string) func() {
		t.Helper()
		release, err := s.Claim(t.Context(), run)
		if check(t, err); release == nil {
			t.Fatalf("%s is claimed", run)
		}
		return release
	}
	becomesFree := func(run string) { // Postgres ends a session some time after its connection
		t.Helper()
		for deadline := time.Now().Add(time.Minute); other.Claimed(t.Context(), run); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the lock of %s has leaked", run)
			}
		}
	}
	run := addRun(t, s, store.Head{}, scheduler.Running, scheduler.Entry{})
	first, _ := claim("run_first"), claim("run_second")
	if _, err := s.Claim(t.Context(), "run_\x00"); err == nil {
		t.Fatal("Postgres took a NUL")
	}
	if !other.Claimed(t.Context(), "run_first") {
		t.Error("a claim that failed took another with it")
	}
	check(t, s.Extend(t.Context(), run, 0, func([]scheduler.Entry) (store.Extension, error) { // which keeps a connection of the pool busy
		first()
		return store.Extension{}, nil
	}))
	becomesFree("run_first")

	exec(t, other, `SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory' AND objid = hashtextextended('run_second', `+
		`0)::bit(32)::bigint::oid`)
	if _, err := s.Claim(t.Context(), "run_third"); err == nil {
		t.Fatal("the connection was not ended")
	}
	if !other.Claimed(t.Context(), "run_second") {
		t.Error("a run that is still driven was not claimed again")
	}
	check(t, s.Close())
	becomesFree("run_second")
}

// filled is an embedded store with a row in each of the first version's tables.
func filled(t *testing.T) *store.Store {
	s := newSQLite(t).open(t)
	check(t, setBaseline(t.Context(), s, addRun(t, s, store.Head{Name: "é👩‍🔬"}, scheduler.Completed, scheduler.Entry{Log: strings.Repeat("\x00\t\\", 1e5)})))
	addRun(t, s, store.Head{}, scheduler.Running, scheduler.Entry{})
	check(t, s.AddToken(t.Context(), store.Token{ID: "tok_1", CanExecute: true}, "hash"))
	_, err := s.ClaimRequest(t.Context(), store.RequestKey{Token: "tok_1", Key: "k"}, "sum")
	check(t, err)
	return s
}

func copyIsWhole(t *testing.T, from, to *store.Store) {
	for _, s := range []*store.Store{from, to} {
		exec(t, s, `CREATE TABLE later (name TEXT PRIMARY KEY, content BYTEA, flag BOOLEAN)`)
	}
	exec(t, from, `INSERT INTO later VALUES ($1, $2, FALSE)`, "a\x00\xff", []byte{0, 255})
	for _, first := range []bool{true, false} {
		copied, err := from.CopyTo(t.Context(), to)
		check(t, err)
		for _, c := range copied {
			if rows := count(t, from, c.Table); c.Rows != rows || count(t, to, c.Table) != rows || first && c.Added != rows || !first && c.Added != 0 {
				t.Errorf("of %d rows: %+v", rows, c)
			}
		}
		if last := copied[len(copied)-1]; last.Table != "later" || last.Fixed != 1 {
			t.Errorf("the last table is %+v", last)
		}
	}
	content := func(s *store.Store) (all []any) {
		runs, err := s.Runs(t.Context(), store.Filter{})
		check(t, err)
		entries, err := s.Entries(t.Context(), runs[1].ID, 0)
		check(t, err)
		token, err := s.TokenOf(t.Context(), "hash")
		check(t, err)
		return []any{runs, entries, token}
	}
	if !reflect.DeepEqual(content(from), content(to)) {
		t.Error("the copy reads differently")
	}
}

func copyIsAllOrNothing(t *testing.T, from, to *store.Store) {
	refused := func(code fault.Code, saying string) {
		t.Helper()
		_, err := from.CopyTo(t.Context(), to)
		if fails(t, err, code, saying); count(t, to, "runs") != 0 {
			t.Error("a part was copied")
		}
	}
	runs, err := from.Runs(t.Context(), store.Filter{Status: scheduler.Running})
	check(t, err)
	release, err := from.Claim(t.Context(), runs[0].ID)
	check(t, err)
	refused(fault.Conflict, runs[0].ID+" is being driven")
	release()
	for id, hash := range map[string]string{"tok_1": "other", "tok_other": "hash"} {
		check(t, to.AddToken(t.Context(), store.Token{ID: id}, hash))
		refused(fault.Conflict, "in tokens that conflicts with tok_1")
		exec(t, to, `DELETE FROM tokens`)
	}
}
