package op

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/base/budget"
	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// PayerVariable hands a Caller's Payer to the tools of a persona.
const PayerVariable = "NBKEEL_PAYER"

// Reserve reserves a request in the budget of a caller's Payer. Flows use the operations, so this package
// can't import them, and main sets it.
var Reserve = func(context.Context, *Caller, budget.Quote) (budget.Reservation, error) {
	return budget.Reservation{}, fault.New(fault.Refused, "this process can't keep a flow's budget").Next("report it with this message")
}

// Account returns what pays for the caller's requests to models, or nil if no budget holds. A kernel keeps
// the caller who started it, and what is asked in it after that call's end is not the flow's to pay.
func (c *Caller) Account() budget.Account {
	if c.Payer == "" || c.ended != nil && c.ended.Load() {
		return nil
	}
	return account{*c}
}

type account struct{ caller Caller }

func (a account) Reserve(ctx context.Context, q budget.Quote) (budget.Reservation, error) {
	return Reserve(ctx, &a.caller, q)
}
