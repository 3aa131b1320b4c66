package approvals

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// TrustInput is the input of trust.
type TrustInput struct {
	Revoke bool `json:"revoke,omitempty" help:"stop trusting them"`
	Yes    bool `json:"yes,omitempty" short:"y" help:"trust them without being asked"`
}

// Agree answers the question with yes.
func (in *TrustInput) Agree() { in.Yes = true }

// Trusted is the result of trust.
type Trusted struct {
	Workspace string   `json:"workspace"`
	Settings  string   `json:"settings"`         // those that need trust, as JSON
	Powers    []string `json:"powers,omitempty"` // what those would do, in words
	Trusted   bool     `json:"trusted"`
	Question  string   `json:"question,omitempty"`
}

// Asks implements op.Question.
func (t *Trusted) Asks() string { return t.Question }

// Outcome implements op.OutcomeOf.
func (t *Trusted) Outcome() op.Outcome {
	if t.Question != "" {
		return op.Refused
	}
	return op.Done
}

// Render implements op.Result.
func (t *Trusted) Render(p *textview.Page) {
	switch {
	case t.Question != "":
		p.Line("the settings of %s would:", t.Workspace)
		for _, power := range t.Powers {
			p.Text("  " + textview.Visible(power))
		}
		p.Text(textview.Visible(t.Settings))
		p.Aside("they don't count yet; to trust them, add --yes")
	case t.Trusted:
		p.Line("the settings of %s are trusted, until they change", t.Workspace)
	case t.Settings == "":
		p.Line("%s has no settings that need trust", t.Workspace)
	default:
		p.Line("the settings of %s are not trusted", t.Workspace)
	}
}

func trustOp() *op.Op {
	return op.Define(op.Spec{
		Name: "trust", Topic: op.Overseeing, Effect: op.Write, PersonOnly: true,
		Summary: "Let this workspace's settings start programs, reach addresses and loosen rules",
		Help: "Until then its personas, MCP servers, providers, services, cluster, unsandboxed_scripts and rules that allow are left out,\n" +
			"as a cloned repository could bring any. A change to them needs trust again.",
		Examples: "nbkeel trust",
	}, func(_ context.Context, call *op.Call, in *TrustInput) (*Trusted, error) {
		ws, err := workspace.Find(call.Dir)
		if err != nil {
			return nil, err
		}
		claims, jupyter := ws.Claims()
		result := &Trusted{Workspace: ws.Root, Settings: string(claims), Powers: powersOf(ws, jupyter)}
		if in.Revoke || claims == nil {
			return result, ws.Trust(nil)
		}
		if agents, err := ws.Agents(); err == nil && agents.Untrusted && !in.Yes {
			result.Question = "Trust them?"
			return result, nil
		}
		result.Trusted = true
		return result, ws.Trust(claims)
	})
}

// powersOf sums up the settings that need trust, so that one line of them is not missed among many.
func powersOf(ws *workspace.Workspace, jupyterServers []byte) (powers []string) {
	add := func(there bool, what string, names ...string) {
		if there {
			powers = append(powers, strings.TrimSpace(what+" "+strings.Join(names, ", ")))
		}
	}
	add(len(ws.Personas) > 0, "start the personas", slices.Sorted(maps.Keys(ws.Personas))...)
	add(len(ws.Servers) > 0, "start or call the MCP servers", slices.Sorted(maps.Keys(ws.Servers))...)
	add(len(jupyterServers) > 0, "start or call the MCP servers in", workspace.JupyterServersFile)
	add(len(ws.Providers) > 0, "send prompts and keys to the providers", slices.Sorted(maps.Keys(ws.Providers))...)
	add(len(ws.Services) > 0, "let flows call the services", slices.Sorted(maps.Keys(ws.Services))...)
	add(ws.Cluster != workspace.Cluster{}, "choose where flows are stored and run, and for how long runs are kept")
	add(ws.UnsandboxedScripts, "let flows' scripts run with all your rights where there is no sandbox")
	add(slices.ContainsFunc(ws.Rules, func(r workspace.Rule) bool { return r.Decision == workspace.Allow }), "let agents make some calls without asking")
	return powers
}
