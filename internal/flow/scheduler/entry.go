// Package scheduler decides what a run of a flow does next. It is a state machine over the run's journal,
// and does no I/O: Apply takes an entry, and Next proposes one. Whoever has read the same entries is in
// the same state, so any process can take a run over.
package scheduler

import (
	"encoding/json"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
)

// A Kind says what an entry records.
type Kind string

// The kinds.
const (
	Started   Kind = "started"  // an attempt at a task was handed out
	Taken     Kind = "taken"    // a worker of a cluster began it
	Opened    Kind = "opened"   // a cell that holds cells began, or a loop with a test began a turn
	Done      Kind = "done"     // a cell has its output
	Failed    Kind = "failed"   // an attempt has none
	Asked     Kind = "asked"    // a gate began to wait
	Answered  Kind = "answered" // a person answered it
	Cancelled Kind = "cancelled"
	Resumed   Kind = "resumed" // a run that had failed goes on
	Ended     Kind = "ended"
	Reserved  Kind = "reserved" // the most that a request to a model can take was set aside, or with an error did not fit
	Settled   Kind = "settled"  // the request ended
	Funded    Kind = "funded"   // the run got another payer
)

// An Entry is one fact of a run. Entries are stored, so a field's name and meaning never change.
type Entry struct {
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"`
	Path    string    `json:"path,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	// Input is a task's or a gate's config with its templates filled in, a loop's list, or a condition's choice.
	Input  json.RawMessage `json:"input,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	Log    string          `json:"log,omitempty"`
	flow.Usage
	// Hash covers all that the cell's output rests on. Key leaves out a script's standard input.
	Hash     string `json:"hash,omitempty"`
	Key      string `json:"key,omitempty"`
	Unread   bool   `json:"unread,omitempty"`
	Evidence string `json:"evidence,omitempty"` // as in flow.Outcome
	// From is the path, in the run that is replayed, of the cell that is reused. A Started attempt is to check its evidence first.
	From  string `json:"from,omitempty"`
	Saved *Work  `json:"saved,omitempty"` // what that task took when it last ran

	Request  string     `json:"request,omitempty"` // joins a Reserved entry and its Settled one
	Reserved flow.Usage `json:"reserved,omitzero"` // what is set aside for the request from now on
	Payer    string     `json:"payer,omitempty"`

	Error *fault.Error `json:"error,omitempty"`
	Lost  bool         `json:"lost,omitempty"` // the attempt's process went away, which is no fault of the cell

	Action Action       `json:"action,omitempty"`
	By     string       `json:"by,omitempty"`
	Note   string       `json:"note,omitempty"`
	Budget *flow.Budget `json:"budget,omitempty"` // of a run that is resumed with another
	Reason Reason       `json:"reason,omitempty"`
}

// Work is what a task took.
type Work struct {
	Seconds float64 `json:"seconds"`
	flow.Usage
}

// An Action is a person's answer at a gate.
type Action string

// The actions.
const (
	Approve Action = "approve"
	Reject  Action = "reject"
	Edit    Action = "edit"
)

// A Status is that of a run or a cell.
type Status string

// A run is Running, Paused, Completed or RunFailed. A cell may be any but Paused.
const (
	Running   Status = "running"
	Paused    Status = "paused"
	Completed Status = "completed"
	RunFailed Status = "failed"
	Pending   Status = "pending"
	Retrying  Status = "retrying"
	Waiting   Status = "waiting" // for a person
	Skipped   Status = "skipped"

	ready Status = "ready" // Next has something to do for it
	open  Status = "open"  // its inner cells are at work
)

// Over reports whether a run with this status has ended, well or not.
func (s Status) Over() bool { return s == Completed || s == RunFailed }

// A Reason says why a run failed.
type Reason string

// The reasons.
const (
	CellFailed   Reason = "error"
	Rejected     Reason = "rejected"
	OverBudget   Reason = "budget"
	WasCancelled Reason = "cancelled"
)

// A Start is all that is fixed when a run begins, beside its flow.
type Start struct {
	Variables map[string]any `json:"variables"`
	Mode      string         `json:"mode"`
	Budget    flow.Budget    `json:"budget,omitzero"`
	Payer     string         `json:"payer,omitempty"` // the attempt at another run's cell that started it, if that run has a budget
	Rerun     []string       `json:"rerun,omitempty"` // the ids of cells that a replay must not reuse
	LoopTurns int            `json:"loop_turns"`      // of all loops together
	OutputMiB int            `json:"output_mib"`
}
