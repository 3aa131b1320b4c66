package model

import (
	"cmp"
	"context"
	"encoding/json"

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
	return min(cmp.Or(m.listed().maxTokens, 8192), 32000)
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
	q.InputTokens = maxInputTokens(r)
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

// maxInputTokens needs no tokenizer: no token is shorter than a byte, and no chat template has as many tokens round a message as are allowed here.
func maxInputTokens(r Request) int {
	const wrapping = 64
	size, pictures := textSize(r)
	parts := 1 + len(r.Tools) + len(r.Messages)
	for _, m := range r.Messages {
		parts += len(m.ToolCalls) + len(m.ToolResults)
		for _, thought := range m.thinking {
			kept, _ := json.Marshal(thought) // what is hidden in its signature counts too
			size += len(kept)
		}
	}
	return size + parts*wrapping + pictures*pictureTokens
}

// textSize counts the bytes that a model is to read, and the pictures.
func textSize(r Request) (size, pictures int) {
	size = len(r.System)
	for _, t := range r.Tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	for _, m := range r.Messages {
		size, pictures = size+len(m.Text), pictures+len(m.Pictures)
		for _, call := range m.ToolCalls {
			size += len(call.ID) + len(call.Name) + len(call.Input)
		}
		for _, result := range m.ToolResults {
			size, pictures = size+len(result.CallID)+len(result.Text), pictures+len(result.Pictures)
		}
	}
	return size, pictures
}
