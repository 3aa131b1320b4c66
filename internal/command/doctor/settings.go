package doctor

import (
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/command/setup"
	"github.com/nbkeel/nbkeel/internal/flow/cluster"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

func (v *visit) readSettings() {
	var inWorkspace, inHome error
	v.ws, inWorkspace = workspace.Find(v.dir())
	if v.agents, inHome = v.ws.Agents(); inHome != nil {
		v.agents = &workspace.Agents{}
	}
	_, inCredentials := secret.List()
	v.badSettings = slices.DeleteFunc([]error{inWorkspace, inHome, inCredentials}, func(err error) bool { return err == nil })
}

func (v *visit) settings(context.Context) {
	for _, err := range v.badSettings {
		v.tell(Problem, err)
	}
	if v.agents.Untrusted {
		v.tell(Note, fault.New(fault.Refused, "%s has settings that are left out until you trust them", v.ws.Root).Next("look them over with: nbkeel trust"))
	}
	if len(v.findings) == 0 {
		v.ok("no errors")
	}
}

func (v *visit) links(ctx context.Context) {
	caller := v.call.Caller
	caller.Dir = v.dir()
	links := setup.Links(ctx, &caller)
	if len(links) == 0 {
		v.tell(Note, fault.New(fault.NotFound, "no agent is set to use nbkeel here, nor is git").Next("nbkeel setup --help lists them"))
	}
	for _, link := range links {
		switch {
		case link.Fault != nil:
			v.tell(Problem, link.Fault)
		case link.Doubt != nil:
			v.tell(Note, link.Doubt)
		case link.Global:
			v.ok("%s, in all your projects", link.Name)
		default:
			v.ok("%s, in this project", link.Name)
		}
	}
}

// personas looks at all that the settings name for chats and flows, and sends nothing to any of it.
func (v *visit) personas(context.Context) {
	var ready []string
	for _, name := range model.Providers(v.agents) {
		if usable, err := model.Diagnose(v.agents, name, v.call.Getenv); !v.fails(err) && usable {
			ready = append(ready, name)
		}
	}
	if len(ready) > 0 {
		v.ok("models from %s", strings.Join(ready, ", "))
	}
	if roster, err := persona.RosterOf(v.ws, ""); err == nil {
		for _, name := range roster.Names() {
			if p, err := roster.Find(name); !v.fails(err) && !v.fails(v.canStart(p)) {
				v.ok("the persona %s", name)
			}
		}
	}
	servers, err := persona.UserServers(v.agents)
	v.fails(err)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if command := servers[name].Command; len(command) > 0 {
			v.fails(v.installed("the MCP server "+name, command[0]))
		}
	}
	if len(v.findings) == 0 {
		v.tell(Note, fault.New(fault.NotFound, "no model has a key and no persona is installed, which only chats, %%%%ai cells and flows need").
			Next("nbkeel secret set ANTHROPIC_API_KEY, or see docs/models.md"))
	}
}

func (v *visit) canStart(p persona.Persona) error {
	if p.Model == "" {
		return v.installed("the persona "+p.Name, p.Command[0])
	}
	_, err := model.Open(v.agents, p.Model, v.call.Getenv)
	return err
}

// installed looks for a program that is started in the workspace's root.
func (v *visit) installed(what, program string) error {
	path := program
	if filepath.Base(path) != path && !filepath.IsAbs(path) {
		path = filepath.Join(v.ws.Root, path)
	}
	if _, err := exec.LookPath(path); err != nil {
		return fault.New(fault.NotFound, "%s needs the program %s, which is not installed", what, program).
			Next("install it, or correct its command in the settings")
	}
	return nil
}

// backend looks at where flows are stored and run.
func (v *visit) backend(ctx context.Context) {
	settings, err := v.ws.FindCluster(v.call.Getenv)
	if v.fails(err) {
		return
	}
	if filled, err := secret.Fill(map[string]string{"": settings.Postgres}, v.call.Getenv); !v.fails(err) {
		if name, err := store.Diagnose(ctx, v.ws.Root, filled[""]); name == "" && err == nil {
			v.ok("there is none yet; the first flow makes it")
		} else if !v.fails(err) {
			v.ok("%s", name)
		}
	}
	if v.check = "cluster"; settings.Temporal == "" {
		return
	}
	temporal, err := cluster.Connect(settings, nil, v.call.Getenv)
	if v.fails(err) {
		return
	}
	defer temporal.Close()
	switch {
	case v.fails(temporal.Ping(ctx)):
	case temporal.HasWorkers(ctx):
		v.ok("Temporal at %s, with a worker", settings.Temporal)
	default:
		v.tell(Problem, fault.New(fault.Unavailable, "no worker takes the queue %s at %s, so runs would wait", settings.Queue, settings.Temporal).
			Next("start one: nbkeel worker"))
	}
}
