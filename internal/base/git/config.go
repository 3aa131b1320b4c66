package git

import (
	"context"
	"errors"
	"os/exec"
	"strings"
)

// A Config is the repository's configuration, or the user's.
type Config struct {
	Client
	Global bool
}

func (c Config) do(ctx context.Context, args ...string) (string, error) {
	scope := "--local"
	if c.Global {
		scope = "--global"
	}
	out, err := c.run(ctx, "", append([]string{"config", scope}, args...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) == 0 { // there is no such key
		return "", nil
	}
	return strings.TrimSuffix(string(out), "\n"), explain(err, "check that you may read and write git's configuration")
}

// Path returns a setting that names a file, or "" if it is not set.
func (c Config) Path(ctx context.Context, key string) (string, error) {
	return c.do(ctx, "--includes", "--type=path", "--get", "--", key)
}

// Get returns a setting, or "" if it is not set.
func (c Config) Get(ctx context.Context, key string) (string, error) {
	return c.do(ctx, "--includes", "--get", "--", key)
}

// Set gives a key a value, or with "" removes it, and reports whether that changed anything.
func (c Config) Set(ctx context.Context, key, value string) (changed bool, err error) {
	old, err := c.do(ctx, "--get-all", "--", key)
	switch {
	case err != nil || old == value:
		return false, err
	case value == "":
		_, err = c.do(ctx, "--unset-all", "--", key)
	default:
		_, err = c.do(ctx, "--replace-all", "--", key, value)
	}
	return true, err
}
