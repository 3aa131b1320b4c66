package identity

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/notebook"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newWorkspace also gives the test a home.
func newWorkspace(t testing.TB) string {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	root := filepath.Join(top, "work", "project")
	check(t, os.MkdirAll(filepath.Join(root, "sub"), 0o777))
	check(t, os.WriteFile(filepath.Join(root, "nbkeel.toml"), nil, 0o666))
	return root
}

// textOf makes a notebook whose cells have ids that are the same in all notebooks.
func textOf(sources ...string) []byte {
	var cells []any
	for i, source := range sources {
		cells = append(cells, map[string]any{"cell_type": "markdown", "id": fmt.Sprint("c", i), "source": source, "metadata": map[string]any{}})
	}
	text, _ := json.Marshal(map[string]any{"cells": cells, "metadata": map[string]any{}, "nbformat": 4, "nbformat_minor": 5})
	return text
}

// replace saves as most editors and git do, with a new inode.
func replace(t testing.TB, path string, text []byte) {
	check(t, os.WriteFile(path+".tmp", text, 0o666))
	check(t, os.Rename(path+".tmp", path))
}

// save saves as nbkeel does.
func save(t testing.TB, path string, text []byte) ID {
	id := Notebook(path)
	replace(t, path, text)
	nb, err := notebook.Parse(text)
	check(t, err)
	Saved(id, path, nb)
	return id
}

// A model has the truth about each notebook, by its path.
type model map[string]*truth

type truth struct {
	id      ID // "" until it is first used
	sources []string
}

// TestIDsFollowRandomRenamesCopiesAndEdits does a few things behind nbkeel's back, then looks at all notebooks in any order, and so on.
func TestIDsFollowRandomRenamesCopiesAndEdits(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playRandomly(t, rand.New(rand.NewPCG(seed, 1))) })
	}
}

func playRandomly(t *testing.T, random *rand.Rand) {
	root, all, used := newWorkspace(t), model{}, map[ID]bool{}
	workspace, trust := KeepWorkspace(root), TrustKey(root)
	line := func() string { return fmt.Sprint("x = ", random.Uint64()) }
	pick := func() string {
		return filepath.Join([]string{".", "sub"}[random.IntN(2)], string(rune('a'+random.IntN(4)))+".ipynb")
	}
	at := func(name string) string { return filepath.Join(root, name) }
	for round := range 12 {
		// A notebook that has been copied and has also lost its inode can't be told from the copy, so a round does only one of those to each.
		copied, rewritten := map[*truth]bool{}, map[*truth]bool{}
		for range 1 + random.IntN(4) {
			from, to := pick(), pick()
			source, target := all[from], all[to]
			switch step := random.IntN(5); {
			case source == nil:
				t.Log("create", from)
				all[from] = &truth{sources: []string{line(), line(), line(), line(), line()}}
				replace(t, at(from), textOf(all[from].sources...))
			case step == 0 && target == nil && !rewritten[source] && source.id != "":
				t.Log("copy", from, to)
				all[to], copied[source] = &truth{sources: slices.Clone(source.sources)}, true
				replace(t, at(to), textOf(source.sources...))
			case step == 1 && !copied[source] && !rewritten[source]:
				t.Log("rewrite", from)
				source.sources[random.IntN(5)], rewritten[source] = line(), true
				replace(t, at(from), textOf(source.sources...))
			case step == 2:
				t.Log("move the workspace")
				moved := filepath.Join(filepath.Dir(root), fmt.Sprint("moved", random.Uint32()))
				check(t, os.Rename(root, moved))
				root = moved
			case target == nil:
				t.Log("rename", from, to)
				check(t, os.Rename(at(from), at(to)))
				delete(all, from)
				all[to] = source
			case from != to:
				t.Log("swap", from, to)
				check(t, os.Rename(at(from), at("aside")))
				check(t, os.Rename(at(to), at(from)))
				check(t, os.Rename(at("aside"), at(to)))
				all[from], all[to] = target, source
			}
		}
		names := slices.Sorted(maps.Keys(all))
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for _, name := range names {
			t.Log("use", name)
			n, id := all[name], KeepNotebook(at(name))
			if n.id == "" && used[id] || n.id != "" && id != n.id {
				t.Fatalf("in round %d, %s has the ID %s, and had %q", round, name, id, n.id)
			}
			if n.id == "" { // work on a copy makes it another notebook
				n.sources = []string{n.sources[0], line(), line(), line(), line()}
				save(t, at(name), textOf(n.sources...))
			}
			n.id, used[id] = id, true
		}
		if Workspace(root) != workspace || TrustKey(root) != trust {
			t.Fatalf("in round %d, the workspace has lost its state", round)
		}
	}
}

func TestSimilarNotebooksSwapNamesAndAreSavedAnew(t *testing.T) {
	root := newWorkspace(t)
	a, b := filepath.Join(root, "a.ipynb"), filepath.Join(root, "b.ipynb")
	north, south := textOf("import x", "load()", "north"), textOf("import x", "load()", "south")
	replace(t, a, north)
	idA := KeepNotebook(a)
	replace(t, b, south)
	idB := KeepNotebook(b)
	replace(t, a, south)
	replace(t, b, north)
	if Notebook(a) != idB || Notebook(b) != idA {
		t.Error("the IDs have stayed with the names")
	}
}

func TestEachBranchsNotebookKeepsItsOwnID(t *testing.T) {
	path := filepath.Join(newWorkspace(t), "a.ipynb")
	first, second := textOf("a", "b", "c"), textOf("d", "e", "f")
	replace(t, path, first)
	idFirst := KeepNotebook(path)
	replace(t, path, second)
	idSecond := KeepNotebook(path)
	replace(t, path, first)
	if idFirst == idSecond || Notebook(path) != idFirst {
		t.Errorf("the IDs are %s, %s and %s", idFirst, idSecond, Notebook(path))
	}
}

func TestOriginalTakesItsIDBackFromACopyThatWasOnlyRead(t *testing.T) {
	root := newWorkspace(t)
	a, copied, far := filepath.Join(root, "a.ipynb"), filepath.Join(root, "b.ipynb"), filepath.Join(root, ".hidden", "a.ipynb")
	replace(t, a, textOf("a", "b"))
	id := KeepNotebook(a)
	replace(t, copied, textOf("a", "b"))
	check(t, os.Mkdir(filepath.Dir(far), 0o777))
	check(t, os.Rename(a, far))
	Notebook(copied)
	if Notebook(far) != id || Notebook(copied) == id {
		t.Error("the copy has kept the ID")
	}
}

func TestIDComesBackFromATemporaryCopyThatStoodInForIt(t *testing.T) {
	root := newWorkspace(t)
	path, temporary := filepath.Join(root, "a.ipynb"), filepath.Join(filepath.Dir(root), "unpacked")
	replace(t, path, textOf("a", "b"))
	id := KeepNotebook(path)
	check(t, os.Remove(path)) // as on another branch
	check(t, os.Mkdir(temporary, 0o777))
	replace(t, filepath.Join(temporary, "a.ipynb"), textOf("a", "b"))
	Notebook(filepath.Join(temporary, "a.ipynb"))
	check(t, os.RemoveAll(temporary))
	replace(t, path, textOf("a", "b"))
	if Notebook(path) != id {
		t.Error("the ID has gone with the copy")
	}
}

func TestForgetGoneWaitsAndLooksFirst(t *testing.T) {
	const grace = 100 * time.Hour
	root, began := newWorkspace(t), time.Now()
	at := func(name string) string { return filepath.Join(root, name+".ipynb") }
	journals := map[string]string{}
	for _, name := range []string{"stays", "deleted", "renamed", "returns", "unmounted"} {
		replace(t, at(name), textOf(name))
		journals[name] = statePaths(notebookState, KeepNotebook(at(name)))[0]
		check(t, os.MkdirAll(journals[name], 0o700))
	}
	kept := func(after time.Duration, want string) {
		t.Helper()
		ForgetGone(began.Add(after), grace)
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(journals)), func(name string) bool { return !exists(journals[name]) })
		if got := strings.Join(names, " "); got != want {
			t.Errorf("after %s, the undo histories are of: %s", after, got)
		}
	}
	withRegistry(func(g *registry) record { // its folder is now the bare mount point, on another device
		r := g.notebook(at("unmounted"), true)
		r.Device++
		return g.put(notebooks, r)
	})
	for _, name := range []string{"deleted", "returns", "unmounted"} {
		check(t, os.Remove(at(name)))
	}
	kept(10*grace, "deleted renamed returns stays unmounted") // the time counts from when it is found to be missing
	check(t, os.Rename(at("renamed"), at("sub/new")))
	replace(t, at("returns"), textOf("returns"))
	KeepNotebook(at("returns"))
	check(t, os.Remove(at("returns")))
	kept(10*grace+grace/2, "deleted renamed returns stays unmounted")
	kept(11*grace+time.Hour, "renamed returns stays unmounted")
	kept(20*grace, "renamed stays unmounted")
}

func BenchmarkKnownNotebook(b *testing.B) {
	path := filepath.Join(newWorkspace(b), "a.ipynb")
	replace(b, path, textOf("a"))
	KeepNotebook(path)
	for b.Loop() {
		Notebook(path)
	}
}
