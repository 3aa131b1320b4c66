// Package cleanup removes from nbkeel's home what is of no more use: old pictures, and the state of notebooks that are long gone.
package cleanup

import (
	"os"
	"path/filepath"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

const (
	day = 24 * time.Hour
	// goneFor is how long a notebook must be missing. It may be on another branch, or renamed and not used since.
	goneFor = 180 * day
	// pictureLife is how long a picture's file outlives the last time that it was shown. It is made again from its notebook.
	pictureLife = 7 * day
	// longestWait keeps a network disk that does not answer from holding up the caller.
	longestWait = time.Second
)

// IfDue cleans up, unless that was begun in the last day.
func IfDue() {
	mark := filepath.Join(statedir.Root(), "cleaned")
	if info, err := os.Stat(mark); err == nil && time.Since(info.ModTime()).Abs() < day {
		return
	}
	now := time.Now()
	if os.WriteFile(mark, []byte(now.Format(time.RFC3339)), 0o600) != nil {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		statedir.Prune(filepath.Join(statedir.Root(), "pictures"), pictureLife)
		identity.ForgetGone(now, goneFor)
	}()
	select {
	case <-done:
	case <-time.After(longestWait):
	}
}
