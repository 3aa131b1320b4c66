//go:build unix

package engine

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"modernc.org/sqlite"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

const loopsAndGates = `{"name": "f", "cells": [
  {"id": "first", "type": "prompt", "config": {"prompt": "go"}},
  {"id": "each", "type": "loop", "depends_on": ["first"], "config": {"over": "[1, 2]", "max_parallel": 2, "cells": [
    {"id": "work", "type": "prompt", "config": {"prompt": "{{ .cells.first }} {{ .item }}"}},
    {"id": "fine", "type": "checkpoint", "depends_on": ["work"]}]}},
  {"id": "again", "type": "loop", "depends_on": ["each"], "config": {"until": ".cells.more | length > 1", "cells": [
    {"id": "more", "type": "prompt", "config": {"prompt": "{{ .item // \"\" }}+"}}]}},
  {"id": "last", "type": "checkpoint", "depends_on": ["again"]},
  {"id": "answer", "type": "result", "depends_on": ["last"], "config": {"text": "{{ .cells.each }} {{ .cells.last }}"}}]}`

// The test's own binary is the process that is killed. A trigger in its store counts the entries that it writes.
func TestMain(m *testing.M) {
	fuse, _ := strconv.ParseInt(os.Getenv("KILL_AT"), 10, 64)
	var steps atomic.Int64
	step := func() {
		if steps.Add(1) == fuse {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	sqlite.MustRegisterScalarFunction("step", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		step()
		return nil, nil
	})
	if fuse == 0 {
		os.Exit(m.Run())
	}
	if _, err := seeThrough(os.Args[1], step); err != nil {
		panic(err)
	}
}

// seeThrough takes the folder's one run to its end, and approves each gate. Each task leaves a line in a file.
func seeThrough(folder string, step func()) (j *Journal, err error) {
	ctx := context.Background()
	s, err := store.OpenSQLite(ctx, folder)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	effects, _ := os.OpenFile(filepath.Join(folder, "effects"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	defer effects.Close()
	perform := func(_ context.Context, task flow.Task) (flow.Outcome, error) {
		var config struct{ Prompt json.RawMessage }
		_, _ = fmt.Fprintln(effects, task.Path)
		step() // just after the write that started it
		err := json.Unmarshal(task.Config, &config)
		return flow.Outcome{Output: config.Prompt, Usage: flow.Usage{Tokens: 1}}, err
	}
	runs, err := s.Runs(ctx, store.Filter{})
	for err == nil {
		if err = Drive(ctx, s, runs[0].ID, func(*Journal) Executor { return perform }); err == nil {
			j, err = Read(ctx, s, runs[0].Head)
		}
		if err != nil || j.Status() != scheduler.Paused {
			break
		}
		err = j.Record(ctx, func() ([]scheduler.Entry, error) {
			answer, err := j.Answer(scheduler.Entry{Path: j.Gates()[0].Cell, Action: scheduler.Approve})
			return []scheduler.Entry{answer}, err
		})
		step() // and the one that answered a gate
	}
	return j, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestKilledAtEveryWrite(t *testing.T) {
	seed := t.TempDir()
	s := must(store.OpenSQLite(t.Context(), seed))
	run := must(s.AddRun(t.Context(), store.Head{}, store.Setup{Definition: []byte(loopsAndGates), Start: scheduler.Start{LoopTurns: 9, OutputMiB: 1}}))
	db := must(sql.Open("sqlite", filepath.Join(seed, "store.db")))
	must(db.Exec(`CREATE TRIGGER fuse AFTER INSERT ON journal BEGIN SELECT step(); END`))
	must(0, db.Close())
	must(0, s.Close())

	fuse, killed := 1, true
	for ; killed; fuse++ {
		folder := t.TempDir()
		must(0, os.CopyFS(folder, os.DirFS(seed)))
		victim := exec.Command(must(os.Executable()), folder)
		victim.Env = append(os.Environ(), fmt.Sprint("KILL_AT=", fuse))
		output, err := victim.CombinedOutput()
		if killed = victim.ProcessState.Sys().(syscall.WaitStatus).Signaled(); !killed && err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		s := must(store.OpenSQLite(t.Context(), folder))
		entries := must(s.Entries(t.Context(), run.ID, 0))
		must(0, s.Close())
		_ = os.Remove(filepath.Join(folder, "effects"))

		report := must(seeThrough(folder, func() {})).Report()
		got := []any{report.Status, string(report.Cells[len(report.Cells)-1].Output), report.TotalTokens}
		if diff := cmp.Diff([]any{scheduler.Completed, `"[\"go 1\",\"go 2\"] [\"+\",\"++\"]"`, 5}, got); diff != "" {
			t.Fatalf("killed at step %d: %s", fuse, diff)
		}
		afterwards := strings.Fields(string(must(os.ReadFile(filepath.Join(folder, "effects")))))
		for _, e := range entries {
			if e.Kind == scheduler.Done && slices.Contains(afterwards, e.Path) {
				t.Errorf("killed at step %d: %s had ended, and ran again", fuse, e.Path)
			}
		}
	}
	if fuse < 30 {
		t.Errorf("the run had only %d steps", fuse)
	}
}
