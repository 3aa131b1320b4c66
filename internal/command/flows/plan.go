package flows

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/llm"
	"github.com/nbkeel/nbkeel/internal/flow/planner"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// PlanInput is the input of flow plan.
type PlanInput struct {
	Prompt  string  `json:"prompt" arg:"TASK" help:"what the flow is to do"`
	Agent   string  `json:"agent,omitempty" help:"the persona or PROVIDER:MODEL that plans (default: the one that chat begins with)"`
	Effort  int     `json:"effort,omitempty" help:"how thorough the flow is to be, from 1 to 10"`
	Context string  `json:"context,omitempty" help:"what the planner should know first"`
	Output  op.Path `json:"output,omitempty" short:"o" tool:"-" help:"also write the flow into this new .anb file"`

	file string // Output, which no server is told of
}

func (in *PlanInput) load(call *op.Call, _ bool) error {
	if in.file, in.Output = string(in.Output), ""; in.file == "" {
		return nil
	}
	if _, err := os.Lstat(in.file); err == nil {
		return fault.New(fault.Conflict, "%s is there already", call.Name(in.file)).Next("give another name, or remove it")
	}
	if !isFolder(filepath.Dir(in.file)) {
		return fault.New(fault.NotFound, "there is no folder %s", call.Name(filepath.Dir(in.file))).Next("make it first")
	}
	return nil
}

func (in *PlanInput) keep(call *op.Call, planned *Planned) error {
	if in.file == "" {
		return nil
	}
	if err := atomicfile.Create(in.file, bytes.NewReader(planned.YAML())); err != nil {
		return fault.New(fault.IO, "the flow is stored, but not written: %v", err).Next("nbkeel flow get %s shows it", planned.ID)
	}
	planned.Written = call.Name(in.file)
	return nil
}

// Planned is a new draft, and what it took to plan.
type Planned struct {
	*Notebook
	Planning Planning `json:"planning"`
	Written  string   `json:"written,omitempty"`
	// Of a revision: the lines that differ, and the copy of the file as it was.
	Changes []diff.Hunk `json:"changes,omitempty"`
	Backup  string      `json:"backup,omitempty"`
}

// Planning is who planned a flow, and at what cost.
type Planning struct {
	Agent   string `json:"agent"`
	Repairs int    `json:"repairs"`
	flow.Usage
}

// Spent implements op.Spending.
func (p *Planned) Spent() (int, *float64) { return p.Planning.Figures() }

// Render implements op.Result.
func (p *Planned) Render(page *textview.Page) {
	p.Notebook.Render(page)
	if len(p.Changes) > 0 {
		var lines textview.Page
		diff.RenderHunks(&lines, p.Changes)
		comment(page, "what has changed:\n%s", lines.String())
	}
	if p.Backup != "" {
		comment(page, "the old text is in %s", p.Backup)
	}
	var repairs string
	if p.Planning.Repairs > 0 {
		repairs = textview.Count(p.Planning.Repairs, "repair")
	}
	spent := scheduler.Spent(p.Planning.Tokens, p.Planning.Cost, p.Planning.Unpriced) + model.AtPricesOf(p.Planning.PricesOf)
	comment(page, "%s", textview.Join("planned by "+p.Planning.Agent, repairs, spent))
	name := p.ID
	if p.Written != "" {
		name = textview.Word(p.Written)
	}
	if p.Status == store.InReview {
		comment(page, "nothing has run, and it waits for its review")
	} else {
		comment(page, "nothing has run; next: nbkeel flow estimate %[1]s, or nbkeel flow run %[1]s", name)
	}
}

func (s *Service) planOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow plan", Group: flowGroup, Effect: op.Execute, Right: op.RightExecute, OnlyInStore: true,
		Summary: "Have a model break a task into a flow, and store that as a draft",
		Help:    "A flow that fails its checks goes back to the planner, up to three times. The planner has no tools, and nothing is run.",
		Examples: "nbkeel flow plan 'Update sales.ipynb for Q3 and verify it' -o quarterly.anb\n" +
			"nbkeel flow plan 'Rank the suppliers' --agent ollama:qwen3 --effort 7",
	}, (*backendCall).plan)
}

func (at *backendCall) plan(ctx context.Context, in *PlanInput) (*Planned, error) {
	switch {
	case strings.TrimSpace(in.Prompt) == "":
		return nil, fault.New(fault.Usage, "the task is empty").Next("say what the flow is to do")
	case in.Effort < 0 || in.Effort > 10:
		return nil, fault.New(fault.Usage, "effort can't be %d", in.Effort).Next("give a number from 1 to 10")
	}
	p, err := at.planner(found{store.Flow{File: in.file}, &flow.Graph{}}, in.Agent)
	if err != nil {
		return nil, err
	}
	graph, answer, err := p.Plan(ctx, llm.Question{Text: in.Prompt, Context: in.Context, Effort: in.Effort, Tell: at.call.Progress})
	if err != nil {
		return nil, unplanned(p.Client.Name, answer, err)
	}
	f, err := at.keep(ctx, Ref{Flow: in.file, Source: string(flow.Encode(graph.Flow))})
	if err != nil {
		return nil, err
	}
	return &Planned{Notebook: f.notebook(), Planning: Planning{p.Client.Name, answer.Tries - 1, answer.Usage}}, nil
}

// planner returns one that works from the flow's folder.
func (at *backendCall) planner(f found, name string) (p planner.Planner, err error) {
	p = planner.Planner{Executor: at.Executor, Caller: at.actor("plan", at.setupFor(f))}
	p.Caller.Budget = at.call.Budget
	if p.Client, err = at.planningClient(p.Caller, name); err == nil {
		at.call.Progress("planning with " + p.Client.Name)
	}
	return p, err
}

// planningClient falls back on the default, as clients of the HTTP API send the name of a persona of their own.
func (at *backendCall) planningClient(caller op.Caller, name string) (*llm.Client, error) {
	client, err := llm.Find(caller, name)
	if name == "" || llm.IsModel(name) || !fault.Is(err, fault.NotFound) || llm.Known(caller, name) {
		return client, err
	}
	usual, unusable := llm.Find(caller, "")
	if unusable != nil {
		return nil, err
	}
	at.call.Warn(fmt.Sprintf("there is no persona %s, so %s plans", textview.Visible(name), usual.Name))
	return usual, nil
}

func unplanned(by string, answer llm.Answer, err error) error {
	failure := *fault.From(err)
	if failure.Code == fault.BadFlow {
		failure.Message = fmt.Sprintf("%s gave no valid flow in %d answers; in the last, %s", by, answer.Tries, failure.Message)
		failure.Hint += "\ntry another planner, or say more about the job"
	}
	if cost := scheduler.Spent(answer.Usage.Tokens, answer.Usage.Cost, answer.Usage.Unpriced); cost != "" {
		failure.Hint += "\nplanning took " + cost
	}
	return &failure
}
