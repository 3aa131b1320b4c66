package approval

import (
	"io"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/op"
)

func TestTerminalAnswers(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	caller := &op.Caller{Agent: "pat", Persona: true, Dir: t.TempDir()}
	person := &op.Caller{Env: []string{"USER=ann", "EDITOR=cp /dev/null"}}
	call := Proposal{Tool: "shell", Effect: op.Outside, Input: []byte(`{"command":"ls"}`), Shown: "ls", Editable: true}
	answer := func(lines ...string) (Verdict, error) {
		t.Helper()
		first, err := Ask(t.Context(), caller, call, new(op.Seconds(0)))
		if err != nil || first.Waiting == nil {
			t.Fatalf("it did not wait: %+v, %v", first, err)
		}
		err = first.Waiting.Approval.Prompt(person, io.Discard, func() (line string, _ error) {
			line, lines = lines[0], lines[1:]
			return line, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return Ask(t.Context(), caller, call, nil)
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
	if v, err := Ask(t.Context(), caller, call, nil); err != nil || v.Permit.Decision != "grant" || len(All()) > 0 {
		t.Errorf("the next call gave %+v, %v, and left %d approvals", v, err, len(All()))
	}
}

func TestAnEditKeepsEveryDigitOfTheOtherArguments(t *testing.T) {
	a := &Approval{Proposal: Proposal{Input: []byte(`{"content":"old","id":12345678901234567891}`)}}
	if edited, err := a.WithText("new"); err != nil || string(edited) != `{"content":"new","id":12345678901234567891}` {
		t.Errorf("an edit gave %s, %v", edited, err)
	}
	a.Input = []byte(`{"id":12345678901234567891}`)
	if edited, err := a.WithText(a.Text()); err != nil || string(edited) != string(a.Input) {
		t.Errorf("an edit that changes nothing gave %s, %v", edited, err)
	}
	if _, err := a.WithText(`{"id":1} and more`); err == nil {
		t.Error("text after the object was dropped")
	}
}
