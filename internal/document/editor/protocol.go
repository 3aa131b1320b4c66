// Package editor is the back end for a notebook that an editor has open: reads see its unsaved text, and
// changes are made in it.
//
// The editor's extension runs `nbkeel editor`, which claims each open notebook with a file beside its socket.
// Other processes find the claim and send JSON-RPC requests to the socket, and it passes them on.
package editor

import (
	"encoding/json"

	"github.com/nbkeel/nbkeel/internal/diff/align"
)

// Protocol is the version of all that passes between nbkeel and an extension.
const Protocol = 2

// The requests that a window answers.
const (
	ReadMethod   = "read"   // it takes a Query and gives Content, or null if the notebook has been closed
	ChangeMethod = "change" // it takes a Change and gives a Result
	CreditMethod = "credit" // it takes Credits
	InputMethod  = "input"  // it takes a Prompt and gives the person's answer, or null
)

// A Prompt is a running cell's call of input().
type Prompt struct {
	Text     string `json:"text"`
	Password bool   `json:"password"`
}

// Credits say who has just done what to a notebook's cells, in whichever back end.
type Credits struct {
	File  string            `json:"file"`
	Who   string            `json:"who"`
	Cells map[string]Credit `json:"cells"` // by ID
}

// A Credit holds while its cell has that Rev.
type Credit struct {
	Deed string `json:"deed"` // added, edited or run
	Rev  string `json:"rev"`
}

// A Query asks what an editor has.
type Query struct {
	File   string `json:"file"`
	Always bool   `json:"always"` // it wants the notebook even if that has no unsaved changes
}

// Content is an open notebook.
type Content struct {
	Editor string `json:"editor"` // its name, for people
	Dirty  bool   `json:"dirty"`  // it has unsaved changes
	Ours   bool   `json:"ours"`   // all of those are nbkeel's, as during a run
	// Current says that the editor has made sure that it has loaded the file as it is now.
	Current bool `json:"current"`
	// Unbroken says that the editor has not loaded the file since nbkeel's last change, so a person meant all that differs.
	Unbroken  bool            `json:"unbroken"`
	ShowsRuns bool            `json:"shows_runs"` // it can show outputs as they come, as nbkeel's kernel is picked
	Focused   int64           `json:"focused"`    // when the window last got the focus, in milliseconds since 1970
	Notebook  json.RawMessage `json:"notebook"`
	Handles   []int           `json:"handles"` // the editor's numbers for the cells, from 1, which last while they are open
	Cell      *int            `json:"cell"`    // the index of the one that the person is in
	Selection string          `json:"selection"`

	Window Window `json:"-"`
	claim  string
}

// A Change is made whole or not at all. It is not made if a cell that it names has gone, or no longer has
// the source in Was. Other cells may have changed, and so may the source of a cell that only gets outputs.
type Change struct {
	File     string          `json:"file"`
	Update   []Update        `json:"update,omitempty"`
	Remove   []Removal       `json:"remove,omitempty"`
	Insert   []Insertion     `json:"insert,omitempty"`
	Metadata json.RawMessage `json:"metadata,omitempty"`       // all of the notebook's, if any has changed
	Minor    int             `json:"nbformat_minor,omitempty"` // set if it has changed
}

// A Result says what became of a Change.
type Result string

// The results.
const (
	NotTaken Result = ""
	Taken    Result = "taken" // it waits to be saved with the person's own changes, or at the end of a run
	Saved    Result = "saved"
	NotSaved Result = "not saved" // it was taken, and the save failed
)

// An Update changes a cell in its place.
type Update struct {
	Handle  int             `json:"handle"`
	Was     *string         `json:"was,omitempty"`
	Splices []align.Splice  `json:"splices,omitempty"`
	Cell    json.RawMessage `json:"cell,omitempty"`    // as it is to be, if more than the source has changed
	Keys    []string        `json:"keys,omitempty"`    // the entries of its metadata that have changed
	Outputs bool            `json:"outputs"`           // they have changed, or the count has
	Running *bool           `json:"running,omitempty"` // set if nbkeel has run it
}

// A Removal deletes a cell.
type Removal struct {
	Handle int    `json:"handle"`
	Was    string `json:"was"`
}

// An Insertion adds cells below one that stays, or with a handle of 0 at the top.
type Insertion struct {
	Below int               `json:"below"`
	Cells []json.RawMessage `json:"cells"`
}
