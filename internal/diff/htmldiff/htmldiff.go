// Package htmldiff shows as HTML how two versions of a notebook differ, for the web app and for diff --html.
package htmldiff

import (
	"fmt"
	"html/template"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
)

// Change shows how a cell differs: its source as a diff, and its outputs before and after. It is for the caller to name the cell.
// A cell that has been through JSON has lost Before and After, and then its outputs' differences are only described.
func Change(c diff.Cell, language string, secrets *secret.Set) template.HTML {
	c, options := secret.RedactAll(secrets, c), htmlview.Options{Secrets: secrets}
	var out template.HTML
	switch {
	case len(c.Source) > 0:
		out += Hunks(c.Source)
	case c.After != nil:
		out += htmlview.Source(c.After, language, options)
	}
	out += Entries("metadata", c.Metadata) + Entries("attachment", c.Attachments)
	whole := c.Before != nil || c.After != nil
	for _, o := range c.Outputs {
		if c.Has(diff.Outputs) || !whole {
			out += htmlview.Difference(o.Message, o.Diff, !whole)
		}
	}
	switch {
	case c.Before != nil && c.After != nil && c.Has(diff.Outputs):
		out += htmlview.SideBySide("Before", c.Before.Outputs(), "After", c.After.Outputs(), secrets)
	case c.After != nil && c.After.HasOutputs() && c.Before != nil:
		out += `<details><summary class="remark">The outputs are the same</summary>` + htmlview.Outputs(c.After.Outputs(), options) + "</details>"
	case c.After != nil:
		out += htmlview.Outputs(c.After.Outputs(), options)
	case c.Before != nil:
		out += htmlview.Outputs(c.Before.Outputs(), options)
	}
	return `<div class="stack change">` + out + "</div>"
}

// Entries shows changes to metadata or attachments, each under that word.
func Entries(what string, entries []diff.Entry) template.HTML {
	var lines []string
	for _, e := range entries {
		if e.Old != "" {
			lines = append(lines, "-"+what+" "+e.Key+": "+e.Old)
		}
		if e.New != "" {
			lines = append(lines, "+"+what+" "+e.Key+": "+e.New)
		}
	}
	if lines == nil {
		return ""
	}
	return htmlview.Diff(strings.Join(lines, "\n"))
}

// Hunks shows the changes to a text.
func Hunks(hunks []diff.Hunk) template.HTML {
	var lines []string
	for _, hunk := range hunks {
		if hunk.NewLine > 1 {
			lines = append(lines, fmt.Sprint("@@ line ", hunk.NewLine))
		}
		lines = append(lines, hunk.Lines...)
	}
	return htmlview.Diff(strings.Join(lines, "\n"))
}
