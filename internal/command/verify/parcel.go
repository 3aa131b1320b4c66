package verify

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// A WorkerDetails goes with a worker's report, and has what that would otherwise leave on the worker.
type WorkerDetails struct {
	Account  audit.Verdict         `json:"account"`
	Pictures map[string][]byte     `json:"pictures,omitempty"` // by the paths that the report gives
	Contents map[int]packedContent `json:"contents,omitempty"` // by the cells' indexes
}

// A packedContent has each output's JSON as text, as it may hold NaN and the order of its keys shows.
type packedContent struct {
	Language string   `json:"language"`
	Source   string   `json:"source"`
	Stored   []string `json:"stored,omitempty"`
	Fresh    []string `json:"fresh,omitempty"`
}

func packOutputs(outputs []notebook.Output) (texts []string) {
	for _, o := range outputs {
		text, _ := o.MarshalJSON()
		texts = append(texts, string(text))
	}
	return texts
}

func unpackOutputs(texts []string) (outputs []notebook.Output) {
	for _, text := range texts {
		var o notebook.Output
		if o.UnmarshalJSON([]byte(text)) == nil {
			outputs = append(outputs, o)
		}
	}
	return outputs
}

// fillOrder is a worker's part of a remote verify.
func fillOrder(ctx context.Context, call *op.Call, in *Input) *Report {
	caller := call.Caller
	caller.Dir = cmp.Or(string(in.From), caller.Dir)
	if own := workspace.RootOf(filepath.Dir(string(in.Path))); caller.Root != "" && workspace.Contains(caller.Root, own) {
		caller.Root = own // whose settings hold for a person's verify
	}
	r := &Report{Notebooks: make([]Notebook, 1)}
	t := verification{call: call.As(caller), in: in, result: &r.Notebooks[0]}
	t.run(ctx, in.Path)
	r.pack(call.Limits().OutputMiB << 20 / 10 * 9) // redaction may lengthen it
	return r
}

// checkCopy takes what came of opening a notebook, and refuses any but the one that was asked for.
func (in *Input) checkCopy(call *op.Call, doc *document.Document, err error) error {
	const next = "bring the folder that the workers have as --root up to date, as by a push and a pull, and verify again"
	switch name := call.Name(string(in.Path)); {
	case in.Sum == "":
		return err
	case fault.Is(err, fault.NotFound):
		return fault.New(fault.NotFound, "the worker has no copy of %s", name).Next(next)
	case err != nil:
		return fault.New(fault.From(err).Code, "the worker's copy of %s can't be used: %s", name, fault.From(err).Message).Next(next)
	case sumOf(doc) != in.Sum:
		return fault.New(fault.Conflict, "the worker's copy of %s differs from yours, so it was not run", name).Next(next)
	}
	return nil
}

func (n *Notebook) eachOutput(do func(*digest.Output)) {
	for _, c := range n.Cells {
		lists := [][]digest.Output{c.Outputs}
		for _, d := range c.Differences {
			lists = append(lists, d.Pictures)
		}
		for _, list := range lists {
			for i := range list {
				do(&list[i])
			}
		}
	}
}

// pack adds the parcel. A report that is too large would fail the whole run, so it loses detail instead.
func (r *Report) pack(most int) {
	n := &r.Notebooks[0]
	r.Parcel = &WorkerDetails{Account: n.account, Pictures: map[string][]byte{}, Contents: map[int]packedContent{}}
	for _, c := range n.Cells {
		if k := c.content; k != nil {
			r.Parcel.Contents[c.Index] = packedContent{k.language, k.source, packOutputs(k.stored), packOutputs(k.fresh)}
		}
	}
	n.eachOutput(func(o *digest.Output) {
		if content, err := os.ReadFile(o.Picture); err == nil {
			r.Parcel.Pictures[o.Picture] = content
		}
	})
	fits := func() bool {
		text, _ := json.Marshal(r)
		return len(text) <= most
	}
	if fits() {
		return
	}
	n.Warnings = append(n.Warnings, "its report was over limits.output_mib, so pictures and long outputs are left out; verify it here to see them")
	r.Parcel.Pictures, r.Parcel.Contents = nil, nil
	n.eachOutput(func(o *digest.Output) { o.Text = textview.Clip(o.Text, 2000, "") })
	if !fits() {
		for i := range n.Cells {
			n.Cells[i].Outputs, n.Cells[i].Differences = nil, nil
		}
	}
}

// unpack reads a worker's report, and keeps its pictures on this machine.
func unpack(text json.RawMessage) Notebook {
	var r Report
	if err := json.Unmarshal(text, &r); err != nil || len(r.Notebooks) != 1 || r.Parcel == nil {
		return notRun(fault.New(fault.IO, "the worker's report can't be read").Next("use the same version of nbkeel as the workers"))
	}
	n := r.Notebooks[0]
	n.account = r.Parcel.Account
	for i, c := range n.Cells {
		k := r.Parcel.Contents[c.Index]
		n.Cells[i].content = &cellContent{k.Language, k.Source, unpackOutputs(k.Stored), unpackOutputs(k.Fresh)}
	}
	n.eachOutput(func(o *digest.Output) {
		content, extension := r.Parcel.Pictures[o.Picture], strings.TrimPrefix(filepath.Ext(o.Picture), ".")
		if o.Picture = ""; content != nil {
			o.Picture, _ = digest.Keep(content, extension) // the verdict stands without it
		}
	})
	return n
}
