package run

import (
	"context"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
)

// VarsInput is the input of vars.
type VarsInput struct {
	Path  op.Path  `json:"path" arg:"NB" help:"the notebook"`
	Names []string `json:"names,omitempty" arg:"NAME" help:"variables to describe in detail (default: all, in brief)"`
	Error bool     `json:"error,omitempty" help:"show the frames of the last exception, with their variables"`
	op.Paging
}

// StartsDaemon is true if there is a person's kernel to join.
func (in *VarsInput) StartsDaemon(ctx context.Context, c *op.Caller) bool {
	return isOpen(ctx, c, in.Path)
}

// Variables is the result of vars.
type Variables struct {
	Path      string     `json:"path"`
	Running   bool       `json:"running"` // the notebook has a kernel
	Detail    bool       `json:"detail"`
	Variables []Variable `json:"variables"`
	// Exceptions has the last one, and then those that led to it.
	Exceptions []Exception `json:"exceptions,omitempty"`
}

// A Variable is a value that the kernel holds.
type Variable struct {
	probe.Variable
	Cell   string `json:"cell"`             // the ID of the cell that made it or last changed it; "" for scratch code
	Index  *int   `json:"index,omitempty"`  // of that cell, if it is still there
	Ghost  string `json:"ghost,omitempty"`  // why no cell makes it any more
	Unseen bool   `json:"unseen,omitempty"` // it was made in a shared kernel while nbkeel was not watching
}

// place says where each variable came from.
func place(doc *document.Document, ledger *freshness.Ledger, variables []Variable) {
	ghosts := map[string]string{}
	for _, g := range doc.Subject().Ghosts(ledger) {
		ghosts[g.Name] = g.Text
	}
	for i := range variables {
		v := &variables[i]
		v.Cell, _ = ledger.Held(v.Name)
		v.Unseen = ledger.Inherited(v.Name)
		if v.Ghost = ghosts[v.Name]; doc.Cell(v.Cell) != nil {
			v.Index = new(doc.Cell(v.Cell).Index())
		}
	}
}

func (p *Pool) varsOp() *op.Op {
	return op.Define(op.Spec{
		Name: "vars", Topic: op.Reading, Effect: op.Read, Place: op.DaemonIfRunning, Right: op.RightRead,
		Summary:  "Show what a notebook's kernel holds",
		Examples: "nbkeel vars sales.ipynb\nnbkeel vars sales.ipynb df\nnbkeel vars sales.ipynb --error",
	}, p.vars)
}

func (p *Pool) vars(ctx context.Context, call *op.Call, in *VarsInput) (*Variables, error) {
	if in.Error && len(in.Names) > 0 {
		return nil, fault.New(fault.Usage, "vars shows an exception or variables, and not both").Next("leave the names out")
	}
	doc, err := call.Open(in.Path)
	if err != nil {
		return nil, err
	}
	ctx, t, err := p.enter(ctx, call, doc.Ref, interpreter.Flags{})
	if err != nil {
		return nil, err
	}
	defer t.end()
	t.session.Overlay(doc)
	result := &Variables{Path: doc.Name, Running: t.session != nil && !t.session.Ended(), Detail: len(in.Names) > 0, Variables: []Variable{}}
	if in.Error {
		result.Exceptions, err = t.lastExceptions(ctx, call, doc)
		return result, err
	}
	if result.Running {
		if err := t.session.Ask(ctx, "variables", map[string]any{"names": in.Names}, &result.Variables); err != nil {
			return nil, err
		}
		t.session.Inspect(func(ledger *freshness.Ledger) { place(doc, ledger, result.Variables) })
		for i, v := range result.Variables {
			result.Variables[i].Variable = secret.RedactAll(t.session.Secrets(), v.Variable)
			result.Variables[i].Name = v.Name
		}
	}
	for _, name := range in.Names {
		if !slices.ContainsFunc(result.Variables, func(v Variable) bool { return v.Name == name }) {
			return nil, fault.New(fault.NotFound, "no kernel of %s holds a variable %s", doc.Name, name).Next("run the cell that makes it, or list them all")
		}
	}
	return result, nil
}

// Render implements op.Result.
func (v *Variables) Render(p *textview.Page) {
	switch {
	case len(v.Exceptions) > 0:
		renderExceptions(p, v.Exceptions)
	case !v.Running:
		p.Line("%s has no kernel yet; run a cell to start one", v.Path)
	case len(v.Variables) == 0:
		p.Text("the kernel holds no variables")
	}
	for _, variable := range v.Variables {
		if p.Text(variable.describe(v.Detail)); variable.Lazy {
			p.Line("it is lazy, and was not computed; for its figures: %s",
				p.Say("nbkeel eval "+textview.Word(v.Path)+" '"+variable.Name+".describe()'", `kernel_eval(code="`+variable.Name+`.describe()")`))
		}
	}
}

func (v Variable) describe(detail bool) string {
	text := v.Name + ": " + kindOf(v.Variable)
	value := ansi.Plain(v.Value)
	if v.Type == "function" && !strings.Contains(value, "\n") {
		text += value // its signature
	} else if value != "" && !strings.Contains(value, "\n") {
		text += " = " + value
	}
	if v.Bytes >= 1000 {
		text += ", " + textview.Bytes(v.Bytes)
	}
	switch {
	case v.Ghost != "":
		text += ", a ghost " + v.Ghost
	case v.Unseen:
		text += ", from a run that nbkeel did not see"
	case v.Index != nil:
		text += ", from " + textview.Cell(*v.Index, v.Cell)
	}
	columns := slices.Clone(v.Columns)
	for i := range min(len(v.Dtypes), len(columns)) {
		columns[i] += " " + v.Dtypes[i]
	}
	switch {
	case len(v.Profile) > 0:
		for _, column := range v.Profile {
			text += "\n  " + describeColumn(column)
		}
	case len(columns) > 0 && detail:
		text += "; columns: " + strings.Join(columns, ", ")
	case len(columns) > 0:
		text += "; columns: " + textview.List(columns)
	}
	if strings.Contains(value, "\n") {
		text += "\n" + value
	}
	return text
}

func describeColumn(c probe.ColumnProfile) string {
	var nulls, span, distinct string
	if c.Nulls != nil {
		nulls = textview.Count(*c.Nulls, "null")
	}
	if c.Min != nil && c.Max != nil {
		span = textview.Shorten(*c.Min, 40) + " to " + textview.Shorten(*c.Max, 40)
	}
	if c.Distinct != nil {
		if distinct = textview.Number(*c.Distinct) + " distinct"; c.AtLeast {
			distinct = "at least " + distinct
		}
	}
	return ansi.Plain(c.Name + ": " + textview.Join(c.Type, nulls, span, distinct))
}

// Kind gives a variable's type and shape.
func (v Variable) Kind() string { return kindOf(v.Variable) }
