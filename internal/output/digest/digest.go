// Package digest turns a cell's outputs into what a model or a terminal can use: short plain text,
// and pictures as files.
package digest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/chart"
	"github.com/nbkeel/nbkeel/internal/output/htmltable"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// An Output is one output, digested.
type Output struct {
	Type    notebook.OutputType `json:"output_type"`
	Kind    string              `json:"kind"`              // stdout, stderr, text, table, picture, error, widget, chart, html, …
	Summary string              `json:"summary"`           // a few words, for an outline
	Text    string              `json:"text,omitempty"`    // what it says
	Picture string              `json:"picture,omitempty"` // the file that holds it
	Note    string              `json:"note,omitempty"`    // why a chart has no picture

	chart *chart.Chart
	svg   string
}

// Brief is the summary cut down for a list of all cells. It keeps an error, a table's columns and a
// short value, but not the start of a long text, which says little and is often costly digits.
func (d Output) Brief() string {
	about, start, _ := strings.Cut(d.Summary, ": ")
	start = strings.Join(strings.Fields(start), " ")
	switch {
	case d.Kind == "error":
		return d.Summary
	case d.Kind == "picture" || start == "" || isPlaceholder(start) && strings.Contains(start, " at 0x"):
		return d.Kind
	case d.Kind == "table":
		return "table: " + start
	case about != d.Kind: // it has a count of lines
		return about
	}
	return d.Kind + ": " + textview.Shorten(start, 32)
}

// Alike reports whether two lists of outputs give a reader the same text and pictures.
func Alike(a, b []notebook.Output) bool {
	return slices.EqualFunc(Merge(a), Merge(b), func(x, y notebook.Output) bool {
		if mediaType := pictureType(x.Data); mediaType != "" {
			one, _ := x.Data.Binary(mediaType)
			other, err := y.Data.Binary(mediaType)
			return err == nil && len(one) > 0 && bytes.Equal(one, other)
		}
		one, other := Of(x), Of(y)
		if one.chart != nil && other.chart != nil {
			return bytes.Equal(one.chart.Spec, other.chart.Spec) && one.Text == other.Text
		}
		return one == other
	})
}

// Summaries digests outputs for an outline: without their text and pictures.
func Summaries(outputs []notebook.Output) []Output {
	digests := make([]Output, 0, len(outputs))
	for _, o := range Merge(outputs) {
		d := Of(o)
		d.Text = ""
		digests = append(digests, d)
	}
	return digests
}

// Whole digests outputs with their text, and saves their pictures. With verbatim, tracebacks stay
// whole and values are shown as the kernel's own plain text.
func Whole(outputs []notebook.Output, verbatim bool) []Output {
	digests := make([]Output, 0, len(outputs))
	for _, o := range Merge(outputs) {
		d := Of(o)
		switch {
		case d.Kind == "picture":
			d.savePicture(o.Data)
		case verbatim && d.chart != nil:
			d.Text = ansi.Plain(d.chart.Text(true))
		case verbatim && len(o.Traceback) > 0:
			d.Text = ansi.Plain(strings.Join(o.Traceback, "\n"))
		case verbatim && o.Data["text/plain"] != nil:
			d.Text = ansi.Plain(o.Data.Text("text/plain"))
		case verbatim && o.Type == notebook.Stream:
			d.Text = ansi.Plain(o.Text)
		}
		digests = append(digests, d)
	}
	return digests
}

// Merge joins adjacent streams of one name, which some tools store chunk by chunk.
func Merge(outputs []notebook.Output) []notebook.Output {
	var merged []notebook.Output
	for i := 0; i < len(outputs); {
		o := outputs[i]
		chunks := []string{o.Text}
		for i++; i < len(outputs) && o.Type == notebook.Stream && outputs[i].Type == o.Type && outputs[i].Name == o.Name; i++ {
			chunks = append(chunks, outputs[i].Text)
		}
		o.Text = strings.Join(chunks, "")
		merged = append(merged, o)
	}
	return merged
}

// Of digests one output, without saving its picture.
func Of(o notebook.Output) Output {
	d := Output{Type: o.Type}
	switch o.Type {
	case notebook.Stream:
		d.Kind, d.Text = cmp.Or(o.Name, "stdout"), o.Text
	case notebook.Error:
		d.Kind, d.Text = "error", Traceback(o)
		d.Summary = "error " + textview.Shorten(errorMessage(o), 80)
	default:
		d.choose(o.Data)
	}
	if d.Text = HideBase64(ansi.Plain(d.Text)); d.Summary == "" {
		d.Summary = summarise(d.Kind, d.Text)
	}
	return d
}

func summarise(kind, text string) string {
	if lines := strings.Count(strings.TrimSpace(text), "\n") + 1; lines > 1 {
		kind += ", " + textview.Count(lines, "line")
	}
	if first, _, _ := strings.Cut(strings.TrimSpace(text), "\n"); first != "" {
		return kind + ": " + textview.Shorten(first, 50)
	}
	return kind
}

// choose picks the form of a value that says the most in the fewest words.
func (d *Output) choose(data notebook.Bundle) {
	plain := data.Text("text/plain")
	if mediaType := pictureType(data); mediaType != "" {
		d.Kind, d.Summary = "picture", describePicture(data, mediaType)
		return
	}
	if d.chart = chart.Of(data); d.chart != nil {
		d.Kind, d.Text, d.Summary = "chart", d.chart.Text(false), "chart: "+textview.Shorten(ansi.Plain(d.chart.Headline()), 70)
		return
	}
	shown, rows, columns := htmltable.Text(data.Text("text/html"))
	switch {
	case data[jupyter.WidgetView] != nil:
		d.Kind, d.Text = "widget", plain
	case columns > 0 && !strings.Contains(shown, plain) || columns > 0 && plain == "":
		header, _, _ := strings.Cut(shown[strings.LastIndexByte(shown[:max(strings.IndexByte(shown, '|'), 0)], '\n')+1:], "\n")
		d.Kind, d.Text = "table", shown
		d.Summary = fmt.Sprintf("table, %s shown: %s", textview.Count(rows, "row"), textview.Shorten(strings.Trim(header, "| "), 60))
	case plain != "" && (len(data) == 1 || !isPlaceholder(plain)):
		d.Kind, d.Text = "text", plain
	case data["text/markdown"] != nil:
		d.Kind, d.Text = "markdown", data.Text("text/markdown")
	case data["text/latex"] != nil:
		d.Kind, d.Text = "latex", data.Text("text/latex")
	case data["application/json"] != nil:
		d.Kind, d.Text = "json", data.Text("application/json")
	case shown != "":
		d.Kind, d.Text = "html", shown
	case len(data) <= 1 && plain == "" && (len(data) == 0 || data["text/plain"] != nil):
		d.Kind = "text"
	default:
		d.Kind, d.Text = "other", "["+strings.Join(slices.Sorted(maps.Keys(data)), ", ")+"]"
	}
}

// isPlaceholder recognises the likes of <IPython.core.display.HTML object>.
func isPlaceholder(plain string) bool {
	return strings.HasPrefix(plain, "<") && strings.HasSuffix(plain, ">") && !strings.Contains(plain, "\n")
}

// Render adds outputs to a page, clipped to a budget of tokens between them; 0 is none.
func Render(p *textview.Page, outputs []Output, tokens int, more string) {
	for _, o := range outputs {
		if o.Text != "" {
			text := o.Text
			if o.Kind == "stderr" || o.Kind == "widget" || o.Kind == "chart" {
				text = "[" + o.Kind + "] " + text
			}
			share := tokens
			if tokens > 0 {
				share = max(tokens/len(outputs), 100)
			}
			p.Text(textview.Clip(text, share, more))
		}
		o.RenderPicture(p)
	}
}

// RenderPicture adds the output's picture to a page, or the reason that it has none.
func (d Output) RenderPicture(p *textview.Page) {
	switch {
	case d.Picture != "":
		p.Picture(d.Summary, d.Picture)
	case d.Kind == "picture":
		p.Line("[%s]", d.Summary)
	}
	if d.Note != "" {
		p.Line("[%s]", d.Note)
	}
}
