// Package model talks to language models: Anthropic's, OpenAI's, those on Azure and Bedrock, and any behind an OpenAI-compatible endpoint.
// It owns their names, retries, token counts and prices. The wire formats are fantasy's.
package model

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"charm.land/fantasy"

	"github.com/nbkeel/nbkeel/internal/base/budget"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// A Model is one model at one provider. It is safe for concurrent use.
type Model struct {
	provider, id string
	settings     workspace.Provider // with the defaults filled in
	key          string
	account      budget.Account // nil if no budget holds
	sleep        func(context.Context, time.Duration) error
}

// Name returns the model's name as PROVIDER:MODEL.
func (m *Model) Name() string { return m.provider + ":" + m.id }

// A Request is a conversation for the model to continue.
type Request struct {
	System    string
	Messages  []Message
	Tools     []Tool
	MaxTokens int // of the reply; 0 leaves it to the settings
}

// A Role says whose message it is.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Message is one side's turn. The message after one with tool calls has a result for each of them.
type Message struct {
	Role        Role // User, if empty
	Text        string
	Pictures    []Picture
	ToolCalls   []ToolCall
	ToolResults []ToolResult

	thinking []fantasy.ReasoningPart
}

// A Picture is an image file's content.
type Picture struct {
	MIME string
	Data []byte
}

// A Tool is something that the model may call.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// A ToolCall is the model's wish to use a tool.
type ToolCall struct {
	ID, Name string
	Input    json.RawMessage // always an object
	// Malformed is what the model gave as input if that is no JSON object. Such a call must not be made.
	Malformed string

	extra json.RawMessage // Gemini refuses a call that comes back without its signature
}

// A ToolResult answers a ToolCall.
type ToolResult struct {
	CallID   string
	Text     string
	Pictures []Picture
	IsError  bool
}

// A Stop says why a reply ended early.
type Stop string

// The stops. A reply that the model finished has none.
const (
	CutOff   Stop = "max_tokens"
	Declined Stop = "refusal"
)

// A Reply is what the model said.
type Reply struct {
	Text      string
	ToolCalls []ToolCall
	Usage     Usage
	Stop      Stop

	thinking []fantasy.ReasoningPart // Anthropic and DeepSeek want it back
}

// Message returns the reply as it must be put into the next request.
func (r Reply) Message() Message {
	return Message{Role: Assistant, Text: r.Text, ToolCalls: r.ToolCalls, thinking: r.thinking}
}

// Complete returns the model's next reply, and gives its text to onText, which may be nil, as it comes.
// With an error, the reply holds the text that had come. Known secrets are taken out of what is sent.
func (m *Model) Complete(ctx context.Context, r Request, onText func(string)) (Reply, error) {
	r = redacted(r)
	for tries := 1; ; tries++ {
		reply, err := m.send(ctx, r, onText)
		if err == nil {
			reply.Usage.Cost, reply.Usage.PricesOf = m.Cost(reply.Usage), m.PricesOf()
			return reply, nil
		}
		reply = Reply{Text: reply.Text, Usage: reply.Usage}
		f, ok := errors.AsType[*failure](err)
		switch {
		case ctx.Err() != nil:
			return reply, ctx.Err()
		case !ok:
			return reply, err
		case reply.Text != "": // a second try would say it all again
			return reply, m.explain(f, tries)
		case f.aboutThinking() && ForgetSignedThinking(r.Messages):
			continue
		case f.aboutPictures() && hasPictures(r):
			r = withoutPictures(r)
			continue
		case !f.passing || tries > *m.settings.Retries || f.after > longestWait:
			return reply, m.explain(f, tries)
		}
		if err := m.sleep(ctx, max(f.after, retry.BackOff(tries))); err != nil {
			return reply, err
		}
	}
}
