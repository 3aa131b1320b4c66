// Package review owns the ways in which a person reads the audit log: as a log, and a turn at a time.
package review

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/command/verify"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// Ops returns the operations. Review has its undo and its verify done by the dispatcher.
func Ops(d *op.Dispatcher) []*op.Op { return []*op.Op{logOp(), reviewOp(d)} }

// Input is the input of review.
type Input struct {
	Path     op.Path `json:"path,omitempty" arg:"NB" help:"take the last turn that had to do with this notebook"`
	Agent    string  `json:"agent,omitempty" help:"take this agent's last turn"`
	Turn     int     `json:"turn,omitempty" help:"take the turn that has this record of the log, up to that record"`
	Verify   bool    `json:"verify,omitempty" help:"verify its notebooks now"`
	Keep     bool    `json:"keep,omitempty" help:"mark it as reviewed"`
	Undo     bool    `json:"undo,omitempty" help:"take it back, in the files and in the kernels"`
	FileOnly bool    `json:"file_only,omitempty" help:"with --undo: leave the kernels as they are"`
	op.Consent
	op.Paging
}

// NeedsMaxRight is for op.Spec.Needs.
func (in *Input) NeedsMaxRight() bool { return in.Verify || in.Undo || in.Keep }

// Choose implements op.Choosing. The answer holds for the turn as it was shown.
func (in *Input) Choose(shown op.Result, choice string) {
	in.Turn, in.Keep, in.Undo, in.Verify, in.Page = shown.(*Review).Turn, choice == "keep", choice == "undo", false, 0
}

func reviewOp(d *op.Dispatcher) *op.Op {
	return op.Define(op.Spec{
		Name: "review", Topic: op.Overseeing, Effect: op.Read, Right: op.RightRead, MaxRight: op.RightExecute, PersonOnly: true, ReadsAuditLog: true,
		Summary: "Show what an agent did in its last turn, and keep or undo it",
		Help: "A turn is a chat's, from the prompt to the reply. For an agent outside a chat, it is all since the last review. " +
			"It shows the cells changed, numbers and plots before and after, denials, outside effects, the cost and whether it verifies.",
		Examples: "nbkeel review\nnbkeel review sales.ipynb --verify\nnbkeel review --agent claude --keep\nnbkeel review --undo",
	}, func(ctx context.Context, call *op.Call, in *Input) (*Review, error) {
		if in.Keep && in.Undo {
			return nil, fault.New(fault.Usage, "a turn can't be both kept and undone").Next("give --keep or --undo")
		}
		r := &reviewer{dispatcher: d, call: call, in: in, root: rootFor(call, in.Path)}
		var err error
		if r.records, err = audit.Read(r.root); err != nil {
			return nil, err
		}
		return r.review(ctx)
	})
}

// rootFor returns the caller's workspace or, given a notebook, that one's. Where no folder is marked
// as a workspace, an agent that was started here has its work on the folders below in this one's audit log.
// So has one that worked on the notebook before it was moved to another workspace.
func rootFor(call *op.Call, path op.Path) string {
	root, here := call.Workspace(string(path)), call.Workspace("")
	others := rootsOf(call, path)
	if workspace.Contains(here, root) {
		others = append(others, here)
	}
	for _, other := range others {
		if other != root && lastByAgent(other, path).After(lastByAgent(root, path)) {
			root = other
		}
	}
	return root
}

func lastByAgent(root string, path op.Path) (last time.Time) {
	name := audit.Name(root, string(path))
	_ = audit.Each(root, func(r audit.Record, _ []byte) { // reading the chosen audit log reports its faults
		if !r.Person && r.Names(name) {
			last = r.Time
		}
	})
	return last
}

// A reviewer is one use of review.
type reviewer struct {
	dispatcher *op.Dispatcher
	call       *op.Call
	in         *Input
	root       string
	records    []audit.Record
	continues  int // see Review
}

func (r *reviewer) review(ctx context.Context) (*Review, error) {
	turn, others, err := r.pick()
	switch {
	case err != nil:
		return nil, err
	case turn == nil && (r.in.Keep || r.in.Undo):
		return nil, fault.New(fault.NotFound, "no turn waits for a review").Next("nbkeel log lists what was done, and --turn N takes an earlier turn")
	case turn == nil:
		return &Review{Status: nothing, Notebooks: []*Notebook{}}, nil
	}
	review := r.describe(turn)
	review.Others, review.Continues = others, r.continues
	if r.in.Verify {
		if err := r.verify(ctx, review); err != nil {
			return nil, err
		}
	}
	switch {
	case r.in.Keep && turn.Settled == audit.Undone:
		return nil, fault.New(fault.Conflict, "turn %d has been undone", review.Turn).Next("nbkeel redo NB brings it back in that notebook")
	case r.in.Keep:
		r.settle(review, audit.Kept)
	case r.in.Undo:
		r.in.Turn = review.Turn // a consent that is asked for is for this turn
		return review, r.undo(ctx, review)
	}
	return review, nil
}

// do has an operation done on one of the turn's notebooks, and recorded in the turn's audit log.
func (r *reviewer) do(ctx context.Context, name string, n *Notebook, input any) (op.Result, error) {
	caller := r.call.Caller
	if workspace.Contains(r.root, string(n.file)) {
		caller.Root = r.root
	}
	answer, err := r.dispatcher.Do(ctx, r.dispatcher.Request(name, input, caller))
	for _, warning := range answer.Warnings {
		r.call.Warn(warning)
	}
	return answer.Result, err
}

func (r *reviewer) verify(ctx context.Context, review *Review) error {
	for _, n := range review.Notebooks {
		if n.Diff == nil {
			continue
		}
		r.call.Progress("verifying " + n.Path)
		result, err := r.do(ctx, "verify", n, &verify.Input{Path: n.file})
		if err != nil {
			return err
		}
		n.Verified = result.(*verify.Report)
		n.Verdict, n.Unverified = string(n.Verified.Notebooks[0].Verdict), ""
	}
	return nil
}

// undo changes nothing unless every notebook's part can be taken back. If a kernel then needs a
// consent, the notebooks before it are undone, and the next try goes on with the rest.
func (r *reviewer) undo(ctx context.Context, review *Review) error {
	for _, n := range review.Notebooks {
		if n.Conflict != "" {
			return fault.New(fault.Conflict, "%s: %s", n.Path, n.Conflict).
				Next("nothing was changed; undo the later change first, or keep the turn and edit the cell")
		}
	}
	if len(review.Notebooks) > 0 && !slices.ContainsFunc(review.Notebooks, func(n *Notebook) bool { return n.Diff != nil }) {
		return fault.New(fault.NotFound, "%s, so the turn can't be undone", review.Notebooks[0].Note).Next("bring the notebook back first, or keep the turn")
	}
	review.settling = true
	for _, n := range review.Notebooks {
		if len(n.actions) == 0 {
			continue
		}
		result, err := r.do(ctx, "undo", n, &run.UndoInput{
			RedoInput: run.RedoInput{Path: n.file, FileOnly: r.in.FileOnly, Consent: r.in.Consent}, Actions: n.actions,
		})
		if failure, ok := errors.AsType[*fault.Error](err); ok {
			return fault.New(failure.Code, "the undo stopped at %s: %s", n.Path, failure.Message).
				Next("%s; then go on with: nbkeel review --turn %d --undo", failure.Hint, review.Turn)
		} else if err != nil {
			return err
		}
		if n.Undone = result.(*run.Undone); n.Undone.Status == run.Refused {
			review.Status, review.Error, review.question = audit.Refused, n.Undone.Error, n.Undone.Question
			return nil
		}
	}
	r.settle(review, audit.Undone)
	return nil
}

func (r *reviewer) settle(review *Review, how string) {
	review.Status, review.settling = how, true
	record := audit.Record{Who: r.call.Who(), Person: true, Op: audit.Review, Text: "the turn of " + review.Agent, Result: how, Settles: review.Turn}
	for _, n := range review.Notebooks {
		record.Paths = append(record.Paths, string(n.file))
	}
	if err := audit.Add(r.root, record); err != nil {
		r.call.Warn(err.Error())
	}
}
