package lint

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Report is the result of check.
type Report struct {
	Notebooks int       `json:"notebooks"`
	Findings  []Finding `json:"findings"`
	format    string
}

// Outcome is Failed if anything was found.
func (r *Report) Outcome() op.Outcome {
	if len(r.Findings) > 0 {
		return op.Failed
	}
	return op.Done
}

// Render implements op.Result.
func (r *Report) Render(p *textview.Page) {
	switch r.format {
	case "json":
		text, _ := json.Marshal(r)
		p.Text(string(text))
	case "github":
		for _, f := range r.Findings {
			p.Text(f.annotation())
		}
	default:
		r.renderText(p)
	}
}

func (r *Report) renderText(p *textview.Page) {
	for i, f := range r.Findings {
		if i == 0 || r.Findings[i-1].Path != f.Path {
			p.Gap()
			p.Text(printable(f.Path))
		}
		p.Line("  %s [%s]", printable(f.placed()), f.Rule)
		// A run of findings with one cure gives it once, at its end.
		if i+1 == len(r.Findings) || r.Findings[i+1].Fix != f.Fix || r.Findings[i+1].Path != f.Path {
			p.Line("    %s", printable(f.Fix))
		}
	}
	p.Gap()
	if len(r.Findings) == 0 {
		p.Line("nothing found in %s", textview.Count(r.Notebooks, "notebook"))
		return
	}
	p.Line("%s in %s; to silence one, put `# nbkeel: ignore[RULE]` on its line",
		textview.Count(len(r.Findings), "finding"), textview.Count(r.Notebooks, "notebook"))
}

// placed returns the message, after its place in the notebook.
func (f Finding) placed() string {
	switch {
	case f.Index < 0:
		return f.Message
	case f.Line == 0:
		return fmt.Sprintf("%s: %s", textview.Cell(f.Index, f.ID), f.Message)
	}
	return fmt.Sprintf("%s, line %d: %s", textview.Cell(f.Index, f.ID), f.Line, f.Message)
}

// printable keeps a notebook's text from starting a line of its own, or steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// annotation returns a workflow command of GitHub Actions, which a line end in the text would cut short.
func (f Finding) annotation() string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	return fmt.Sprintf("::error file=%s,line=%d,title=nbkeel %s::%s",
		property.Replace(filepath.ToSlash(f.Path)), f.FileLine, f.Rule, data.Replace(printable(f.placed())+"\n"+f.Fix))
}

// RenderBrief lists the first few findings under a heading, without their cures.
func RenderBrief(p *textview.Page, heading string, findings []Finding) {
	const listed = 8
	if len(findings) > 0 {
		p.Text(heading)
	}
	for _, f := range findings[:min(len(findings), listed)] {
		p.Text("  " + printable(f.placed()))
	}
	if more := len(findings) - listed; more > 0 {
		p.Line("  and %s more", textview.Number(more))
	}
}
