package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// ErrCancelled is the cause with which a task's context ends when its run is cancelled, not merely left.
var ErrCancelled = fmt.Errorf("the run was cancelled: %w", context.Canceled)

// A Task is one attempt at a cell that does I/O.
type Task struct {
	Run     string
	Path    string // the cell's id, and the number of the turn of each loop round it, as in fetch.2
	Attempt int    // from 1
	Type    Type
	Config  json.RawMessage // the type's config, with its templates filled in
	Stdin   json.RawMessage // a script's inputs
	Timeout time.Duration   // 0 is none
	// Budgeted says that each of its requests to a model must be reserved first.
	Budgeted bool
	// Earlier is what the same task gave in the run that is replayed, or nil. It is the outcome again if its Evidence still holds.
	Earlier *Outcome
	// Tell reports progress to whoever waits for the run. It may be nil.
	Tell func(string) `json:"-"`
}

// An Outcome is what came of a Task. Its Log and Usage count even if the task failed.
type Outcome struct {
	Output json.RawMessage
	Log    string // what a script wrote to standard error, or the like
	Usage  Usage
	// Unread says that a script never read its inputs, so that a replay may reuse it whatever they are.
	Unread bool
	// Evidence describes all that the output rests on beside the task's inputs. With none, a replay does the task again.
	Evidence string
	From     string // of an Earlier outcome: its cell's path
}

// InputsOnly is the Evidence of a task that could reach nothing but its inputs.
const InputsOnly = "inputs only"

// Holds reports whether a task has an earlier outcome that rests on this evidence.
func (t Task) Holds(evidence string) bool {
	return t.Earlier != nil && evidence != "" && t.Earlier.Evidence == evidence
}
