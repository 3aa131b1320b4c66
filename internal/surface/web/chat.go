package web

import (
	"context"
	"os"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/chat"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
)

func (a *App) chatRoutes() {
	a.handle("GET /chat/{path...}", (*visit).chatPage)
	a.handle("POST /chat/{path...}", (*visit).chatAction)
}

// chatSubject finds the notebook without reading it, as a chat is asked for again and again.
func (v *visit) chatSubject() (op.Path, error) {
	name := v.r.PathValue("path")
	path, err := v.Caller.Resolve(op.Path(name))
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(string(path)); err != nil || info.IsDir() {
		return "", fault.New(fault.NotFound, "there is no notebook %.200s", name).Next("pick one on the home page")
	}
	return path, nil
}

// mayReadChats keeps chats to people who have signed in, like the approvals in them.
func (v *visit) mayReadChats() error {
	switch {
	case v.Token == "":
		return auth.NoToken("a chat")
	case v.Caller.Agent != "":
		return fault.New(fault.Refused, "only a person can use a chat, and this comes from %s", v.Caller.Agent).Next("use the notebook's tools")
	}
	return nil
}

func (v *visit) chatPage() error {
	notebook, err := v.chatSubject()
	if err != nil {
		return err
	}
	part, panel := v.field("part") != "", &chatView{Notebook: v.Caller.Name(string(notebook))}
	switch err := v.mayReadChats(); {
	case err == nil:
		v.fillChat(panel, notebook)
	case part && v.Token == "": // beside a notebook that anybody may read
		panel.Anonymous = true
	default:
		return err
	}
	if part {
		return v.part("chat", "chat", panel)
	}
	return v.show(page{Template: "chat", Title: "Chat about " + panel.Notebook, Section: "/", Data: panel})
}

func (v *visit) chatAction() error {
	if err := v.mayReadChats(); err != nil {
		return err
	}
	if !v.CanExecute {
		return fault.New(fault.Refused, "chatting needs can_execute, and the token %s has the role %s", v.Name, v.Role).Next("use a token that has it")
	}
	notebook, err := v.chatSubject()
	if err != nil {
		return err
	}
	options := chat.Options{Dispatcher: v.app.server.Dispatcher, Version: v.app.server.Version, Person: v.Caller, Notebook: notebook, Persona: v.field("persona")}
	switch {
	case v.field("stop") != "":
		err = v.app.chats.Stop(v.Caller, notebook, v.field("stop"))
	case v.field("new") != "":
		err = v.app.chats.Begin(options)
	case strings.TrimSpace(v.field("text")) == "":
		err = fault.New(fault.Usage, "the message is empty").Next("write something first")
	default:
		err = v.app.chats.Send(options, v.field("text"), func() (context.Context, context.CancelFunc) { return v.While(context.WithoutCancel(v.r.Context())) })
	}
	if err != nil {
		return err
	}
	return v.done("", "")
}
