// Package room reads and changes a notebook that is open in JupyterLab through the document which the
// server shares with the browser, on jupyter-collaboration and on jupyter-server-documents.
//
// A process joins a room when it first needs it, and stays for some minutes. Each connection has a copy
// of the document of its own, and the server is sent nothing but new edits: an old copy that is merged
// into a rebuilt room would double every cell.
//
// Others' updates are queued while an operation edits a copy of the text, and the difference then goes out as small Yjs
// changes, so no operation knows of rooms. A room is always joined with a new copy: a server may have rebuilt it from the
// file, and an old copy merged into that doubles every cell.
package room

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
)

const (
	linger       = 5 * time.Minute  // in a room that is not used
	replyTimeout = 20 * time.Second // for an answer, or for a dropped link to come back
)

// A Place says whose room is meant.
type Place struct {
	File   string // with symbolic links followed
	Getenv func(string) string
}

// A seat holds this process's room for one file, which may have dropped.
type seat struct {
	sync.Mutex
	room *room

	plain      string // a server that was found to have no rooms
	plainUntil time.Time
}

var seats sync.Map // by file

// Possible reports whether there is any server that might have a notebook open. It asks none.
func Possible(getenv func(string) string) bool {
	servers, _ := jupyterlab.Servers(getenv)
	return len(servers) > 0
}

// enter returns the notebook's room with all that the server has, or nil if the notebook is in none.
func (p Place) enter(ctx context.Context) (*room, error) {
	if p.Getenv == nil {
		return nil, nil
	}
	servers, err := jupyterlab.Servers(p.Getenv)
	if len(servers) == 0 {
		return nil, err
	}
	entry, _ := seats.LoadOrStore(p.File, &seat{})
	s := entry.(*seat)
	s.Lock()
	defer s.Unlock()
	for attempt := 0; ; attempt++ {
		r, err := s.enter(ctx, p, servers)
		if r != nil {
			if err = r.catchUp(ctx); err == nil {
				return r, nil
			}
		}
		if !errors.Is(err, errDropped) {
			return nil, err
		}
		if attempt == 2 {
			return nil, unreachable(p.File, err)
		}
	}
}

func (s *seat) enter(ctx context.Context, p Place, servers []*jupyterlab.Server) (*room, error) {
	file, err := os.Stat(p.File)
	if err != nil {
		return nil, nil // the file's back end says what is wrong
	}
	// Someone who is in the room has the notebook open, even with no session, as after the server's restart.
	old, attended := s.room, (*jupyterlab.Open)(nil)
	if old != nil && os.SameFile(file, old.identity) && len(old.people()) > 0 { // a room follows a file that is renamed
		if i := slices.IndexFunc(servers, func(s *jupyterlab.Server) bool { return s.URL == old.open.Server.URL }); i >= 0 {
			attended = &jupyterlab.Open{Server: servers[i], Path: old.open.Path}
		}
	}
	if attended != nil && old.alive() {
		return old, nil
	}
	open, err := jupyterlab.Find(ctx, p.Getenv, p.File)
	switch {
	case err != nil:
		return nil, err
	case open == nil:
		open = attended
	case old != nil && old.alive() && os.SameFile(file, old.identity) && old.open.Server.URL == open.Server.URL && old.open.Path == open.Path:
		return old, nil
	}
	if old != nil {
		old.leave()
	}
	if open == nil || open.Server.URL == s.plain && time.Now().Before(s.plainUntil) {
		s.room = nil
		return nil, nil
	}
	r, err := join(ctx, open, p.File, file, old)
	switch {
	case errors.Is(err, errNoRooms):
		s.plain, s.plainUntil = open.Server.URL, time.Now().Add(time.Minute)
		return nil, nil
	case errors.Is(err, errDropped):
		return nil, err
	case err != nil:
		return nil, unreachable(p.File, err)
	}
	s.room = r
	go s.keep(r)
	return r, nil
}

// keep stays in a room for as long as it is used, and then lets its copy go.
func (s *seat) keep(r *room) {
	for done := false; !done; {
		time.Sleep(heartbeat)
		if r.alive() {
			r.beat()
		}
		s.Lock()
		if done = s.room != r; !done && !r.inUse() && !r.showsRunning() {
			s.room, done = nil, true
			r.leave()
		}
		s.Unlock()
	}
}

func unreachable(file string, cause error) error {
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	return fault.New(fault.IO, "%s is open in JupyterLab, but its shared document can't be reached: %v", file, cause).
		Next("nothing was changed, as writing the file would drop what is being typed there; try again, or close the notebook and shut its kernel down")
}

func joined() (rooms []*room) {
	for _, entry := range maps.Collect(seats.Range) {
		s := entry.(*seat)
		s.Lock()
		if s.room != nil && s.room.alive() {
			rooms = append(rooms, s.room)
		}
		s.Unlock()
	}
	return rooms
}

// InUse reports whether this process is in a room that it has lately used.
func InUse() bool { return slices.ContainsFunc(joined(), (*room).inUse) }

// LeaveAll leaves every room, once its edits are on disk and none of its cells is shown as running here.
func LeaveAll() {
	var all sync.WaitGroup
	for _, r := range joined() {
		all.Go(func() {
			r.clearRunning(func(owner string) bool { return owner == self() })
			r.leave()
		})
	}
	all.Wait()
}
