package persona

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// stopGrace is how long an agent has to end a turn that is stopped.
const stopGrace = 3 * time.Second

// An Event is news from a turn. It has one field set.
type Event struct {
	Text string    `json:"text,omitempty"` // the next piece of the reply
	Tool *ToolCall `json:"tool,omitempty"` // one that has begun or changed
	Note string    `json:"note,omitempty"` // from nbkeel
}

// A Reply is what came of a turn, as far as that went.
type Reply struct {
	Text  string     `json:"text"`
	Stop  string     `json:"stop"` // ACP's reason, such as end_turn or cancelled, or else "error"
	Tools []ToolCall `json:"tools"`
	Usage
	// Refusals say why permissions were refused, which the protocol has no way to tell the agent.
	Refusals []string `json:"-"`
}

// Stopped is a Reply's Stop when the turn's context ended.
const Stopped = string(acp.StopReasonCancelled)

// A turn's fields are guarded by the session's mutex.
type turn struct {
	ctx      context.Context
	requests sync.WaitGroup
	events   func(Event)
	text     strings.Builder
	redactor secret.Redactor
	parted   bool // a tool call has come since the last text
	room     int  // how many more bytes the agent may send
	reply    Reply
	calls    map[string]int    // places in the reply's Tools
	allowed  map[string]string // by file, the content that a person has seen and allowed
}

// Prompt has the persona take a turn, which stops when the context ends. It returns a reply even with an
// error. Events come one at a time.
func (s *Session) Prompt(ctx context.Context, prompt []acp.ContentBlock, events func(Event)) (Reply, error) {
	t := &turn{events: events, calls: map[string]int{}, allowed: map[string]string{}, room: s.options.Caller.Limits().OutputMiB << 20}
	turnCtx, end := context.WithCancel(ctx)
	defer end()
	t.ctx, t.reply.Tools = turnCtx, []ToolCall{}
	s.mu.Lock()
	s.turn = t
	s.mu.Unlock()

	for _, block := range prompt {
		if block.Text != nil {
			block.Text.Text = secret.Redact(block.Text.Text)
		}
	}

	answered := make(chan struct{})
	go s.stopWhen(ctx, answered)
	response, err := request[acp.PromptResponse](context.WithoutCancel(ctx), s, s.maxWait(), acp.AgentMethodSessionPrompt,
		acp.PromptRequest{SessionId: acp.SessionId(s.ID), Prompt: prompt})
	close(answered)
	if s.Broken() {
		s.proc.stop(0)
	}

	s.mu.Lock()
	s.turn = nil
	s.mu.Unlock()
	end()
	t.requests.Wait()
	t.say(t.redactor.Flush())
	t.reply.Text = t.text.String()
	t.reply.count(response, err)
	switch {
	case ctx.Err() != nil:
		t.reply.Stop, err = Stopped, nil
	case err != nil:
		t.reply.Stop = "error"
	default:
		t.reply.Stop = string(cmp.Or(response.StopReason, acp.StopReasonEndTurn))
	}
	return t.reply, err
}

// stopWhen tells the agent to stop when the context ends, and gives up on one that does not.
func (s *Session) stopWhen(ctx context.Context, answered <-chan struct{}) {
	select {
	case <-answered:
		return
	case <-ctx.Done():
	}
	go s.askToStop()
	select {
	case <-answered:
	case <-time.After(stopGrace):
		s.fail(context.Canceled)
	}
}

func (s *Session) askToStop() {
	_ = s.conn.SendNotification(context.Background(), acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: acp.SessionId(s.ID)})
}

// update takes in a notification. Those that come between turns, as when a session is loaded, are dropped.
func (s *Session) update(params json.RawMessage) {
	var n struct {
		Update struct {
			Type string `json:"sessionUpdate"`
			toolUpdate
			Cost *acp.Cost
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t, u := s.turn, &n.Update
	if json.Unmarshal(params, &n) != nil || t == nil {
		return
	}
	switch u.Type {
	case "agent_message_chunk":
		var block struct{ Text string }
		_ = json.Unmarshal(u.Content, &block)
		t.room -= len(block.Text)
		t.say(t.redactor.Write(block.Text))
	case "tool_call", "tool_call_update":
		t.room -= len(u.Title) + len(u.RawInput) + len(u.ID)
		t.track(u.toolUpdate)
	case "usage_update":
		if u.Cost != nil && u.Cost.Currency == "USD" && u.Cost.Amount >= s.spent { // the sum for the session
			t.reply.Cost = new(u.Cost.Amount - s.spent + *cmp.Or(t.reply.Cost, new(0.0)))
			s.spent = u.Cost.Amount
		}
	}
	if t.room < 0 {
		s.fail(fault.New(fault.Limit, "%s sent more in one turn than the limit, and was stopped", s.Name).
			Next("raise limits.output_mib in %s", workspace.SettingsFile))
	}
}

func (t *turn) say(text string) {
	if text == "" {
		return
	}
	if t.parted && t.text.Len() > 0 {
		t.text.WriteString("\n\n"[min(t.text.Len()-len(strings.TrimRight(t.text.String(), "\n")), 2):])
	}
	t.parted = false
	t.text.WriteString(text)
	t.events(Event{Text: text})
}

// Once puts one prompt to a persona, which gets no tools and has every permission refused.
func Once(ctx context.Context, caller op.Caller, name, prompt string) (Reply, error) {
	ws, err := workspace.Find(cmp.Or(caller.Root, caller.Dir))
	if err != nil {
		return Reply{}, err
	}
	roster, err := RosterOf(ws, "")
	if err != nil {
		return Reply{}, err
	}
	p, err := roster.Find(name)
	if err != nil {
		return Reply{}, err
	}
	chat := rand.Text()
	defer approval.Withdraw(chat)
	s, err := Start(ctx, p, Options{Caller: p.Caller(caller, cmp.Or(caller.Root, ws.Root), chat)})
	if err != nil {
		return Reply{}, err
	}
	defer s.Close()
	reply, err := s.Prompt(ctx, []acp.ContentBlock{acp.TextBlock(prompt)}, func(Event) {})
	return reply, cmp.Or(err, context.Cause(ctx), reply.Unfinished(p.Name))
}

// Unfinished is the error for a reply that ended before the persona meant it to, or nil.
func (r Reply) Unfinished(persona string) error {
	if r.Stop == string(acp.StopReasonEndTurn) {
		return nil
	}
	return fault.New(fault.Died, "%s stopped before the end of its answer (%s)", persona, r.Stop).Next("try a shorter or a different prompt")
}
