package lint

import (
	"fmt"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff/merge"
)

func (c *checker) conflicts() {
	for _, cell := range c.doc.Cells() {
		if line := merge.Marker(cell.Source()); line > 0 {
			c.report(cell, Finding{
				Rule: Conflict, Line: line, Message: "it has the markers of a merge conflict", Fix: "keep what is right, and delete the markers",
			})
		}
		if merge.ShowsBothRuns(cell) {
			c.report(cell, Finding{
				Rule: Conflict, Message: "it has the outputs of both sides of a merge",
				Fix: fmt.Sprintf("run it again: nbkeel run %s %s", textview.Word(c.doc.Name), textview.Word(cell.ID())),
			})
		}
	}
}
