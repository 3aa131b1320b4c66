package flows

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Excluded lists what the default tenant may not reach in a server's root, as op.Tenant has it: the records
// of all, and the other tenants' folders with the history of those.
func Excluded(ctx context.Context, s *store.Store, root string) (folders []string, err error) {
	names, err := s.Workspaces(ctx)
	if names = slices.DeleteFunc(names, func(name string) bool { return name == DefaultTenant }); len(names) > 0 {
		names = append(names, ".git")
	}
	for _, name := range append([]string{".nbkeel"}, names...) {
		folders = append(folders, filepath.Join(root, name))
	}
	return folders, err
}

// served returns the server's root as a Setup keeps it, or "" for a caller from whom nothing in it is excluded.
func (at *backendCall) served() string {
	if len(at.call.Tenant.Excluded) == 0 {
		return ""
	}
	return at.inside(filepath.Dir(at.call.Tenant.Excluded[0]))
}

// exclude keeps a run's actor from the tenants that there are by now.
func (at *backendCall) exclude(ctx context.Context, actor *op.Caller, setup store.Setup) (err error) {
	if setup.Served != "" {
		actor.Tenant.Excluded, err = Excluded(ctx, at.Store, at.absolute(setup.Served))
	}
	return err
}
