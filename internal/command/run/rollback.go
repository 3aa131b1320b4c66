package run

import (
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/notebook"
)

// A rollback is an earlier state that a run is to start from.
type rollback struct {
	to     *session.Point
	where  string // in words
	unsafe *session.UnsafeError
}

func runsAgain(cells []*notebook.Cell) func(*session.Point) bool {
	return func(p *session.Point) bool {
		return slices.ContainsFunc(cells, func(c *notebook.Cell) bool { return c.ID() == p.Cell })
	}
}

// beforeSelfApplied finds the state before an earlier run of a cell that would apply its change again,
// from which the whole run is sound. It returns what going there would cost.
func (r *run) beforeSelfApplied(ctx context.Context, graph *freshness.Graph, objections []freshness.Objection) (back *rollback, costs []string) {
	timeline, now := r.session.Timeline, r.session.Point()
	for p := now; p.Parent != nil; p = p.Parent {
		i := slices.IndexFunc(objections, func(o freshness.Objection) bool { return o.ID == p.Cell && slices.Contains(p.Writes, o.Name) })
		if i < 0 || timeline.Ledger(p.Parent) == nil {
			continue
		}
		if still, _ := graph.Guard(timeline.Ledger(p.Parent), r.cells); len(still) == 0 && r.inputsAreThere(graph, p.Parent) {
			undone, _ := now.Since(p.Parent)
			route, where := r.session.Plan(ctx, p.Parent), "back to before "+textview.Cell(objections[i].Index, objections[i].ID)+" last ran"
			return &rollback{p.Parent, where, route.Unsafe(false)}, slices.Concat(losses(r.doc, undone, runsAgain(r.cells)), route.Costs())
		}
	}
	return nil, nil
}

// inputsAreThere reports whether a state has all that the kernel now has of what the cells read, as
// an edit may have made them need something that was made since.
func (r *run) inputsAreThere(graph *freshness.Graph, at *session.Point) (there bool) {
	var lost []string
	if r.in.Try || !r.session.MayPutBack(at) {
		lost = r.session.Timeline.Route(at).Lost
	}
	then := slices.DeleteFunc(r.session.Timeline.Ledger(at).Variables(), func(name string) bool { return slices.Contains(lost, name) })
	r.session.Inspect(func(now *freshness.Ledger) {
		missing := slices.DeleteFunc(now.Variables(), func(name string) bool { return slices.Contains(then, name) })
		there = !slices.ContainsFunc(r.cells, func(c *notebook.Cell) bool {
			return slices.ContainsFunc(graph.Nodes[c.Index()].Needs, func(need freshness.Need) bool {
				return need.From != nil && !slices.Contains(r.cells, need.From) && slices.Contains(missing, need.Name)
			})
		})
	})
	return there
}

// nearerStart looks for an earlier state from which an update takes fewer cells, and that loses nothing
// which the update doesn't make again, or which its restart would not lose anyway.
func (r *run) nearerStart(ctx context.Context, graph *freshness.Graph, plan freshness.Plan) (*rollback, freshness.Plan) {
	if r.session == nil || r.session.Ended() || len(plan.Steps) < 2 || r.outdated(r.doc) != "" {
		return nil, plan
	}
	timeline, now, restarts := r.session.Timeline, r.session.Point(), plan.Restart != ""
	cells, named, again := r.aim(graph)
	var best *rollback
	shortest := plan
	for _, p := range r.startsToTry(plan) {
		undone, isEarlier := now.Since(p)
		route, ledger := timeline.Route(p), timeline.Ledger(p)
		inPlace := r.mayStay && r.session.MayPutBack(p)
		if !isEarlier || len(undone) == 0 || ledger == nil || !inPlace && (route.Way() != "checkpoint" || len(route.Repeats()) > 0) {
			continue
		}
		from := graph.PlanUpdate(ledger, append(updateTargets(graph, ledger, cells, named), again...), nil, "")
		if from.Restart == "" && len(from.Steps) > 0 && len(from.Steps) < len(shortest.Steps) &&
			(inPlace || !slices.ContainsFunc(route.Replay, runsAgain(from.Cells()))) &&
			(r.in.Try || restarts && r.losesNoGhost(ledger) || losses(r.doc, undone, runsAgain(from.Cells())) == nil) {
			best, shortest = &rollback{to: p, where: "back to after " + p.Name()}, from
		}
	}
	if best == nil || r.in.Try {
		return best, shortest
	}
	route := r.session.Plan(ctx, best.to)
	if len(route.Costs()) > 0 || route.Way() == "replay" || slices.ContainsFunc(route.Replay, runsAgain(shortest.Cells())) {
		return nil, plan
	}
	return best, shortest
}

// startsToTry lists the checkpoints, and the state before each planned cell's last run.
func (r *run) startsToTry(plan freshness.Plan) []*session.Point {
	points, planned := r.session.Timeline.Checkpoints(), runsAgain(plan.Cells())
	for p, n := r.session.Point(), 0; p.Parent != nil && n < 16; p, n = p.Parent, n+1 {
		if planned(p) {
			points = append(points, p.Parent)
		}
	}
	return points
}

// losesNoGhost is false where the plan's restart is what has to ask.
func (r *run) losesNoGhost(kept *freshness.Ledger) (none bool) {
	r.session.Inspect(func(now *freshness.Ledger) {
		none = r.in.Yes || slices.Equal(r.doc.Subject().Ghosts(now), r.doc.Subject().Ghosts(kept))
	})
	return none
}

// rollBack takes the kernel to the state that the run starts from.
func (r *run) rollBack(ctx context.Context) error {
	undone, _ := r.session.Point().Since(r.back.to)
	opened, route, err := r.session.Open(ctx, r.call, r.back.to, session.OpenOptions{Agreed: r.in.Yes})
	if err != nil {
		return r.result.refuseFor(r.call, err)
	}
	for _, p := range undone {
		r.result.noteOutside(p.Name(), p.Effects)
	}
	r.swap(ctx, opened, r.doc)
	r.result.Rewind = newRewind(route, r.back.where)
	r.result.note(r.call, r.result.Rewind.Text)
	return nil
}
