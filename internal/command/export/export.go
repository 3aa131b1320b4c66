// Package export owns the command that writes a notebook for a reader, or as a script.
package export

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Input is the input of export.
type Input struct {
	Path      op.Path `json:"path" arg:"NB" help:"the notebook"`
	Output    op.Path `json:"output" short:"o" help:"the file to write, which ends in .html, .md or .py"`
	NoCode    bool    `json:"no_code,omitempty" help:"leave the code out"`
	Yes       bool    `json:"yes,omitempty" short:"y" help:"go on with outputs that are not fresh, and mark them"`
	Overwrite bool    `json:"overwrite,omitempty" help:"replace a file that is no earlier export, or has been edited"`
}

// Exported is the result of export.
type Exported struct {
	Path     string   `json:"path"`
	Output   string   `json:"output"`
	Bytes    int      `json:"bytes"`
	NotFresh []string `json:"not_fresh"` // the IDs of the cells that are marked
}

// Render implements op.Result.
func (e *Exported) Render(p *textview.Page) {
	p.Line("wrote %s, %s", e.Output, textview.Bytes(e.Bytes))
	if len(e.NotFresh) > 0 {
		p.Line("marked as not fresh: %s", textview.List(e.NotFresh))
	}
}

// Op returns the operation.
func Op() *op.Op {
	return op.Define(op.Spec{
		Name: "export", Topic: op.Reading, Effect: op.Write, Right: op.RightWrite,
		Summary: "Write a notebook as one HTML file, as Markdown, or as a Python script",
		Help: "A report is refused while it would show an output that is not fresh. " +
			"The tags remove-cell, remove-input and remove-output leave parts out of it, and so do those with hide or an underscore.",
		Examples: "nbkeel export sales.ipynb -o sales.html --no-code\nnbkeel export sales.ipynb -o sales.py",
	}, export)
}

func export(ctx context.Context, call *op.Call, in *Input) (*Exported, error) {
	file := workspace.Resolve(string(in.Output))
	kind := strings.ToLower(filepath.Ext(file))
	write := map[string]func(context.Context, *report) (string, error){
		".html": asHTML, ".htm": asHTML, ".md": asMarkdown, ".markdown": asMarkdown, ".py": asScript,
	}[kind]
	switch {
	case write == nil:
		return nil, fault.New(fault.Usage, "export can't tell what to write as %s", call.Name(file)).Next("give a name that ends in .html, .md or .py")
	case kind == ".py" && in.NoCode:
		return nil, fault.New(fault.Usage, "a script can't be without its code").Next("write .html or .md")
	}
	doc, err := call.Open(in.Path)
	if err != nil {
		return nil, err
	}
	r := &report{doc: doc, call: call, file: file}
	result := &Exported{Path: doc.Name, Output: call.Name(string(in.Output)), NotFresh: []string{}}
	if kind != ".py" {
		r.parts = partsOf(doc, in.NoCode)
	}
	if result.NotFresh, err = r.checkFresh(in.Yes); err != nil {
		return nil, err
	}
	note := history.NoteName("export", file)
	if old, err := os.ReadFile(file); !in.Overwrite && !errors.Is(err, fs.ErrNotExist) && !isExport(doc, note, old) {
		return nil, fault.New(fault.Conflict, "%s is there already, and is not as an export left it", result.Output).
			Next("give another name, or replace it with %s", call.Audience.Say("--overwrite", "overwrite=true"))
	}
	text, err := write(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := save(file, []byte(text)); err != nil {
		return nil, fault.New(fault.IO, "can't write %s: %v", result.Output, err).Next("name a file in a folder that you can write to")
	}
	doc.UndoHistory().SetNote(note, sumOf([]byte(text)))
	result.Bytes = len(text)
	return result, nil
}

func sumOf(text []byte) []byte { return fmt.Appendf(nil, "%x", sha256.Sum256(text)) }

// isExport reports whether nothing is lost with a file's text. Nobody edits the HTML, so another machine's counts too.
func isExport(doc *document.Document, note string, text []byte) bool {
	return len(text) == 0 || bytes.HasPrefix(text, []byte(pageStart)) || bytes.Equal(doc.UndoHistory().Note(note), sumOf(text))
}

func save(file string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(file, bytes.NewReader(content))
}
