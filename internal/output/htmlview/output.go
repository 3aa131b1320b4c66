package htmlview

import (
	"cmp"
	"encoding/json"
	"html/template"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/chart"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// Options give the URLs of what a page loads apart. With none, it is self-contained. An index is that of an output in its cell.
type Options struct {
	// Picture is where the function Picture's result for an output is served.
	Picture func(index int, mediaType string) string
	// Frame is where an output's text/html is served as FramePage, with FramePolicy.
	Frame func(index int) string
	// Link and Image map a relative path in Markdown or HTML, which may lead anywhere, to a URL, or to "" for none.
	Link, Image func(path string) string
	// Attachment is where a cell's attachment is served, or "" if it has none of that name.
	Attachment func(name string) string
	// Secrets are redacted before colouring or a cut can take them apart. What an operation has returned needs none.
	Secrets *secret.Set
	// Widgets is that entry of the notebook's metadata, if it has one.
	Widgets *rawjson.Value

	// Charts, if set, gathers the charts that a page is to draw. Without it they are described.
	Charts *chart.Page

	widgetsLeft *int
}

const maxOutputs = 100 // of one cell

// Source shows a cell's text: Markdown laid out, and code coloured as that language.
func Source(c *notebook.Cell, language string, options Options) template.HTML {
	if c.Type() == notebook.Markdown {
		return markdown(options.Secrets.Redact(c.Source()), c.Attachments(), options)
	}
	return Text(c.Type(), c.Source(), language, options)
}

// Text is Source for a cell that is not at hand, whose attachments only the options know.
func Text(t notebook.CellType, source, language string, options Options) template.HTML {
	source = options.Secrets.Redact(source)
	switch t {
	case notebook.Markdown:
		return markdown(source, nil, options)
	case notebook.Code:
		return Code(Language(language), source)
	default:
		return Code("", source)
	}
}

// Language is that of a notebook's code, given what its metadata says.
func Language(stated string) string { return cmp.Or(stated, "python") }

// Output shows one output, which has the index 0 for the options.
func Output(o notebook.Output, options Options) template.HTML {
	return Outputs([]notebook.Output{o}, options)
}

// Outputs shows the outputs of one cell, with the pieces of a stream joined.
func Outputs(outputs []notebook.Output, options Options) template.HTML {
	var out strings.Builder
	for i, shown := 0, 0; i < len(outputs); i, shown = i+1, shown+1 {
		if (shown == maxOutputs || out.Len() > 4*maxEmbedded) && i < len(outputs)-1 { // the last is often the error
			out.WriteString(remark(textview.Count(len(outputs)-1-i, "output") + " not shown."))
			i = len(outputs) - 1
		}
		o := outputs[i]
		chunks := []string{o.Text}
		for ; o.Type == notebook.Stream && i+1 < len(outputs) && outputs[i+1].Type == o.Type && outputs[i+1].Name == o.Name; i++ {
			chunks = append(chunks, outputs[i+1].Text)
		}
		o.Text = strings.Join(chunks, "")
		if body := options.output(i, options.redacted(o)); body != "" {
			out.WriteString(`<div class="output">` + body + "</div>")
		}
	}
	return trusted(out.String())
}

func (options Options) redacted(o notebook.Output) notebook.Output {
	data := o.Data
	o.Data = nil
	o = secret.RedactAll(options.Secrets, o)
	o.Data = options.redactedData(data)
	return o
}

func (options Options) redactedData(data notebook.Bundle) notebook.Bundle {
	if options.Secrets == nil {
		return data
	}
	clean := maps.Clone(data)
	for mediaType, form := range data {
		if notebook.IsJSONType(mediaType) {
			clean[mediaType] = options.Secrets.RedactJSON(form)
		} else if mediaType == svgType || !among(pictureTypes, mediaType) {
			clean[mediaType], _ = json.Marshal(options.Secrets.Redact(data.Text(mediaType)))
		}
	}
	return clean
}

func (options Options) output(index int, o notebook.Output) string {
	switch {
	case o.Type == notebook.Stream && o.Name == "stderr":
		return terminal("stderr", o.Text)
	case o.Type == notebook.Stream:
		return terminal("", o.Text)
	case o.Type == notebook.Error:
		return terminal("traceback", cmp.Or(strings.Join(o.Traceback, "\n"), o.ErrorName+": "+o.ErrorValue))
	}
	if widget := options.widget(o.Data); widget != "" {
		return widget
	}
	figure := chart.Of(o.Data)
	if figure != nil && options.Charts != nil && figure.Drawable() {
		return options.Charts.Add(figure)
	}
	if picture := options.picture(index, o); picture != "" {
		return picture
	}
	if figure != nil {
		return placeholder("An interactive chart, which is not drawn here.") + terminal("", figure.Text(false))
	}
	if shown := options.rich(index, o); shown != "" {
		return shown
	}
	return plain(o)
}

// rich draws the richest form of an output that needs no script. It returns "" if that is plain text.
// The types of image are in picture.go.
func (options Options) rich(index int, o notebook.Output) string {
	if shown := options.html(index, o.Data.Text("text/html")); shown != "" {
		return shown
	}
	switch {
	case o.Data["text/markdown"] != nil:
		return string(markdown(o.Data.Text("text/markdown"), nil, options))
	case o.Data["text/latex"] != nil:
		return latex(o.Data.Text("text/latex"))
	case o.Data["application/json"] != nil:
		return string(Value(o.Data["application/json"]))
	}
	return ""
}

func (options Options) html(index int, fragment string) string {
	has := func(part string) bool { return strings.Contains(fragment, part) }
	dataFrame := has(`class="dataframe"`)
	if styled := has("<svg") || has("<style") && !dataFrame && !has("<script"); styled && options.Frame != nil {
		return frame(options.Frame(index), fragment)
	}
	foldsByStyles := has("<style") && has("<input") // as a scikit-learn estimator does
	if fragment == "" || len(fragment) > maxMarkup || foldsByStyles {
		return ""
	}
	s := &sanitiser{Options: options}
	clean, _ := s.clean(fragment)
	if !showsAnything(clean) {
		return ""
	}
	if dataFrame {
		return `<section class="prose data">` + clean + "</section>"
	}
	return `<section class="prose">` + clean + "</section>"
}

// showsAnything takes sanitised HTML, in which every < starts a tag.
func showsAnything(clean string) bool {
	for tag := range strings.SplitSeq(clean, "<") {
		if strings.HasPrefix(tag, "img ") || strings.TrimSpace(tag[strings.IndexByte(tag, '>')+1:]) != "" {
			return true
		}
	}
	return false
}

// latex takes formulas among text, or one formula without delimiters.
func latex(source string) string {
	source, cut := head(strings.TrimSpace(source), 4*maxFormula)
	var f formulas
	text := f.lift(strings.NewReplacer(`\\`, `\\`, `\[`, "$$", `\]`, "$$", `\(`, "$", `\)`, "$").Replace(source))
	if len(f) == 0 {
		text = f.lift("$$" + source + "$$")
	}
	return `<section class="prose">` + f.set(text) + "</section>" + cut
}

// plain shows an output's text, and says what else it holds.
func plain(o notebook.Output) string {
	text := o.Data.Text("text/plain")
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(o.Data)), func(mediaType string) bool { return mediaType == "text/plain" })
	if len(others) == 0 && text == "" {
		return ""
	}
	if len(others) == 0 {
		return terminal("", text)
	}
	const elsewhere = " Open the notebook in Jupyter to see it."
	switch d := digest.Of(o); d.Kind {
	case "widget":
		return placeholder("A widget (" + textview.Shorten(d.Text, 80) + "), which needs a live front end." + elsewhere)
	case "text":
		return terminal("", text)
	}
	return placeholder("This output (" + textview.Shorten(strings.Join(others, ", "), 120) + ") needs script, or is too large or damaged." + elsewhere)
}

func placeholder(text string) string { return `<p class="placeholder">` + escape(text) + "</p>" }
