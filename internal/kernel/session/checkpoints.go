package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/kernel"
)

// Checkpoints lists the points that have one, the oldest first.
func (t *Timeline) Checkpoints() []*Point {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.checkpoints)
}

// Refusal returns why a point has no checkpoint, or "" if it has one or none was tried.
func (t *Timeline) Refusal(p *Point) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; p != nil && p.checkpoint == nil; p = p.Parent {
		if p.refusal != "" {
			return p.refusal
		}
	}
	return ""
}

// Checkpoint makes sure that the present state has a checkpoint, where that is safe and allowed.
// The commands decide when to call it: see checkpointInterval in command/run.
func (s *Session) Checkpoint(ctx context.Context, bounds workspace.Checkpoints) {
	if s.OnServer() { // a copy could not take its place in the server
		return
	}
	s.KeepLedger()
	t, p := s.Timeline, s.Point()
	t.mu.Lock()
	t.bounds, p.used = bounds, time.Now()
	t.keepCount()
	done := p.checkpoint != nil
	t.mu.Unlock()
	saves := s.unsaved
	if s.unsaved, s.unrepeatable, s.forks = 0, false, done; done || s.Ended() {
		return
	}
	var checkpoint *kernel.Checkpoint
	var err error
	switch {
	case bounds.Count == 0 || bounds.MemoryMiB == 0:
		err = errors.New("checkpoints are turned off")
	case spareMemory() < 0:
		err = errors.New(memoryIsShort)
	default:
		checkpoint, err = s.Kernel.Checkpoint(context.WithoutCancel(ctx))
		defer pressure.add(t)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		p.refusal = err.Error()
		return
	}
	s.forks = true
	p.checkpoint, p.saves, p.unsure, p.refusal = checkpoint, saves, s.unsure, ""
	p.modules = maps.Clone(s.recorder.modules)
	p.pins, t.checkpoints = p.pins+1, append(t.checkpoints, p)
	if s.origin.paths == nil {
		s.origin.notePaths(checkpoint.Paths)
	}
	t.keepCount()
}

// CheckpointForUndo is Checkpoint, before work that may be undone. A fork of a large kernel takes longer than a quick
// cell, so values and the checkpoint before it serve there, until the work since that adds up.
func (s *Session) CheckpointForUndo(ctx context.Context, bounds workspace.Checkpoints) {
	if s.large && bounds.Values && s.skipsAFork() {
		s.forks = false
		return
	}
	s.Checkpoint(ctx, bounds)
}

func (s *Session) skipsAFork() bool {
	from, _, _ := s.Timeline.nearest(s.Point())
	steps, _ := s.Point().Since(from)
	return from != s.Point() && !s.WorthACheckpoint(Costly) && len(steps) < KeptLedgers
}

func (t *Timeline) keepCount() {
	for len(t.checkpoints) > t.bounds.Count || t.closed && len(t.checkpoints) > 0 {
		t.drop(t.leastUseful())
	}
}

// worth discounts quick cells. After a fork the kernel copies each page that it writes, which would
// slow a run of many such cells by a good part of what the checkpoints could save.
func worth(took time.Duration) time.Duration {
	if took < 30*time.Millisecond {
		return took / 20
	}
	return took
}

// WorthACheckpoint reports whether the work since the last one took at least this long, or should not be repeated.
func (s *Session) WorthACheckpoint(least time.Duration) bool {
	return !s.OnServer() && (s.unsaved >= least || s.unrepeatable)
}

func (t *Timeline) touch(p *Point) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p != nil {
		p.used = time.Now()
	}
}

// leastUseful spares up to three that were last used, which an undo needs, and the empty kernel, which
// is the spare one. Of the rest it picks the one that is quickest to do without.
func (t *Timeline) leastUseful() *Point {
	old := slices.SortedFunc(slices.Values(t.checkpoints), func(a, b *Point) int { return a.used.Compare(b.used) })
	old = old[:max(len(old)-3, min(len(old)-1, 2), 1)]
	return slices.MinFunc(old, func(a, b *Point) int {
		switch t.root {
		case a:
			return 1
		case b:
			return -1
		}
		return cmp.Compare(a.saves/Costly, b.saves/Costly)
	})
}

func (t *Timeline) drop(p *Point) {
	if p.checkpoint == nil {
		return
	}
	p.checkpoint.Drop()
	p.checkpoint, t.checkpoints = nil, slices.DeleteFunc(t.checkpoints, func(other *Point) bool { return other == p })
	for _, later := range t.checkpoints {
		if _, after := later.Since(p); after {
			later.saves += p.saves
			break
		}
	}
	t.unpin(p)
}

// Keep drops the checkpoints at the points for which keep is false.
func (t *Timeline) Keep(keep func(*Point) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range slices.Clone(t.checkpoints) {
		if !keep(p) {
			t.drop(p)
		}
	}
}

// Close drops every checkpoint, now and from now on.
func (t *Timeline) Close() {
	t.mu.Lock()
	t.closed, t.keeper = true, nil
	t.mu.Unlock()
	t.Keep(func(*Point) bool { return false })
}

// A CheckpointInfo describes one checkpoint.
type CheckpointInfo struct {
	After string `json:"after"` // the ID of the last cell that had changed the kernel, "start" or "scratch code"
	PID   int    `json:"pid"`
	Bytes int    `json:"bytes"` // its share of memory, much of which it may have in common with the kernel
}

// Describe lists the checkpoints, and returns the memory that they take beyond a kernel's own, which
// may be 0 for none.
func (t *Timeline) Describe(kernelPID int) (list []CheckpointInfo, extra int) {
	t.mu.Lock()
	list = make([]CheckpointInfo, len(t.checkpoints))
	for i, p := range t.checkpoints {
		list[i] = CheckpointInfo{After: cmp.Or(p.Cell, "scratch code"), PID: p.checkpoint.PID}
		if p == t.root {
			list[i].After = "start"
		}
	}
	t.mu.Unlock()
	if len(list) == 0 {
		return list, 0
	}
	share, whole := kernel.Memory(kernelPID)
	for i := range list {
		list[i].Bytes, _ = kernel.Memory(list[i].PID)
		extra += list[i].Bytes
	}
	return list, max(extra+share-whole, 0)
}

// Trim drops checkpoints until they fit their memory budget.
func (t *Timeline) Trim(kernelPID int) {
	for {
		_, extra := t.Describe(kernelPID)
		t.mu.Lock()
		fits := extra <= t.bounds.MemoryMiB<<20 || len(t.checkpoints) == 0
		if !fits {
			victim := t.leastUseful()
			if victim == t.root && len(t.checkpoints) > 1 { // it is the smallest
				victim = t.checkpoints[slices.IndexFunc(t.checkpoints, func(p *Point) bool { return p != t.root })]
			}
			t.drop(victim)
		}
		t.mu.Unlock()
		if fits {
			return
		}
		time.Sleep(100 * time.Millisecond) // for its pages to go to the others' shares
	}
}
