package main

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// offerPersonasToCells lets %%ai cells ask personas.
func offerPersonasToCells() {
	aicell.Personas.Ask = func(ctx context.Context, caller op.Caller, name, prompt string) (aicell.Said, error) {
		reply, err := persona.Once(ctx, caller, name, prompt)
		said := aicell.Said{Text: reply.Text, Spent: aicell.Spend{Uncounted: true, Cost: reply.Cost}}
		if reply.Tokens != nil {
			said.Spent.Tokens, said.Spent.Uncounted = int(*reply.Tokens), false
		} else if err != nil && reply.Text == "" { // it may not even have started
			said.Spent.Uncounted = false
		}
		return said, err
	}
	aicell.Personas.Names = func(ws *workspace.Workspace) []string {
		roster, err := persona.RosterOf(ws, "")
		if err != nil {
			return nil
		}
		return roster.Names()
	}
}
