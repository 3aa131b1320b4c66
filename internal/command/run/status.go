package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// StatusInput is the input of status.
type StatusInput struct {
	Path  op.Path `json:"path" arg:"NB" help:"the notebook"`
	Graph bool    `json:"graph,omitempty" help:"show which cells depend on which, as Mermaid"`
	op.Paging
}

// StartsDaemon is true if there is a person's kernel to join.
func (in *StatusInput) StartsDaemon(ctx context.Context, c *op.Caller) bool {
	return isOpen(ctx, c, in.Path)
}

// Status is the result of status.
type Status struct {
	Path        string         `json:"path"`
	Cells       []StatusCell   `json:"cells"`
	Ghosts      []string       `json:"ghosts"` // the names of the variables that no cell makes
	Kernel      *Kernel        `json:"kernel"`
	Variables   []Variable     `json:"variables"`               // as of the end of the last execution
	Plan        *Plan          `json:"plan"`                    // what makes the notebook fresh
	PersonsRuns *PersonsRuns   `json:"by_hand,omitempty"`       // of a kernel that is shared with JupyterLab
	Missing     []lint.Finding `json:"missing_names,omitempty"` // only for a tool's caller, who has no check
	StaleProse  []lint.Finding `json:"stale_prose,omitempty"`
	Notes       []string       `json:"notes,omitempty"`
	Graph       string         `json:"graph,omitempty"`
	Untracked   bool           `json:"untracked,omitempty"` // nbkeel does not see the kernel's variables
	Unjoined    bool           `json:"unjoined,omitempty"`  // JupyterLab has a kernel that nbkeel is not in; a note says why
}

// A StatusCell is one cell's state.
type StatusCell struct {
	Index int               `json:"index"`
	ID    string            `json:"id"`
	Type  notebook.CellType `json:"type"`
	Rev   string            `json:"rev"`
	freshness.Verdict
	Loaded  bool     `json:"loaded"`                // the present kernel holds its effects
	Error   string   `json:"error,omitempty"`       // the name of the error that it ends in, unless its tag expects one
	Seconds *float64 `json:"seconds,omitempty"`     // that its last run on this machine took
	Prose   []string `json:"stale_prose,omitempty"` // what is out of date in a Markdown cell
}

func (p *Pool) statusOp() *op.Op {
	return op.Define(op.Spec{
		Name: "status", Topic: op.Reading, Effect: op.Read, Place: op.DaemonIfRunning, Right: op.RightRead,
		Summary:  "Say what is stale and why, and what the kernel holds",
		Help:     "It runs nothing and needs no kernel: the evidence is in the notebook, so a fresh clone tells the same.",
		Examples: "nbkeel status sales.ipynb\nnbkeel status sales.ipynb --graph",
	}, p.status)
}

func (p *Pool) status(ctx context.Context, call *op.Call, in *StatusInput) (*Status, error) {
	ref, err := call.Notebook(in.Path)
	if err != nil {
		return nil, err
	}
	g, err := p.Look(ctx, call, ref)
	if err != nil {
		return nil, err
	}
	doc, err := g.Read(ref)
	if err != nil {
		return nil, err
	}
	graph := doc.Subject().Graph()
	result := g.Status(call, doc, graph)
	if in.Graph {
		result.Graph = mermaid(graph)
	} else if call.Audience == textview.Tools && len(result.Plan.Cells) > 0 {
		result.Missing = lint.MissingNames(doc)
	}
	return result, nil
}

// Status never waits for the kernel, nor asks it anything.
func (g KernelView) Status(call *op.Call, doc *document.Document, graph *freshness.Graph) *Status {
	result := &Status{Path: doc.Name, Cells: make([]StatusCell, len(doc.Cells())), Ghosts: []string{}, Variables: []Variable{}, Notes: otherMachine(call, doc)}
	if g.unjoined != "" {
		result.Notes, result.Unjoined = append(result.Notes, g.unjoined), true
	} else if g.session != nil {
		if g.isShared() {
			result.PersonsRuns = describePersonsRuns(doc, g.session.Runs())
		}
		result.Kernel, result.Untracked = new(g.describe(call)), !g.session.Tracking
	}
	g.session.Inspect(func(ledger *freshness.Ledger) {
		for i, c := range doc.Cells() {
			result.Cells[i] = StatusCell{i, c.ID(), c.Type(), c.Rev(), graph.Verdicts[i], graph.Loaded(ledger, c), freshness.StoredError(c), nil, nil}
			if last, timed := doc.World().History().Cells[c.ID()]; timed && c.Type() == notebook.Code {
				result.Cells[i].Seconds = &last.Seconds
			}
		}
		for _, name := range ledger.Variables() {
			_, outline := ledger.Held(name)
			result.Variables = append(result.Variables, Variable{Variable: outline})
		}
		place(doc, ledger, result.Variables)
	})
	result.StaleProse = lint.Prose(doc)
	for _, f := range result.StaleProse {
		result.Cells[f.Index].Prose = append(result.Cells[f.Index].Prose, f.Message)
	}
	for _, v := range result.Variables {
		if v.Ghost != "" {
			result.Ghosts = append(result.Ghosts, v.Name)
		}
	}
	result.Plan = describePlan(doc, g.session, g.updatePlan(withStored(graph, doc, &g.slot, nil), doc, session.CellsToRun(doc), false), nil)
	return result
}

// otherMachine notes the packages that cells were run with elsewhere, and that differ here.
func otherMachine(call *op.Call, doc *document.Document) (notes []string) {
	versions := map[string]string{}
	for _, c := range doc.Cells() {
		if stamp := doc.Stamps.Of(c); len(stamp.Packages) > 0 {
			if _, here := doc.World().RanHere(c.ID(), stamp); !here {
				maps.Copy(versions, stamp.Packages)
			}
		}
	}
	if len(versions) == 0 {
		return nil
	}
	choice, _ := session.Search(call, doc.Ref, interpreter.Flags{}).Choose(doc.Notebook)
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if now := evidence.Installed(choice.Python, name); now != "" && now != versions[name] {
			notes = append(notes, fmt.Sprintf("it ran elsewhere with %s %s, and here that is %s", name, versions[name], now))
		}
	}
	return notes
}

// Render implements op.Result.
func (s *Status) Render(p *textview.Page) {
	if s.Graph != "" {
		p.Text(s.Graph)
		return
	}
	verdicts, unexplained := make([]freshness.Verdict, len(s.Cells)), map[freshness.State][]string{}
	for i, c := range s.Cells {
		verdicts[i] = c.Verdict
	}
	p.Line("%s: %s", s.Path, cmp.Or(strings.Join(freshness.Tally(verdicts), ", "), "no code cells"))
	for _, c := range s.Cells {
		for i, reason := range c.Reasons {
			if i == 0 {
				p.Line("%s is %s: %s", textview.Cell(c.Index, c.ID), c.State, reason.Text)
			} else if i < 3 {
				p.Line("  and %s", reason.Text)
			}
		}
		if c.Error != "" && c.State != freshness.Stale {
			p.Line("%s ends in an error: %s", textview.Cell(c.Index, c.ID), c.Error)
		}
		if len(c.Reasons) == 0 {
			unexplained[c.State] = append(unexplained[c.State], strconv.Itoa(c.Index))
		}
	}
	if cells := unexplained[freshness.Unrun]; cells != nil {
		p.Line("unrun: %s", cellList(cells))
	}
	if cells := unexplained[freshness.Unknown]; cells != nil {
		p.Line("unknown, as nbkeel saw no complete run: %s", cellList(cells))
	}
	renderProse(p, s.StaleProse)
	s.renderNetwork(p)
	s.renderTimes(p)
	lint.RenderBrief(p, "a clean run would miss names:", s.Missing)
	s.renderKernel(p)
	for _, note := range s.Notes {
		p.Text("note: " + note)
	}
	if len(s.Plan.Cells) > 0 {
		p.Line("  run what is needed: %s   (%s)", updateCall(p.Audience, s.Path), s.Plan.Summary())
	}
}

// renderNetwork has one line for all the cells that rest on the same answers.
func (s *Status) renderNetwork(p *textview.Page) {
	var caveats []string
	cells := map[string][]string{}
	for _, c := range s.Cells {
		if caveat := c.Caveat(); caveat != "" {
			if cells[caveat] = append(cells[caveat], strconv.Itoa(c.Index)); len(cells[caveat]) == 1 {
				caveats = append(caveats, caveat)
			}
		}
	}
	for _, caveat := range caveats {
		p.Line("%s: fresh, but %s", cellList(cells[caveat]), caveat)
	}
	if len(caveats) > 0 {
		p.Line("  fetch again: %s", refreshCall(p.Audience, s.Path))
	}
}

func cellList(indexes []string) string {
	if len(indexes) == 1 {
		return "cell " + indexes[0]
	}
	return "cells " + textview.List(indexes)
}

func updateCall(to textview.Audience, path string) string { return runCall(to, path, nil, true) }

func (s *Status) renderKernel(p *textview.Page) {
	if s.Unjoined {
		return
	}
	if s.Kernel == nil {
		p.Text("no kernel is running")
		return
	}
	if s.PersonsRuns != nil {
		p.Line("the kernel is shared with JupyterLab, at %s", s.Kernel.Server)
		s.PersonsRuns.render(p)
	}
	loaded, names := 0, []string{}
	for _, c := range s.Cells {
		if c.Loaded {
			loaded++
		}
	}
	for _, v := range s.Variables {
		if v.Ghost != "" {
			p.Line("ghost: `%s`, %s", v.Name, v.Ghost)
		} else if v.Type != "module" {
			names = append(names, v.Name)
		}
	}
	if s.Untracked {
		p.Line("the kernel is %s and has %s loaded; it is not tracked, so each cell depends on all above it", s.Kernel.State, textview.Count(loaded, "cell"))
		return
	}
	p.Line("the kernel is %s, has %s loaded and holds %s", s.Kernel.State, textview.Count(loaded, "cell"), cmp.Or(textview.List(names), "no variables"))
}
