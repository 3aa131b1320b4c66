package verify

import (
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// account notes what the verdict holds for. With parameters, that is no notebook as it is stored.
func (t *verification) account(path op.Path) {
	v := audit.Verdict{Path: string(path), Verdict: string(t.result.Verdict)}
	doc := t.stored
	if t.result.Written {
		v.Verdict = string(Reproduced)
		doc, _ = t.doc.Open()
	}
	if doc != nil && !t.in.Any() && !t.in.Lax && !t.in.NoPictures && t.in.Sanitize == "" && t.result.Error == nil {
		v.Sum = doc.ResultSum()
	}
	for _, c := range t.result.Cells {
		if cell := t.doc.Cell(c.ID); cell != nil && c.Verdict == Failed && v.Failed == nil {
			v.Failed = &audit.Cell{ID: c.ID, Code: cell.Source(), Error: c.Problem}
		}
	}
	t.result.account = v
}

// Describe implements audit.Describer.
func (r *Report) Describe(record *audit.Record) {
	for _, n := range r.Notebooks {
		record.Verdicts = append(record.Verdicts, n.account)
	}
}
