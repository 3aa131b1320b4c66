package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
)

// RedoInput is the input of redo.
type RedoInput struct {
	Path     op.Path `json:"path" arg:"NB" help:"the notebook"`
	FileOnly bool    `json:"file_only,omitempty" help:"leave the kernel as it is"`
	op.Consent
}

// UndoInput is the input of undo.
type UndoInput struct {
	RedoInput
	To      string   `json:"to,omitempty" help:"take back all since the mark of this name"`
	Actions []string `json:"actions,omitempty" flag:"action" help:"take back exactly this action, by its id in history --json; give it once for each"`
}

// Undone is the result of undo and of redo.
type Undone struct {
	Path         string            `json:"path"`
	Status       kernel.Status     `json:"status"` // ok or refused
	Actions      []history.Summary `json:"actions"`
	Rewind       *Rewind           `json:"rewind,omitempty"`
	Stale        []string          `json:"stale"`
	Irreversible []string          `json:"irreversible,omitempty"`
	Notes        []string          `json:"notes,omitempty"`
	Question     string            `json:"question,omitempty"`
	Error        *fault.Error      `json:"error,omitempty"`
	Redo         bool              `json:"redo"`
}

func (p *Pool) undoOp() *op.Op {
	return op.Define(op.Spec{
		Name: "undo", Topic: op.Undoing, Effect: op.Execute, Place: op.DaemonIfRunning, Right: op.RightExecute, InHistory: true,
		Summary: "Take back the last edit or run, in the file and in the kernel",
		Help: "What others have changed since is left alone. If the kernel would lose other work by going back, it asks first. " +
			"An agent, named by NBKEEL_AGENT or over MCP, takes back only its own work.",
		Examples: "nbkeel undo sales.ipynb\nnbkeel mark sales.ipynb before-refactor\nnbkeel undo sales.ipynb --to before-refactor",
	}, func(ctx context.Context, call *op.Call, in *UndoInput) (*Undone, error) {
		return p.revert(ctx, call, &in.RedoInput, func(all []*history.Entry) ([]*history.Entry, error) {
			return history.ToUndo(call.Agent, all, in.To, in.Actions)
		})
	})
}

func (p *Pool) redoOp() *op.Op {
	return op.Define(op.Spec{
		Name: "redo", Topic: op.Undoing, Effect: op.Execute, Place: op.DaemonIfRunning, Right: op.RightExecute, InHistory: true,
		Summary:  "Bring back what the last undo took",
		Examples: "nbkeel redo sales.ipynb",
	}, func(ctx context.Context, call *op.Call, in *RedoInput) (*Undone, error) {
		return p.revert(ctx, call, in, func(all []*history.Entry) ([]*history.Entry, error) { return history.ToRedo(call.Agent, all) })
	})
}

// A reversal is one use of undo or redo.
type reversal struct {
	*turn
	call    *op.Call
	ref     document.Ref
	journal *history.Log
	entries []*history.Entry // the newest first
	result  *Undone
}

func (p *Pool) revert(ctx context.Context, call *op.Call, in *RedoInput, pick func([]*history.Entry) ([]*history.Entry, error)) (*Undone, error) {
	ref, err := call.Notebook(in.Path)
	if err != nil {
		return nil, err
	}
	ref.Waiting = ctx
	key := ref.File()
	if s := p.peek(key + sharedMark); s.session != nil {
		if open, _ := p.locate(ctx, call, key, kernelFlags{}); open != nil && s.joinedTo(open) {
			p.refresh(ctx, s)
			key = s.key
		}
	}
	ctx, t, err := p.take(ctx, key, call.Progress)
	if err != nil {
		return nil, err
	}
	defer t.end()
	t.saveLate()
	doc, err := ref.Open()
	if err != nil {
		return nil, err
	}
	r := &reversal{turn: t, call: call, ref: ref, journal: ref.UndoHistory(), result: &Undone{Path: ref.Name, Status: kernel.OK, Stale: []string{}}}
	all := ref.HistoryFor(pick)
	if r.entries, err = pick(all); err != nil {
		return nil, err
	}
	r.describe(all)
	if err := r.revertFile(doc); err != nil { // on paper first, so that a conflict costs nothing
		return nil, ref.Explain(err)
	}
	if to, lost := r.kernelTarget(doc); to != nil && !in.FileOnly {
		return r.result, r.withKernel(ctx, doc, to, lost, in.Yes)
	}
	return r.result, r.ref.Update(r.revertFile)
}

func (r *reversal) describe(all []*history.Entry) {
	r.result.Redo = r.ref.Action.Op == "redo"
	for _, e := range r.entries {
		if r.ref.Action.Reverts = append(r.ref.Action.Reverts, e.ID); !r.result.Redo {
			r.result.Actions = append(r.result.Actions, history.Summarise(e))
			continue
		}
		for _, brought := range all {
			if slices.Contains(e.Reverts, brought.ID) {
				r.result.Actions = append(r.result.Actions, history.Summarise(brought))
			}
		}
	}
}

func (r *reversal) revertFile(doc *document.Document) error {
	before := freshness.StaleIDs(doc.Notebook, doc.Judge())
	for _, e := range r.entries {
		if err := doc.Revert(r.journal, e); err != nil {
			return err
		}
	}
	r.result.Stale = freshness.NewlyStale(doc.Notebook, doc.Judge(), before)
	return nil
}

// kernelTarget returns the state before the entries, or nil if the kernel holds nothing of them, and
// what else going there would lose.
func (r *reversal) kernelTarget(doc *document.Document) (to *session.Point, lost []string) {
	if r.session == nil || r.session.Ended() {
		return nil, nil
	}
	at := r.session.Point()
	for _, e := range r.entries {
		i := slices.IndexFunc(r.spans, func(s span) bool { return s.action == e.ID })
		if i < 0 {
			if slices.ContainsFunc(r.stepsSoFar(), func(p *session.Point) bool { return p.Action == e.ID }) {
				r.result.Notes = append(r.result.Notes,
					fmt.Sprintf("the kernel's state from before the %s is no longer kept, so it still holds the effects", e.Op))
			}
			continue
		}
		others, held := at.Since(r.spans[i].after)
		if !held {
			continue
		}
		_, during := session.Between(r.spans[i].before, r.spans[i].after)
		lost = append(lost, losses(doc, others, r.repeatsAnEntry)...)
		lost = append(lost, losses(doc, during, func(p *session.Point) bool { return p.Who != session.Person || !r.isShared() })...)
		for p := r.spans[i].after; p != nil && p.Action == e.ID; p = p.Parent {
			for _, effect := range p.Effects {
				r.result.Irreversible = append(r.result.Irreversible, p.Name()+": "+effect)
			}
		}
		at, to = r.spans[i].before, r.spans[i].before
	}
	return to, lost
}

// repeatsAnEntry reports whether a step only ran a cell again as one of the entries had run it.
func (r *reversal) repeatsAnEntry(step *session.Point) bool {
	return step.Cell != "" && slices.ContainsFunc(r.stepsSoFar(), func(p *session.Point) bool {
		return p.Cell == step.Cell && p.Source == step.Source && slices.ContainsFunc(r.entries, func(e *history.Entry) bool { return e.ID == p.Action })
	})
}

func (r *reversal) stepsSoFar() []*session.Point {
	steps, _ := r.session.Point().Since(r.session.Timeline.Root())
	return steps
}

func (r *reversal) withKernel(ctx context.Context, doc *document.Document, to *session.Point, lost []string, agreed bool) error {
	from := r.session.Point()
	defer r.beginSpan(r.ref.Action.ID)()
	opened, route, err := r.open(ctx, to, lost, agreed)
	if refusal, question := refusalOf(r.call, err); refusal != nil {
		r.result.Status, r.result.Question, r.result.Stale, r.result.Irreversible = Refused, question, []string{}, nil
		r.result.Error = refusal.Next("%s; to leave the kernel as it is, add %s", refusal.Hint, r.call.Audience.Say("--file-only", "file_only=true"))
		return nil
	} else if err != nil {
		return err
	}
	if err := r.ref.Update(r.revertFile); err != nil {
		if opened != r.session {
			opened.Kill()
		} else if again, _, _ := opened.Open(ctx, r.call, from, session.OpenOptions{}); again != nil {
			r.swap(ctx, again, doc)
		}
		return err
	}
	r.session.Detach()
	r.swap(ctx, opened, doc)
	direction := "back"
	if r.result.Redo {
		direction = "forward again"
	}
	r.result.Rewind = newRewind(route, direction)
	return nil
}

// open asks one question for what going back loses and for what the way there costs.
func (r *reversal) open(ctx context.Context, to *session.Point, lost []string, agreed bool) (*session.Session, session.Route, error) {
	if len(lost) > 0 && !agreed {
		if route := r.session.Plan(ctx, to); route.Unsafe(false) == nil {
			return nil, route, &session.ConsentError{Costs: slices.Concat(lost, route.Costs())}
		}
	}
	return r.session.Open(ctx, r.call, to, session.OpenOptions{Agreed: agreed})
}

// Outcome is Refused if it needs consent.
func (u *Undone) Outcome() op.Outcome {
	if u.Status == Refused {
		return op.Refused
	}
	return op.Done
}

// Asks implements op.Question.
func (u *Undone) Asks() string { return u.Question }

// Render implements op.Result.
func (u *Undone) Render(p *textview.Page) {
	if u.Error != nil {
		p.Aside(u.Error.Text())
		return
	}
	did := "undid"
	if u.Redo {
		did = "redid"
	}
	for _, a := range u.Actions {
		p.Line("%s %s", did, a.Sentence())
	}
	if u.Rewind != nil {
		p.Text(u.Rewind.Text)
	}
	for _, note := range u.Notes {
		p.Text(note)
	}
	renderIrreversible(p, u.Irreversible)
	if len(u.Stale) > 0 {
		p.Line("now stale: %s", textview.List(u.Stale))
	}
}
