package flows

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/base/budget"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Reserve is op.Reserve.
func (s *Service) Reserve(ctx context.Context, caller *op.Caller, q budget.Quote) (budget.Reservation, error) {
	at, err := s.site(ctx, &op.Call{Caller: *caller})
	if err != nil {
		return budget.Reservation{}, err
	}
	return at.journals.Reserve(ctx, caller.Payer, q)
}

// funding has a run that a cell goes on with keep to the budget of that cell's run. A budget that is given
// from outside any run frees it of the last one.
func (at *site) funding(j *engine.Journal, given Budgeting) []scheduler.Entry {
	freed := at.call.Agent == "" && given != Budgeting{}
	if j.Payer() == at.call.Payer || at.call.Payer == "" && !freed || j.Status() == scheduler.Completed {
		return nil
	}
	return []scheduler.Entry{{Kind: scheduler.Funded, By: at.call.Who(), Payer: at.call.Payer}}
}
