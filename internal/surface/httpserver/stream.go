package httpserver

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

const (
	eventStream = "text/event-stream"
	pollTime    = 200 * time.Millisecond // how often a stream looks at the store, where any process may write
)

// A Stream sends server-sent events to a visitor. It may be used from any goroutine.
type Stream struct {
	w     http.ResponseWriter
	ctx   context.Context
	leave context.CancelFunc
	mu    sync.Mutex
}

// Stream begins an answer that stays open until Close. Its context is that of While, and also ends if the client stops reading.
func (v *Visitor) Stream(w http.ResponseWriter, r *http.Request) (context.Context, *Stream) {
	s := &Stream{w: w}
	s.ctx, s.leave = v.While(r.Context())
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	s.write(": open\n\n")
	go every(s.ctx, 15*time.Second, func() { s.write(":\n\n") }) // proxies close what is silent
	return s.ctx, s
}

// Send sends a value as JSON. An event with no id leaves the client's Last-Event-ID as it is.
func (s *Stream) Send(id, name string, value any) { s.write(event(id, name, flow.Encode(value))) }

func event(id, name string, data []byte) string {
	if id != "" {
		id = "id: " + id + "\n"
	}
	return fmt.Sprintf("%sevent: %s\ndata: %s\n\n", id, name, data)
}

func (s *Stream) write(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil && s.flush(text) != nil {
		s.leave()
	}
}

func (s *Stream) flush(text string) error {
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTime))
	if _, err := fmt.Fprint(s.w, text); err != nil {
		return err
	}
	return control.Flush()
}

// Close ends the stream. If it was cut short, or err is not nil, a last event says why.
func (s *Stream) Close(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		err = context.Cause(s.ctx)
	}
	if s.leave(); err != nil {
		_ = s.flush(event("", "error", replyOf(nil, err).body))
	}
}

// followWork sends an operation's progress and outputs as they come, and then its result or its error.
func (s *Server) followWork(w http.ResponseWriter, x *exchange, route *route) {
	ctx, stream := x.Stream(w, x.request)
	defer stream.Close(nil)
	x.events = func(e op.Event) {
		switch {
		case e.Output != nil:
			stream.Send("", "output", e)
		case e.Ran != "":
			stream.Send("", "ran", e)
		default:
			stream.Send("", "progress", e)
		}
	}
	last, name := s.once(ctx, x, route), "result"
	if last.status != http.StatusOK {
		name = "error"
	}
	stream.write(event("", name, last.body))
}
