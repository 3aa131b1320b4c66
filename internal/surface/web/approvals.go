package web

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/approvals"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// An approval's id stands for one call on the cells as they were, so an answer by id is bound to what was shown.
func (a *App) approvalRoutes() {
	a.handle("GET /approvals", (*visit).approvals)
	a.handle("POST /approvals/{id}/allow", func(v *visit) error {
		return v.answerAgent("approvals allow", &approvals.AllowInput{ID: v.r.PathValue("id"), Always: v.field("always") != ""})
	})
	a.handle("POST /approvals/{id}/edit", func(v *visit) error {
		if source := v.field("source"); v.r.PostForm.Has("source") {
			return v.answerAgent("approvals allow", &approvals.AllowInput{ID: v.r.PathValue("id"), Source: &source})
		}
		return fault.New(fault.Usage, "the form has no source").Next("load the page again")
	})
	a.handle("POST /approvals/{id}/deny", func(v *visit) error {
		return v.answerAgent("approvals deny", &approvals.DenyInput{ID: v.r.PathValue("id"), Reason: strings.TrimSpace(v.field("reason"))})
	})
	a.handle("POST /grants/{id}/revoke", func(v *visit) error {
		if _, err := do[*op.Message](v, "approvals revoke", &approvals.RevokeInput{ID: v.r.PathValue("id")}); err != nil {
			return err
		}
		return v.done("", "Revoked. Such calls will ask again.")
	})
}

func (v *visit) answerAgent(operation string, input any) error {
	said, err := do[*approvals.Answered](v, operation, input)
	if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Conflict) {
		return fault.New(fault.From(err).Code, "This request no longer waits: it was answered elsewhere, or the agent took it back.").
			Next("Your answer was not used. The audit log shows what became of it.")
	} else if err != nil {
		return err
	}
	return v.done("", "You "+textOf(said)+".")
}

type approvalsPage struct {
	Requests  []approvalCard
	Gates     []gateCard
	MoreRuns  int // at a gate, and left out
	Grants    []approval.Grant
	NoGates   *fault.Error // why they can't be listed
	MayRevoke bool
}

func (v *visit) approvals() error {
	listing, err := do[*approvals.Listing](v, "approvals list", &struct{}{})
	if err != nil {
		return err
	}
	data := approvalsPage{Grants: listing.Grants, MayRevoke: v.may("approvals revoke")}
	for _, a := range listing.Approvals {
		data.Requests = append(data.Requests, v.approvalCard(a))
	}
	if err := v.addGates(&data); err != nil { // agents' requests can be answered without the flows' store
		data.NoGates = failureOf(err)
	}
	return v.show(page{Template: "approvals", Title: "Approvals", Section: "/approvals", Live: true, Data: data})
}

// addGates adds those of the runs that have waited longest.
func (v *visit) addGates(data *approvalsPage) error {
	const mostRuns = 20
	paused, err := do[*flows.Runs](v, "flow runs", &flows.RunsInput{AtGate: true, Limit: 1000})
	if err != nil {
		return err
	}
	data.MoreRuns = max(len(paused.Runs)-mostRuns, 0)
	for _, head := range slices.Backward(paused.Runs[data.MoreRuns:]) {
		run, err := do[*flows.Run](v, "flow status", &flows.RunRef{Run: head.ID})
		if err != nil {
			return err
		}
		data.Gates = append(data.Gates, v.gateCards(run)...)
	}
	return nil
}

// An approvalCard is a request as a person reads it: whole, and with nothing that takes no room.
type approvalCard struct {
	*approval.Approval
	Asker, Asks  string
	Lines        []shownLine
	Consequences []string
	Notebooks    []string
	Hides        bool // it has characters that had to be spelt out
	MayAnswer    bool
}

type shownLine struct{ Class, Text string }

func (v *visit) approvalCard(a *approval.Approval) approvalCard {
	shown := textview.Revealed(a.Display())
	card := approvalCard{
		Approval: a, Asker: textview.Revealed(a.Agent), Asks: textview.Revealed(a.Title), MayAnswer: v.may("approvals allow"),
		Hides: shown != strings.ReplaceAll(a.Display(), "\r\n", "\n"),
	}
	for line := range strings.Lines(shown) {
		shown := shownLine{Text: line}
		if a.EditsCells { // in code, a line that starts with a minus is not one that goes
			shown.Class = map[byte]string{'+': "plus", '-': "minus", '@': "where"}[line[0]]
		}
		card.Lines = append(card.Lines, shown)
	}
	for _, fact := range a.Follows {
		card.Consequences = append(card.Consequences, textview.Revealed(fact))
	}
	for _, path := range a.Paths {
		if name := v.Caller.Name(path); hasPage(name) {
			card.Notebooks = append(card.Notebooks, name)
		}
	}
	return card
}

// hasPage reports whether a path is that of a notebook in the visitor's folder.
func hasPage(path string) bool {
	return filepath.IsLocal(path) && strings.EqualFold(filepath.Ext(path), ".ipynb")
}
