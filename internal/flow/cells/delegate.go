package cells

import (
	"context"
	"fmt"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/llm"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

const unattended = "This task is one step of a flow. Nobody can answer a question, so decide for yourself. " +
	"What you say after your last tool call is the step's output, which later steps read."

func (p *Executor) delegate(ctx context.Context, caller op.Caller, task flow.Task) (flow.Outcome, error) {
	config, err := configOf[flow.DelegateConfig](task)
	if err != nil {
		return flow.Outcome{}, err
	}
	defer attend(&caller, task)()
	return p.ask(ctx, caller, task, config.Asking, llm.Question{System: unattended, Text: config.Task, Tools: true, Chat: caller.Chat})
}

// attend sees that a person hears of the approvals that a task asks for, and that none outlasts it. A task
// that a chat has started leaves both to that chat.
func attend(caller *op.Caller, task flow.Task) (leave func()) {
	if caller.Chat != "" {
		return func() {}
	}
	chat, done, left := task.Run+"."+task.Path, make(chan struct{}), make(chan struct{})
	caller.Chat = chat
	approval.Withdraw(chat)
	go func() {
		defer close(left)
		for told := map[string]bool{}; ; {
			select {
			case <-done:
				approval.Withdraw(chat)
				return
			case <-time.After(200 * time.Millisecond):
			}
			for _, a := range approval.All() {
				if a.Chat == chat && a.Answer == nil && !told[a.ID] && task.Tell != nil {
					told[a.ID] = true
					task.Tell(textview.Visible(fmt.Sprintf("%s waits to %s; see nbkeel approvals list, then: nbkeel approvals allow|deny %s",
						a.Agent, a.Title, a.ID)))
				}
			}
		}
	}()
	return func() {
		close(done)
		<-left
	}
}
