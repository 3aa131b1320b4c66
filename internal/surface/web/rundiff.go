package web

import (
	"fmt"
	"html/template"
	"math"
	"net/http"
	"net/url"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/diff/htmldiff"
	"github.com/nbkeel/nbkeel/internal/flow/rundiff"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// comparePicked takes the two runs that are ticked in a list, where the newer comes first.
func (v *visit) comparePicked() error {
	runs := v.r.URL.Query()["run"]
	if len(runs) != 2 {
		return fault.New(fault.Usage, "a comparison takes two runs, and %d were ticked", len(runs)).Next("go back, and tick two")
	}
	http.Redirect(v.w, v.r, "/runs/"+url.PathEscape(runs[0])+"/diff?with="+url.QueryEscape(runs[1]), http.StatusSeeOther)
	return nil
}

// A comparedCell is a cell in two runs.
type comparedCell struct {
	rundiff.Cell
	Amounts []amountChange
}

// Notable reports whether there is more to show than its row in the table.
func (c comparedCell) Notable() bool {
	return len(c.Output)+len(c.Inputs) > 0 || c.A != nil && c.B != nil && c.A.Status != c.B.Status
}

// Sides are its traces, with nil for a run that lacks it.
func (c comparedCell) Sides() (sides [2]*tracedCell) {
	for i, t := range []*scheduler.Trace{c.A, c.B} {
		if t != nil {
			sides[i] = &tracedCell{Trace: *t}
		}
	}
	return sides
}

// An amountChange is a time, a count of tokens or a cost in two runs. By is "" if they read the same.
type amountChange struct{ Name, A, B, By string }

func amountChanges(a, b rundiff.Amounts, unknownA, unknownB bool) []amountChange {
	change := func(name, format string, a, b float64) amountChange {
		c := amountChange{Name: name, A: fmt.Sprintf(format, a), B: fmt.Sprintf(format, b)}
		if by := fmt.Sprintf(format, math.Abs(b-a)); c.A != c.B && by != fmt.Sprintf(format, 0.0) {
			c.By = map[bool]string{true: "+", false: "−"}[b > a] + by
		}
		return c
	}
	cost := change("Cost", "$%.4f", a.Cost, b.Cost)
	if unknownA {
		cost.A, cost.By = "unknown", ""
	}
	if unknownB {
		cost.B, cost.By = "unknown", ""
	}
	return []amountChange{change("Time", "%.1f s", a.Seconds, b.Seconds), change("Tokens", "%.0f", float64(a.Tokens), float64(b.Tokens)), cost}
}

type runDiffPage struct {
	*flows.Diff
	Runs      [2]flows.Side
	Amounts   []amountChange
	List      cellPage[comparedCell]
	Differing int
	Going     bool
}

// Lines shows the lines that differ.
func (runDiffPage) Lines(hunks []diff.Hunk) template.HTML { return htmldiff.Hunks(hunks) }

func (v *visit) runDiffPage() error {
	in := &flows.DiffInput{A: v.runRef().Run}
	if other := v.field("with"); other != "" {
		in.A, in.B = other, in.A
	}
	d, err := do[*flows.Diff](v, "flow diff", in)
	if err != nil {
		return err
	}
	data := runDiffPage{Diff: d, Runs: [2]flows.Side{d.A, d.B}, Amounts: amountChanges(d.A.Amounts, d.B.Amounts, d.A.CostUnknown, d.B.CostUnknown)}
	data.Going = !d.A.Status.Over() || !d.B.Status.Over()
	var cells, same []comparedCell
	for _, c := range d.Cells {
		if c.Differs() {
			data.Differing++
		}
		if c.Differs() || len(d.Cells) <= cellsPerPage {
			cells = append(cells, comparedCell{Cell: c})
		} else { // so that the first page has what differs
			same = append(same, comparedCell{Cell: c})
		}
	}
	data.List = pageOfCells(v, append(cells, same...))
	for i, c := range data.List.Items {
		data.List.Items[i].Amounts = amountChanges(rundiff.AmountsOf(c.A), rundiff.AmountsOf(c.B), c.A != nil && c.A.CostUnknown, c.B != nil && c.B.CostUnknown)
	}
	return v.show(page{Template: "rundiff", Title: "Two runs of " + d.B.Name, Section: "/flows", Data: data})
}
