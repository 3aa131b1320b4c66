package web

import (
	"cmp"
	"html/template"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/verify"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/notebook"
)

// A shownCell is a cell on a notebook's page.
type shownCell struct {
	view.Cell
	Page          *notebookPage
	Code, Running bool
	Edited        bool // the editor follows it
	Replaced      bool // and stands for its text
	Why           []string
	Body          template.HTML
	WholeSource   string // the address of all its text, if that is clipped
	Rendered      []shownOutput
	Verified      *verify.Cell
}

type shownOutput struct {
	HTML  template.HTML
	Whole string
}

func (p *notebookPage) showCell(c view.Cell) shownCell {
	shown := shownCell{Cell: c, Page: p, Code: c.Type == notebook.Code, Running: c.ID == p.Running.ID, Why: append(why(c.Verdict), c.Prose...)}
	if e := p.Editor; e != nil && e.Placed && c.ID == cmp.Or(e.Cell, e.After) {
		shown.Edited, shown.Replaced = true, e.Cell != "" && e.Now == "" && !e.Partial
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
		if o.Clipped {
			output.Whole = at("page")
		}
		shown.Rendered = append(shown.Rendered, output)
	}
	return shown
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

// output serves a piece of a notebook on its own. The sandbox gives it no script, no network and no origin.
func (v *visit) output() error {
	as := v.field("as")
	in := &view.OutputInput{
		Path: v.notebook(), Index: v.number("index"), Attachment: v.field("attachment"), Source: as == "source", Picture: op.Path(v.field("picture")),
	}
	if id := v.field("cell"); id != "" {
		in.Cell = byID(id)
	}
	whole, err := do[*view.Whole](v, "output", in)
	if err != nil {
		return err
	}
	o := whole.Output
	mediaType, content := "text/html; charset=utf-8", []byte(o.Data.Text("text/html"))
	if as == "picture" {
		if mediaType, content = htmlview.Picture(o.Data); mediaType == "" {
			return fault.New(fault.NotFound, "that is no picture that a page may show").Next("load the notebook's page again")
		}
	} else if len(content) == 0 {
		mediaType, content = "text/plain; charset=utf-8", []byte(ansi.Plain(o.Text+strings.Join(o.Traceback, "\n")+
			cmp.Or(o.Data.Text("text/markdown"), o.Data.Text("application/json"), o.Data.Text("text/plain"))))
	}
	v.w.Header().Set("Content-Security-Policy", htmlview.FramePolicy)
	v.w.Header().Set("Content-Type", mediaType)
	_, _ = v.w.Write(content)
	return nil
}
