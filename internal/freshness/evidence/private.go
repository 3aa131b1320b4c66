package evidence

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/git"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

// Private implements freshness.Vault. What lies outside the workspace is private. So is, unless git
// tracks it, what is ignored, hidden or closed to other users. A listing is private if a name in it is.
func (v *Vault) Private(names []string) (private []string) {
	root := workspace.Resolve(v.Root)
	exposed := map[string][]string{} // the paths that each name tells of, from the root
	var all []string
	for _, name := range names {
		if paths := exposedBy(root, pathOf(workspace.Resolve(v.Dir), name), strings.HasPrefix(name, freshness.DirPrefix)); paths == nil {
			private = append(private, name)
		} else {
			exposed[name], all = paths, append(all, paths...)
		}
	}
	if len(all) == 0 {
		return private
	}
	kept := v.keptBack(root, all)
	for name, paths := range exposed {
		if slices.ContainsFunc(paths, func(path string) bool { return kept[path] }) {
			private = append(private, name)
		}
	}
	return private
}

// exposedBy lists what a path's name and token tell of: itself, a link on the way to it, and the names
// in it. It returns nil if that is not all inside the root.
func exposedBy(root, path string, isListing bool) []string {
	resolved := workspace.Resolve(path)
	named, errNamed := filepath.Rel(root, path)
	rel, err := filepath.Rel(root, resolved)
	if err != nil || errNamed != nil || !filepath.IsLocal(rel) || !filepath.IsLocal(named) {
		return nil
	}
	paths := []string{rel}
	if named != rel {
		for dir := filepath.Dir(named); workspace.Resolve(filepath.Join(root, dir)) != filepath.Join(root, dir); dir = filepath.Dir(dir) {
			named = dir // git looks no further than the first link
		}
		paths = append(paths, named)
	}
	if !isListing {
		return paths
	}
	for _, name := range listing(resolved) {
		paths = append(paths, filepath.Join(rel, name))
	}
	return paths
}

// keptBack returns those of the paths that do not go where the workspace goes. If git can't say, that is all.
func (v *Vault) keptBack(root string, paths []string) map[string]bool {
	ctx, client := context.Background(), git.For(root, v.Getenv)
	ignored, err := client.Ignored(ctx, paths)
	kept := map[string]bool{}
	for _, path := range paths {
		if err != nil || ignored[path] || isHidden(path) || isOwnerOnly(root, path) {
			kept[path] = true
		}
	}
	if len(kept) > 0 {
		for _, path := range client.Tracked(ctx, slices.Collect(maps.Keys(kept))) {
			delete(kept, path)
		}
	}
	return kept
}

func isHidden(path string) bool {
	return path != "." && strings.Contains("/"+filepath.ToSlash(path), "/.")
}

// isOwnerOnly reports whether a file, or a folder between the root and it, is closed to other users.
func isOwnerOnly(root, path string) bool {
	const othersRead fs.FileMode = 0o044
	for ; path != "." && runtime.GOOS != "windows"; path = filepath.Dir(path) {
		if info, err := os.Stat(filepath.Join(root, path)); err == nil && info.Mode()&othersRead == 0 {
			return true
		}
	}
	return false
}
