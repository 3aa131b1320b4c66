package flows

import (
	"cmp"
	"context"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// What holds when it is an agent that runs or stores a flow.

// flowSum is the key, among a permit's sums, of the flow that the person saw.
const flowSum = "flow"

// Touches puts a flow's file under the rules for paths.
func (r *Ref) Touches() []op.Path {
	if isID(r.Flow, "nb_") || isID(r.Flow, "run_") {
		return nil
	}
	return []op.Path{op.Path(r.Flow)}
}

// Preview shows the flow.
func (in *RunInput) Preview(ctx context.Context, p *approval.Preview) error {
	if in.Source == "" && isID(in.Flow, "run_") {
		return previewRun(ctx, p, in.Flow, in.Ref)
	}
	return previewFlow(ctx, p, in.Ref)
}

// Preview shows the flow.
func (in *SaveInput) Preview(ctx context.Context, p *approval.Preview) error {
	return previewFlow(ctx, p, in.Ref)
}

// Preview shows the run's flow and variables.
func (in *ResumeInput) Preview(ctx context.Context, p *approval.Preview) error {
	return previewRun(ctx, p, in.Run, Ref{Flow: in.Run})
}

// Preview shows the flow that the replay starts from, and the original's variables.
func (in *ReplayInput) Preview(ctx context.Context, p *approval.Preview) error {
	return previewRun(ctx, p, in.Run, cmp.Or(Ref{Flow: string(in.File), Source: in.Source}, Ref{Flow: in.Run}))
}

func previewFlow(ctx context.Context, p *approval.Preview, ref Ref) error {
	result, err := p.Peek(ctx, "flow get", &ref)
	if err != nil {
		return err
	}
	n := result.(*Notebook)
	if len(p.Paths) == 0 {
		p.Title += " " + textview.Shorten(n.Name, 60)
	}
	p.Page.Text(string(n.YAML()))
	p.Bind(flowSum, hashOf(n.Whole()))
	return nil
}

func previewRun(ctx context.Context, p *approval.Preview, id string, ref Ref) error {
	result, err := p.Peek(ctx, "flow status", &RunRef{id})
	if err == nil {
		err = previewFlow(ctx, p, ref)
	}
	if err == nil && len(result.(*Run).Variables) > 0 {
		p.Page.Line("--- the variables of %s: %s", id, flow.Encode(result.(*Run).Variables))
	}
	return err
}

// asApproved refuses a flow that has changed between a person's answer and its use.
func (at *backendCall) asApproved(graph *flow.Graph) error {
	if sum, bound := at.call.Permit.Sums[flowSum]; bound && at.call.Permit.Decision != "edited" && sum != hashOf(graph.Flow) {
		return fault.New(fault.Conflict, "the flow has changed since this was approved").Next("make the call again, so that a person can see it as it is now")
	}
	return nil
}

// notDenied holds a call that names a flow by an ID to the rules that deny its file.
func (at *backendCall) notDenied(f found) error {
	if at.call.Agent == "" || f.File == "" {
		return nil
	}
	return approval.Denied(&at.call.Caller, approval.Proposal{Tool: at.spec.Name, Effect: at.spec.Effect, Paths: []string{at.absolute(f.File)}})
}

// withinBudget refuses an agent a looser budget than was set. A bound in tokens counts as that beside one
// in dollars alone, as it lets a run go on whose cost is unknown.
func (at *backendCall) withinBudget(wanted, set flow.Budget) error {
	if at.call.Agent != "" && (exceeds(wanted.USD, set.USD) || exceeds(wanted.Tokens, set.Tokens) ||
		set.USD != nil && set.Tokens == nil && wanted.Tokens != nil) {
		return fault.New(fault.Refused, "only a person can loosen the budget of %s, and this call comes from %s", set, at.call.Agent).
			Next("keep to it, or ask them to give the command")
	}
	return nil
}

func exceeds[T int | float64](wanted, limit *T) bool {
	return limit != nil && (wanted == nil || *wanted > *limit)
}
