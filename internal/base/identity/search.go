package identity

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// searchLimit is how many entries of folders one search reads. It bounds the wait in a folder full of data.
const searchLimit = 10_000

// walk visits what is under a folder, the nearest first, down to a depth.
func walk(top string, depth int, visit func(path string, isDir bool)) {
	left := searchLimit
	for level := []string{top}; len(level) > 0 && depth > 0; depth-- {
		var next []string
		for _, dir := range level {
			f, err := os.Open(dir)
			if err != nil {
				continue
			}
			entries, _ := f.ReadDir(left)
			_ = f.Close()
			for _, entry := range entries {
				name := entry.Name()
				if strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "site-packages", "__pycache__"}, name) {
					continue
				}
				path := filepath.Join(dir, name)
				if entry.IsDir() {
					next = append(next, path)
				}
				if entry.IsDir() || entry.Type().IsRegular() {
					visit(path, entry.IsDir())
				}
			}
			if left -= len(entries); left <= 0 {
				return
			}
		}
		level = next
	}
}

// notebooksUnder lists the notebooks under some folders, each once.
func (g *registry) notebooksUnder(dirs ...string) (paths []string) {
	const depth = 8
	for _, dir := range dirs {
		if _, listed := g.listed[dir]; !listed {
			g.listed[dir] = nil
			walk(dir, depth, func(path string, isDir bool) {
				if !isDir && IsNotebook(path) {
					g.listed[dir] = append(g.listed[dir], path)
				}
			})
		}
		paths = append(paths, g.listed[dir]...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// IsNotebook reports whether a path has the name of a notebook.
func IsNotebook(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

// foldersNear lists where a folder that has left a path has most likely gone.
func foldersNear(path string) (dirs []string) {
	add := func(path string, isDir bool) {
		if isDir {
			dirs = append(dirs, path)
		}
	}
	walk(filepath.Dir(path), 3, add)
	walk(filepath.Dir(filepath.Dir(path)), 2, add)
	return dirs
}
