// Package statedir owns the place of per-user state: history, settings, caches, logs and the daemon's socket.
package statedir

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// Root returns $NBKEEL_HOME, or the system's place for such state.
func Root() string {
	if dir := os.Getenv("NBKEEL_HOME"); dir != "" {
		if abs, err := filepath.Abs(dir); err == nil {
			return abs
		}
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "nbkeel")
	}
	return defaultPlaces(runtime.GOOS).settle()
}

// Dir makes a folder under Root that only this user can enter.
func Dir(name string) (string, error) { return private(filepath.Join(Root(), name)) }

// Key returns the 32 hex digits that name the state kept for a path, or for any other text. Stored state goes by
// them, or by their first 12 or 16, so they can never change.
func Key(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// Sockets makes the folder for Unix sockets. Their paths have a limit of about 100 bytes, so under a
// long Root it moves to the temporary folder.
func Sockets() (string, error) { return private(socketsOf(Root())) }

// AmongSockets lists the files in Sockets whose names begin with prefix. It makes no folder, and reads none of another user's.
func AmongSockets(prefix string) (paths []string) {
	dir := socketsOf(Root())
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && isOwn(dir) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// DaemonLock is the file among the Sockets that a daemon keeps locked.
const DaemonLock = "daemon.lock"

func socketsOf(root string) string {
	dir := filepath.Join(root, "run")
	if len(dir) > 80 {
		dir = filepath.Join(shortTemp(), fmt.Sprintf("nbkeel-%d-%.12s", os.Getuid(), Key(dir)))
	}
	return dir
}

func private(dir string) (string, error) {
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = restrict(dir)
	}
	if err != nil {
		return "", fault.New(fault.IO, "can't use %s for nbkeel's own state: %v", dir, err).
			Next("set NBKEEL_HOME to a folder that you own and can write to")
	}
	return dir, nil
}

// Prune removes the entries of a cache folder that are older than age.
func Prune(dir string, age time.Duration) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
