package persona

import (
	"encoding/json"
	"errors"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/agent/builtin"
	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// Usage is what a turn took. What the agent does not tell is nil.
type Usage struct {
	Tokens   *int64   `json:"tokens"`
	Cost     *float64 `json:"cost"`                // in US dollars
	PricesOf string   `json:"prices_of,omitempty"` // as in model.Usage
}

// String gives the tokens and the cost, as in "1,200 tokens, $0.0042".
func (u Usage) String() string {
	tokens := "tokens unknown"
	if u.Tokens != nil {
		tokens = textview.Count(int(*u.Tokens), "token")
	}
	if u.Cost == nil {
		return tokens + ", cost unknown"
	}
	return tokens + ", " + textview.Dollars(*u.Cost) + model.AtPricesOf(u.PricesOf)
}

// count takes in what the end of a turn says, whether that is a response or a failure.
func (u *Usage) count(response acp.PromptResponse, err error) {
	if response.Usage != nil {
		u.Tokens = &response.Usage.TotalTokens
	}
	if failure, ok := errors.AsType[*acp.RequestError](err); ok {
		_ = json.Unmarshal(failure.Data, &response.Meta)
	}
	var exact model.Usage
	if json.Unmarshal(response.Meta[builtin.UsageKey], &exact) == nil && !exact.Uncounted && exact.Tokens() > 0 {
		u.Tokens, u.Cost, u.PricesOf = new(int64(exact.Tokens())), exact.Cost, exact.PricesOf
	}
}
