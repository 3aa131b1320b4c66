package run

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// An Exception is one that ended some code.
type Exception struct {
	Name    string  `json:"name"`
	Value   string  `json:"value"`
	Frames  []Frame `json:"frames"`             // those in the user's code, the outermost first
	LeftOut int     `json:"left_out,omitempty"` // frames after the second
}

// A Frame is one call on the way to an exception. It has its locals, and the globals that its line names, as they are now.
type Frame struct {
	Function  string           `json:"function"`
	File      string           `json:"file,omitempty"` // of a local module
	Cell      string           `json:"cell,omitempty"` // the ID of the cell that has this code, if one still does
	Index     *int             `json:"index,omitempty"`
	CellText  string           `json:"cell_text,omitempty"` // only on its way from the kernel
	Line      int              `json:"line"`
	Text      string           `json:"text"`
	Variables []probe.Variable `json:"variables"`
}

func (t *turn) lastExceptions(ctx context.Context, call *op.Call, doc *document.Document) (chain []Exception, err error) {
	if t.session != nil && !t.session.Ended() {
		err = t.session.Ask(ctx, "failure", struct{}{}, &chain)
	}
	if len(chain) == 0 {
		return nil, cmp.Or[error](err, fault.New(fault.NotFound, "no kernel of %s holds an exception", doc.Name).Next("run the cell that fails, and ask again"))
	}
	for _, e := range chain {
		for i := range e.Frames {
			f := &e.Frames[i]
			if c := f.cellIn(doc); c != nil {
				f.Cell, f.Index = c.ID(), new(c.Index())
			} else if f.File != "" {
				f.File = call.Name(f.File)
			}
			f.CellText = ""
		}
	}
	return secret.RedactAll(t.session.Secrets(), chain), err
}

// cellIn finds the cell with the frame's whole text or, as IPython rewrites magics, the only one with its line.
func (f *Frame) cellIn(doc *document.Document) *notebook.Cell {
	var withLine []*notebook.Cell
	for _, c := range doc.Cells() {
		lines := strings.Split(c.Source(), "\n")
		switch {
		case f.CellText == "" || c.Type() != notebook.Code:
		case strings.TrimSpace(c.Source()) == strings.TrimSpace(f.CellText):
			return c
		case f.Line > 0 && f.Line <= len(lines) && strings.TrimSpace(lines[f.Line-1]) == f.Text:
			withLine = append(withLine, c)
		}
	}
	if len(withLine) != 1 {
		return nil
	}
	return withLine[0]
}

func renderExceptions(p *textview.Page, chain []Exception) {
	for n, e := range chain {
		p.Text(map[bool]string{true: "which followed "}[n > 0] + ansi.Plain(strings.TrimSuffix(e.Name+": "+e.Value, ": ")))
		for i, f := range e.Frames {
			if i == 2 && e.LeftOut > 0 {
				p.Line("(%s left out)", textview.Count(e.LeftOut, "frame"))
			}
			p.Line("%s: %s", f.place(), f.Text)
			for _, v := range f.Variables {
				p.Text("  " + Variable{Variable: v}.describe(false))
			}
		}
	}
}

func (f Frame) place() string {
	where := f.File
	if f.Index != nil {
		where = textview.Cell(*f.Index, f.Cell)
	} else if where == "" {
		where = "code that no cell has"
	}
	if where = fmt.Sprintf("%s, line %d", where, f.Line); f.Function != "" {
		where += ", in " + f.Function
	}
	return where
}

// pointToFrames tells how to look into the exception that ended a run in a kernel which is still there.
func (r *run) pointToFrames() {
	if r.result.Status == kernel.Error && r.in.changesNotebook() && r.session != nil && r.session.HasProbe {
		r.result.Error.Hint += "\n  its frames and their variables: " +
			r.call.Audience.Say("nbkeel vars "+textview.Word(r.target.Name)+" --error", `kernel_control(action="error")`)
	}
}
