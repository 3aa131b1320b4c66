// Package approvals has the commands with which a person answers agents: approvals and trust.
package approvals

import (
	"cmp"
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

var approvalsGroup = &op.Group{Topic: op.Overseeing, Summary: "See and answer what agents ask to do"}

// Ops returns the operations by which a person answers agents. No agent can call them.
func Ops() []*op.Op { return []*op.Op{listOp(), allowOp(), denyOp(), revokeOp(), trustOp()} }

// Listing is the result of approvals list.
type Listing struct {
	Approvals []*approval.Approval `json:"approvals"` // those that wait, the oldest first
	Grants    []approval.Grant     `json:"grants"`
}

// Render implements op.Result.
func (l *Listing) Render(p *textview.Page) {
	if len(l.Approvals) == 0 {
		p.Text("nothing waits for approval")
	}
	for _, a := range l.Approvals {
		p.Gap()
		a.Render(p)
		p.Line("  in %s; answer with: nbkeel approvals allow|deny %s", a.Workspace, a.ID)
	}
	for _, g := range l.Grants {
		p.Line("%s: %s may always %s in %s", g.ID, textview.Visible(g.Agent), textview.Visible(g.Kind), g.Workspace)
	}
}

func listOp() *op.Op {
	return op.Define(op.Spec{
		Name: "approvals list", Group: approvalsGroup, Effect: op.Read, Right: op.RightRead, PersonOnly: true,
		Summary:  "Show what agents ask to do, and what they may always do",
		Examples: "nbkeel approvals list",
	}, func(_ context.Context, call *op.Call, _ *struct{}) (*Listing, error) {
		waiting := slices.DeleteFunc(approval.All(), func(a *approval.Approval) bool { return a.Answer != nil || !isFor(a, call) })
		return &Listing{Approvals: append([]*approval.Approval{}, waiting...), Grants: grantsFor(call)}, nil
	})
}

// isFor keeps the holder of a server's token to the approvals of their own workspace. A person at the machine has them all.
func isFor(a *approval.Approval, call *op.Call) bool {
	return call.Tenant.Name == "" || cmp.Or(a.Tenant, "default") == call.Tenant.Name && workspace.Contains(call.Workspace(""), a.Workspace) &&
		!slices.ContainsFunc(a.Paths, func(path string) bool { return !call.Reaches(path) })
}

func getFor(call *op.Call, id string) (*approval.Approval, error) {
	a, err := approval.Get(id)
	if err == nil && !isFor(a, call) {
		return nil, approval.NotWaiting(id)
	}
	return a, err
}

func grantsFor(call *op.Call) []approval.Grant {
	return slices.DeleteFunc(approval.Grants(), func(g approval.Grant) bool { return !call.Reaches(g.Workspace) })
}

// Answered is the result of approvals allow and deny.
type Answered struct{ op.Message }

func answered(a *approval.Approval, how string) *Answered {
	return &Answered{op.Message{Message: textview.Visible(how + " " + a.Agent + " to " + a.Title)}}
}

// Describe implements audit.Describer. An approval's ID says little once that has been used.
func (a *Answered) Describe(r *audit.Record) { r.Text = a.Message.Message + ": " + r.Text }

// AllowInput is the input of approvals allow.
type AllowInput struct {
	ID     string  `json:"id" arg:"ID" help:"the approval"`
	Always bool    `json:"always,omitempty" help:"let this agent make this kind of call in this workspace from now on"`
	Source *string `json:"source,omitempty" file:"file" help:"your own text in place of the call's new source or code; for other calls, the whole input as JSON"`
}

func allowOp() *op.Op {
	return op.Define(op.Spec{
		Name: "approvals allow", Group: approvalsGroup, Effect: op.Write, Right: op.RightExecute, PersonOnly: true, LogsArguments: true,
		Summary:  "Let an agent's call go on",
		Help:     "It holds for that call once, and only while the cells that it showed are unchanged.",
		Examples: "nbkeel approvals allow a4k2mq7a\nnbkeel approvals allow a4k2mq7a --always\nnbkeel approvals allow a4k2mq7a --source 'rate = 0.22'",
	}, func(_ context.Context, call *op.Call, in *AllowInput) (*Answered, error) {
		a, err := getFor(call, in.ID)
		if err != nil {
			return nil, err
		}
		if in.Always && (!call.Reaches(a.Workspace) || call.Tenant.HasNeighbours()) {
			return nil, fault.New(fault.Refused, "always would also hold outside your workspace").Next("allow this one call")
		}
		answer := approval.Answer{Allowed: true, Always: in.Always, By: call.Who()}
		if in.Source != nil {
			if answer.Input, err = a.WithText(*in.Source); err != nil {
				return nil, err
			}
		}
		return answered(a, "allowed"), a.Decide(answer)
	})
}

// DenyInput is the input of approvals deny.
type DenyInput struct {
	ID     string `json:"id" arg:"ID" help:"the approval"`
	Reason string `json:"reason,omitempty" help:"what the agent is told"`
}

func denyOp() *op.Op {
	return op.Define(op.Spec{
		Name: "approvals deny", Group: approvalsGroup, Effect: op.Write, Right: op.RightExecute, PersonOnly: true, LogsArguments: true,
		Summary:  "Refuse an agent's call",
		Examples: "nbkeel approvals deny a4k2mq7a --reason 'keep the outliers'",
	}, func(_ context.Context, call *op.Call, in *DenyInput) (*Answered, error) {
		a, err := getFor(call, in.ID)
		if err != nil {
			return nil, err
		}
		return answered(a, "denied"), a.Decide(approval.Answer{Reason: in.Reason, By: call.Who()})
	})
}

// RevokeInput is the input of approvals revoke.
type RevokeInput struct {
	ID string `json:"id" arg:"ID" help:"the grant, as approvals list shows it"`
}

func revokeOp() *op.Op {
	return op.Define(op.Spec{
		Name: "approvals revoke", Group: approvalsGroup, Effect: op.Write, Right: op.RightExecute, PersonOnly: true, LogsArguments: true,
		Summary:  "Take back what was allowed always",
		Examples: "nbkeel approvals revoke g3fa91c02b7d4",
	}, func(_ context.Context, call *op.Call, in *RevokeInput) (*op.Message, error) {
		if !slices.ContainsFunc(grantsFor(call), func(g approval.Grant) bool { return g.ID == in.ID }) || (approval.Grant{ID: in.ID}).Revoke() != nil {
			return nil, fault.New(fault.NotFound, "there is no grant %s", in.ID).Next("nbkeel approvals list shows them")
		}
		return &op.Message{Message: "such calls will ask again"}, nil
	})
}
