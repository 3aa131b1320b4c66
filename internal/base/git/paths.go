package git

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// For returns a client for the repository that dir is in, with the caller's own settings of git, which
// a daemon's environment may lack. getenv may be nil.
func For(dir string, getenv func(string) string) Client {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") }) // a hook has GIT_DIR
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if getenv != nil && getenv(name) != "" {
			env = append(env, name+"="+getenv(name))
		}
	}
	return Client{Dir: dir, Env: env}
}

// WorkTree returns the nearest folder at or above dir that has a .git, or "". It does not run git.
func WorkTree(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// Ignored returns those of the paths, which start from the client's folder, that match a rule to ignore
// them. A .gitignore counts also in a folder that is no repository yet.
func (c Client) Ignored(ctx context.Context, paths []string) (map[string]bool, error) {
	var options []string
	if WorkTree(c.Dir) == "" {
		if !slices.ContainsFunc(paths, c.hasIgnoreFileAbove) {
			return nil, nil
		}
		empty, err := os.MkdirTemp("", "nbkeel-git")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(empty)
		if _, err := c.run(ctx, "", "init", "--quiet", "--bare", "--template=", empty); err != nil {
			return nil, err
		}
		options = []string{"--git-dir", empty, "--work-tree", c.Dir}
	}
	var input strings.Builder
	for _, path := range paths {
		input.WriteString("./" + filepath.ToSlash(path) + "\x00") // so that none is taken for a pathspec's magic
	}
	out, err := c.run(ctx, input.String(), append(options, "check-ignore", "--no-index", "--stdin", "-z")...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 { // none is ignored
		return nil, nil
	}
	ignored := map[string]bool{}
	for path := range strings.SplitSeq(string(out), "\x00") {
		if path = filepath.Clean(path); path != "." {
			ignored[path] = true
		}
	}
	return ignored, err
}

func (c Client) hasIgnoreFileAbove(path string) bool {
	for path != "." {
		path = filepath.Dir(path)
		if _, err := os.Stat(filepath.Join(c.Dir, path, ".gitignore")); err == nil {
			return true
		}
	}
	return false
}

// Tracked returns those of the paths that are in git's index, or are folders with something that is.
func (c Client) Tracked(ctx context.Context, paths []string) []string {
	if WorkTree(c.Dir) == "" {
		return nil
	}
	args := []string{"--literal-pathspecs", "ls-files", "-z", "--"}
	if len(paths) <= 100 { // more may not fit on a command line, so the whole index is listed
		args = append(args, paths...)
	}
	out, _ := c.run(ctx, "", args...)
	tracked := map[string]bool{}
	for file := range strings.SplitSeq(string(out), "\x00") {
		for path := filepath.Clean(file); path != "." && !tracked[path]; path = filepath.Dir(path) {
			tracked[path] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !tracked[path] })
}
