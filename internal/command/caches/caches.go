// Package caches has the commands that list and clear the values which are stored on disk.
package caches

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/kernel/cache"
	"github.com/nbkeel/nbkeel/internal/op"
)

var group = &op.Group{Topic: op.Running, Summary: "List or clear the values of slow cells that are stored on disk"}

// Ops returns the operations.
func Ops() []*op.Op {
	return []*op.Op{
		op.Define(op.Spec{
			Name: "cache list", Group: group, Effect: op.Read, Place: op.DaemonIfRunning, PersonOnly: true,
			Summary:  "List the cells whose values are stored, the last used first",
			Examples: "nbkeel cache list\nnbkeel cache list sales.ipynb",
		}, list),
		op.Define(op.Spec{
			Name: "cache clear", Group: group, Effect: op.Write, Place: op.DaemonIfRunning, PersonOnly: true,
			Summary:  "Delete stored values, so that their cells run the next time that they are needed",
			Examples: "nbkeel cache clear sales.ipynb\nnbkeel cache clear",
		}, clearAll),
	}
}

// Input is the input of both commands.
type Input struct {
	Path op.Path `json:"path,omitempty" arg:"NB" help:"only this notebook's (default: all on this machine)"`
}

func (in *Input) entries() []*cache.Entry {
	if in.Path == "" {
		return cache.List()
	}
	id := identity.Notebook(workspace.Resolve(string(in.Path)))
	return slices.DeleteFunc(cache.List(), func(e *cache.Entry) bool { return e.Notebook != id })
}

// A Listing is the result of both commands.
type Listing struct {
	Cells   []StoredCell `json:"cells"`
	Bytes   int64        `json:"bytes"`
	Cleared bool         `json:"cleared,omitempty"`
}

// A StoredCell is the values of one run of a cell.
type StoredCell struct {
	Path      string    `json:"path"` // "" if the notebook is gone
	Cell      string    `json:"cell"`
	Variables []string  `json:"variables"`
	Seconds   float64   `json:"seconds"` // that the cell took
	Bytes     int64     `json:"bytes"`
	Used      time.Time `json:"used"`
}

func list(_ context.Context, call *op.Call, in *Input) (*Listing, error) {
	l := &Listing{Cells: []StoredCell{}}
	for _, e := range in.entries() {
		path := identity.Find(e.Notebook)
		if path != "" {
			path = call.Name(path)
		}
		names := slices.Sorted(slices.Values(slices.Concat(e.Names, e.Defined)))
		l.Cells, l.Bytes = append(l.Cells, StoredCell{path, e.Cell, names, e.Seconds, e.Bytes, e.Used.UTC()}), l.Bytes+e.Bytes
	}
	return l, nil
}

func clearAll(ctx context.Context, call *op.Call, in *Input) (*Listing, error) {
	l, err := list(ctx, call, in)
	for _, e := range in.entries() {
		err = cmp.Or(e.Remove(), err)
	}
	if in.Path == "" {
		err = os.RemoveAll(cache.Dir()) // with what a crash has left unfinished
	}
	if l.Cleared = true; err != nil {
		return nil, fault.New(fault.IO, "the stored values can't be deleted: %v", err).Next("check the permissions of %s", cache.Dir())
	}
	return l, nil
}

// Render implements op.Result.
func (l *Listing) Render(p *textview.Page) {
	if l.Cleared {
		p.Line("deleted the values of %s, %s", textview.Count(len(l.Cells), "cell"), textview.Bytes(int(l.Bytes)))
		return
	}
	p.Line("the values of %s are stored, %s", textview.Count(len(l.Cells), "cell"), textview.Bytes(int(l.Bytes)))
	for _, c := range l.Cells {
		p.Line("%s cell %s: %s; %s in place of %.0f s, last used %s", cmp.Or(c.Path, "(a notebook that is gone)"), c.Cell, textview.List(c.Variables),
			textview.Bytes(int(c.Bytes)), c.Seconds, c.Used.Local().Format(time.DateTime))
	}
}
