package cells

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow/sandbox"
)

// private lists the folders that no grant opens.
func (s *script) private() []string {
	return []string{workspace.Resolve(statedir.Root()), workspace.Resolve(filepath.Join(s.ws.Root, ".nbkeel"))}
}

func (s *script) hidden() (folders []string) {
	for _, path := range slices.Concat([]string{s.caller.Getenv("HOME"), s.ws.Root}, s.private(), s.caller.Tenant.Excluded) {
		if info, err := os.Stat(path); err == nil && info.IsDir() && filepath.IsAbs(path) {
			folders = append(folders, workspace.Resolve(path))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(folders)))
}

// grants lists those to read first, so that one to write in the same place holds.
func (s *script) grants() (grants []sandbox.Grant, err error) {
	for i, name := range slices.Concat(s.Read, s.Write) {
		path := filepath.Clean(name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.caller.Dir, path)
		}
		grant := sandbox.Grant{Path: workspace.Resolve(path), Write: i >= len(s.Read)}
		if alias, _ := filepath.Rel(s.caller.Dir, path); filepath.IsLocal(alias) {
			grant.Alias = alias
		}
		if err := s.allow(name, grant); err != nil {
			return nil, err
		}
		grants = append(grants, grant)
	}
	return grants, nil
}

func (s *script) allow(name string, grant sandbox.Grant) error {
	root := cmp.Or(s.caller.Root, s.ws.Root)
	inside := func(folder string) bool { return workspace.Contains(folder, grant.Path) }
	if !inside(root) {
		return fault.New(fault.Refused, "%s leads out of %s", name, root).Next("grant only files and folders of the workspace")
	}
	if slices.ContainsFunc(s.private(), inside) {
		return fault.New(fault.Refused, "%s is nbkeel's own state", name).Next("give the script what it needs as inputs or secrets")
	}
	if s.caller.Tenant.Excludes(grant.Path) || grant.Write && slices.ContainsFunc(s.caller.Tenant.Excluded, func(folder string) bool {
		return workspace.Contains(grant.Path, folder)
	}) {
		return fault.New(fault.Refused, "%s is not only of the workspace %s", name, s.caller.Tenant.Name).Next("grant only files and folders of the workspace")
	}
	if !grant.Write {
		return nil
	}
	// What these hold is later run or obeyed outside the sandbox.
	obeyed := []string{workspace.SettingsFile, ".git", ".nbkeel", ".venv", ".jupyter"}
	rest, _ := filepath.Rel(workspace.Resolve(root), grant.Path)
	for _, part := range obeyed {
		if workspace.Contains(grant.Path, filepath.Join(s.ws.Root, part)) || slices.Contains(strings.Split(filepath.ToSlash(rest), "/"), part) {
			return fault.New(fault.Refused, "writing to %s would let the script change %s, and so leave its sandbox", name, part).
				Next("name the files or folders that it writes, as in write: [out/]")
		}
	}
	return nil
}

// provide makes what a script is to write, as only what exists can be granted, and returns what it made.
func (s *script) provide(grants []sandbox.Grant) (made []string, err error) {
	names := slices.Concat(s.Read, s.Write)
	for i, grant := range grants {
		if _, err = os.Stat(grant.Path); err == nil {
			continue
		}
		switch {
		case !grant.Write && slices.ContainsFunc(grants, func(g sandbox.Grant) bool { return g.Write && g.Path == grant.Path }):
			continue
		case !grant.Write:
			return nil, fault.New(fault.NotFound, "there is no %s for the script to read", names[i]).Next("paths start from %s", s.caller.Dir)
		case strings.HasSuffix(names[i], "/") || filepath.Ext(names[i]) == "":
			err = os.MkdirAll(grant.Path, 0o777)
		default:
			err = cmp.Or(os.MkdirAll(filepath.Dir(grant.Path), 0o777), os.WriteFile(grant.Path, nil, 0o666))
		}
		if err != nil {
			return nil, fault.New(fault.IO, "%v", err).Next("check that %s can be written", names[i])
		}
		made = append(made, grant.Path)
	}
	return made, nil
}

// removeEmpty takes back the files that a failed script did not fill, which would pass for its results.
func removeEmpty(paths []string) {
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			_ = os.Remove(path)
		}
	}
}
