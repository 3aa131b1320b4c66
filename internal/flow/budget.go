package flow

import (
	"fmt"
	"math"
	"strings"
)

// Usage is what models were paid.
type Usage struct {
	Tokens int     `json:"tokens,omitempty"`
	Cost   float64 `json:"cost,omitempty"` // in US dollars
	// Unpriced says that a price or a count was unknown, so that Cost is only a lower bound.
	Unpriced bool `json:"cost_unknown,omitempty"`
	// PricesOf is the date of the list prices that Cost goes by, if it goes by any.
	PricesOf string `json:"prices_of,omitempty"`
}

// Add adds another usage to this one.
func (u *Usage) Add(more Usage) {
	u.Tokens, u.Cost, u.Unpriced = u.Tokens+more.Tokens, u.Cost+more.Cost, u.Unpriced || more.Unpriced
	u.PricesOf = max(u.PricesOf, more.PricesOf)
	u.Cost = math.Round(u.Cost*1e12) / 1e12 // so that a sum does not depend on the order of its parts
}

// Spent makes a Usage of a count and a cost, which is nil if it is unknown.
func Spent(tokens int, cost *float64) Usage {
	if cost == nil {
		return Usage{Tokens: tokens, Unpriced: true}
	}
	return Usage{Tokens: tokens, Cost: *cost}
}

// At returns the usage with the date of its list prices.
func (u Usage) At(pricesOf string) Usage {
	u.PricesOf = pricesOf
	return u
}

// Figures is the reverse of Spent.
func (u Usage) Figures() (tokens int, cost *float64) {
	if u.Unpriced {
		return u.Tokens, nil
	}
	return u.Tokens, &u.Cost
}

// A Budget is the most that a run may spend. A nil part is no limit.
type Budget struct {
	USD    *float64 `json:"usd,omitempty" help:"in US dollars"`
	Tokens *int     `json:"tokens,omitempty" help:"in tokens"`
}

// String gives the limits, as in "$2 and 5000 tokens".
func (b Budget) String() string {
	var limits []string
	if b.USD != nil {
		limits = append(limits, fmt.Sprintf("$%g", *b.USD))
	}
	if b.Tokens != nil {
		limits = append(limits, fmt.Sprint(*b.Tokens, " tokens"))
	}
	return strings.Join(limits, " and ")
}
