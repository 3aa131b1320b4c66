package persona

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// withApproval takes a call that is no operation through the approval rules, has it done and records it. do gets what a person
// gave in place of the proposal's input, or nil. It is itself nil for a call that the agent carries out.
func withApproval(ctx context.Context, caller op.Caller, p approval.Proposal, maxWait *time.Duration,
	do func(edited json.RawMessage) error) (*approval.Waiting, error) {
	p.Title, p.Shown = secret.Redact(p.Title), secret.Redact(p.Shown)
	if input := secret.Redact(string(p.Input)); input != string(p.Input) {
		p.Input, p.Editable = nil, false
	}
	verdict, err := approval.Ask(ctx, &caller, p, maxWait)
	if verdict.Waiting != nil || err != nil && !fault.Is(err, fault.Refused) {
		return verdict.Waiting, err
	}
	record := recordOf(caller, p)
	record.Decision, record.By, record.Approval, record.Result = verdict.Permit.Decision, verdict.Permit.By, verdict.Permit.Approval, "allowed"
	if err != nil {
		return nil, refuse(caller, record, err)
	}
	if verdict.Input != nil {
		record.Text = string(verdict.Input)
	}
	if do == nil {
		return nil, addRecord(caller, record)
	}
	record.Result = audit.OK
	if err = do(verdict.Input); err != nil {
		record.Result, record.Error = audit.Failed, err.Error()
	}
	_ = addRecord(caller, record) // the call has had its effect, and the agent must hear of that
	return nil, err
}

func recordOf(caller op.Caller, p approval.Proposal) audit.Record {
	return audit.Record{Who: caller.Agent, Chat: caller.Chat, Op: p.Tool, Effect: string(p.Effect), Paths: p.Paths, Text: p.Shown}
}

// addRecord writes to the workspace's audit log, though the caller may be kept to a folder inside that.
func addRecord(caller op.Caller, record audit.Record) error {
	return audit.Add(workspace.RootOf(caller.Root), record)
}

// refuse records a refusal, and returns it.
func refuse(caller op.Caller, record audit.Record, reason error) error {
	record.Decision, record.Result, record.Error = audit.Denied, audit.Refused, reason.Error()
	_ = addRecord(caller, record)
	return reason
}

// forbid refuses what no person is asked about, and tells them.
func (s *Session) forbid(t *turn, p approval.Proposal, reason error) error {
	s.mu.Lock()
	t.events(Event{Note: "refused: " + secret.Redact(reason.Error())})
	s.mu.Unlock()
	return refuse(s.options.Caller, recordOf(s.options.Caller, p), reason)
}
