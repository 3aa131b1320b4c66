package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsBookkeeping reports whether a name is one that git, Python, an editor or nbkeel keeps beside the user's files.
func IsBookkeeping(name string) bool {
	return strings.HasPrefix(name, ".nbkeel") || strings.HasPrefix(name, ".~") && strings.HasSuffix(name, ".ipynb") ||
		slices.Contains([]string{".git", "__pycache__", ".ipynb_checkpoints", ".virtual_documents",
			".jupyter_ystore.db", ".jupyter_ystore.db-journal", ".DS_Store"}, name)
}

// NeverData names the folders in which no cell's input is looked for.
var NeverData = []string{"node_modules", "site-packages", ".git", "__pycache__"}

// IsData reports whether a file or folder may be a cell's input: all but notebooks, bookkeeping and environments.
func IsData(path string, isDir bool) bool {
	name := filepath.Base(path)
	if !isDir {
		return !IsBookkeeping(name) && !strings.EqualFold(filepath.Ext(name), ".ipynb")
	}
	return !IsBookkeeping(name) && !slices.Contains(NeverData, name) && !exists(path, "pyvenv.cfg") && !exists(path, "conda-meta")
}

// WalkData calls visit for the data below a folder, and enters the folders for which that returns true.
// It follows links, except into the folders `skip` and into one that it has been through.
func WalkData(dir string, visit func(path string, entry fs.DirEntry, isDir bool) bool, skip ...string) {
	walkData(dir, Resolve(dir), visit, &skip)
}

func walkData(dir, resolved string, visit func(string, fs.DirEntry, bool) bool, skip *[]string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path, target, isDir := filepath.Join(dir, entry.Name()), filepath.Join(resolved, entry.Name()), entry.IsDir()
		isLink := entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0
		if isLink {
			info, err := os.Stat(path)
			target, isDir = Resolve(path), err == nil && info.IsDir()
		}
		if isDir && slices.Contains(*skip, target) || !IsData(path, isDir) || !visit(path, entry, isDir) || !isDir {
			continue
		}
		if isLink {
			if Contains(target, resolved) {
				continue
			}
			*skip = append(*skip, target)
		}
		walkData(path, target, visit, skip)
	}
}
