package model

import (
	"slices"
	"strings"
	"sync"
	"time"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

var catalogue = sync.OnceValue(embedded.GetAll)

// listed finds the model in catwalk's table, where a name without a date means the one with it.
func (m *Model) listed() (catwalk.Model, bool) {
	for _, provider := range catalogue() {
		if string(provider.ID) != m.provider {
			continue
		}
		i := slices.IndexFunc(provider.Models, func(c catwalk.Model) bool { return c.ID == m.id })
		if i < 0 {
			i = slices.IndexFunc(provider.Models, func(c catwalk.Model) bool {
				date, ok := strings.CutPrefix(c.ID, m.id+"-")
				_, err := time.Parse("20060102", date)
				return ok && err == nil
			})
		}
		if i >= 0 {
			return provider.Models[i], true
		}
	}
	return catwalk.Model{}, false
}

// Price returns the model's rates, from the settings or else from catwalk's table.
func (m *Model) Price() workspace.Price {
	for _, name := range []string{m.id, "*"} {
		if price, ok := m.settings.Prices[name]; ok {
			return price
		}
	}
	c, ok := m.listed()
	if !ok || c.CostPer1MIn <= 0 || c.CostPer1MOut <= 0 { // the table has 0 both for free and for unknown
		return workspace.Price{}
	}
	price := workspace.Price{Input: &c.CostPer1MIn, Output: &c.CostPer1MOut}
	// The table's two cache columns mean different things from row to row, so the size tells: reading
	// from a cache costs less than plain input, and writing to one costs more.
	for _, rate := range []float64{c.CostPer1MOutCached, c.CostPer1MInCached} {
		if rate > 0 && rate < c.CostPer1MIn && price.CacheRead == nil {
			price.CacheRead = &rate
		}
	}
	if c.CostPer1MInCached >= c.CostPer1MIn {
		price.CacheWrite = &c.CostPer1MInCached
	}
	return price
}

func rates(p workspace.Price) []*float64 {
	return []*float64{p.Input, p.Output, p.CacheRead, p.CacheWrite}
}

// Cost prices a usage in US dollars. It is nil if a price or a count is unknown.
func (m *Model) Cost(u Usage) *float64 {
	if u.Uncounted {
		return nil
	}
	price := m.Price()
	if price.Input == nil || price.Output == nil {
		return nil
	}
	counts, cost := []int{u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens}, 0.0
	for i, rate := range rates(price) {
		switch {
		case rate != nil:
			cost += float64(counts[i]) * *rate
		case counts[i] > 0 && *price.Input > 0: // where input is free, so is cached input
			return nil
		}
	}
	return new(cost / 1e6)
}
