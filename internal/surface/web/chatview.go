package web

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/chat"
	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/approvals"
	"github.com/nbkeel/nbkeel/internal/command/chats"
	"github.com/nbkeel/nbkeel/internal/command/review"
)

// shownMessages bounds the work of a page that asks several times a second.
const shownMessages = 60

// A chatView is the panel's content.
type chatView struct {
	Notebook                      string
	Anonymous, MayChat, MayReview bool
	Trouble                       *fault.Error

	Personas  []string
	Persona   string
	Untrusted bool

	Messages  []chatMessage
	Earlier   int // how many are left out
	Running   string
	Approvals []approvalCard
	Total     string
	Busy      []string // the notebooks in which its code is still running
	File      string   // set for an earlier chat, which can only be read until it is resumed
	Others    []chat.Summary
}

type chatMessage struct {
	ID, Sender string
	Time       time.Time
	Text       string        // a person's
	Reply      *chat.Details // or else a persona's, with its parts
	Parts      []chatPart
	Waits      bool // for a person's approval
}

// A chatPart is a piece of a reply's text, or a tool call.
type chatPart struct{ Text, Tool, State string }

func (v *visit) fillChat(panel *chatView, t *chats.Shown) {
	panel.MayChat, panel.MayReview = v.may("chat send"), v.Allow(v.app.server.Dispatcher.Registry.Get("review"), &review.Input{}) == nil
	if panel.Trouble, panel.Personas, panel.Untrusted = t.Trouble, t.Personas, t.Untrusted; slices.Contains(t.Personas, t.Persona) {
		panel.Persona = t.Persona
	}
	if panel.Others = t.Others; t.Earlier {
		panel.File = filepath.Base(t.Path)
	}
	for _, file := range t.Busy {
		panel.Busy = append(panel.Busy, v.Caller.Name(file))
	}
	panel.Approvals = v.approvalsIn(t.ID)
	panel.Running, panel.Earlier = t.Running, max(len(t.Messages)-shownMessages, 0)
	for _, m := range t.Messages[panel.Earlier:] {
		shown := chatMessageOf(m)
		shown.Waits = m.ID == t.Running && len(panel.Approvals) > 0
		panel.Messages = append(panel.Messages, shown)
	}
	if total := t.Usage(); total != (persona.Usage{}) {
		panel.Total = total.String()
	}
}

func (v *visit) approvalsIn(chatID string) (cards []approvalCard) {
	listing, err := do[*approvals.Listing](v, "approvals list", &struct{}{})
	if err != nil || chatID == "" {
		return nil
	}
	for _, a := range listing.Approvals {
		if a.Chat == chatID {
			cards = append(cards, v.approvalCard(a))
		}
	}
	return cards
}

func chatMessageOf(m chat.Message) chatMessage {
	shown := chatMessage{ID: m.ID, Sender: m.Sender, Time: time.Unix(int64(m.Time), 0), Text: m.Text(), Reply: m.Metadata.Details}
	if shown.Reply == nil {
		return shown
	}
	from := 0
	say := func(to int) {
		to = min(max(to, from), len(shown.Text))
		if text := strings.ToValidUTF8(shown.Text[from:to], ""); strings.TrimSpace(text) != "" {
			shown.Parts = append(shown.Parts, chatPart{Text: text})
		}
		from = to
	}
	for i, call := range shown.Reply.Tools {
		say(call.At)
		state := call.Status
		switch cutShort := shown.Reply.Stop == "cancelled" && i == len(shown.Reply.Tools)-1 && call.At >= len(shown.Text); {
		case state == "completed" || state == "failed" && !cutShort:
		case shown.Reply.Stop == "":
			state = "running"
		default:
			state = "stopped"
		}
		shown.Parts = append(shown.Parts, chatPart{Tool: call.Title, State: state})
	}
	say(len(shown.Text))
	return shown
}
