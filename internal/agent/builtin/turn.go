package builtin

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

const (
	maxRequests = 50 // to the model, in one turn
	waitingText = "not done yet: this waits for a person"
	repeatPause = 200 * time.Millisecond
)

// A turn goes from a person's message to the model's last reply.
type turn struct {
	*session
	model *model.Model
	tell  func(acp.SessionUpdate)
	usage model.Usage
}

// run leaves a history that a provider will accept, however it ends: each call has its result.
func (t *turn) run(ctx context.Context, prompt model.Message) (acp.StopReason, error) {
	say := func(text string) { t.tell(acp.UpdateAgentMessageText(text)) }
	for _, trouble := range t.tools.troubles {
		say("(" + trouble + ")\n\n")
	}
	t.tools.troubles = nil
	t.history = append(t.history, prompt)
	for request := range maxRequests {
		shorten(t.history)
		reply, err := t.model.Complete(ctx, model.Request{System: t.system, Messages: t.history, Tools: t.tools.offered}, say)
		t.usage = model.Sum(t.usage, reply.Usage)
		if reply.Text != "" || len(reply.ToolCalls) > 0 {
			t.history = append(t.history, reply.Message())
		} else if request == 0 && err != nil && ctx.Err() == nil {
			t.history = t.history[:len(t.history)-1] // a prompt that is refused would spoil every later turn
		}
		if err != nil {
			return "", err
		}
		if len(reply.ToolCalls) > 0 {
			t.history = append(t.history, t.answer(ctx, reply))
		}
		switch {
		case ctx.Err() != nil:
			return acp.StopReasonCancelled, nil
		case reply.Stop == model.CutOff:
			return acp.StopReasonMaxTokens, nil
		case reply.Stop == model.Declined:
			return acp.StopReasonRefusal, nil
		case len(reply.ToolCalls) == 0:
			return acp.StopReasonEndTurn, nil
		}
	}
	return acp.StopReasonMaxTurnRequests, nil
}

// answer makes the calls one after another, as a run may depend on the edit before it.
func (t *turn) answer(ctx context.Context, reply model.Reply) (m model.Message) {
	for _, call := range reply.ToolCalls {
		var result model.ToolResult
		switch {
		case ctx.Err() != nil:
			result = failed("not done: the user stopped the turn")
		case reply.Stop != "":
			result = failed("not done: your reply was cut off, so this call may be incomplete")
		default:
			result = t.use(ctx, call)
		}
		result.CallID = call.ID
		m.ToolResults = append(m.ToolResults, result)
	}
	return m
}

func (t *turn) use(ctx context.Context, call model.ToolCall) (result model.ToolResult) {
	id := acp.ToolCallId(rand.Text()) // some servers give every reply's first call the same one
	tool, known := t.tools.byName[call.Name]
	t.tell(acp.StartToolCall(id, title(call), acp.WithStartName(call.Name), acp.WithStartKind(tool.kind()),
		acp.WithStartStatus(acp.ToolCallStatusInProgress), acp.WithStartRawInput(call.Input)))
	switch {
	case !known:
		result = failed("there is no tool called %q", call.Name)
	case call.Malformed != "":
		result = failed("not done: the input must be a JSON object, and was %.200s", call.Malformed)
	default:
		result = persist(ctx, tool, call)
	}
	status := acp.ToolCallStatusCompleted
	if result.IsError {
		status = acp.ToolCallStatusFailed
	}
	t.tell(acp.UpdateToolCall(id, acp.WithUpdateStatus(status), acp.WithUpdateContent([]acp.ToolCallContent{acp.ToolContent(acp.TextBlock(result.Text))})))
	return result
}

// persist repeats a call for as long as it waits for a person, which costs no tokens.
func persist(ctx context.Context, tool tool, call model.ToolCall) model.ToolResult {
	for {
		result := tool.call(ctx, call.Input)
		if !waits(result.Text) {
			return result
		}
		if retry.Sleep(ctx, repeatPause) != nil {
			return failed("not done: the user stopped the turn")
		}
	}
}

// waits looks for the approval too: a cell may print the same words, and must not run again for that.
func waits(text string) bool {
	return strings.HasPrefix(text, waitingText) &&
		slices.ContainsFunc(approval.All(), func(a *approval.Approval) bool { return strings.Contains(text, "approval "+a.ID) })
}

func failed(format string, args ...any) model.ToolResult {
	return model.ToolResult{Text: fmt.Sprintf(format, args...), IsError: true}
}
