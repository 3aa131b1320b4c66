package identity

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"
)

// Renames tells what has become of the notebooks that were named in the past, as by a record of the audit log or a chat.
type Renames struct {
	root string
	from map[string][]rename // by the old path, the earliest first
}

type rename struct {
	time time.Time
	to   string
}

// gone follows the name of a notebook that is nowhere to be found, now that another has that name.
const gone = " (gone)"

// RenamesIn returns those of the notebooks under a folder. It searches for any that has left its path unseen.
func RenamesIn(root string) Renames {
	return withRegistry(func(g *registry) Renames {
		g.workspace(root, false)
		isHere := func(p place) (path string, ok bool) {
			ws := g.table(workspaces)[p.Workspace]
			path = filepath.Join(ws.Path, filepath.FromSlash(p.Name))
			_, ok = inside(root, path)
			return path, ok && !ws.Displaced
		}
		for _, r := range g.all(notebooks) {
			if _, ok := isHere(r.place); ok && !holds(r) {
				g.seek(r.ID)
			}
		}
		renames := Renames{root, map[string][]rename{}}
		for _, r := range g.all(notebooks) {
			for _, left := range r.Left {
				if path, ok := isHere(left.place); ok {
					renames.from[path] = append(renames.from[path], rename{left.Time, cmp.Or(g.pathOf(r), path+gone)})
					slices.SortFunc(renames.from[path], func(a, b rename) int { return a.time.Compare(b.time) })
				}
			}
		}
		return renames
	})
}

// Any reports whether any notebook has been renamed.
func (r Renames) Any() bool { return len(r.from) > 0 }

// Now returns the present name of the notebook that had a name at some time. Names start from the folder, with
// slashes, and are absolute outside it.
func (r Renames) Now(name string, then time.Time) string {
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(r.root, filepath.FromSlash(name))
	}
	renames := r.from[path]
	i := slices.IndexFunc(renames, func(n rename) bool { return then.Before(n.time.Truncate(time.Millisecond)) })
	if i < 0 && len(renames) > 0 && !exists(path) { // work that began before the rename has gone on under the old name
		i = len(renames) - 1
	}
	if i < 0 {
		return name
	}
	if rel, ok := inside(r.root, renames[i].to); ok {
		return rel
	}
	return renames[i].to
}

// EarlierWorkspaces returns the folders of the other workspaces that a notebook has been in, the latest first.
func EarlierWorkspaces(path string) []string {
	return withRegistry(func(g *registry) (roots []string) {
		r := g.notebook(path, false)
		for _, left := range slices.Backward(r.Left) {
			if ws := g.seekWorkspace(left.Workspace); ws.ID != r.Workspace && ws.Path != "" && !ws.Displaced && !slices.Contains(roots, ws.Path) {
				roots = append(roots, ws.Path)
			}
		}
		return roots
	})
}

// PathNow returns what has become of a path that was named at some time, and of the workspace that it was in.
// Unlike RenamesIn, it searches for no other notebook.
func PathNow(root, path string, then time.Time) (newRoot, newPath string) {
	paths := withRegistry(func(g *registry) [2]string {
		ws := g.workspace(root, false)
		g.seekWorkspace(ws.ID)
		if r, left := g.firstToLeave(workspaces, place{Name: root}, then); left {
			ws = g.seekWorkspace(r.ID)
		}
		name, ok := inside(root, path)
		if ws.Displaced {
			return [2]string{root + gone, path + gone}
		} else if !ok {
			return [2]string{ws.Path, path}
		}
		path = filepath.Join(ws.Path, filepath.FromSlash(name))
		if IsNotebook(path) {
			if r := g.notebook(path, false); r.Version != 0 && !holds(r) {
				g.seek(r.ID)
			}
			if r, left := g.firstToLeave(notebooks, place{ws.ID, name}, then); left {
				path = cmp.Or(g.seek(r.ID), path+gone)
			}
		}
		return [2]string{ws.Path, path}
	})
	return paths[0], paths[1]
}

// firstToLeave returns what had a place at some time, if it has left since.
func (g *registry) firstToLeave(t table, from place, after time.Time) (first record, ok bool) {
	var when time.Time
	for _, r := range g.table(t) {
		for _, left := range r.Left {
			if left.place == from && left.Time.After(after) && (!ok || left.Time.Before(when)) {
				first, when, ok = r, left.Time, true
			}
		}
	}
	return first, ok
}
