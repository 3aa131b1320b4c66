package jupyter

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// Media types of Jupyter widgets.
const (
	WidgetView  = "application/vnd.jupyter.widget-view+json"
	WidgetState = "application/vnd.jupyter.widget-state+json"
)

type widget struct {
	id        string
	state     map[string]*rawjson.Value
	buffers   map[string]any // by path
	area      Area           // of an Output widget
	capturing string         // the request whose outputs it takes
}

func (w *widget) isOutput() bool { return w.state["_model_name"].Text() == "OutputModel" }

// comm reports whether the message is about a widget's state.
func (r *Recorder) comm(m *Message) bool {
	content := rawjson.Decode(m.Content)
	id := content.Get("comm_id").Text()
	if m.Header.Type == "comm_open" && content.Get("target_name").Text() == "jupyter.widget" {
		if r.widgets == nil {
			r.widgets, r.captures = map[string]*widget{}, map[string][]*widget{}
		}
		r.widgets[id] = &widget{id: id, state: map[string]*rawjson.Value{}, buffers: map[string]any{}}
	}
	w := r.widgets[id]
	if w == nil || content.Get("data", "method").Text() == "echo_update" {
		return false
	}
	if m.Header.Type == "comm_close" {
		r.capture(w, "")
		delete(r.widgets, id)
		return true
	}
	state := content.Get("data", "state")
	maps.Insert(w.state, state.Members())
	maps.DeleteFunc(w.buffers, func(path string, _ any) bool { // those inside a value that is replaced
		steps := rawjson.Raw([]byte(path)).Strings()
		return len(steps) > 0 && state.Get(steps[0]) != nil
	})
	for i, path := range content.Get("data", "buffer_paths").Elements() {
		if i < len(m.Buffers) {
			w.buffers[string(path.Bytes())] = map[string]any{"path": path, "encoding": "base64", "data": base64.StdEncoding.EncodeToString(m.Buffers[i])}
		}
	}
	if outputs := state.Get("outputs"); outputs != nil && w.isOutput() {
		w.area.clear(false)
		for _, v := range outputs.Elements() {
			if o := (notebook.Output{}); o.UnmarshalJSON(v.Bytes()) == nil {
				w.area.Add(o)
			}
		}
	}
	if request := state.Get("msg_id"); request != nil && w.isOutput() {
		r.capture(w, request.Text())
	}
	return true
}

func (r *Recorder) capture(w *widget, request string) {
	r.captures[w.capturing] = slices.DeleteFunc(r.captures[w.capturing], func(other *widget) bool { return other == w })
	if len(r.captures[w.capturing]) == 0 {
		delete(r.captures, w.capturing)
	}
	if w.capturing = request; request != "" {
		r.captures[request] = append(r.captures[request], w)
	}
}

func (r *Recorder) syncWidgets() (messages []*Message) {
	for _, w := range r.unsynced {
		messages = append(messages, NewMessage(Shell, "comm_msg", map[string]any{
			"comm_id": w.id,
			"data":    map[string]any{"method": "update", "buffer_paths": []any{}, "state": map[string]any{"outputs": w.outputs()}},
		}))
	}
	r.unsynced = nil
	return messages
}

func (w *widget) outputs() []any {
	list := []any{}
	for _, o := range w.area.Outputs() {
		text, _ := o.MarshalJSON()
		list = append(list, rawjson.Raw(text))
	}
	return list
}

func (w *widget) model() *rawjson.Value {
	state := map[string]any{}
	for name, value := range w.state {
		state[name] = value
	}
	if w.isOutput() {
		state["outputs"] = w.outputs()
	}
	model := map[string]any{
		"model_name": w.state["_model_name"], "model_module": w.state["_model_module"],
		"model_module_version": w.state["_model_module_version"], "state": state,
	}
	var buffers []any
	for _, path := range slices.Sorted(maps.Keys(w.buffers)) {
		buffers = append(buffers, w.buffers[path])
	}
	if buffers != nil {
		model["buffers"] = buffers
	}
	return rawjson.Raw(compact(model))
}

// Fork returns a recorder for a copy of the kernel. It has the widgets as they are now, and tracks no request.
func (r *Recorder) Fork() Recorder {
	if r.widgets == nil {
		return Recorder{}
	}
	forked := Recorder{widgets: map[string]*widget{}, captures: map[string][]*widget{}}
	for id, w := range r.widgets {
		copied := &widget{id: id, state: maps.Clone(w.state), buffers: maps.Clone(w.buffers)}
		for _, o := range w.area.Outputs() {
			copied.area.Add(o)
		}
		forked.widgets[id] = copied
	}
	return forked
}

// HasWidgets reports whether the kernel has ever opened a widget.
func (r *Recorder) HasWidgets() bool { return r.widgets != nil }

// Widgets returns the "widgets" entry for a notebook's metadata, or nil if it needs none. That is the
// state of the widgets that the outputs show and of those inside them: the kernel's where it has
// them, and otherwise the one in `stored`, the notebook's present entry.
func (r *Recorder) Widgets(outputs []notebook.Output, stored json.RawMessage) json.RawMessage {
	var queue []string
	for _, o := range outputs {
		if view := o.Data[WidgetView]; view != nil {
			queue = append(queue, rawjson.Decode(view).Get("model_id").Text())
		}
	}
	old, models := rawjson.Decode(stored), map[string]any{}
	reference := regexp.MustCompile(`"(?:IPY_MODEL_|model_id":\s*")([^"\\]+)"`)
	for ; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if models[id] != nil {
			continue
		}
		model := storedModel(old, id)
		if w := r.widgets[id]; w != nil {
			model = w.model()
		}
		if model != nil {
			models[id] = model
			for _, found := range reference.FindAllSubmatch(model.Bytes(), -1) {
				queue = append(queue, string(found[1]))
			}
		}
	}
	entry := old.Map()
	if delete(entry, WidgetState); len(models) > 0 {
		entry[WidgetState] = map[string]any{"state": models, "version_major": 2, "version_minor": 0}
	}
	if len(entry) == 0 {
		return nil
	}
	return compact(entry)
}

func storedModel(widgets *rawjson.Value, id string) *rawjson.Value {
	if model := widgets.Get(WidgetState, "state", id); model != nil {
		return model
	}
	return widgets.Get(WidgetState, id) // Colab leaves the "state" level out
}
