package run

import (
	"bytes"
	"slices"

	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
	"github.com/nbkeel/nbkeel/notebook"
)

// An account is what the audit log is told of a run, beyond its result.
type account struct {
	cells   []audit.Cell
	outside []string
}

// addCell keeps the code of a cell that fails, and of one that failed before, which is then the fix.
func (a *account) addCell(cell *notebook.Cell, ran session.Result) {
	c := audit.Cell{ID: cell.ID()}
	if ran.Status != kernel.OK {
		c.Error = ran.Problem
	}
	if c.Error != "" || bytes.Contains(cell.Field("outputs"), []byte(`"ename"`)) {
		c.Code = cell.Source()
	}
	a.cells = append(a.cells, c)
	a.addOutside("cell "+c.ID, ran.Outside)
}

func (a *account) addOutside(what string, effects []string) {
	for _, effect := range effects {
		if line := what + ": " + effect; len(a.outside) < 100 && !slices.Contains(a.outside, line) {
			a.outside = append(a.outside, line)
		}
	}
}

// Describe implements audit.Describer.
func (r *Ran) Describe(record *audit.Record) {
	record.Cells, record.Outside = r.account.cells, r.account.outside
	if r.Tried { // what passes in a copy has fixed nothing
		record.Cells = slices.DeleteFunc(slices.Clone(record.Cells), func(c audit.Cell) bool { return c.Error == "" })
	}
	if r.DryRun {
		record.Effect = string(op.Read)
	}
	if r.Error != nil {
		record.Error = r.Error.Message
	}
}

// Describe implements audit.Describer.
func (u *Undone) Describe(record *audit.Record) {
	if u.Error != nil {
		record.Error = u.Error.Message
	}
}
