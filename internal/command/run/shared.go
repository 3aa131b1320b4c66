package run

import (
	"context"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
)

// sharedMark follows a notebook's file in the key of the slot for JupyterLab's kernel. A kernel of
// nbkeel's own keeps its slot meanwhile, so that opening a notebook to look at it costs no state.
const sharedMark = "\x00shared"

// locate returns the session in JupyterLab whose kernel a call is to use, or nil for one of nbkeel's
// own, which is what naming an interpreter asks for.
func (p *Pool) locate(ctx context.Context, call *op.Call, file string, flags interpreter.Flags) (*jupyterlab.Open, error) {
	none := interpreter.Flags{}
	if own := p.peek(file); flags != none || own.session != nil && own.flags != none {
		return nil, nil
	}
	open, err := jupyterlab.Find(ctx, call.Getenv, file)
	if open == nil || open.KernelID == "" {
		return nil, err
	}
	return open, nil
}

// enter takes the turn of the kernel that a call is to use. If that is a person's, it has been joined,
// has nothing left to do, and all that it has done is recorded.
func (p *Pool) enter(ctx context.Context, call *op.Call, ref document.Ref, flags interpreter.Flags) (context.Context, *turn, error) {
	open, err := p.locate(ctx, call, ref.File(), flags)
	if err != nil {
		return nil, nil, err
	}
	if open == nil {
		return p.take(ctx, ref.File(), call.Progress)
	}
	ctx, t, err := p.take(ctx, ref.File()+sharedMark, call.Progress)
	if err != nil {
		return nil, nil, err
	}
	if open.KernelState == "busy" {
		call.Progress("the kernel is busy in JupyterLab; waiting for it")
	}
	if err := t.join(ctx, call, ref, open); err != nil {
		t.end()
		return nil, nil, err
	}
	return ctx, t, nil
}

// joinedTo reports whether the slot has a living stay in that session's kernel.
func (s *slot) joinedTo(open *jupyterlab.Open) bool {
	return s.session != nil && !s.session.Ended() && s.session.Shared().KernelID == open.KernelID
}

func (s *slot) isShared() bool { return s.key != s.file }

func (t *turn) join(ctx context.Context, call *op.Call, ref document.Ref, open *jupyterlab.Open) error {
	if !t.pool.InDaemon { // it was not there when the call was routed
		return fault.New(fault.Conflict, "JupyterLab has only just started its kernel, and nbkeel is not in it yet").Next("ask again")
	}
	if t.joinedTo(open) {
		if t.session.Sync(ctx); !t.session.Ended() {
			t.session.CatchUp()
			return context.Cause(ctx)
		}
	}
	lasting := call.Background()
	ref, err := lasting.Notebook(op.Path(ref.Path))
	if err != nil {
		return err
	}
	ref.Warn = nil
	joined, err := session.Join(ctx, lasting, ref, open)
	if err != nil {
		return err
	}
	joined.TakeOver(t.session)
	t.saveLate()
	old := t.session
	t.change(func() { t.session, t.spans, t.target, t.lasting = joined, nil, ref, lasting })
	if old != nil {
		old.Stop()
	}
	t.news = append(t.news, "joined the kernel that JupyterLab has for it, at "+open.Server.URL)
	if own := t.pool.peek(t.file); own.session != nil && !own.session.Ended() {
		t.news = append(t.news, "nbkeel's own kernel keeps its variables, and is used again with --server off or once that one is shut down")
	}
	t.follow()
	return nil
}

// follow records what a person runs in the slot's kernel as they run it, since the files that it read
// may change. It joins again after their restart.
func (t *turn) follow() {
	p, s, call, ref, key := t.pool, t.session, t.lasting, t.target, t.key
	ref, _ = call.Notebook(op.Path(ref.Path))
	go func() {
		var again <-chan time.Time
		for pause := time.Duration(0); !s.Ended(); {
			select {
			case <-s.Done():
			case <-s.News():
				pause = 25 * time.Millisecond
			case <-again:
				pause *= 2
			}
			s.CatchUp()
			if again = nil; s.ShareStamps() && pause > 0 && pause < 10*time.Second { // their editor may be yet to store the outputs
				again = time.After(pause)
			}
		}
		if s.Restarted() {
			<-p.joinSoon(call, ref, s.Shared()).done
		}
		if _, t, err := p.take(context.Background(), key, func(string) {}); err == nil {
			if t.session == s {
				t.stop()
			}
			t.end()
		}
	}()
}

// An attempt is a joining that goes on by itself, as the kernel may be busy for hours.
type attempt struct {
	done chan struct{}
	err  error
}

func (p *Pool) joinSoon(call *op.Call, ref document.Ref, open *jupyterlab.Open) *attempt {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.attempts == nil {
		p.attempts = map[string]*attempt{}
	}
	if a := p.attempts[open.KernelID]; a != nil {
		return a
	}
	a := &attempt{done: make(chan struct{})}
	p.attempts[open.KernelID] = a
	go func() {
		ctx, t, err := p.take(context.Background(), ref.File()+sharedMark, func(string) {})
		if a.err = err; err == nil {
			if !t.joinedTo(open) && !p.closed.Load() {
				t.change(func() { t.joining = true })
				a.err = t.join(ctx, call, ref, open)
				t.change(func() { t.joining = false })
			}
			t.end()
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.attempts, open.KernelID)
		close(a.done)
	}()
	return a
}

// isOpen reports whether a Jupyter server has a kernel for the notebook, which only the daemon can stay with.
func isOpen(ctx context.Context, c *op.Caller, path op.Path) bool {
	open, _ := jupyterlab.Find(ctx, c.Getenv, string(path))
	return open != nil
}
