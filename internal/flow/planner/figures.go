package planner

import (
	"fmt"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
)

// An Estimate is what a run is likely to spend, with no retry or repair.
type Estimate struct {
	Name    string         `json:"name"`
	Tokens  Range          `json:"tokens"`
	Cost    Range          `json:"cost"`    // in US dollars
	Cells   []CellEstimate `json:"cells"`   // those that spend
	Unknown []string       `json:"unknown"` // what the totals leave out
	Past    string         `json:"measured_in,omitempty"`
	Budget  flow.Budget    `json:"budget,omitzero"`
	Verdict string         `json:"verdict,omitempty"` // within, may_exceed or over; none with no budget
}

// A CellEstimate is one cell's part, over all the times that it runs.
type CellEstimate struct {
	ID       string    `json:"id"`
	Type     flow.Type `json:"type"`
	Model    string    `json:"model,omitempty"`
	Times    Range     `json:"times"`
	Tokens   Range     `json:"tokens"`
	Cost     *Range    `json:"cost"` // nil if the price is unknown
	Measured bool      `json:"measured"`
}

// A Range is the least and the most that is likely.
type Range struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

func (r Range) plus(o Range) Range  { return Range{r.Low + o.Low, r.High + o.High} }
func (r Range) times(o Range) Range { return Range{r.Low * o.Low, r.High * o.High} }

func (r Range) say(one func(float64) string) string {
	if one(r.Low) == one(r.High) {
		return one(r.Low)
	}
	return one(r.Low) + " to " + one(r.High)
}

func whole(n float64) string   { return textview.Number(int(min(n, 1e15))) }
func dollars(n float64) string { return fmt.Sprintf("$%.4f", n) }

func (e *Estimate) judge() string {
	over := func(cost, tokens float64) bool {
		return e.Budget.USD != nil && cost > *e.Budget.USD || e.Budget.Tokens != nil && tokens > float64(*e.Budget.Tokens)
	}
	switch {
	case e.Budget == flow.Budget{}:
		return ""
	case over(e.Cost.Low, e.Tokens.Low):
		return "over"
	case over(e.Cost.High, e.Tokens.High) || len(e.Unknown) > 0:
		return "may_exceed"
	}
	return "within"
}

// Render implements op.Result.
func (e *Estimate) Render(p *textview.Page) {
	if len(e.Cells)+len(e.Unknown) == 0 {
		p.Line("%s asks no model, so it costs nothing", textview.Visible(e.Name))
		return
	}
	total := textview.Join(e.Tokens.say(whole)+" tokens", e.Cost.say(dollars))
	if len(e.Unknown) > 0 && e.Cost.High == 0 {
		total = e.Tokens.say(whole) + " tokens, cost unknown"
	} else if len(e.Unknown) > 0 {
		total += ", and what is unknown"
	}
	p.Line("%s: %s", textview.Visible(e.Name), total)
	width := 0
	for _, c := range e.Cells {
		width = max(width, len(c.ID))
	}
	for _, c := range e.Cells {
		cost, times, basis := "cost unknown", "", c.Model
		if c.Cost != nil {
			cost = c.Cost.say(dollars)
		}
		if c.Times != (Range{1, 1}) {
			times = c.Times.say(whole) + " times"
		}
		if c.Measured {
			basis = "as in " + e.Past
		}
		p.Line("  %-*s  %s", width, c.ID, textview.Visible(textview.Join(c.Tokens.say(whole)+" tokens", cost, times, basis)))
	}
	for _, what := range e.Unknown {
		p.Text("unknown: " + textview.Visible(what))
	}
	if e.Verdict != "" {
		p.Line("%s its budget of %s",
			map[string]string{"within": "that is within", "may_exceed": "it may go over", "over": "that is over"}[e.Verdict], e.Budget)
	}
}
