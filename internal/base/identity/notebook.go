package identity

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/notebook"
)

// keptDepartures is how many of a notebook's earlier names are known.
const keptDepartures = 100

// Notebook returns the ID of the notebook at a path or, if there is no file, of the one that was last there.
// It is for reading state, and records nothing of a new notebook.
func Notebook(path string) ID {
	now, _, _ := statOf(path)
	key := cacheKey{statedir.Root(), path, now}
	if id, ok := settled.get(key); ok {
		return id
	}
	if r, ok := notebooks.at(path); ok && r.describes(now) {
		if r.Before == nil {
			settled.put(key, r.ID)
		}
		return r.ID
	}
	if _, indexed := notebooks.indexed(path); !indexed {
		if id, ok := unmatched.get(key); ok {
			return id
		}
	}
	r := withRegistry(func(g *registry) record { return g.notebook(path, false) })
	if r.Version == 0 && now != (stat{}) {
		unmatched.put(key, r.ID)
	}
	return r.ID
}

// KeepNotebook is Notebook for a caller that is about to store state.
func KeepNotebook(path string) ID {
	now, _, _ := statOf(path)
	if r, ok := notebooks.at(path); ok && r.describes(now) {
		return r.ID
	}
	return withRegistry(func(g *registry) ID { return g.notebook(path, true).ID })
}

// Saved says that nbkeel has replaced the file of a notebook, which had that ID before, with this content.
func Saved(id ID, path string, nb *notebook.Notebook) {
	content := sketchOf(nb)
	withRegistry(func(g *registry) record {
		f := g.file(path)
		r, _ := g.get(notebooks, id)
		if !f.exists {
			return r
		}
		if !IsNotebook(path) { // a script's file has less than its notebook
			content = f.content()
		}
		r.ID, r.lastSeen, r.Before = id, lastSeen{stat: f.stat, Content: content}, nil
		return g.settle(r, path)
	})
}

// Find returns where a notebook is now, after a search nearby if it has left its path. It is "" if there is no telling.
func Find(id ID) (path string) {
	if r, ok := notebooks.read(id); !ok {
		return ""
	} else if holds(r) {
		return r.Path
	}
	return withRegistry(func(g *registry) string { return g.seek(id) })
}

func (r record) describes(now stat) bool { return r.stat == now && r.Missing.IsZero() }

// notebook returns the record of the notebook at a path. One that is new is stored only with keep, and has no Version otherwise.
func (g *registry) notebook(path string, keep bool) record {
	f := g.file(path)
	if r, ok := notebooks.at(path); ok && f.exists && f.same(r.stat) {
		return g.accept(candidate{record: r, match: proven}, f)
	}
	g.workspace(RootOf(filepath.Dir(path)), false) // if that has moved, so have the paths of its notebooks
	var candidates []candidate
	for _, r := range g.all(notebooks) {
		if f.exists {
			candidates = append(candidates, g.compare(r, f))
		} else if g.pathOf(r) == path {
			return r
		}
	}
	id := g.unusedID(notebooks, path)
	if !f.exists {
		return record{ID: id}
	}
	hasState := slices.ContainsFunc(statePaths(notebookState, id), exists)
	for _, c := range bestFirst(candidates) {
		if (c.match == proven || !hasState || g.pathOf(c.record) == path) && !g.isElsewhere(c, f) {
			return g.accept(c, f)
		}
	}
	if !hasState {
		if earlier, _ := g.earlierNotebook(f); earlier != "" {
			id, hasState = earlier, true
		}
	}
	if g.displace(path, id); !keep && !hasState {
		return record{ID: id}
	}
	return g.settle(record{ID: id, lastSeen: f.lastSeen(lastSeen{})}, path)
}

// pathOf returns where a notebook should be, given where its workspace was last seen. It is "" if something else is there.
func (g *registry) pathOf(r record) string {
	if r.Displaced {
		return ""
	}
	if ws, ok := g.table(workspaces)[r.Workspace]; ok && ws.Displaced {
		return ""
	} else if ok {
		return filepath.Join(ws.Path, filepath.FromSlash(r.Name))
	}
	return r.Path
}

func (g *registry) accept(c candidate, f *file) record {
	r := c.record
	if r.describes(f.stat) && r.Path == f.path && !r.Displaced {
		if id, _ := notebooks.indexed(f.path); id == r.ID {
			return r
		}
	}
	r.Before, r.lastSeen = c.before(), f.lastSeen(r.lastSeen)
	return g.settle(r, f.path)
}

// settle stores a notebook's record, with this as its path.
func (g *registry) settle(r record, path string) record {
	root := RootOf(filepath.Dir(path))
	name, _ := inside(root, path)
	if to := (place{g.workspace(root, true).ID, name}); to != r.place || r.Displaced {
		g.displace(path, r.ID)
		if r.place != (place{}) {
			g.moveStamps(r, stampsFile(root, name))
			r.leave(r.place)
		}
		r.place = to
	}
	if r.Path != path {
		notebooks.unindex(r)
	}
	r.Path, r.Displaced, r.Missing = path, false, time.Time{}
	return g.put(notebooks, r)
}

func (r *record) leave(from place) {
	if !r.Displaced {
		r.Left = slices.Concat(r.Left[max(len(r.Left)-keptDepartures+1, 0):], []departure{{from, time.Now()}})
	}
}

// displace takes a path from whichever other notebook had it. That one keeps its state, for when it is found.
func (g *registry) displace(path string, by ID) {
	for _, r := range g.all(notebooks) {
		if r.ID != by && g.pathOf(r) == path {
			g.parkStamps(r)
			r.leave(r.place)
			r.Displaced = true
			notebooks.unindex(g.put(notebooks, r))
		}
	}
}

// seek returns where a notebook is now, or "".
func (g *registry) seek(id ID) string {
	r, _ := g.get(notebooks, id)
	ws := g.seekWorkspace(r.Workspace)
	if path := g.pathOf(r); path != "" && g.file(path).exists && g.notebook(path, false).ID == id {
		return path
	}
	if r, _ = g.get(notebooks, id); holds(r) { // the look at its old path has found it
		return r.Path
	}
	for _, path := range g.notebooksUnder(filepath.Dir(r.Path), ws.Path) {
		if f := g.file(path); !isKnown(f) && g.compare(r, f).match > possible && g.notebook(path, false).ID == id {
			return path
		}
	}
	return ""
}

// isKnown reports whether a file is for certain the one that a record has at its path.
func isKnown(f *file) bool {
	r, ok := notebooks.at(f.path)
	return ok && f.same(r.stat)
}
