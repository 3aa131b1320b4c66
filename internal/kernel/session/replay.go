package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/jupyter"
)

// A replay is judged twice: beforehand by what each step did, and while it runs by the probe, which stops any effect that
// nobody agreed to.

// errPlanAgain ends a replay in which a step was about to do what it had not done the first time, or its stored values did not load.
var errPlanAgain = errors.New("the route must be planned again")

// replay runs a route's steps. Without consent none may act outside the kernel: code that
// removes a folder if it is there did nothing the first time, and would now remove the results.
func (s *Session) replay(ctx context.Context, call *op.Call, route Route, how OpenOptions) error {
	if how.Agreed {
		return s.play(ctx, call, route)
	}
	if len(route.Replay) > 0 {
		if err := s.Restrain(ctx, kernel.NoEffect); err != nil {
			return err
		}
	}
	switch err := s.play(ctx, call, route); {
	case err != nil:
		return err
	case how.Copy: // the real kernel has the same objects, and they would no longer match what they mirror
		return s.Restrain(ctx, kernel.NoEffectOfHeld)
	case len(route.Replay) > 0:
		return s.Restrain(ctx, kernel.AnyEffect)
	}
	return nil
}

func (s *Session) explainReplay(err error) error {
	switch failure := *fault.From(err); {
	case s.Shared() != nil || s.Ended():
		return failure.Next("the kernel has lost its variables, and the notebook is as it was; run what is stale")
	default:
		return failure.Next("nothing was changed; fix the cause, or restart the kernel and run what is stale")
	}
}

func (s *Session) play(ctx context.Context, call *op.Call, route Route) error {
	s.ledger.Drop(route.Lost, route.skipped)
	unsure := map[string]bool{}
	for _, name := range route.unsure {
		unsure[name] = true
	}
	for i, p := range route.Replay {
		if p.Cut { // it might never end
			for _, name := range p.Writes {
				unsure[name] = true
			}
			continue
		}
		if p.Took >= Costly {
			call.Progress(fmt.Sprintf("[replay %d/%d] %s", i+1, len(route.Replay), p.Name()))
		}
		code, entry := s.replayCode(p)
		if entry == nil && (p.loaded || p.loadsWhole()) {
			_, p.stored = p.stored.Remove(), nil
			return errPlanAgain
		}
		e := s.Prepare(kernel.Code{
			Execute: jupyter.Execute{Code: code}, Limits: s.origin.search.Ref.Workspace.Limits,
			Credentials: p.supplier(), Responder: aicell.Rebuilding(&call.Caller, s.origin.search.Ref.Path, p.Exchanges),
		})
		e.Run(ctx)
		if e.Forget(); e.Report.Facts != nil {
			s.recorder.noteModules(evidence.DiskOf(s.remote, recordingTimeout), e.Report.Facts)
		}
		if entry != nil {
			if !cameBack(entry, e) {
				if ctx.Err() == nil {
					_, p.stored = entry.Remove(), nil
				}
				return cmp.Or(ctx.Err(), errPlanAgain)
			}
			for _, name := range p.Writes {
				unsure[name] = false
			}
			continue
		}
		if stopped := e.Report.Facts.Stopped(); stopped != "" {
			p.Effects = append(p.Effects, stopped)
			return errPlanAgain
		}
		if e.Status != kernel.OK && (e.Status != kernel.Error || !p.Failed && len(p.Writes) > 0) {
			return fault.New(fault.Kernel, "the earlier state can't be rebuilt, as %s did not finish this time: %s", p.Name(), e.Problem)
		}
		differs := p.Chance || p.Failed || e.Report.Facts != nil && !maps.Equal(p.Inputs, inputsOf(e)) ||
			slices.ContainsFunc(p.Reads, func(name string) bool { return unsure[name] })
		for _, name := range p.Writes {
			unsure[name] = differs
		}
		s.unsaved, s.unrepeatable = s.unsaved+worth(e.Took), s.unrepeatable || p.Chance || p.mayActOutside()
	}
	for _, name := range slices.Sorted(maps.Keys(unsure)) {
		if unsure[name] && name != freshness.Everything {
			s.ledger.Doubt(name)
			s.unsure = append(s.unsure, name)
		}
	}
	s.rebuilt = len(s.unsure)+len(route.Lost)+len(route.skipped) > 0
	return nil
}
