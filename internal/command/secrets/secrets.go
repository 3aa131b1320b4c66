// Package secrets owns the operations with which a person stores, lists and removes credentials.
package secrets

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

var secretGroup = &op.Group{Topic: op.Overseeing, Summary: "Store the credentials that cells use"}

// Ops returns the operations.
func Ops() []*op.Op {
	return []*op.Op{
		op.Define(op.Spec{
			Name: "secret set", Group: secretGroup, Effect: op.Write, PersonOnly: true,
			Summary: "Store a credential, which cells use as ${credentials.NAME}",
			Help: "The value is read from standard input, less one final line end; at a terminal it is not shown. " +
				"It goes to the system keyring or, where there is none or NBKEEL_HOME is set, to a file that only you can read.",
			Examples: "nbkeel secret set DB_PASSWORD\nnbkeel secret set DEPLOY_KEY --store file < key.pem",
		}, set),
		op.Define(op.Spec{
			Name: "secret list", Group: secretGroup, Effect: op.Read,
			Summary:  "List the names of the stored credentials",
			Examples: "nbkeel secret list",
		}, list),
		op.Define(op.Spec{
			Name: "secret rm", Group: secretGroup, Effect: op.Write, PersonOnly: true,
			Summary:  "Remove a stored credential",
			Examples: "nbkeel secret rm DB_PASSWORD",
		}, remove),
	}
}

// NameInput is the input of secret rm.
type NameInput struct {
	Name string `json:"name" arg:"NAME" help:"the credential's name: letters, digits, _ and -"`
}

// SetInput is the input of secret set.
type SetInput struct {
	NameInput
	Store secret.Place `json:"store,omitempty" enum:"keyring,file" help:"where to keep it"`
	op.Prompting
}

// Kept is the result of secret set.
type Kept struct{ secret.Stored }

// Render implements op.Result.
func (k *Kept) Render(p *textview.Page) {
	p.Line("stored %s in %s; cells use it as %s", k.Name, describe(k.Place), secret.Placeholder(k.Name))
}

func describe(place secret.Place) string {
	if place == secret.Keyring {
		return "the system keyring"
	}
	return secret.Path()
}

func set(_ context.Context, call *op.Call, in *SetInput) (*Kept, error) {
	if err := secret.CheckName(in.Name); err != nil {
		return nil, err
	}
	if in.Prompt == nil {
		return nil, fault.New(fault.Refused, "a value can be given only on the command line's standard input").Next("run: nbkeel secret set %s", in.Name)
	}
	value, err := in.Prompt("Value of " + in.Name + ": ")
	if err != nil {
		return nil, err
	}
	if err := secret.CheckValue(value); err != nil {
		return nil, err
	}
	if len(value) < secret.Shortest {
		call.Warn(fmt.Sprintf("a value of fewer than %d bytes is not redacted, as it would be found everywhere", secret.Shortest))
	}
	return Keep(call, in.Name, value, in.Store)
}

// Keep stores a value. With no place given, it goes to the keyring if that is preferred and works, or else to the file.
func Keep(call *op.Call, name, value string, place secret.Place) (*Kept, error) {
	if place == secret.Keyring || place == "" && secret.PrefersKeyring() {
		err := secret.Put(name, value, secret.Keyring)
		if err == nil || place != "" {
			return &Kept{secret.Stored{Name: name, Place: secret.Keyring}}, err
		}
		call.Warn(fault.From(err).Message)
	}
	if err := checkOutside(call); err != nil {
		return nil, err
	}
	return &Kept{secret.Stored{Name: name, Place: secret.File}}, secret.Put(name, value, secret.File)
}

// checkOutside refuses a store that could be committed with a project, or read by an agent that is kept to it.
// A folder that only happens to be above it, as the user's home is, gets a warning.
func checkOutside(call *op.Call) error {
	ws, _ := workspace.Find(call.Dir)
	if !workspace.Contains(ws.Root, secret.Path()) {
		return nil
	}
	usersHome, _ := os.UserHomeDir()
	if workspace.Resolve(usersHome) != ws.Root && slices.ContainsFunc([]string{".git", workspace.SettingsFile}, func(mark string) bool {
		_, err := os.Lstat(filepath.Join(ws.Root, mark))
		return err == nil
	}) {
		return fault.New(fault.Refused, "the value would be kept in %s, inside the workspace %s", secret.Path(), ws.Root).
			Next("set NBKEEL_HOME to a folder outside it, use --store keyring, or give the value in an environment variable")
	}
	call.Warn(fmt.Sprintf("the file is under %s, so an agent that has that as its workspace can read it; NBKEEL_HOME moves it", ws.Root))
	return nil
}

// Listing is the result of secret list.
type Listing struct {
	Credentials []secret.Stored `json:"credentials"`
}

func list(context.Context, *op.Call, *struct{}) (*Listing, error) {
	stored, err := secret.List()
	return &Listing{stored}, err
}

// Render implements op.Result.
func (l *Listing) Render(p *textview.Page) {
	if len(l.Credentials) == 0 {
		p.Aside("no credential is stored; add one with: nbkeel secret set NAME")
	}
	for _, c := range l.Credentials {
		p.Line("%s\t%s", c.Name, c.Place)
	}
}

// Verbatim keeps a name from being redacted where it is also some credential's value.
func (*Listing) Verbatim() bool { return true }

// Verbatim is as for a Listing.
func (*Kept) Verbatim() bool { return true }

func remove(_ context.Context, _ *op.Call, in *NameInput) (*op.Message, error) {
	return &op.Message{Message: "removed " + in.Name}, secret.Remove(in.Name)
}
