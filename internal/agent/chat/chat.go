// Package chat owns conversations with personas: their turns, and the Jupyter .chat files that keep them.
// It knows no terminal: a surface hands it messages, and gets events and approvals back.
package chat

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// Options say which chat to open, and with whom. Their paths are absolute, and inside the person's root.
type Options struct {
	Dispatcher *op.Dispatcher
	Person     op.Caller
	Version    string

	Notebook op.Path // what the chat is about; it may be ""
	Persona  string  // "" is the chat's last one, or else the first that there is
	Model    string  // for the built-in persona
	File     op.Path // where the chat is kept; one that is there goes on
	Resume   bool    // with no File: go on with the latest chat

	// Events gets a turn's news, one piece at a time.
	Events func(persona.Event)
	// Ask, unless it is nil, gets each approval that waits, one at a time. Its context ends when that no longer does.
	Ask func(context.Context, *approval.Approval)
}

// A Chat is an open conversation. Its methods are for one goroutine at a time.
type Chat struct {
	ID   string
	Path string // of its file, which is made with the first message
	Root string // of its workspace

	options  Options
	ws       *workspace.Workspace
	reach    string // the folder that its personas are kept in: the workspace, or the person's part of it
	state    state
	began    time.Time
	sessions map[string]*persona.Session
	settings map[string]string // with which each session was started

	stopRepairs func() // nil before the first write
}

// Open readies a chat. No persona is started before it has a message.
func Open(options Options) (_ *Chat, err error) {
	person := &options.Person
	if person.Persona {
		return nil, fault.New(fault.Refused, "a persona can't start a chat").Next("ask the user to bring in another persona with @NAME")
	}
	dir := person.Dir
	if options.Notebook != "" {
		dir = filepath.Dir(string(options.Notebook))
	}
	c := &Chat{options: options, sessions: map[string]*persona.Session{}, settings: map[string]string{}}
	if c.ws, err = workspace.Find(cmp.Or(person.Root, dir)); err != nil {
		return nil, err
	}
	c.Root, c.reach = c.ws.Root, cmp.Or(person.Root, c.ws.Root)
	if err := c.find(); err != nil {
		return nil, err
	}
	if options.Model != "" {
		if c.state.Model, c.state.Persona = options.Model, persona.Builtin; options.Persona != "" && options.Persona != persona.Builtin {
			return nil, fault.New(fault.Usage, "--model is for the built-in persona, and %s chooses its own", options.Persona).
				Next("give one of --model and --persona")
		}
	}
	return c, c.Switch(cmp.Or(options.Persona, c.state.Persona))
}

// find settles on the chat's file, and takes over what that says.
func (c *Chat) find() (err error) {
	about := subjectOf(c.Root, c.reach, c.options.Notebook)
	switch {
	case c.options.File != "" && filepath.Ext(string(c.options.File)) != extension:
		return fault.New(fault.Usage, "%s is not the name of a chat", c.options.File).Next("end it in %s", extension)
	case c.options.File != "":
		c.Path = workspace.Resolve(string(c.options.File))
	case c.options.Resume:
		if c.Path = latest(c.Root, about); c.Path == "" {
			return fault.New(fault.NotFound, "there is no chat to go on with in %s", folder(c.Root)).Next("leave --resume out, or name the chat with --file")
		}
	default:
		c.Path = filepath.Join(folder(c.Root), time.Now().Format("2006-01-02-150405-")+strings.ToLower(rand.Text()[:4])+extension)
	}
	pruneBackups()
	repair(c.Path)
	f, err := Read(c.Path)
	if err != nil {
		return err
	}
	c.ID, c.state, c.began = cmp.Or(f.id(), newID()), f.state(), beginOf(f.Messages())
	c.state.subject = subject{cmp.Or(about.Notebook, f.notebookNow(c.Root)), about.Within}
	return nil
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// roster reads the settings anew, as the person may have corrected them.
func (c *Chat) roster() (*persona.Roster, error) {
	ws, err := workspace.Find(c.Root)
	if err != nil {
		return nil, err
	}
	return persona.RosterOf(ws, c.state.Model)
}

// request asks for an operation in the person's name.
func (c *Chat) request(operation string, arguments map[string]any) (r op.Request, err error) {
	r = c.options.Dispatcher.Request(operation, nil, c.options.Person)
	r.Input, err = r.Op.InputFrom(arguments)
	return r, err
}

// Persona names who gets the next message.
func (c *Chat) Persona() string { return c.state.Persona }

// Personas names all who can be switched to.
func (c *Chat) Personas() []string {
	roster, err := c.roster()
	if err != nil {
		return nil
	}
	return roster.Names()
}

// Untrusted reports whether settings of the workspace are left out until the user trusts them.
func (c *Chat) Untrusted() bool {
	roster, err := c.roster()
	return err == nil && roster.Untrusted
}

// Switch has another persona get the messages from now on.
func (c *Chat) Switch(name string) error {
	roster, err := c.roster()
	if err != nil {
		return err
	}
	p, err := roster.Find(name)
	if err == nil {
		c.state.Persona = p.Name
	}
	return err
}

// session returns the present persona's, which it starts if there is none that works and has the present settings.
func (c *Chat) session(ctx context.Context) (*persona.Session, error) {
	name := c.Persona()
	roster, err := c.roster()
	if err != nil {
		return nil, err
	}
	p, err := roster.Find(name)
	if err != nil {
		return nil, err
	}
	settings, _ := json.Marshal([]any{p, roster.Providers, roster.Servers, roster.JupyterServers})
	if s := c.sessions[name]; s != nil && !s.Broken() && c.settings[name] == string(settings) {
		return s, nil
	}
	c.dismiss(name)
	c.settings[name] = string(settings)
	servers, err := persona.UserServers(roster.Agents)
	if err != nil {
		return nil, err
	}
	s, err := persona.Start(ctx, p, persona.Options{
		Caller: p.Caller(c.options.Person, c.reach, c.ID), Version: c.options.Version,
		Tools: true, Servers: slices.Sorted(maps.Keys(servers)), Resume: c.state.Sessions[name].ID,
	})
	if err != nil {
		return nil, err
	}
	if c.sessions[name] = s; !s.Loaded {
		c.state.Sessions[name] = memory{ID: s.ID}
	}
	return s, nil
}

func (c *Chat) dismiss(name string) {
	if s := c.sessions[name]; s != nil {
		s.Close()
		delete(c.sessions, name)
	}
}

// Close ends the personas.
func (c *Chat) Close() {
	if c.stopRepairs != nil {
		defer c.stopRepairs()
	}
	for _, s := range c.sessions {
		s.Close()
	}
	if len(c.sessions) > 0 {
		approval.Withdraw(c.ID) // a call may have come after its turn
	}
}
