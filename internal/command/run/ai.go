package run

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/notebook"
)

// optionsFor has an %%ai cell ask anew only if it was named. Any other run, such as one that rebuilds the
// kernel, replays the answer to a prompt that has not changed.
func (r *run) optionsFor(cell *notebook.Cell) session.Options {
	o := options(r.call, r.in.Timeout, r.in.changesNotebook())
	if r.whatIf != nil { // it shows differences in place of outputs
		o.Watch = nil
	}
	named := slices.ContainsFunc(r.cells, func(c *notebook.Cell) bool { return c.ID() == cell.ID() })
	if len(r.in.Cells) == 0 || r.in.Stale || !named {
		o.Asking.Policy = aicell.IfChanged
	}
	return o
}

// Spent returns what the run's calls of models took. The cost is nil if it is unknown, or there were none.
func (r *Ran) Spent() (tokens int, cost *float64) {
	spent := r.Models.Spent()
	return spent.Tokens, spent.Cost
}
