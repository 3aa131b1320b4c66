package scheduler

import (
	"cmp"
	"math"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/budget"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
)

// In a run with a budget, each request to a model has a Reserved entry before it is sent and a Settled one
// afterwards. What is spent and what is reserved never add up to more than the budget. A reservation that
// is not settled, as after a crash, stays, since the provider may have charged for it.

// reservationTimeout is how long others wait for a reservation to be settled. Its process may have died.
const reservationTimeout = 10 * time.Minute

// A bill is what one attempt has spent. Its requests are settled one by one, and its end reports them all again.
type bill struct {
	settled, reported, counted flow.Usage
	refusal                    *fault.Error // why the budget held it back
}

type reservation struct {
	*Entry
	settled bool // with the cost unknown, so that it stays for good
}

// Payer returns the attempt at another run's cell whose budget this run also keeps to, or "".
func (m *Machine) Payer() string { return m.start.Payer }

// Reserve makes the Reserved entry for a request, of which Path, Attempt, Request and Time are set. It has an
// Error if the request does not fit. It is nil if the request must wait until others are settled.
func (m *Machine) Reserve(e Entry, q budget.Quote) *Entry {
	held, busy := m.reserved(e.Request, e.Time)
	b, reply := m.start.Budget, float64(q.MaxReply)
	if b.Tokens != nil {
		reply = min(reply, float64(*b.Tokens-m.usage.Tokens-held.Tokens-q.InputTokens))
	}
	if b.USD != nil && !q.Unpriced {
		if left := *b.USD - m.usage.Cost - held.Cost - q.InputCost; q.OutputRate > 0 {
			reply = min(reply, math.Floor(left/q.OutputRate))
		} else if left < 0 {
			reply = -1
		}
	}
	switch e.Kind = Reserved; {
	case q.Unbounded && b != flow.Budget{}:
		e.Error = fault.New(fault.Limit, "%s is a program that calls its own model, so it can't be held to the budget of %s", q.Name, b).
			Next("ask a model in its place, with flow replay RUN --model CELL=PROVIDER:MODEL, or run the flow with no budget")
	case q.Unpriced && b.USD != nil && b.Tokens == nil:
		e.Error = fault.New(fault.Limit, "the price of %s is unknown, so the budget of %s can't be kept", q.Name, b).Next(givePrice)
	case reply < float64(q.MaxReply) && busy:
		return nil
	case reply < float64(q.MinReply):
		e.Error = m.tooLittleLeft(held, "a request to "+q.Name+" could take "+describe(most(q, q.MinReply)))
	default:
		e.Reserved = most(q, int(reply))
	}
	return &e
}

const givePrice = "give the model's price in the settings, or bound the run in tokens too: flow resume RUN --budget-tokens N"

func most(q budget.Quote, reply int) flow.Usage {
	return flow.Usage{Tokens: q.InputTokens + reply, Cost: q.InputCost + float64(reply)*q.OutputRate, Unpriced: q.Unpriced}
}

func describe(u flow.Usage) string { return cmp.Or(Spent(u.Tokens, u.Cost, u.Unpriced), "nothing") }

// Settle makes the Settled entry for the request that a Reserved entry allowed.
func (m *Machine) Settle(reserved Entry, q budget.Quote, r budget.Receipt) Entry {
	e := Entry{Kind: Settled, Path: reserved.Path, Attempt: reserved.Attempt, Request: reserved.Request}
	if r.Uncounted {
		e.Reserved = reserved.Reserved
		return e
	}
	if e.Usage = flow.Spent(r.Tokens, r.Cost); r.Cost == nil {
		e.Reserved.Cost = reserved.Reserved.Cost
	}
	if r.CutOff && reserved.Reserved.Tokens-q.InputTokens < q.MaxReply {
		e.Error = fault.New(fault.Limit, "the answer of %s was cut off at what was left of the budget of %s", q.Name, m.start.Budget).Next("%s", m.howToGoOn())
	}
	return e
}

// reserved adds up the reservations of all requests but one, and reports whether any may yet be settled.
func (m *Machine) reserved(except string, now time.Time) (sum flow.Usage, busy bool) {
	for request, r := range m.reservations {
		if request != except {
			sum.Add(r.Reserved)
			busy = busy || !r.settled && m.underWay(Attempt{r.Path, r.Attempt}) && now.Sub(r.Time) < reservationTimeout
		}
	}
	return sum, busy
}

func (m *Machine) tooLittleLeft(held flow.Usage, need string) *fault.Error {
	spent := describe(m.usage)
	if held != (flow.Usage{}) {
		spent += ", and up to " + describe(held) + " in requests whose cost is unknown"
	}
	return fault.New(fault.Limit, "too little is left of the budget of %s: the run has spent %s; %s", m.start.Budget, spent, need).Next("%s", m.howToGoOn())
}

func (m *Machine) howToGoOn() string {
	hint := "to go on: flow resume RUN"
	if m.start.Budget.USD != nil {
		hint += " --budget USD"
	}
	if m.start.Budget.Tokens != nil {
		hint += " --budget-tokens N"
	}
	return hint
}

// book applies a Reserved or a Settled entry. A writer that heard no answer from the store may write one twice.
func (m *Machine) book(c *cell, e *Entry) {
	b := c.bill(e.Attempt)
	b.refusal = cmp.Or(e.Error, b.refusal)
	switch r := m.reservations[e.Request]; {
	case e.Kind == Reserved && e.Error == nil:
		m.reservations[e.Request] = reservation{Entry: e}
	case r.Entry != nil && !r.settled:
		if m.reservations[e.Request] = (reservation{e, true}); e.Reserved == (flow.Usage{}) {
			delete(m.reservations, e.Request)
		}
		b.settled.Add(e.Usage)
		m.charge(c, b)
	}
}

func (c *cell) bill(attempt int) *bill {
	if c.bills == nil {
		c.bills = map[int]*bill{}
	}
	if c.bills[attempt] == nil {
		c.bills[attempt] = &bill{}
	}
	return c.bills[attempt]
}

// charge brings the totals up to an attempt's bill, so that nothing is counted twice.
func (m *Machine) charge(c *cell, b *bill) {
	now := flow.Usage{Tokens: max(b.settled.Tokens, b.reported.Tokens), Cost: max(b.settled.Cost, b.reported.Cost)}
	more := flow.Usage{Tokens: now.Tokens - b.counted.Tokens, Cost: now.Cost - b.counted.Cost, Unpriced: b.settled.Unpriced || b.reported.Unpriced}
	b.counted = now
	c.usage.Add(more)
	m.usage.Add(more.At(b.reported.PricesOf))
}

// overBudget says why the run may not go on or, with toSpend, may not ask a model again. A run is over its
// budget only if a provider took more than was reserved, or if it was resumed with a lower one.
func (m *Machine) overBudget(toSpend bool) *Entry {
	var why *fault.Error
	switch b, u := m.start.Budget, m.usage; {
	case b.USD != nil && (u.Cost > *b.USD || toSpend && u.Cost == *b.USD):
		why = fault.New(fault.Limit, "the run has spent $%.4g of its budget of $%g", u.Cost, *b.USD).Next("%s", m.howToGoOn())
	case b.Tokens != nil && (u.Tokens > *b.Tokens || toSpend && u.Tokens == *b.Tokens):
		why = fault.New(fault.Limit, "the run has used %d tokens of its budget of %d", u.Tokens, *b.Tokens).Next("%s", m.howToGoOn())
	case b.USD != nil && u.Unpriced && toSpend && b.Tokens == nil:
		why = fault.New(fault.Limit, "the cost of an answer is unknown, so the budget of $%g can't be kept", *b.USD).Next(givePrice)
	default:
		return nil
	}
	return &Entry{Reason: OverBudget, Error: why}
}
