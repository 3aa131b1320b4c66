package edit

import (
	"context"
	"errors"
	"fmt"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// NewInput is the input of new.
type NewInput struct {
	Path   op.Path `json:"path" arg:"NB" help:"the notebook to make"`
	Kernel string  `json:"kernel,omitempty" help:"the name of an installed kernelspec (default: Python)"`
	Edits  []Edit  `json:"edits,omitempty" flag:"-" help:"edits that give it its first cells"`
}

// Parts names the commands that the edits amount to.
func (in *NewInput) Parts() (operations []string) {
	if len(in.Edits) > 0 {
		operations = append(commandsFor(in.Edits), "apply")
	}
	return operations
}

// Written is the result of making or upgrading a notebook.
type Written struct {
	Path    string  `json:"path"`
	Message string  `json:"message"`
	Edited  *Edited `json:"edited,omitempty"`
}

// Render implements op.Result.
func (w *Written) Render(p *textview.Page) {
	if p.Text(w.Message); w.Edited != nil {
		w.Edited.Render(p)
	}
}

func newOp() *op.Op {
	return op.Define(op.Spec{
		Name: "new", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite,
		Summary:  "Make an empty notebook",
		Examples: "nbkeel new sales.ipynb\nnbkeel new model.ipynb --kernel ir",
	}, func(_ context.Context, call *op.Call, in *NewInput) (*Written, error) {
		ref, err := call.Notebook(in.Path)
		if err != nil {
			return nil, err
		}
		kernel := notebook.Kernelspec{Name: "python3", DisplayName: "Python 3", Language: "python"}
		if in.Kernel != "" && in.Kernel != kernel.Name {
			spec, err := interpreter.Search{Ref: ref, Getenv: call.Getenv, Dir: call.Dir}.Named(in.Kernel)
			if err != nil {
				return nil, err
			}
			kernel = notebook.Kernelspec{Name: spec.Name, DisplayName: spec.DisplayName, Language: spec.Language}
		}
		result := &Written{Path: ref.Name, Message: fmt.Sprintf("made %s, for the kernel %s", ref.Name, kernel.Name)}
		if err := ref.Create(notebook.New(kernel)); err != nil || len(in.Edits) == 0 {
			return result, err
		}
		if result.Edited, err = apply(call, in.Path, in.Edits...); err != nil {
			call.Warn(ref.Name + " was made, and is empty")
		}
		return result, err
	})
}

// UpgradeInput is the input of upgrade.
type UpgradeInput struct {
	Path   op.Path `json:"path" arg:"NB" help:"the notebook"`
	Output op.Path `json:"output,omitempty" short:"o" help:"write the upgraded notebook here, and leave the old one"`
}

func upgradeOp() *op.Op {
	return op.Define(op.Spec{
		Name: "upgrade", Topic: op.Editing, Effect: op.Write, Right: op.RightWrite,
		Summary: "Bring a notebook to format 4.5, and fix what GitHub or nbconvert would refuse",
		Help: "Version 2 and 3 notebooks can be read as they are, and must be upgraded before they are changed. " +
			"It gives every cell an id, and makes the fixes that check offers. A value that the format has no place for moves into the metadata, under " +
			notebook.MovedKey + ".",
		Examples: "nbkeel upgrade old.ipynb\nnbkeel upgrade old.ipynb -o new.ipynb",
	}, func(_ context.Context, call *op.Call, in *UpgradeInput) (*Written, error) {
		ref, err := call.Notebook(in.Path)
		if err != nil {
			return nil, err
		}
		result := &Written{Path: ref.Name}
		upgrade := func(doc *document.Document) error {
			major, minor := doc.Version()
			doc.Upgrade()
			doc.Repair()
			for _, c := range doc.Cells() {
				doc.Stamps.Keep(c) // drops the handles, which are now ids
			}
			_, now := doc.Version()
			if result.Message = fmt.Sprintf("%s is upgraded from format %d.%d to 4.%d", result.Path, major, minor, now); !doc.Changed() {
				result.Message = result.Path + " needs no upgrade"
			} else if major == 4 && minor == now {
				result.Message = result.Path + " is fixed"
			}
			if left := len(doc.Faults()); left > 0 {
				call.Warn(fmt.Sprintf("%s still has %s that only you can fix\n  see them: nbkeel check %s",
					ref.Name, textview.Count(left, "fault"), textview.Word(ref.Name)))
			}
			return nil
		}
		if in.Output == "" {
			return result, ref.Update(upgrade)
		}
		out, err := call.Notebook(in.Output)
		if err != nil {
			return nil, err
		}
		doc, err := ref.Open()
		if err != nil {
			return nil, err
		}
		result.Path = out.Name
		return result, errors.Join(upgrade(doc), doc.SaveAs(out))
	})
}
