package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Route is the way to get a kernel into an earlier state.
type Route struct {
	To     *Point
	Replay []*Point // the steps to run again, after the checkpoint or in a new kernel
	Lost   []string // the values that rest on what nbkeel did not see, and so can't be made again

	inPlace    bool   // the kernel stays, and its values are put back
	noValues   string // why that is not the way
	shared     bool
	skipped    []string // the cells that had made some of those
	from       *Point   // nil for a new kernel
	checkpoint *kernel.Checkpoint
	unsure     []string // the values that may differ: in the checkpoint, and once the route is taken, at its end
	why        string   // there is no checkpoint at To
	heldNow
}

// Route finds the shortest way to a point, with no regard to the present kernel: see Session.Plan.
func (t *Timeline) Route(to *Point) Route {
	r := Route{To: to, why: t.Refusal(to), shared: t.shared}
	r.from, r.checkpoint, r.unsure = t.nearest(to)
	steps, _ := to.Since(cmp.Or(r.from, t.root))
	// A step is needed unless all that it wrote was bound anew before anything read it. One that wrote
	// nothing may have set something unseen, and is played if that is quick and was not seen to touch anything outside.
	replaced := map[string]bool{}
	for _, p := range slices.Backward(steps) {
		needed := slices.ContainsFunc(p.Writes, func(name string) bool { return !replaced[name] })
		if !needed && (len(p.Writes) > 0 || len(p.Effects) > 0 || p.Took >= Costly || p.Failed) {
			continue
		}
		r.Replay = append(r.Replay, p)
		for _, name := range p.Binds {
			replaced[name] = true
		}
		for _, name := range p.Reads {
			delete(replaced, name)
		}
	}
	slices.Reverse(r.Replay)
	r.skipUnseen()
	return r
}

// skipUnseen leaves out what was not seen, or was loaded from a file that is gone, and the steps that read its variables.
func (r *Route) skipUnseen() {
	lost := map[string]bool{}
	r.Replay = slices.DeleteFunc(r.Replay, func(p *Point) bool {
		skip := p.Unseen || p.loaded && !p.stored.Exists() ||
			slices.ContainsFunc(p.Reads, func(name string) bool { return lost[name] && freshness.IsVariable(name) })
		for _, name := range p.Writes {
			lost[name] = skip
		}
		if skip {
			r.skipped = append(r.skipped, p.Cell)
		}
		return skip
	})
	r.Lost = slices.DeleteFunc(slices.Sorted(maps.Keys(lost)), func(name string) bool { return !lost[name] })
}

// RestartCost is what consent is needed for whenever a person's kernel is to be restarted.
const RestartCost = "this restarts the kernel that is open in JupyterLab"

// Costs lists what needs consent if the notebook's kernel itself takes the route.
func (r Route) Costs() (costs []string) {
	if r.shared {
		costs = append(costs, RestartCost)
	}
	if closes := r.closes(); closes != "" && !r.shared {
		cost := "going back shuts this kernel down, and " + closes
		if r.departsFirst() {
			cost += "; its variables are gone even if the replay fails"
		}
		costs = append(costs, cost)
	}
	if len(r.Lost) > 0 {
		costs = append(costs, "that drops "+freshness.DescribeAll(r.Lost)+", which nbkeel can't make again")
	}
	return append(costs, r.Repeats()...)
}

// Repeats lists the outside effects that taking the route would repeat.
func (r Route) Repeats() (costs []string) {
	for _, p := range r.Replay {
		switch {
		case p.Cut, p.loadsWhole(): // it is not played
		case len(p.Effects) > 0:
			costs = append(costs, fmt.Sprintf("%s would run again, and repeat: %s", p.Name(), textview.List(p.Effects)))
		case len(p.Unknown) > 0:
			costs = append(costs, fmt.Sprintf("%s would run again, and nbkeel can't see what it does outside the kernel through %s",
				p.Name(), textview.List(p.Unknown)))
		}
	}
	return costs
}

// Name says what ran in a step.
func (s Step) Name() string {
	if s.Unseen {
		return "code that nbkeel did not see"
	}
	if s.Cell == "" {
		return "the scratch code `" + textview.Shorten(s.Source, 40) + "`"
	}
	return "cell " + s.Cell
}

// Way names the kind of route, for programs.
func (r Route) Way() string {
	if r.inPlace {
		return "values"
	}
	if r.checkpoint != nil && (r.from.Parent != nil || len(r.Replay) == 0) {
		return "checkpoint"
	}
	return "replay"
}

// String says which way was taken.
func (r Route) String() string {
	text := "from a checkpoint"
	switch replayed := textview.Count(len(r.Replay), "step"); {
	case r.inPlace:
		return "in place"
	case r.Way() == "replay":
		text = "by a restart and a replay of " + replayed
	case len(r.Replay) > 0:
		text += " and a replay of " + replayed
	}
	if r.why != "" {
		text += ", as " + r.why
	}
	if r.noValues != "" && r.Way() == "replay" {
		text += "; " + r.noValues
	}
	if len(r.unsure) > 0 {
		text += "; " + freshness.DescribeAll(r.unsure) + " may differ from before"
	}
	if len(r.Lost) > 0 {
		text += "; it lacks " + freshness.DescribeAll(r.Lost) + ", which nbkeel can't make again"
	}
	return text
}

// A ConsentError lists what a route would repeat, where that has not been agreed to.
type ConsentError struct{ Costs []string }

func (e *ConsentError) Error() string { return strings.Join(e.Costs, "; ") }

// OpenOptions says how Open is to go.
type OpenOptions struct {
	Agreed bool // outside effects may be repeated, and what the kernel holds may be closed
	// Anew makes the kernel like one that has just run from the top: its counts go on from the
	// point's, and unseeded generators give new numbers.
	Anew bool
	// Copy is for a kernel that will be thrown away. Without it, a shared kernel is itself restarted.
	Copy bool
	// Exact takes only a checkpoint at the very point, and fails where there is none. The caller sees to the present kernel.
	Exact bool
}

// Open returns a session in the state of a point of this one's timeline: this one, if its values can be put back, or a second one.
// This one may have ended. Beside a second one it is left as it is, unless it is shared, or holds something outside itself
// and is to be replaced.
// A checkpoint that fails or hangs is dropped, and the next way taken.
func (s *Session) Open(ctx context.Context, call *op.Call, to *Point, how OpenOptions) (*Session, Route, error) {
	failure, plan := "", s.Plan
	if how.Copy || how.Anew {
		plan = s.planReplacement
	}
	for {
		route, err := s.permit(ctx, to, how, plan)
		if route.why = cmp.Or(failure, route.why); err != nil {
			return nil, route, err
		}
		if route.inPlace {
			why, done := s.putBack(ctx, to)
			if done {
				return s, route, nil
			}
			failure, plan = why, s.planReplacement
			continue
		}
		departs := !how.Copy && !route.shared && route.closes() != ""
		if departs && route.departsFirst() {
			s.depart(route)
		}
		k, err := s.begin(ctx, call, route, how)
		if err != nil && route.checkpoint != nil && ctx.Err() == nil {
			s.Timeline.Keep(func(p *Point) bool { return p != route.from })
			failure = cmp.Or(failure, err.Error())
			continue
		}
		if err != nil {
			return nil, route, cmp.Or(ctx.Err(), err)
		}
		s.Timeline.touch(route.from)
		opened := s.sibling(k, route, how)
		if err := opened.replay(ctx, call, route, how); err != nil {
			if k.Kill(); errors.Is(err, errPlanAgain) {
				continue
			}
			return nil, route, cmp.Or(ctx.Err(), s.explainReplay(err))
		}
		if departs {
			s.depart(route)
		}
		route.unsure = opened.unsure
		return opened, route, nil
	}
}

// permit returns the route, with an error if it may not be taken.
func (s *Session) permit(ctx context.Context, to *Point, how OpenOptions, plan func(context.Context, *Point) Route) (Route, error) {
	route := s.Timeline.Route(to)
	switch {
	case how.Exact && route.from != to:
		return route, errors.New(cmp.Or(route.why, "there is no checkpoint"))
	case how.Exact, how.Copy && len(route.Repeats()) == 0:
		return route, nil
	}
	route = plan(ctx, to)
	if unsafe := route.Unsafe(how.Copy); unsafe != nil {
		return route, unsafe
	}
	costs := route.Costs()
	if how.Copy {
		costs = route.Repeats()
	}
	if len(costs) > 0 && !how.Agreed {
		return route, &ConsentError{costs}
	}
	return route, nil
}

func (s *Session) begin(ctx context.Context, call *op.Call, route Route, how OpenOptions) (*kernel.Kernel, error) {
	switch o := s.origin; {
	case route.shared && !how.Copy:
		s.CatchUp()
		return s.Restart(ctx, o.search.Ref.Workspace)
	case route.shared:
		choice, err := s.chooseForCopy()
		if err != nil {
			return nil, err
		}
		return kernel.Start(ctx, call.As(o.caller), o.search, choice, o.envFile, o.track)
	case route.checkpoint == nil:
		return kernel.Start(ctx, call.As(o.caller), o.search, o.choice, o.envFile, o.track)
	}
	if how.Anew {
		return route.checkpoint.Resume(ctx, 0, true)
	}
	return route.checkpoint.Resume(ctx, s.count+1, route.from.Parent == nil)
}

func (s *Session) sibling(k *kernel.Kernel, route Route, how OpenOptions) *Session {
	at := route.To
	s.mu.Lock()
	defer s.mu.Unlock()
	opened := newSession(k, s.origin, s.Timeline, at)
	opened.remote = s.remote
	opened.interpreter, opened.ledger = s.interpreter, s.Timeline.Ledger(at).Restore(&s.ledger)
	if at.Parent != nil {
		opened.recorder, opened.unseen, opened.large = s.recorder.clone(), s.unseen, s.large
		if clear(opened.recorder.modules); route.from != nil {
			maps.Copy(opened.recorder.modules, route.from.modules)
		}
	}
	if !how.Anew {
		opened.count = s.count
	}
	return opened
}
