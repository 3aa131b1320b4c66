package setup

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// HostInput is the input of the setup of an agents' host.
type HostInput struct {
	Global bool     `json:"global,omitempty" help:"for all your projects, not only this one"`
	Remove bool     `json:"remove,omitempty" help:"take it all out again"`
	Env    []string `json:"env,omitempty" help:"the name of an environment variable that kernels need; Codex and Gemini hold back others"`
}

// op is PersonOnly, as an agent could otherwise remove the hook, or give itself a server with a wider root.
func (h host) op() *op.Op {
	what, examples := "the MCP server and a skill", "nbkeel setup "+h.name+"\n"
	if h.hook != nil {
		what = "the MCP server, a skill, and a hook that turns raw edits of notebooks away"
	}
	if h.editors != nil {
		what += ", and installs the editor's extension"
	}
	if h.user != nil {
		examples += "nbkeel setup " + h.name + " --global\n"
	}
	return op.Define(op.Spec{
		Name: "setup " + h.name, Group: setupGroup, Effect: op.Write, PersonOnly: true,
		Summary:  "Give " + h.title + " the notebook tools",
		Help:     "It adds " + what + ". All else in the settings stays as it is.",
		Examples: examples + "nbkeel setup " + h.name + " --remove",
	}, h.setup)
}

func (h host) setup(ctx context.Context, call *op.Call, in *HostInput) (*Report, error) {
	self, err := program()
	if err != nil {
		return nil, err
	}
	project, start := workspace.RootOf(call.Dir), launch{program: self}
	if !in.Global {
		start.program, start.project = portable(self, project), project
	}
	if start.variables, err = h.variables(project, in); err != nil {
		return nil, err
	}
	files, err := h.files(&call.Caller, in.Global, start)
	if err == nil && !in.Remove {
		err = h.canName(start.program)
	}
	if err != nil {
		return nil, err
	}
	if in.Remove && h.sharesSkill(&call.Caller, in.Global) {
		files = files[:len(files)-1]
	}
	report := &Report{Changed: []string{}}
	var changes []*change
	for _, f := range files { // all are read first, so that a damaged one leaves the others alone too
		switch c, err := f.plan(!in.Remove); {
		case errors.Is(err, errChangedSkill) || errors.Is(err, errComposed) || errors.Is(err, errForeign) && in.Remove:
			report.Notes = append(report.Notes, call.Name(f.path)+" is left as it is: "+err.Error())
		case err != nil:
			return nil, unusable(call.Name(f.path), err)
		case c != nil:
			changes = append(changes, c)
		}
	}
	for _, c := range changes {
		if err := c.apply(); err != nil {
			return nil, fault.New(fault.IO, "can't change %s: %v", call.Name(c.path), err).Next("check that you may write it, and run this again")
		}
		report.Changed = append(report.Changed, call.Name(c.path))
	}
	if report.Message = in.outcome(h.title, len(changes) > 0); in.Remove {
		removeFolders(changes)
	} else if len(changes) > 0 {
		report.Notes = append(report.Notes, h.next)
	}
	if _, err := exec.LookPath(start.program); err != nil && start.program == serverName && !in.Remove {
		report.Notes = append(report.Notes, "the project's settings name no path of this machine, so put "+filepath.Dir(self)+
			" on your PATH; or use --global, which does name it")
	}
	if len(in.Env) > 0 && !h.filters {
		report.Notes = append(report.Notes, h.title+" hands on all its variables, so --env is not needed")
	}
	if len(start.variables) > 0 {
		report.Notes = append(report.Notes, h.title+" is to hand on "+textview.List(start.variables)+"; add others with --env")
	}
	if h.editors != nil {
		if note := h.setUpExtension(ctx, self, in); note != "" {
			report.Notes = append(report.Notes, note)
		}
	}
	if home := userHome(&call.Caller); !in.Remove && !in.Global && home != "" && project == workspace.Resolve(home) {
		report.Notes = append(report.Notes,
			"this project is your whole home folder, so the tools reach every notebook in it; an nbkeel.toml marks a smaller one")
	}
	return report, nil
}

func unusable(name string, err error) *fault.Error {
	if errors.Is(err, errForeign) {
		return fault.New(fault.Conflict, "%s: %v", name, err).Next("rename or remove that entry, and run this again")
	}
	return fault.New(fault.BadSettings, "%s: %v", name, err).Next("correct the file; nbkeel has not changed it")
}

func (in *HostInput) outcome(title string, changed bool) string {
	where := " in this project"
	if in.Global {
		where = " in all your projects"
	}
	switch {
	case in.Remove && changed:
		return title + " no longer has nbkeel's tools" + where
	case in.Remove:
		return title + " has nothing of setup's to remove" + where
	case changed:
		return title + " now has nbkeel's tools" + where
	}
	return title + " already has nbkeel's tools" + where
}

// portable returns how a file that may be committed names the program: by its place in the project, or else by its name alone.
func portable(program, project string) string {
	if way, err := filepath.Rel(workspace.Resolve(project), workspace.Resolve(filepath.Dir(program))); err == nil && filepath.IsLocal(way) {
		return "./" + path.Join(filepath.ToSlash(way), filepath.Base(program))
	}
	return serverName
}

func (h host) variables(project string, in *HostInput) ([]string, error) {
	if i := slices.IndexFunc(in.Env, func(name string) bool { return !variableName().MatchString(name) }); i >= 0 {
		return nil, fault.New(fault.Usage, "--env takes the name of a variable, and no value").
			Next("export it before you start %s, and give only its name", h.title)
	}
	switch {
	case !h.filters || in.Remove:
		return nil, nil
	case in.Global:
		return in.Env, nil
	}
	return union(variablesRead(project), in.Env), nil
}

// canName refuses a path that the host would not read as it is written.
func (h host) canName(path string) error {
	if !utf8.ValidString(path) {
		return fault.New(fault.Usage, "the path %q is not UTF-8, so %s's settings can't hold it", path, h.title).Next("rename that folder")
	}
	if h.expands != "" && regexp.MustCompile(h.expands).MatchString(path) {
		return fault.New(fault.Usage, "%s would take the $ in %s for a variable", h.title, path).Next("rename that folder")
	}
	return nil
}

func (h host) paths(caller *op.Caller, global bool) (paths, error) {
	home := userHome(caller)
	switch {
	case !global:
		return h.project, nil
	case h.user == nil:
		return paths{}, fault.New(fault.Usage, "%s has no settings for all projects", h.title).
			Next("run it without --global, in the folder that JupyterLab starts in")
	case home == "":
		return paths{}, fault.New(fault.Usage, "there is no home folder to keep %s's settings in", h.title).Next("set HOME")
	}
	return h.user(home, caller.Getenv), nil
}

// files lists those that the host has parts in: first the server's, and last the skill.
func (h host) files(caller *op.Caller, global bool, start launch) ([]file, error) {
	at, err := h.paths(caller, global)
	if err != nil {
		return nil, err
	}
	root, program := workspace.RootOf(caller.Dir), start.program
	if start.args = []string{"mcp", "--root", h.thisProject}; global {
		start.args[2] = h.anyProject
	}
	start.finder = h.finderFor(program, ".", at.servers)
	whole := func(path string) string {
		if global {
			path, _ = filepath.Abs(path)
			return path
		}
		return filepath.Join(root, path)
	}
	const blank = "{}\n"
	files := []file{{path: whole(at.servers), blank: blank, parts: []part{h.server(start)}}}
	if strings.HasSuffix(at.servers, ".toml") {
		files[0].blank = ""
	}
	if h.hook != nil {
		if hook := h.hook(program).through(h.finderFor(program, h.startDir, at.hooks)); at.hooks == at.servers {
			files[0].parts = append(files[0].parts, hook)
		} else {
			files = append(files, file{path: whole(at.hooks), blank: cmp.Or(h.blankHooks, blank), parts: []part{hook}})
		}
	}
	return append(files, file{path: whole(at.skills + "/nbkeel/SKILL.md"), parts: []part{skill{}}}), nil
}

// sharesSkill reports whether another host that is set up reads the same skill.
func (h host) sharesSkill(caller *op.Caller, global bool) bool {
	own, _ := h.paths(caller, global)
	return slices.ContainsFunc(hosts(), func(other host) bool {
		if theirs, _ := other.paths(caller, global); other.name == h.name || theirs.skills != own.skills {
			return false
		}
		files, _ := other.files(caller, global, launch{})
		found, _ := files[0].launches()
		return len(found) > 0
	})
}
