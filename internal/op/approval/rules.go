package approval

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/jupytext"
	"github.com/nbkeel/nbkeel/internal/op"
)

func rootOf(caller *op.Caller, paths []string) (*workspace.Workspace, error) {
	dir := caller.Dir
	if len(paths) > 0 {
		if info, err := os.Stat(paths[0]); err == nil && info.IsDir() {
			dir = paths[0]
		} else {
			dir = filepath.Dir(paths[0])
		}
	}
	return workspace.Find(cmp.Or(caller.Root, dir))
}

// ruling returns the strictest decision over the call's paths, and what gave it.
func ruling(caller *op.Caller, call Proposal) (decision workspace.Decision, source string, err error) {
	groups := slices.Collect(slices.Chunk(call.Paths, 1))
	if groups == nil {
		groups = [][]string{nil}
	}
	for _, paths := range groups {
		ws, err := rootOf(caller, paths)
		if err != nil {
			return "", "", err
		}
		agents, err := ws.Agents()
		if err != nil {
			return "", "", err
		}
		for _, path := range namesOf(caller, ws, agents, paths) {
			one, from := rule(caller, agents, workspace.Rule{Agent: caller.Agent, Effect: string(call.Effect), Tool: call.Tool, Path: path})
			// A rule against deleting holds for a list that deletes, and an agent's rules for those who work for it.
			for _, agent := range append([]string{caller.Agent}, caller.For...) {
				for _, tool := range append([]string{call.Tool}, call.parts...) {
					other, source := rule(caller, agents, workspace.Rule{Agent: agent, Effect: string(call.Effect), Tool: tool, Path: path})
					if source == "rule" && workspace.Stricter(one, other) != one {
						one, from = other, source
					}
				}
			}
			if one == workspace.Ask && granted(grantFor(caller.Agent, ws.Root, call)) {
				one, from = workspace.Allow, "grant"
			}
			if workspace.Stricter(decision, one) != decision {
				decision, source = one, from
			}
		}
	}
	return decision, source, nil
}

func rule(caller *op.Caller, agents *workspace.Agents, call workspace.Rule) (workspace.Decision, string) {
	if decision := workspace.Stricter(workspace.Decide(agents.UserRules, call), workspace.Decide(agents.WorkspaceRules, call)); decision != "" {
		return decision, "rule"
	}
	if caller.Persona && call.Effect != string(op.Read) {
		return workspace.Ask, "default"
	}
	return workspace.Allow, "default"
}

// namesOf returns the paths as rules see them: with links followed, a folder as the notebooks in it, and both files of a pair.
func namesOf(caller *op.Caller, ws *workspace.Workspace, agents *workspace.Agents, paths []string) (names []string) {
	if len(paths) == 0 || !slices.ContainsFunc(slices.Concat(agents.UserRules, agents.WorkspaceRules), func(r workspace.Rule) bool { return r.Path != "" }) {
		return []string{""}
	}
	if found, _ := workspace.Notebooks(paths, ""); len(found) > 0 {
		paths = found
	}
	for _, path := range paths {
		paths = slices.Concat(paths, jupytext.Partners(path, caller.Getenv))
	}
	for _, path := range paths {
		name, err := filepath.Rel(workspace.Resolve(ws.Root), workspace.Resolve(path))
		if err != nil || !filepath.IsLocal(name) {
			name = ""
		}
		names = append(names, filepath.ToSlash(name))
	}
	return names
}

// MayRead reports whether a tool that gathers from many files may show the caller what comes from this
// one. Where a rule would ask, it may only if a person has approved the call.
func MayRead(call *op.Call, tool, path string) bool {
	caller := &call.Caller
	if caller.Agent == "" {
		return true
	}
	if caller.Root != "" && !workspace.Contains(caller.Root, path) {
		return false
	}
	return !slices.ContainsFunc([]string{"read", tool}, func(tool string) bool {
		decision, _, err := ruling(caller, Proposal{Tool: tool, Effect: op.Read, Paths: []string{path}})
		return err != nil || decision == workspace.Deny || decision == workspace.Ask && call.Permit.Approval == ""
	})
}
