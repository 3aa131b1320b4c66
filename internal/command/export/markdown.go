package export

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/notebook"
)

// A markdownWriter puts pictures in a folder beside the file, as GitHub shows none that are written into it.
type markdownWriter struct {
	*report
	blocks []string
	err    error
}

func asMarkdown(ctx context.Context, r *report) (string, error) {
	w := &markdownWriter{report: r}
	for _, p := range r.parts {
		if p.warning != "" {
			w.add("> **" + p.warning + "**")
		}
		if p.Type() == notebook.Markdown {
			w.addProse(p.Cell)
		} else if p.showsSource {
			w.addFenced(htmlview.Language(r.doc.Language()), p.Source())
		}
		for _, o := range p.outputs {
			digests := digest.Whole([]notebook.Output{o}, false)
			if digests[0].Kind == "chart" {
				digest.Draw(ctx, digests)
			}
			w.addOutput(o, digests[0])
		}
		if p.caveat != "" {
			w.add("*" + p.caveat + "*")
		}
	}
	return secret.Redact(strings.Join(w.blocks, "\n\n") + "\n"), w.err
}

func (w *markdownWriter) add(block string) {
	w.blocks = append(w.blocks, strings.TrimRight(block, "\r\n"))
}

func (w *markdownWriter) addFenced(language, text string) {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	w.add(fence + language + "\n" + strings.TrimRight(text, "\r\n") + "\n" + fence)
}

func (w *markdownWriter) addProse(c *notebook.Cell) {
	text := c.Source()
	for name, data := range c.Attachments() {
		if kept := digest.Attachments(map[string]notebook.Bundle{name: data})[0].Picture; kept != "" {
			address := w.picture(kept)
			text = strings.NewReplacer("attachment:"+name, address, "attachment:"+url.PathEscape(name), address).Replace(text)
		}
	}
	w.add(text)
}

func (w *markdownWriter) addOutput(o notebook.Output, d digest.Output) {
	switch {
	case d.Picture != "":
		w.add("![" + d.Kind + "](" + w.picture(d.Picture) + ")")
	case d.Kind == "table": // an empty line would end the HTML
		w.add(strings.ReplaceAll(string(htmlview.Output(o, htmlview.Options{})), "\n", " "))
	case d.Kind == "markdown" || d.Kind == "latex":
		w.add(d.Text)
	case d.Text != "":
		w.addFenced("text", d.Text)
	}
	if d.Note != "" {
		w.call.Warn("a chart is described and not drawn; " + d.Note)
	}
}

// picture copies a kept picture, whose name follows from its content, and returns its address.
func (w *markdownWriter) picture(kept string) string {
	folder := strings.TrimSuffix(w.file, filepath.Ext(w.file)) + "_files"
	content, err := os.ReadFile(kept)
	if err == nil {
		err = save(filepath.Join(folder, filepath.Base(kept)), content)
	}
	w.err = errors.Join(w.err, err)
	return url.PathEscape(filepath.Base(folder)) + "/" + filepath.Base(kept)
}
