package approval

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// follow gives an approval the present paths of its workspace and files, which may have moved since it was asked for.
func (a *Approval) follow() {
	a.askedPaths, a.Paths = a.Paths, slices.Clone(a.Paths)
	root := workspace.Resolve(a.Workspace)
	if now, _ := identity.PathNow(root, root, a.Time); now != root {
		a.Workspace = now
	}
	for i, path := range a.Paths {
		then := workspace.Resolve(path)
		if _, now := identity.PathNow(root, then, a.Time); now != then {
			a.Paths[i] = now
		}
	}
	a.Input, a.Whole = replacePaths(a.Input, a.askedPaths, a.Paths), replacePaths(a.Whole, a.askedPaths, a.Paths)
}

// binds reports whether the approval is for this very proposal, under the names that its files have now.
func (a *Approval) binds(caller *op.Caller, p *Proposal) bool {
	if !slices.Equal(a.Paths, p.Paths) {
		return false
	}
	asked := *p
	if !slices.Equal(a.Paths, a.askedPaths) {
		asked.Paths, asked.Input = a.askedPaths, replacePaths(p.Input, a.Paths, a.askedPaths)
		if p.sums != nil {
			asked.sums = map[string]string{}
		}
		for name, sum := range p.sums {
			if i := slices.IndexFunc(a.Paths, func(path string) bool { return workspace.Resolve(path) == name }); i >= 0 {
				name = workspace.Resolve(a.askedPaths[i])
			}
			asked.sums[name] = sum
		}
	}
	return asked.binding(caller) == a.Binding
}

// replacePaths changes the strings of a JSON text that are whole paths.
func replacePaths(text json.RawMessage, from, to []string) json.RawMessage {
	for i := range from {
		if from[i] != to[i] {
			old, _ := json.Marshal(from[i])
			now, _ := json.Marshal(to[i])
			text = bytes.ReplaceAll(text, old, now)
		}
	}
	return text
}
