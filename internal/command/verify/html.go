package verify

import (
	"fmt"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/notebook"
)

// A cellContent is what the HTML report shows of a cell beside its verdict.
type cellContent struct {
	language, source string
	stored, fresh    []notebook.Output
}

// keepContent must be called before the clean run's outputs are stored.
func (t *verification) keepContent(c *Cell, cell *notebook.Cell) {
	c.content = &cellContent{language: t.doc.Language(), source: cell.Source(), stored: cell.Outputs()}
	if e := t.executions[cell]; e != nil {
		c.content.fresh, _, _ = e.Outputs()
	}
}

func (r *Report) html(secrets *secret.Set) htmlview.Report {
	report := htmlview.Report{
		Title: "Do these notebooks reproduce?", Summary: "Each was run from the top in a clean kernel, and compared with what its file held.",
	}
	if len(r.Notebooks) == 1 {
		report.Title, report.Summary = "Does this notebook reproduce?", "It was run from the top in a clean kernel, and compared with what its file held."
	}
	for _, n := range secret.RedactAll(secrets, r.Notebooks) {
		section := htmlview.Section{Title: n.Path, State: string(n.Verdict), Notes: n.notes()}
		var verdicts []Verdict
		for _, c := range n.Cells {
			verdicts, section.Items = append(verdicts, c.Verdict), append(section.Items, c.item(secrets))
		}
		if n.Error == nil {
			section.Summary = fmt.Sprintf("%s; %.1f s", tally(verdicts), n.Seconds)
		}
		report.Sections = append(report.Sections, section)
	}
	return report
}

func (n Notebook) notes() (notes []string) {
	if n.Error != nil {
		notes = append(notes, n.Error.Text())
	}
	if n.comparedNothing() {
		notes = append(notes, "It ran to the end, but nothing was compared, as it had no stored outputs.")
	}
	if n.Written {
		for _, fix := range n.Fixes {
			notes = append(notes, "Fixed: "+fix)
		}
		notes = append(notes, "The clean run's outputs are now stored.")
	}
	for _, warning := range n.Warnings {
		notes = append(notes, "Warning: "+warning)
	}
	if n.Kernel != "" && !n.passes() {
		notes = append(notes, "It ran in "+n.Kernel+".")
	}
	return notes
}

func (c Cell) item(secrets *secret.Set) htmlview.Item {
	options := htmlview.Options{Secrets: secrets}
	source := secrets.Redact(c.content.source)
	item := htmlview.Item{Title: textview.Cell(c.Index, c.ID), State: string(c.Verdict), Open: c.Verdict == Differs || c.Verdict == Failed}
	item.Body = htmlview.Code(htmlview.Language(c.content.language), source)
	if c.Reused {
		item.Summary = "reused from the last verify"
	}
	if c.Network != nil {
		item.Summary = textview.Join(item.Summary, secrets.Redact("its stored output "+c.Network.String()))
	}
	if !item.Open {
		item.Excerpt = textview.Shorten(source, 80)
		item.Body += htmlview.Outputs(c.content.fresh, options)
		return item
	}
	item.Summary = textview.Shorten(c.Problem, 200)
	if c.Cause != "" {
		item.Note = fmt.Sprintf("Cause: %s; %s\n", strings.ReplaceAll(string(c.Cause), "_", " "), c.Why)
	}
	item.Note = strings.TrimSpace(item.Note + c.Hint)
	for _, d := range c.Differences {
		item.Body += htmlview.Difference(d.Message, d.Diff, false)
	}
	item.Body += htmlview.SideBySide("Stored", c.content.stored, "Clean run", c.content.fresh, secrets)
	return item
}
