package read

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// Input is the input of read.
type Input struct {
	Path     op.Path      `json:"path" arg:"NB" help:"the notebook"`
	Cells    []op.CellRef `json:"cells,omitempty" arg:"CELL" help:"ids, indexes or ranges such as 3-7 to show whole; leave out for the outline"`
	Full     bool         `json:"full,omitempty" help:"show every cell whole"`
	Sources  bool         `json:"sources,omitempty" help:"show whole sources, and outputs as in the outline"`
	Verbatim bool         `json:"verbatim,omitempty" help:"show whole tracebacks and the kernel's own plain text"`
	op.Paging
}

// Reading is the result of read.
type Reading struct {
	Path     string `json:"path"`
	Format   string `json:"format"`
	Kernel   string `json:"kernel"`
	Language string `json:"language"`
	Total    int    `json:"total_cells"`
	Outline  bool   `json:"outline"`
	Sources  bool   `json:"sources,omitempty"` // the outputs are summaries
	Cells    []Cell `json:"cells"`
}

// A Cell is a cell in an outline or, with its source and the text of its outputs, whole.
type Cell struct {
	Index int               `json:"index"`
	ID    string            `json:"id"`
	Type  notebook.CellType `json:"type"`
	Rev   string            `json:"rev"`
	freshness.Verdict
	Count   int             `json:"execution_count,omitempty"`
	Tags    []string        `json:"tags,omitempty"`
	Lines   int             `json:"lines"`
	Summary string          `json:"summary"`
	SameAs  *int            `json:"same_as,omitempty"` // in an outline, the index of an earlier cell with the same code
	Source  *string         `json:"source,omitempty"`
	Outputs []digest.Output `json:"outputs,omitempty"`
}

func readOp() *op.Op {
	return op.Define(op.Spec{
		Name: "read", Topic: op.Reading, Effect: op.Read, Right: op.RightRead,
		Summary: "Show a notebook's outline, or whole cells with their outputs",
		Help: "Every code cell comes with its state: fresh, stale, unrun or unknown. Only a fresh output can be trusted. " +
			"Long outputs are clipped when several cells are read, and paged when one is.",
		Examples: "nbkeel read sales.ipynb\nnbkeel read sales.ipynb 3 a41f09bc 7-9\nnbkeel read sales.ipynb --sources\nnbkeel read sales.ipynb 3 --page 2",
	}, read)
}

func read(ctx context.Context, call *op.Call, in *Input) (*Reading, error) {
	doc, err := call.Open(in.Path)
	if err != nil {
		return nil, err
	}
	cells, outline := doc.Cells(), len(in.Cells) == 0 && !in.Full && !in.Sources
	if len(in.Cells) == 0 {
		doc.Listed()
	} else if cells, err = doc.FindAllNow(op.Strings(in.Cells)); err != nil {
		return nil, err
	}
	if !outline {
		doc.Shown(cells...)
	}
	major, minor := doc.Version()
	r := &Reading{
		Path: doc.Name, Format: fmt.Sprintf("%d.%d", major, minor), Kernel: doc.Kernelspec().Name, Language: doc.Language(),
		Total: len(doc.Cells()), Outline: outline, Sources: in.Sources, Cells: make([]Cell, len(cells)),
	}
	verdicts, firstWith, outputs := doc.Judge(), map[string]*int{}, make([][]digest.Output, len(cells))
	for i, c := range cells {
		cell := Cell{
			Index: c.Index(), ID: c.ID(), Type: c.Type(), Rev: c.Rev(), Verdict: verdicts[c.Index()],
			Count: c.ExecutionCount(), Tags: c.Tags(), Lines: countLines(c.Source()), Summary: gist(c),
		}
		if !outline {
			cell.Source = new(c.Source())
		} else if c.Type() == notebook.Code && cell.Summary != "" {
			if cell.SameAs = firstWith[c.Source()]; cell.SameAs == nil {
				firstWith[c.Source()] = new(cell.Index)
			}
		}
		if outline || in.Sources {
			cell.Outputs = digest.Summaries(c.Outputs())
		} else {
			cell.Outputs = append(digest.Whole(c.Outputs(), in.Verbatim), digest.Attachments(c.Attachments())...)
		}
		r.Cells[i], outputs[i] = cell, cell.Outputs
	}
	if !outline && !in.Sources {
		digest.Draw(ctx, outputs...)
	}
	return r, nil
}

func countLines(source string) int {
	if source == "" {
		return 0
	}
	return strings.Count(strings.TrimSuffix(source, "\n"), "\n") + 1
}

// gist is a Markdown cell's headings, or a cell's first line.
func gist(c *notebook.Cell) string {
	var headings []string
	fenced := c.Type() != notebook.Markdown
	for line := range strings.Lines(c.Source()) {
		if strings.HasPrefix(line, "```") && c.Type() == notebook.Markdown {
			fenced = !fenced
		}
		if !fenced && strings.HasPrefix(line, "#") && strings.HasPrefix(strings.TrimLeft(line, "#"), " ") {
			headings = append(headings, textview.Shorten(line, 70))
		}
	}
	if len(headings) > 0 {
		return textview.Shorten(ansi.Plain(strings.Join(headings, " / ")), 200)
	}
	first, _, _ := strings.Cut(strings.TrimSpace(c.Source()), "\n")
	if first = ansi.Plain(digest.HideBase64(first)); c.Type() != notebook.Code {
		return firstWords(first, 44) // enough to know a paragraph by
	}
	return firstWords(first, 60)
}

// firstWords shortens a line to n characters, and ends it with a whole word unless that loses much.
func firstWords(line string, n int) string {
	short := textview.Shorten(line, n)
	if kept, cut := strings.CutSuffix(short, " …"); cut && !strings.HasPrefix(line, kept+" ") {
		if space := strings.LastIndexByte(kept, ' '); space > len(kept)*2/3 {
			return strings.TrimSpace(kept[:space]) + " …"
		}
	}
	return short
}

// Render implements op.Result.
func (r *Reading) Render(p *textview.Page) {
	if r.Outline {
		r.renderOutline(p)
		return
	}
	if r.Sources {
		r.renderSources(p)
		return
	}
	share := 0
	if len(r.Cells) > 1 && p.Budget > 0 {
		share = max(p.Budget/len(r.Cells), p.Budget/10)
	}
	for _, c := range r.Cells {
		p.Gap()
		p.Line("--- %s %s, rev %s%s", textview.Cell(c.Index, c.ID), c.kind(), c.Rev, c.tags())
		for _, reason := range c.Reasons {
			p.Line("--- %s: %s", c.State, reason.Text)
		}
		if caveat := c.Caveat(); caveat != "" {
			p.Line("--- %s: it %s", c.State, caveat)
		}
		p.Text(digest.HideBase64(*c.Source))
		if len(c.Outputs) > 0 {
			p.Text(strings.TrimSuffix("--- output, "+string(c.State), ", "))
			digest.Render(p, c.Outputs, share, "; read this cell alone to page through it")
		}
	}
}

func (r *Reading) renderSources(p *textview.Page) {
	for _, c := range r.Cells {
		p.Line("--- %d %s %s%s%s%s", c.Index, c.ID, c.kind(), c.Why(), c.tags(), listOutputs(c.Outputs))
		p.Text(digest.HideBase64(*c.Source))
	}
}

func (c Cell) kind() string { return strings.TrimSpace(string(c.Type) + " " + string(c.State)) }

func (c Cell) tags() string {
	if len(c.Tags) == 0 {
		return ""
	}
	return " [" + strings.Join(c.Tags, ", ") + "]"
}

func (r *Reading) renderOutline(p *textview.Page) {
	verdicts := make([]freshness.Verdict, len(r.Cells))
	for i, c := range r.Cells {
		verdicts[i] = c.Verdict
	}
	facts := append([]string{textview.Count(r.Total, "cell")}, freshness.Tally(verdicts)...)
	if !strings.HasPrefix(r.Format, "4.") {
		facts = append(facts, "format "+r.Format+" (read-only until upgraded)")
	}
	p.Line("%s (%s): %s", r.Path, cmp.Or(r.Language, r.Kernel, "no kernel named"), strings.Join(facts, ", "))
	for _, c := range r.Cells {
		summary := cmp.Or(c.Summary, "(empty)")
		if c.SameAs != nil {
			summary += fmt.Sprintf(" (same as %d)", *c.SameAs)
		} else if c.Lines > 1 && (c.Type == notebook.Code || !strings.HasSuffix(summary, "…")) {
			summary += fmt.Sprintf(" (%d lines)", c.Lines)
		}
		p.Line("%d %s %s%s%s: %s%s", c.Index, c.ID, c.kind(), c.Why(), c.tags(), summary, listOutputs(c.Outputs))
	}
}

// listOutputs says what a cell's outputs are, to go at the end of its line.
func listOutputs(outputs []digest.Output) string {
	const listed = 3
	if len(outputs) == 0 {
		return ""
	}
	var summaries []string
	for _, o := range outputs {
		summaries = append(summaries, o.Brief())
	}
	if n := len(summaries); n > listed { // the last is kept, as that is where an error stands
		summaries = slices.Replace(summaries, listed-1, n-1, fmt.Sprintf("%d more", n-listed))
	}
	return " → " + strings.Join(summaries, "; ")
}
