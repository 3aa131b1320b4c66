package session

import (
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/notebook"
)

// A cache keeps the clean runs of a few notebooks, for a while.
const (
	runCacheSize = 4
	runCacheLife = 30 * time.Minute
)

// A CleanRun is a clean run that has ended, with checkpoints from which the next one can go on.
type CleanRun struct {
	File    string
	Session *Session
	Stages  []Stage
	Modules []string         // the files of all the modules that its checkpoints have loaded
	Limits  workspace.Limits // which cut its outputs
	// Unconfirmed is set if the notebook holds outputs of code that may differ from process to process,
	// and only this pass's kernel or its copies have given them.
	Unconfirmed bool

	used time.Time
}

// A Stage is one cell of a pass.
type Stage struct {
	Result
	ID, Source string
	After      *Point
	Version    int         // of its outputs when it ended
	Cwd        os.FileInfo // the folder that it left the kernel in, if that is known
	Traces     []Trace
	Echo       string // why it must run again, now that outputs which rest on it are stored
	Observed   probe.Observations
	Ended      time.Time
	Agreed     time.Time // when a second run gave the same outputs and values, if one has
}

// A Trace is one use of a path by a stage, in the order of their first uses.
type Trace struct {
	Path, Use string
	State     string // of the path when the stage ended, as far as it matters to that use
	Content   string // after an append to a file that the run had made anew
	Existed   bool   // before the use
}

// PackagesChanged reports whether a package that the pass imported is no longer the same on disk.
func (t *CleanRun) PackagesChanged() bool {
	for _, file := range t.Modules {
		if info, err := os.Stat(file); err == nil && evidence.ChangedSince(info, t.Stages[0].Began) {
			return true
		}
	}
	t.Session.mu.Lock()
	defer t.Session.mu.Unlock()
	for _, p := range t.Session.recorder.packages {
		if (evidence.Disk{}).HasChanged(p) {
			return true
		}
	}
	return false
}

// Reuse takes a stage's outputs and stamp for a cell, as if that had just run in this session.
func (s *Session) Reuse(doc *document.Document, cell *notebook.Cell, stage Stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records[cell.ID()] = &record{Execution: stage.Execution, stamp: stage.Stamp, history: stage.history, ended: true}
	doc.Stamps.Set(cell, stage.Stamp)
}

// A RunCache holds passes between verifies. Only the daemon's is ever used.
type RunCache struct {
	mu     sync.Mutex
	passes []*CleanRun // the least recently used first
	closed bool
}

// Take removes a notebook's pass, or returns nil. The caller must Put it back or close its timeline.
func (s *RunCache) Take(file string) *CleanRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.passes, func(t *CleanRun) bool { return t.File == file })
	if i < 0 {
		return nil
	}
	cleanRun := s.passes[i]
	s.passes = slices.Delete(s.passes, i, i+1)
	return cleanRun
}

// Drop ends a notebook's pass, and reports whether it had one.
func (s *RunCache) Drop(file string) bool {
	cleanRun := s.Take(file)
	if cleanRun != nil {
		cleanRun.Session.Timeline.Close()
	}
	return cleanRun != nil
}

// Put keeps a pass, in place of one that another verify of the notebook has left meanwhile.
func (s *RunCache) Put(cleanRun *CleanRun) {
	s.mu.Lock()
	for _, other := range s.passes {
		if other.File == cleanRun.File {
			other.Session.Timeline.Close()
		}
	}
	s.passes = slices.DeleteFunc(s.passes, func(other *CleanRun) bool { return other.File == cleanRun.File })
	cleanRun.used, s.passes = time.Now(), append(s.passes, cleanRun)
	s.mu.Unlock()
	s.Expire()
}

// Passes lists what is on the cache.
func (s *RunCache) Passes() []*CleanRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.passes)
}

// Expire drops the passes that are too old or too many, or have no checkpoint left.
func (s *RunCache) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := len(s.passes)
	s.passes = slices.DeleteFunc(s.passes, func(t *CleanRun) bool {
		gone := s.closed || left > runCacheSize || time.Since(t.used) > runCacheLife || len(t.Session.Timeline.Checkpoints()) == 0
		if gone {
			t.Session.Timeline.Close()
			left--
		}
		return gone
	})
}

// Close drops every pass, now and from now on.
func (s *RunCache) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.Expire()
}
