package run

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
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
