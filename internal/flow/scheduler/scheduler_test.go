package scheduler

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
)

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// A trial drives a machine with a clock and tasks of its own. A task's output is its filled-in config's
// prompt, arguments or code.
type trial struct {
	*Machine
	t       failer
	now     time.Time
	journal []Entry
	done    []string        // the tasks that were performed
	fails   map[string]int  // how often each task is yet to fail
	cost    float64         // of each prompt
	choose  func(n int) int // which of the tasks under way ends next
}

func begin(t failer, cells string, start Start, past *Past) *trial {
	t.Helper()
	graph, err := flow.Parse("", []byte("name: f\nvariables: {a: 1, b: 1}\ncells:\n"+cells), 0)
	if err == nil {
		start.Variables, err = graph.Bind(start.Variables)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, cells)
	}
	start.LoopTurns, start.OutputMiB = 1000, 1
	return &trial{Machine: New(graph, start, past), t: t, now: time.Unix(0, 0).UTC(), choose: func(int) int { return 0 }}
}

func (r *trial) add(e Entry) *trial {
	r.t.Helper()
	e.Time = r.now
	if r.journal = append(r.journal, e); r.Apply(e) != nil {
		r.t.Fatalf("%+v is refused", e)
	}
	return r
}

func (r *trial) advance() *trial {
	for e := r.Next(context.Background(), r.now); e != nil; e = r.Next(context.Background(), r.now) {
		r.add(*e)
	}
	return r
}

func (r *trial) run() *trial {
	for r.advance(); r.Status() == Running; r.advance() {
		attempts := r.Attempts()
		if len(attempts) == 0 {
			if r.now = r.Wake(); r.now.IsZero() {
				r.t.Fatalf("it is running, with nothing to do")
			}
			continue
		}
		task, _ := r.Task(attempts[r.choose(len(attempts))])
		var config struct{ Prompt, Arguments, Code json.RawMessage }
		_ = json.Unmarshal(task.Config, &config)
		e := Entry{
			Kind: Done, Path: task.Path, Attempt: task.Attempt, Output: slices.Concat(config.Prompt, config.Arguments,
				config.Code), Unread: string(config.Code) == `"blind"`,
		}
		if task.Type != flow.ToolCall {
			e.Evidence = flow.InputsOnly
		}
		if task.Type == flow.Prompt {
			e.Usage = flow.Usage{Tokens: 10, Cost: r.cost}
		}
		if r.done = append(r.done, task.Path); r.fails[task.Path] > 0 {
			r.fails[task.Path]--
			e.Kind, e.Output, e.Error = Failed, nil, fault.New(fault.IO, "no")
		}
		r.add(e)
	}
	return r
}

func (r *trial) answer(path string, action Action, value string) *trial {
	r.t.Helper()
	e, err := r.Answer(Entry{Path: path, Action: action, By: "someone", Output: json.RawMessage(value)})
	if err != nil {
		r.t.Fatalf("%v", err)
	}
	return r.add(e).run()
}

func (r *trial) output(path string) string {
	t, _ := r.Trace(path)
	return string(t.Output)
}

func same[T any](t failer, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s", diff)
	}
}

func ask(id, prompt, more string) string {
	return fmt.Sprintf("  - {id: %s, type: prompt, config: {prompt: '%s'}, depends_on: [%s]}\n", id, prompt, more)
}

func TestControlFlowNests(t *testing.T) {
	r := begin(t, `
  - {id: base, type: transform, config: {expr: "10"}}
  - id: outer
    type: loop
    depends_on: [base]
    config:
      over: "[[1, 2], [], [3]]"
      cells:
        - id: both
          type: parallel_block
          config:
            cells:
              - {id: size, type: transform, config: {expr: ".item | length"}}
              - id: inner
                type: loop
                config:
                  over: .item
                  cells:
                    - {id: odd, type: condition, config: {expr: ".item % 2 == 1", then: [{id: add, type: transform, config: {expr: ".item + .cells.base"}}]}}
  - {id: twice, type: loop, config: {until: ".cells.next > 5", cells: [{id: next, type: transform, config: {expr: "(.item // 1) * 2"}}]}}
  - {id: early, type: loop, config: {over: "[1, 2, 3]", until: ".item == 2", cells: [{id: it, type: note, config: {value: "{{ .item }}"}}]}}
  - {id: none, type: loop, config: {over: "[]", until: "true", cells: []}}
  - {id: all, type: result, depends_on: [outer, twice, early, none]}`, Start{}, nil).run()
	same(t, r.output("all"), `{"early":[1,2],"none":[],"outer":[{"inner":[11,null],"size":2},{"inner":[],"size":0},{"inner":[13],"size":1}],"twice":[2,4,8]}`)
	same(t, r.output("add.2.0"), "13")
}

func TestHowManyRunAtOnce(t *testing.T) {
	three := ask("x", "1", "") + ask("y", "2", "") + ask("z", "3", "")
	inner := "cells: [{id: x, type: prompt, config: {prompt: p}}, {id: y, type: prompt, config: {prompt: p}}]"
	for _, c := range []struct {
		cells, mode string
		want        int
	}{
		{three, flow.Sequential, 1},
		{three, flow.Parallel, 3},
		{three + "spec: {max_parallel: 2}", flow.Parallel, 2},
		{"  - {id: p, type: parallel_block, config: {" + inner + "}}", flow.Sequential, 2},
		{"  - {id: p, type: parallel_block, config: {max_parallel: 1, " + inner + "}}", flow.Parallel, 1},
		{"  - {id: l, type: loop, config: {over: '[range(9)]', max_parallel: 3, " + inner + "}}", flow.Sequential, 3},
		{"  - {id: g, type: checkpoint}\n" + three, flow.Sequential, 0},
		{"  - {id: g, type: checkpoint}\n" + three, flow.Parallel, 3},
	} {
		same(t, len(begin(t, c.cells, Start{Mode: c.mode}, nil).advance().Attempts()), c.want)
	}
}

func TestRetriesBackOffAndResumeGoesOn(t *testing.T) {
	r := begin(t, ask("x", "1", "")+"  - {id: y, type: prompt, config: {prompt: p, retries: 2, retry_delay: 3}}\n"+ask("z", "3", "y"), Start{}, nil)
	r.fails = map[string]int{"y": 4}
	report := r.run().Report()
	same(t, []any{report.Status, report.Reason, r.now.Unix(), report.TotalTokens, report.Cells[2].Status},
		[]any{RunFailed, CellFailed, int64(3 + 6), 40, Skipped})
	same(t, r.add(Entry{Kind: Resumed}).run().Status(), Completed)
	same(t, r.done, []string{"x", "y", "y", "y", "y", "y", "z"})
}

func TestALostAttemptIsNoFailureUntilItKeepsHappening(t *testing.T) {
	r := begin(t, ask("x", "1", ""), Start{}, nil)
	for n := 1; n <= mostLosses; n++ {
		same(t, r.advance().Attempts(), []Attempt{{"x", n}})
		r.add(Entry{Kind: Failed, Path: "x", Attempt: n, Lost: true, Error: fault.New(fault.Died, "gone")})
		late := Entry{Kind: Done, Path: "x", Attempt: n, Usage: flow.Usage{Tokens: 1}}
		r.add(late).add(late) // its cost counts, once
	}
	same(t, []any{r.advance().Status(), r.Usage().Tokens}, []any{RunFailed, mostLosses})
}

func TestBudgetStopsTheRun(t *testing.T) {
	cells := ask("x", "1", "") + ask("y", "2", "") + ask("z", "3", "")
	for limit, want := range map[float64]int{0: 0, 1: 1, 1.5: 2, 2.5: 3} {
		r := begin(t, cells, Start{Budget: flow.Budget{USD: &limit}}, nil)
		r.cost = 1
		same(t, []any{r.run().Report().Reason, len(r.done)}, []any{OverBudget, want})
		same(t, []any{r.add(Entry{Kind: Resumed, Budget: &flow.Budget{USD: new(3.0)}}).run().Status(), len(r.done)}, []any{Completed, 3})
	}
	r := begin(t, cells, Start{Budget: flow.Budget{USD: new(9.0)}}, nil).advance()
	r.add(Entry{Kind: Done, Path: "x", Attempt: 1, Usage: flow.Usage{Unpriced: true}})
	same(t, r.run().Report().Reason, OverBudget)
}

func TestLoopsAreBounded(t *testing.T) {
	for config, want := range map[string]string{
		"until: 'false'": "limit of 1000 turns", "until: 'false', max_turns: 3": "max_turns of 3", "over: '[range(1001)]'": "limit of 1000",
		"over: '3'": "not a list", "over: '1, 2'": "several values",
	} {
		r := begin(t, "  - {id: l, type: loop, config: {cells: [], "+config+"}}", Start{}, nil).run()
		if failure := r.Report().Failure; failure == nil || !strings.Contains(failure.Message, want) {
			t.Errorf("%s gave %v", config, failure)
		}
	}
}

const withApproval = `
  - {id: list, type: transform, config: {expr: "[.vars.a]"}}
  - {id: aside, type: transform, config: {expr: ".vars.b"}}
  - {id: ok, type: checkpoint, depends_on: [list]}
  - {id: use, type: transform, depends_on: [ok], config: {expr: "[.cells.list, .cells.ok]"}}
  - {id: beside, type: transform, depends_on: [list], config: {expr: ".cells.list"}}
`

func TestGates(t *testing.T) {
	r := begin(t, withApproval, Start{}, nil).run()
	same(t, r.Status(), Paused)
	for code, e := range map[fault.Code]Entry{fault.NotFound: {Path: "list"}, fault.Conflict: {Path: "ok", Hash: "of something else"}} {
		_, err := r.Answer(e)
		same(t, fault.From(err).Code, code)
	}
	same(t, r.answer("ok", Reject, "").Report().Reason, Rejected)
	r.add(Entry{Kind: Resumed}).run().answer("ok", Edit, "[7]")
	same(t, []string{r.output("use"), r.output("beside"), r.output("list")}, []string{"[[7],[7]]", "[1]", "[1]"})
	_, err := r.Answer(Entry{Path: "ok", Action: Approve})
	same(t, fault.From(err).Code, fault.Conflict)
}

func TestAReplayAsksAgainOnlyIfWhatIsGuardedChanged(t *testing.T) {
	past := func() *Past { return begin(t, withApproval, Start{}, nil).run().answer("ok", Approve, "").Past() }
	for _, c := range []struct {
		cells string
		vars  map[string]any
		want  Status
	}{
		{withApproval, nil, Completed},
		{withApproval, map[string]any{"b": 2}, Completed},
		{withApproval, map[string]any{"a": 2}, Paused},
		{strings.Replace(withApproval, ".cells.ok]", ".vars.b]", 1), nil, Paused},
	} {
		same(t, begin(t, c.cells, Start{Variables: c.vars}, past()).run().Status(), c.want)
	}
	fed := strings.Replace(withApproval, "depends_on: [ok]", "depends_on: [ok, aside]", 1)
	first := begin(t, fed, Start{}, nil).run().answer("ok", Approve, "")
	same(t, begin(t, fed, Start{Variables: map[string]any{"b": 2}}, first.Past()).run().Status(), Paused)
}

func TestWhatAReplayRunsAgain(t *testing.T) {
	cells := ask("fixed", "1", "") + ask("varied", "{{ .vars.a }}", "") + ask("after", "2", "varied") + `
  - {id: blind, type: script, config: {code: blind}}
  - {id: reader, type: script, config: {code: reads}}
  - {id: edit, type: tool_call, config: {tool: edit, arguments: {n: "{{ .vars.b }}"}}}
  - {id: verify, type: tool_call, depends_on: [edit], config: {tool: verify, arguments: {}}}
  - {id: l, type: loop, config: {over: "[range(.vars.a) | 0] + [1]", cells: [{id: sample, type: prompt, config: {prompt: "{{ .item }}"}}]}}`
	first := begin(t, cells, Start{}, nil).run()
	for want, start := range map[string]Start{
		"edit verify": {}, "varied reader edit verify sample.1": {Variables: map[string]any{"a": 2}}, "reader edit verify": {Variables: map[string]any{"b": 2}},
		"fixed edit verify sample.0 sample.1": {Rerun: []string{"fixed", "l"}},
	} {
		r := begin(t, cells, start, first.Past()).run()
		same(t, strings.Join(r.done, " "), want)
		if want == "edit verify" {
			same(t, r.Usage(), flow.Usage{})
			same(t, begin(t, cells, start, r.Past()).run().done, []string{"edit", "verify"})
		}
	}
}

func randomCells(t *rapid.T, depth int, seen []string, inLoop bool, count *int) string {
	var cells, ids []string
	for range rapid.IntRange(1, 3).Draw(t, "cells") {
		*count++
		id, needs := fmt.Sprint("c", *count), slices.DeleteFunc(slices.Clone(ids), func(string) bool { return rapid.Bool().Draw(t, "apart") })
		visible := slices.Concat(seen, needs)
		reads := []string{".vars.a", ".vars.b", "0"}
		for _, other := range visible {
			reads = append(reads, ".cells."+other)
		}
		if inLoop {
			reads = append(reads, ".item")
		}
		read := rapid.SampledFrom(reads).Draw(t, "read")
		inner := func(loop bool) string { return randomCells(t, depth-1, visible, inLoop || loop, count) }
		var body string
		switch rapid.IntRange(0, 2+4*min(depth, 1)).Draw(t, "type") {
		case 0:
			body = "prompt, config: {retries: 1, prompt: '" + id + " {{ " + read + " }}'}"
		case 1:
			body = "transform, config: {expr: '[" + read + "]'}"
		case 2:
			body = "checkpoint"
		case 3:
			body = "parallel_block, config: {cells: " + inner(false) + "}"
		case 4:
			body = "loop, config: {max_parallel: 2, over: '[range(.vars.a), " + read + "]', cells: " + inner(true) + "}"
		case 5:
			body = "loop, config: {over: '[1, 2]', until: '.item == .vars.b', cells: " + inner(true) + "}"
		case 6:
			body = "condition, config: {expr: '" + read + " == 1', then: " + inner(false) + ", else: " + inner(false) + "}"
		}
		cells, ids = append(cells, fmt.Sprintf("{id: %s, depends_on: [%s], type: %s}", id, strings.Join(needs, ", "), body)), append(ids, id)
	}
	return " [" + strings.Join(cells, ", ") + "]"
}

func (r *trial) outputs() map[string]string {
	for r.run(); r.Status() == Paused; {
		r.answer(r.Gates()[r.choose(len(r.Gates()))].Cell, Approve, "")
	}
	same(r.t, r.Status(), Completed)
	outputs := map[string]string{}
	for _, t := range r.Report().Cells {
		outputs[t.ID] = string(t.Output)
	}
	return outputs
}

// Neither the mode, nor the order in which tasks end, nor a takeover at any entry, nor reuse changes a result.
func TestEveryWayGivesTheSameResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cells := randomCells(t, 2, nil, false, new(0))
		start := Start{Variables: map[string]any{"a": rapid.IntRange(0, 2).Draw(t, "a"), "b": rapid.IntRange(1, 2).Draw(t, "b")}}
		want := begin(t, cells, start, nil).outputs()

		other := begin(t, cells, Start{}, nil)
		other.outputs()
		start.Mode = flow.Parallel
		replay := begin(t, cells, start, other.Past())
		replay.choose, replay.fails = func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "next") }, map[string]int{"c1": 1, "c2.0": 1}
		same(t, replay.outputs(), want)

		heir, finished := begin(t, cells, start, other.Past()), map[string]bool{}
		for _, e := range replay.journal[:rapid.IntRange(0, len(replay.journal)).Draw(t, "entries")] {
			var stored Entry
			_ = json.Unmarshal(flow.Encode(e), &stored)
			heir.add(stored)
			finished[e.Path] = e.Kind == Done
		}
		same(t, heir.outputs(), want)
		same(t, slices.ContainsFunc(heir.done, func(path string) bool { return finished[path] }), false)
	})
}

func TestAReplayReusesNoTaskThatLeftNoEvidence(t *testing.T) {
	cells := ask("persona", "1", "") + `
  - {id: named, type: prompt, config: {prompt: "2", model: "lab:m"}}
  - {id: script, type: script, config: {code: blind, read: [data.csv]}}`
	stored := begin(t, cells, Start{}, nil)
	for _, e := range begin(t, cells, Start{}, nil).run().journal {
		e.Evidence = ""
		stored.add(e)
	}
	same(t, begin(t, cells, Start{}, stored.Past()).run().done, []string{"persona", "script"})
}
