package run

import (
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
)

// unsaved explains a run's last save, which has failed.
func (t *turn) unsaved(err error) error {
	failure := *fault.From(err)
	failure.Message = "the cells ran, but their outputs are not saved: " + failure.Message
	if failure.Code != fault.NotFound {
		failure.Hint += "\n  they are saved by themselves once that is fixed, while the kernel lasts"
	}
	if copied, _ := t.session.SaveFailed(); copied != "" {
		failure.Hint += "\n  a copy of the notebook with them is in " + copied
	}
	return &failure
}

// atRisk reports whether the slot has outputs that are nowhere but in memory.
func (s slot) atRisk() bool {
	copied, saveFailed := s.session.SaveFailed()
	return saveFailed && copied == ""
}

// checkSaved comes before whatever may end the slot's session. Unless agreed, it refuses if outputs would be lost with that.
func (s slot) checkSaved(call *op.Call, agreed bool) error {
	if s.session == nil {
		return nil
	}
	if _, saveFailed := s.session.SaveFailed(); !saveFailed {
		return nil
	}
	_, err := s.session.Save(s.target)
	if copied, _ := s.session.SaveFailed(); copied != "" {
		call.Warn("outputs that could not be saved in " + call.Name(s.target.Path) + " are in " + copied)
	}
	if err == nil || agreed || !s.atRisk() {
		return nil
	}
	return fault.New(fault.Refused, "outputs of %s are only in memory, and may be lost with its kernel: %v", call.Name(s.target.Path), err).
		Next("fix that first; or, to go on all the same, add %s", call.Audience.Say("--yes", "yes=true, if the user agrees"))
}

// CheckSaved comes before Close. Unless agreed, it refuses if outputs would be lost.
func (p *Pool) CheckSaved(call *op.Call, agreed bool) error {
	for _, s := range p.snapshot() {
		if err := s.checkSaved(call, agreed); err != nil {
			return err
		}
	}
	return nil
}
