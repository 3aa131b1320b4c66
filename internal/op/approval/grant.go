package approval

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Grant lets an agent make one kind of call in a workspace without asking. No rule that denies gives way to it.
type Grant struct {
	ID        string `json:"id"`
	Agent     string `json:"agent"`
	Workspace string `json:"workspace"` // its identity.TrustKey, but in a list of grants its folder
	Kind      string `json:"kind"`      // "edit" for all edits to cells, or else the tool
}

func grantFor(agent, root string, call Proposal) Grant {
	g := Grant{Agent: agent, Workspace: identity.TrustKey(workspace.Resolve(root)), Kind: call.Tool}
	if call.Effect == op.Write && call.EditsCells {
		g.Kind = "edit"
	}
	g.ID = fmt.Sprintf("g%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", g.Agent, g.Workspace, g.Kind, call.Effect)))
	return g
}

// Kind is that of the grant which an answer of always makes.
func (a *Approval) Kind() string { return grantFor(a.Agent, a.Workspace, a.Proposal).Kind }

func (g Grant) path() string {
	return filepath.Join(statedir.Root(), "grants", filepath.Base(g.ID)+".json")
}

// granted does not count a damaged grant, which could be neither listed nor revoked.
func granted(g Grant) bool {
	var kept Grant
	text, _ := os.ReadFile(g.path())
	return json.Unmarshal(text, &kept) == nil && kept.ID == g.ID
}

func (g Grant) keep() error {
	if _, err := statedir.Dir("grants"); err != nil {
		return err
	}
	if !granted(g) {
		_ = os.Rename(g.path(), g.path()+".damaged")
	}
	if err := create(g.path(), g); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Grants lists them, each with the folder of its workspace.
func Grants() []Grant {
	all := []Grant{}
	entries, _ := os.ReadDir(filepath.Join(statedir.Root(), "grants"))
	for _, entry := range entries {
		var g Grant
		if text, _ := os.ReadFile(filepath.Join(statedir.Root(), "grants", entry.Name())); json.Unmarshal(text, &g) == nil && granted(g) {
			if root, ok := identity.FolderOf(g.Workspace); ok {
				g.Workspace = root
				all = append(all, g)
			}
		}
	}
	return all
}

// Revoke takes the grant back.
func (g Grant) Revoke() error { return os.Remove(g.path()) }
