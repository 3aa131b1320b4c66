package auth

import (
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

func (who Identity) has(right op.Right) bool {
	switch right {
	case op.RightRead:
		return who.Role == store.Viewer || who.has(op.RightWrite)
	case op.RightWrite:
		return who.Role == store.Editor || who.Role == store.Operator || who.Role == store.Admin
	case op.RightExecute:
		return who.CanExecute
	}
	return right == op.RightManage && who.Role == store.Admin
}

// Allow is the one decision on whether a caller may use an operation. The input may be nil, as for Op.Needs.
func (who Identity) Allow(o *op.Op, input any) error {
	right := o.Needs(input)
	switch {
	case right == "":
		return fault.New(fault.Refused, "a server does not offer %s", o.Name).Next("run it on the server's own machine")
	case who.Token == "" && right == op.RightRead && (o.PersonOnly || !who.has(op.RightRead)):
		return NoToken(o.Name)
	case who.Token == "" && right != op.RightRead:
		return fault.New(fault.Refused, "%s needs a token, and none was sent", o.Name).Next("%s", howToSend)
	case !who.has(right):
		holders := map[op.Right]string{
			op.RightRead: "a role", op.RightWrite: "the role editor or above", op.RightExecute: "can_execute, which operators and admins have",
			op.RightManage: "the role admin",
		}
		return fault.New(fault.Refused, "%s needs %s, and the token %s has the role %s", o.Name, holders[right], who.Name, who.Role).
			Next("use a token that has it")
	}
	return op.Tenant{Name: who.Workspace, Excluded: who.Excluded}.AllowAuditLog(o, who.Folder)
}

const howToSend = "send the header Authorization: Bearer TOKEN; nbkeel token create makes one"

// NoToken is the refusal of a read by a caller who has not signed in.
func NoToken(what string) error {
	return fault.New(Unauthenticated, "%s needs a token, and none was sent", what).Next("%s", howToSend)
}
