package flows

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/export"
	"github.com/nbkeel/nbkeel/internal/op"
)

// ExportInput is the input of flow export.
type ExportInput struct {
	Ref
	Run string  `json:"run,omitempty" help:"show this run's outputs, with the flow as it was then"`
	Out op.Path `json:"out,omitempty" short:"o" help:"the .ipynb to write (default: print it)"`

	out op.Path // Out, which a server is not told
}

// NeedsMaxRight is for op.Spec.Needs.
func (in *ExportInput) NeedsMaxRight() bool { return in.Out != "" }

// Effect tells the gate that a call with no file to write only reads.
func (in *ExportInput) Effect() op.Effect {
	if in.Out == "" {
		return op.Read
	}
	return op.Write
}

func (in *ExportInput) load(call *op.Call, remote bool) error {
	if in.Out != "" && !strings.EqualFold(filepath.Ext(string(in.Out)), ".ipynb") {
		return fault.New(fault.Usage, "%s is not the name of a notebook", call.Name(string(in.Out))).Next("give one that ends in .ipynb")
	}
	in.out, in.Out = in.Out, ""
	return in.Ref.load(call, remote)
}

// An Export is a flow or a run as a Jupyter notebook. It has either the notebook or its path.
type Export struct {
	Flow     string          `json:"notebook_id,omitempty"`
	Run      string          `json:"run_id,omitempty"`
	Path     string          `json:"path,omitempty"`
	Notebook json.RawMessage `json:"notebook,omitempty"`
}

func (s *Service) exportOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow export", Group: flowGroup, Effect: op.Write, Right: op.RightRead, MaxRight: op.RightWrite, OnlyInStore: true,
		Summary:  "Write a flow or a run as a Jupyter notebook",
		Help:     "The ID may be a run's. An earlier export is replaced, unless it has been edited; no other file is.",
		Examples: "nbkeel flow export prices.anb -o prices.ipynb\nnbkeel flow export run_7hx2m4kqzt3a -o report.ipynb",
	}, (*backendCall).export)
}

func (at *backendCall) export(ctx context.Context, in *ExportInput) (*Export, error) {
	if in.Source == "" && isID(in.Flow, "run_") && (in.Run == "" || in.Run == in.Flow) {
		in.Flow, in.Run = "", in.Flow
	}
	var f found
	var err error
	if in.Run == "" || in.Ref != (Ref{}) {
		if f, err = at.find(ctx, in.Ref); err != nil {
			return nil, err
		}
	}
	if in.Run == "" {
		return exported(f.ID, f.graph, nil)
	}
	j, err := at.read(ctx, in.Run)
	if err != nil {
		return nil, err
	}
	if f.graph != nil && f.ID != j.Head.Flow && f.Name != j.Head.Name {
		return nil, fault.New(fault.Usage, "%s is a run of %s, not of %s", in.Run, j.Head.Name, f.Name).
			Next("export the run by itself, or choose one from flow runs")
	}
	r := runOf(j)
	return exported(r.Flow, j.Graph, &export.Run{
		ID: r.ID, ReplayOf: r.ReplayOf, Started: r.CreatedAt, By: r.CreatedBy, Variables: r.Variables, Report: r.Report,
	})
}

// exported redacts first, since a credential that has been escaped or cut short would not be found.
func exported(id string, graph *flow.Graph, run *export.Run) (_ *Export, err error) {
	if set := secret.Current(); set != nil {
		if graph, err = flow.Parse(graph.Source, set.RedactJSON(flow.Encode(graph.Flow)), 0); err != nil {
			return nil, err
		}
		run = secret.RedactAll(set, run)
	}
	e := &Export{Flow: id, Notebook: export.Notebook(graph, run)}
	if run != nil {
		e.Run = run.ID
	}
	return e, nil
}

func (in *ExportInput) keep(call *op.Call, e *Export) error {
	if in.out == "" {
		return nil
	}
	path, name := workspace.Resolve(string(in.out)), call.Name(string(in.out))
	text := bytes.NewReader(export.Layout(e.Notebook))
	old, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
			err = atomicfile.Create(path, text)
		}
	case err == nil && len(old) > 0 && !export.Untouched(old):
		return fault.New(fault.Conflict, "%s is there already, and is no export or has been edited since", name).Next("choose another name, or delete it first")
	case err == nil:
		err = atomicfile.Write(path, text)
	}
	if err != nil {
		return fault.New(fault.IO, "%s can't be written: %v", name, err).Next("choose another place")
	}
	e.Path, e.Notebook = name, nil
	return nil
}

// Render implements op.Result.
func (e *Export) Render(p *textview.Page) {
	if e.Path == "" {
		p.Text(string(export.Layout(e.Notebook)))
		return
	}
	p.Line("wrote %s", textview.Visible(e.Path))
}
