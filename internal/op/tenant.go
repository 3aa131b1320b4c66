package op

import (
	"runtime"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// A Tenant is the part of a server that a token is for, which users call its workspace. Its flows are
// its own, in the store of the folder Under. Callers who have no token have the zero Tenant.
type Tenant struct {
	Name, Under string
	// Excluded are the folders inside the caller's Root that are not its own: first that with everybody's
	// records, and then any that hold other tenants' files.
	Excluded []string `json:",omitempty"`
}

// Encode gives the value of TenantVariable.
func (t Tenant) Encode() string {
	return strings.Join(append([]string{t.Name, t.Under}, t.Excluded...), "\n")
}

func decodeTenant(text string) Tenant {
	lines := strings.Split(text, "\n")
	if len(lines) < 2 {
		return Tenant{Name: text}
	}
	return Tenant{lines[0], lines[1], lines[2:]}
}

// Excludes reports whether an absolute path is another tenant's, with its links followed.
func (t Tenant) Excludes(path string) bool {
	return slices.ContainsFunc(t.Excluded, func(folder string) bool {
		if runtime.GOOS == "darwin" { // where names ignore case, and comparing paths does not
			return workspace.Contains(strings.ToLower(workspace.Resolve(folder)), strings.ToLower(workspace.Resolve(path)))
		}
		return workspace.Contains(folder, path)
	})
}

// HasNeighbours reports whether other tenants' folders lie inside this one's.
func (t Tenant) HasNeighbours() bool { return len(t.Excluded) > 1 }

// Reaches reports whether an absolute path is among the caller's files.
func (c *Caller) Reaches(path string) bool {
	return (c.Root == "" || workspace.Contains(c.Root, path)) && !c.Tenant.Excludes(path)
}

// AllowAuditLog refuses an operation that reads the audit log to a tenant whose files are in a folder, if that audit log is not its alone.
func (t Tenant) AllowAuditLog(o *Op, folder string) error {
	switch {
	case t.Name == "" || !o.ReadsAuditLog:
	case t.HasNeighbours():
		return fault.New(fault.Refused, "%s reads an audit log that also covers the other workspaces", o.Name).
			Next("run it on the server's own machine, or move to a workspace whose folder has its own nbkeel.toml, and so its own audit log")
	case !workspace.Contains(folder, workspace.RootOf(folder)):
		return fault.New(fault.Refused, "%s reads an audit log that also has records from outside this workspace", o.Name).
			Next("run it on the server's own machine, or give the workspace's folder its own nbkeel.toml, and so its own audit log")
	}
	return nil
}
