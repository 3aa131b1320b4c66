package evidence

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

const (
	largestTree = 500_000 // entries
	treeLife    = 90 * 24 * time.Hour
)

// A Tree is the signature of all the data below a folder, by its path from there with forward slashes.
// A stamp has only its hash, and nbkeel's home the rest.
type Tree struct {
	Dir     string
	Entries map[string]string    // nil if there are too many
	changed map[string]time.Time // of the files, by their whole path
	disk    Disk
}

func newTree(path string) (t Tree, pattern string) {
	t, pattern = Tree{Dir: path, Entries: map[string]string{}, changed: map[string]time.Time{}}, "*"
	if strings.HasSuffix(path, "*") {
		t.Dir, pattern = filepath.Dir(path), filepath.Base(path)
	}
	return t, pattern
}

func readTree(path string) Tree {
	t, pattern := newTree(path)
	workspace.WalkData(t.Dir, func(found string, _ fs.DirEntry, isDir bool) bool {
		rel, _ := filepath.Rel(t.Dir, found)
		first, _, _ := strings.Cut(filepath.ToSlash(rel), "/")
		if matches, err := filepath.Match(pattern, first); !matches && err == nil || len(t.Entries) > largestTree {
			return false
		}
		info, err := os.Stat(found)
		switch rel = filepath.ToSlash(rel); {
		case isDir:
			t.Entries[rel] = folder
		case err == nil && info.Mode().IsRegular():
			t.Entries[rel], t.changed[found] = sizeAndTime(info), changedAt(info)
		}
		return true
	}, workspace.Resolve(statedir.Root()))
	if len(t.Entries) > largestTree {
		t.Entries = nil
	}
	return t
}

func (t Tree) text() []byte {
	var text bytes.Buffer
	for _, path := range slices.Sorted(maps.Keys(t.Entries)) {
		text.WriteString(path + "\x00" + t.Entries[path] + "\x00")
	}
	return text.Bytes()
}

// Token hashes the tree.
func (t Tree) Token() string { return hashOf(t.text()) }

// ChangedSince lists the files that were written since a time. One that was hashed just before it is as it was.
func (t Tree) ChangedSince(since time.Time) (paths []string) {
	for path, at := range t.changed {
		if at.After(since) || at.After(since.Add(-tick)) && !t.disk.isKnown(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func hashOf(text []byte) string { return fmt.Sprintf("%.6x", sha256.Sum256(text)) }

// Store keeps the tree, and returns its token.
func (t Tree) Store() string {
	dir, err := statedir.Dir("trees")
	if err != nil || t.Entries == nil {
		return freshness.Unlisted
	}
	text := t.text()
	path := filepath.Join(dir, hashOf(text))
	if loadTree(hashOf(text)) == nil {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = packer.Write(text)
		_ = packer.Close()
		if statedir.Prune(dir, treeLife); atomicfile.Write(path, &packed) != nil {
			return freshness.Unlisted
		}
	}
	return hashOf(text)
}

// loadTree returns nil for a tree that this machine does not have whole.
func loadTree(token string) map[string]string {
	if !isToken([]byte(token)) {
		return nil
	}
	path := filepath.Join(statedir.Root(), "trees", token)
	packed, _ := os.ReadFile(path)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	text, err := io.ReadAll(unpacker)
	if err != nil || hashOf(text) != token {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // one that is in use is not pruned
	entries := map[string]string{}
	for fields := strings.Split(string(text), "\x00"); len(fields) > 1; fields = fields[2:] {
		entries[fields[0]] = fields[1]
	}
	return entries
}

func (w *World) tree(name string) Tree {
	path := pathOf(w.dir(), name)
	if _, known := w.trees[path]; !known {
		if w.trees == nil {
			w.trees = map[string]Tree{}
		}
		w.Basis.Expire()
		w.trees[path] = w.Disk().ReadTree(path)
	}
	return w.trees[path]
}

// TreeChanges implements freshness.Trees.
func (w *World) TreeChanges(name, token string) (changes []freshness.TreeChange, known bool) {
	then, now := loadTree(token), w.tree(name)
	if then == nil || now.Entries == nil {
		return nil, false
	}
	_, root, _ := strings.Cut(name, ":")
	note := func(rel, how string) {
		path := filepath.Join(now.Dir, filepath.FromSlash(rel))
		if database := w.Disk().DatabaseOf(path); database != "" && database != path {
			path, how = database, "has changed"
		}
		if fromNotebook, err := filepath.Rel(w.dir(), path); err == nil && !filepath.IsAbs(filepath.FromSlash(root)) {
			path = fromNotebook
		}
		changes = append(changes, freshness.TreeChange{Path: filepath.ToSlash(path), How: how, IsDir: then[rel] == folder || now.Entries[rel] == folder})
	}
	for rel, signature := range now.Entries {
		size, _, _ := strings.Cut(signature, " ")
		switch before, was := then[rel]; {
		case !was:
			note(rel, "has appeared")
		case before != signature && (strings.HasPrefix(name, freshness.TreePrefix) || !strings.HasPrefix(before, size+" ")):
			note(rel, "has changed")
		}
	}
	for rel := range then {
		if now.Entries[rel] == "" {
			note(rel, "is gone")
		}
	}
	slices.SortFunc(changes, func(a, b freshness.TreeChange) int { return strings.Compare(a.Path, b.Path) })
	return changes, true
}
