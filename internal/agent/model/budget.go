package model

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/budget"
)

const (
	// shortestReply is the lowest that a budget may put the limit on a reply.
	shortestReply = 16
	// pictureTokens is what a picture is taken to need at most. Providers scale a large one down.
	pictureTokens = 6000
)

// PaidBy returns the model with each of its requests reserved in an account first. A nil account sets no limit.
func (m *Model) PaidBy(account budget.Account) *Model {
	paid := *m
	paid.account = account
	return &paid
}

// defaultMaxTokens is the limit on a reply where one is needed and none is set.
func (m *Model) defaultMaxTokens() int {
	listed, _ := m.listed()
	return min(cmp.Or(int(listed.DefaultMaxTokens), 8192), 32000)
}

// send makes one request, within the model's budget if it has one.
func (m *Model) send(ctx context.Context, r Request, onText func(string)) (Reply, error) {
	if m.account == nil {
		r.MaxTokens = cmp.Or(r.MaxTokens, m.settings.MaxTokens)
		return m.attempt(ctx, r, onText)
	}
	reservation, err := m.account.Reserve(ctx, m.estimate(r))
	if err != nil {
		return Reply{}, err
	}
	r.MaxTokens = reservation.MaxReply
	reply, err := m.attempt(ctx, r, onText)
	receipt := budget.Receipt{Tokens: reply.Usage.Tokens(), Cost: m.Cost(reply.Usage), Uncounted: reply.Usage.Uncounted, CutOff: reply.Stop == CutOff}
	if err != nil && reply.Usage == (Usage{}) { // it was turned away
		receipt.Cost = new(0.0)
	}
	reservation.Settle(receipt)
	return reply, err
}

// estimate lets a budget lower the limit on the reply, unless the request has one of its own.
func (m *Model) estimate(r Request) budget.Quote {
	q := budget.Quote{Name: m.Name(), MaxReply: cmp.Or(r.MaxTokens, m.settings.MaxTokens, m.defaultMaxTokens())}
	q.MinReply = cmp.Or(r.MaxTokens, min(shortestReply, q.MaxReply))
	q.InputTokens = m.maxInputTokens(r)
	price := m.Price()
	if q.Unpriced = price.Input == nil || price.Output == nil; q.Unpriced {
		return q
	}
	rate := *price.Input
	if price.CacheWrite != nil {
		rate = max(rate, *price.CacheWrite)
	}
	q.InputCost, q.OutputRate = float64(q.InputTokens)*rate/1e6, *price.Output/1e6
	return q
}

// maxInputTokens needs no tokenizer: no token is shorter than a byte, and the JSON round each message has
// more bytes than a chat template has tokens.
func (m *Model) maxInputTokens(r Request) int {
	pictures := 0
	r.Messages = slices.Clone(r.Messages)
	for i := range r.Messages {
		message := &r.Messages[i]
		pictures += len(message.Pictures)
		message.Pictures, message.ToolResults = nil, slices.Clone(message.ToolResults)
		for j := range message.ToolResults {
			pictures += len(message.ToolResults[j].Pictures)
			message.ToolResults[j].Pictures = nil
		}
	}
	body, _ := json.Marshal(m.format.encode(m, r)) // a request that can't be encoded is not sent
	return len(body) + pictures*pictureTokens
}
