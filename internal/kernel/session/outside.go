package session

import (
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// outside lists what an execution in the folder dir did beyond the kernel, which no rollback takes back.
func outside(dir string, run freshness.Execution) (effects []string) {
	if run.Facts == nil || run.Lost {
		return []string{"whatever it does outside the kernel, which nbkeel can't see"}
	}
	seen := run.Facts.Outside
	effects = slices.Clone(seen.Others)
	for _, path := range seen.Deleted {
		effects = append(effects, "deleting "+relativeTo(dir, path))
	}
	for _, path := range seen.Written {
		effects = append(effects, "writing "+relativeTo(dir, path))
	}
	return effects
}

func relativeTo(dir, path string) string {
	for _, base := range []string{dir, workspace.Resolve(dir)} {
		if rest, err := filepath.Rel(base, path); err == nil && filepath.IsLocal(rest) {
			return filepath.ToSlash(rest)
		}
	}
	return path
}

func (s *Step) mayActOutside() bool { return s.Unseen || len(s.Effects)+len(s.Unknown) > 0 }

// noteOutside takes from the facts how a step is tied to the world outside the kernel.
func (s *Step) noteOutside(facts *probe.Facts) {
	s.Unknown, s.objects, s.files = facts.Outside.Unknown, facts.Objects, facts.Outside.Written
	if !s.mayActOutside() {
		return
	}
	for _, name := range s.Writes {
		if slices.Contains(s.objects, name) || name == modulesState {
			s.mirrors = append(s.mirrors, name)
		}
	}
	for _, w := range facts.Writes {
		if w.Finalised {
			s.unclosed = append(s.unclosed, w.Name)
		}
	}
}

// dropMirroring drops the checkpoints that have an object which a step has changed along with something outside.
// The object may mirror that, as a cache's index mirrors its file, and its earlier state would then be false.
func (t *Timeline) dropMirroring(step *Point) {
	if len(step.mirrors) == 0 {
		return
	}
	names := slices.Clone(step.mirrors)
	for p := step.Parent; p != nil; p = p.Parent { // it may have had other names
		if slices.ContainsFunc(p.Writes, func(name string) bool { return slices.Contains(names, name) }) {
			names = slices.Compact(slices.Sorted(slices.Values(append(names, p.objects...))))
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range slices.Clone(t.checkpoints) {
		held := p.ledger.Variables()
		if p != t.root && slices.ContainsFunc(names, func(name string) bool { return !freshness.IsVariable(name) || slices.Contains(held, name) }) {
			p.refusal = freshness.DescribeAll(step.mirrors) + " may mirror what " + step.Name() + " did outside the kernel"
			t.drop(p)
		}
	}
}
