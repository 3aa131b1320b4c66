package scheduler

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
)

// A Report is a run as it stands.
type Report struct {
	Status Status `json:"status"`
	Reason Reason `json:"reason,omitempty"`
	// Failure is not called error, which clients of the HTTP API take for a failure of the request.
	Failure     *fault.Error `json:"failure,omitempty"`
	TotalCost   float64      `json:"total_cost"`
	TotalTokens int          `json:"total_tokens"`
	CostUnknown bool         `json:"cost_unknown,omitempty"` // TotalCost is only a lower bound
	PricesOf    string       `json:"prices_of,omitempty"`    // as in flow.Usage
	Budget      flow.Budget  `json:"budget,omitzero"`
	Ended       time.Time    `json:"ended_at,omitzero"`
	Gates       []Gate       `json:"gates,omitempty"`
	Cells       []Trace      `json:"cells"` // in the order of the text, each followed by the cells inside it
}

// A Trace is what happened at one cell.
type Trace struct {
	ID     string          `json:"id"`               // its path: the cell's id, and the turn of each loop round it
	Cell   string          `json:"cell"`             // its id alone
	Parent string          `json:"parent,omitempty"` // the path of the cell that holds it
	Type   flow.Type       `json:"type"`
	Name   string          `json:"name,omitempty"`
	Status Status          `json:"status"`
	Inputs json.RawMessage `json:"inputs,omitempty"` // its config; that of a task or a gate has its templates filled in
	Output json.RawMessage `json:"output"`
	// Scope is what it read. Only Machine.Trace gives it.
	Scope       *flow.Scope  `json:"scope,omitempty"`
	Attempts    int          `json:"attempts"`
	Tries       []Try        `json:"tries,omitempty"`
	Started     time.Time    `json:"started_at,omitzero"`
	Seconds     float64      `json:"seconds"` // at work, not waiting for a person; here and in the usage, inner cells count too
	Tokens      int          `json:"tokens"`
	Cost        float64      `json:"cost"`
	CostUnknown bool         `json:"cost_unknown,omitempty"`
	Reused      bool         `json:"reused,omitempty"`
	Saved       *Work        `json:"saved,omitempty"` // what a reused task took when it last ran
	Failure     *fault.Error `json:"failure,omitempty"`
	Reason      Reason       `json:"reason,omitempty"` // rejected, if that is why it has failed
	Rejections  []Rejection  `json:"rejections,omitempty"`
	Action      Action       `json:"action,omitempty"` // at a gate
	By          string       `json:"by,omitempty"`
	Note        string       `json:"note,omitempty"`
}

// Work returns what a task took when it last ran, or nil for one that was reused with no record of that.
func (t Trace) Work() *Work {
	if t.Reused {
		return t.Saved
	}
	return &Work{t.Seconds, flow.Usage{Tokens: t.Tokens, Cost: t.Cost, Unpriced: t.CostUnknown}}
}

// A Try is one attempt at a task, once it has ended.
type Try struct {
	Seconds float64      `json:"seconds"`
	Failure *fault.Error `json:"failure,omitempty"`
	Log     string       `json:"log,omitempty"`
	flow.Usage
}

// Report describes the run and each of its cells.
func (m *Machine) Report() Report {
	r := Report{
		Status: m.Status(), TotalCost: m.usage.Cost, TotalTokens: m.usage.Tokens, CostUnknown: m.usage.Unpriced,
		PricesOf: m.usage.PricesOf, Budget: m.start.Budget, Gates: m.Gates(), Cells: make([]Trace, 0, len(m.cells)),
	}
	if m.end != nil {
		r.Reason, r.Failure, r.Ended = m.end.Reason, m.end.Error, m.end.Time
	}
	for _, c := range m.top.cells {
		r.Cells = m.traces(r.Cells, c)
	}
	return r
}

// Trace describes one cell with all that it read, or returns false if the run has none at that path.
func (m *Machine) Trace(path string) (Trace, bool) {
	c := m.cells[path]
	if c == nil {
		return Trace{}, false
	}
	t := m.traces(nil, c)[0]
	if c.status != Pending {
		t.Scope = new(m.scope(c, c.node.Reads, nil))
	}
	return t, true
}

func (m *Machine) traces(list []Trace, c *cell) []Trace {
	at := len(list)
	list = append(list, m.trace(c))
	for _, f := range c.frames {
		for _, inner := range f.cells {
			first := len(list)
			list = m.traces(list, inner)
			t, part := &list[at], list[first]
			t.Seconds, t.Tokens, t.Cost, t.CostUnknown = t.Seconds+part.Seconds, t.Tokens+part.Tokens, t.Cost+part.Cost, t.CostUnknown || part.CostUnknown
			if part.Status == RunFailed || part.Status == Waiting && t.Status == Running {
				t.Status, t.Reason = part.Status, part.Reason
			}
		}
	}
	for _, b := range c.node.Blocks { // the branch not taken, and cells not reached yet
		if !slices.ContainsFunc(c.frames[:min(len(c.frames), 1)], func(f *frame) bool { return f.block == b }) {
			status := map[bool]Status{true: Skipped, false: Pending}[c.begun != nil || m.end != nil]
			list = unreached(list, b, c.frame.suffix, status)
		}
	}
	return list
}

func unreached(list []Trace, b *flow.Block, suffix string, status Status) []Trace {
	for _, n := range b.Nodes {
		list = append(list, Trace{ID: n.ID + suffix, Cell: n.ID, Parent: b.Parent.ID + suffix, Type: n.Type, Name: n.Name, Status: status})
		for _, inner := range n.Blocks {
			list = unreached(list, inner, suffix, status)
		}
	}
	return list
}

func (m *Machine) trace(c *cell) Trace {
	n := c.node
	t := Trace{ID: c.path, Cell: n.ID, Type: n.Type, Name: n.Name, Status: c.status, Attempts: len(c.starts)}
	if c.frame.owner != nil {
		t.Parent = c.frame.owner.path
	}
	switch {
	case m.end != nil && c.status != Completed && c.status != RunFailed:
		t.Status = Skipped
	case c.status == open || c.status == ready && len(c.frames) > 0:
		t.Status = Running
	case c.status == ready:
		t.Status = Pending
	}
	for _, e := range c.ends {
		if e.Attempt > 0 && e.From == "" {
			t.Tries = append(t.Tries, Try{max(e.Time.Sub(c.starts[e.Attempt-1]).Seconds(), 0), e.Error, e.Log, e.Usage})
			t.Seconds += t.Tries[len(t.Tries)-1].Seconds
		}
		t.Started, t.Failure, t.Action, t.By, t.Note, t.Reused, t.Inputs = e.Time, e.Error, e.Action, e.By, e.Note, e.From != "", e.Input
	}
	if t.Rejections = c.rejections(); t.Action == Reject && c.status == RunFailed {
		t.Reason = Rejected
	} else if t.Action == Reject { // it is asked again
		t.Failure, t.Action, t.By, t.Note = nil, "", "", ""
	}
	t.Tokens, t.Cost, t.CostUnknown = c.usage.Tokens, c.usage.Cost, c.usage.Unpriced
	if c.begun != nil {
		t.Started, t.Inputs = c.begun.Time, c.begun.Input
	}
	switch {
	case t.Reused:
		t.Attempts = len(t.Tries) // an attempt that only checked the evidence is none
	case len(c.starts) > 0:
		t.Started = c.starts[0]
	case len(c.ends) > 0:
		t.Attempts = 1
	}
	if len(c.ends) > 0 && t.Inputs == nil && len(n.Blocks) == 0 {
		t.Inputs = flow.Encode(n.Config)
	}
	if c.done != nil {
		t.Output, t.Saved = c.done.Output, c.done.Saved
	}
	return t
}

// Seconds adds up the time for which the run's cells were at work.
func (r Report) Seconds() (total float64) {
	for _, t := range r.Cells {
		if t.Parent == "" {
			total += t.Seconds
		}
	}
	return total
}
