package chat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// A Turn is a persona's answer to one message.
type Turn struct {
	Chat    string `json:"chat"`
	File    string `json:"file"`
	Persona string `json:"persona"`
	persona.Reply
	Changed bool         `json:"changed"`           // it wrote or ran something, which review shows
	Running []string     `json:"running,omitempty"` // the notebooks in which its code had not ended when it did
	Error   *fault.Error `json:"error,omitempty"`

	notes []string
}

// Send gives a person's message to a persona, and waits for the end of the turn or of the context. @NAME at
// its start switches persona, and with nothing after that there is no turn. @file: and @cell: attach, as do the
// references given. Once the message is saved, a failure is the Turn's.
func (c *Chat) Send(ctx context.Context, text string, references ...Reference) (*Turn, error) {
	q, err := c.receive(ctx, text, references)
	if q == nil {
		return nil, err
	}
	return c.answer(ctx, q), nil
}

// A question is a message that has been saved, and has no answer yet.
type question struct {
	Message
	attachments []attachment
	before      []Message
	reply       Message // as far as it is known: its ID and sender
}

// receive is the part of Send that can refuse a message. With no message there is no question.
func (c *Chat) receive(ctx context.Context, text string, references []Reference) (*question, error) {
	text = strings.TrimSpace(text)
	first := text[:strings.IndexFunc(text+" ", unicode.IsSpace)]
	if name, ok := strings.CutPrefix(strings.TrimRight(first, ",:"), "@"); ok && name != "" && !strings.Contains(name, ":") {
		if err := c.Switch(name); err != nil {
			return nil, err
		}
		text = strings.TrimSpace(text[len(first):])
	}
	if text == "" {
		return nil, nil
	}
	attachments, err := c.attach(ctx, append(referencesIn(text), references...))
	if err != nil {
		return nil, err
	}
	return c.pose(newMessage(c.options.Person.Who(), text), false, attachments)
}

func (c *Chat) pose(m Message, bot bool, attachments []attachment) (*question, error) {
	m.Mentions = []string{c.Persona()}
	before, err := c.save(m, bot, attachments)
	if err == nil {
		err = audit.Add(c.Root, audit.Record{Who: c.Persona(), By: m.Sender, Chat: c.ID, Op: audit.Prompt, Text: m.Body})
	}
	if err != nil {
		return nil, err
	}
	return &question{m, attachments, before, newMessage(c.Persona(), "")}, nil
}

// answer has the persona answer a question and saves the answer, as far as that got.
func (c *Chat) answer(ctx context.Context, q *question) *Turn {
	name, began := c.Persona(), time.Now()
	turn := &Turn{Chat: c.ID, File: c.Path, Persona: name, Reply: persona.Reply{Stop: "error", Tools: []persona.ToolCall{}}}
	session, err := c.session(ctx)
	if err == nil {
		prompt := c.briefing(q.before, c.state.Sessions[name].Seen)
		for _, a := range q.attachments {
			prompt = append(prompt, a.block(session.Pictures))
		}
		turn.Reply, err = c.prompt(ctx, session, append(prompt, acp.TextBlock(q.Body)), func(e persona.Event) {
			if c.options.Events(e); e.Note != "" {
				turn.notes = append(turn.notes, e.Note)
			}
		})
	} else if ctx.Err() != nil {
		turn.Stop, err = persona.Stopped, nil
	}
	if err != nil {
		turn.Error = fault.From(err)
		if c.state.Sessions[name].Seen == "" { // it has never answered, so it loses nothing, and a corrected key is read again
			c.dismiss(name)
		}
	} else if session != nil && !session.Broken() {
		c.state.Sessions[name] = memory{ID: session.ID, Seen: q.reply.ID}
	}
	running := c.sumUp(turn, began)
	_, unsaved := c.save(turn.message(q.reply.ID), true, nil)
	if err = cmp.Or(err, unsaved, audit.Add(c.Root, turn.record())); err != nil {
		turn.Error = fault.From(err)
	}
	if ctx.Err() != nil && len(running) > 0 {
		c.jobs().interrupt(context.WithoutCancel(ctx), running)
		c.sumUp(turn, began)
	}
	return turn
}

// message is the turn as a chat's file keeps it.
func (t *Turn) message(id string) Message {
	details := &Details{Stop: t.Stop, Tools: t.Tools, Refusals: t.Refusals, Notes: t.notes, Changed: t.Changed, Busy: len(t.Running) > 0, Usage: t.Usage}
	if t.Error != nil {
		details.Error, details.Hint = secret.Redact(t.Error.Message), secret.Redact(t.Error.Hint)
	}
	m := newMessage(t.Persona, t.Text)
	if details.ending() != "" && m.Body != "" {
		m.Body += "\n\n"
	}
	m.ID, m.Body, m.Metadata.Details = id, m.Body+details.ending(), details
	return m
}

func (t *Turn) record() audit.Record {
	record := audit.Record{
		Who: t.Persona, Chat: t.Chat, Op: audit.Reply, Text: t.Text, Result: audit.OK, Tokens: int(*cmp.Or(t.Tokens, new(int64))), Cost: t.Cost,
	}
	switch {
	case t.Error != nil:
		record.Result, record.Error = audit.Failed, t.Error.Message
	case t.Stop == persona.Stopped:
		record.Result = "stopped"
	}
	return record
}

func (c *Chat) jobs() jobs { return jobs{c.options.Dispatcher, c.options.Person, c.Root, c.ID} }

// sumUp reads from the audit log what a turn did, and returns the starts of the chat's executions that have not ended.
func (c *Chat) sumUp(turn *Turn, began time.Time) (running []audit.Record) {
	_ = audit.Newest(c.Root, func(r audit.Record) bool {
		if r.Time.Before(began.Truncate(time.Millisecond)) {
			return false
		}
		acts := r.Effect == string(op.Write) || r.Effect == string(op.Execute)
		turn.Changed = turn.Changed || r.Chat == c.ID && acts && r.Result != audit.Refused && r.Result != audit.Waiting
		return true
	})
	running = c.jobs().running(c.began)
	turn.Running = filesOf(c.Root, running)
	return running
}

// prompt runs the persona's turn, and beside it hands its approvals on. Those that are left are withdrawn.
func (c *Chat) prompt(ctx context.Context, session *persona.Session, prompt []acp.ContentBlock, events func(persona.Event)) (persona.Reply, error) {
	approval.Withdraw(c.ID)
	asking, stop := context.WithCancel(ctx)
	var asker sync.WaitGroup
	if c.options.Ask != nil {
		asker.Go(func() { c.askAll(asking) })
	}
	reply, err := session.Prompt(ctx, prompt, events)
	stop()
	asker.Wait()
	left := approval.All()
	approval.Withdraw(c.ID)
	for _, a := range left {
		switch {
		case a.Chat != c.ID || ctx.Err() != nil:
		case a.Answer == nil:
			events(persona.Event{Note: fmt.Sprintf("the turn ended before %s (%s) had an answer, so that was not done", a.ID, a.Title)})
		case a.Answer.Allowed:
			events(persona.Event{Note: fmt.Sprintf("%s (%s) was allowed, but %s had stopped waiting, so that was not done", a.ID, a.Title, a.Agent)})
		case a.Answer.Reason != "":
			reply.Refusals = append(reply.Refusals, a.Title+": "+secret.Redact(a.Answer.Reason))
		}
	}
	return reply, err
}

const approvalPoll = 50 * time.Millisecond

func (c *Chat) waiting() []*approval.Approval {
	return slices.DeleteFunc(approval.All(), func(a *approval.Approval) bool { return a.Chat != c.ID || a.Answer != nil })
}

func (c *Chat) askAll(ctx context.Context) {
	asked := map[string]bool{}
	for retry.Sleep(ctx, approvalPoll) == nil {
		waiting := c.waiting()
		if i := slices.IndexFunc(waiting, func(a *approval.Approval) bool { return !asked[a.ID] }); i >= 0 {
			asked[waiting[i].ID] = true
			c.ask(ctx, waiting[i])
		}
	}
}

func (c *Chat) ask(ctx context.Context, a *approval.Approval) {
	ctx, settled := context.WithCancel(ctx)
	defer settled()
	go func() {
		for retry.Sleep(ctx, approvalPoll) == nil {
			if now, err := approval.Get(a.ID); err != nil || now.Answer != nil {
				settled()
			}
		}
	}()
	c.options.Ask(ctx, a)
}
