// Package llm owns putting one question to a model or a persona: who is meant, what it costs, and
// sending back an answer that does not fit.
package llm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Client is a model or a persona that is ready to be asked.
type Client struct {
	Name  string       // a persona's, or PROVIDER:MODEL
	Model *model.Model // nil for a persona that is a program

	persona persona.Persona
	caller  op.Caller
	root    string
	roster  *persona.Roster
}

// IsModel reports whether a name is that of a model, not of a persona.
func IsModel(name string) bool { return strings.ContainsAny(name, ":/") }

// Find returns the persona or the model of that name, or for "" the persona that a chat would begin with. It starts nothing.
func Find(caller op.Caller, name string) (*Client, error) {
	ws, err := workspace.Find(cmp.Or(caller.Root, caller.Dir))
	if err != nil {
		return nil, err
	}
	a, modelName, personaName := &Client{caller: caller, root: cmp.Or(caller.Root, ws.Root)}, "", name
	if IsModel(name) {
		modelName, personaName = name, persona.Builtin
	}
	if a.roster, err = persona.RosterOf(ws, modelName); err != nil {
		return nil, err
	}
	a.persona, err = a.roster.Find(personaName)
	if fault.Is(err, fault.NotFound) && len(a.roster.Names()) == 0 {
		return nil, fault.New(fault.NotFound, "%s, and no agent is installed", strings.TrimSpace("there is no persona "+name)).
			Next("name a model as PROVIDER:MODEL, or set the default: model = \"PROVIDER:MODEL\" under [personas.%s] in %s",
				persona.Builtin, workspace.UserSettingsPath())
	}
	if a.Name = cmp.Or(name, a.persona.Name); err == nil && a.persona.Model != "" {
		a.Model, err = a.persona.OpenModel(a.roster.Agents, &caller)
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Known reports whether there is a persona of that name, whether or not it has all that it needs.
func Known(caller op.Caller, name string) bool {
	ws, _ := workspace.Find(cmp.Or(caller.Root, caller.Dir))
	roster, err := persona.RosterOf(ws, "")
	return err == nil && slices.Contains(roster.Names(), name)
}

// Fingerprint identifies the model and its standing instructions. It is "" for a program, which may read
// anything by itself.
func (a *Client) Fingerprint() string {
	if a.Model == nil {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(a.Model.Name()+"\n"+a.persona.System)))
}

// A Question is what a client is asked.
type Question struct {
	System, Context, Text string
	Effort                int // from 1 to 10; 0 says nothing of it
	MaxTokens             int // only a model can be held to it
	// Tools gives the client a persona's tools, under the approval rules. Without it, it can change nothing.
	Tools   bool
	Chat    string // the ID under which its approvals wait
	Version string
	// Check finds fault with an answer, which then goes back up to Repairs times. It may be nil.
	Check   func(answer string) error
	Repairs int
	Tell    func(progress string)
}

// An Answer is what came of a question. All but its Text counts even with an error.
type Answer struct {
	Text  string
	Usage flow.Usage
	Tries int
	Log   []string // the tools that were used, and the answers that were sent back
}

// A turn says the next thing in a conversation, and puts the reply in the Answer.
type turn func(ctx context.Context, text string, into *Answer) error

// Ask puts the question.
func (a *Client) Ask(ctx context.Context, q Question) (answer Answer, err error) {
	if q.Tell == nil {
		q.Tell = func(string) {}
	}
	say, text := a.withModel(q), q.wording()
	if a.Model == nil || q.Tools {
		session, err := a.start(ctx, q)
		if err != nil {
			return answer, err
		}
		defer session.Close()
		say, text = a.withPersona(session, q), paragraphs(q.System, text)
	}
	for {
		answer.Tries++
		if err := say(ctx, text, &answer); err != nil {
			return answer, err
		}
		if q.Check == nil {
			return answer, nil
		}
		if err = q.Check(answer.Text); err == nil {
			return answer, nil
		}
		misfit := fault.From(err)
		answer.Log = append(answer.Log, fmt.Sprintf("answer %d did not fit: %s\n%.2000s", answer.Tries, misfit.Message, answer.Text))
		if answer.Tries > q.Repairs {
			return answer, err
		}
		q.Tell("sent back for repair: " + misfit.Message)
		text = paragraphs("That answer can't be used:", misfit.Text(), "Give the whole answer again, corrected, and nothing else.")
	}
}

func (q Question) wording() string {
	var effort string
	if q.Effort > 0 {
		effort = fmt.Sprintf("Effort: %d, where 1 is quick and brief, and 10 as thorough as you can be.", min(q.Effort, 10))
	}
	if q.Context != "" {
		q.Context = "<context>\n" + q.Context + "\n</context>"
	}
	return paragraphs(q.Context, q.Text, effort)
}

func paragraphs(texts ...string) (all string) {
	for _, text := range texts {
		if all != "" && text != "" {
			all += "\n\n"
		}
		all += text
	}
	return all
}

// Unfence returns what stands between an answer's first code fence and its last, or all of it if it has none.
func Unfence(answer string) string {
	_, rest, opened := strings.Cut("\n"+strings.TrimSpace(answer), "\n```")
	_, rest, _ = strings.Cut(rest, "\n")
	if end := strings.LastIndex(rest, "```"); opened && end >= 0 {
		return rest[:end]
	}
	return answer
}
