// Package persona owns the agents that nbkeel starts: which there are, their processes, and the client's
// side of the Agent Client Protocol (ACP), with the approval rules in front of all that they ask for.
//
// It reads an agent's updates itself, as the ACP library hangs up on a thousand at once.
package persona

import (
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Builtin names the persona that needs only a model.
const Builtin = "keel"

// tokenVariable holds the person's token for a server.
const tokenVariable = "NBKEEL_TOKEN"

// A Persona is an agent's settings under its name.
type Persona struct {
	Name string
	workspace.Persona
}

func presets() []Persona {
	preset := func(name string, command ...string) Persona {
		return Persona{name, workspace.Persona{Command: command}}
	}
	return []Persona{
		preset("claude", "claude-agent-acp"), preset("codex", "codex-acp"), preset("gemini", "gemini", "--acp"),
		preset("copilot", "copilot", "--acp", "--stdio"), preset("goose", "goose", "acp"), preset("kiro", "kiro-cli", "acp"),
		preset("opencode", "opencode", "acp"),
	}
}

// A Roster is the personas that can be had in a workspace.
type Roster struct {
	*workspace.Agents
	ws *workspace.Workspace
}

// RosterOf reads a workspace's roster. A model, if one is given, is the built-in persona's.
func RosterOf(ws *workspace.Workspace, model string) (*Roster, error) {
	agents, err := ws.Agents()
	if err != nil {
		return nil, err
	}
	all := map[string]workspace.Persona{}
	maps.Copy(all, agents.Personas)
	if model != "" {
		all[Builtin] = workspace.Persona{Model: model, System: all[Builtin].System, Flows: all[Builtin].Flows}
	}
	agents.Personas = all
	return &Roster{agents, ws}, nil
}

// Names lists those from the settings, and then the presets that are installed.
func (r *Roster) Names() []string {
	names := slices.Sorted(maps.Keys(r.Personas))
	for _, p := range presets() {
		if _, err := exec.LookPath(p.Command[0]); err == nil && !slices.Contains(names, p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

// Find returns a persona by name, or the first one if the name is "".
func (r *Roster) Find(name string) (Persona, error) {
	if names := r.Names(); name == "" && len(names) > 0 {
		name = names[0]
	}
	settings, set := r.Personas[name]
	if i := slices.IndexFunc(presets(), func(p Persona) bool { return p.Name == name }); i >= 0 && len(settings.Command) == 0 && settings.Model == "" {
		settings.Command, set = presets()[i].Command, true
	}
	_, hidden := r.ws.Personas[name]
	switch {
	case set && (len(settings.Command) == 0) == (settings.Model == ""):
		return Persona{}, fault.New(fault.BadSettings, "the persona %s needs either a command or a model", name).Next("give [personas.%s] one of the two", name)
	case r.Untrusted && (hidden && !set || name == "" && len(r.ws.Personas) > 0):
		return Persona{}, fault.New(fault.Refused, "the personas in %s are not trusted yet", workspace.SettingsFile).
			Next("look them over and allow them with: nbkeel trust")
	case set:
		return Persona{name, settings}, nil
	case name == Builtin:
		return Persona{}, fault.New(fault.Usage, "the built-in persona needs a model").Next("give --model, or set model under [personas.%s]", Builtin)
	case len(r.Names()) == 0:
		return Persona{}, fault.New(fault.NotFound, "%s, and no agent is installed", strings.TrimSpace("there is no persona "+name)).
			Next("give --model for the built-in one, install an ACP agent such as claude-agent-acp or gemini, or add [personas.NAME] to %s",
				workspace.UserSettingsPath())
	}
	return Persona{}, fault.New(fault.NotFound, "there is no persona %s", name).Next("use one of: %s", strings.Join(r.Names(), ", "))
}

// Caller returns the persona as the dispatcher and the approval rules meet it, in a person's chat or an agent's flow.
// It is kept inside root, and in their part of a server. It does not get their token.
func (p Persona) Caller(person op.Caller, root, chat string) op.Caller {
	agent := op.Caller{Audience: textview.Tools, Dir: root, Env: slices.Clone(person.Env)}
	agent.Env = slices.DeleteFunc(agent.Env, func(entry string) bool { return strings.HasPrefix(entry, tokenVariable+"=") })
	if person.Agent != "" && !strings.HasPrefix(person.Agent, op.FlowAgent) {
		agent.Env = append(agent.Env, op.ForVariable+"="+strings.Join(append(slices.Clone(person.For), person.Agent), "\n"))
	}
	agent.Env = append(agent.Env, "PWD="+root, "NBKEEL_HOME="+statedir.Root(),
		op.AgentVariable+"="+p.Name, op.PersonaVariable+"="+root, op.ChatVariable+"="+chat)
	if person.Tenant.Name != "" {
		agent.Env = append(agent.Env, op.TenantVariable+"="+person.Tenant.Encode())
	}
	if person.Budget.Account() != nil {
		agent.Env = append(agent.Env, op.PayerVariable+"="+person.Budget.Payer)
	}
	agent.Identify()
	if person.Budget.Account() != nil {
		agent.Budget = person.Budget
	}
	return agent
}
