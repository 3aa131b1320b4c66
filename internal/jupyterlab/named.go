package jupyterlab

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// CheckFolder fails if the environment names a server that would not see a new file in this folder.
func CheckFolder(ctx context.Context, getenv func(string) string, dir string) error {
	servers, err := Servers(getenv)
	if len(servers) == 0 || !servers[0].Named {
		return err
	}
	for dir != filepath.Dir(dir) && !exists(dir) {
		dir = filepath.Dir(dir)
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	return servers[0].checkServes(ctx, workspace.Resolve(dir))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// checkServes fails unless the server has this very file or folder. Whoever names a server means the work
// to happen there, and must not have it done to a file on this machine in its place.
func (s *Server) checkServes(ctx context.Context, path string) error {
	if !exists(path) || s.Root != "" && s.reaches(path) {
		return nil
	}
	if s.Root == "" { // the server's path is then some end of ours
		parts := strings.Split(filepath.ToSlash(path), "/")
		for i := range slices.Backward(parts) {
			if same, err := s.holds(ctx, strings.Join(parts[i+1:], "/"), path); same || err != nil && Status(err) != http.StatusBadRequest {
				return err
			}
		}
	}
	cause := "it is on another machine, or its root is another folder"
	if s.Root != "" {
		cause = "its root is " + s.Root
	}
	return fault.New(fault.NotFound, "the Jupyter server at %s does not have %s: %s", s.URL, path, cause).
		Next("nothing ran and nothing was changed; use nbkeel where the server's files are, or work on this file alone with --server off")
}

// reaches reports whether a path is under the server's root, or under a link in it.
func (s *Server) reaches(path string) bool {
	entries, _ := os.ReadDir(s.Root)
	return workspace.Contains(s.Root, path) || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Type() == fs.ModeSymlink && workspace.Contains(filepath.Join(s.Root, entry.Name()), path)
	})
}
