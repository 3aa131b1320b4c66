package htmlview

import (
	"cmp"
	"html/template"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// maxWidgets bounds one output's tree of widgets, in which a box may hold itself.
const maxWidgets = 200

// Widgets shows the stored state of each widget that a notebook's outputs display, by the ID of its model.
func Widgets(nb *notebook.Notebook) map[string]template.HTML {
	options := Options{Widgets: rawjson.Decode(nb.Metadata("widgets"))}
	if options.Widgets == nil {
		return nil
	}
	shown := map[string]template.HTML{}
	for _, c := range nb.Cells() {
		for _, o := range c.Outputs() {
			if state := options.widget(o.Data); state != "" {
				shown[modelID(o.Data)] = trusted(state)
			}
		}
	}
	return shown
}

// Widget shows the stored state of the widget that an output displays. It returns "" for any other output.
func Widget(o notebook.Output, options Options) template.HTML { return trusted(options.widget(o.Data)) }

func modelID(data notebook.Bundle) string {
	return rawjson.Decode(data[jupyter.WidgetView]).Get("model_id").Text()
}

// widget returns "" unless the output is a widget whose state is stored.
func (options Options) widget(data notebook.Bundle) string {
	if data[jupyter.WidgetView] == nil {
		return ""
	}
	if options.widgetsLeft == nil {
		options.widgetsLeft = new(maxWidgets)
	}
	if body := options.model(modelID(data)); body != "" {
		return `<section class="widget">` + body + "</section>"
	}
	return ""
}

func (options Options) model(id string) string {
	model := cmp.Or(options.Widgets.Get(jupyter.WidgetState, "state", id), options.Widgets.Get(jupyter.WidgetState, id)) // Colab has no "state"
	if *options.widgetsLeft--; model == nil || *options.widgetsLeft < 0 {
		return ""
	}
	state, kind := model.Get("state"), strings.TrimSuffix(model.Get("model_name").Text(), "Model")
	label := escape(options.Secrets.Redact(state.Get("description").Text()))
	number := func(name string) string { return escape(string(state.Get(name).Bytes())) }
	switch {
	case state.Get("children") != nil:
		return options.box(kind, state)
	case strings.HasSuffix(kind, "Progress"):
		return label + ` <progress max="` + number("max") + `" value="` + number("value") + `"></progress> `
	case kind == "HTML" || kind == "HTMLMath":
		clean, _ := (&sanitiser{Options: options}).clean(options.Secrets.Redact(state.Get("value").Text()))
		return label + " " + clean + " "
	case kind == "Output":
		var outputs []notebook.Output
		for _, stored := range state.Get("outputs").Elements() {
			if o := (notebook.Output{}); o.UnmarshalJSON(stored.Bytes()) == nil {
				outputs = append(outputs, o)
			}
		}
		options.Picture, options.Frame = nil, nil // those go by an output's place in its cell
		return string(Outputs(outputs, options))
	}
	return label + " <code>" + escape(textview.Shorten(options.Secrets.Redact(widgetValue(kind, state)), 500)) + "</code> "
}

func (options Options) box(kind string, state *rawjson.Value) string {
	var out strings.Builder
	for _, child := range state.Get("children").Strings() {
		shown := options.model(strings.TrimPrefix(child, "IPY_MODEL_"))
		if kind != "HBox" {
			shown = "<div>" + shown + "</div>"
		}
		out.WriteString(shown)
	}
	return out.String()
}

// widgetValue gives what a control is set to, or else its kind.
func widgetValue(kind string, state *rawjson.Value) string {
	index, value := state.Get("index"), state.Get("value")
	switch labels := state.Get("_options_labels").Strings(); {
	case kind == "Password":
		return "········"
	case len(labels) > 0:
		var chosen []string
		for _, each := range append(index.Elements(), index) {
			if i, ok := each.Int(); ok && i >= 0 && i < len(labels) {
				chosen = append(chosen, labels[i])
			}
		}
		return strings.Join(chosen, ", ")
	case value.IsString():
		return value.Text()
	case value != nil:
		return string(rawjson.Style{}.Encode(value, 0).Bytes())
	}
	return kind
}
