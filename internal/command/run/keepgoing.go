package run

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/notebook"
)

// failures are the errors that a run has gone on after. The methods accept nil, for a run that stops at the first.
type failures struct {
	graph    *freshness.Graph // from before the run
	undone   map[*notebook.Cell]bool
	problems []string
	hint     string
}

// passOver reports whether the run goes on after an execution that did not end well.
func (f *failures) passOver(c *notebook.Cell, e *kernel.Execution) bool {
	if f == nil || e.Status != kernel.Error || e.EndedEarly() {
		return false
	}
	f.undone[c], f.hint = true, e.Hint()
	f.problems = append(f.problems, textview.CellName(c)+" did not finish: "+e.Problem)
	return true
}

// block reports whether a step is left out, as it has failed or rests on one that has.
func (f *failures) block(step freshness.Step) bool {
	if f != nil && len(f.undone) > 0 && f.graph.RestsOn(step.Cell, f.undone) {
		f.undone[step.Cell] = true
	}
	return f != nil && f.undone[step.Cell]
}

func (f *failures) report(result *Ran) {
	if f == nil || f.problems == nil {
		return
	}
	if result.NotRun += len(f.undone) - len(f.problems); result.Error == nil {
		result.fail(kernel.Error, strings.Join(f.problems, "\n"), f.hint)
	} else {
		result.Error.Message = strings.Join(append(slices.Clone(f.problems), result.Error.Message), "\n")
	}
}
