package versions

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/git"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/htmlreport"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// DiffInput is the input of diff.
type DiffInput struct {
	A    string  `json:"a" arg:"A" help:"the old version: a notebook, a git revision or REV:PATH"`
	B    string  `json:"b,omitempty" arg:"B" help:"the new version; without it, A is compared with what git has"`
	Rev  string  `json:"rev,omitempty" help:"the git revision to compare one notebook with (default: HEAD)"`
	HTML op.Path `json:"html,omitempty" tool:"-" help:"also write the comparison to this .html file, with outputs before and after"`
	op.Paging
}

// Touches lists whatever may be a file, as each side is a path, a revision or REV:PATH.
func (in *DiffInput) Touches() (paths []op.Path) {
	for _, side := range []string{in.A, in.B} {
		_, after, _ := strings.Cut(side, ":")
		paths = append(paths, op.Path(side), op.Path(after))
	}
	return paths
}

// A Comparison is the result of diff.
type Comparison struct {
	Old     string `json:"old"`
	New     string `json:"new"`
	Differs bool   `json:"differs"`
	diff.Result

	after *notebook.Notebook
}

func diffOp() *op.Op {
	return op.Define(op.Spec{
		Name: "diff", Topic: op.Checking, Effect: op.Read, Right: op.RightRead, MaxRight: op.RightWrite,
		Summary: "Compare two notebooks, or one with a git revision, by cell",
		Help: "It shows changed sources, moves, and the numbers and pictures that changed, and exits with 1 if there are any. " +
			"Counts, stamps and what changes on every run, such as timings, are not differences.",
		Examples: "nbkeel diff old.ipynb new.ipynb\nnbkeel diff sales.ipynb\nnbkeel diff main sales.ipynb\nnbkeel diff v1:sales.ipynb v2:sales.ipynb\n" +
			"nbkeel diff main sales.ipynb --html changes.html",
	}, func(ctx context.Context, call *op.Call, in *DiffInput) (*Comparison, error) {
		if err := htmlreport.Check(call, in.HTML); err != nil {
			return nil, err
		}
		c, err := in.compare(ctx, call)
		if err == nil && in.HTML != "" {
			err = htmlreport.Write(call, in.HTML, c.html(secret.Current()))
		}
		return c, err
	})
}

func (in *DiffInput) compare(ctx context.Context, call *op.Call) (*Comparison, error) {
	a, b, err := in.locate(ctx, call)
	if err != nil {
		return nil, err
	}
	before, err := a.load(ctx, call)
	if err != nil {
		return nil, err
	}
	if b.revision == "" && a.path == b.path && before.doc != nil && !exists(b.path) {
		return compare(before, version{name: call.Name(string(b.path))}), nil
	}
	after, err := b.load(ctx, call)
	if err != nil {
		return nil, err
	}
	if a.revision != "" && b.revision != "" && before.doc == nil && after.doc == nil {
		return nil, fault.New(fault.NotFound, "git has neither %s nor %s", before.name, after.name).
			Next("give the paths from the repository's root, or begin them with ./")
	}
	return compare(before, after), nil
}

// A locator says where a version is.
type locator struct {
	revision string // "" for the file as it is
	path     op.Path
}

func exists(path op.Path) bool {
	_, err := os.Lstat(string(path))
	return err == nil
}

// locate gives a revision that is named alone the other argument's path, and takes it for the old version.
func (in *DiffInput) locate(ctx context.Context, call *op.Call) (a, b locator, err error) {
	if a, err = locate(ctx, call, in.A); err == nil && in.B != "" {
		b, err = locate(ctx, call, in.B)
	}
	switch {
	case err != nil:
	case in.Rev != "" && (in.B != "" || a.revision != ""):
		err = fault.New(fault.Usage, "--rev goes with one notebook").Next("leave it out, or name only the notebook's file")
	case a.path == "" && b.path == "":
		err = fault.New(fault.NotFound, "there is no notebook %s", in.A).Next("check the path; two revisions are compared as REV:PATH REV:PATH")
	case in.B == "":
		a.revision, b.path = cmp.Or(a.revision, in.Rev, "HEAD"), a.path
	case a.path == "":
		a.path = b.path
	case b.path == "":
		a, b = locator{b.revision, a.path}, a
	}
	return a, b, err
}

// locate takes an argument for a file if there is one of that name, or it has the name of a notebook.
func locate(ctx context.Context, call *op.Call, arg string) (l locator, err error) {
	if l.path, err = call.Resolve(op.Path(arg)); err != nil {
		return l, err
	}
	revision, path, both := strings.Cut(arg, ":")
	switch info, err := os.Stat(string(l.path)); {
	case err == nil && !info.IsDir(), filepath.IsAbs(arg), !both && strings.EqualFold(filepath.Ext(arg), ".ipynb"):
		return l, nil
	case !both || revision == "" || strings.Contains(revision, "{") && !strings.Contains(revision, "}"):
		return locator{revision: arg}, nil
	}
	if !strings.HasPrefix(path, "./") && !strings.HasPrefix(path, "../") {
		top, err := git.Client{Dir: call.Dir, Env: call.Env}.Top(ctx, "name two notebooks, or run it in their repository")
		if err != nil {
			return l, err
		}
		path = filepath.Join(top, path)
	}
	l.revision = revision
	l.path, err = call.Resolve(op.Path(path))
	return l, err
}

func (l locator) load(ctx context.Context, call *op.Call) (version, error) {
	if l.revision == "" {
		return open(call, l.path)
	}
	ref, err := call.Notebook(l.path)
	if err != nil {
		return version{}, err
	}
	text, err := git.Show(ctx, call.Env, l.revision, ref.VersionedFile())
	if err != nil {
		return version{}, err
	}
	return parse(ref, l.revision+":"+call.Name(string(l.path)), text)
}

// Compare returns the differences between two documents, with the outputs' states and pictures.
func Compare(before, after *document.Document) *diff.Result {
	return &compare(version{doc: before}, version{doc: after}).Result
}

func compare(before, after version) *Comparison {
	c := &Comparison{Old: before.name, New: after.name, after: after.notebook(), Result: *diff.Notebooks(before.notebook(), after.notebook())}
	if c.Differs = c.Result.Differs() || (before.doc == nil) != (after.doc == nil); c.Differs {
		c.Label(before.verdicts(), after.verdicts())
	}
	c.AddPictures(digest.Captioned)
	return c
}

// Outcome is Failed if the versions differ.
func (c *Comparison) Outcome() op.Outcome {
	if c.Differs {
		return op.Failed
	}
	return op.Done
}

// Render implements op.Result.
func (c *Comparison) Render(p *textview.Page) {
	if !c.Differs {
		p.Line("%s and %s are the same, leaving aside counts, stamps, ids and what changes on every run", c.Old, c.New)
		return
	}
	p.Line("--- %s\n+++ %s", c.Old, c.New)
	c.Result.Render(p)
	p.Text(c.Summary())
}
