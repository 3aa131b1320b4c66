// Package identity names the state that nbkeel keeps for each notebook and each workspace, so that the state
// follows a rename or a move, and a copy starts its own.
//
// It writes no mark into a notebook or its folder, as a copy would have that too. A record in nbkeel's home says
// where each one was last seen and what it looked like, and whatever is found at a path is held against those records.
//
// All paths are absolute, with their symbolic links followed. No function fails: where the home can't be written,
// an ID is worked out again each time.
//
// No ID goes into the user's files, as a copy would have it too. Name new state for a notebook with Notebook and list it in
// notebookState, or it won't follow a rename or be cleaned up.
package identity

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// An ID names one notebook's or one workspace's state. It has 32 hexadecimal digits.
//
// The first thing to be seen at a path gets the hash of that path, which is the name that release 0.1.0 used.
type ID string

// Short returns the first 24 digits.
func (id ID) Short() string { return string(id[:24]) }

func hashOf(text string) ID { return ID(statedir.Key(text)) }

// The state of a notebook, as paths in nbkeel's home with %s for its ID. ForgetGone removes it.
var notebookState = []string{"journal/%s", "history/%s.json"}

// The state of a workspace, which is never removed.
var workspaceState = []string{"trail/%s", "stores/%s", "trusted/%s.json"}

func statePaths(patterns []string, id ID) (paths []string) {
	for _, pattern := range patterns {
		paths = append(paths, filepath.Join(statedir.Root(), filepath.FromSlash(fmt.Sprintf(pattern, id))))
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// RootOf returns the nearest folder at or above dir that has nbkeel.toml, .nbkeel or .git, or else dir itself.
func RootOf(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if exists(filepath.Join(at, "nbkeel.toml")) || exists(filepath.Join(at, ".nbkeel")) || exists(filepath.Join(at, ".git")) {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// inside returns a path as seen from a folder, with slashes, and whether it is in that folder.
func inside(dir, path string) (name string, ok bool) {
	rel, err := filepath.Rel(dir, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}
