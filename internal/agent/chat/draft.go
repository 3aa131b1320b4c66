package chat

import (
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
)

// A draft is a reply that others read while it is written.
type draft struct {
	file string // of its chat

	mu      sync.Mutex
	message Message // it has details once the turn has ended
	text    strings.Builder
	tools   []persona.ToolCall
	notes   []string
}

func (d *draft) add(e persona.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.text.WriteString(e.Text); e.Note != "" {
		d.notes = append(d.notes, e.Note)
	}
	if e.Tool == nil {
		return
	}
	if i := slices.IndexFunc(d.tools, func(call persona.ToolCall) bool { return call.ID == e.Tool.ID }); i >= 0 {
		d.tools[i].Title, d.tools[i].Status = e.Tool.Title, e.Tool.Status
	} else {
		d.tools = append(d.tools, persona.ToolCall{ID: e.Tool.ID, Title: e.Tool.Title, Status: e.Tool.Status, At: d.text.Len()})
	}
}

func (d *draft) end(turn *Turn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.message = turn.message(d.message.ID)
}

// now returns the reply so far. Its details have no Stop before its end.
func (d *draft) now() Message {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.message
	if m.Metadata.Details == nil {
		m.Body, m.Metadata.Details = d.text.String(), &Details{Tools: slices.Clone(d.tools), Notes: slices.Clone(d.notes)}
	}
	return m
}
