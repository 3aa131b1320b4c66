package history

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

func newJournal(t *testing.T) *Log {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	return Of("/a.ipynb")
}

func add(t *testing.T, l *Log, action Action, cell, was string) {
	t.Helper()
	err := l.Add(Entry{Action: action, Changes: []Change{{Cell: cell, After: &Parts{Source: was + "+"}}}},
		map[string]Before{cell: {Cell: []byte(was), Stamp: []byte("stamp")}}, nil)
	if err != nil {
		t.Fatal(err)
	}
}

func TestSavesOfOneActionKeepTheFirstBeforeAndTheLastAfter(t *testing.T) {
	l, run := newJournal(t), NewAction("run", "ann")
	add(t, l, run, "a", "first")
	add(t, l, run, "b", "other")
	add(t, l, run, "a", "second")
	entries := l.Entries()
	if len(entries) != 1 || len(entries[0].Changes) != 2 {
		t.Fatalf("entries: %+v", entries)
	}
	change := entries[0].Changes[0]
	before, err := l.Before(change)
	if err != nil || string(before.Cell) != "first" || string(before.Stamp) != "stamp" || change.After.Source != "second+" {
		t.Errorf("got %q %q %+v, %v", before.Cell, before.Stamp, change.After, err)
	}
}

func TestARedoBringsBackWhatAnUndoTook(t *testing.T) {
	l, edit, undo, redo := newJournal(t), NewAction("edit", "ann"), NewAction("undo", "ann"), NewAction("redo", "ann")
	undo.Reverts, redo.Reverts = []string{edit.ID}, []string{undo.ID}
	add(t, l, edit, "a", "1")
	if add(t, l, undo, "a", "2"); !l.Entries()[0].Undone {
		t.Error("the edit is not undone")
	}
	if add(t, l, redo, "a", "1"); l.Entries()[0].Undone || !l.Entries()[1].Undone {
		t.Error("the redo did not take the undo back")
	}
}

func TestDamageCostsOnlyWhatWasDamaged(t *testing.T) {
	l := newJournal(t)
	add(t, l, NewAction("edit", "ann"), "a", "cut short")
	log, _ := os.ReadFile(l.path("log.jsonl"))
	if err := os.WriteFile(l.path("log.jsonl"), append(log, "\n{\"v\": 1, \"id"...), 0o600); err != nil {
		t.Fatal(err)
	}
	add(t, l, NewAction("edit", "ann"), "b", "whole")
	entries := l.Entries()
	if len(entries) != 2 {
		t.Fatalf("%d entries", len(entries))
	}
	if err := os.Truncate(l.path(entries[0].Changes[0].Body), 3); err != nil {
		t.Fatal(err)
	}
	if _, err := l.Before(entries[0].Changes[0]); err == nil {
		t.Error("a body that was cut short was read")
	}
	if before, err := l.Before(entries[1].Changes[0]); err != nil || string(before.Cell) != "whole" {
		t.Errorf("got %q, %v", before.Cell, err)
	}
}

func TestPruningKeepsTheNewestWithTheirBodies(t *testing.T) {
	l := newJournal(t)
	for range 10 {
		action := NewAction("eval", "ann")
		action.Text = strings.Repeat("x", maxLog/8)
		add(t, l, action, "a", "kept")
	}
	l.prune()
	entries := l.Entries()
	files, _ := os.ReadDir(l.path(""))
	if len(entries) == 0 || len(entries) >= 8 || len(files) != len(entries)+1 {
		t.Fatalf("%d entries in %d files", len(entries), len(files))
	}
	if _, err := l.Before(entries[0].Changes[0]); err != nil {
		t.Error(err)
	}
}

func TestUndoingATurnWithAnUndoInItAndRedoingIt(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	l := Of("a.ipynb")
	add := func(id, op string, reverts ...string) (undone string) {
		if err := l.Add(Entry{Action: Action{ID: id, Op: op, Reverts: reverts}}, nil, nil); err != nil {
			t.Fatal(err)
		}
		for _, e := range l.Entries() {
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
	for _, e := range Standing(l.Entries(), []string{"A", "U", "B", "C"}) {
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
	l := Of("/a.ipynb")
	f.Fuzz(func(t *testing.T, log string) {
		_ = os.RemoveAll(l.path(""))
		if err := errors.Join(os.MkdirAll(l.path(""), 0o700), os.WriteFile(l.path("log.jsonl"), []byte(log), 0o600)); err != nil {
			t.Fatal(err)
		}
		action := NewAction("edit", "ann")
		add(t, l, action, "a", "was")
		l.prune()
		entries := l.Entries()
		for _, e := range entries {
			Standing(entries, []string{e.ID})
			for _, c := range e.Changes {
				_, _ = l.Before(c.Inverse(nil))
			}
		}
		last := entries[len(entries)-1]
		if before, err := l.Before(last.Changes[0]); last.ID != action.ID || err != nil || string(before.Cell) != "was" {
			t.Errorf("got %+v, %q, %v", last, before.Cell, err)
		}
	})
}

func TestReadForLeavesOutOnlyWhatIsNotPicked(t *testing.T) {
	l, long, last := newJournal(t), NewAction("run", "ann"), NewAction("edit", "bob")
	add(t, l, long, "a", "first")
	for range 200 {
		add(t, l, NewAction("edit", "bob"), "b", "x")
	}
	add(t, l, long, "a", "second")
	add(t, l, last, "b", "y")
	read := func(id string) []*Entry {
		entries, _ := l.ReadFor(func(all []*Entry) ([]*Entry, error) { return Standing(all, []string{id}), nil })
		return entries
	}
	if entries := read(last.ID); len(entries) > 150 || entries[len(entries)-1].ID != last.ID {
		t.Errorf("got %d entries for the last edit", len(entries))
	}
	entries := read(long.ID)
	if before, err := l.Before(entries[0].Changes[0]); len(entries) != 202 || string(before.Cell) != "first" {
		t.Errorf("got %d entries and %q, %v for a run that began long ago", len(entries), before.Cell, err)
	}
}

func TestANoteIsNeverSeenHalfWritten(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	l, texts := Of("a.ipynb"), []string{strings.Repeat("long ", 5000), "short"}
	l.SetNote("n", []byte(texts[0]))
	var writers sync.WaitGroup
	for _, text := range texts {
		writers.Go(func() {
			for range 200 {
				l.SetNote("n", []byte(text))
				if got := string(l.Note("n")); !slices.Contains(texts, got) {
					t.Errorf("read %d bytes that nobody wrote", len(got))
					return
				}
			}
		})
	}
	writers.Wait()
}
