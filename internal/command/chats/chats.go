// Package chats has the operations through which the command line and the web app hold chats. Package chat takes the turns.
package chats

import (
	"cmp"
	"context"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/chat"
	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// A Service keeps the web app's chats between its requests.
type Service struct {
	Dispatcher *op.Dispatcher
	Version    string

	host chat.Host
}

// Close stops the chats' turns, and ends their personas.
func (s *Service) Close() { s.host.Close() }

// Ops returns the operations. A chat logs each prompt and reply, and its persona's calls meet the dispatcher one by one.
func (s *Service) Ops() []*op.Op {
	forPages := func(name string, effect op.Effect, right op.Right) op.Spec {
		return op.Spec{Name: name, Effect: effect, Right: right, PersonOnly: true, Unlisted: true, LogsItself: true}
	}
	return []*op.Op{
		op.Define(op.Spec{Name: "chat", Effect: op.Read, Unlisted: true, LogsItself: true}, s.hold),
		op.Define(forPages("chat show", op.Read, op.RightRead), s.show),
		op.Define(forPages("chat send", op.Execute, op.RightExecute), s.send),
		op.Define(forPages("chat new", op.Execute, op.RightExecute), s.begin),
		op.Define(forPages("chat resume", op.Execute, op.RightExecute), s.resume),
		op.Define(forPages("chat stop", op.Execute, op.RightExecute), s.stop),
	}
}

// Input is the input of chat, which lasts for the whole conversation.
type Input struct {
	Notebook op.Path  `json:"path,omitempty"`
	File     op.Path  `json:"file,omitempty"`
	Persona  string   `json:"persona,omitempty"`
	Model    string   `json:"model,omitempty"`
	Resume   bool     `json:"resume,omitempty"`
	Terminal Terminal `json:"-"`
}

// A Terminal is the person's end of a conversation.
type Terminal interface {
	// Converse sends the person's messages until they leave.
	Converse(context.Context, *chat.Chat)
	// Event and Ask are those of chat.Options.
	Event(persona.Event)
	Ask(context.Context, *approval.Approval)
}

func (s *Service) hold(ctx context.Context, call *op.Call, in *Input) (*op.Message, error) {
	if in.Terminal == nil { // a person has replaced the input while approving it
		return nil, fault.New(fault.Usage, "the start of a chat can't be edited").Next("allow or deny it as it is")
	}
	options, err := s.options(call, in.Notebook, in.Persona)
	if err != nil {
		return nil, err
	}
	options.File, options.Model, options.Resume, options.Events, options.Ask = in.File, in.Model, in.Resume, in.Terminal.Event, in.Terminal.Ask
	c, err := chat.Open(options)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	in.Terminal.Converse(ctx, c)
	return &op.Message{}, nil
}

func (s *Service) options(call *op.Call, notebook op.Path, name string) (options chat.Options, err error) {
	if notebook != "" {
		_, err = call.Open(notebook)
	}
	return chat.Options{Dispatcher: s.Dispatcher, Version: s.Version, Person: call.Caller, Notebook: notebook, Persona: name}, err
}

// Subject is the input of chat show and chat new, which are for the latest chat about a notebook.
type Subject struct {
	Notebook op.Path `json:"path"`
	Persona  string  `json:"persona,omitempty"`
	Chat     string  `json:"chat,omitempty"` // for chat show and chat resume: the file's name of another chat about it
}

// Shown is the result of chat show.
type Shown struct {
	chat.Transcript
	Busy      []string // the notebooks in which code of an ended turn is running
	Personas  []string
	Untrusted bool         // settings of the workspace are left out
	Trouble   *fault.Error // why the chat or the personas can't be read
}

// Render implements op.Result.
func (s *Shown) Render(p *textview.Page) {
	for _, m := range s.Messages {
		p.Line("%s: %s", m.Sender, m.Body)
	}
}

// show does not read the notebook, as a page asks again and again.
func (s *Service) show(_ context.Context, call *op.Call, in *Subject) (*Shown, error) {
	transcript, unread := s.host.Look(call.Caller, in.Notebook, in.Chat)
	shown := &Shown{Transcript: transcript}
	if transcript.Running == "" {
		shown.Busy = transcript.Busy(s.Dispatcher, call.Caller)
	}
	ws, err := workspace.Find(call.Root)
	if err == nil {
		var roster *persona.Roster
		if roster, err = persona.RosterOf(ws, transcript.Model); err == nil {
			shown.Personas, shown.Untrusted = roster.Names(), roster.Untrusted
		}
	}
	if err = cmp.Or(unread, err); err != nil {
		shown.Trouble = fault.From(err)
	}
	return shown, nil
}

// SendInput is the input of chat send, which returns once the message is saved.
type SendInput struct {
	Subject
	Text string `json:"text,omitempty"`
	// Life gives the context in which the turn goes on.
	Life func() (context.Context, context.CancelFunc) `json:"-"`
}

func (s *Service) send(_ context.Context, call *op.Call, in *SendInput) (*op.Message, error) {
	if strings.TrimSpace(in.Text) == "" {
		return nil, fault.New(fault.Usage, "the message is empty").Next("write something first")
	}
	options, err := s.options(call, in.Notebook, in.Persona)
	if err != nil {
		return nil, err
	}
	return &op.Message{}, s.host.Send(options, in.Text, in.Life)
}

func (s *Service) begin(_ context.Context, call *op.Call, in *Subject) (*op.Message, error) {
	options, err := s.options(call, in.Notebook, in.Persona)
	if err != nil {
		return nil, err
	}
	return &op.Message{}, s.host.Begin(options)
}

func (s *Service) resume(_ context.Context, call *op.Call, in *Subject) (*op.Message, error) {
	return &op.Message{}, s.host.Resume(call.Caller, in.Notebook, in.Chat)
}

// StopInput is the input of chat stop.
type StopInput struct {
	Subject
	Reply string `json:"reply,omitempty"` // the ID of the reply whose turn is to stop; with none, the code that ended turns have left running
}

func (s *Service) stop(ctx context.Context, call *op.Call, in *StopInput) (*op.Message, error) {
	if in.Reply == "" {
		transcript, err := s.host.Look(call.Caller, in.Notebook, in.Chat)
		transcript.Interrupt(ctx, s.Dispatcher, call.Caller)
		return &op.Message{}, err
	}
	s.host.Stop(call.Caller, in.Notebook, in.Reply)
	return &op.Message{}, nil
}
