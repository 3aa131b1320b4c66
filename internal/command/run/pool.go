// Package run holds the notebooks' lasting kernels, and the operations on them: run, eval, vars,
// status, undo and kernel.
package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/envfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Pool has at most one kernel of its own for each notebook, and one that it shares with JupyterLab.
// Only the daemon's pool ever has any.
type Pool struct {
	// RunCache has the checkpoints of verify's clean kernels, which are listed and stopped with the rest.
	RunCache session.RunCache
	// InDaemon lets it join a person's kernel. A second process in there would take the daemon's runs for the person's.
	InDaemon bool

	mu       sync.Mutex
	slots    map[string]*slot    // by key; see find
	attempts map[string]*attempt // by the kernel's id
	closed   atomic.Bool
}

// Ops returns the operations on the pool's kernels.
func (p *Pool) Ops() []*op.Op {
	return []*op.Op{p.runOp(), p.evalOp(), p.undoOp(), p.redoOp(), p.statusOp(), p.varsOp(), p.listOp(), p.interruptOp(), p.restartOp(), p.stopOp()}
}

// A slot is a notebook's place in the pool. Its fields are guarded by the pool's mutex, and changed
// only by the holder of its turn.
type slot struct {
	id      slotID
	key     string         // its file, with sharedMark for a person's kernel
	file    string         // as of the last turn
	folder  session.Folder // that the kernel works in
	stuck   bool           // the notebook has left that folder, and the kernel could not follow
	tending bool           // housekeeping is at work on it
	trimmed time.Time      // when housekeeping last looked at its checkpoints
	queue   chan struct{}  // holds a value during a turn; those who wait are served in order
	users   int            // who hold or wait for the turn
	session *session.Session
	flags   interpreter.Flags // that the kernel was started with
	target  document.Ref      // where outputs are saved
	lasting *op.Call          // with which a person's kernel is joined again
	joining bool              // the present turn is no operation's, and only waits to join a person's kernel
	spans   []span
	running Running
	used    time.Time
	cancel  context.CancelFunc // of the present turn
	ended   chan struct{}      // closed at the end of the present turn
}

// A slotID is the same for a notebook's kernel under whatever name the notebook has.
type slotID struct {
	notebook identity.ID
	mark     string // what follows the notebook's file in the slot's key
}

func splitKey(key string) (file, mark string) {
	file, _, _ = strings.Cut(key, "\x00")
	return file, key[len(file):]
}

// A turn is the sole use of a notebook's kernel.
type turn struct {
	*slot
	pool *Pool
	news []string // of its joining a person's kernel
}

// take waits for the notebook's turn. The context that it returns ends on an interrupt.
func (p *Pool) take(ctx context.Context, key string, progress func(string)) (context.Context, *turn, error) {
	file, mark := splitKey(key)
	ctx, t, err := p.takeSlot(ctx, slotID{identity.KeepNotebook(file), mark}, file, progress)
	if err == nil {
		t.moveTo(ctx, file)
	}
	return ctx, t, err
}

func (p *Pool) takeSlot(ctx context.Context, id slotID, file string, progress func(string)) (context.Context, *turn, error) {
	p.mu.Lock()
	t := &turn{slot: p.find(id), pool: p}
	if t.slot == nil {
		t.slot = &slot{id: id, queue: make(chan struct{}, 1)}
		p.rename(t.slot, file)
	}
	t.users++
	busy := t.cancel != nil
	p.mu.Unlock()
	if busy {
		progress("the kernel is busy; waiting for its turn")
	}
	select {
	case t.queue <- struct{}{}:
	case <-ctx.Done():
		t.leave()
		return nil, nil, context.Cause(ctx)
	}
	return t.begin(ctx), t, nil
}

func (t *turn) begin(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	t.change(func() { t.cancel, t.ended = cancel, make(chan struct{}) })
	return ctx
}

func (t *turn) change(do func()) {
	t.pool.mu.Lock()
	defer t.pool.mu.Unlock()
	do()
}

func (t *turn) end() {
	t.change(func() {
		t.cancel()
		t.cancel, t.used, t.running = nil, time.Now(), Running{}
		close(t.ended)
	})
	<-t.queue
	t.leave()
}

func (t *turn) leave() {
	t.change(func() {
		if t.users--; t.users == 0 && t.session == nil {
			t.pool.remove(t.slot)
		}
	})
}

// ensure starts the notebook's kernel if it has none, and returns what the caller should know of it.
func (t *turn) ensure(ctx context.Context, call *op.Call, doc *document.Document, flags interpreter.Flags) (notes []string, err error) {
	if t.isShared() {
		notes, t.news = t.news, nil
		return notes, nil
	}
	if t.session != nil && t.session.Ended() {
		notes = append(notes, fmt.Sprintf("the earlier kernel ended (%s), and its variables with it", t.session.End()))
		t.stop()
	}
	if err := t.checkFolder(doc.Name); err != nil {
		return nil, err
	}
	given := flags != interpreter.Flags{}
	if !given {
		flags = t.flags
	}
	search := session.Search(call, doc.Ref, flags)
	choice, err := search.Choose(doc.Notebook)
	if _, unread := envfile.Read(doc.Workspace, call.Getenv); err == nil && unread != nil && t.session != nil {
		call.Warn(fault.From(unread).Text())
	}
	switch {
	case err != nil && (given || t.session == nil):
		return nil, err
	case t.session == nil:
	case err != nil || choice.String() == t.session.Choice.String():
		return nil, nil
	case given || call.Getenv(jupyterlab.ServerVariable) != "" && (choice.Server != nil || t.session.Choice.Server != nil):
		return nil, fault.New(fault.Conflict, "%s already has a kernel, in %s", doc.Name, t.session.Choice).
			Next("give the flag to `nbkeel kernel restart`, which drops the kernel's variables")
	default:
		return []string{fmt.Sprintf("the kernel is still %s; a restart would use %s", t.session.Choice, choice)}, nil
	}
	started, err := session.Start(ctx, call, search, choice, true)
	if err != nil {
		return nil, err
	}
	flags = flags.Kept(choice)
	t.change(func() {
		t.session, t.flags, t.target, t.folder, t.stuck = started, flags, doc.Ref, session.FolderOf(doc.Ref), false
	})
	return append(notes, fmt.Sprintf("started a kernel in %s (%s)", choice, started.Choice.Why)), nil
}

// saveLate stores output that came after its run had ended. If that fails, the next run says why.
func (t *turn) saveLate() {
	if t.session != nil && t.session.Unsaved() {
		if !t.findNotebook() { // another has its name, and must not get its outputs
			t.session.Detach()
			return
		}
		if _, err := t.session.Save(t.target); fault.Is(err, fault.NotFound) {
			t.session.Detach()
		}
	}
}

func (t *turn) stop() {
	if t.session != nil {
		t.saveLate()
		t.session.Timeline.Close()
		t.session.Stop()
		t.change(func() { t.session, t.spans = nil, nil })
	}
}

func (p *Pool) copySlots() (slots []slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range maps.Values(p.slots) {
		slots = append(slots, *s)
	}
	return slots
}

// snapshot copies the slots, with their notebooks' present names and in the order of those.
func (p *Pool) snapshot() []slot {
	slots := p.copySlots()
	for i, s := range slots {
		slots[i].name(cmp.Or(identity.Find(s.id.notebook), s.notebookFile()))
	}
	slices.SortFunc(slots, func(a, b slot) int { return strings.Compare(a.key, b.key) })
	return slots
}

func (p *Pool) peek(key string) slot {
	file, mark := splitKey(key)
	s := p.peekSlot(slotID{identity.Notebook(file), mark})
	if s.queue != nil {
		s.name(file)
	}
	return s
}

func (p *Pool) peekSlot(id slotID) slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.find(id); s != nil {
		return *s
	}
	return slot{}
}

// interrupt stops the work that has the turn, and reports whether it ended in time.
func (s slot) interrupt(timeout time.Duration) bool {
	return s.interruptUntil(context.Background(), timeout)
}

func (s slot) interruptUntil(ctx context.Context, timeout time.Duration) bool {
	if s.cancel == nil {
		return true
	}
	if s.session != nil {
		s.session.InterruptAgain()
	}
	s.cancel()
	select {
	case <-s.ended:
		return true
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return false
}

// interruptAndTake takes a notebook's turn from whoever has it, killing the kernel if they can't let go.
// A person's kernel is only left.
func (p *Pool) interruptAndTake(ctx context.Context, key string) (context.Context, *turn, error) {
	p.evict(ctx, p.peek(key).id)
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	return p.take(ctx, key, func(string) {})
}

// evict ends the turns in a slot until it is free. A caller that gives up first has killed nothing.
func (p *Pool) evict(ctx context.Context, id slotID) {
	for s := p.peekSlot(id); s.cancel != nil && ctx.Err() == nil; s = p.peekSlot(id) {
		if !s.interruptUntil(ctx, kernel.Grace/2) && s.session != nil && ctx.Err() == nil {
			s.session.Kill()
		}
	}
}

// Len counts the kernels.
func (p *Pool) Len() int { return len(p.copySlots()) }

// Empty reports whether there is neither a kernel nor a checkpoint.
func (p *Pool) Empty() bool { return p.Len()+len(p.RunCache.Passes()) == 0 }

// Close stops every kernel of its own and leaves the others, after saving what they have put out.
func (p *Pool) Close() {
	p.closed.Store(true)
	p.RunCache.Close()
	var all sync.WaitGroup
	for _, s := range p.copySlots() {
		all.Go(func() {
			p.evict(context.Background(), s.id)
			_, t, _ := p.takeSlot(context.Background(), s.id, s.notebookFile(), func(string) {})
			t.stop()
			t.end()
		})
	}
	all.Wait()
}
