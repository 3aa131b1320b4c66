package planner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/cells"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/op"
)

// What is assumed, in tokens, of an answer and of each value that only a run will give.
const (
	shortAnswer = 20
	longAnswer  = 2000
	longValue   = 2000
)

// A Past is an earlier run of the flow, which may have changed since.
type Past struct {
	Run   string
	Graph *flow.Graph
	Cells []scheduler.Trace
	Vars  map[string]any
}

type estimator struct {
	Estimate
	caller op.Caller
	graph  *flow.Graph
	scope  flow.Scope // with the outputs that take no task to work out
	past   Past
	traces map[string][]scheduler.Trace // of the cells that completed in it, by id

	changed []string // the variables that it had otherwise
	varying map[*flow.Node]bool
}

// EstimateRun estimates a run of a flow with these variables. It asks no model.
func EstimateRun(ctx context.Context, caller op.Caller, graph *flow.Graph, vars map[string]any, past Past) *Estimate {
	e := &estimator{caller: caller, graph: graph, scope: flow.Scope{Vars: vars, Cells: map[string]any{}}, past: past, traces: map[string][]scheduler.Trace{}}
	e.Estimate = Estimate{Name: graph.Name, Budget: graph.Budget, Cells: []CellEstimate{}, Unknown: []string{}}
	e.changed, e.varying = changedVariables(vars, past.Vars), map[*flow.Node]bool{}
	for _, t := range past.Cells {
		if t.Status == scheduler.Completed {
			e.traces[t.Cell] = append(e.traces[t.Cell], t)
		}
	}
	e.block(ctx, graph.Top, Range{1, 1})
	e.Verdict = e.judge()
	return &e.Estimate
}

func (e *estimator) block(ctx context.Context, b *flow.Block, times Range) {
	for _, n := range b.Nodes {
		switch {
		case times.High == 0:
		case n.Type == flow.Loop && spends(n):
			e.block(ctx, n.Block("cells"), times.times(e.turns(ctx, n)))
		case n.Type == flow.Condition:
			then, otherwise := Range{0, 1}, Range{0, 1}
			if value, ok := e.eval(ctx, n, "expr"); ok && (value == nil || value == false) {
				then, otherwise = Range{}, Range{1, 1}
			} else if ok {
				then, otherwise = Range{1, 1}, Range{}
			}
			e.block(ctx, n.Block("then"), times.times(then))
			e.block(ctx, n.Block("else"), times.times(otherwise))
		case n.Type == flow.ParallelBlock:
			e.block(ctx, n.Block("cells"), times)
		case n.Type.IsTask():
			e.task(ctx, n, times)
		default:
			e.workOut(ctx, n)
		}
	}
}

// spends reports whether a cell, or one inside it, may ask a model.
func spends(n *flow.Node) bool {
	return n.Type.Asks() || n.Type == flow.ToolCall ||
		slices.ContainsFunc(n.Blocks, func(b *flow.Block) bool { return slices.ContainsFunc(b.Nodes, spends) })
}

// missing counts what is read and not known yet.
func (e *estimator) missing(reads flow.Reads) (n int) {
	for _, id := range reads.Cells {
		if _, known := e.scope.Cells[id]; !known {
			n++
		}
	}
	if reads.Item || reads.All {
		n++
	}
	return n
}

func (e *estimator) eval(ctx context.Context, n *flow.Node, key string) (any, bool) {
	if !n.Has(key) || e.missing(n.ReadsOf(key)) > 0 {
		return nil, false
	}
	value, err := n.Eval(ctx, key, e.scope)
	return value, err == nil
}

func (e *estimator) workOut(ctx context.Context, n *flow.Node) {
	if value, ok := e.eval(ctx, n, "expr"); ok {
		e.scope.Cells[n.ID] = value
	} else if slices.Contains([]flow.Type{flow.Context, flow.Plan, flow.Note}, n.Type) && e.missing(n.Reads) == 0 {
		if config, err := n.Fill(ctx, e.scope); err == nil {
			if e.scope.Cells[n.ID] = config["value"]; config["value"] == nil {
				e.scope.Cells[n.ID] = config["text"]
			}
		}
	}
}

func (e *estimator) turns(ctx context.Context, n *flow.Node) Range {
	value, _ := e.eval(ctx, n, "over")
	if list, ok := value.([]any); ok && n.Has("until") {
		return Range{float64(min(len(list), 1)), float64(len(list))}
	} else if ok {
		return Range{float64(len(list)), float64(len(list))}
	}
	if traces := e.traces[n.ID]; len(traces) > 0 {
		if e.Past = e.past.Run; n.Has("until") && e.varies(n) || n.Has("over") && e.readsChange(n.ReadsOf("over"), n.ReadsOf("over").Cells) {
			e.unknown("how many turns %s takes with these variables; those of %s are counted", n.ID, e.Past)
		}
		return span(traces, func(t scheduler.Trace) float64 {
			outputs, _ := flow.Value(t.Output).([]any)
			return float64(len(outputs))
		})
	}
	if most := flow.Settings[flow.LoopConfig](n).MaxTurns; most > 0 {
		return Range{1, float64(most)}
	}
	e.unknown("how many turns %s takes; one is counted, and max_turns would bound them", n.ID)
	return Range{1, 1}
}

func span(traces []scheduler.Trace, figure func(scheduler.Trace) float64) Range {
	r := Range{figure(traces[0]), figure(traces[0])}
	for _, t := range traces {
		r = Range{min(r.Low, figure(t)), max(r.High, figure(t))}
	}
	return r
}

func (e *estimator) unknown(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.Unknown, text) {
		e.Unknown = append(e.Unknown, text)
	}
}

func (e *estimator) task(ctx context.Context, n *flow.Node, times Range) {
	cell, measured := e.measured(n)
	switch tool, _ := n.Config["tool"].(string); {
	case n.Type.Asks() && !measured:
		cell = e.guessed(ctx, n)
	case !measured && slices.Contains([]string{"flow run", "flow replay", "flow resume", "flow plan", "flow revise", "notebook execute", "notebook plan"},
		strings.ReplaceAll(tool, "_", " ")):
		e.unknown("what %s spends in %s", n.ID, tool)
		return
	case !n.Type.Asks() && cell.Tokens.High == 0:
		return
	}
	cell.ID, cell.Type, cell.Times, cell.Tokens = n.ID, n.Type, times, cell.Tokens.times(times)
	if e.Tokens = e.Tokens.plus(cell.Tokens); cell.Cost != nil {
		*cell.Cost = cell.Cost.times(times)
		e.Cost = e.Cost.plus(*cell.Cost)
	}
	e.Cells = append(e.Cells, cell)
}

// measured gives what one go at a cell took in the past run, if the cell and what it is asked are still the same.
func (e *estimator) measured(n *flow.Node) (cell CellEstimate, ok bool) {
	traces := slices.DeleteFunc(slices.Clone(e.traces[n.ID]), func(t scheduler.Trace) bool { return t.Reused })
	if len(traces) == 0 || e.past.Graph.Spec.Model != e.graph.Spec.Model || !bytes.Equal(flow.Encode(e.past.Graph.Node(n.ID).Config), flow.Encode(n.Config)) {
		return cell, false
	}
	if n.Type.Asks() && e.varies(n) {
		return cell, false
	}
	cell = CellEstimate{Measured: true, Tokens: span(traces, func(t scheduler.Trace) float64 { return float64(t.Tokens) })}
	if e.Past = e.past.Run; slices.ContainsFunc(traces, func(t scheduler.Trace) bool { return t.CostUnknown }) {
		e.unknown("the cost of %s, which was unknown in %s too", n.ID, e.Past)
	} else {
		cell.Cost = new(span(traces, func(t scheduler.Trace) float64 { return t.Cost }))
	}
	return cell, true
}

func (e *estimator) guessed(ctx context.Context, n *flow.Node) (cell CellEstimate) {
	in := e.promptSize(ctx, n)
	most := float64(cmp.Or(flow.Settings[flow.PromptConfig](n).MaxTokens, longAnswer))
	out := Range{min(shortAnswer, most), most}
	if cell.Tokens = in.plus(out); n.Type == flow.AgentDelegate {
		e.unknown("how much the persona of %s will do; one answer is counted", n.ID)
	}
	client, err := cells.ClientOf(e.caller, e.graph, e.withClient(ctx, n))
	switch {
	case err != nil:
		e.unknown("the price for %s: %v", n.ID, err)
	case client == nil:
		e.unknown("the price for %s, as the run chooses whom it asks", n.ID)
	case client.Model == nil:
		e.unknown("the price of %s, which is a program of its own", client.Name)
	default:
		low := client.Model.Cost(model.Usage{InputTokens: int(in.Low), OutputTokens: int(out.Low)})
		high := client.Model.Cost(model.Usage{InputTokens: int(in.High), OutputTokens: int(out.High)})
		if cell.Model = client.Model.Name(); low != nil && high != nil {
			cell.Cost = &Range{*low, *high}
		} else {
			e.unknown("the price of %s; give it in the provider's prices", cell.Model)
		}
	}
	return cell
}

// withClient returns the cell with whom it asks filled in, where that is known by now, as from a variable.
func (e *estimator) withClient(ctx context.Context, n *flow.Node) *flow.Node {
	named := *n
	named.Config = maps.Clone(n.Config)
	maps.DeleteFunc(named.Config, func(key string, _ any) bool { return key != "model" && key != "agent_id" })
	filled, err := named.Fill(ctx, e.scope)
	if err != nil || filled["model"] == "null" || filled["agent_id"] == "null" {
		return n
	}
	named.Config = filled
	return &named
}

func (e *estimator) promptSize(ctx context.Context, n *flow.Node) Range {
	config, missing := n.Config, e.missing(n.Reads)
	var parts []any
	if missing > 0 { // it can't be filled in, but some of what goes into it is known
		for _, name := range n.Reads.Vars {
			parts = append(parts, e.scope.Vars[name])
		}
		for _, id := range n.Reads.Cells {
			parts = append(parts, e.scope.Cells[id])
		}
	} else if filled, err := n.Fill(ctx, e.scope); err == nil {
		config = filled
	}
	for _, key := range []string{"prompt", "task", "system", "context", "schema"} {
		parts = append(parts, config[key])
	}
	for _, need := range n.Needs {
		if value, known := e.scope.Cells[need.ID]; need.Type == flow.Context && config["context"] == nil {
			if parts = append(parts, value); !known {
				missing++
			}
		}
	}
	size := 0
	for _, part := range parts {
		if part != nil {
			size += textview.Tokens(flow.Text(part))
		}
	}
	return Range{float64(size), float64(size + missing*longValue)}
}
