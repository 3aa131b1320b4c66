package chat

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// idleTime is how long a Host keeps a chat's personas after a turn.
const idleTime = 10 * time.Minute

// A Host takes turns for people who come and go, as those of a server do. For each notebook it goes on with the
// latest chat, one turn at a time. Its zero value is ready, and its methods are for any goroutine.
type Host struct {
	mu     sync.Mutex // guards all but the content of the seats' chats, which is for whoever made the seat busy
	seats  map[place]*seat
	closed bool
	work   sync.WaitGroup // the seats that are busy, and the chats that are closing
}

// A place is a subject in a workspace.
type place struct {
	root string
	subject
}

func placeOf(person op.Caller, notebook op.Path) place {
	root := workspace.RootOf(person.Root)
	return place{root, subjectOf(root, person.Root, notebook)}
}

// A seat is the chat that is open in a place.
type seat struct {
	chat  *Chat // nil until one has been opened
	busy  bool
	reply *draft // of the turn under way, or of the last
	stop  context.CancelFunc
	idle  *time.Timer
}

// occupy makes a place's seat busy until leave is called.
func (h *Host) occupy(at place) (*seat, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := cmp.Or(h.seats[at], &seat{})
	switch {
	case h.closed:
		return nil, fault.New(fault.Unavailable, "the server is stopping").Next("try again when it is back")
	case s.busy:
		return nil, fault.New(fault.Conflict, "a turn is under way in this chat").Next("wait for its end, or stop it")
	case h.seats == nil:
		h.seats = map[place]*seat{}
	case s.idle != nil:
		s.idle.Stop()
	}
	h.seats[at], s.busy = s, true
	h.work.Add(1)
	return s, nil
}

func (h *Host) leave(at place, s *seat) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.work.Done()
	if s.busy, s.stop = false, nil; h.closed || s.chat == nil {
		h.vacate(at, s)
		return
	}
	s.idle = time.AfterFunc(idleTime, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.vacate(at, s)
	})
}

// vacate needs the lock.
func (h *Host) vacate(at place, s *seat) {
	if s.busy || h.seats[at] != s {
		return
	}
	if delete(h.seats, at); s.chat != nil {
		h.work.Go(s.chat.Close)
	}
}

// open puts the chat that the options name in a busy seat, in place of the one that is there.
func (h *Host) open(s *seat, options Options) error {
	c, err := Open(options)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.chat != nil {
		h.work.Go(s.chat.Close)
	}
	s.chat, s.reply = c, nil
	return nil
}

// Send is Chat.Send in the latest chat about the options' Notebook, for a Person who has a Root. It returns once the
// message is saved. The turn goes on in the context that life gives.
func (h *Host) Send(options Options, text string, life func() (context.Context, context.CancelFunc)) error {
	at := placeOf(options.Person, options.Notebook)
	s, err := h.occupy(at)
	if err != nil {
		return err
	}
	ctx, stop := life()
	q, err := h.receive(ctx, at, s, options, text)
	if q == nil {
		stop()
		h.leave(at, s)
		return err
	}
	reply := &draft{file: s.chat.Path, message: q.reply}
	s.chat.options.Events = reply.add
	h.mu.Lock()
	if s.reply, s.stop = reply, stop; h.closed {
		stop()
	}
	h.mu.Unlock()
	go func() {
		defer h.leave(at, s)
		defer stop()
		reply.end(s.chat.answer(ctx, q))
	}()
	return nil
}

func (h *Host) receive(ctx context.Context, at place, s *seat, options Options, text string) (*question, error) {
	if last := latest(at.root, at.subject); s.chat == nil || s.chat.Path != last ||
		!slices.Equal(s.chat.options.Person.Tenant.Excluded, options.Person.Tenant.Excluded) {
		options.Resume = last != ""
		if err := h.open(s, options); err != nil {
			return nil, err
		}
	}
	s.chat.options.Person = options.Person
	if err := s.chat.Switch(cmp.Or(options.Persona, s.chat.Persona())); err != nil {
		return nil, err
	}
	q, err := s.chat.receive(ctx, text, nil)
	if q == nil && err == nil { // it only named a persona
		err = s.chat.write(func(*File) {})
	}
	return q, err
}

// Begin makes a new chat the latest about the options' Notebook.
func (h *Host) Begin(options Options) error {
	at := placeOf(options.Person, options.Notebook)
	s, err := h.occupy(at)
	if err != nil {
		return err
	}
	defer h.leave(at, s)
	if last, err := h.Look(options.Person, options.Notebook, ""); err == nil && options.Persona == persona.Builtin && !last.failed() {
		options.Model = last.Model
	}
	if err := h.open(s, options); err != nil {
		return err
	}
	return s.chat.write(func(*File) {})
}

// Resume makes one of a Transcript's Others the latest chat.
func (h *Host) Resume(person op.Caller, notebook op.Path, file string) error {
	at := placeOf(person, notebook)
	s, err := h.occupy(at)
	if err != nil {
		return err
	}
	defer h.leave(at, s)
	if !slices.ContainsFunc(chatsIn(at.root, at.subject), func(other Summary) bool { return other.File == file }) {
		return noChat(file)
	}
	return os.Chtimes(filepath.Join(folder(at.root), file), time.Time{}, time.Now())
}

func noChat(file string) error {
	return fault.New(fault.NotFound, "this notebook has no chat %.80q", file).Next("pick one from its list of chats")
}

// Stop stops the turn whose reply has this ID, if that is still under way.
func (h *Host) Stop(person op.Caller, notebook op.Path, reply string) {
	at := placeOf(person, notebook)
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.seats[at]; s != nil && s.stop != nil && s.reply.now().ID == reply {
		s.stop()
	}
}

// Close stops all turns, and returns when they are saved and their personas have ended.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	for at, s := range h.seats {
		if h.vacate(at, s); s.stop != nil {
			s.stop()
		}
	}
	h.mu.Unlock()
	h.work.Wait()
}

// A Transcript is a chat as it stands.
type Transcript struct {
	ID, Path string // "" if there is no chat yet
	Persona  string // who had the last message
	Model    string // the built-in persona's, if the chat began with one of its own
	Messages []Message
	Running  string // the ID of the reply that is under way, which is among the messages as far as it has come
	Earlier  bool   // it is not the latest chat about its notebook
	Others   []Summary

	root string
}

func (t Transcript) failed() bool {
	if len(t.Messages) == 0 {
		return false
	}
	details := t.Messages[len(t.Messages)-1].Metadata.Details
	return details != nil && details.Error != ""
}

// Look returns a chat about a notebook, by its file's name, or the latest for "".
func (h *Host) Look(person op.Caller, notebook op.Path, file string) (t Transcript, err error) {
	at := placeOf(person, notebook)
	h.mu.Lock()
	s := *cmp.Or(h.seats[at], &seat{})
	h.mu.Unlock()
	if s.stop != nil {
		t.Path, t.Running = s.reply.file, s.reply.now().ID
	} else if t.Path = latest(at.root, at.subject); t.Path == "" {
		return t, nil
	}
	t.root, t.Others = at.root, chatsIn(at.root, at.subject)
	if file != "" && file != filepath.Base(t.Path) {
		if !slices.ContainsFunc(t.Others, func(other Summary) bool { return other.File == file }) {
			return Transcript{}, noChat(file)
		}
		t.Path, t.Running, t.Earlier = filepath.Join(folder(at.root), file), "", true
	}
	t.Others = slices.DeleteFunc(t.Others, func(other Summary) bool { return other.Messages == 0 || other.File == filepath.Base(t.Path) })
	f, err := Read(t.Path)
	if err != nil {
		return t, err
	}
	if f.restored {
		repair(t.Path)
	}
	t.ID, t.Persona, t.Model, t.Messages = f.id(), f.state().Persona, f.state().Model, f.Messages()
	if s.reply != nil && s.reply.file == t.Path { // after its turn, it is missing only if it could not be saved
		if reply := s.reply.now(); !slices.ContainsFunc(t.Messages, func(m Message) bool { return m.ID == reply.ID }) {
			t.Messages = append(t.Messages, reply)
		}
	}
	return t, nil
}

// Usage sums what the replies took, as far as that is known.
func (t Transcript) Usage() (sum persona.Usage) {
	for _, m := range t.Messages {
		if details := m.Metadata.Details; details != nil {
			sum.Tokens, sum.Cost = plus(sum.Tokens, details.Tokens), plus(sum.Cost, details.Cost)
			sum.PricesOf = max(sum.PricesOf, details.PricesOf)
		}
	}
	return sum
}

func plus[T int64 | float64](a, b *T) *T {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}
