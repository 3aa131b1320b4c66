package run

import (
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/notebook"
)

// A refresh is an update in which the cells that used the network run even though they are fresh.

func refreshCall(to textview.Audience, path string) string {
	return to.Say("nbkeel run "+textview.Word(path)+" --refresh", "cells_run(refresh=true)")
}

func (r *run) cellsToFetch(graph *freshness.Graph) []*notebook.Cell {
	if !r.in.Refresh {
		return nil
	}
	return graph.Fetchers(r.cells)
}

// planRefresh plans for every answer having changed. So a restart or a question comes before anything is
// fetched, and nothing has to be fetched twice.
func (r *run) planRefresh(ctx context.Context) freshness.Plan {
	graph := r.doc.Subject().Graph()
	fetchers := r.cellsToFetch(graph)
	followers := slices.DeleteFunc(slices.Clone(r.cells), func(c *notebook.Cell) bool { return graph.Verdicts[c.Index()].Network == nil })
	plan := r.updatePlan(graph, r.doc, r.cells, len(r.in.Cells) > 0, slices.Concat(fetchers, followers)...)
	for i, step := range plan.Steps {
		switch verdict := graph.Verdicts[step.Cell.Index()]; {
		case slices.Contains(fetchers, step.Cell):
			plan.Steps[i].Why = "it used the network or a database server"
		case verdict.Caveat() != "":
			plan.Steps[i].Why = "if an answer has changed"
		}
	}
	r.askForCosts(ctx, plan)
	return plan
}

// sends finds the words by which a cell changes something on a server.
var sends = lazyregexp.Regexp(`(?i)\b(insert\s+into|update\s+\S+\s+set|delete\s+from|merge\s+into|(create|drop|alter|truncate)\s+(\w+\s+){0,3}(table|` +
	`view|index|schema))\b|` +
	`\.(post|put|patch|delete|to_sql|to_gbq|write_database|commit|executemany|send\w*|upload\w*|put_\w+)\(`)

// describeUpdate asks no consent for the fetches that a refresh is there to repeat. It does for a cell that sends, unless that was named.
func (r *run) describeUpdate(plan freshness.Plan) *Plan {
	if !r.in.Refresh {
		return r.describe(plan)
	}
	asked, in := *r, *r.in
	asked.in, in.Stale = &in, false
	asked.cells = slices.DeleteFunc(plan.Cells(), func(c *notebook.Cell) bool {
		return (!r.doc.Stamps.Of(c).UsedNetwork() || sends().MatchString(c.Source())) && (len(in.Cells) == 0 || !slices.Contains(r.cells, c))
	})
	return asked.describe(plan)
}

// knownValues lists, for each planned cell that rests on the network, the values that can be compared with its next ones.
func (r *run) knownValues(plan freshness.Plan) map[*notebook.Cell][]string {
	if !r.in.Refresh {
		return nil
	}
	known, verdicts := map[*notebook.Cell][]string{}, r.doc.Judge()
	r.session.Inspect(func(ledger *freshness.Ledger) {
		for _, c := range plan.Cells() {
			if verdicts[c.Index()].Network != nil {
				known[c] = ledger.KnownValues(r.doc.Stamps.Of(c))
			}
		}
	})
	return known
}

// noteFetched follows a cell's run in a refresh, and reports whether cells below have gone stale by that.
func (r *run) noteFetched(c *notebook.Cell, ran session.Result, known map[*notebook.Cell][]string) bool {
	r.toFetch = slices.DeleteFunc(r.toFetch, func(other *notebook.Cell) bool { return other == c })
	names, restsOnNetwork := known[c]
	return restsOnNetwork && (r.session.OutdateReaders(r.doc, c, ran, names) || ran.Replan || len(ran.Files) > 0)
}
