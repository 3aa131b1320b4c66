package setup

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/git"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Link is a program that is set to use nbkeel, in this project or in all.
type Link struct {
	Name   string // as setup calls it
	Global bool
	Fault  *fault.Error // why it can't work, or nil
	Doubt  *fault.Error // why it may not do what is meant, or nil
}

// Links lists them for the caller's workspace. It changes nothing.
func Links(ctx context.Context, caller *op.Caller) (links []Link) {
	for _, global := range []bool{false, true} {
		if link, set := gitLink(ctx, caller, global); set {
			links = append(links, link)
		}
		for _, h := range hosts() {
			if link, set := h.link(caller, global); set {
				links = append(links, link)
			}
		}
	}
	return links
}

func (l *Link) command() string {
	if l.Global {
		return "nbkeel setup " + l.Name + " --global"
	}
	return "nbkeel setup " + l.Name
}

func (h host) link(caller *op.Caller, global bool) (link Link, set bool) {
	link = Link{Name: h.name, Global: global}
	files, _ := h.files(caller, global, launch{})
	parts := 0
	for _, f := range files {
		// In the home folder a project's file is the user's.
		if users, _ := h.paths(caller, true); !global && (f.path == filepath.Clean(users.servers) || f.path == filepath.Clean(users.hooks)) {
			continue
		}
		launches, err := f.launches()
		if err != nil {
			link.Fault = unusable(caller.Name(f.path), err)
			return link, true
		}
		parts += len(launches)
		for _, l := range launches {
			if !global && filepath.IsAbs(l.program) {
				link.Doubt = fault.New(fault.BadSettings, "%s names a path of this machine", caller.Name(f.path)).Next("%s", link.command())
			}
			if strings.HasPrefix(l.program, "./") {
				l.program = filepath.Join(workspace.RootOf(caller.Dir), l.program)
			}
			link.checkProgram(caller.Name(f.path), l.program)
			root := l.root()
			if link.Fault == nil && filepath.IsAbs(root) && !workspace.Contains(root, caller.Dir) && !workspace.Contains(workspace.RootOf(caller.Dir), root) {
				link.Fault = fault.New(fault.BadSettings, "%s gives the tools another folder, %s", caller.Name(f.path), root).Next("%s", link.command())
			}
		}
	}
	if parts == 1 && h.hook != nil && link.Doubt == nil {
		link.Doubt = fault.New(fault.NotFound, "%s has only one of nbkeel's server and its hook", h.title).Next("%s", link.command())
	}
	return link, parts > 0
}

func (l *Link) checkProgram(settings, program string) {
	if strings.ContainsAny(program, `$"`) && !filepath.IsAbs(program) { // the user's own, which only the host can expand
		return
	}
	found, err := exec.LookPath(program)
	if self, _ := os.Executable(); err != nil && program == serverName {
		l.Fault = fault.New(fault.NotFound, "%s names the program %s, which is not on PATH", settings, program).Next("add %s to PATH", filepath.Dir(self))
		return
	} else if err != nil {
		l.Fault = fault.New(fault.NotFound, "%s names the program %s, which is gone", settings, program).Next("%s", l.command())
		return
	}
	self, _ := os.Executable()
	own, _ := os.Stat(self)
	if named, _ := os.Stat(found); !os.SameFile(own, named) {
		l.Doubt = fault.New(fault.Conflict, "%s names another nbkeel than this one, %s", settings, found).Next("to use this one: %s", l.command())
	}
}

func gitLink(ctx context.Context, caller *op.Caller, global bool) (link Link, set bool) {
	link = Link{Name: "git", Global: global}
	config := git.Config{Client: git.Client{Dir: caller.Dir, Env: caller.Env}, Global: global}
	for _, setting := range drivers("") {
		if command, _ := config.Get(ctx, setting[0]); command != "" {
			set = true
			if verb, _, _ := strings.Cut(setting[0], "."); strings.Contains(command, " git "+verb+" --") {
				program := programIn(command, " git "+verb+" --")
				if verb == "merge" {
					program = strings.ReplaceAll(program, "%%", "%")
				}
				link.checkProgram("git's "+setting[0], program)
			}
		}
	}
	if set || global {
		return link, set
	}
	// The attributes come with a clone, and the drivers don't.
	top, err := config.Top(ctx, "")
	attributes, _ := os.ReadFile(filepath.Join(top, ".gitattributes"))
	if _, everywhere := gitLink(ctx, caller, true); err != nil || everywhere ||
		!slices.ContainsFunc(strings.Split(string(attributes), "\n"), isAttributesLine) {
		return link, false
	}
	link.Fault = fault.New(fault.BadSettings, ".gitattributes gives notebooks to nbkeel, and this clone has no drivers, so git merges them by lines").
		Next("%s", link.command())
	return link, true
}
