// Package auth says who calls a server, by their token, and whether their role allows an operation.
package auth

import (
	"context"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

// Unauthenticated is the code for a token that is wrong, or missing where one would let the caller read.
const Unauthenticated fault.Code = "unauthenticated"

// An Identity is who calls a server.
type Identity struct {
	Name       string `json:"name"`
	Role       string `json:"role"` // "" may do nothing
	Workspace  string `json:"workspace"`
	CanExecute bool   `json:"can_execute"`
	Token      string `json:"-"` // its ID; "" for a caller who has none
	Folder     string `json:"-"` // where its files are
	// Excluded are the folders inside that which are not its own.
	Excluded []string `json:"-"`
}

// An Authenticator is the callers of one server.
type Authenticator struct {
	Store      *store.Store
	Root       string
	PublicRead bool // a caller with no token is a viewer
	Owner      Owner
}

// An Owner is the person who started a server for their own use. Their token is not stored, and ends with it.
type Owner struct{ Name, Token string }

// Identify looks up the value of a token, which is "" for a caller who has none. It asks the store
// every time, so a token stops working the moment that it is revoked, on every copy of the server.
func (r Authenticator) Identify(ctx context.Context, value string) (Identity, error) {
	if value == "" {
		nobody := Identity{Name: "anonymous", Workspace: flows.DefaultTenant}
		if r.PublicRead {
			nobody.Role = store.Viewer
		}
		return r.inRoot(ctx, nobody)
	}
	if r.Owner.Token != "" && store.HashToken(value) == store.HashToken(r.Owner.Token) {
		return Identity{Name: r.Owner.Name, Role: store.Operator, Workspace: flows.DefaultTenant, CanExecute: true, Token: "owner", Folder: r.Root}, nil
	}
	t, err := r.Store.TokenOf(ctx, store.HashToken(value))
	switch {
	case err != nil:
		return Identity{}, err
	case t == nil:
		return Identity{}, fault.New(Unauthenticated, "this server does not know the token").
			Next("check it, or make one in the server's folder with: nbkeel token create")
	case t.State() != store.Active:
		return Identity{}, fault.New(Unauthenticated, "the token %s is %s", t.Name, t.State()).Next("ask for a new one")
	}
	who := Identity{Name: t.Name, Role: t.Role, Workspace: t.Workspace, CanExecute: t.CanExecute, Token: t.ID}
	if t.Workspace == flows.DefaultTenant {
		return r.inRoot(ctx, who)
	}
	who.Folder = filepath.Join(r.Root, t.Workspace)
	return who, nil
}

// inRoot gives a caller of the default workspace its files, which are the root's less the other workspaces'.
func (r Authenticator) inRoot(ctx context.Context, who Identity) (_ Identity, err error) {
	who.Folder = r.Root
	if who.Role != "" { // one with no role reaches no file, and must not cost a query
		who.Excluded, err = flows.Excluded(ctx, r.Store, r.Root)
	}
	return who, err
}
