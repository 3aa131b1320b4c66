// Package devcluster runs a whole cluster on one machine's loopback: Postgres, Temporal's development server,
// workers and a server. The cluster's tests get their Postgres and Temporal from it too.
package devcluster

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

const (
	lockFile  = "trial.lock"
	stateFile = "trial.json"
)

// A Site is a folder with the data and logs of a Postgres and a Temporal. One process has it at a time.
type Site struct {
	Dir   string
	lock  *flock.Flock
	state state
}

// state is kept, so that the addresses still hold after a restart.
type state struct {
	Password     string `json:"password"`
	PostgresPort int    `json:"postgres_port"`
	TemporalPort int    `json:"temporal_port"`
}

// Open takes a folder that is new, empty or a site already.
func Open(dir string) (*Site, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o711)
	}
	var entries []os.DirEntry
	if err == nil {
		entries, err = os.ReadDir(dir)
	}
	if err != nil {
		return nil, unusable(err)
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == lockFile }) {
		return nil, fault.New(fault.Usage, "%s has files that are not a trial's", dir).Next("give --data a new or empty folder")
	}
	s := &Site{Dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	if taken, err := s.lock.TryLock(); err != nil {
		return nil, unusable(err)
	} else if !taken {
		return nil, fault.New(fault.Conflict, "a trial is already running on %s", dir).Next("stop it, or give --data another folder")
	}
	// Postgres may be another user, who has to pass through. Everything inside is private.
	if err := errors.Join(os.Chmod(dir, 0o711), s.settle()); err != nil {
		s.Close()
		return nil, unusable(err)
	}
	return s, nil
}

// Close lets the folder go. Its servers should have been stopped.
func (s *Site) Close() { _ = s.lock.Close() }

func (s *Site) path(name string) string { return filepath.Join(s.Dir, name) }

func unusable(err error) error {
	return fault.New(fault.IO, "the trial's folder can't be used: %v", err).Next("give --data another folder")
}

// settle reads or invents the password and the ports.
func (s *Site) settle() error {
	before, err := os.ReadFile(s.path(stateFile))
	if err == nil {
		err = json.Unmarshal(before, &s.state)
	} else if errors.Is(err, fs.ErrNotExist) {
		s.state.Password, err = rand.Text(), nil
	}
	if err != nil {
		return err
	}
	for _, port := range []*int{&s.state.PostgresPort, &s.state.TemporalPort} {
		if *port, err = freePort(*port); err != nil {
			return err
		}
	}
	after, _ := json.Marshal(s.state)
	if bytes.Equal(before, after) {
		return nil
	}
	if err := os.WriteFile(s.path(stateFile+".new"), after, 0o600); err != nil {
		return err
	}
	return os.Rename(s.path(stateFile+".new"), s.path(stateFile))
}

// freePort keeps a port that is free. A new one is below those that the system gives to clients, one of
// which could take it while its server restarts.
func freePort(port int) (_ int, err error) {
	for range 100 {
		if port == 0 {
			port = 12000 + mathrand.IntN(20000)
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", localAddress(port)); err == nil {
			return port, listener.Close()
		}
		port = 0
	}
	return 0, err
}

const host = "127.0.0.1"

func localAddress(port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
