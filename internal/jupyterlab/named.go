package jupyterlab

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// answerLife spares the many parts of one command from each asking the server.
const answerLife = 3 * time.Second

type answer struct {
	serves bool
	at     time.Time
}

var answers sync.Map // by the server's URL and the path

// Serves reports whether the server has this very file, and no copy or namesake of it.
func (s *Server) Serves(ctx context.Context, file string) (serves bool, err error) {
	if serves, err = s.serves(ctx, file); err == nil && serves {
		_ = os.Remove(s.lackMark(file))
	} else if err == nil && !s.lacked(file) {
		_, _ = statedir.Dir(lackMarks)
		_ = os.WriteFile(s.lackMark(file), nil, 0o600)
	}
	return serves, err
}

// lackMarks has an empty file for each notebook that a server did not have when it was last asked.
const lackMarks = "server-lacks"

func (s *Server) lackMark(file string) string {
	return filepath.Join(statedir.Root(), lackMarks, statedir.Key(s.URL+" "+file))
}

// lacked reports whether nobody can have had the file open there, so that the server's silence need not hold it up.
func (s *Server) lacked(file string) bool {
	_, err := os.Stat(s.lackMark(file))
	return err == nil
}

func (s *Server) serves(ctx context.Context, file string) (serves bool, err error) {
	if s.Root != "" {
		return s.reaches(file), nil
	}
	key := [2]string{s.URL, file}
	if last, ok := answers.Load(key); ok && time.Since(last.(answer).at) < answerLife {
		return last.(answer).serves, nil
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	parts := strings.Split(filepath.ToSlash(file), "/")
	for i := len(parts) - 1; i > 0 && !serves; i-- { // the server's path is some end of ours
		if serves, err = s.holds(ctx, strings.Join(parts[i:], "/"), file); err != nil && Status(err) != http.StatusBadRequest {
			return false, err
		}
	}
	answers.Store(key, answer{serves, time.Now()})
	return serves, nil
}

// reaches reports whether a path is under the server's root, or under a link in it.
func (s *Server) reaches(path string) bool {
	entries, _ := os.ReadDir(s.Root)
	return workspace.Contains(s.Root, path) || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Type() == fs.ModeSymlink && workspace.Contains(filepath.Join(s.Root, entry.Name()), path)
	})
}
