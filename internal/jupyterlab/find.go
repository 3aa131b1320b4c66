package jupyterlab

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const (
	// replyTimeout is how long a server that may well have the file open gets to say so.
	replyTimeout = 30 * time.Second
	// briefTimeout is for one that could only reach the file through a symbolic link.
	briefTimeout = 2 * time.Second
)

// An Open is a notebook that a server has a session for.
type Open struct {
	Server      *Server
	Path        string // as the server knows it, with slashes
	KernelID    string
	KernelName  string // of its kernelspec
	KernelState string // such as starting, idle, busy or dead
	Connections int    // to its kernel: browser tabs, and nbkeel

	silences atomic.Int32
	record   *flock.Flock // of a kernel that nbkeel has started
}

// Sessions lists the notebooks that the server has open.
func (s *Server) Sessions(ctx context.Context) ([]*Open, error) {
	var sessions []struct {
		Path, Name, Type string
		Kernel           struct {
			ID, Name    string
			State       string `json:"execution_state"`
			Connections int
		}
	}
	if err := s.Do(ctx, http.MethodGet, "api/sessions", nil, &sessions); err != nil {
		return nil, err
	}
	var open []*Open
	for _, session := range sessions {
		if k := session.Kernel; session.Type == "notebook" {
			open = append(open, &Open{
				Server: s, Path: pathOf(session.Path, session.Name), KernelID: k.ID, KernelName: k.Name, KernelState: k.State, Connections: k.Connections,
			})
		}
	}
	return open, nil
}

// pathOf gives a session's file. JupyterLab starts a session under a random path in the right folder,
// and jupyter-collaboration may put the name of its drive first.
func pathOf(path, name string) string {
	path = strings.TrimPrefix(strings.TrimPrefix(path, "RTC:"), "/")
	if !strings.HasSuffix(path, ".ipynb") && strings.HasSuffix(name, ".ipynb") && !strings.Contains(name, "/") {
		return path[:strings.LastIndexByte(path, '/')+1] + name
	}
	return path
}

// File returns where the notebook is on this machine, or "" if the server's root is not known.
func (o *Open) File() string {
	if o.Server.Root == "" {
		return ""
	}
	return filepath.Join(o.Server.Root, filepath.FromSlash(o.Path))
}

// Find returns the server's session for a file, or nil if no server has it open. A server that was only
// found is passed over if it is gone or keeps nbkeel out. One that serves the file's folder and hangs is
// an error, as someone may be typing there. So is one that was named and does not answer, unless it is known to lack the file.
func Find(ctx context.Context, getenv func(string) string, file string) (*Open, error) {
	servers, err := Servers(getenv)
	if len(servers) == 0 {
		return nil, err
	}
	file = workspace.Resolve(file)
	var found []*Open
	for _, server := range servers {
		open, err := server.find(ctx, file)
		if err != nil {
			return nil, err
		}
		found = append(found, open...)
	}
	if len(found) == 0 {
		return nil, nil
	}
	// A session outlasts its tab, so the one with the most connections is the one in use.
	return slices.MaxFunc(found, func(a, b *Open) int { return a.Connections - b.Connections }), nil
}

func (s *Server) find(parent context.Context, file string) (found []*Open, err error) {
	needed := s.Named && !s.lacked(file)
	near, limit := needed || s.Root != "" && workspace.Contains(s.Root, file), briefTimeout
	if near {
		limit = replyTimeout
	}
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	sessions, err := s.Sessions(ctx)
	if err != nil && (needed || parent.Err() != nil || near && ctx.Err() != nil) {
		return nil, err
	}
	for _, open := range sessions {
		same := s.Root != "" && sameFile(open.File(), file)
		if s.Root == "" && filepath.Base(filepath.FromSlash(open.Path)) == filepath.Base(file) {
			if same, err = s.holds(ctx, open.Path, file); err != nil {
				return nil, err
			}
		}
		if same {
			found = append(found, open)
		}
	}
	return found, nil
}

func sameFile(path, resolved string) bool {
	if path = workspace.Resolve(path); path == resolved {
		return true
	}
	if !strings.EqualFold(path, resolved) {
		return false
	}
	a, errA := os.Stat(path)
	b, errB := os.Stat(resolved)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// holds reports whether a path on a server whose root is not known is this very file, by its size and
// time. A name alone would take a copy, or a namesake in another folder, for it.
func (s *Server) holds(ctx context.Context, path, file string) (bool, error) {
	for {
		before, errBefore := os.Stat(file)
		var theirs struct {
			Size     int64
			Modified time.Time `json:"last_modified"`
		}
		err := s.Do(ctx, http.MethodGet, "api/contents/"+Escape(path)+"?content=0", nil, &theirs)
		after, errAfter := os.Stat(file)
		switch {
		case errors.Join(errBefore, errAfter) != nil, Status(err) == http.StatusNotFound:
			return false, nil
		case err != nil:
			return false, err
		case before.ModTime().Equal(after.ModTime()): // else it was saved meanwhile
			slack := 2 * time.Microsecond
			if after.ModTime().Nanosecond() == 0 { // as some network file systems have it
				slack = time.Second
			}
			return (after.IsDir() || theirs.Size == after.Size()) && theirs.Modified.Sub(after.ModTime()).Abs() <= slack, nil
		}
	}
}
