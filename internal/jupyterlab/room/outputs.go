package room

import (
	"maps"
	"reflect"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/yjs"
	"github.com/nbkeel/nbkeel/notebook"
)

// plainOutputs has whole strings where a file may have lists of lines.
func plainOutputs(list *rawjson.Value) (outputs []map[string]any) {
	for _, value := range list.Elements() {
		output := objectOf(value)
		if output["output_type"] == string(notebook.Stream) {
			output["text"] = value.Get("text").Text()
		}
		for mediaType, form := range value.Get("data").Members() {
			if form.IsArray() && !notebook.IsJSONType(mediaType) {
				output["data"].(map[string]any)[mediaType] = form.Text()
			}
		}
		outputs = append(outputs, output)
	}
	return outputs
}

func sharedOutputs(outputs []map[string]any) (shared []any) {
	for _, output := range outputs {
		output = maps.Clone(output)
		if text, ok := output["text"].(string); ok {
			output["text"] = yjs.Text(text)
		}
		shared = append(shared, yjs.Map(output))
	}
	return shared
}

// updateOutputs changes only the end of the list, and of its last stream: JupyterLab shows anything
// that is inserted as if it had been appended.
func updateOutputs(cell *yjs.Type, was, now []map[string]any) {
	list := yjs.As(cell.Get("outputs"), yjs.ArrayKind)
	if list == nil {
		cell.Set("outputs", yjs.Array(sharedOutputs(now)))
		return
	}
	same := 0
	for same < min(len(was), len(now)) && reflect.DeepEqual(was[same], now[same]) {
		same++
	}
	if same == len(was)-1 && same < len(now) && was[same]["name"] == now[same]["name"] {
		text := yjs.As(yjs.As(list.Values()[same], yjs.MapKind).Get("text"), yjs.TextKind)
		grown, _ := now[same]["text"].(string)
		if more, extends := strings.CutPrefix(grown, text.String()); extends && text != nil && text.Len() > 0 {
			text.InsertText(text.Len(), more)
			same++
		}
	}
	// The new go behind the old. In front, JupyterLab would merge a stream into the old one, and then remove both.
	list.Insert(len(was), sharedOutputs(now[same:])...)
	list.Delete(same, len(was)-same)
}
