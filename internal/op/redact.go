package op

import (
	"reflect"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// A Prompting input needs a secret from the person. That is no field of its JSON, as inputs are logged,
// and only a surface that has the person at hand sets Prompt.
type Prompting struct {
	Prompt func(question string) (string, error) `json:"-"`
}

// PromptWith sets Prompt.
func (p *Prompting) PromptWith(prompt func(string) (string, error)) { p.Prompt = prompt }

// A hider is an input in which a caller may have written a secret. HideSecrets puts placeholders in
// their places, without changing what the fields point to, and returns variables that supply them.
type hider interface {
	HideSecrets() (env []string)
}

// hidden returns the request with no secret in its input, so that it can be shown and logged.
func (r Request) hidden() Request {
	if _, ok := r.Input.(hider); !ok {
		return r
	}
	input := reflect.New(reflect.TypeOf(r.Input).Elem())
	input.Elem().Set(reflect.ValueOf(r.Input).Elem())
	if env := input.Interface().(hider).HideSecrets(); !reflect.DeepEqual(input.Interface(), r.Input) {
		r.Input, r.Caller.Env = input.Interface(), slices.Concat(r.Caller.Env, env)
	}
	return r
}

// redacting returns a receiver of events that passes them on redacted. Outputs already are: a kernel
// redacts them as they come, across their chunks.
func redacting(events func(Event)) func(Event) {
	if events == nil {
		return nil
	}
	return func(e Event) {
		if e.Progress != "" {
			e.Progress = secret.Redact(e.Progress)
		}
		events(e)
	}
}

// isVerbatim recognises a result that is a file's content, which redaction would damage.
func isVerbatim(result Result) bool {
	r, ok := result.(interface{ Verbatim() bool })
	return ok && r.Verbatim()
}

// redact takes credentials' values out of what an operation returns. Both the daemon and its client do
// it, as each may have met values in the environment that the other has not.
func redact(answer *Answer, err *error) {
	set := secret.Current()
	if set == nil {
		return
	}
	if *err != nil { // which may come with a nil result of any type
		failure := fault.From(*err)
		if clean := secret.RedactAll(set, failure); clean != failure {
			*err = clean
		}
	} else if !isVerbatim(answer.Result) {
		answer.Result = secret.RedactAll(set, answer.Result)
	}
	answer.Warnings = secret.RedactAll(set, answer.Warnings)
}

// redactedText is a result whose text is redacted too, since that may come from more than its JSON.
type redactedText struct{ Result }

func (r redactedText) Render(p *textview.Page) {
	r.Result.Render(p)
	if set := secret.Current(); set != nil && !isVerbatim(r.Result) {
		p.Rewrite(set.Redact)
	}
}
