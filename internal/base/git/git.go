// Package git runs the git program.
package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// A Client runs git in a folder.
type Client struct {
	Dir string
	Env []string
}

// run keeps git from starting what a repository's settings name: a monitor of files, a hook, or the transport
// that fetches what a partial clone lacks. Only Recheck, which follows a run, can make it apply a filter.
func (c Client) run(ctx context.Context, input string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.Dir, c.Env, strings.NewReader(input)
	cmd.Env = append(cmd.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	return cmd.Output()
}

// explain passes on what git said.
func explain(err error, hint string) error {
	if errors.Is(err, exec.ErrNotFound) {
		return fault.New(fault.NotFound, "git is not on the PATH").Next("install git")
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		said, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		return fault.New(fault.Usage, "git: %s", strings.TrimPrefix(said, "fatal: ")).Next("%s", hint)
	}
	return err
}

// Top returns the root of the work tree.
func (c Client) Top(ctx context.Context, hint string) (string, error) {
	out, err := c.run(ctx, "", "rev-parse", "--show-toplevel")
	return filepath.FromSlash(strings.TrimSuffix(string(out), "\n")), explain(err, hint)
}

// BlobID returns the name under which git would store a file's content.
func BlobID(content []byte) string {
	sum := sha1.New()
	_, _ = fmt.Fprintf(sum, "blob %d\x00", len(content))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

// Swapped reports whether git's index has a file as this blob, and git also keeps an earlier content
// of it: as after a checkout, a stash or a merge. Through a filter, git never gets the earlier bytes themselves.
func Swapped(ctx context.Context, path, blob, earlierBlob string) bool {
	c := For(filepath.Dir(path), nil)
	if _, err := c.run(ctx, "", "cat-file", "-e", "--end-of-options", earlierBlob); err != nil && !c.Filters(ctx, filepath.Base(path)) {
		return false
	}
	indexed, _ := c.run(ctx, "", "--literal-pathspecs", "ls-files", "--stage", "--", filepath.Base(path))
	return bytes.Contains(indexed, []byte(" "+blob+" 0\t"))
}

// Show returns what a file, named by its absolute path, held at a revision, or nil if it was not there.
// The names go to git's standard input, where none can be taken for an option.
func Show(ctx context.Context, env []string, revision, path string) ([]byte, error) {
	unknown := fault.New(fault.NotFound, "%q is neither a file nor a git revision", revision).Next("check the path, or see git log")
	if strings.ContainsAny(revision+path, "\n\r\x00") {
		return nil, fault.New(fault.Usage, "git can't be asked for a name with a line end in it").Next("compare two files instead")
	}
	c := Client{Dir: filepath.Dir(path), Env: env}
	for !isFolder(c.Dir) && c.Dir != filepath.Dir(c.Dir) { // the file's folder may be gone too
		c.Dir = filepath.Dir(c.Dir)
	}
	name, _ := filepath.Rel(c.Dir, path)
	ask := func(mode, object string) (header []string, content []byte, err error) {
		out, err := c.run(ctx, object+"\n", "cat-file", mode)
		line, content, _ := bytes.Cut(out, []byte("\n"))
		if bytes.HasPrefix(line, []byte(object+" missing")) {
			line = nil
		}
		return strings.Fields(string(line)), content, explain(err, "name two notebooks, or one that is in a git repository")
	}
	header, content, err := ask("--batch", revision+":./"+filepath.ToSlash(name))
	if err == nil && len(header) == 3 && header[1] == "blob" {
		return bytes.TrimSuffix(content, []byte("\n")), nil
	}
	if listed, _ := c.run(ctx, "", "--literal-pathspecs", "ls-tree", "--end-of-options", revision, name); bytes.Contains(listed, []byte(" blob ")) {
		return nil, fault.New(fault.NotFound, "this partial clone has not downloaded %s at %s", filepath.Base(path), revision).
			Next("have git fetch it, and try again: git cat-file -s %s", textview.Word(revision+":./"+filepath.Base(path)))
	}
	if err != nil {
		return nil, err
	}
	// A repository with no commit yet has no HEAD, and so no file in it.
	if header, _, err = ask("--batch-check", revision+"^{tree}"); err == nil && len(header) != 3 && revision != "HEAD" {
		err = unknown
	}
	return nil, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
