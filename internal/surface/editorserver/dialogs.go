package editorserver

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

type level string

const (
	information level = "information"
	warning     level = "warning"
	failure     level = "failure"
)

func (s *server) tell(ctx context.Context, l level, text string) {
	_ = s.extension.Notify(ctx, "tell", map[string]any{"level": l, "text": text})
}

// A question is a dialog, or unless it is Modal a notice that leaves the keyboard alone.
type question struct {
	Text    string   `json:"text"`
	Detail  string   `json:"detail,omitempty"`
	Choices []string `json:"choices"`
	Modal   bool     `json:"modal"`
}

// ask returns the person's choice, or "" if they made none.
func (s *server) ask(ctx context.Context, q question) (choice string) {
	_ = s.extension.Call(ctx, "ask", q, &choice)
	return choice
}

// offerApprovals shows, once each, the waiting approvals that are about an open notebook.
func (s *server) offerApprovals(ctx context.Context) {
	isOpen := func(path string) bool {
		_, open := s.paths.Load(workspace.Resolve(path))
		return open
	}
	for offered := map[string]bool{}; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		for _, a := range approval.All() {
			if a.Answer == nil && !offered[a.ID] && slices.ContainsFunc(a.Paths, isOpen) {
				offered[a.ID] = true
				go s.offer(ctx, a)
			}
		}
	}
}

func (s *server) offer(ctx context.Context, a *approval.Approval) {
	// A notice takes [text](command:...) for a link, so it has none of the agent's words. The dialog is plain text.
	if s.ask(ctx, question{Text: "An agent waits for your approval.", Choices: []string{"Review"}}) == "" {
		return
	}
	detail := strings.Join(append([]string{a.Display()}, a.Follows...), "\n")
	choice := s.ask(ctx, question{
		Text: textview.Revealed(a.Agent + " asks to " + a.Title), Detail: textview.Revealed(detail), Choices: []string{"Deny", "Allow"}, Modal: true,
	})
	if choice == "" {
		return
	}
	if _, err := s.call(ctx, "approvals "+strings.ToLower(choice), a.Paths[0], arguments{"id": a.ID}); err != nil {
		s.tell(ctx, failure, fault.From(err).Text())
	}
}
