package model

import (
	_ "embed" // for the table
	"strconv"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// table has a heading that starts with its date, and then a line for each model. release/prices.py makes it.
//
//go:embed prices.tsv
var table string

// A listing is what the table has on a model.
type listing struct {
	workspace.Price
	maxTokens int
}

// listed finds the model in the table, where a name without a date means the one with it.
func (m *Model) listed() listing {
	for _, after := range []string{"\t", "-"} {
		for _, rest := range strings.Split(table, "\n"+m.provider+"\t"+m.id+after)[1:] {
			line, _, _ := strings.Cut(rest, "\n")
			columns := append(strings.Split(line, "\t"), make([]string, 5)...)
			if _, err := time.Parse("20060102", columns[0]); after == "-" && err != nil {
				continue
			} else if after == "-" {
				columns = columns[1:]
			}
			maxTokens, _ := strconv.Atoi(columns[4])
			price := workspace.Price{Input: rateIn(columns[0]), Output: rateIn(columns[1]), CacheRead: rateIn(columns[2]), CacheWrite: rateIn(columns[3])}
			return listing{price, maxTokens}
		}
	}
	return listing{}
}

func rateIn(column string) *float64 {
	if rate, err := strconv.ParseFloat(column, 64); err == nil {
		return &rate
	}
	return nil
}

// Price returns the model's rates, from the settings or else from the table.
func (m *Model) Price() workspace.Price {
	if price, set := m.ownPrice(); set {
		return price
	}
	return m.listed().Price
}

func (m *Model) ownPrice() (workspace.Price, bool) {
	if price, set := m.settings.Prices[m.id]; set {
		return price, true
	}
	price, set := m.settings.Prices["*"]
	return price, set
}

// PricesOf returns the date of the list prices that the model's cost goes by, or "" if it goes by none.
func (m *Model) PricesOf() string {
	if _, set := m.ownPrice(); set || m.listed().Input == nil {
		return ""
	}
	date, _, _ := strings.Cut(table, "\t")
	return date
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
