package approval

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Preview is a proposal while its input says what it would do.
type Preview struct {
	*Proposal
	Page    *textview.Page // becomes Shown
	Request op.Request
	Call    *op.Call // opens notebooks as the request's own would

	dispatcher *op.Dispatcher
}

// Peek has an operation that changes nothing done for the same caller.
func (p *Preview) Peek(ctx context.Context, operation string, input any) (op.Result, error) {
	return p.dispatcher.Peek(ctx, p.dispatcher.Request(operation, input, p.Request.Caller))
}

// Bind makes the approval void once a sum changes. The call finds it again in its Permit.
func (p *Preview) Bind(name, sum string) { p.sums[name] = sum }

// Open reads a notebook, and binds the approval to all its cells.
func (p *Preview) Open(path op.Path) (*document.Document, error) {
	doc, err := p.Call.Open(path)
	if err == nil {
		p.Bind(doc.File(), doc.Sum(nil))
	}
	return doc, err
}

// preview works out what a request would do. One that would fail does so now, and no person is troubled.
func preview(ctx context.Context, d *op.Dispatcher, r op.Request, p Proposal) (_ *Proposal, err error) {
	p.Input, _ = json.Marshal(r.Input)
	p.Editable, p.sums = true, map[string]string{}
	names := make([]string, len(p.Paths))
	for i, path := range p.Paths {
		names[i] = r.Caller.Name(path)
	}
	p.Title = strings.TrimSpace(p.Tool + " " + textview.List(names))
	page := &textview.Page{}
	if in, ok := r.Input.(previewer); ok {
		err = in.Preview(ctx, &Preview{Proposal: &p, Page: page, Request: r, Call: d.NewCall(op.Request{Op: r.Op, Caller: r.Caller}), dispatcher: d})
	} else if p.EditsCells {
		p.Title = "edit " + textview.List(names)
		err = p.showEdits(ctx, d, r, page)
	}
	if !p.EditsCells {
		showArguments(r.Input, page)
	}
	p.Shown = page.String()
	return &p, err
}

// showArguments shows all that the code and the title have not, such as force, yes or an interpreter.
func showArguments(input any, page *textview.Page) {
	text, _ := json.Marshal(input)
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(text, &arguments)
	for _, shown := range []string{"path", "paths", "code", "cells", "source"} {
		delete(arguments, shown)
	}
	if len(arguments) > 0 {
		text, _ = json.Marshal(arguments)
		page.Line("--- with %s", text)
	}
}

func (p *Proposal) showEdits(ctx context.Context, d *op.Dispatcher, r op.Request, page *textview.Page) error {
	before, after, err := d.DryRun(ctx, r)
	if err != nil {
		return err
	}
	changes := diff.Notebooks(before.Notebook, after.Notebook)
	p.cells = []string{}
	for _, c := range changes.Cells {
		var kinds []string
		for _, change := range c.Changes {
			kinds = append(kinds, string(change))
		}
		if c.Before != nil {
			p.cells = append(p.cells, c.Before.ID())
			p.name(c.Before)
			page.Line("@@ cell %s, %s: %s", c.Before.ID(), c.Type, strings.Join(kinds, ", "))
		} else { // its id is drawn anew each time
			page.Line("@@ a new %s cell", c.Type)
		}
		if c.Has(diff.Added) || c.Has(diff.Moved) {
			page.Line("@ %s", p.placeOf(before, after, c.After))
		}
		diff.RenderHunks(page, diff.Lines(sourceOf(c.Before), sourceOf(c.After)))
		if c.After != nil && (c.Has(diff.Metadata) || c.Before == nil && len(c.After.Tags()) > 0) {
			page.Line("@ tags: %s", strings.Join(c.After.Tags(), ", "))
		}
		if c.Before != nil && c.Before.HasOutputs() && (c.After == nil || !c.After.HasOutputs()) {
			p.Follows = append(p.Follows, fmt.Sprintf("the outputs of %s are removed", textview.CellName(c.Before)))
		}
	}
	if in, ok := r.Input.(replacer); ok && len(changes.Cells) == 1 && changes.Cells[0].Before != nil && changes.Cells[0].After != nil {
		if whole := in.Whole(changes.Cells[0].Before.ID(), changes.Cells[0].After.Source()); whole != nil {
			p.Whole, _ = json.Marshal(whole)
		}
	}
	p.sums[before.File()] = before.Sum(p.cells)
	if stale := freshness.NewlyStale(after.Notebook, after.Judge(), freshness.StaleIDs(before.Notebook, before.Judge())); len(stale) > 0 {
		p.Follows = append(p.Follows, "these go stale: "+ListCells(after.Notebook, stale))
	}
	return nil
}

func sourceOf(c *notebook.Cell) string {
	if c == nil {
		return ""
	}
	return c.Source()
}

// placeOf goes by a cell that is there already, so that it holds while others come and go elsewhere.
func (p *Proposal) placeOf(before, after *document.Document, c *notebook.Cell) string {
	for _, above := range slices.Backward(after.Cells()[:c.Index()]) {
		if there := before.Cell(above.ID()); there != nil {
			p.name(there)
			return "below cell " + above.ID()
		}
	}
	return "at the top"
}

// ShowCode shows code that is in no cell, and what it may reach.
func (p *Preview) ShowCode(source string) {
	p.Page.Text(source)
	p.noteOutside("the code", outsideEffects(source))
}

// ShowCell shows the code that a cell will run, and what it may reach.
func (p *Preview) ShowCell(doc *document.Document, c *notebook.Cell, source string) {
	p.Page.Line("--- cell %s\n%s", c.ID(), source)
	p.name(c)
	p.noteOutside(textview.CellName(c), slices.Concat(doc.Subject().OutsideEffects(c), writtenFiles(doc.Stamps.Of(c)), outsideEffects(source)))
}

func (p *Proposal) noteOutside(what string, effects []string) {
	if slices.Sort(effects); len(effects) > 0 {
		p.Follows = append(p.Follows, what+" reaches outside the kernel: "+textview.List(slices.Compact(effects)))
	}
}
