package kernel

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/jupyter"
)

const (
	// resendType is the control message that asks the probe for what it has published since some number, and its answer.
	resendType = "nbkeel_resend"
	numberKey  = "nbkeel_number"
	// ownedOutage is how long nbkeel goes on trying to reach a kernel of its own. A laptop may sleep over a weekend.
	ownedOutage = 7 * 24 * time.Hour
)

// A gapless link loses no message. The probe numbers all that it publishes and keeps the latest, so what a dropped connection
// or the server's rate limit has swallowed can be asked for again. Until a numbered message comes, it is a plain link.
// Only the goroutine that calls Receive touches its fields.
type gapless struct {
	*link
	kernel        *Kernel
	last, highest int                // the numbers of the last message that was passed on, and of the last one seen
	asking        string             // the id of the request for what is missing
	cutOff        []*jupyter.Message // the requests that were sent on connections which have dropped
	ready, held   []*jupyter.Message // held are replies, which must not overtake their outputs
}

func (k *Kernel) withoutGaps(l *link) *gapless {
	g := &gapless{link: l, kernel: k}
	dropped, mended := l.dropped, l.mended
	l.outage = ownedOutage
	l.dropped = func() {
		if g.last == 0 {
			dropped()
		}
	}
	l.mended = func(cutOff []*jupyter.Message) {
		if g.last == 0 {
			mended(cutOff)
			return
		}
		g.cutOff = append(g.cutOff, cutOff...)
		g.ask()
	}
	return g
}

// ask is followed by a request that any kernel answers. One that has been restarted meanwhile then shows its new life.
func (g *gapless) ask() {
	request := jupyter.NewMessage(jupyter.Control, resendType, map[string]int{"after": g.last})
	g.asking = request.Header.ID
	for _, m := range []*jupyter.Message{request, jupyter.NewMessage(jupyter.Control, "kernel_info_request", struct{}{})} {
		m.Header.Session = g.session
		_ = g.Send(m)
	}
}

func (g *gapless) Receive() (*jupyter.Message, error) {
	for len(g.ready) == 0 {
		m, err := g.link.Receive()
		if err != nil {
			return nil, err
		}
		g.take(m)
	}
	m := g.ready[0]
	g.ready = g.ready[1:]
	return m, nil
}

func (g *gapless) take(m *jupyter.Message) {
	number, numbered := rawjson.Decode(m.Metadata).Get(numberKey).Int()
	switch {
	case m.Header.Type == resendType:
		if m.Parent.ID == g.asking {
			g.fill(m)
		}
	case numbered && m.Channel == jupyter.IOPub:
		if g.highest = max(g.highest, number); g.asking == "" && number == g.last+1 {
			g.last, g.ready = number, append(g.ready, m)
		} else if g.asking == "" && number > g.last {
			g.ask()
		}
	case m.Header.Type == "stream" && g.last > 0: // the server's notice that it is holding output back
	case m.Channel == jupyter.Shell && g.asking != "":
		g.held = append(g.held, m)
	default:
		g.ready = append(g.ready, m)
	}
}

// A resent is the probe's answer.
type resent struct {
	First    int // the number of the first message
	More     bool
	Messages []resentMessage
	Replies  []resentMessage
	Begun    []string // the latest requests that the kernel has taken up
}

type resentMessage struct {
	Header            jupyter.Header
	Parent            jupyter.Header
	Metadata, Content string
	Buffers           [][]byte
}

func (r resentMessage) on(channel jupyter.Channel) *jupyter.Message {
	return &jupyter.Message{Channel: channel, Header: r.Header, Parent: r.Parent, Metadata: []byte(r.Metadata), Content: []byte(r.Content), Buffers: r.Buffers}
}

func (g *gapless) fill(answer *jupyter.Message) {
	var r resent
	if err := json.Unmarshal(answer.Content, &r); err != nil {
		_ = g.Close()
		return
	}
	if r.First > g.last+1 { // it has not kept so much
		g.kernel.noteDrop()
		go g.kernel.recover(nil)
	}
	for _, m := range r.Messages {
		g.ready = append(g.ready, m.on(jupyter.IOPub))
	}
	if g.last = r.First + len(r.Messages) - 1; r.More || g.last < g.highest {
		g.ask()
		return
	}
	for _, reply := range r.Replies {
		if slices.ContainsFunc(g.cutOff, func(m *jupyter.Message) bool { return m.Header.ID == reply.Parent.ID }) {
			g.held = append(g.held, reply.on(jupyter.Shell))
		}
	}
	for _, request := range g.cutOff {
		if g.kernel.awaits(request) {
			g.resend(request, slices.Contains(r.Begun, request.Header.ID))
		}
	}
	g.ready, g.held, g.cutOff, g.asking = append(g.ready, g.held...), nil, nil, ""
}

// resend sends a request again that the kernel has not taken up. Should the first be in its queue after all, the kernel drops
// the second, as it does any message whose signature it has seen. One that is running is noted for the next drop.
func (g *gapless) resend(request *jupyter.Message, begun bool) {
	if !begun {
		_ = g.Send(request)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sent = append(g.sent, request)
}

func (k *Kernel) awaits(request *jupyter.Message) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.awaited[request.Header.ID] != nil
}
