package auth

import (
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/daemon"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/command/review"
	"github.com/nbkeel/nbkeel/internal/command/versions"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Right is what an operation needs of its caller.
type Right string

// The rights.
const (
	Read    Right = "read"
	Write   Right = "write"
	Execute Right = "execute"
	Manage  Right = "manage"
)

// Needs returns the least that an operation needs, or "" if a server does not offer it. None is offered
// until it is named here, by someone who has seen that it keeps to its caller's Root and Tenant.
func Needs(o *op.Op) Right {
	switch o.Name {
	case "read", "search", "health", "status", "view", "output", "vars", "history", "check", "diff", "kernel list", "wait", "log", "review", "recall", "approvals list",
		"flow list", "flow get", "flow check", "flow estimate", "flow runs", "flow status", "flow trace", "flow events", "flow diff", "flow export", "flow schema":
		return Read
	case "new", "edit", "insert", "delete", "move", "convert", "clear", "apply", "upgrade", "recover", "mark", "restore", "merge",
		"flow save", "flow delete", "flow review", "flow baseline":
		return Write
	case "run", "eval", "verify", "undo", "redo", "kernel interrupt", "kernel restart", "kernel stop", "approvals allow", "approvals deny", "approvals revoke",
		"flow plan", "flow run", "flow resume", "flow gate", "flow cancel", "flow replay":
		return Execute
	case "token create", "token list", "token revoke":
		return Manage
	}
	return ""
}

// NeedsWith is Needs for the operations whose input can ask for more. A nil input asks for the most.
func NeedsWith(o *op.Op, input any) Right {
	switch in := input.(type) {
	case *daemon.WaitInput:
		if in.Cancel {
			return Execute
		}
	case *flows.ReviewInput:
		if in.Action == "approve" || in.Action == "changes" {
			return Execute
		}
	case *review.Input:
		if in.Verify || in.Undo || in.Keep {
			return Execute
		}
	case *flows.ExportInput, *versions.DiffInput:
		if in.(interface{ Effect() op.Effect }).Effect() != op.Read {
			return Write
		}
	case nil:
		if most := map[string]Right{"wait": Execute, "flow review": Execute, "review": Execute, "flow export": Write}[o.Name]; most != "" {
			return most
		}
	}
	return Needs(o)
}

func (who Identity) has(right Right) bool {
	switch right {
	case Read:
		return who.Role == Viewer || who.has(Write)
	case Write:
		return who.Role == Editor || who.Role == Operator || who.Role == Admin
	case Execute:
		return who.CanExecute
	}
	return right == Manage && who.Role == Admin
}

// Allow is the one decision on whether a caller may use an operation. The input may be nil, as for NeedsWith.
func (who Identity) Allow(o *op.Op, input any) error {
	right := NeedsWith(o, input)
	switch {
	case right == "":
		return fault.New(fault.Refused, "a server does not offer %s", o.Name).Next("run it on the server's own machine")
	case who.Token == "" && right == Read && (o.PersonOnly || !who.has(Read)):
		return NoToken(o.Name)
	case who.Token == "" && right != Read:
		return fault.New(fault.Refused, "%s needs a token, and none was sent", o.Name).Next("%s", howToSend)
	case !who.has(right):
		holders := map[Right]string{Read: "a role", Write: "the role editor or above", Execute: "can_execute, which operators and admins have", Manage: "the role admin"}
		return fault.New(fault.Refused, "%s needs %s, and the token %s has the role %s", o.Name, holders[right], who.Name, who.Role).Next("use a token that has it")
	}
	return op.Tenant{Name: who.Workspace, Excluded: who.Excluded}.AllowTrail(o, who.Folder)
}

const howToSend = "send the header Authorization: Bearer TOKEN; nbkeel token create makes one"

// NoToken is the refusal of a read by a caller who has not signed in.
func NoToken(what string) error {
	return fault.New(Unauthenticated, "%s needs a token, and none was sent", what).Next("%s", howToSend)
}
