// Package budget is the contract between whatever calls a model and whatever pays for that: the most that a
// request can cost is reserved before it is sent, and settled afterwards.
package budget

import "context"

// A Quote bounds what one request can take.
type Quote struct {
	Name        string  // of the model or the agent, for messages
	InputTokens int     // at most
	InputCost   float64 // at most, in US dollars
	OutputRate  float64 // in US dollars for each token of the reply
	// MinReply and MaxReply are the lowest limit on the reply's tokens that is of use, and the limit that is wanted.
	MinReply, MaxReply int
	Unpriced           bool // the costs are unknown
	Unbounded          bool // nothing limits what it takes
}

// A Receipt is what a request took.
type Receipt struct {
	Tokens int
	Cost   *float64 // nil if it is unknown
	// Uncounted says that the request may have been charged for, and its counts never came.
	Uncounted bool
	CutOff    bool // the reply ended at its limit
}

// A Reservation lets one request be sent.
type Reservation struct {
	MaxReply int // the limit that the request must put on its reply, in tokens
	// Settle frees what the request did not take. Without it, the whole reservation counts as spent.
	Settle func(Receipt)
}

// An Account pays for requests.
type Account interface {
	// Reserve waits while the requests that are under way hold what this one needs. It fails if the request
	// does not fit in what is left after those, and the request must then not be sent.
	Reserve(context.Context, Quote) (Reservation, error)
}
