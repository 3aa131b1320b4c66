package jupyter

import (
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Recorder turns one kernel's messages into outputs and widget state. The zero value is ready to
// use. It is not safe for concurrent use.
type Recorder struct {
	areas    map[string]*Area   // by request id
	displays map[string][]*Area // by display id
	widgets  map[string]*widget // by comm id
	captures map[string][]*widget
	unsynced []*widget
}

// Track sends the outputs of a request to an area, until Forget. Those of other requests are dropped.
func (r *Recorder) Track(requestID string, area *Area) {
	if r.areas == nil {
		r.areas, r.displays = map[string]*Area{}, map[string][]*Area{}
	}
	r.areas[requestID] = area
}

// Forget lets go of a request's area.
func (r *Recorder) Forget(requestID string) {
	area := r.areas[requestID]
	delete(r.areas, requestID)
	for id, areas := range r.displays {
		r.displays[id] = slices.DeleteFunc(areas, func(a *Area) bool { return a == area })
	}
	maps.DeleteFunc(r.displays, func(_ string, areas []*Area) bool { return len(areas) == 0 })
}

// Record takes an IOPub message or a reply, and returns the messages that a front end would send
// back: those that tell an Output widget what it has captured.
func (r *Recorder) Record(m *Message) []*Message {
	area := r.areas[m.Parent.ID]
	switch m.Header.Type {
	case "comm_open", "comm_msg", "comm_close":
		if r.comm(m) && area != nil {
			area.version++ // the widgets' state is saved with the outputs
		}
	case "status":
		return r.syncWidgets()
	case "execute_input", "execute_reply":
		if area != nil {
			recordExecution(area, rawjson.Decode(m.Content))
		}
	case "clear_output":
		if area = r.destination(m); area != nil {
			area.clear(rawjson.Decode(m.Content).Get("wait").IsTrue())
		}
	case "stream", "display_data", "update_display_data", "execute_result", "error":
		r.output(m)
	}
	return nil
}

func recordExecution(area *Area, content *rawjson.Value) {
	if count, ok := content.Get("execution_count").Int(); ok && count != area.count {
		area.count = count
		area.version++
	}
	for _, payload := range content.Get("payload").Elements() {
		var page notebook.Output
		if payload.Get("source").Text() == "page" && page.UnmarshalJSON(payload.Bytes()) == nil {
			page.Type = notebook.DisplayData
			area.Add(page)
		}
	}
}

func (r *Recorder) output(m *Message) {
	var o notebook.Output
	if o.UnmarshalJSON(m.Content) != nil {
		return
	}
	o.Type = notebook.OutputType(m.Header.Type)
	displayID := ""
	if o.Data != nil {
		displayID = rawjson.Decode(m.Content).Get("transient", "display_id").Text()
	}
	if displayID != "" && r.displays != nil {
		r.displays[displayID] = slices.DeleteFunc(r.displays[displayID], func(a *Area) bool { return !a.update(displayID, o) })
	}
	if m.Header.Type == "update_display_data" {
		return
	}
	area := r.destination(m)
	if area == nil {
		return
	}
	area.add(o, displayID)
	if displayID != "" && r.displays != nil && !slices.Contains(r.displays[displayID], area) {
		r.displays[displayID] = append(r.displays[displayID], area)
	}
}

// destination is the innermost Output widget that captures the request, or else the request's area.
func (r *Recorder) destination(m *Message) *Area {
	area, captors := r.areas[m.Parent.ID], r.captures[m.Parent.ID]
	if len(captors) == 0 {
		return area
	}
	w := captors[len(captors)-1]
	if area != nil {
		w.area.Limit = area.Limit
	}
	if !slices.Contains(r.unsynced, w) {
		r.unsynced = append(r.unsynced, w)
	}
	return &w.area
}
