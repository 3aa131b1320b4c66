package scheduler

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
)

// A Gate is a question that waits for a person.
type Gate struct {
	Cell    string          `json:"cell"`
	Message string          `json:"message"`
	Value   json.RawMessage `json:"value"`
	// Hash names what is asked. An answer that quotes it counts for nothing else.
	Hash string `json:"hash"`
}

func (c *cell) gate() Gate {
	var shown struct {
		Message string          `json:"gate_message"`
		Value   json.RawMessage `json:"value"`
	}
	_ = json.Unmarshal(c.begun.Input, &shown)
	return Gate{Cell: c.path, Message: cmp.Or(shown.Message, c.node.Name, "Go on?"), Value: shown.Value, Hash: c.begun.Hash}
}

// GatesWaiting counts the gates that can be answered.
func (m *Machine) GatesWaiting() int {
	if m.end != nil || m.stop != nil {
		return 0
	}
	return m.count[Waiting]
}

// Gates lists those that wait.
func (m *Machine) Gates() (gates []Gate) {
	if m.GatesWaiting() > 0 {
		m.top.each(func(c *cell) {
			if c.status == Waiting {
				gates = append(gates, c.gate())
			}
		})
	}
	return gates
}

// Answer makes the entry for a person's answer, of which Path, Action and By are set, and Hash, Note and
// for an edit Output may be. The path may lack its turns if only one such gate waits.
func (m *Machine) Answer(e Entry) (Entry, error) {
	var fitting, all []string
	for _, g := range m.Gates() {
		if all = append(all, g.Cell); g.Cell == e.Path || strings.HasPrefix(g.Cell, e.Path+".") {
			fitting = append(fitting, g.Cell)
		}
	}
	waiting := "no gate of this run waits"
	if len(all) > 0 {
		waiting = "these wait: " + strings.Join(all[:min(len(all), 20)], ", ")
	}
	id, _, _ := strings.Cut(e.Path, ".")
	switch node := m.graph.Node(id); {
	case node == nil || node.Type != flow.Checkpoint:
		return e, fault.New(fault.NotFound, "the run has no gate %q", e.Path).Next("%s", waiting)
	case len(fitting) == 0:
		return e, fault.New(fault.Conflict, "the gate %s does not wait: it has been answered or not been reached, or the run has ended", e.Path).
			Next("%s", waiting)
	case len(fitting) > 1:
		return e, fault.New(fault.Ambiguous, "the gate %s waits in %d turns", e.Path, len(fitting)).Next("name one; %s", waiting)
	}
	gate := m.cells[fitting[0]].gate()
	if e.Hash != "" && e.Hash != gate.Hash {
		return e, fault.New(fault.Conflict, "the gate %s now asks something else", gate.Cell).Next("look at the run again")
	}
	switch e.Kind, e.Path, e.Hash = Answered, gate.Cell, gate.Hash; e.Action {
	case Approve:
		e.Output = gate.Value
	case Reject:
		e.Output, e.Error = nil, fault.New(fault.Refused, "%s rejected it: %s", e.By, cmp.Or(e.Note, "they gave no reason")).
			Next("replay the run with a change, or resume it to be asked again")
	}
	return e, nil
}
