package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// A Run is what an export tells of one.
type Run struct {
	ID, ReplayOf, By string
	Started          time.Time
	Variables        map[string]any
	scheduler.Report
}

// Notebook returns a flow as an .ipynb. With a run, which may be nil, each cell has what happened to it.
func Notebook(g *flow.Graph, run *Run) json.RawMessage {
	var b book
	m, variables, traces := mark{Name: g.Name}, g.Variables, map[string][]scheduler.Trace{}
	b.markdown("# "+inline(g.Name), prose(g.Description))
	if run != nil {
		b.markdown(summary(run)...)
		m.Run, variables = run.ID, run.Variables
		for _, t := range run.Cells {
			traces[t.Cell] = append(traces[t.Cell], t)
		}
	}
	b.markdown(labelled("Goal", inline(g.Spec.Goal)), labelled("Tags", inline(strings.Join(g.Tags, ", "))),
		labelled("Budget", budget(g.Budget)), variableTable(variables))
	b.markdown(diagram(g))
	if slices.ContainsFunc(g.Nodes, func(n *flow.Node) bool { return n.Type == flow.Script }) {
		b.markdown("*The code cells are the flow's scripts. In a run they have a sandbox, and their inputs on standard input; here they would have neither.*")
	}
	for _, n := range g.Nodes {
		b.section(n, traces[n.ID])
	}
	return b.encode(m)
}

func labelled(name, text string) string {
	if text == "" {
		return ""
	}
	return "**" + name + ":** " + text
}

func budget(b flow.Budget) string {
	var parts []string
	if b.USD != nil {
		parts = append(parts, fmt.Sprintf("%s%g", dollar, *b.USD))
	}
	if b.Tokens != nil {
		parts = append(parts, textview.Count(*b.Tokens, "token"))
	}
	return strings.Join(parts, ", ")
}

func variableTable(variables map[string]any) string {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		rows = append(rows, []string{inline(name), brief(variables[name])})
	}
	if rows == nil {
		return ""
	}
	return table([]string{"Variable", "Value"}, rows, len(rows))
}

func summary(run *Run) []string {
	cost := cmp.Or(scheduler.Spent(run.TotalTokens, run.TotalCost, run.CostUnknown), "nothing")
	row := []string{
		"`" + run.ID + "`", run.State(), run.Started.UTC().Format("2006-01-02 15:04 UTC"), inline(run.By), fmt.Sprintf("%.1f s",
			run.Seconds()), inline(cost),
	}
	paragraphs := []string{table([]string{"Run", "Status", "Started", "By", "Time at work", "Cost"}, [][]string{row}, 1)}
	if run.ReplayOf != "" {
		paragraphs = append(paragraphs, "It is a replay of `"+run.ReplayOf+"`.")
	}
	for _, g := range run.Gates[:min(len(run.Gates), mostRows)] {
		paragraphs = append(paragraphs, labelled("Waiting at `"+g.Cell+"`", brief(g.Message)))
	}
	if run.Failure != nil {
		paragraphs = append(paragraphs, labelled("Why it stopped", brief(run.Failure.Message)))
	}
	return paragraphs
}
