package op

import (
	"context"
	"sync/atomic"

	"github.com/nbkeel/nbkeel/internal/base/budget"
	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// PayerVariable hands a Budget's Payer to the tools of a persona.
const PayerVariable = "NBKEEL_PAYER"

// A Budget pays for a caller's requests to models. With the zero Budget they have no limit.
type Budget struct {
	// Payer names an attempt at a flow's cell. It alone goes to other processes, whose dispatcher finds the account again.
	Payer string

	account budget.Account
	ended   *atomic.Bool // of the call
}

// NewBudget returns the budget of a payer.
func NewBudget(payer string, account budget.Account) Budget {
	return Budget{Payer: payer, account: account}
}

// Account returns nil if no budget holds. A kernel keeps the caller who started it, and what is asked in it
// after that call's end is not the flow's to pay.
func (b Budget) Account() budget.Account {
	switch {
	case b.Payer == "" || b.ended != nil && b.ended.Load():
		return nil
	case b.account == nil:
		return noAccount{}
	}
	return b.account
}

type noAccount struct{}

func (noAccount) Reserve(context.Context, budget.Quote) (budget.Reservation, error) {
	return budget.Reservation{}, fault.New(fault.Refused, "this process can't keep a flow's budget").Next("unset %s", PayerVariable)
}
