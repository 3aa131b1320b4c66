package web

import (
	"github.com/nbkeel/nbkeel/internal/command/flows"
)

func (v *visit) cancelRun() error {
	if _, err := do[*flows.Cancelled](v, "flow cancel", &flows.CancelInput{RunRef: v.runRef(), Detaching: flows.Detaching{Detach: true}}); err != nil {
		return err
	}
	return v.done("", "Cancelled. What has ended is kept.")
}

func (v *visit) resumeRun() error {
	budget, err := v.budgetFields()
	if err == nil {
		_, err = do[*flows.Run](v, "flow resume", &flows.ResumeInput{RunRef: v.runRef(), Budgeting: budget, Detaching: flows.Detaching{Detach: true}})
	}
	if err != nil {
		return err
	}
	return v.done("", "The run goes on.")
}

func (v *visit) setBaseline() error {
	if _, err := do[*flows.Baseline](v, "flow baseline", new(v.runRef())); err != nil {
		return err
	}
	return v.done("", "Other runs of this flow are now compared with this one.")
}
