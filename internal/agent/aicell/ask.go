package aicell

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// Response is what a model or a persona answered, and what that took.
type Response struct {
	Text  string
	Spent Spend
	Stop  model.Stop
}

// instruction tells a model which form its answer is to take.
func instruction(format string) string {
	const shown = "Your reply is shown as the output of a notebook's cell. "
	switch format {
	case "code":
		return shown + "Reply with source code alone, ready to run; any explanation goes in comments."
	case "math":
		return shown + "Reply with LaTeX alone, between $$ and $$."
	case "html":
		return shown + "Reply with a fragment of HTML alone."
	case "json":
		return shown + "Reply with one JSON value alone."
	case "text":
		return shown + "Reply in plain text, with no markup."
	}
	return shown + "Reply in Markdown."
}

// settings reads them anew, as a kernel outlives changes to them.
func (d *Responder) settings() (*workspace.Workspace, *workspace.Agents, error) {
	ws, err := workspace.Find(cmp.Or(d.Caller.Root, filepath.Dir(d.Notebook)))
	if err != nil {
		return nil, nil, err
	}
	agents, err := ws.Agents()
	return ws, agents, err
}

func (d *Responder) ask(ctx context.Context, q Question) (x Exchange, err error) {
	defer func() {
		if p := recover(); p != nil { // no dispatcher is above this, and a bug must not end the daemon's kernels
			err = fmt.Errorf("asking %s: %v", q.Model, p)
		}
	}()
	ask := d.askModel
	if strings.HasPrefix(q.Model, "@") || !strings.ContainsAny(q.Model, ":/") {
		ask = d.askPersona
	}
	reply, err := ask(ctx, q)
	x.Spent = reply.Spent
	switch {
	case ctx.Err() != nil: // what a call had cost by then is never told
		x.Spent.Uncounted, x.Spent.Cost = true, nil
		return x, ctx.Err()
	case err != nil:
		return x, err
	case strings.TrimSpace(reply.Text) == "":
		return x, fault.New(fault.Refused, "%s gave no answer", q.Model).Next("reword the prompt, or ask another model")
	case reply.Stop == model.Declined:
		return x, fault.New(fault.Refused, "%s declined to answer: %.200s", q.Model, secret.Redact(reply.Text)).Next("reword the prompt, or ask another model")
	case reply.Stop == model.CutOff:
		x.Warning = "the answer was cut off at the limit on tokens; raise max_tokens in the provider's settings"
	}
	x.Record = &Record{Answer: secret.Redact(reply.Text), Model: q.Model, Prompt: q.hash(), Usage: usageOf(reply.Spent), Version: version}
	return x, nil
}

func (d *Responder) askModel(ctx context.Context, q Question) (Response, error) {
	_, agents, err := d.settings()
	if err != nil {
		return Response{}, err
	}
	m, err := model.Open(agents, q.Model, d.Caller.Getenv)
	if err != nil {
		return Response{}, err
	}
	reply, err := m.PaidBy(d.Caller.Budget.Account()).Complete(ctx, model.Request{System: instruction(q.Format), Messages: q.messages()}, nil)
	spent := Spend{Tokens: reply.Usage.Tokens(), Uncounted: reply.Usage.Uncounted, Cost: reply.Usage.Cost, PricesOf: reply.Usage.PricesOf}
	return Response{Text: reply.Text, Spent: spent, Stop: reply.Stop}, err
}

func (d *Responder) askPersona(ctx context.Context, q Question) (Response, error) {
	ws, _, err := d.settings()
	if err != nil {
		return Response{}, err
	}
	if !strings.HasPrefix(q.Model, "@") && !slices.Contains(personaNames(ws), q.Model) {
		return Response{}, fault.New(fault.NotFound, "%s is no alias or persona, and names no provider", q.Model).
			Next("write PROVIDER:MODEL or @PERSONA; `%%ai list` shows what there is")
	}
	prompt, messages := instruction(q.Format), q.messages()
	for i, m := range messages {
		if prompt += "\n\n"; i < len(messages)-1 {
			prompt += "Earlier, the " + string(m.Role) + " said:\n"
		}
		prompt += m.Text
	}
	caller := *d.Caller
	caller.Dir = ws.Root
	reply, err := persona.Once(ctx, caller, strings.TrimPrefix(q.Model, "@"), prompt)
	said := Response{Text: reply.Text, Spent: Spend{Cost: reply.Cost, PricesOf: reply.PricesOf}, Stop: model.Stop(reply.Stop)}
	if reply.Tokens != nil {
		said.Spent.Tokens = int(*reply.Tokens)
	} else {
		said.Spent.Uncounted = err == nil || reply.Text != "" // otherwise it may not even have started
	}
	return said, err
}

func personaNames(ws *workspace.Workspace) []string {
	roster, err := persona.RosterOf(ws, "")
	if err != nil {
		return nil
	}
	return roster.Names()
}

// list says which providers and personas there are, and which of the providers lack something.
func (d *Responder) list(only string) Reply {
	ws, agents, err := d.settings()
	if err != nil {
		return refusal(err)
	}
	providers, lines := model.Providers(agents), []string{}
	if only != "" {
		providers = []string{only}
	}
	for _, name := range providers {
		line := name + ":MODEL"
		if _, err := model.Open(agents, line, d.Caller.Getenv); err != nil && only != "" {
			return refusal(err)
		} else if err != nil {
			line = fmt.Sprintf("%s (%s)", line, strings.TrimPrefix(err.Error(), line+" "))
		}
		lines = append(lines, line)
	}
	if only == "" {
		for _, name := range personaNames(ws) {
			lines = append(lines, "@"+name)
		}
	}
	return Reply{Text: strings.Join(lines, "\n")}
}
