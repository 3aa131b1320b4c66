package aicell

import (
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// A Spend is what calls took. The zero value stands for none, or one that was turned away.
type Spend struct {
	Tokens    int      `json:"tokens"`
	Uncounted bool     `json:"uncounted,omitempty"` // Tokens is only a lower bound
	Cost      *float64 `json:"cost"`                // in US dollars; nil if it is unknown
	PricesOf  string   `json:"prices_of,omitempty"` // as in model.Usage
}

// Plus adds two up. The cost is known only if both are.
func (s Spend) Plus(other Spend) Spend {
	sum := model.Sum(s.usage(), other.usage())
	return Spend{Tokens: sum.Tokens(), Uncounted: sum.Uncounted, Cost: sum.Cost, PricesOf: sum.PricesOf}
}

func (s Spend) usage() model.Usage {
	return model.Usage{InputTokens: s.Tokens, Uncounted: s.Uncounted, Cost: s.Cost, PricesOf: s.PricesOf}
}

// A Tally is what a run's %%ai cells took. It is nil for a run that had none.
type Tally struct {
	Calls    int `json:"calls"`
	Replayed int `json:"replayed"`
	Spend
}

// Add returns the tally with more exchanges in it.
func (t *Tally) Add(exchanges []Exchange) *Tally {
	for _, x := range exchanges {
		if x.Spent == (Spend{}) && !x.Replayed {
			continue
		}
		if t == nil {
			t = &Tally{Spend: Spend{Cost: new(0.0)}}
		}
		if x.Replayed {
			t.Replayed++
		} else {
			t.Calls, t.Spend = t.Calls+1, t.Plus(x.Spent)
		}
	}
	return t
}

// Spent returns what the calls took, which is the zero Spend if there were none.
func (t *Tally) Spent() Spend {
	if t == nil || t.Calls == 0 {
		return Spend{}
	}
	return t.Spend
}

// Render adds a line to a result. again is the way to have a replayed question asked anew.
func (t *Tally) Render(p *textview.Page, again string) {
	if t == nil {
		return
	}
	var parts []string
	if t.Calls > 0 {
		parts = append(parts, textview.Count(t.Calls, "model call")+": "+t.usage().String())
	}
	if t.Replayed > 0 {
		parts = append(parts, textview.Count(t.Replayed, "recorded answer")+" replayed at no cost ("+again+")")
	}
	p.Text(strings.Join(parts, "; "))
}
