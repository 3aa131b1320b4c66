package cli

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/command/approvals"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

func TestTerminalAnswers(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	caller := &op.Caller{Agent: "pat", Persona: true, Dir: t.TempDir()}
	c := &CLI{Dispatcher: &op.Dispatcher{Registry: approvals.Ops(), Log: audit.Recorder{}}, Stderr: io.Discard}
	person := op.Caller{Dir: caller.Dir, Env: []string{"USER=ann", "EDITOR=cp /dev/null"}}
	call := approval.Proposal{Tool: "shell", Effect: op.Outside, Input: []byte(`{"command":"ls"}`), Shown: "ls", Editable: true}
	answer := func(lines ...string) (approval.Verdict, error) {
		t.Helper()
		first, err := approval.Ask(t.Context(), caller, call, new(op.Seconds(0)))
		if err != nil || first.Waiting == nil {
			t.Fatalf("it did not wait: %+v, %v", first, err)
		}
		err = c.askApproval(t.Context(), first.Waiting.Approval, person, func() (line string, _ error) {
			line, lines = lines[0], lines[1:]
			return line, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return approval.Ask(t.Context(), caller, call, nil)
	}
	if _, err := answer("", "yes but not that", "n too risky"); err == nil || !strings.Contains(err.Error(), "ann denied this: too risky") {
		t.Errorf("a denial gave %v", err)
	}
	if v, err := answer("e"); err != nil || string(v.Input) != `{"command":""}` {
		t.Errorf("an edit gave %s, %v", v.Input, err)
	}
	if v, err := answer("a"); err != nil || v.Permit.Decision != "approved" {
		t.Errorf("always gave %+v, %v", v, err)
	}
	if v, err := approval.Ask(t.Context(), caller, call, nil); err != nil || v.Permit.Decision != "grant" || len(approval.All()) > 0 {
		t.Errorf("the next call gave %+v, %v, and left %d approvals", v, err, len(approval.All()))
	}
	if records, err := os.ReadFile(audit.Path(caller.Dir)); err != nil || bytes.Count(records, []byte(`"op":"approvals `)) != 3 {
		t.Errorf("the audit log should have the three answers: %s, %v", records, err)
	}
}
