package run

import (
	"context"
	"time"

	"github.com/nbkeel/nbkeel/internal/op"
)

// Maintain saves late output, keeps checkpoints within their memory and stops kernels that have long been idle.
// The daemon calls it often. It returns at once: each kernel is tended by itself, so one that is busy, or
// whose notebook is locked, holds up no other.
func (p *Pool) Maintain(ctx context.Context) {
	p.RunCache.Expire()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.slots {
		if s.session == nil || s.tending {
			continue
		}
		was := *s
		s.tending, s.trimmed = true, time.Now()
		go func() {
			p.maintain(ctx, was)
			p.mu.Lock()
			defer p.mu.Unlock()
			s.tending = false
		}()
	}
}

func (p *Pool) maintain(ctx context.Context, s slot) {
	if s.session.Ended() && s.users == 0 {
		s.session.Timeline.Close()
	}
	if s.users > 0 || s.used.After(s.trimmed) { // memory only moves while code runs
		s.session.Timeline.Trim(s.session.PID())
	}
	if s.users > 0 {
		return
	}
	idle := op.Seconds(s.target.Workspace.Kernel.IdleHours * 3600)
	expired := idle > 0 && time.Since(s.used) > idle && !s.atRisk()
	if !expired && !s.session.Unsaved() {
		return
	}
	if t := p.takeIfFree(ctx, s.id); t != nil {
		if t.saveLate(); expired && t.used.Equal(s.used) && !t.hasJobs(ctx) {
			t.stop()
		}
		t.end()
	}
}

// hasJobs reports whether stopping the kernel would end a process that a cell has left at work.
func (t *turn) hasJobs(ctx context.Context) bool {
	return t.session != nil && !t.session.OnServer() && len(t.session.Holdings(ctx).Jobs().Held) > 0
}

// takeIfFree returns nil where take would wait.
func (p *Pool) takeIfFree(ctx context.Context, id slotID) *turn {
	p.mu.Lock()
	t := &turn{slot: p.find(id), pool: p}
	free := t.slot != nil && t.users == 0
	if free {
		t.users++
		t.queue <- struct{}{}
	}
	p.mu.Unlock()
	if !free {
		return nil
	}
	t.begin(ctx)
	return t
}
