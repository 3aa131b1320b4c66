package mcpserver

import (
	"context"
	"fmt"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// quickRun is how long notebook_execute waits for a run, to save the agent a second call.
const quickRun = 5 * time.Second

// flowAnswer writes a flow tool's result as JSON that fits the caller's budget.
func (c client) flowAnswer(ctx context.Context, request op.Request, answer op.Answer) string {
	if run, ok := answer.Result.(*flows.Run); ok && request.Op.Effect == op.Execute {
		answer.Result = c.follow(ctx, run, min(quickRun, *request.MaxWait))
	}
	fields, _ := flow.Value(flow.Encode(answer.JSON())).(map[string]any)
	switch result := answer.Result.(type) {
	case *flows.Run:
		summarise(fields, result)
	case *approval.Waiting:
		page := &textview.Page{}
		result.Render(page)
		fields["approval"], fields["next"] = result.Approval.ID, page.String()
	}
	if id, ok := fields["id"]; ok {
		fields["notebook_id"] = id
	}
	return fit(fields, c.caller.Limits().ResultTokens)
}

// follow returns a run once it stops, or as it last was when the wait ends. The call that started
// it has passed the approval rules and is in the audit log, so these looks need neither.
func (c client) follow(ctx context.Context, run *flows.Run, maxWait time.Duration) *flows.Run {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	for pause := 10 * time.Millisecond; run.Status == scheduler.Running; pause = min(2*pause, 250*time.Millisecond) {
		select {
		case <-ctx.Done():
			return run
		case <-time.After(pause):
		}
		now, err := c.dispatcher.Peek(ctx, c.dispatcher.Request("flow status", &flows.RunRef{Run: run.ID}, c.caller))
		if err != nil {
			break
		}
		run = now.(*flows.Run)
	}
	return run
}

// summarise leaves out of a run what only a trace needs, and puts its result and the next step at the top.
func summarise(fields map[string]any, run *flows.Run) {
	cells, _ := fields["cells"].([]any)
	for i, cell := range cells {
		trace := cell.(map[string]any)
		if t := run.Cells[i]; t.Type == flow.Result && t.Status == scheduler.Completed {
			fields["result"] = trace["output"]
		}
		for _, key := range []string{"cell", "inputs", "tries", "started_at", "saved"} {
			delete(trace, key)
		}
		for _, key := range []string{"attempts", "seconds", "tokens", "cost"} {
			if fmt.Sprint(trace[key]) == "0" {
				delete(trace, key)
			}
		}
	}
	switch {
	case len(run.Gates) > 0:
		fields["next"] = "a person must answer the gate, and you can't: tell them what it asks. They run: " + flows.HowToAnswer(run.ID, run.Gates[0]) +
			". Then call notebook_run_status"
	case run.Stalled:
		fields["next"] = fmt.Sprintf("its process has gone; to go on: notebook_execute(notebook_id=%q)", run.ID)
	case run.Status == scheduler.Running:
		fields["next"] = fmt.Sprintf("it goes on by itself; follow it with notebook_run_status(run_id=%q)", run.ID)
	}
}
