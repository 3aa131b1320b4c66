package scheduler

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
)

// A Gate is a question that waits for a person.
type Gate struct {
	Cell    string          `json:"cell"`
	Message string          `json:"message"`
	Value   json.RawMessage `json:"value"`
	// Hash names what is asked. An answer that quotes it counts for nothing else.
	Hash       string      `json:"hash"`
	Editable   bool        `json:"editable"`          // an edit of the value would be used
	ReadBy     []string    `json:"read_by,omitempty"` // the cells that would get it
	Rejections []Rejection `json:"rejections,omitempty"`
}

// A Rejection is an answer that stopped the run, which has been resumed since.
type Rejection struct {
	By   string    `json:"by"`
	Note string    `json:"note,omitempty"`
	Time time.Time `json:"time"`
}

func (c *cell) rejections() (all []Rejection) {
	for i, e := range c.ends {
		if e.Action == Reject && (i < len(c.ends)-1 || c.status != RunFailed) {
			all = append(all, Rejection{e.By, e.Note, e.Time})
		}
	}
	return all
}

func (m *Machine) question(c *cell) Gate {
	var shown struct {
		Message string          `json:"gate_message"`
		Value   json.RawMessage `json:"value"`
	}
	_ = json.Unmarshal(c.begun.Input, &shown)
	use := m.editUses.At(c.node)
	return Gate{
		Cell: c.path, Message: cmp.Or(shown.Message, c.node.Name, "Go on?"), Value: shown.Value, Hash: c.begun.Hash,
		Editable: use.Used, ReadBy: use.Readers, Rejections: c.rejections(),
	}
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
				gates = append(gates, m.question(c))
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
	c := m.cells[fitting[0]]
	gate := m.question(c)
	if e.Hash != "" && e.Hash != gate.Hash {
		return e, fault.New(fault.Conflict, "the gate %s now asks something else", gate.Cell).Next("look at the run again")
	}
	switch e.Kind, e.Path, e.Hash = Answered, gate.Cell, gate.Hash; e.Action {
	case Approve:
		e.Output = gate.Value
	case Edit:
		return e, m.checkEdit(c, e.Output)
	case Reject:
		e.Output, e.Error = nil, fault.New(fault.Refused, "%s rejected it: %s", e.By, whyRejected(e.Note)).
			Next("replay the run with a change, or resume it to be asked again")
	}
	return e, nil
}

// checkEdit refuses an edit in spite of which the run would go on with what the person has changed.
func (m *Machine) checkEdit(c *cell, value json.RawMessage) error {
	use := m.editUses.At(c.node)
	if !use.Used {
		return fault.New(fault.Conflict, "no cell after the gate %s reads its value, so an edit would change nothing", c.path).
			Next("approve or reject it; in the flow, have a cell that depends on the gate read .cells.%s", c.node.ID)
	}
	parts := partsOf(value)
	for _, key := range use.Keys {
		if parts[key] == nil {
			return fault.New(fault.Usage, "the value has no key %q, and a later cell reads that part", key).
				Next("give a JSON object that keeps these keys: %s", strings.Join(use.Keys, ", "))
		}
	}
	return nil
}

// partsOf returns a gate's value under the keys of flow.Node.Shows.
func partsOf(value json.RawMessage) map[string]json.RawMessage {
	var parts map[string]json.RawMessage
	if json.Unmarshal(value, &parts) != nil || parts == nil {
		parts = map[string]json.RawMessage{}
	}
	parts[""] = value
	return parts
}
