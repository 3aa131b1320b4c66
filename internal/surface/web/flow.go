package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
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

// Sum names the definition, so that a form acts only on the one that was shown.
func (c currentFlow) Sum() string {
	return fmt.Sprintf("%.12x", sha256.Sum256(definitionOf(c.Notebook)))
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
	file := flows.Ref{Flow: filepath.FromSlash(c.File)}
	if !filepath.IsAbs(file.Flow) {
		file.Flow = filepath.Join(workspace.RootOf(v.app.server.Authenticator.Root), file.Flow)
	}
	if name, err := filepath.Rel(v.Folder, file.Flow); err == nil {
		file.Flow = name
	}
	if now, err := do[*flows.Notebook](v, "flow get", new(file)); err != nil {
		c.Unreadable = failureOf(err)
	} else if now.ID == c.ID && !bytes.Equal(definitionOf(now), definitionOf(c.Notebook)) {
		c.Notebook, c.Ref, c.Changed = now, file, true
	}
	return c, nil
}

// shownFlow returns the flow that a form is about, unless it has changed since the form was shown.
func (v *visit) shownFlow() (currentFlow, error) {
	c, err := v.currentFlow(v.field("flow"))
	if err == nil && c.Sum() != v.field("sum") {
		err = fault.New(fault.Conflict, "%s has changed since this page showed it", c.Name).Next("read it again")
	}
	return c, err
}

type configuredCell struct{ *flow.Node }

// Settings is its config, to be read.
func (c configuredCell) Settings() []setting { return configOf(c.Node) }

type flowPage struct {
	currentFlow
	Drawings                     []drawnBlock
	Cells                        cellPage[configuredCell]
	Fields                       []variableField
	Runs                         []listedRun
	Estimate                     string
	Held                         bool // by its review
	MayRun, MaySubmit, MayReview bool
}

func (v *visit) flowPage() error {
	c, err := v.currentFlow(v.r.PathValue("flow"))
	if err != nil {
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
		currentFlow: c, Fields: variableFields(c.Variables), Runs: listedRuns(runs.Runs, c.Stored),
		Held:   c.Status == store.InReview || c.Status == store.ChangesRequested,
		MayRun: v.may("flow run"), MaySubmit: v.may("flow save"), MayReview: v.may("flow review") && v.may("flow save"),
	}
	if estimate, err := do[*planner.Estimate](v, "flow estimate", &flows.EstimateInput{Ref: c.Ref}); err == nil {
		data.Estimate = textview.Clip(textOf(estimate), 1500, "; flow estimate has it all")
	}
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

func (v *visit) reviewFlow() error {
	c, err := v.shownFlow()
	if err == nil && c.Ref.Flow != c.ID { // a review is bound to a revision, and the file has none yet
		c.Notebook, err = do[*flows.Notebook](v, "flow save", &flows.SaveInput{Ref: c.Ref})
		if err == nil && c.Sum() != v.field("sum") {
			err = fault.New(fault.Conflict, "%s has just changed", c.Name).Next("read it again")
		}
	}
	if err != nil {
		return err
	}
	in := &flows.ReviewInput{Ref: flows.Ref{Flow: c.ID}, Action: v.field("action"), Note: strings.TrimSpace(v.field("note")), IfRev: c.Rev}
	if _, err := do[*flows.Notebook](v, "flow review", in); err != nil {
		return err
	}
	said := map[string]string{"submit": "It waits for its review, and won't run until then.", "approve": "Approved.", "changes": "Sent back."}
	return v.done("/flows/"+c.ID, said[in.Action])
}
