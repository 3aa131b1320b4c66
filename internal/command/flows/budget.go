package flows

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/base/budget"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Account returns what pays for the requests of a caller who has a Payer.
func (s *Service) Account(caller op.Caller) budget.Account { return account{s, caller} }

type account struct {
	service *Service
	caller  op.Caller
}

func (a account) Reserve(ctx context.Context, q budget.Quote) (budget.Reservation, error) {
	at, err := a.service.backendCall(ctx, &op.Call{Caller: a.caller})
	if err != nil {
		return budget.Reservation{}, err
	}
	return at.journals.Reserve(ctx, a.caller.Budget.Payer, q)
}

// funding has a run that a cell goes on with keep to the budget of that cell's run. A budget that is given
// from outside any run frees it of the last one.
func (at *backendCall) funding(j *engine.Journal, given Budgeting) []scheduler.Entry {
	freed := at.call.Agent == "" && given != Budgeting{}
	if j.Payer() == at.call.Budget.Payer || at.call.Budget.Payer == "" && !freed || j.Status() == scheduler.Completed {
		return nil
	}
	return []scheduler.Entry{{Kind: scheduler.Funded, By: at.call.Who(), Payer: at.call.Budget.Payer}}
}
