// Package tokens has the commands that make, list and revoke the tokens of nbkeel serve.
package tokens

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

const tokenPrefix = "nbk_"

var group = &op.Group{Topic: op.Serving, Summary: "Make, list and revoke the tokens that nbkeel serve accepts"}

// Ops returns the operations on tokens. A caller who has a token can only reach those of its own workspace.
func Ops(service *flows.Service) []*op.Op {
	return []*op.Op{
		define(service, op.Spec{
			Name: "token create", Summary: "Make a token for nbkeel serve, and print it", Effect: op.Write,
			Help: "A viewer reads. An editor also writes. An operator also plans, executes and approves. An admin also manages " +
				"the workspace's tokens. Only a hash is stored, so the token can't be shown again.",
			Examples: "nbkeel token create --role operator --name nightly\nnbkeel token create --role viewer --workspace risk --expires 30d",
		}, create),
		define(service, op.Spec{Name: "token list", Summary: "List the tokens, without their values", Effect: op.Read, Examples: "nbkeel token list"}, list),
		define(service, op.Spec{Name: "token revoke", Summary: "Make a token stop working, at once",
			Effect: op.Write, Examples: "nbkeel token revoke nightly"}, revoke),
	}
}

// Served is embedded in the input of an operation on a server's tokens.
type Served struct {
	Root op.Path `json:"root,omitempty" help:"the folder that the server serves (default: the working folder)"`
}

func (s *Served) folder(call *op.Call) (string, error) {
	if s.Root == "" {
		return cmp.Or(call.Tenant.Under, call.Dir), nil
	}
	if call.Tenant.Name != "" {
		return "", fault.New(fault.Refused, "a server manages only its own tokens").Next("leave root out")
	}
	if info, err := os.Stat(string(s.Root)); err != nil || !info.IsDir() {
		return "", fault.New(fault.NotFound, "%s is not a folder", call.Name(string(s.Root))).Next("give --root the folder that nbkeel serve is given")
	}
	return string(s.Root), nil
}

func define[In any, Out op.Result](service *flows.Service, spec op.Spec, handle func(context.Context, *op.Call, *store.Store, *In) (Out, error)) *op.Op {
	spec.PersonOnly, spec.Right, spec.OnlyInStore, spec.Group = true, op.RightManage, true, group
	return op.Define(spec, func(ctx context.Context, call *op.Call, in *In) (none Out, err error) {
		dir, err := any(in).(interface {
			folder(*op.Call) (string, error)
		}).folder(call)
		if err != nil {
			return none, err
		}
		backend, err := service.BackendOf(ctx, &call.Caller, dir)
		if err != nil {
			return none, err
		}
		return handle(ctx, call, backend.Store, in)
	})
}

// CreateInput is the input of token create.
type CreateInput struct {
	Role       string `json:"role" enum:"viewer,editor,operator,admin" help:"what its holder may do"`
	Workspace  string `json:"workspace,omitempty" help:"whose flows and files it is for (default: default)"`
	Name       string `json:"name,omitempty" help:"what the audit log calls its holder"`
	Expires    string `json:"expires,omitempty" help:"how long it lasts, as in 12h or 30d (default: until it is revoked)"`
	CanExecute bool   `json:"can_execute,omitempty" help:"let a viewer or editor plan, execute and approve too"`
	Served
}

// Created is a new token, with the only copy of its value.
type Created struct {
	Value string `json:"token"`
	store.Token
}

// Render implements op.Result.
func (c *Created) Render(p *textview.Page) { p.Text(c.Value) }

// Repeated implements op.Unrepeatable.
func (c *Created) Repeated() error {
	return fault.New(fault.Conflict, "this request has already made the token %s, whose value is not kept", c.ID).
		Next("revoke it, and make another with a new Idempotency-Key")
}

func create(ctx context.Context, call *op.Call, tokens *store.Store, in *CreateInput) (_ *Created, err error) {
	t := store.NewToken()
	t.Name, t.Role, t.CreatedBy = cmp.Or(in.Name, in.Role+"-"+t.ID[len(t.ID)-6:]), in.Role, call.Who()
	t.Workspace, t.CanExecute = cmp.Or(in.Workspace, call.Tenant.Name, flows.DefaultTenant), in.CanExecute ||
		in.Role == store.Operator || in.Role == store.Admin
	switch {
	case call.Tenant.Name != "" && t.Workspace != call.Tenant.Name:
		return nil, fault.New(fault.Refused, "an admin of %s can't make a token for %q", call.Tenant.Name, t.Workspace).
			Next("leave workspace out, or make it on the server's own machine")
	case !regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,62}$`).MatchString(t.Workspace):
		return nil, fault.New(fault.Usage, "%.80q can't name a workspace", t.Workspace).Next("use up to 63 letters, digits, _ and -, as it also names a folder")
	case len(t.Name) > 100 || strings.ContainsFunc(t.Name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return nil, fault.New(fault.Usage, "%.80q can't name a token", t.Name).Next("use one line of up to 100 bytes")
	}
	if t.ExpiresAt, err = expiry(t.CreatedAt, in.Expires); err != nil {
		return nil, err
	}
	value := tokenPrefix + rand.Text()
	return &Created{value, t}, tokens.AddToken(ctx, t, store.HashToken(value))
}

func expiry(from time.Time, life string) (time.Time, error) {
	if life == "" {
		return time.Time{}, nil
	}
	if count, inDays := strings.CutSuffix(life, "d"); inDays {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil && days > 0 {
			return from.AddDate(0, 0, int(days)), nil
		}
	}
	var length op.Duration
	if length.UnmarshalText([]byte(life)) != nil || length == 0 {
		return time.Time{}, fault.New(fault.Usage, "a token can't last %.80q", life).Next("give a length of time such as 90m, 12h or 30d")
	}
	return from.Add(time.Duration(length)), nil
}

// Tokens is the result of token list.
type Tokens struct {
	Tokens []store.Token `json:"tokens"`
}

// Render implements op.Result.
func (l *Tokens) Render(p *textview.Page) {
	for _, t := range l.Tokens {
		notes := []string{t.Name, "in " + t.Workspace}
		if t.CanExecute && (t.Role == store.Viewer || t.Role == store.Editor) {
			notes = append(notes, "can execute")
		}
		if !t.ExpiresAt.IsZero() && t.State() == store.Active {
			notes = append(notes, "until "+t.ExpiresAt.Local().Format("2006-01-02 15:04"))
		}
		p.Line("%s  %-7s  %-8s  %s", t.ID, t.State(), t.Role, strings.Join(notes, ", "))
	}
	if len(l.Tokens) == 0 {
		p.Text("no tokens; make one with: nbkeel token create --role operator")
	}
}

func list(ctx context.Context, call *op.Call, tokens *store.Store, _ *Served) (*Tokens, error) {
	all, err := tokens.Tokens(ctx, call.Tenant.Name)
	return &Tokens{append([]store.Token{}, all...)}, err
}

// RevokeInput is the input of token revoke.
type RevokeInput struct {
	ID string `json:"id" arg:"TOKEN" help:"the token's ID, its name or its value"`
	Served
}

func revoke(ctx context.Context, call *op.Call, tokens *store.Store, in *RevokeInput) (*op.Message, error) {
	id := in.ID
	if t, err := tokens.TokenOf(ctx, store.HashToken(in.ID)); err != nil {
		return nil, err
	} else if t != nil {
		id = t.ID
	}
	named, err := tokens.Tokens(ctx, call.Tenant.Name)
	named = slices.DeleteFunc(named, func(t store.Token) bool { return t.ID != id && (t.Name != id || t.Revoked) })
	switch {
	case err != nil:
		return nil, err
	case len(named) == 0: // it may be another server's token, so it is not repeated
		return nil, fault.New(fault.NotFound, "there is no such token").Next("nbkeel token list shows them")
	case len(named) > 1:
		return nil, fault.New(fault.Ambiguous, "%d tokens are called %s", len(named), id).Next("give its ID, from nbkeel token list")
	}
	return &op.Message{Message: "revoked " + named[0].Name + " (" + named[0].ID + ")"}, tokens.RevokeToken(ctx, named[0].ID)
}
