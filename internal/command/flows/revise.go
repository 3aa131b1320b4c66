package flows

import (
	"cmp"
	"context"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/llm"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// ReviseInput is the input of flow revise.
type ReviseInput struct {
	Ref
	Change  string `json:"change,omitempty" arg:"CHANGE" help:"what is to be different (default: the note with which it was sent back)"`
	Agent   string `json:"agent,omitempty" help:"the persona or PROVIDER:MODEL that plans (default: the one that chat begins with)"`
	Context string `json:"context,omitempty" help:"what the planner should know first"`

	file flowFile // which this process is to write
}

func (in *ReviseInput) load(call *op.Call, remote bool) (err error) {
	in.file, err = in.loadFile(call, remote)
	return err
}

// keep makes a copy of the file first, as a planner keeps none of its comments.
func (in *ReviseInput) keep(call *op.Call, planned *Planned) (err error) {
	if in.file.path == "" || len(planned.Changes) == 0 {
		return nil
	}
	if planned.Backup, err = in.file.backUp(call); err == nil {
		err = in.file.replace(call, string(planned.YAML()))
	}
	if err != nil {
		failure := fault.From(err)
		return fault.New(failure.Code, "the revision is stored, but not written: %s", failure.Message).Next("nbkeel flow get %s shows it", planned.ID)
	}
	planned.Written = call.Name(string(in.file.path))
	return nil
}

func (s *Service) reviseOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow revise", Group: flowGroup, Effect: op.Execute, Right: op.RightExecute,
		Summary: "Have a model change a flow, as its review asks or as you say",
		Help: "A flow that was sent back goes into review again. If it has a file, that is rewritten, and the old text is kept as FILE.1.bak.\n" +
			"Nothing is run.",
		Examples: "nbkeel flow revise nb_4kq7zt2mwxab\nnbkeel flow revise prices.anb 'Put a gate before the last call'",
	}, (*backendCall).revise)
}

func (at *backendCall) revise(ctx context.Context, in *ReviseInput) (*Planned, error) {
	ref, file, err := at.current(ctx, in.Ref)
	if err != nil {
		return nil, err
	}
	in.file = cmp.Or(in.file, file)
	old, err := at.keep(ctx, ref)
	if err != nil {
		return nil, err
	}
	change := strings.TrimSpace(in.Change)
	if change == "" && old.Status == store.ChangesRequested {
		change = old.ReviewNote
	}
	if change == "" {
		return nil, fault.New(fault.Usage, "no change was given, and no review has asked for one").Next("say what is to be different")
	}
	p, err := at.planner(old, in.Agent)
	if err != nil {
		return nil, err
	}
	graph, answer, err := p.Revise(ctx, old.graph.Flow, llm.Question{Text: change, Context: in.Context, Tell: at.call.Progress})
	if err != nil {
		return nil, unplanned(p.Client.Name, answer, err)
	}
	f, err := at.putRevision(ctx, old, graph, change)
	if err != nil {
		return nil, err
	}
	changes := diff.Lines(string(old.graph.YAML()), string(graph.YAML()))
	if len(changes) == 0 {
		at.call.Warn("the planner changed nothing")
	}
	return &Planned{Notebook: f.notebook(), Planning: Planning{p.Client.Name, answer.Tries - 1, answer.Usage}, Changes: changes}, nil
}

// putRevision stores it in place of the old text. If that has changed meanwhile, it is kept as a flow of its own.
func (at *backendCall) putRevision(ctx context.Context, old found, graph *flow.Graph, change string) (found, error) {
	definition := string(flow.Encode(graph.Flow))
	f, err := at.replace(ctx, &SaveInput{ID: old.ID, IfRev: old.Rev}, found{store.Flow{Name: graph.Name, Definition: definition}, graph})
	if fault.Is(err, fault.Conflict) || fault.Is(err, fault.NotFound) {
		if f, err = at.keep(ctx, Ref{Source: definition}); err == nil {
			err = fault.New(fault.Conflict, "%s has changed while it was being revised", old.Name).Next("the revision is kept as the draft %s", f.ID)
		}
	}
	if err != nil || f.Rev == old.Rev || f.Status == store.Draft {
		return f, err
	}
	return at.setReview(ctx, f, store.InReview, "Revised for: "+change, 0)
}
