// Package approval decides whether an agent's call goes on, and keeps the approvals that wait for a person.
//
// An agent is checked where its calls land, and not where it asks, so one that never asks waits all the same.
package approval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// A Proposal is a call as a person is asked about it.
type Proposal struct {
	Tool   string          `json:"tool"` // an operation, or an outside tool such as "shell" or "github/create_issue"
	Effect op.Effect       `json:"effect"`
	Paths  []string        `json:"paths,omitempty"` // absolute
	Input  json.RawMessage `json:"input,omitempty"`
	Title  string          `json:"title"`
	// Shown is the diff or the code. With the fields above, it is what an approval is bound to.
	Shown   string   `json:"shown"`
	Follows []string `json:"follows,omitempty"` // the cells that go stale, the likely time, outside effects
	// Editable is whether a person may give another Input.
	Editable bool `json:"editable"`
	// Whole is an input of the same effect that has the cell's whole text, where Input replaces only a part of that.
	Whole json.RawMessage `json:"whole,omitempty"`
	// Named has the place and first line of the cells in Shown, by id. The approval holds although they move.
	Named map[string]NamedCell `json:"named,omitempty"`
	// EditsCells is the operation's. Shown is then a diff, and not code or arguments.
	EditsCells bool `json:"edits_cells,omitempty"`

	sums  map[string]string
	cells []string
	parts []string // other tools whose rules can tighten it
}

func (p *Proposal) binding(caller *op.Caller) string {
	text, _ := json.Marshal([]any{caller.Agent, caller.Chat, p.Tool, p.Paths, p.Input, p.Shown, p.sums})
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

// Waiting is the result of a call that no person has answered yet.
type Waiting struct {
	Status   string    `json:"status"` // always "waiting"
	Approval *Approval `json:"approval"`
}

// Outcome implements op.OutcomeOf.
func (*Waiting) Outcome() op.Outcome { return op.Waiting }

// Render implements op.Result.
func (w *Waiting) Render(p *textview.Page) {
	p.Line("not done yet: this waits for a person, as approval %s (%s)", w.Approval.ID, w.Approval.Title)
	p.Line("  they answer with: nbkeel approvals allow %s", w.Approval.ID)
	p.Text("  make the same call again to go on")
}

// A Verdict is what became of a proposal that was not refused.
type Verdict struct {
	Permit  op.Permit
	Input   json.RawMessage // what a person gave in place of the proposal's, or nil
	Waiting *Waiting        // if the wait ran out first; the call must not go on
}

// Ask takes a call of an outside tool through the rules and, if they say so, to a person. It waits for
// the answer until the wait is used up, or for ever if that is nil. A refusal is an error.
func Ask(ctx context.Context, caller *op.Caller, proposal Proposal, maxWait *time.Duration) (Verdict, error) {
	return decide(ctx, caller, proposal, maxWait, func() (*Proposal, error) { return &proposal, nil })
}

// For returns a dispatcher's Approve.
func For(d *op.Dispatcher) func(context.Context, *op.Request) (op.Result, error) {
	return func(ctx context.Context, r *op.Request) (op.Result, error) {
		if r.Op.PersonOnly {
			return nil, fault.New(fault.Refused, "only a person can use %s, and this call comes from %s", r.Op.Name, r.Caller.Agent).
				Next("ask them to run it in a terminal of their own")
		}
		call := proposalOf(r)
		maxWait := r.MaxWait
		if !r.Caller.Persona { // no chat is there to ask, so it would wait in silence
			maxWait = new(time.Duration(0))
		}
		verdict, err := decide(ctx, &r.Caller, call, maxWait, func() (*Proposal, error) { return preview(ctx, d, *r, call) })
		switch r.Permit = verdict.Permit; {
		case err != nil:
			return nil, err
		case verdict.Waiting != nil:
			return verdict.Waiting, nil
		}
		if verdict.Input != nil {
			r.Input = r.Op.NewInput()
			return nil, op.Decode(verdict.Input, r.Input)
		}
		return nil, nil
	}
}

// decide calls propose only if a person is to be asked, and again after their answer.
func decide(ctx context.Context, caller *op.Caller, call Proposal, maxWait *time.Duration, propose func() (*Proposal, error)) (Verdict, error) {
	decision, source, err := ruling(caller, call)
	switch {
	case err != nil:
		return Verdict{}, err
	case caller.ReadOnly && call.Effect != op.Read:
		return Verdict{}, fault.New(fault.Refused, "%s was only asked a question, and can't use %s", caller.Agent, call.Tool).
			Next("answer it without changing anything")
	case decision == workspace.Allow && (source != "grant" || !answered(caller, call)): // an answer that came with the grant may hold an edit
		return Verdict{Permit: op.Permit{Decision: source}}, nil
	case decision == workspace.Deny:
		return Verdict{}, denial(caller, call)
	}
	var enough <-chan time.Time
	if maxWait != nil {
		enough = time.After(*maxWait)
	}
	for awaited := ""; ; {
		proposal, err := propose()
		if err != nil {
			return Verdict{}, err
		}
		approval, err := file(caller, proposal, awaited)
		if err == nil && approval.Answer == nil && decision == workspace.Allow {
			approval.use()
			return Verdict{Permit: op.Permit{Decision: source}}, nil
		}
		switch {
		case err != nil:
			return Verdict{}, err
		case approval.Answer != nil && approval.use():
			return approval.verdict(proposal)
		case approval.Answer != nil: // another call has just used it
			continue
		}
		awaited = approval.ID
		if err := approval.hold(ctx, enough); err != nil {
			return Verdict{}, err
		}
		switch {
		case approval.Answer == nil:
			return Verdict{Waiting: &Waiting{Status: "waiting", Approval: approval}}, nil
		case !approval.Answer.Allowed: // that holds whatever has changed since
			approval.use()
			return approval.verdict(proposal)
		}
		if now, err := propose(); err != nil || !approval.binds(caller, now) {
			approval.use() // it was given for what is no longer so
		}
	}
}

// Denied is the error for a call that a rule denies, or nil. It asks nobody.
func Denied(caller *op.Caller, call Proposal) error {
	decision, _, err := ruling(caller, call)
	if decision == workspace.Deny {
		return denial(caller, call)
	}
	return err
}

func denial(caller *op.Caller, call Proposal) error {
	return fault.New(fault.Refused, "a rule in the settings denies %s this %s (%s)", caller.Agent, call.Tool, call.Effect).
		Next("tell the user what you need; don't look for another way to do the same")
}

func (a *Approval) verdict(p *Proposal) (Verdict, error) {
	if !a.Answer.Allowed {
		denial := Verdict{Permit: op.Permit{Decision: audit.Denied, Approval: a.ID, By: a.Answer.By}}
		return denial, fault.New(fault.Refused, "%s denied this: %s", a.Answer.By, cmp.Or(a.Answer.Reason, "they gave no reason")).
			Next("nothing was done; go by what they said, or ask them")
	}
	permit := op.Permit{Decision: "approved", Approval: a.ID, By: a.Answer.By, Sums: p.sums, Cells: p.cells}
	if a.Answer.Input != nil {
		permit.Decision = "edited"
	}
	return Verdict{Permit: permit, Input: replacePaths(a.Answer.Input, a.askedPaths, a.Paths)}, nil
}
