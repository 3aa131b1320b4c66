package diff

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/digest"
)

// Render lays the differences out as text.
func (r *Result) Render(p *textview.Page) {
	if len(r.Metadata) > 0 {
		p.Text("@@ the notebook")
		renderEntries(p, "", r.Metadata)
	}
	for _, c := range r.Cells {
		c.render(p)
	}
	if len(r.Stale) > 0 {
		p.Text(visible("unchanged, and now stale: " + textview.List(r.Stale)))
	}
}

// Summary counts the cells by what became of them.
func (r *Result) Summary() string {
	counts := map[string]int{"unchanged": r.Unchanged}
	for _, c := range r.Cells {
		if c.Old == nil || len(c.Changes) == 1 && c.Has(Moved) {
			counts[string(c.Changes[0])]++
		} else {
			counts["changed"]++
		}
	}
	var parts []string
	for _, what := range []string{"changed", "added", "deleted", "moved", "unchanged"} {
		if n := counts[what]; n > 0 && parts == nil {
			parts = append(parts, textview.Count(n, "cell")+" "+what)
		} else if n > 0 {
			parts = append(parts, textview.Number(n)+" "+what)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no cells")
}

func (c *Cell) render(p *textview.Page) {
	p.Text(visible(fmt.Sprintf("@@ %s %s: %s", textview.Cell(c.Index, c.ID), c.Type, c.What())))
	if c.Source == nil && c.After != nil {
		p.Text(" " + visible(textview.Shorten(c.After.Source(), 70)))
	}
	RenderHunks(p, c.Source)
	renderEntries(p, "metadata.", c.Metadata)
	renderEntries(p, "attachment ", c.Attachments)
	switch {
	case c.Outputs != nil && c.Old != nil && c.Before.HasOutputs():
		p.Line("@ outputs, %s → %s", c.Old.state(), c.state())
	case c.Outputs != nil:
		p.Line("@ outputs, %s", c.state())
	case c.After != nil && c.After.HasOutputs() && c.State != "":
		p.Line("@ outputs unchanged, %s", c.state())
	case c.After == nil && c.Before.HasOutputs():
		p.Line("@ and %s", textview.Count(len(c.Before.Outputs()), "output"))
	}
	c.RenderOutputs(p)
}

// RenderOutputs lays out the changes to the outputs alone. Unlike the rest, it needs only what the JSON has.
func (c *Cell) RenderOutputs(p *textview.Page) {
	for _, o := range c.Outputs {
		for line := range strings.Lines(o.Message + "\n" + o.Diff) {
			p.Text("  " + visible(strings.TrimSuffix(line, "\n")))
		}
		digest.Render(p, o.Pictures, 0, "")
	}
}

// What says in words how the cell has changed.
func (c *Cell) What() string {
	words := make([]string, len(c.Changes))
	for i, change := range c.Changes {
		switch change {
		case Moved:
			words[i] = fmt.Sprintf("moved from %d", c.Old.Index)
		case Type:
			words[i] = "converted from " + string(c.Old.Type)
		case Added, Deleted:
			words[i] = string(change)
		default:
			words[i] = string(change) + " changed"
		}
	}
	return strings.Join(words, ", ")
}

func (p *Place) state() string {
	return cmp.Or(string(p.State), "no state") + p.Verdict().Why()
}

// RenderHunks lays changes to a text out as in a unified diff.
func RenderHunks(p *textview.Page, hunks []Hunk) {
	for _, h := range hunks {
		if h.NewLine > 1 {
			p.Line("@ line %d", h.NewLine)
		}
		for _, line := range h.Lines {
			p.Text(line[:1] + visible(line[1:]))
		}
	}
}

func renderEntries(p *textview.Page, prefix string, entries []Entry) {
	for _, e := range entries {
		p.Text(visible(fmt.Sprintf("@ %s%s: %s → %s", prefix, e.Key, cmp.Or(e.Old, "(none)"), cmp.Or(e.New, "(none)"))))
	}
}

// visible shows control characters as symbols, so that a cell can't steer the terminal to hide a change.
func visible(line string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || !unicode.IsControl(r):
			return r
		case r < ' ':
			return '␀' + r
		}
		return unicode.ReplacementChar
	}, digest.HideBase64(line))
}
