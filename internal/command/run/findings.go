package run

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/document"
)

func (r *Ran) renderFindings(p *textview.Page) {
	const listed = 8
	for _, f := range r.Findings[:min(len(r.Findings), listed)] {
		where := ""
		if i := slices.IndexFunc(r.Cells, func(c RanCell) bool { return c.ID == f.Cell }); i >= 0 && len(r.Cells) > 1 {
			where = " after " + textview.Cell(r.Cells[i].Index, f.Cell)
		}
		p.Line("noticed%s in %s", where, f.Text)
	}
	if more := len(r.Findings) - listed; more > 0 {
		p.Line("noticed %s more", textview.Number(more))
	}
}

func renderProse(p *textview.Page, findings []lint.Finding) {
	const listed = 8
	for _, f := range findings[:min(len(findings), listed)] {
		p.Line("the text of %s is stale at line %d: %s", textview.Cell(f.Index, f.ID), f.Line, f.Message)
	}
	if more := len(findings) - listed; more > 0 {
		p.Line("and %s more, which check lists", textview.Number(more))
	}
}

// noteProse finds the text that this run's outputs have left behind.
func (r *Ran) noteProse(doc *document.Document) {
	r.StaleProse = slices.DeleteFunc(lint.Prose(doc), func(f lint.Finding) bool { return !slices.Contains(r.Ran, f.Other) })
}
