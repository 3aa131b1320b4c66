// Package datacheck owns the data checks: pure rules that turn the probe's facts about frames into
// findings, and a small log of those for each workspace. docs/check.md has the rules.
//
// Their budget counts values and not time, so a notebook gives the same findings on any machine.
package datacheck

// A Kind names a rule.
type Kind = string

// The kinds.
const (
	Outliers       Kind = "outliers"
	MissingValues  Kind = "missing"
	RowsLost       Kind = "rows_lost"
	RowsMultiplied Kind = "rows_multiplied"
)

// A Finding is something in a frame that deserves a look.
type Finding struct {
	Key  string `json:"key"`            // the same when the same thing is found again
	Path string `json:"path"`           // the notebook, from the workspace's root
	Cell string `json:"cell,omitempty"` // its id, or "" for scratch code
	Name string `json:"name"`           // the variable
	Kind Kind   `json:"kind"`
	Text string `json:"text"` // one line with the numbers, which names the variable
}
