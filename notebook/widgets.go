package notebook

import (
	"encoding/json"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

const widgetStateType = "application/vnd.jupyter.widget-state+json"

// MendedWidgets returns metadata.widgets as Jupyter has it, if its models are not under "state", as when Colab saves them.
// nbconvert and GitHub refuse such a notebook. It returns nil if there is nothing to mend.
func (nb *Notebook) MendedWidgets() json.RawMessage {
	widgets := rawjson.Decode(nb.Metadata("widgets"))
	saved := widgets.Get(widgetStateType)
	if !widgets.IsObject() || widgets.Get("state") != nil || saved.Get("state") != nil {
		return nil
	}
	others, state := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	whole := map[string]any{"state": state, "version_major": 2, "version_minor": 0}
	for key, value := range widgets.Members() {
		if value.Get("model_name") != nil {
			state[key] = value.Bytes()
		} else {
			others[key] = value.Bytes()
		}
	}
	for key, value := range saved.Members() {
		if value.IsObject() {
			state[key] = value.Bytes()
		} else {
			whole[key] = json.RawMessage(value.Bytes())
		}
	}
	if !saved.IsObject() && len(state) == 0 {
		return nil
	}
	others[widgetStateType], _ = json.Marshal(whole)
	mended, _ := json.Marshal(others)
	return mended
}
