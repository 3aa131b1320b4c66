package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"html/template"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

// A tracedCell is a cell of a run, at one turn of each loop round it.
type tracedCell struct {
	scheduler.Trace
	URL string
}

// Shown is its output.
func (c tracedCell) Shown() template.HTML { return outputOf(c.Type, c.Output) }

// A pickedCell is the one whose trace is shown.
type pickedCell struct {
	tracedCell
	Settings, Read []setting
	Turns          int
}

type runPage struct {
	*flows.Run
	Of                            *flows.Notebook
	Facts                         string
	GateCards                     []gateCard
	Results                       []tracedCell
	Drawings                      []drawnBlock
	List                          *cellPage[tracedCell] // of a flow too large to draw, or of the cells asked for
	Only                          string
	Counts                        map[scheduler.Status]int
	Picked                        *pickedCell
	Fields                        []variableField
	Replays                       []replayForm
	Now                           *laterFlow
	MayCancel, MayResume, MayMark bool
	MayEdit                       bool
}

func (v *visit) runPage() error {
	if same, err := v.runUnchanged(); same || err != nil {
		return err
	}
	run, of, graph, err := v.runWithFlow()
	if err != nil {
		return err
	}
	data := runPage{
		Run: run, Of: of, GateCards: v.gateCards(run), Fields: variableFields("", run.Variables), Only: v.field("only"), Counts: map[scheduler.Status]int{},
		Facts: textview.Join(run.Mode,
			scheduler.Trace{Seconds: run.Seconds(), Tokens: run.TotalTokens, Cost: run.TotalCost, CostUnknown: run.CostUnknown}.Facts()+
				model.AtPricesOf(run.PricesOf)),
		MayCancel: !run.Status.Over() && v.may("flow cancel"), MayResume: run.Status == scheduler.RunFailed && v.may("flow resume"),
		MayMark: run.Status == scheduler.Completed && of.Baseline != run.ID && of.Status != "deleted" && v.may("flow baseline"),
	}
	data.Now, data.MayEdit = v.laterFlow(run, of), of.Status != "deleted" && v.may("flow rewrite")
	if v.may("flow replay") {
		data.Replays = replayForms(run, graph, data.Now)
	}
	turns := map[string][]scheduler.Trace{}
	for _, t := range run.Cells {
		turns[t.Cell] = append(turns[t.Cell], t)
		data.Counts[t.Status]++
		if t.Type == flow.Result && t.Status == scheduler.Completed && len(data.Results) < 10 {
			data.Results = append(data.Results, v.traced(t))
		}
	}
	if data.Picked, err = v.pickedCell(run, graph, turns); err != nil {
		return err
	}
	data.Drawings = flowDrawings(graph, func(n *flow.Node) caption {
		c := v.captionOf(turns[n.ID])
		c.Picked = data.Picked != nil && data.Picked.Cell == n.ID
		return c
	})
	if data.Drawings == nil || data.Only != "" {
		data.List = v.listOfCells(run.Cells, data.Only)
	}
	return v.show(page{Template: "run", Title: fmt.Sprintf("%s, %s", run.Name, run.State()), Section: "/flows", Wide: true, Data: data})
}

// runUnchanged answers a page that asks again without reading the run's journal, which may be long.
func (v *visit) runUnchanged() (bool, error) {
	head, err := do[*flows.Events](v, "flow events", &flows.EventsInput{RunRef: v.runRef(), After: 1 << 30})
	if err != nil {
		return false, err
	}
	list, err := do[*flows.List](v, "flow list", &flows.ListInput{Limit: mostFlows})
	if err != nil {
		return false, err
	}
	list.Notebooks = slices.DeleteFunc(list.Notebooks, func(f store.Flow) bool { return f.ID != head.Flow })
	state := []any{head.Seq, list.Notebooks, v.Role, v.CanExecute, time.Now().Unix() / 60}
	for _, f := range list.Notebooks {
		if info, err := os.Stat(v.pathOf(f)); f.File != "" && err == nil {
			state = append(state, info.ModTime(), info.Size())
		}
	}
	tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(flow.Encode(state)))
	if v.w.Header().Set("ETag", tag); !v.scripted() || v.r.Header.Get("If-None-Match") != tag {
		return false, nil
	}
	v.w.WriteHeader(http.StatusNotModified)
	return true, nil
}

// runWithFlow returns the run in the address, with the flow as it ran it.
func (v *visit) runWithFlow() (run *flows.Run, of *flows.Notebook, graph *flow.Graph, err error) {
	if run, err = do[*flows.Run](v, "flow status", new(v.runRef())); err == nil {
		of, err = do[*flows.Notebook](v, "flow get", &flows.Ref{Flow: run.ID})
	}
	if err == nil {
		graph, err = graphOf(of)
	}
	return run, of, graph, err
}

func (v *visit) traced(t scheduler.Trace) tracedCell {
	return tracedCell{t, v.here("cell", t.ID) + "#trace"}
}

// listOfCells keeps those with this id or status, or all for "".
func (v *visit) listOfCells(all []scheduler.Trace, only string) *cellPage[tracedCell] {
	var cells []tracedCell
	for _, t := range all {
		if only == "" || only == t.Cell || only == "is."+string(t.Status) {
			cells = append(cells, tracedCell{Trace: t})
		}
	}
	list := pageOfCells(v, cells)
	for i, c := range list.Items {
		list.Items[i] = v.traced(c.Trace)
	}
	return &list
}

// captionOf sums up a cell's turns, and links to the one that most needs a look.
func (v *visit) captionOf(turns []scheduler.Trace) caption {
	if len(turns) == 0 {
		return caption{URL: "#graph", Status: string(scheduler.Pending)}
	}
	urgency := []scheduler.Status{
		scheduler.RunFailed, scheduler.Waiting, scheduler.Retrying, scheduler.Running, scheduler.Pending, scheduler.Completed, scheduler.Skipped,
	}
	first := slices.MinFunc(turns, func(a, b scheduler.Trace) int {
		return cmp.Compare(slices.Index(urgency, a.Status), slices.Index(urgency, b.Status))
	})
	sum, done := scheduler.Trace{Reused: true}, 0
	for _, t := range turns {
		sum.Seconds, sum.Cost, sum.Tokens = sum.Seconds+t.Seconds, sum.Cost+t.Cost, sum.Tokens+t.Tokens
		sum.CostUnknown, sum.Reused = sum.CostUnknown || t.CostUnknown, sum.Reused && t.Reused
		if t.Status == scheduler.Completed {
			done++
		}
	}
	var facts []string
	if first.ID != first.Cell {
		facts = append(facts, fmt.Sprintf("%d/%d turns", done, len(turns)))
	} else if first.Action != "" && first.Action != scheduler.Reject {
		facts = append(facts, first.Action.Past())
	}
	facts = append(facts, scheduler.Trace{Reused: sum.Reused, Seconds: sum.Seconds}.Facts())
	if sum.CostUnknown {
		facts = append(facts, textview.Count(sum.Tokens, "token"))
	} else if sum.Cost > 0 {
		facts = append(facts, fmt.Sprintf("$%.4f", sum.Cost))
	}
	return caption{URL: v.traced(first).URL, Status: first.State(), Facts: textview.Join(facts...)}
}

// pickedCell returns the cell in the query, or else the one that failed, or nil.
func (v *visit) pickedCell(run *flows.Run, graph *flow.Graph, turns map[string][]scheduler.Trace) (*pickedCell, error) {
	path := v.field("cell")
	i := slices.IndexFunc(run.Cells, func(t scheduler.Trace) bool {
		return t.ID == path || path == "" && t.Status == scheduler.RunFailed && t.Failure != nil
	})
	if i < 0 {
		return nil, nil
	}
	t := run.Cells[i]
	if whole, err := do[*flows.Trace](v, "flow trace", &flows.TraceInput{RunRef: v.runRef(), Cell: t.ID}); err == nil {
		t = whole.Trace
	} else if !fault.Is(err, fault.NotFound) { // which one that has not been reached is
		return nil, err
	}
	picked := &pickedCell{tracedCell: v.traced(t), Turns: len(turns[t.Cell])}
	if inputs, ok := flow.Value(t.Inputs).(map[string]any); ok {
		picked.Settings = settingsOf(inputs)
	} else if n := graph.Node(t.Cell); n != nil {
		picked.Settings = configOf(n)
	}
	if t.Scope != nil {
		picked.Read = readIn(t.Scope)
	}
	return picked, nil
}

// readIn names each value as an expression would. A script may have read thousands.
func readIn(scope *flow.Scope) []setting {
	read := map[string]any{}
	if scope.Item != nil {
		read[".item"] = scope.Item
	}
	for prefix, values := range map[string]map[string]any{".vars.": scope.Vars, ".cells.": scope.Cells} {
		if len(values) > 20 {
			read[prefix[:len(prefix)-1]] = values
			continue
		}
		for name, value := range values {
			read[prefix+name] = value
		}
	}
	return settingsOf(read)
}

func (v *visit) downloadOutput() error {
	t, err := do[*flows.Trace](v, "flow trace", &flows.TraceInput{RunRef: v.runRef(), Cell: v.r.PathValue("cell")})
	if err != nil {
		return err
	}
	if text, ok := flow.Value(t.Output).(string); ok {
		return v.download(t.ID+".txt", "text/plain; charset=utf-8", []byte(text))
	}
	return v.download(t.ID+".json", "application/json", flow.Encode(t.Output))
}
