package store_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

// A database is a new one. Each call opens it again, as another process would.
type database func() (*store.Store, error)

// behaviours is what must hold of both kinds of database.
var behaviours = map[string]func(*testing.T, database){
	"writers to one journal take turns": writersTakeTurns, "many open it first at once": manyOpenAtOnce, "a run has one claim": oneClaim,
	"a newer version is refused": newerIsRefused, "odd text comes back": oddText, "pruning keeps what is needed": pruningKeeps,
	"pruners share the work": prunersShare, "a key is released only by its holder": keysAreReleased,
}

func behave(t *testing.T, create func(*testing.T) database) {
	for name, test := range behaviours {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	behave(t, newSQLite)
}

func newSQLite(t *testing.T) database {
	folder := t.TempDir()
	return func() (*store.Store, error) { return store.OpenSQLite(t.Context(), folder) }
}

func (d database) open(t *testing.T) *store.Store {
	t.Helper()
	s, err := d()
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, code fault.Code, saying string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), saying) {
		t.Errorf("got %v, want the fault %s with %q", err, code, saying)
	}
}

func together(t *testing.T, n int, do func(i int) error) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			if err := do(i); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

func exec(t *testing.T, s *store.Store, statement string, args ...any) {
	t.Helper()
	_, err := s.DB().Exec(statement, args...)
	check(t, err)
}

func count(t *testing.T, s *store.Store, table string) (rows int) {
	t.Helper()
	check(t, s.DB().QueryRow(`SELECT COUNT(*) FROM `+table).Scan(&rows))
	return rows
}

// addRun stores a run with one entry, and a gate if it is paused.
func addRun(t *testing.T, s *store.Store, head store.Head, status scheduler.Status, e scheduler.Entry) string {
	t.Helper()
	run, err := s.AddRun(t.Context(), head, store.Setup{})
	check(t, err)
	x := store.Extension{Entries: []scheduler.Entry{e}, Status: status, Usage: flow.Usage{Tokens: 7, Cost: 0.1 + 0.2, Unpriced: true}}
	if status == scheduler.Paused {
		x.Gates = 1
	}
	check(t, s.Extend(t.Context(), run.ID, 0, func([]scheduler.Entry) (store.Extension, error) { return x, nil }))
	return run.ID
}

func writersTakeTurns(t *testing.T, d database) {
	const writers, each = 6, 10
	stores := []*store.Store{d.open(t), d.open(t)}
	run := addRun(t, stores[0], store.Head{}, scheduler.Running, scheduler.Entry{})
	together(t, writers, func(i int) (err error) {
		for seen, turn := 0, 0; turn < each && err == nil; turn++ {
			err = stores[i%2].Extend(t.Context(), run, seen, func(unseen []scheduler.Entry) (store.Extension, error) {
				seen += len(unseen) + 1
				return store.Extension{Entries: []scheduler.Entry{{Attempt: seen - 1}}, Status: scheduler.Running}, nil
			})
		}
		return err
	})
	entries, err := stores[1].Entries(t.Context(), run, 0)
	if check(t, err); len(entries) != 1+writers*each {
		t.Errorf("the journal has %d entries", len(entries))
	}
	for i, e := range entries {
		if e.Attempt != i {
			t.Fatalf("the writer of entry %d had seen %d before it", i, e.Attempt)
		}
	}
}

func manyOpenAtOnce(t *testing.T, d database) {
	together(t, 6, func(i int) error {
		s, err := d()
		if err != nil {
			return err
		}
		defer s.Close()
		return s.AddToken(t.Context(), store.NewToken(), fmt.Sprint(i))
	})
	if s := d.open(t); count(t, s, "tokens") != 6 || count(t, s, "store_version") != 1 {
		t.Errorf("there are %d tokens and %d versions", count(t, s, "tokens"), count(t, s, "store_version"))
	}
}

func oneClaim(t *testing.T, d database) {
	a, b := d.open(t), d.open(t)
	claim := func(s *store.Store, run string, want bool) func() {
		t.Helper()
		release, err := s.Claim(t.Context(), run)
		if check(t, err); release != nil != want {
			t.Fatalf("the claim of %s gave %v", run, !want)
		}
		return release
	}
	release := claim(a, "run_1", true)
	claim(a, "run_1", false)
	claim(b, "run_1", false)
	defer claim(b, "run_2", true)()
	if !a.Claimed(t.Context(), "run_1") || !b.Claimed(t.Context(), "run_1") {
		t.Error("a claim is not seen")
	}
	if release(); b.Claimed(t.Context(), "run_1") {
		t.Error("a claim outlasts its release")
	}
	claim(b, "run_1", true)()
}

func newerIsRefused(t *testing.T, d database) {
	exec(t, d.open(t), `UPDATE store_version SET version = 999`)
	for range 2 { // and is left as it was
		_, err := d()
		fails(t, err, fault.Refused, "has version 999")
	}
}

func oddText(t *testing.T, d database) {
	s := d.open(t)
	for _, text := range []string{"a\x00b", "'; DROP TABLE runs; --", "\u2028\ufeff\U0010ffff👩‍🔬e\u0301", `\u0000 \`} {
		entries, err := s.Entries(t.Context(), addRun(t, s, store.Head{}, scheduler.Running, scheduler.Entry{Log: text, Output: flow.Encode(text)}), 0)
		if check(t, err); entries[0].Log != text || flow.Value(entries[0].Output) != text {
			t.Errorf("%q came back as %+v", text, entries[0])
		}
		f, err := s.AddFlow(t.Context(), store.Flow{Name: text})
		if strings.Contains(text, "\x00") && err != nil { // Postgres has no place for one outside JSON
			fails(t, err, fault.Usage, "NUL")
			continue
		}
		check(t, err)
		f, err = s.Flow(t.Context(), "", f.ID)
		if check(t, err); f.Name != text {
			t.Errorf("the name %q came back as %q", text, f.Name)
		}
	}
}

func setBaseline(ctx context.Context, s *store.Store, run string) error {
	f, err := s.AddFlow(ctx, store.Flow{})
	if err == nil {
		_, err = s.ChangeFlow(ctx, "", f.ID, func(f *store.Flow) error { f.Baseline = run; return nil })
	}
	return err
}

func pruningKeeps(t *testing.T, d database) {
	s, ctx := d.open(t), t.Context()
	add := func(status scheduler.Status, replayOf string) string {
		return addRun(t, s, store.Head{ReplayOf: replayOf}, status, scheduler.Entry{})
	}
	done := func() string { return add(scheduler.Completed, "") }
	kept, gone := []string{done(), done(), done(), done()}, []string{done(), done(), add(scheduler.RunFailed, "")}
	check(t, setBaseline(ctx, s, kept[0]))
	kept, gone = append(kept, add(scheduler.Paused, kept[1]), add(scheduler.Running, kept[2])), append(gone, add(scheduler.RunFailed, gone[0]))
	exec(t, s, `UPDATE runs SET updated_at = 1`)
	kept = append(kept, add(scheduler.RunFailed, kept[3]), add(scheduler.Completed, gone[1]))

	for _, step := range []func(context.Context, time.Time) (int, error){s.Expired, s.Prune} {
		n, err := step(ctx, time.Now().Add(-time.Hour))
		if check(t, err); n != len(gone) {
			t.Errorf("%d runs are expired, want %d", n, len(gone))
		}
	}
	runs, err := s.Runs(ctx, store.Filter{})
	check(t, err)
	if len(runs) != len(kept) || slices.ContainsFunc(runs, func(r store.Run) bool { return !slices.Contains(kept, r.ID) }) {
		t.Errorf("left are %+v, want %v", runs, kept)
	}
	if count(t, s, "journal") != len(kept) || count(t, s, "setups") != len(kept) {
		t.Error("journals or setups outlast their runs")
	}
	fails(t, setBaseline(ctx, s, gone[0]), fault.NotFound, "has been removed")
	counts, err := s.CountRuns(ctx)
	check(t, err)
	if c := counts; c[0].Runs != 1 || c[0].Oldest.UnixMicro() != 1 || c[1].Gates != 1 || c[2].Runs != 5 || c[3].Runs != 1 {
		t.Errorf("the census is %+v", c)
	}
}

func prunersShare(t *testing.T, d database) {
	const runs = 3*store.PruneBatch + 50
	stores, removed := []*store.Store{d.open(t), d.open(t)}, [2]int{}
	exec(t, stores[0], fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO runs (id, flow, name, workspace, replay_of, created_at, created_by, updated_at, status, gates, tokens, cost, unpriced, seq)
		SELECT 'run_' || i, '', '', '', '', 1, '', 1, 'completed', 0, 0, 0, FALSE, 0 FROM n`, runs))
	together(t, 2, func(i int) (err error) {
		removed[i], err = stores[i].Prune(t.Context(), time.Now())
		return err
	})
	if left := count(t, stores[0], "runs"); removed[0]+removed[1] != runs || left != 0 {
		t.Errorf("they removed %v, and left %d", removed, left)
	}
}

func keysAreReleased(t *testing.T, d database) {
	s, key := d.open(t), store.RequestKey{Token: "t", Key: "k"}
	for _, step := range []struct {
		ended time.Duration
		free  bool
	}{{0, true}, {-time.Hour, false}, {time.Hour, true}} {
		check(t, s.ReleaseRequest(t.Context(), key, time.Now().Add(step.ended)))
		if claimed, err := s.ClaimRequest(t.Context(), key, "sum"); claimed != step.free || err != nil {
			t.Errorf("after the release of a request that ended %v from now, the claim gave %v, %v", step.ended, claimed, err)
		}
	}
}

func TestADamagedFileIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	folder, junk := t.TempDir(), strings.Repeat("not a database ", 500)
	path := filepath.Join(folder, "store.db")
	check(t, os.WriteFile(path, []byte(junk), 0o600))
	_, err := store.OpenSQLite(t.Context(), folder)
	fails(t, err, fault.IO, path+" is damaged")
	if text, _ := os.ReadFile(path); string(text) != junk {
		t.Error("the file was changed")
	}
}
