package document

import (
	"slices"

	"github.com/nbkeel/nbkeel/notebook"
)

// A Source is code that a notebook once had, or that ran in its kernel.
type Source struct {
	Cell  string // "" for scratch code
	After string // the cell that stood above it
	Text  string
}

// EarlierSources lists the code in the undo history, the newest first.
func (r Ref) EarlierSources() (sources []Source) {
	undoLog := r.UndoHistory()
	for _, e := range slices.Backward(undoLog.Entries()) {
		if e.Op == "eval" {
			sources = append(sources, Source{Text: e.Text})
		}
		for _, change := range e.Changes {
			if before, err := undoLog.Before(change); err == nil {
				if cell, err := Earlier(before); err == nil && cell.Type() == notebook.Code {
					sources = append(sources, Source{Cell: change.Cell, After: change.Above, Text: cell.Source()})
				}
			}
		}
	}
	return sources
}
