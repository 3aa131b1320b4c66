package run

import (
	"context"
	"fmt"
	"time"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
)

const (
	// glance is how long an operation that runs nothing waits for a kernel that is busy.
	glance = 500 * time.Millisecond
	// stare is how long it waits for one that should be about to answer.
	stare = 20 * time.Second
)

// A KernelView is what is known of a notebook's kernel at one moment, without asking it. The zero value is
// that of a notebook with no kernel.
type KernelView struct {
	slot
	unjoined string // why a person's kernel has not been joined
}

// Running is the cell that a kernel is at.
type Running struct {
	ID    string `json:"id"`
	Index int    `json:"index"`
	Who   string `json:"who"`
	Step  int    `json:"step"` // from 1
	Steps int    `json:"steps"`
}

// Look returns a glimpse of the kernel that a call would use, as up to date as it can be without waiting
// for code to end.
func (p *Pool) Look(ctx context.Context, call *op.Call, ref document.Ref) (KernelView, error) {
	open, err := p.locate(ctx, call, ref.File(), interpreter.Flags{})
	if open == nil {
		return KernelView{slot: p.peek(ref.File())}, err
	}
	key := ref.File() + sharedMark
	if s := p.peek(key); s.joinedTo(open) && call.Peek { // asking at each keystroke would make the kernel flicker, and never count as idle
		s.session.CatchUp()
	} else if s.joinedTo(open) {
		p.refresh(ctx, s)
	}
	if s := p.peek(key); s.joinedTo(open) {
		return KernelView{slot: s}, nil
	}
	maxWait := stare
	if call.Peek {
		maxWait = 0
	} else if open.KernelState == "busy" {
		maxWait = 2 * glance
	}
	note := "JupyterLab's kernel is busy; nbkeel joins it when it is free"
	a := p.joinSoon(call, ref, open)
	select {
	case <-a.done:
		if a.err != nil {
			note = a.err.Error()
		}
	case <-time.After(maxWait):
	case <-ctx.Done():
	}
	s := p.peek(key)
	if s.joinedTo(open) {
		note = ""
	}
	return KernelView{s, note}, nil
}

// refresh waits for the last of what a shared kernel has already done.
func (p *Pool) refresh(ctx context.Context, s slot) {
	defer s.session.CatchUp()
	busy := func() bool { return s.session.Busy() || p.peek(s.key).cancel != nil }
	for began := time.Now(); busy(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > glance {
			return
		}
	}
	ctx, cancel := context.WithTimeout(ctx, stare)
	defer cancel()
	go func() {
		for time.Sleep(glance); ctx.Err() == nil && !busy(); {
			time.Sleep(glance)
		}
		cancel()
	}()
	s.session.Sync(ctx)
}

// Running returns the cell that the kernel is at, if any.
func (g KernelView) Running() Running { return g.running }

// Shared reports whether the kernel is a person's, whose runs change states and no file.
func (g KernelView) Shared() bool { return g.session != nil && g.isShared() }

// Read opens the notebook with its Overlay.
func (g KernelView) Read(ref document.Ref) (*document.Document, error) { return g.session.Read(ref) }

// Overlay gives a document the stamps of what a person has run, where those are not stored yet.
func (g KernelView) Overlay(doc *document.Document) { g.session.Overlay(doc) }

// Version changes whenever what the glimpse tells of the kernel may have.
func (g KernelView) Version(call *op.Call) string {
	if g.session == nil {
		return fmt.Sprint(g.unjoined, g.cancel != nil)
	}
	return fmt.Sprint(g.unjoined, g.describe(call), g.used.UnixNano(), g.running)
}
