package versions

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

var gitGroup = &op.Group{Topic: op.Plumbing, Summary: "The drivers that git runs"}

// DiffDriverInput is what git gives an external diff: the path alone for an unmerged file, and the
// last two for a renamed one.
type DiffDriverInput struct {
	Path    op.Path `json:"path" arg:"PATH" help:"the notebook"`
	Old     string  `json:"old,omitempty" arg:"OLD"`
	OldHash string  `json:"old_hash,omitempty" arg:"HASH"`
	OldMode string  `json:"old_mode,omitempty" arg:"MODE"`
	New     string  `json:"new,omitempty" arg:"NEW"`
	NewHash string  `json:"new_hash,omitempty" arg:"HASH"`
	NewMode string  `json:"new_mode,omitempty" arg:"MODE"`
	NewPath op.Path `json:"new_path,omitempty" arg:"NEWPATH"`
	Header  string  `json:"header,omitempty" arg:"HEADER"`
}

// A Patch is the result of the diff driver. It has no Outcome, as git stops at any status but 0.
type Patch struct {
	Heading    string      `json:"heading"`
	Notes      []string    `json:"notes,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
	Lines      []diff.Hunk `json:"lines,omitempty"` // in place of a comparison, if a side is no notebook
}

func diffDriverOp() *op.Op {
	return op.Define(op.Spec{
		Name: "git diff", Group: gitGroup, Effect: op.Read,
		Summary:  "Show a change to a notebook as git's diff driver",
		Help:     "Git runs this after nbkeel setup git. It prints the whole diff, and exits with 0 even if the versions differ.",
		Examples: "git diff sales.ipynb\ngit log -p --ext-diff",
	}, diffForGit)
}

func diffForGit(_ context.Context, call *op.Call, in *DiffDriverInput) (*Patch, error) {
	paths := [2]op.Path{in.Path, cmp.Or(in.NewPath, in.Path)}
	names := [2]string{"a/" + call.Name(string(paths[0])), "b/" + call.Name(string(paths[1]))}
	patch := &Patch{Heading: "nbkeel diff " + names[0] + " " + names[1]}
	if in.New == "" {
		patch.Notes = []string{"it is unmerged"}
		return patch, nil
	}
	const absent = "." // the mode of a file that is added or deleted
	if in.OldMode != in.NewMode && in.OldMode != absent && in.NewMode != absent {
		patch.Notes = append(patch.Notes, "mode "+in.OldMode+" → "+in.NewMode)
	}
	var texts [2][]byte
	var sides [2]version
	readable := true
	for i, file := range [2][2]string{{in.Old, in.OldMode}, {in.New, in.NewMode}} {
		ref, _ := call.Notebook(paths[i]) // faulty settings must not stop git
		var err error
		if file[1] == absent {
			names[i] = "/dev/null"
		} else if file[0], err = locateSide(call, file[0]); err != nil {
			return nil, err
		} else if texts[i], err = os.ReadFile(file[0]); err != nil {
			return nil, ref.Explain(err)
		}
		if sides[i], err = parse(ref, names[i], texts[i]); err != nil {
			patch.Notes, readable = append(patch.Notes, fault.From(err).Message), false
		} else if file[0] == ref.Path {
			sides[i].doc = asCommitted(ref, sides[0].doc, sides[i].doc)
		}
	}
	if readable {
		patch.Comparison = compare(sides[0], sides[1])
	} else {
		patch.Lines = diff.Lines(string(texts[0]), string(texts[1]))
	}
	return patch, nil
}

// asCommitted returns the working file as a diff should see it. Git hands it over unfiltered, with
// outputs that a commit may not get; and its stamps may be in the workspace's store.
func asCommitted(ref document.Ref, old, working *document.Document) *document.Document {
	if working == nil {
		return nil
	}
	if (old == nil || !slices.ContainsFunc(old.Cells(), (*notebook.Cell).HasRun)) && ref.Filtered() {
		for _, c := range working.Cells() {
			if c.Type() == notebook.Code {
				_ = c.SetOutputs(nil, 0) // a format that can't be changed is shown as it is
			}
		}
		return working
	}
	if kept, _ := ref.Open(); kept != nil && kept.StampsApart() && !kept.AheadOfFile() {
		return kept
	}
	return working
}

// locateSide lets a caller that is kept to a workspace have git's temporary copy of a version too.
func locateSide(call *op.Call, name string) (string, error) {
	if filepath.IsAbs(name) && workspace.Contains(os.TempDir(), name) {
		return filepath.Clean(name), nil
	}
	path, err := call.Resolve(op.Path(name))
	return string(path), err
}

// Render implements op.Result.
func (r *Patch) Render(p *textview.Page) {
	p.Text(r.Heading)
	for _, note := range r.Notes {
		p.Text(note)
	}
	if diff.RenderHunks(p, r.Lines); r.Comparison != nil {
		r.Comparison.Render(p)
	}
}

// MergeDriverInput is what git gives a merge driver.
type MergeDriverInput struct {
	Base   op.Path `json:"base" arg:"BASE" help:"a file with the common version"`
	Ours   op.Path `json:"ours" arg:"OURS" help:"a file with our version, which the result replaces"`
	Theirs op.Path `json:"theirs" arg:"THEIRS" help:"a file with their version"`
	Target op.Path `json:"target" arg:"PATH" help:"the notebook that they are versions of, which git itself writes"`
}

func mergeDriverOp() *op.Op {
	return op.Define(op.Spec{
		Name: "git merge", Group: gitGroup, Effect: op.Write,
		Summary:  "Merge a notebook as git's merge driver",
		Help:     "Git runs this after nbkeel setup git. It writes the result over OURS.",
		Examples: "git merge topic\ngit rebase main",
	}, mergeForGit)
}

func mergeForGit(_ context.Context, call *op.Call, in *MergeDriverInput) (*Merged, error) {
	ref, err := call.Notebook(in.Target)
	if err != nil {
		return nil, unmerged(ref, err)
	}
	var sides [3]version
	for i, file := range []op.Path{in.Base, in.Ours, in.Theirs} {
		text, err := os.ReadFile(string(file))
		if err == nil {
			sides[i], err = parse(ref, ref.Name+[]string{" in the base", " in ours", " in theirs"}[i], text)
		}
		if err != nil {
			return nil, unmerged(ref, err)
		}
	}
	merged, err := mergeAll(sides, ref)
	if err != nil {
		return nil, unmerged(ref, err)
	}
	merged.Path, ref.Path = ref.Name, string(in.Ours)
	return merged, write(ref, merged.Text)
}

// unmerged warns that the file which git now reports as in conflict has no markers, and none of their work.
func unmerged(ref document.Ref, err error) error {
	failure := fault.From(ref.Explain(err))
	return fault.New(failure.Code, "%s", failure.Message).
		Next("%s is left as ours has it, with nothing of theirs; git checkout --theirs -- %s takes that side", ref.Name, textview.Word(ref.Name))
}
