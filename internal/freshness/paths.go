package freshness

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/notebook"
)

// Prefixes of the names that stand for paths.
const (
	FilePrefix = "file:"
	DirPrefix  = "dir:"
)

// IsPath reports whether a name stands for a file or a folder's listing.
func IsPath(name string) bool {
	return strings.HasPrefix(name, FilePrefix) || strings.HasPrefix(name, DirPrefix)
}

// A FileUse is a file or a listing that an execution read or wrote.
type FileUse struct {
	Name          string
	Before, After string // tokens: what it read, and what it left; "" for what it didn't do
	Appended      bool
	Created       bool
	Connected     bool // to a database, which is not yet to read it
}

func (r *recording) readFiles() {
	for _, f := range r.Files {
		r.readFile(f)
	}
}

func (r *recording) readFile(f FileUse) {
	if f.Created {
		r.created[f.Name] = r.id
	}
	above := r.expected(f.Name)
	if f.Before == "" || f.Appended && above.Token == "" { // what a log held before is no input
		return
	}
	if f.Connected && above.Token == "" && r.isWritten(f.Name) { // the connection's own token orders its uses
		return
	}
	read := Version{Token: f.Before}
	if above.Token == f.Before {
		read.Cell = above.Cell
	} else if f.Appended {
		read.Cell = r.id
	} else if creator := r.created[f.Name]; creator != r.id {
		read.Cell = creator
	}
	r.Stamp.Reads[f.Name] = read
}

func (r *recording) isWritten(name string) bool {
	return slices.ContainsFunc(r.Notebook.Cells(), func(c *notebook.Cell) bool { return r.Stamps.Of(c).Writes[name] != "" })
}

func (r *recording) writeFiles() {
	for _, f := range r.Files {
		if f.After != "" {
			r.Stamp.Writes[f.Name] = f.After
		}
	}
}

func (r *recording) writtenFiles() (names []string) {
	for _, f := range r.Files {
		if f.After != "" {
			names = append(names, f.Name)
		}
	}
	return names
}

// filesAreOld reports whether the execution read and left in its files what the cell's last one did.
func (r *recording) filesAreOld() bool {
	return !slices.ContainsFunc(r.Files, func(f FileUse) bool {
		return f.After != r.old.Writes[f.Name] || f.Before != "" && !f.Appended && f.Before != r.old.Reads[f.Name].Token
	})
}

// providePath returns the cells that must run for c to find a path as a clean run would leave it.
func (p *planner) providePath(_ *notebook.Cell, need Need, overwritten bool) []*notebook.Cell {
	if need.From != nil && (overwritten || !p.sound(need.From) || p.World.Token(need.Name) != need.token) {
		return []*notebook.Cell{need.From}
	}
	return nil
}
