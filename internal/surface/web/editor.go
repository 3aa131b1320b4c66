package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/notebook"
)

// An editor is the one open form: for a cell's text, or for a new cell.
type editor struct {
	Key           string // it stays the same while the form is open
	Cell, Rev     string // that is being edited, as it was when that began
	After, Before string // the cell that a new one goes beside; neither for the last
	Text          string
	Type          notebook.CellType
	Placed        bool   // that cell is there
	Now           string // the cell's rev, if that is no longer Rev
	Twin          bool   // its text is the same, but it may be another cell with that text
	Partial       bool   // the page has not got all of the cell's text, so saving would lose some
	Failure       *fault.Error
}

// editor returns the form that the request asks for, or nil, and adds it to the page's address.
func (v *visit) editor(shown *view.View, address url.Values) *editor {
	e := &editor{Cell: v.field("edit"), Rev: v.field("rev"), After: v.field("after"), Before: v.field("before"), Type: notebook.Code}
	if e.anchor() == "" && !v.r.Form.Has("after") {
		return nil
	}
	i := slices.IndexFunc(shown.Cells, func(c view.Cell) bool { return c.ID == e.anchor() })
	if e.Placed = i >= 0; e.Cell == "" {
		address.Set(e.place(), e.anchor())
	} else {
		if e.Placed {
			e.open(shown.Cells[i])
		}
		address.Set("edit", e.Cell)
		address.Set("rev", e.Rev)
	}
	e.Key = fmt.Sprintf("editor-%.6x", sha256.Sum256([]byte(e.place()+" "+e.anchor())))
	return e
}

func (e *editor) anchor() string { return cmp.Or(e.Cell, e.Before, e.After) }

// place says where the form stands, as seen from its anchor.
func (e *editor) place() string {
	switch {
	case e.Cell != "":
		return "in"
	case e.Before != "":
		return "before"
	}
	return "after"
}

// Lost reports whether the cell that the form belongs to has left the notebook.
func (e *editor) Lost() bool { return !e.Placed && e.anchor() != "" }

func (e *editor) open(c view.Cell) {
	e.Text, e.Rev, e.Type = c.Source, cmp.Or(e.Rev, c.ExactRev), c.Type
	if e.Rev != c.ExactRev {
		e.Now, e.Twin = c.ExactRev, strings.HasPrefix(e.Rev, c.Rev)
	} else if notebook.RevOf(c.Type, c.Source) != c.Rev {
		e.Partial = true // it was clipped, or a credential was redacted
	}
}
