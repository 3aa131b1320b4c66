package flows

import (
	"cmp"
	"context"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// ReviewInput is the input of flow review.
type ReviewInput struct {
	Ref
	Action string `json:"action" arg:"submit|approve|changes" enum:"submit,approve,changes" help:"ask for a review, approve the flow, or send it back"`
	Note   string `json:"note,omitempty" help:"what is to change, or why it is fine"`
	IfRev  int    `json:"if_rev,omitempty" help:"only if the flow is still at this revision"`
	Hash   string `json:"hash,omitempty" help:"only if the flow still has this hash, as flow get gave it"`
}

// NeedsMaxRight is for op.Spec.Needs.
func (in *ReviewInput) NeedsMaxRight() bool { return in.Action == "approve" || in.Action == "changes" }

func (s *Service) reviewOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow review", Group: flowGroup, Effect: op.Write, Right: op.RightWrite, MaxRight: op.RightExecute, OnlyInStore: true,
		Summary: "Ask for a flow's review, approve it or send it back",
		Help: "A flow that is in review, or has been sent back, does not run. A change to an approved one makes it a draft again.\n" +
			"One that has changed since it was submitted is approved only with --hash or --if-rev, which say what you have read.",
		Examples: "nbkeel flow review prices.anb submit\nnbkeel flow review prices.anb changes --note 'Put a gate before the last call'",
	}, (*backendCall).review)
}

func (at *backendCall) review(ctx context.Context, in *ReviewInput) (*Notebook, error) {
	if in.Action != "submit" && at.call.Agent != "" {
		return nil, fault.New(fault.Refused, "only a person can review a flow, and this call comes from %s", at.call.Agent).Next("submit it, and ask them")
	}
	f, err := at.find(ctx, in.Ref)
	if err != nil {
		return nil, err
	}
	if in.Source == "" {
		f = at.besideItsFile(f)
	}
	if err = in.isAbout(f); err == nil && in.Source != "" {
		f, err = at.put(ctx, f)
	}
	if err == nil {
		status := map[string]string{"submit": store.InReview, "approve": store.Approved, "changes": store.ChangesRequested}[in.Action]
		f, err = at.setReview(ctx, f, status, in.Note, in.IfRev)
	}
	if err != nil {
		return nil, err
	}
	return f.notebook(), nil
}

// isAbout refuses an answer that may have been meant for another text.
func (in *ReviewInput) isAbout(f found) error {
	again := "read it again with nbkeel flow get " + nameOf(f.Flow)
	switch {
	case in.Hash != "" && in.Hash != hashOf(f.graph.Flow):
		return fault.New(fault.Conflict, "%s has changed since you read it", f.Name).Next("%s", again)
	case in.Action != "approve" || in.Hash != "" || in.IfRev != 0:
	case f.ChangedInReview():
		return fault.New(fault.Conflict, "%s has changed since it was submitted", f.Name).Next("%s, which gives the command that approves that text", again)
	case f.FileChanged:
		return fault.New(fault.Conflict, "the file of %s has changed since it was stored", f.Name).Next("%s, and approve the file", again)
	}
	return nil
}

// setReview gives a stored flow a status, unless its text has just changed.
func (at *backendCall) setReview(ctx context.Context, f found, status, note string, ifRev int) (found, error) {
	stored, err := at.Store.ChangeFlow(ctx, at.tenant, f.ID, func(old *store.Flow) error {
		old.Status, old.ReviewedBy, old.ReviewNote = status, at.call.Who(), note
		return cmp.Or(checkRev(old, ifRev), checkRev(old, f.Rev))
	})
	if err != nil {
		return f, err
	}
	return found{*stored, f.graph}, nil
}
