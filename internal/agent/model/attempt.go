package model

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/openai"
	"charm.land/fantasy/providers/openaicompat"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// The values of a provider's api.
const (
	anthropicAPI = "anthropic"
	bedrockAPI   = "bedrock"
	chatAPI      = "openai"
	responsesAPI = "responses"
)

func (m *Model) isClaude() bool {
	return m.settings.API == anthropicAPI || m.settings.API == bedrockAPI
}

// unused keeps an SDK from looking for a key by itself. The exchange sends the real one.
const unused = "unused"

func (x *exchange) provider(chunks *chatChunks) (fantasy.Provider, error) {
	address := strings.TrimRight(x.settings.URL, "/")
	switch x.settings.API {
	case anthropicAPI:
		return anthropic.New(anthropic.WithHTTPClient(x), anthropic.WithAPIKey(unused), anthropic.WithBaseURL(strings.TrimSuffix(address, "/v1")))
	case bedrockAPI:
		return anthropic.New(anthropic.WithHTTPClient(x), anthropic.WithAPIKey(x.key), anthropic.WithBaseURL(address),
			anthropic.WithBedrock(), anthropic.WithBedrockRegion(x.settings.Region))
	case responsesAPI:
		return openai.New(openai.WithHTTPClient(x), openai.WithAPIKey(unused), openai.WithBaseURL(address),
			openai.WithUseResponsesAPI(), openai.WithResponsesAPIFunc(func(string) bool { return true }))
	}
	return openaicompat.New(openaicompat.WithHTTPClient(x), openaicompat.WithAPIKey(unused), openaicompat.WithBaseURL(address),
		openaicompat.WithLanguageModelOptions(openai.WithLanguageModelStreamUsageFunc(chunks.take), openai.WithLanguageModelToPromptFunc(chunks.prompt)))
}

// attempt makes one request. What went wrong between here and the provider is a *failure.
func (m *Model) attempt(parent context.Context, r Request, onText func(string)) (Reply, error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	x := &exchange{Model: m, maxWait: time.Duration(min(m.settings.StallSeconds, 1e9) * float64(time.Second))}
	x.stall = time.AfterFunc(x.maxWait, func() { cancel(errStalled) })
	defer x.stall.Stop()
	chunks := &chatChunks{sent: r.Messages}
	parts, err := x.stream(ctx, r, chunks)
	if fault.Is(err, fault.BadSettings) {
		return Reply{}, err
	} else if err != nil {
		return Reply{}, fault.New(fault.Usage, "the request to %s can't be made: %v", m.Name(), err).Next("check the tools' schemas and the provider's url")
	}
	reply, unknownEnd, err := gather(parts, onText)
	if m.settings.API == chatAPI {
		chunks.complete(&reply)
	}
	if err == nil && !m.isClaude() {
		err = x.ending.settle(&reply, onText)
	} else if err == nil && unknownEnd {
		err = &failure{message: "it ended the reply for no known reason", passing: true}
	}
	switch {
	case x.failure != nil:
		return Reply{}, x.failure
	case err != nil && m.settings.API == bedrockAPI && !x.sent && ctx.Err() == nil:
		return Reply{}, m.noAccount(err)
	case err != nil:
		reply.Usage.Uncounted = x.answered || ctx.Err() != nil
		f := broken(ctx, err)
		f.passing = f.passing && !x.ending.isFinal()
		return reply, f
	}
	return reply, m.checkContext(parent, r, reply)
}

func (x *exchange) stream(ctx context.Context, r Request, chunks *chatChunks) (fantasy.StreamResponse, error) {
	if err := x.checkAccount(ctx); err != nil {
		return nil, err
	}
	provider, err := x.provider(chunks)
	if err != nil {
		return nil, err
	}
	languageModel, err := provider.LanguageModel(ctx, x.id)
	if err != nil {
		return nil, err
	}
	call, err := x.callOf(r)
	if err != nil {
		return nil, err
	}
	return languageModel.Stream(ctx, call)
}

func gather(parts fantasy.StreamResponse, onText func(string)) (reply Reply, unknownEnd bool, err error) {
	var text, thought strings.Builder
	inputs := map[string]string{} // as they came, as an SDK mends one that is no JSON
	err = io.ErrUnexpectedEOF
	for part := range parts {
		switch part.Type {
		case fantasy.StreamPartTypeTextDelta:
			if text.WriteString(part.Delta); onText != nil && part.Delta != "" {
				onText(part.Delta)
			}
		case fantasy.StreamPartTypeReasoningStart, fantasy.StreamPartTypeReasoningDelta:
			thought.WriteString(part.Delta)
		case fantasy.StreamPartTypeReasoningEnd:
			signed := fantasy.ProviderOptions(part.ProviderMetadata)
			reply.thinking = append(reply.thinking, fantasy.ReasoningPart{Text: thought.String(), ProviderOptions: signed})
			thought.Reset()
		case fantasy.StreamPartTypeToolCall:
			reply.ToolCalls = append(reply.ToolCalls, newCall(part.ID, part.ToolCallName, cmp.Or(inputs[part.ID], part.ToolCallInput)))
			delete(inputs, part.ID) // some servers give each call the same
		case fantasy.StreamPartTypeToolInputDelta:
			inputs[part.ID] += part.Delta + part.ToolCallInput
		case fantasy.StreamPartTypeError:
			err = part.Error
		case fantasy.StreamPartTypeFinish:
			u := part.Usage
			reply.Usage = Usage{
				InputTokens: int(u.InputTokens), OutputTokens: int(u.OutputTokens),
				CacheReadTokens: int(u.CacheReadTokens), CacheWriteTokens: int(u.CacheCreationTokens),
				Uncounted: u.InputTokens+u.CacheReadTokens+u.CacheCreationTokens <= 0 || // no prompt is empty
					u.OutputTokens <= 0 && text.Len()+len(reply.ToolCalls) > 0,
			}
			stops := map[fantasy.FinishReason]Stop{fantasy.FinishReasonLength: CutOff, fantasy.FinishReasonContentFilter: Declined}
			reply.Stop, unknownEnd, err = stops[part.FinishReason], part.FinishReason == fantasy.FinishReasonUnknown, nil
		}
	}
	if reply.Text = text.String(); thought.Len() > 0 {
		reply.thinking = append(reply.thinking, fantasy.ReasoningPart{Text: thought.String()})
	}
	return reply, unknownEnd, err
}
