package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

// Filters reports whether a file in the client's folder has a filter that may change what is committed.
// That is any but those that only store the file elsewhere or encrypt it.
func (c Client) Filters(ctx context.Context, name string) bool {
	if WorkTree(c.Dir) == "" {
		return false
	}
	out, _ := c.run(ctx, "", "check-attr", "-z", "filter", "--", name)
	fields := strings.Split(string(out), "\x00") // the path, the attribute and its value
	return len(fields) > 2 && !slices.Contains([]string{"unspecified", "unset", "set", "lfs", "annex", "git-crypt", "crypt"}, fields[2])
}

// Recheck makes git look at a filtered file's content again. Git takes a file whose size has changed for
// modified without asking the filter, unless the index has no size for it. What is staged stays the same.
func (c Client) Recheck(ctx context.Context, name string) {
	lock, err := c.run(ctx, "", "rev-parse", "--path-format=absolute", "--git-path", "index.lock")
	if _, busy := os.Stat(strings.TrimSuffix(string(lock), "\n")); err != nil || busy == nil { // the entry may be about to change
		return
	}
	out, _ := c.run(ctx, "", "--literal-pathspecs", "ls-files", "--stage", "--debug", "--full-name", "-z", "--", name)
	if entry, details, _ := strings.Cut(string(out), "\x00"); plainEntry().MatchString(details) {
		_, _ = c.run(ctx, entry+"\x00", "update-index", "-z", "--index-info")
	}
}

// plainEntry matches one that has a size and no flag, such as that of a conflict or of git add -N.
var plainEntry = lazyregexp.Regexp(`size: [1-9]\d*\s+flags: 0\s*$`)

var stripper = lazyregexp.Regexp(`(?im)^[^#\n]*(nb-?strip|nb[_-]?clean|nbwipers|nbdev[_-]clean|databooks|(clear|clean|strip)[_-]?(ipynb|notebook|nb|` +
	`output)|notebook[_-]?clean)`)

// HookStrips reports whether a hook of the repository that dir is in strips notebooks before a commit.
func HookStrips(dir string) bool {
	top := WorkTree(dir)
	return top != "" && slices.ContainsFunc([]string{
		".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml", "lefthook.yml", ".lefthook.yml",
		".git/hooks/pre-commit", ".githooks/pre-commit", ".husky/pre-commit",
	}, func(name string) bool {
		path := filepath.Join(top, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return false
		}
		text, _ := os.ReadFile(path)
		return stripper().Match(text)
	})
}
