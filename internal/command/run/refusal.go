package run

import (
	"errors"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
)

func needsConsent(call *op.Call, costs []string) (message, hint string) {
	return "this needs consent:\n  " + strings.Join(costs, "\n  "), "to go on all the same, add " + call.Audience.Say("--yes", "yes=true, if the user agrees")
}

// refusalOf puts into words why a kernel was not taken to another state, with the question to ask if
// consent would help. It returns nil for any other error.
func refusalOf(call *op.Call, err error) (refusal *fault.Error, question string) {
	if needed, ok := errors.AsType[*session.ConsentError](err); ok {
		message, hint := needsConsent(call, needed.Costs)
		return fault.New(fault.Refused, "%s", message).Next("%s", hint), "Go on?"
	}
	if unsafe, ok := errors.AsType[*session.UnsafeError](err); ok {
		return fault.New(fault.Refused, "%s", unsafe.Reason).Next("%s", unsafe.Way), ""
	}
	return nil, ""
}

// refuseFor takes an error of Session.Open into the result, and returns those that are no refusal.
func (r *Ran) refuseFor(call *op.Call, err error) error {
	refusal, question := refusalOf(call, err)
	if refusal == nil {
		return err
	}
	r.Status, r.Error, r.Question = Refused, refusal, question
	return nil
}

func (r *Ran) ask(call *op.Call, costs []string) {
	_ = r.refuseFor(call, &session.ConsentError{Costs: costs})
}

// askIfStopped reports whether a trial's code was stopped on its way to an outside effect, and then asks.
func (r *Ran) askIfStopped(call *op.Call, ran session.Result, throughObject bool) bool {
	effect := ran.Report.Facts.Stopped()
	if why := ""; effect != "" {
		if throughObject {
			why = ": the kernel's own copy of that object would no longer match what is outside"
		}
		r.ask(call, []string{"the trial was stopped before " + effect + why})
	}
	return effect != ""
}
