package versions

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff/merge"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// MergeInput is the input of merge.
type MergeInput struct {
	Base   op.Path `json:"base" arg:"BASE" help:"the version that both sides began with; an empty file if there is none"`
	Ours   op.Path `json:"ours" arg:"OURS" help:"our version"`
	Theirs op.Path `json:"theirs" arg:"THEIRS" help:"their version"`
	Output op.Path `json:"output,omitempty" short:"o" help:"write the result here, and not to standard output"`
}

// Merged is the result of merge.
type Merged struct {
	Path     string `json:"path,omitempty"`
	Notebook string `json:"notebook,omitempty"` // its text, if it was not written to a file
	Clean    bool   `json:"clean"`
	merge.Result
}

func mergeOp() *op.Op {
	return op.Define(op.Spec{
		Name: "merge", Topic: op.Checking, Effect: op.Write, Right: op.RightWrite,
		Summary:  "Merge two edits of a notebook, cell by cell",
		Help:     "The result is always a notebook. Conflicts are marked inside its cells, and the exit status is then 1.",
		Examples: "nbkeel merge base.ipynb mine.ipynb yours.ipynb -o merged.ipynb\nnbkeel merge base.ipynb mine.ipynb yours.ipynb > merged.ipynb",
	}, func(_ context.Context, call *op.Call, in *MergeInput) (*Merged, error) {
		var sides [3]version
		var err error
		for i, path := range []op.Path{in.Base, in.Ours, in.Theirs} {
			if sides[i], err = open(call, path); err != nil {
				return nil, err
			}
		}
		out, err := call.Notebook(cmp.Or(in.Output, in.Ours))
		if err != nil {
			return nil, err
		}
		merged, err := mergeAll(sides, out)
		switch {
		case err != nil:
			return nil, err
		case in.Output == "":
			merged.Notebook = string(merged.Text)
			return merged, nil
		}
		merged.Path = out.Name
		return merged, write(out, merged.Text)
	})
}

// mergeAll merges a base, ours and theirs, under the settings of the notebook that the result is for.
func mergeAll(sides [3]version, target document.Ref) (*Merged, error) {
	for _, side := range sides[1:] {
		if side.doc == nil {
			return nil, fault.New(fault.BadNotebook, "%s is empty", side.name).Next("only the base may be; take the other side as it is")
		}
	}
	result, err := merge.Notebooks(sides[0].notebook(), sides[1].notebook(), sides[2].notebook(), merge.Options{
		Stamps: !target.KeepsStampsApart(cmp.Or(sides[1].notebook(), notebook.New(notebook.Kernelspec{}))),
	})
	if err != nil {
		return nil, target.Explain(err)
	}
	return &Merged{Clean: len(result.Conflicts) == 0, Result: *result}, nil
}

// write also takes a name that no notebook would have, such as those of git's temporary files.
func write(to document.Ref, text []byte) error {
	if filepath.Ext(to.Path) == ".ipynb" || to.NamesScript() { // which Replace refuses
		doc, err := to.Parse(text)
		if err != nil {
			return err
		}
		return to.Replace(doc.Notebook)
	}
	if info, err := os.Stat(to.Path); err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.Usage, "%s is not a file", to.Name).Next("name a file, or leave out -o to print the result")
	}
	return to.Explain(atomicfile.Write(to.File(), bytes.NewReader(text)))
}

// Outcome is Failed if there are conflicts.
func (m *Merged) Outcome() op.Outcome {
	if m.Clean {
		return op.Done
	}
	return op.Failed
}

// Verbatim keeps redaction from changing a notebook that is printed in order to be saved.
func (m *Merged) Verbatim() bool { return m.Path == "" }

// Render implements op.Result. Where the notebook itself is printed, all else is an aside.
func (m *Merged) Render(p *textview.Page) {
	say, name := p.Text, m.Path
	if m.Path == "" {
		p.Text(m.Notebook)
		say, name = p.Aside, "the result"
	}
	list(p.Aside, "note", m.Notes)
	list(say, "conflict", m.Conflicts)
	if m.Clean {
		say("merged into " + name + ", with no conflicts")
		return
	}
	say("merged into " + name + ", with " + textview.Count(len(m.Conflicts), "conflict"))
	say("  edit or run the cells that have markers; nbkeel check lists those that are left")
}

func list(say func(string), kind string, remarks []merge.Remark) {
	const listed = 30
	for _, r := range remarks[:min(len(remarks), listed)] {
		say(kind + ": " + placed(r))
	}
	if len(remarks) > listed {
		say("and " + textview.Count(len(remarks)-listed, "more "+kind) + "; --json lists them all")
	}
}

func placed(r merge.Remark) string {
	if r.Index < 0 {
		return ansi.Plain(r.Message)
	}
	return ansi.Plain(textview.Cell(r.Index, r.ID) + ": " + r.Message)
}
