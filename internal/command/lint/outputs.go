package lint

import (
	"fmt"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

func (c *checker) staleOutputs(verdicts []freshness.Verdict) {
	for i, verdict := range verdicts {
		if verdict.State != freshness.Stale {
			continue
		}
		var why []string
		for _, reason := range verdict.Reasons {
			why = append(why, reason.Text)
		}
		c.report(c.doc.Cells()[i], Finding{
			Rule: Stale, Message: "its output is stale: " + strings.Join(why, "; "),
			Fix: fmt.Sprintf("run what is needed: nbkeel run %s --stale", textview.Word(c.doc.Name)),
		})
	}
}

func (c *checker) staleProse() {
	for _, f := range c.doc.StaleProse() {
		c.report(c.doc.Cell(f.Cell), Finding{
			Rule: StaleProse, Line: f.Line, Message: "it " + f.Text, Other: f.Source, Old: f.Old, New: f.New,
			Fix: "correct the text, or tag the cell " + ignoreTag + ":" + string(StaleProse) + " if it means the old value",
		})
	}
}

// counts compares neighbours, so that one cell run out of turn is one finding. Counts are only a sign of
// hidden state, so they say nothing against cells that are known to be fresh.
func (c *checker) counts(verdicts []freshness.Verdict) {
	fresh := func(cell *notebook.Cell) bool { return verdicts[cell.Index()].State == freshness.Fresh }
	var above *notebook.Cell
	for _, cell := range c.doc.Cells() {
		if cell.Type() != notebook.Code || cell.ExecutionCount() == 0 || strings.TrimSpace(cell.Source()) == "" {
			continue
		}
		if above != nil && cell.ExecutionCount() <= above.ExecutionCount() && (!fresh(cell) || !fresh(above)) {
			c.report(cell, Finding{
				Rule:    OutOfOrder,
				Message: fmt.Sprintf("it ran as [%d], but %s above it ran as [%d]", cell.ExecutionCount(), textview.CellName(above), above.ExecutionCount()),
				Fix:     fmt.Sprintf("run it all from the top: nbkeel verify %s --write", textview.Word(c.doc.Name)),
			})
		}
		above = cell
	}
}

func (c *checker) storedErrors() {
	for _, cell := range c.doc.Cells() {
		if failure, failed := cell.Failure(); failed && !freshness.ExpectsError(cell) {
			c.report(cell, Finding{
				Rule: StoredError, Message: "its output is an error: " + brief(strings.TrimSuffix(failure.ErrorName+": "+failure.ErrorValue, ": ")),
				Fix: "fix the cell and run it again, or tag it " + freshness.RaisesTag + " if it is meant to fail",
			})
		}
	}
}

// brief makes text from a notebook fit in a message.
func brief(text string) string {
	return textview.Shorten(strings.Join(strings.Fields(ansi.Plain(text)), " "), 120)
}
