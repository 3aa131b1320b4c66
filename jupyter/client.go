package jupyter

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// ErrClosed reports that the connection to the kernel ended before it answered.
var ErrClosed = errors.New("the connection to the kernel is closed")

// idleGrace is how long one half of a request's end, its reply or its idle status, waits in silence
// for the other before that counts as lost.
const idleGrace = 5 * time.Second

// A Client matches a kernel's answers to requests. It is safe for concurrent use.
type Client struct {
	transport Transport
	observe   func(*Message)
	session   string
	heard     chan struct{} // closed by the first IOPub message
	done      chan struct{}

	mu    sync.Mutex
	calls map[string]*Call
}

// NewClient reads from the transport until it closes. It calls observe, one message at a time, with
// all that comes on IOPub and with every reply, before the request concerned counts as done.
// A kernel drops output that isn't read, so observe must be quick. It may be nil.
func NewClient(transport Transport, observe func(*Message)) *Client {
	c := &Client{
		transport: transport, observe: observe, session: rand.Text(),
		heard: make(chan struct{}), done: make(chan struct{}), calls: map[string]*Call{},
	}
	go c.read()
	return c
}

// Close ends the connection. It leaves the kernel running.
func (c *Client) Close() error { return c.transport.Close() }

// Done is closed once the connection has ended and its last message has been observed.
func (c *Client) Done() <-chan struct{} { return c.done }

// Send sends a message that gets no reply.
func (c *Client) Send(m *Message) error {
	m.Header.Session = c.session
	return c.transport.Send(m)
}

// Go sends a request and returns at once.
func (c *Client) Go(m *Message) *Call { return c.GoAnswering(m, nil) }

// An Input answers a kernel's input(), or reports that there is no answer.
type Input func(prompt string, password bool) (answer string, ok bool)

// GoAnswering is Go for code that may ask for input. input is called in a goroutine of its own, and may be nil.
func (c *Client) GoAnswering(m *Message, input Input) *Call {
	call := &Call{id: m.Header.ID, needsIdle: m.Header.Type == "execute_request", input: input, busy: make(chan struct{}), done: make(chan struct{})}
	c.mu.Lock()
	open := c.calls != nil
	if open {
		c.calls[call.id] = call
	}
	c.mu.Unlock()
	if !open {
		call.err = ErrClosed
		close(call.done)
	} else if c.Send(m) != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.finish(call, ErrClosed)
	}
	return call
}

// Conclude ends a request whose end is known to have been missed, as when a Transport has had to
// connect again. The reply is used unless the kernel's own has come.
func (c *Client) Conclude(requestID string, reply Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.calls[requestID]; call != nil {
		call.reply = cmp.Or(call.reply, &reply)
		c.finish(call, nil)
	}
}

// finish needs c.mu.
func (c *Client) finish(call *Call, err error) {
	if c.calls[call.id] == nil {
		return
	}
	delete(c.calls, call.id)
	if call.timer != nil {
		call.timer.Stop()
	}
	if call.reply == nil {
		call.err = err
	} else {
		call.reply.OutputLost = call.needsIdle && !call.idle
	}
	close(call.done)
}

func (c *Client) read() {
	hear := sync.OnceFunc(func() { close(c.heard) })
	for {
		m, err := c.transport.Receive()
		if err != nil {
			break
		}
		switch m.Channel {
		case Stdin:
			go c.answerInput(m)
			continue
		case IOPub:
			hear()
		}
		if c.observe != nil {
			c.observe(m)
		}
		c.advance(m)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range c.calls {
		c.finish(call, ErrClosed)
	}
	c.calls = nil
	close(c.done)
}

// answerInput sends end-of-file if there is no answer, as for kernels that ask although they were told not to.
func (c *Client) answerInput(request *Message) {
	c.mu.Lock()
	call := c.calls[request.Parent.ID]
	c.mu.Unlock()
	value := "\x04"
	if call != nil && call.input != nil {
		content := rawjson.Decode(request.Content)
		if answer, ok := call.input(content.Get("prompt").Text(), content.Get("password").IsTrue()); ok {
			value = answer
		}
		select {
		case <-call.done: // it was interrupted, and a late answer would go to the next question
			return
		default:
		}
	}
	reply := NewMessage(Stdin, "input_reply", map[string]any{"status": "ok", "value": value})
	reply.Parent = request.Header
	_ = c.Send(reply)
}

func (c *Client) advance(m *Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[m.Parent.ID]
	if call == nil {
		return
	}
	switch {
	case m.Channel != IOPub:
		call.reply = decodeReply(m.Content)
		call.reply.Buffers = m.Buffers
	case m.Header.Type == "status" && rawjson.Decode(m.Content).Get("execution_state").Text() == "idle":
		call.idle = true
	case !call.started:
		call.started = true
		close(call.busy)
	}
	switch {
	case call.reply != nil && (call.idle || !call.needsIdle):
		c.finish(call, nil)
	case !call.needsIdle || call.reply == nil && !call.idle:
	case call.timer != nil:
		call.timer.Reset(idleGrace)
	default:
		call.timer = time.AfterFunc(idleGrace, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if call.reply == nil && c.calls[call.id] != nil {
				// ipykernel sends no reply if an interrupt lands just outside the user's code.
				call.reply = &Reply{Status: "aborted"}
			}
			c.finish(call, nil)
		})
	}
}

// Ready waits until the kernel answers and its output is known to reach this client, and returns
// the kernel_info_reply. Call it once, before any code runs: in IPython it draws a random number.
func (c *Client) Ready(ctx context.Context) (*Reply, error) {
	for {
		reply, err := c.Go(NewMessage(Shell, "kernel_info_request", map[string]any{})).Wait(ctx)
		if err != nil {
			return nil, err
		}
		select {
		case <-c.heard:
			return reply, nil
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// A Call is a request on its way.
type Call struct {
	id                       string
	needsIdle, started, idle bool
	input                    Input
	timer                    *time.Timer
	busy, done               chan struct{}
	reply                    *Reply
	err                      error
}

// Started is closed when the kernel takes the request up. An interrupt before that is lost.
func (c *Call) Started() <-chan struct{} { return c.busy }

// Done is closed when the reply and all the request's output have come, or the connection has ended.
func (c *Call) Done() <-chan struct{} { return c.done }

// Wait returns the reply. If ctx ends first, the request goes on and Wait may be called again.
func (c *Call) Wait(ctx context.Context) (*Reply, error) {
	select {
	case <-c.done:
		return c.reply, c.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// A Reply is a kernel's answer to a request.
type Reply struct {
	Status         string // ok, error or aborted
	ExecutionCount int
	ErrorName      string
	ErrorValue     string
	Exit           bool // the code asked the kernel to end, as exit() does
	OutputLost     bool // the kernel never said that the output was complete
	Content        json.RawMessage
	Buffers        [][]byte
}

func decodeReply(content json.RawMessage) *Reply {
	v := rawjson.Decode(content)
	r := &Reply{Status: v.Get("status").Text(), ErrorName: v.Get("ename").Text(), ErrorValue: v.Get("evalue").Text(), Content: content}
	r.ExecutionCount, _ = v.Get("execution_count").Int()
	for _, payload := range v.Get("payload").Elements() {
		r.Exit = r.Exit || payload.Get("source").Text() == "ask_exit"
	}
	return r
}
