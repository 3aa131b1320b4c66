package model

import (
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// Usage is what one or more replies took. No token is in two counts, whichever way the provider counts.
type Usage struct {
	InputTokens      int `json:"input_tokens"`  // neither read from a cache nor written to one
	OutputTokens     int `json:"output_tokens"` // reasoning included
	CacheReadTokens  int `json:"cache_read_tokens"`
	CacheWriteTokens int `json:"cache_write_tokens"`
	// Uncounted is true if a reply came without its counts, so that those above are only a lower bound.
	Uncounted bool `json:"uncounted,omitempty"`
	// Cost is in US dollars. It is nil if a price or a count is unknown.
	Cost *float64 `json:"cost"`
	// PricesOf is the date of the list prices that the cost goes by, unless it goes by the settings.
	PricesOf string `json:"prices_of,omitempty"`
}

// Tokens returns the sum of the counts.
func (u Usage) Tokens() int {
	return u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
}

// Sum adds usages up. The cost is known only if every one's is. A zero Usage, which a request that was
// turned away has, counts for nothing.
func Sum(usages ...Usage) Usage {
	usages = slices.DeleteFunc(slices.Clone(usages), func(u Usage) bool { return u == Usage{} })
	var sum Usage
	if len(usages) > 0 {
		sum.Cost = new(0.0)
	}
	for _, u := range usages {
		sum.InputTokens += u.InputTokens
		sum.OutputTokens += u.OutputTokens
		sum.CacheReadTokens += u.CacheReadTokens
		sum.CacheWriteTokens += u.CacheWriteTokens
		sum.Uncounted, sum.PricesOf = sum.Uncounted || u.Uncounted, max(sum.PricesOf, u.PricesOf)
		if u.Cost == nil {
			sum.Cost = nil
		} else if sum.Cost != nil {
			*sum.Cost += *u.Cost
		}
	}
	return sum
}

// String gives the tokens and the cost, as in "1200 tokens, $0.0042".
func (u Usage) String() string {
	tokens := fmt.Sprintf("%d tokens", u.Tokens())
	switch {
	case u.Uncounted && u.Tokens() == 0:
		tokens = "tokens unknown"
	case u.Uncounted:
		tokens = "at least " + tokens
	}
	if u.Cost == nil {
		return tokens + ", cost unknown"
	}
	return tokens + ", " + textview.Dollars(*u.Cost) + AtPricesOf(u.PricesOf)
}

// AtPricesOf words a Usage's PricesOf, to follow a cost.
func AtPricesOf(date string) string {
	if date == "" {
		return ""
	}
	return " at the list prices of " + date
}
