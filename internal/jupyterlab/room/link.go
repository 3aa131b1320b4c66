package room

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/yjs"
)

var (
	errDropped = errors.New("the link to the server dropped")
	errNoRooms = errors.New("the server has no rooms")
)

// A room is one connection to a notebook's room, with a copy of its document. Once it drops it is dead.
type room struct {
	open     *jupyterlab.Open
	file     string
	identity fs.FileInfo
	fileID   string
	session  string // of jupyter-collaboration; the other server has none
	conn     *websocket.Conn
	client   uint64
	joined   time.Time
	ctx      context.Context // ends when the link does
	end      context.CancelCauseFunc

	askedOfService sync.Once
	service        bool

	turn sync.Mutex // held during an edit

	mu      sync.Mutex
	news    chan struct{} // closed and replaced after each frame
	doc     *yjs.Doc
	synced  bool
	frozen  bool // an edit is being worked out against the copy, so updates wait in the inbox
	inbox   []arrival
	echoed  uint64 // the server has sent our edits back up to this clock
	used    time.Time
	written map[*yjs.Type]writtenCell
	presence
	disk
}

type arrival struct {
	*yjs.Update
	at time.Time
}

// newClient returns a client number, which Yjs keeps to 32 bits. jupyter-collaboration loads files as 0.
func newClient() uint64 { return 1 + rand.Uint64N(1<<32-1) }

// join connects to a notebook's room. What is known of the people there is taken from the room before.
func join(ctx context.Context, open *jupyterlab.Open, file string, identity fs.FileInfo, before *room) (*room, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*replyTimeout) // the server may have to load the notebook
	defer cancel()
	r := &room{
		open: open, file: file, identity: identity, client: newClient(), joined: time.Now(), used: time.Now(),
		news: make(chan struct{}), presence: presence{peers: map[uint64]peer{}, agents: map[string]*agent{}},
	}
	r.doc = yjs.New(r.client)
	if before != nil && before.open.Server.URL == open.Server.URL && before.open.Path == open.Path {
		r.inherit(before)
	}
	path, err := r.locate(ctx)
	if err != nil {
		return nil, err
	}
	if r.conn, err = open.Server.Dial(ctx, path); err != nil {
		return nil, err
	}
	r.ctx, r.end = context.WithCancelCause(context.Background())
	context.AfterFunc(r.ctx, func() { _ = r.conn.CloseNow() })
	go r.listen()
	r.send(yjs.RequestAll())
	if err := r.await(ctx, 3*replyTimeout, func() bool { return r.synced }); err != nil {
		r.end(errDropped)
		return nil, err
	}
	return r, nil
}

// locate asks each kind of server in its own way for the path of the room.
func (r *room) locate(ctx context.Context) (path string, err error) {
	var answer struct{ FileID, SessionID, ID string }
	kind := map[string]string{"format": "json", "type": "notebook"}
	err = r.open.Server.Do(ctx, http.MethodPut, "api/collaboration/session/"+jupyterlab.Escape(r.open.Path), kind, &answer)
	if absent(err) {
		err = r.open.Server.Do(ctx, http.MethodPost, "api/fileid/index?path="+url.QueryEscape(r.open.Path), nil, &answer)
	}
	if absent(err) {
		return "", errNoRooms
	}
	r.fileID, r.session = answer.FileID+answer.ID, answer.SessionID
	return roomsPath + "json:notebook:" + url.PathEscape(r.fileID) + "?sessionId=" + url.QueryEscape(r.session), err
}

const roomsPath = "api/collaboration/room/"

func absent(err error) bool {
	return jupyterlab.Status(err) == http.StatusNotFound || jupyterlab.Status(err) == http.StatusMethodNotAllowed
}

func (r *room) alive() bool { return r.ctx.Err() == nil }

func (r *room) inUse() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.frozen || time.Since(r.used) < linger
}

// send leaves a failure to be found by whoever awaits the answer.
func (r *room) send(frame []byte) {
	ctx, cancel := context.WithTimeout(r.ctx, 3*replyTimeout)
	defer cancel()
	if r.conn.Write(ctx, websocket.MessageBinary, frame) != nil {
		r.end(errDropped)
	}
}

func (r *room) listen() {
	for {
		_, frame, err := r.conn.Read(r.ctx)
		if err != nil {
			if status := websocket.CloseStatus(err); status > 0 {
				r.end(fmt.Errorf("%w: it closed the room with code %d", errDropped, status))
			}
			r.end(errDropped)
			return
		}
		m, err := yjs.ParseMessage(frame)
		if err != nil {
			r.end(fmt.Errorf("%w: %w", errDropped, err))
			return
		}
		if m.Kind == yjs.Request {
			r.send(yjs.ReplyNothing())
		}
		r.change(func() { r.receive(m, frame) })
	}
}

// change does something under the lock, and wakes those who wait.
func (r *room) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
	close(r.news)
	r.news = make(chan struct{})
}

func (r *room) receive(m yjs.Message, frame []byte) {
	switch m.Kind {
	case yjs.Reply, yjs.Change:
		if reach := m.Update.Reach(r.client); reach > r.echoed {
			r.echoed, r.edited = reach, time.Now()
		}
		if r.inbox = append(r.inbox, arrival{m.Update, time.Now()}); !r.frozen {
			r.applyInbox()
		}
		r.synced = r.synced || m.Kind == yjs.Reply
	case yjs.Awareness:
		r.hear(m.Presences)
	case yjs.Other:
		if bytes.Contains(frame, []byte(`"responseTo"`)) {
			r.answers++
		}
	}
}

func (r *room) applyInbox() {
	for _, a := range r.inbox {
		before := r.state().Version()
		if r.doc.Apply(a.Update); r.synced && r.state().Version() != before && r.state().Get("dirty") == false {
			r.agreed = a.at
		}
	}
	r.inbox = nil
}

// watch waits for a condition, which it tests under the lock, and reports whether it came in time.
func (r *room) watch(ctx context.Context, limit time.Duration, met func() bool) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		r.mu.Lock()
		done, news := met(), r.news
		r.mu.Unlock()
		if done || !r.alive() {
			return done
		}
		select {
		case <-news:
		case <-r.ctx.Done():
		case <-ctx.Done():
			return false
		case <-timer.C:
			return false
		}
	}
}

// await is watch for an answer that is due. Without it the link counts as dropped.
func (r *room) await(ctx context.Context, limit time.Duration, met func() bool) error {
	if r.watch(ctx, limit, met) {
		return nil
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	r.end(fmt.Errorf("%w: it did not answer in %v", errDropped, limit))
	return context.Cause(r.ctx)
}

// catchUp brings the copy up to date with the server, and the server with the file.
func (r *room) catchUp(ctx context.Context) error {
	r.change(func() { r.used = time.Now() })
	r.awaitReload(ctx)
	if err := r.ping(ctx); err != nil {
		return err
	}
	r.clearRunning(hasEnded)
	return nil
}

func (r *room) leave() {
	if r.alive() {
		r.awaitSave()
		r.announceLeaving()
	}
	r.end(errDropped)
}

// The roots of the document. The last is nbkeel's own, which the servers pass on and don't save.
func (r *room) cells() *yjs.Type { return r.doc.Root("cells", yjs.ArrayKind) }
func (r *room) meta() *yjs.Type  { return r.doc.Root("meta", yjs.MapKind) }
func (r *room) state() *yjs.Type { return r.doc.Root("state", yjs.MapKind) }
func (r *room) notes() *yjs.Type { return r.doc.Root("nbkeel", yjs.MapKind) }
