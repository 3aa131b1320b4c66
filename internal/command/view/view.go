package view

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/notebook"
)

// Without a count, a view has so many cells, or fewer if they are large.
const (
	screenCells = 30
	screenBytes = 256 << 10
)

// Input is the input of view.
type Input struct {
	Path     op.Path `json:"path" arg:"NB" help:"the notebook"`
	From     int     `json:"from,omitempty" help:"the index of the first cell"`
	Count    int     `json:"count,omitempty" help:"how many cells (default: up to 30, fewer if they are large)"`
	With     string  `json:"with,omitempty" help:"the id of a cell to move to, if it is not among those"`
	Cell     string  `json:"cell,omitempty" help:"in place of cells, list what the cell with this id depends on, and what depends on it"`
	Variable string  `json:"variable,omitempty" help:"the same for a variable"`
	Unless   string  `json:"unless,omitempty" help:"the version of an earlier view; if nothing has changed since, say only that"`
}

// StartsDaemon is as for status.
func (in *Input) StartsDaemon(ctx context.Context, c *op.Caller) bool {
	return (&run.StatusInput{Path: in.Path}).StartsDaemon(ctx, c)
}

// View is the result of view: the status of a whole notebook, and a stretch of its cells.
type View struct {
	Version   string `json:"version"`
	Unchanged bool   `json:"unchanged,omitempty"` // and no other field is set

	Path     string `json:"path"`
	Saved    string `json:"saved"` // changes whenever the file is saved
	Language string `json:"language"`
	ReadOnly bool   `json:"read_only,omitempty"` // its format is too old to change
	Total    int    `json:"total_cells"`
	freshness.Counts
	Kernel    *run.Kernel    `json:"kernel"`
	Running   run.Running    `json:"running,omitzero"`
	Untracked bool           `json:"untracked,omitempty"`
	Network   bool           `json:"network,omitempty"` // some output rests on the network or a database server
	Variables []run.Variable `json:"variables"`
	Plan      *run.Plan      `json:"plan"`
	Notes     []string       `json:"notes,omitempty"`
	Troubled  []string       `json:"troubled"` // the IDs of the first cells that are stale or end in an error

	From    int      `json:"from"`
	Count   int      `json:"count"` // with which to ask for the same stretch again
	Cells   []Cell   `json:"cells"`
	Lineage *Lineage `json:"lineage,omitempty"`
}

// A Lineage is what a cell or a variable depends on, and what depends on it.
type Lineage struct {
	Needs []Relative `json:"needs"`
	Feeds []Relative `json:"feeds"`
}

// A Relative is a cell in a lineage.
type Relative struct {
	Index int    `json:"index"`
	ID    string `json:"id"`
	Line  string `json:"line"` // its first
}

func (v *viewer) viewOp() *op.Op {
	return op.Define(op.Spec{
		Name: "view", Topic: op.Plumbing, Effect: op.Read, Place: op.DaemonIfRunning, Right: op.RightRead,
		Summary:  "List a stretch of cells as the web app gets them, or what one cell depends on",
		Help:     "It neither starts a kernel nor waits for one. Asking again is cheap while nothing has changed.",
		Examples: "nbkeel view sales.ipynb --from 30 --json\nnbkeel view sales.ipynb --variable df",
	}, v.view)
}

func (v *viewer) view(ctx context.Context, call *op.Call, in *Input) (result *View, err error) {
	if in.From < 0 || in.Count < 0 {
		return nil, fault.New(fault.Usage, "from and count can't be negative").Next("cells count from 0")
	}
	ref, err := call.Notebook(in.Path)
	if err != nil {
		return nil, err
	}
	kernel, err := v.kernels.Look(ctx, call, ref)
	if err != nil {
		return nil, err
	}
	err = v.withSnapshot(call, ref, kernel, func(seen *snapshot) error {
		version := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, seen.reading, kernel.Version(call))))
		if result = (&View{Version: version, Unchanged: version == in.Unless}); result.Unchanged {
			return nil
		}
		status := kernel.Status(call, seen.doc, seen.graph)
		result.describe(seen, status)
		result.Running = kernel.Running()
		if c := seen.doc.Cell(result.Running.ID); c != nil {
			result.Running.Index = c.Index()
		}
		if in.Cell != "" || in.Variable != "" {
			result.Lineage = lineageOf(seen.graph, in)
		} else {
			result.take(seen.doc.Notebook, status, in)
		}
		return nil
	})
	return result, err
}

func (v *View) describe(seen *snapshot, status *run.Status) {
	const listed = 100
	major, _ := seen.doc.Version()
	v.Path, v.Saved, v.Language, v.ReadOnly, v.Total = status.Path, seen.saved, seen.doc.Language(), major < 4, len(status.Cells)
	v.Counts, v.Notes = freshness.Count(seen.doc.Notebook, seen.graph.Verdicts), slices.Concat(seen.notes, status.Notes)
	v.Kernel, v.Untracked, v.Variables, v.Plan = status.Kernel, status.Untracked, status.Variables, status.Plan
	v.Troubled, v.Cells = []string{}, []Cell{}
	for _, c := range status.Cells {
		v.Network = v.Network || c.Network != nil
		if (c.State == freshness.Stale || c.Error != "" || len(c.Prose) > 0) && len(v.Troubled) < listed {
			v.Troubled = append(v.Troubled, c.ID)
		}
	}
}

func (v *View) take(nb *notebook.Notebook, status *run.Status, in *Input) {
	v.From, v.Count = in.From, min(cmp.Or(in.Count, screenCells), 1<<30)
	if v.From >= v.Total {
		v.From = max(v.Total-v.Count, 0)
	}
	with := nb.Cell(in.With)
	if with != nil && (with.Index() < v.From || with.Index() >= v.From+v.Count || in.Count == 0) {
		v.From = max(with.Index()-2, 0)
	}
	size, revs := 0, nb.ExactRevs()
	options := htmlview.Options{Widgets: rawjson.Decode(nb.Metadata("widgets")), Secrets: secret.Current()}
	for i, c := range nb.Cells()[v.From:min(v.From+v.Count, v.Total)] {
		if in.Count == 0 && size > screenBytes && (with == nil || c.Index() > with.Index()) {
			v.Count = i
			break
		}
		cell, bytes := excerpt(c, status.Cells[c.Index()], options)
		cell.ExactRev = revs[c.Index()]
		v.Cells, size = append(v.Cells, cell), size+bytes
	}
}

func lineageOf(graph *freshness.Graph, in *Input) *Lineage {
	var found freshness.Lineage
	if c := graph.Notebook.Cell(in.Cell); c != nil {
		found = graph.OfCell(c.Index())
	} else if in.Variable != "" {
		found = graph.OfVariable(in.Variable)
	}
	relatives := func(indexes []int) []Relative {
		list := make([]Relative, len(indexes))
		for i, index := range indexes {
			c := graph.Notebook.Cells()[index]
			list[i] = Relative{index, c.ID(), textview.Shorten(c.Source(), 60)}
		}
		return list
	}
	return &Lineage{relatives(found.Needs), relatives(found.Feeds)}
}

// Render implements op.Result.
func (v *View) Render(p *textview.Page) {
	if v.Unchanged {
		p.Text("nothing has changed")
		return
	}
	p.Line("%s: %s", v.Path, strings.Join(append([]string{textview.Count(v.Total, "cell")}, v.Words()...), ", "))
	for _, c := range v.Cells {
		p.Line("%s %s%s: %s", textview.Cell(c.Index, c.ID), cmp.Or(string(c.State), string(c.Type)), c.Why(), textview.Visible(textview.Shorten(c.Source, 60)))
	}
	if v.Lineage != nil {
		for _, c := range v.Lineage.Needs {
			p.Line("it depends on %s: %s", textview.Cell(c.Index, c.ID), textview.Visible(c.Line))
		}
		for _, c := range v.Lineage.Feeds {
			p.Line("it feeds %s: %s", textview.Cell(c.Index, c.ID), textview.Visible(c.Line))
		}
	}
}
