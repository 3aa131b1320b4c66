package room

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"maps"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/nbkeel/nbkeel/internal/jupyterlab/yjs"
)

// Clients repeat their state every 15 s, and forget one that they have not heard for 30.
const (
	heartbeat = 10 * time.Second
	renewal   = 16 * time.Second
	forgotten = 30 * time.Second
)

// presence is who is in a room.
type presence struct {
	pings, pongs uint64
	peers        map[uint64]peer
	agents       map[string]*agent // of this process, by name
	lobby        *websocket.Conn   // JupyterLab lists its collaborators from a room that is no document's
	dialled      bool
}

// An awareState is what a JupyterLab client says of itself.
type awareState struct {
	User       *user    `json:"user"`
	Cursors    []cursor `json:"cursors,omitempty"`
	ActiveCell string   `json:"activeCellId,omitempty"`
	Current    string   `json:"current,omitempty"`
	Documents  []string `json:"documents,omitempty"`
}

type user struct {
	Username    string `json:"username"`
	Name        string `json:"name"`
	DisplayName string `json:"display_name"`
	Initials    string `json:"initials"`
	Colour      string `json:"color"`
}

type cursor struct {
	Anchor  position `json:"anchor"`
	Head    position `json:"head"`
	Primary bool     `json:"primary"`
	Empty   bool     `json:"empty"`
}

// A position is in a text, before an item or with none at its end.
type position struct {
	Text *yjs.ID `json:"type"`
	Item *yjs.ID `json:"item"`
}

type peer struct {
	awareState
	clock uint64
	heard time.Time
}

type agent struct {
	yjs.ID
	awareState
	active time.Time
}

const agentPrefix = "nbkeel:" // of a user name

func (p peer) isAgent() bool { return strings.HasPrefix(p.User.Username, agentPrefix) }

// ping returns once the server has handled all that was sent before, and has passed on all that it had.
// Both servers echo awareness in order; asking for the state again would stall the room on one of them.
func (r *room) ping(ctx context.Context) error {
	var clock uint64
	r.change(func() { r.pings++; clock = r.pings })
	r.send(yjs.AwarenessFrame(yjs.Presence{ID: yjs.ID{Client: r.client, Clock: clock}, State: []byte("{}")}))
	return r.await(ctx, replyTimeout, func() bool { return r.pongs >= clock })
}

func (r *room) hear(presences []yjs.Presence) {
	for _, p := range presences {
		var state awareState
		_ = json.Unmarshal(p.State, &state) // a field of another shape leaves the rest usable
		switch {
		case p.Client == r.client:
			r.pongs = max(r.pongs, p.Clock)
		case p.Clock < r.peers[p.Client].clock:
		case state.User == nil:
			delete(r.peers, p.Client)
		default:
			r.peers[p.Client] = peer{state, p.Clock, time.Now()}
		}
	}
}

func (r *room) inherit(before *room) {
	before.mu.Lock()
	defer before.mu.Unlock()
	maps.Copy(r.peers, before.peers)
	for name, a := range before.agents {
		r.agents[name] = new(*a)
	}
}

// people returns the others in the room, but for nbkeel's agents.
func (r *room) people() (people []peer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.peers {
		if !p.isAgent() && time.Since(p.heard) < forgotten {
			people = append(people, p)
		}
	}
	return people
}

// appear shows an agent as a collaborator, with its cursor where it has edited, if anywhere.
func (r *room) appear(name string, at *position) {
	if name == "" {
		return
	}
	dial := false
	r.change(func() {
		if r.agents[name] == nil {
			colour := "var(--jp-collaborator-color" + string(rune('1'+crc32.ChecksumIEEE([]byte(name))%7)) + ")"
			r.agents[name] = &agent{ID: yjs.ID{Client: newClient()}, awareState: awareState{
				User:    &user{agentPrefix + name, name, name + " (nbkeel)", strings.ToUpper(string([]rune(name)[:1])), colour},
				Current: "notebook:" + r.open.Path, Documents: []string{r.open.Path},
			}}
		}
		a := r.agents[name]
		if a.active = time.Now(); at != nil {
			a.Cursors = []cursor{{Anchor: *at, Head: *at, Primary: true, Empty: true}}
		}
		dial, r.dialled = !r.dialled, true
	})
	r.announce(func(*agent) bool { return true })
	if dial {
		go r.visitLobby()
	}
}

// announce tells everyone of the agents that stay, and that the others have left.
func (r *room) announce(stays func(*agent) bool) {
	var frames [][]byte
	r.mu.Lock()
	for name, a := range r.agents {
		state, _ := json.Marshal(a.awareState)
		if !stays(a) {
			state = []byte("null")
			delete(r.agents, name)
		}
		a.Clock++
		frames = append(frames, yjs.AwarenessFrame(yjs.Presence{ID: a.ID, State: state}))
	}
	lobby := r.lobby
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(r.ctx, replyTimeout)
	defer cancel()
	for _, frame := range frames {
		if r.send(frame); lobby != nil {
			_ = lobby.Write(ctx, websocket.MessageBinary, frame) // only the list of collaborators depends on it
		}
	}
}

func (r *room) visitLobby() {
	lobby, err := r.open.Server.Dial(r.ctx, roomsPath+"JupyterLab:globalAwareness")
	if err != nil {
		return
	}
	defer func() { _ = lobby.CloseNow() }()
	r.change(func() { r.lobby = lobby })
	r.announce(func(*agent) bool { return true })
	for err == nil {
		_, _, err = lobby.Read(r.ctx)
	}
}

// beat keeps the agents visible, and finds out a link that has died in silence.
func (r *room) beat() {
	running := r.showsRunning()
	r.announce(func(a *agent) bool { return running || time.Since(a.active) < linger })
	_ = r.ping(r.ctx)
	r.change(func() {
		maps.DeleteFunc(r.peers, func(_ uint64, p peer) bool { return time.Since(p.heard) > forgotten })
	})
}

func (r *room) announceLeaving() {
	r.announce(func(*agent) bool { return false })
	var clock uint64
	r.change(func() { r.pings++; clock = r.pings })
	r.send(yjs.AwarenessFrame(yjs.Presence{ID: yjs.ID{Client: r.client, Clock: clock}, State: []byte("null")}))
	closed := time.AfterFunc(time.Second, func() { r.end(errDropped) })
	defer closed.Stop()
	_ = r.conn.Close(websocket.StatusNormalClosure, "")
}

// A Visitor is someone in a room.
type Visitor struct {
	Name  string
	Agent bool
	Cell  int // the index of the cell that they are in, or -1
}

// A Visit is a notebook in a room, and who is there.
type Visit struct {
	Text     []byte
	Visitors []Visitor
	// Unheard is how much longer it may take to hear of everyone: jupyter-collaboration does not tell a
	// newcomer who is there.
	Unheard time.Duration
}

// Visit returns who is in the notebook's room, or nil if it is in none. With wait it stays until it
// has heard of a person, or would have.
func (p Place) Visit(ctx context.Context, wait bool) (*Visit, error) {
	r, err := p.enter(ctx)
	if r == nil {
		return nil, err
	}
	for wait && r.unheard() > 0 && len(r.people()) == 0 && r.alive() && ctx.Err() == nil {
		time.Sleep(50 * time.Millisecond)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	visit := &Visit{Unheard: r.unheard()}
	for _, p := range r.peers {
		if time.Since(p.heard) < forgotten {
			visit.Visitors = append(visit.Visitors, Visitor{Name: p.User.Name, Agent: p.isAgent(), Cell: r.cellOf(p)})
		}
	}
	visit.Text, err = r.text(ctx)
	return visit, err
}

func (r *room) unheard() time.Duration {
	if r.session == "" {
		return 0
	}
	return max(renewal-time.Since(r.joined), 0)
}

// cellOf goes by the selected cell where an extension tells that, and otherwise by the text cursor.
func (r *room) cellOf(p peer) int {
	for i, cell := range r.cellMaps() {
		source := yjs.As(cell.Get("source"), yjs.TextKind)
		if p.ActiveCell != "" {
			if cell.Get("id") == p.ActiveCell {
				return i
			}
		} else if source != nil && len(p.Cursors) > 0 && p.Cursors[0].Head.Text != nil && *p.Cursors[0].Head.Text == source.ID() {
			return i
		}
	}
	return -1
}
