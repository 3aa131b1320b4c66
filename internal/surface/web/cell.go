package web

import (
	"html/template"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/command/verify"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/notebook"
)

// A shownCell is a cell on a notebook's page.
type shownCell struct {
	view.Cell
	Page        *notebookPage
	Code        bool
	Status      string // its state, or what goes before that: running, queued or failed
	Editor      string // where the editor stands: "in" it, "after" it, "before" it or ""
	Replaced    bool   // the editor stands for its text
	Why         []string
	Body        template.HTML
	WholeSource string // the address of all its text, if that is clipped
	Rendered    []shownOutput
	Verified    *verify.Cell
}

type shownOutput struct {
	HTML  template.HTML
	Whole string
}

func (p *notebookPage) showCell(c view.Cell) shownCell {
	shown := shownCell{Cell: c, Page: p, Code: c.Type == notebook.Code, Status: p.status(c), Why: append(why(c.Verdict), c.Prose...)}
	if e := p.Editor; e != nil && c.ID == e.anchor() {
		shown.Editor, shown.Replaced = e.place(), e.Cell != "" && e.Now == "" && !e.Partial
	}
	if verified := p.verified(); verified != nil {
		if i := slices.IndexFunc(verified, func(v verify.Cell) bool { return v.ID == c.ID }); i >= 0 {
			shown.Verified = &verified[i]
		}
	}
	options := p.options(c)
	shown.Body = htmlview.Text(c.Type, c.Source, p.Language, options)
	if c.Clipped {
		shown.WholeSource = p.outputURL("cell", c.ID, "as", "source")
	}
	for _, o := range c.Outputs {
		at := func(form string) string {
			return p.outputURL("cell", c.ID, "index", strconv.Itoa(o.Index), "as", form, "v", o.Sum)
		}
		options.Picture = func(int, string) string { return at("picture") }
		options.Frame = func(int) string { return at("page") }
		output := shownOutput{HTML: htmlview.Output(o.Output, options)}
		switch {
		case o.Chart != "":
			output.HTML = htmlview.ChartFrame(o.Chart, at("chart"))
		case o.Widget != "":
			output.HTML = o.Widget
		case o.Clipped:
			output.Whole = at("page")
		}
		shown.Rendered = append(shown.Rendered, output)
	}
	return shown
}

// Last reports whether it is the notebook's last cell.
func (c shownCell) Last() bool { return c.Index == c.Page.Total-1 }

func (p *notebookPage) status(c view.Cell) string {
	switch {
	case c.ID == p.Running.ID:
		return "running"
	case slices.ContainsFunc(p.Unfinished, func(t task) bool { return t.Cell == c.ID }):
		return "queued"
	case c.Error != "" && c.State == freshness.Fresh:
		return "failed"
	}
	return string(c.State)
}

func why(verdict freshness.Verdict) (reasons []string) {
	for _, r := range verdict.Reasons[:min(len(verdict.Reasons), 3)] {
		reasons = append(reasons, r.Text)
	}
	if caveat := verdict.Caveat(); caveat != "" {
		return []string{"it " + caveat}
	}
	if reasons == nil && verdict.State == freshness.Unknown {
		return []string{"nbkeel saw no complete run of it"}
	}
	return reasons
}

// verified returns the cells of the visitor's verify, while that holds.
func (p *notebookPage) verified() []verify.Cell {
	if p.Task == nil || p.Task.Verified == nil || p.Outdated {
		return nil
	}
	return p.Task.Verified.Cells
}

// Departures lists the first cells that failed or differed in the verify.
func (p *notebookPage) Departures() (cells []verify.Cell) {
	for _, c := range p.verified() {
		if (c.Verdict == verify.Failed || c.Verdict == verify.Differs) && len(cells) < 10 {
			cells = append(cells, c)
		}
	}
	return cells
}

func (p *notebookPage) options(c view.Cell) htmlview.Options {
	beside := func(name string) string {
		if name = path.Join(path.Dir(filepath.ToSlash(p.Path)), name); filepath.IsLocal(name) {
			return name
		}
		return ""
	}
	return htmlview.Options{
		Link: func(name string) string {
			if name = beside(name); strings.HasSuffix(name, ".ipynb") {
				return notebookURL(name)
			}
			return ""
		},
		Image: func(name string) string {
			if name = beside(name); name != "" {
				return p.outputURL("picture", name, "as", "picture")
			}
			return ""
		},
		Attachment: func(name string) string {
			if sum, ok := c.Attachments[name]; ok {
				return p.outputURL("cell", c.ID, "attachment", name, "as", "picture", "v", sum)
			}
			return ""
		},
	}
}

// outputURL takes the names and values of a query.
func (p *notebookPage) outputURL(pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	return "/output" + strings.TrimPrefix(p.URL, "/nb") + "?" + query.Encode()
}
