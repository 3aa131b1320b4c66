package approval

import (
	"testing"
)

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
