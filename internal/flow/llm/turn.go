package llm

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
)

func (a *Client) withModel(q Question) turn {
	request := model.Request{System: paragraphs(a.persona.System, q.System), MaxTokens: q.MaxTokens}
	return func(ctx context.Context, text string, into *Answer) error {
		request.Messages = append(request.Messages, model.Message{Text: text})
		reply, err := a.Model.Complete(ctx, request, nil)
		switch {
		case err == nil:
			into.Usage.Add(flow.Spent(reply.Usage.Tokens(), reply.Usage.Cost).At(reply.Usage.PricesOf))
		case reply.Usage.Uncounted || reply.Text != "" || reply.Usage.Tokens() > 0:
			into.Usage.Add(a.brokenOff(request, reply))
			into.Log = append(into.Log, "the answer broke off, so tokens that were not counted are reckoned from the text")
		}
		into.Text, request.Messages = reply.Text, append(request.Messages, reply.Message())
		switch {
		case err != nil:
			return err
		case reply.Stop == model.CutOff:
			return fault.New(fault.Limit, "the answer of %s was cut off at the limit on tokens", a.Name).Next("raise max_tokens, or ask for less")
		case reply.Stop == model.Declined:
			return fault.New(fault.Refused, "%s declined to answer", a.Name).Next("reword the prompt, or ask another model")
		case strings.TrimSpace(reply.Text) == "":
			return fault.New(fault.Unavailable, "%s gave no answer", a.Name).Next("reword the prompt, or ask another model")
		}
		return nil
	}
}

// brokenOff prices a reply that ended before its counts came. The provider charges for it all the same.
func (a *Client) brokenOff(request model.Request, reply model.Reply) flow.Usage {
	u := reply.Usage
	if u.Tokens() == u.OutputTokens {
		u.InputTokens = textview.Tokens(request.System)
		for _, m := range request.Messages {
			u.InputTokens += textview.Tokens(m.Text)
		}
	}
	u.OutputTokens, u.Uncounted = max(u.OutputTokens, textview.Tokens(reply.Text)), false
	return flow.Spent(u.Tokens(), a.Model.Cost(u))
}

func (a *Client) start(ctx context.Context, q Question) (*persona.Session, error) {
	options := persona.Options{Caller: a.persona.Caller(a.caller, a.root, cmp.Or(q.Chat, rand.Text())), Version: q.Version, Tools: q.Tools}
	if q.Tools {
		servers, err := persona.UserServers(a.roster.Agents)
		if err != nil {
			return nil, err
		}
		options.Servers = slices.Sorted(maps.Keys(servers))
	}
	return persona.Start(ctx, a.persona, options)
}

func (a *Client) withPersona(s *persona.Session, q Question) turn {
	return func(ctx context.Context, text string, into *Answer) error {
		var last strings.Builder // what it says between its tools is no part of the answer
		reply, err := s.Prompt(ctx, []acp.ContentBlock{acp.TextBlock(text)}, func(e persona.Event) {
			if last.WriteString(e.Text); e.Tool != nil && (e.Tool.Status == "completed" || e.Tool.Status == "failed") {
				last.Reset()
				q.Tell(a.Name + ": " + e.Tool.Title)
			}
		})
		into.Text = cmp.Or(strings.TrimSpace(last.String()), reply.Text)
		for _, tool := range reply.Tools {
			into.Log = append(into.Log, tool.Title+": "+tool.Status)
		}
		into.Log = append(into.Log, reply.Refusals...)
		if reply.Tokens != nil || reply.Cost != nil || err == nil || reply.Text != "" {
			into.Usage.Add(flow.Spent(int(*cmp.Or(reply.Tokens, new(int64))), reply.Cost).At(reply.PricesOf))
		}
		return cmp.Or(err, ctx.Err(), reply.Unfinished(a.Name))
	}
}
