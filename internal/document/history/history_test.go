package history

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

func newJournal(t *testing.T) *Journal {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	return Of("/a.ipynb")
}

func add(t *testing.T, j *Journal, action Action, cell, was string) {
	t.Helper()
	err := j.Add(Entry{Action: action, Changes: []Change{{Cell: cell, After: &Parts{Source: was + "+"}}}}, map[string]Before{cell: {Cell: []byte(was), Stamp: []byte("stamp")}}, nil)
	if err != nil {
		t.Fatal(err)
	}
}

func TestSavesOfOneActionKeepTheFirstBeforeAndTheLastAfter(t *testing.T) {
	j, run := newJournal(t), NewAction("run", "ann")
	add(t, j, run, "a", "first")
	add(t, j, run, "b", "other")
	add(t, j, run, "a", "second")
	entries := j.Entries()
	if len(entries) != 1 || len(entries[0].Changes) != 2 {
		t.Fatalf("entries: %+v", entries)
	}
	change := entries[0].Changes[0]
	before, err := j.Before(change)
	if err != nil || string(before.Cell) != "first" || string(before.Stamp) != "stamp" || change.After.Source != "second+" {
		t.Errorf("got %q %q %+v, %v", before.Cell, before.Stamp, change.After, err)
	}
}

func TestARedoBringsBackWhatAnUndoTook(t *testing.T) {
	j, edit, undo, redo := newJournal(t), NewAction("edit", "ann"), NewAction("undo", "ann"), NewAction("redo", "ann")
	undo.Reverts, redo.Reverts = []string{edit.ID}, []string{undo.ID}
	add(t, j, edit, "a", "1")
	if add(t, j, undo, "a", "2"); !j.Entries()[0].Undone {
		t.Error("the edit is not undone")
	}
	if add(t, j, redo, "a", "1"); j.Entries()[0].Undone || !j.Entries()[1].Undone {
		t.Error("the redo did not take the undo back")
	}
}

func TestDamageCostsOnlyWhatWasDamaged(t *testing.T) {
	j := newJournal(t)
	add(t, j, NewAction("edit", "ann"), "a", "cut short")
	log, _ := os.ReadFile(j.path("log.jsonl"))
	if err := os.WriteFile(j.path("log.jsonl"), append(log, "\n{\"v\": 1, \"id"...), 0o600); err != nil {
		t.Fatal(err)
	}
	add(t, j, NewAction("edit", "ann"), "b", "whole")
	entries := j.Entries()
	if len(entries) != 2 {
		t.Fatalf("%d entries", len(entries))
	}
	if err := os.Truncate(j.path(entries[0].Changes[0].Body), 3); err != nil {
		t.Fatal(err)
	}
	if _, err := j.Before(entries[0].Changes[0]); err == nil {
		t.Error("a body that was cut short was read")
	}
	if before, err := j.Before(entries[1].Changes[0]); err != nil || string(before.Cell) != "whole" {
		t.Errorf("got %q, %v", before.Cell, err)
	}
}

func TestPruningKeepsTheNewestWithTheirBodies(t *testing.T) {
	j := newJournal(t)
	for range 10 {
		action := NewAction("eval", "ann")
		action.Text = strings.Repeat("x", maxLog/8)
		add(t, j, action, "a", "kept")
	}
	j.prune()
	entries := j.Entries()
	files, _ := os.ReadDir(j.path(""))
	if len(entries) == 0 || len(entries) >= 8 || len(files) != len(entries)+1 {
		t.Fatalf("%d entries in %d files", len(entries), len(files))
	}
	if _, err := j.Before(entries[0].Changes[0]); err != nil {
		t.Error(err)
	}
}

func TestUndoingATurnWithAnUndoInItAndRedoingIt(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	j := Of("a.ipynb")
	add := func(id, op string, reverts ...string) (undone string) {
		if err := j.Add(Entry{Action: Action{ID: id, Op: op, Reverts: reverts}}, nil, nil); err != nil {
			t.Fatal(err)
		}
		for _, e := range j.Entries() {
			if e.Undone {
				undone += e.ID
			}
		}
		return undone
	}
	add("Z", "edit")
	add("A", "edit")
	add("U", "undo", "A", "Z")
	add("B", "edit")
	add("C", "edit")
	add("P", "undo", "C")
	var picked []string
	for _, e := range Standing(j.Entries(), []string{"A", "U", "B", "C"}) {
		picked = append(picked, e.ID)
	}
	if undone := add("T", "undo", picked...); undone != "AUBC" {
		t.Errorf("after undoing %v, %s are undone", picked, undone)
	}
	if undone := add("R", "redo", "T"); undone != "ZACT" {
		t.Errorf("after the redo, %s are undone", undone)
	}
}

func FuzzDamageHidesNoLaterEntry(f *testing.F) {
	f.Add(`{"v":1,"id":"x","changes":[{"cell":"a","body":"../b","span":[0,9,4],"left":{"index":1}}],"metadata":{"w":"AA=="},"bytes":4}` + "\n" +
		`{"v":1,"id":"x","metadata":{}}` + "\n" + `{"v":1,"id":"y","reverts":["x","x"],"bytes":999999999}` + "\n" + `{"v":1,"id"`)
	f.Setenv("NBKEEL_HOME", f.TempDir())
	j := Of("/a.ipynb")
	f.Fuzz(func(t *testing.T, log string) {
		_ = os.RemoveAll(j.path(""))
		if err := errors.Join(os.MkdirAll(j.path(""), 0o700), os.WriteFile(j.path("log.jsonl"), []byte(log), 0o600)); err != nil {
			t.Fatal(err)
		}
		action := NewAction("edit", "ann")
		add(t, j, action, "a", "was")
		j.prune()
		entries := j.Entries()
		for _, e := range entries {
			Standing(entries, []string{e.ID})
			for _, c := range e.Changes {
				_, _ = j.Before(c.Inverse(nil))
			}
		}
		last := entries[len(entries)-1]
		if before, err := j.Before(last.Changes[0]); last.ID != action.ID || err != nil || string(before.Cell) != "was" {
			t.Errorf("got %+v, %q, %v", last, before.Cell, err)
		}
	})
}

func TestReadForLeavesOutOnlyWhatIsNotPicked(t *testing.T) {
	j, long, last := newJournal(t), NewAction("run", "ann"), NewAction("edit", "bob")
	add(t, j, long, "a", "first")
	for range 200 {
		add(t, j, NewAction("edit", "bob"), "b", "x")
	}
	add(t, j, long, "a", "second")
	add(t, j, last, "b", "y")
	read := func(id string) []*Entry {
		entries, _ := j.ReadFor(func(all []*Entry) ([]*Entry, error) { return Standing(all, []string{id}), nil })
		return entries
	}
	if entries := read(last.ID); len(entries) > 150 || entries[len(entries)-1].ID != last.ID {
		t.Errorf("got %d entries for the last edit", len(entries))
	}
	entries := read(long.ID)
	if before, err := j.Before(entries[0].Changes[0]); len(entries) != 202 || string(before.Cell) != "first" {
		t.Errorf("got %d entries and %q, %v for a run that began long ago", len(entries), before.Cell, err)
	}
}

func TestANoteIsNeverSeenHalfWritten(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	j, texts := Of("a.ipynb"), []string{strings.Repeat("long ", 5000), "short"}
	j.SetNote("n", []byte(texts[0]))
	var writers sync.WaitGroup
	for _, text := range texts {
		writers.Go(func() {
			for range 200 {
				j.SetNote("n", []byte(text))
				if got := string(j.Note("n")); !slices.Contains(texts, got) {
					t.Errorf("read %d bytes that nobody wrote", len(got))
					return
				}
			}
		})
	}
	writers.Wait()
}
