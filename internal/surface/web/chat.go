package web

import (
	"context"
	"net/url"
	"os"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/chats"
	"github.com/nbkeel/nbkeel/internal/op"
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

func (v *visit) chatPage() error {
	notebook, err := v.chatSubject()
	if err != nil {
		return err
	}
	part, panel := v.field("part") != "", &chatView{Notebook: v.Caller.Name(string(notebook))}
	switch shown, err := do[*chats.Shown](v, "chat show", &chats.Subject{Notebook: notebook, Chat: v.field("chat")}); {
	case err == nil:
		v.fillChat(panel, shown)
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

func (v *visit) chatAction() (err error) {
	subject := chats.Subject{Notebook: op.Path(v.r.PathValue("path")), Persona: v.field("persona"), Chat: v.field("chat")}
	switch {
	case v.field("resume") != "":
		if _, err = do[*op.Message](v, "chat resume", &subject); err == nil {
			return v.done((&url.URL{Path: v.r.URL.Path}).String(), "")
		}
	case v.field("stop") != "" || v.field("interrupt") != "":
		_, err = do[*op.Message](v, "chat stop", &chats.StopInput{Subject: subject, Reply: v.field("stop")})
	case v.field("new") != "":
		_, err = do[*op.Message](v, "chat new", &subject)
	default:
		life := func() (context.Context, context.CancelFunc) { return v.While(context.WithoutCancel(v.r.Context())) }
		_, err = do[*op.Message](v, "chat send", &chats.SendInput{Subject: subject, Text: v.field("text"), Life: life})
	}
	if err != nil {
		return err
	}
	return v.done("", "")
}
