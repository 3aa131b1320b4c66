package probe

// A Report is what the probe saw of one execution.
type Report struct {
	FailedCommands []Command `json:"failed_commands"`
	Facts          *Facts    `json:"facts"`   // nil without tracking
	Failure        string    `json:"failure"` // why tracking gave no facts
}

// A Position is where a shared kernel stood before an execution, or when the probe was asked something.
type Position struct {
	Serial int               `json:"serial"` // how many executions had ended
	Held   map[string]string `json:"held"`   // the type of each variable, by name
	Cell   string            `json:"cell"`   // the execution's cell, if its client said
}

// A Command is a shell line that ended with a status other than 0.
type Command struct {
	Text   string `json:"text"`
	Status int    `json:"status"`
}

// A Variable describes a value in the kernel.
type Variable struct {
	Name    string          `json:"name"`
	Type    string          `json:"type"`
	Shape   []int           `json:"shape,omitempty"` // of an array or a table, or the length of a collection
	Dtype   string          `json:"dtype,omitempty"`
	Columns []string        `json:"columns,omitempty"`
	Dtypes  []string        `json:"dtypes,omitempty"` // of the columns, when the variable was asked for by name
	Bytes   int             `json:"bytes"`
	Value   string          `json:"value,omitempty"`   // a short form of it
	Profile []ColumnProfile `json:"profile,omitempty"` // of a table that was asked for by name
	Lazy    bool            `json:"lazy,omitempty"`    // it has yet to be computed, so its profile has only types
}

// A ColumnProfile is one of a table's. What its type does not allow is left out.
type ColumnProfile struct {
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Nulls    *int    `json:"nulls,omitempty"`
	Min      *string `json:"min,omitempty"`
	Max      *string `json:"max,omitempty"`
	Distinct *int    `json:"distinct,omitempty"`
	AtLeast  bool    `json:"at_least,omitempty"` // distinct values were counted only in the first rows
}

// Facts are what one execution read and changed. A name that starts with @ is the state of a library
// or of the process, such as @numpy.random or @environ.
type Facts struct {
	Blind          string          `json:"blind"` // why they may be incomplete
	Reads          []string        `json:"reads"`
	DisplayReads   []string        `json:"display_reads"` // state that only matters if a value was turned into text
	ToText         bool            `json:"to_text"`       // the code may have done that, other than for an output
	Writes         []Write         `json:"writes"`
	Deletes        []string        `json:"deletes"`
	Large          []string        `json:"large"`   // the variables that it wrote which are
	Defined        []string        `json:"defined"` // the names that it bound to imports, plain definitions and constants
	Files          []File          `json:"files"`
	Databases      []Database      `json:"databases"`       // those that it changed, as far as they could be hashed
	Cwd            string          `json:"cwd"`             // when it ended
	Folders        []string        `json:"folders"`         // that it made, or tried to
	CheckedResults []string        `json:"checked_results"` // that it looked at before it made or changed them
	Modules        []File          `json:"modules"`         // the local ones that it loaded, in whatever way
	ModuleUse      *ModuleUse      `json:"module_use"`      // nil if it used none
	Native         Native          `json:"native"`
	Environment    []string        `json:"environment"` // the variables that it read, as the kernel was started with them
	Effects        []string        `json:"effects"`     // network, subprocess, and random for a draw with no seed
	Keys           map[string]Keys `json:"keys"`        // of the dicts and frames of which it used only some
	Settings       []Setting       `json:"settings"`
	ShowsSource    bool            `json:"shows_source"` // it may have shown the text of functions
	Determinism    *Determinism    `json:"determinism"`
	Outside        Outside         `json:"outside"`
	Objects        []string        `json:"objects"` // the variables that it read which were more than plain data
	Kept           Kept            `json:"kept"`
	Declined       string          `json:"declined"` // why a trial in the kernel itself was stopped
	Packages       []Package       `json:"packages"`
	Frames         *Frames         `json:"frames"` // nil if it wrote none
}

// KeepKey is the field in a request's metadata that bounds what is Kept. The bound holds until another request gives one.
const KeepKey = "nbkeel_keep"

// TrialKey is the field in a request's metadata that makes it a part of a trial.
const TrialKey = "nbkeel_trial"

// NothingKept is the ID of an execution that left nothing to take back.
const NothingKept = "-"

// Kept says whether the probe has what it needs to take an execution back.
type Kept struct {
	ID      string `json:"id"`      // "" if it has not
	Refusal string `json:"refusal"` // why not, if it was asked to keep anything
	Bytes   int    `json:"bytes"`   // roughly, for all executions together
}

// Keys are the keys of a dict, or the columns of a frame, that an execution used.
type Keys struct {
	Read     []string `json:"read"`
	Assigned []string `json:"assigned"` // in order
}

// A Setting is a statement that has changed something in a library which nothing watches.
type Setting struct {
	Text   string   `json:"text"`
	Target string   `json:"target"` // what it replaces whole, if anything
	Grows  bool     `json:"grows"`  // running it again adds to what it did
	Reads  []string `json:"reads"`  // variables
}

// Outside is what an execution did beyond the kernel.
type Outside struct {
	Written []string `json:"written"` // absolute paths
	Deleted []string `json:"deleted"`
	Others  []string `json:"others"`  // in words
	Unknown []string `json:"unknown"` // the libraries that it used whose effects can't be seen
	Stopped string   `json:"stopped"` // the effect that a restraint kept from happening
}

// How says in which way a name was written.
type How string

// The ways.
const (
	Bound   How = "bound"
	Changed How = "changed" // in place
	Maybe   How = "maybe"   // it was used, and can't be seen into
	Unsure  How = "unsure"  // it has the value that it had, and may have been bound to it again
	Set     How = "set"     // some of a library's options were given new values
)

// A Write is one name that an execution wrote.
type Write struct {
	Variable
	How         How         `json:"how"`
	Fingerprint string      `json:"fingerprint"` // "" if the value can't be seen into
	Shares      []string    `json:"shares"`      // variables that it is a part of, or that are a part of it
	Links       []string    `json:"links"`       // variables that any use of it reads too, as a cursor does its connection
	Parts       [][2]string `json:"parts"`       // the fingerprint of each key or column
	Finalised   bool        `json:"finalised"`   // it does something when it is dropped
	Keys        []string    `json:"keys"`        // the options that were Set
}

// A File is one use of a path.
type File struct {
	Path string `json:"path"`
	// Use is read, write, append, list, database or module; exists, size or stat for a look at its metadata;
	// or, for a folder, tree if anything below it may have been read and fill if much was written there.
	Use       string `json:"use"`
	Signature string `json:"signature"` // its size and time just before, or "absent"
	Absolute  bool   `json:"absolute"`  // the code gave it as an absolute path
	Updates   bool   `json:"updates"`   // the write may rest on what was there, as a move does
	Inferred  bool   `json:"inferred"`  // the write was seen on the disk, and may be another program's
}

// A Database is what a SQLite or DuckDB file held when an execution ended.
type Database struct {
	Path      string `json:"path"`
	Signature string `json:"signature"`
	Digest    string `json:"digest"` // of its tables and their definitions
}

// Native says what an execution may have done with files in native code and in other processes.
type Native struct {
	Level        Level    `json:"level"`
	MayWrite     bool     `json:"may_write"`
	Began        float64  `json:"began"`         // in seconds since 1970
	Trees        []File   `json:"trees"`         // the folders that it names, each perhaps with a pattern for its entries
	ImportedFrom []string `json:"imported_from"` // folders that may be listed only to find modules
	Traced       bool     `json:"-"`             // Files has every file that was opened in the workspace
}

// A Level says how code that raises no audit events may use files.
type Level string

// The levels. The empty one is for an execution that ran no such code.
const (
	Opens Level = "opens" // it opens files, and fails if one is missing
	Looks Level = "looks" // it may also go by a path's metadata, or by its absence
)

// ModuleUse says which functions of local modules an execution may have used.
type ModuleUse struct {
	Whole       bool     `json:"whole"`    // any, as the access was not plain
	Called      []string `json:"called"`   // the names in its code
	Imported    []string `json:"imported"` // those that it only needs to be there
	OnlyImports bool     `json:"only_imports"`
}

// Changes reports whether the use is one that changes the file.
func (f File) Changes() bool { return f.Use == "write" || f.Use == "append" }

// A Package is an installed package that an execution imported.
type Package struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Paths   []string `json:"paths"` // its first file, and its installer's record
}

// Stopped returns the outside effect that a restraint kept from happening, or "". It accepts nil.
func (f *Facts) Stopped() string {
	if f == nil {
		return ""
	}
	return f.Outside.Stopped
}

// BlindSpot returns why the facts may be incomplete. It accepts nil.
func (f *Facts) BlindSpot() string {
	if f == nil {
		return ""
	}
	return f.Blind
}

// Determinism returns that of the facts, or nil if there are none.
func (r Report) Determinism() *Determinism {
	if r.Facts == nil {
		return nil
	}
	return r.Facts.Determinism
}
