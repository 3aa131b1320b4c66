package view

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// OutputInput is the input of output.
type OutputInput struct {
	Path       op.Path    `json:"path" arg:"NB" help:"the notebook"`
	Cell       op.CellRef `json:"cell,omitempty" help:"the cell's id or index"`
	Index      int        `json:"index,omitempty" help:"which of its outputs, from 0"`
	Attachment string     `json:"attachment,omitempty" help:"its attachment of this name instead"`
	Source     bool       `json:"source,omitempty" help:"its text instead"`
	Picture    op.Path    `json:"picture,omitempty" help:"a picture's file instead, as Markdown may refer to one"`
}

// Whole is the result of output.
type Whole struct {
	Output notebook.Output `json:"output"`
}

func (v *viewer) outputOp() *op.Op {
	return op.Define(op.Spec{
		Name: "output", Topic: op.Plumbing, Effect: op.Read, Place: op.DaemonIfRunning, Right: op.RightRead,
		Summary:  "Get one output whole, with its pictures",
		Help:     "With --json it is in the notebook's own format.",
		Examples: "nbkeel output sales.ipynb --cell 3 --index 1 --json",
	}, func(_ context.Context, call *op.Call, in *OutputInput) (*Whole, error) {
		ref, err := call.Notebook(in.Path)
		if err != nil {
			return nil, err
		}
		if in.Picture != "" {
			return readPicture(call, string(in.Picture))
		}
		if in.Cell == "" {
			return nil, fault.New(fault.Usage, "output needs a cell").Next("give --cell with its id or index")
		}
		result := &Whole{}
		err = v.withSnapshot(call, ref, run.KernelView{}, func(seen *snapshot) error {
			c, err := seen.doc.FindNow(string(in.Cell))
			if err == nil {
				result.Output, err = in.pick(c)
			}
			return err
		})
		return result, err
	})
}

func (in *OutputInput) pick(c *notebook.Cell) (notebook.Output, error) {
	if in.Source {
		return notebook.Output{Type: notebook.DisplayData, Data: notebook.TextBundle(c.Source())}, nil
	}
	if in.Attachment != "" {
		if data := c.Attachments()[in.Attachment]; data != nil {
			return notebook.Output{Type: notebook.DisplayData, Data: data}, nil
		}
	} else if outputs := digest.Merge(c.Outputs()); in.Index >= 0 && in.Index < len(outputs) {
		return outputs[in.Index], nil
	}
	return notebook.Output{}, fault.New(fault.NotFound, "%s has no such output or attachment", textview.CellName(c)).Next("read the cell to see what it has")
}

// readPicture goes by a file's content, so that it gives nobody a file of another kind.
func readPicture(call *op.Call, path string) (*Whole, error) {
	none := fault.New(fault.NotFound, "there is no picture %s", call.Name(path)).Next("name a PNG, JPEG, GIF, WebP or SVG file within limits.output_mib")
	most := int64(call.Limits().OutputMiB) << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > most {
		return nil, none
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, none
	}
	mediaType := http.DetectContentType(content)
	var form any = content
	if strings.EqualFold(filepath.Ext(path), ".svg") && strings.Contains(string(content), "<svg") {
		mediaType, form = "image/svg+xml", string(content)
	}
	if !strings.HasPrefix(mediaType, "image/") {
		return nil, none
	}
	encoded, err := json.Marshal(form)
	return &Whole{notebook.Output{Type: notebook.DisplayData, Data: notebook.Bundle{mediaType: encoded}}}, err
}

// Render implements op.Result.
func (w *Whole) Render(p *textview.Page) {
	digest.Render(p, digest.Whole([]notebook.Output{w.Output}, true), 0, "")
}
