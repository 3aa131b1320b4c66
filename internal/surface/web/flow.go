package web

import (
	"cmp"
	"html/template"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/planner"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

// A currentFlow is a flow as the command line would run it: from its file, if it has one.
type currentFlow struct {
	*flows.Notebook
	Address    string       // its ID, or the path of a file that has not been stored
	Ref        flows.Ref    // what to give an operation
	Changed    bool         // the file is not what was stored
	Unreadable *fault.Error // why the stored copy stands in for the file
}

func (v *visit) currentFlow(name string) (c currentFlow, err error) {
	if !strings.HasPrefix(name, "nb_") && !strings.EqualFold(filepath.Ext(name), ".anb") {
		return c, fault.New(fault.NotFound, "there is no flow %.200q", name).Next("choose one under Flows")
	}
	c.Ref.Flow = name
	if c.Notebook, err = do[*flows.Notebook](v, "flow get", new(c.Ref)); err != nil {
		return c, err
	}
	if c.Address = name; c.ID != name || c.File == "" {
		return c, nil
	}
	file := flows.Ref{Flow: v.pathOf(c.Stored)}
	if name, err := filepath.Rel(v.Folder, file.Flow); err == nil {
		file.Flow = name
	}
	if now, err := do[*flows.Notebook](v, "flow get", new(file)); err != nil {
		c.Unreadable = failureOf(err)
	} else if now.ID == c.ID && now.Hash != c.Hash {
		c.Notebook, c.Ref, c.Changed = now, file, true
	}
	return c, nil
}

// pathOf returns where a stored flow's file is.
func (v *visit) pathOf(f store.Flow) string {
	if path := filepath.FromSlash(f.File); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(workspace.RootOf(v.app.server.Authenticator.Root), filepath.FromSlash(f.File))
}

// shownFlow returns the flow that a form is about, unless it has changed since the form was shown.
func (v *visit) shownFlow() (currentFlow, error) {
	c, err := v.currentFlow(v.field("flow"))
	if err == nil && c.Hash != v.field("sum") {
		err = fault.New(fault.Conflict, "%s has changed since this page showed it", c.Name).Next("read it again")
	}
	return c, err
}

type configuredCell struct{ *flow.Node }

// Settings is its config, to be read.
func (c configuredCell) Settings() []setting { return configOf(c.Node) }

type flowPage struct {
	currentFlow
	Drawings []drawnBlock
	Cells    cellPage[configuredCell]
	Fields   []variableField
	Runs     []listedRun
	Estimate string
	Held     bool // by its review
	// Read is the hash of the text with which the page was opened. The page keeps it as it follows the flow, so a review is of no other.
	Read      string
	Live, URL string // where the page asks for itself with that, and where it begins anew
	Plans     []planJob
	Planner   string
	Revision  template.HTML // what the planner has just changed

	MayRun, MayEdit, MayReview, MayRevise bool
}

func (v *visit) flowPage() error {
	c, err := v.currentFlow(v.r.PathValue("flow"))
	if fault.Is(err, fault.BadFlow) && v.leavesPage() { // all that can be done with it is to fix it
		return v.editFlow(v.r.PathValue("flow"), "/flows", err)
	} else if err != nil {
		return err
	}
	graph, err := graphOf(c.Notebook)
	if err != nil {
		return err
	}
	runs, err := do[*flows.Runs](v, "flow runs", &flows.RunsInput{Ref: flows.Ref{Flow: cmp.Or(c.ID, c.Address)}})
	if err != nil {
		return err
	}
	data := flowPage{
		currentFlow: c, Fields: variableFields("start", c.Variables), Runs: listedRuns(runs.Runs, c.Stored), Estimate: v.estimateOf(c),
		Held:   c.Status == store.InReview || c.Status == store.ChangesRequested,
		MayRun: v.may("flow run"), MayEdit: v.may("flow rewrite"), MayReview: v.may("flow review"), MayRevise: v.may("flow revise"),
		Read: cmp.Or(v.field("read"), c.Hash), URL: flowURL(c.Address), Plans: v.unfinishedPlans(c.Address), Revision: v.revisionOf(c.Notebook),
		Planner: cmp.Or(v.plannerOf(c.Notebook), c.Spec.Model),
	}
	data.Live = v.here("read", data.Read)
	cells := make([]configuredCell, len(graph.Nodes))
	for i, n := range graph.Nodes {
		cells[i].Node = n
	}
	data.Cells = pageOfCells(v, cells)
	data.Drawings = flowDrawings(graph, func(n *flow.Node) caption { return caption{URL: "#cell-" + n.ID, Facts: gistOf(n)} })
	return v.show(page{Template: "flow", Title: c.Name, Section: "/flows", Wide: true, Data: data})
}

// gistOf is the setting that says most about a cell.
func gistOf(n *flow.Node) string {
	for _, key := range strings.Fields("agent_id model tool service over until expr gate_message prompt task text language") {
		if text, ok := n.Config[key].(string); ok {
			return text
		}
	}
	return ""
}

func (v *visit) runFlow() error {
	c, err := v.shownFlow()
	if err != nil {
		return err
	}
	in := &flows.RunInput{Ref: c.Ref, Mode: v.field("mode"), Detaching: flows.Detaching{Detach: true}}
	if in.Variables, err = v.editedVariables(c.Variables); err != nil {
		return err
	}
	run, err := do[*flows.Run](v, "flow run", in)
	if err != nil {
		return err
	}
	return v.done("/runs/"+run.ID, "")
}

// estimateFlow answers the run form's script with text, which is the reason if the variables won't do.
func (v *visit) estimateFlow() error {
	c, err := v.currentFlow(v.field("flow"))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = v.w.Write([]byte(v.estimateOf(c)))
	return nil
}

func (v *visit) estimateOf(c currentFlow) string {
	var estimate *planner.Estimate
	variables, err := v.editedVariables(c.Variables)
	if err == nil {
		estimate, err = do[*planner.Estimate](v, "flow estimate", &flows.EstimateInput{Ref: c.Ref, Variables: variables})
	}
	if err != nil {
		return textview.Visible(failureOf(err).Text())
	}
	return textview.Clip(textOf(estimate), 1500, "; flow estimate has it all")
}

func (v *visit) reviewFlow() error {
	c, err := v.currentFlow(v.field("flow"))
	in := &flows.ReviewInput{Ref: c.Ref, Action: v.field("action"), Note: strings.TrimSpace(v.field("note")), Hash: v.field("read")}
	switch {
	case err != nil:
		return err
	case in.Action == "":
		return errNoButton()
	case in.Hash != c.Hash:
		return fault.New(fault.Conflict, "%s has changed since you opened this page", c.Name).Next("read it again")
	}
	reviewed, err := do[*flows.Notebook](v, "flow review", in)
	if err != nil {
		return err
	}
	said := map[string]string{"submit": "It waits for its review, and won't run until then.", "approve": "Approved.", "changes": "Sent back."}
	return v.done(flowURL(reviewed.ID), said[in.Action])
}
