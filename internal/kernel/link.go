package kernel

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/jupyter"
)

const (
	// sharedOutage is how long a server may be out of reach before a person's kernel counts as gone.
	sharedOutage = time.Minute
	// keptRequests is how many of the latest requests may still be waiting for their ends.
	keptRequests = 64
)

// A link is a Transport to a server's kernel that connects again when its connection drops.
// What was on its way is then lost, and nothing is ever sent twice.
type link struct {
	open    *jupyterlab.Open
	session string // by which the server knows this client
	// dropped and mended are called by Receive. mended gets the requests that the drop may have cut off.
	dropped func()
	mended  func(requests []*jupyter.Message)
	outage  time.Duration // after which the kernel counts as gone

	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	changed *sync.Cond
	current jupyter.Transport // nil between connections
	sent    []*jupyter.Message
}

func dialLink(ctx context.Context, open *jupyterlab.Open) (l *link, err error) {
	l = &link{open: open, session: rand.Text(), outage: sharedOutage}
	if l.current, err = open.Connect(ctx, l.session); err != nil {
		return nil, err
	}
	l.changed = sync.NewCond(&l.mu)
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l, nil
}

func (l *link) Send(m *jupyter.Message) error {
	l.mu.Lock()
	for l.current == nil && l.ctx.Err() == nil {
		l.changed.Wait()
	}
	transport := l.current
	if m.Channel == jupyter.Shell {
		l.sent = append(l.sent[max(len(l.sent)-keptRequests, 0):], m)
	}
	l.mu.Unlock()
	if l.ctx.Err() != nil {
		return jupyter.ErrClosed
	}
	if transport.Send(m) != nil { // whether it arrived shows after the next connection is made
		_ = transport.Close()
	}
	return nil
}

func (l *link) Receive() (*jupyter.Message, error) {
	for transport := l.transport(); transport != nil; transport = l.mend() {
		if m, err := transport.Receive(); err == nil {
			return m, nil
		}
		_ = transport.Close()
	}
	_ = l.Close()
	return nil, jupyter.ErrClosed
}

func (l *link) transport() jupyter.Transport {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

// replace returns the requests that were sent on the connection before.
func (l *link) replace(transport jupyter.Transport) (sent []*jupyter.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current, sent, l.sent = transport, l.sent, nil; transport != nil && l.ctx.Err() != nil {
		_ = transport.Close()
	}
	l.changed.Broadcast()
	return sent
}

// mend returns the next connection, or nil if there will be none.
func (l *link) mend() jupyter.Transport {
	cutOff := l.replace(nil)
	l.dropped()
	ctx, cancel := context.WithTimeout(l.ctx, l.outage)
	defer cancel()
	for pause := 20 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 2*time.Second) {
		attempt, tried := context.WithTimeout(ctx, sharedOutage)
		transport, err := l.open.Connect(attempt, l.session)
		if tried(); err == nil {
			l.replace(transport)
			l.mended(cutOff)
			return transport
		}
		if status := jupyterlab.Status(err); status > 0 && status < http.StatusInternalServerError || l.open.Server.Gone() {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil
}

// redial gives up a connection that seems to lead nowhere.
func (l *link) redial() {
	if transport := l.transport(); transport != nil {
		_ = transport.Close()
	}
}

func (l *link) Close() error {
	l.cancel()
	l.redial()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changed.Broadcast()
	return nil
}
