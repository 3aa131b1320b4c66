package versions

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/diff/htmldiff"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/notebook"
)

// Effect is Write if there is a report to save.
func (in *DiffInput) Effect() op.Effect {
	if in.HTML != "" {
		return op.Write
	}
	return op.Read
}

// NeedsMaxRight is for op.Spec.Needs.
func (in *DiffInput) NeedsMaxRight() bool { return in.HTML != "" }

// html shows the cells in the new version's order, with those that have not changed folded away.
func (c *Comparison) html(secrets *secret.Set) htmlview.Report {
	var rest []*notebook.Cell
	var language string
	if c.after != nil {
		rest, language = c.after.Cells(), c.after.Language()
	}
	section := htmlview.Section{Title: secrets.Redact(c.Old + " → " + c.New), State: "same", Summary: c.Summary()}
	if c.Differs {
		section.State = "differs"
	}
	if len(c.Metadata) > 0 {
		section.Items = []htmlview.Item{
			{Title: "the notebook", State: "changed", Open: true, Body: htmldiff.Entries("metadata", secret.RedactAll(secrets, c.Metadata))},
		}
	}
	next := 0
	unchangedUpTo := func(end int) {
		for ; next < end; next++ {
			section.Items = append(section.Items, c.unchanged(rest[next], language, secrets))
		}
	}
	for _, cell := range c.Cells {
		if cell.After != nil {
			unchangedUpTo(cell.Index)
			next++
		} else {
			unchangedUpTo(c.Above(cell) + 1)
		}
		section.Items = append(section.Items, changedItem(cell, language, secrets))
	}
	unchangedUpTo(len(rest))
	return htmlview.Report{
		Title: "What has changed?", Summary: "Counts, stamps, ids and what changes on every run are left aside.", Sections: []htmlview.Section{section},
	}
}

func (c *Comparison) unchanged(cell *notebook.Cell, language string, secrets *secret.Set) htmlview.Item {
	options := htmlview.Options{Secrets: secrets}
	item := htmlview.Item{
		Title: secrets.Redact(textview.CellName(cell)), State: "unchanged", Excerpt: textview.Shorten(secrets.Redact(cell.Source()), 80),
		Body: htmlview.Source(cell, language, options) + htmlview.Outputs(cell.Outputs(), options),
	}
	if slices.Contains(c.Stale, cell.ID()) {
		item.State, item.Summary = "stale", "unchanged, and now stale"
	}
	return item
}

func changedItem(cell diff.Cell, language string, secrets *secret.Set) htmlview.Item {
	item := htmlview.Item{
		Title: secrets.Redact(textview.Cell(cell.Index, cell.ID)), State: "changed", Summary: cell.What(), Open: true, Body: htmldiff.Change(cell,
			language, secrets),
	}
	switch {
	case cell.Has(diff.Added):
		item.State, item.Summary = "added", ""
	case cell.Has(diff.Deleted):
		item.State, item.Summary = "deleted", ""
	}
	if cell.After != nil && cell.After.HasOutputs() && cell.State != "" && (cell.State != freshness.Fresh || cell.Network != nil) &&
		cell.State != freshness.Unknown {
		item.Note = secrets.Redact("Its outputs are " + string(cell.State) + cell.Verdict().Why())
	}
	return item
}
