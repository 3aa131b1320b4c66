package web

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

const (
	mostGates    = 20 // of one run on a page; a loop can open thousands
	mostEditable = 256 << 10
)

// A gateCard is a gate that waits, for the block of that name in templates/_gate.html.
type gateCard struct {
	scheduler.Gate
	Run       store.Head
	MayAnswer bool
	TooLarge  bool   // to be edited here
	Draft     string // the value, to be edited
	IsText    bool
	More      int // on the last card, how many gates are left out
}

// Readers names the cells that an edit goes to.
func (c gateCard) Readers() string { return textview.List(c.ReadBy) }

func (v *visit) gateCards(run *flows.Run) []gateCard {
	cards := make([]gateCard, min(len(run.Gates), mostGates))
	for i := range cards {
		c := gateCard{Gate: run.Gates[i], Run: run.Head, MayAnswer: v.may("flow gate")}
		if c.TooLarge = len(c.Value) > mostEditable; c.Editable && !c.TooLarge {
			value := flow.Value(c.Value)
			if c.Draft, c.IsText = value.(string); !c.IsText {
				c.Draft = flow.Pretty(value)
			}
		}
		if i == len(cards)-1 {
			c.More = len(run.Gates) - len(cards)
		}
		cards[i] = c
	}
	return cards
}

func (v *visit) answerGate() (err error) {
	in := &flows.GateInput{
		RunRef: v.runRef(), Cell: v.r.PathValue("cell"), Action: v.field("action"), Note: strings.TrimSpace(v.field("note")), Hash: v.field("hash"),
	}
	in.Detach = true
	if in.Hash == "" {
		return fault.New(fault.Usage, "the answer does not say what it was asked").Next("load the page again")
	}
	if in.Action == "" {
		return errNoButton()
	}
	if in.Action == string(scheduler.Edit) {
		if in.Data.RawMessage, err = editedValue(v.field("value"), v.field("as") == "text"); err != nil {
			return err
		}
	}
	if _, err := do[*flows.Run](v, "flow gate", in); err != nil {
		return err
	}
	said := map[string]string{
		"approve": "Approved %s. The run goes on.", "edit": "The run goes on with your value for %s.", "reject": "Rejected %s. The run stops.",
	}
	return v.done("", fmt.Sprintf(said[in.Action], in.Cell))
}

func (v *visit) runRef() flows.RunRef { return flows.RunRef{Run: v.r.PathValue("run")} }

// editedValue does not guess as the command line does, where JSON with a slip in it would be taken for text.
func editedValue(text string, isText bool) (value json.RawMessage, err error) {
	if isText {
		return flow.Encode(text), nil
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, fault.New(fault.Usage, "the value is not JSON: %v", err).Next("correct it, or choose Text if that is what it is")
	}
	return value, nil
}
