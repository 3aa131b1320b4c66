package htmlview

import (
	"html/template"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/notebook"
)

// SideBySide shows two runs' outputs under their labels, with the pictures embedded.
func SideBySide(oldLabel string, old []notebook.Output, newLabel string, fresh []notebook.Output, secrets *secret.Set) template.HTML {
	return trusted(`<div class="sides">`, side(oldLabel, old, secrets), side(newLabel, fresh, secrets), "</div>")
}

func side(label string, outputs []notebook.Output, secrets *secret.Set) string {
	shown := string(Outputs(outputs, Options{Secrets: secrets}))
	if shown == "" {
		shown = remark("No output.")
	}
	return `<div class="side"><p class="side-label">` + escape(label) + "</p>" + shown + "</div>"
}

// Change shows how a cell differs: its source as a diff, and its outputs before and after. It is for the caller to name the cell.
// A cell that has been through JSON has lost Before and After, and then its outputs' differences are only described.
func Change(c diff.Cell, language string, secrets *secret.Set) template.HTML {
	c, options := secret.RedactAll(secrets, c), Options{Secrets: secrets}
	var out strings.Builder
	switch {
	case len(c.Source) > 0:
		out.WriteString(string(Hunks(c.Source)))
	case c.After != nil:
		out.WriteString(string(Source(c.After, language, options)))
	}
	out.WriteString(string(Entries("metadata", c.Metadata) + Entries("attachment", c.Attachments)))
	whole := c.Before != nil || c.After != nil
	for _, o := range c.Outputs {
		if c.Has(diff.Outputs) || !whole {
			out.WriteString(string(Difference(o.Message, o.Diff, !whole)))
		}
	}
	switch {
	case c.Before != nil && c.After != nil && c.Has(diff.Outputs):
		out.WriteString(string(SideBySide("Before", c.Before.Outputs(), "After", c.After.Outputs(), secrets)))
	case c.After != nil && c.After.HasOutputs() && c.Before != nil:
		out.WriteString(`<details><summary class="remark">The outputs are the same</summary>` + string(Outputs(c.After.Outputs(), options)) + "</details>")
	case c.After != nil:
		out.WriteString(string(Outputs(c.After.Outputs(), options)))
	case c.Before != nil:
		out.WriteString(string(Outputs(c.Before.Outputs(), options)))
	}
	return trusted(`<div class="stack change">`, out.String(), "</div>")
}

// Difference shows one way in which outputs differ, with its unified diff, if it has one, open or folded.
func Difference(message, unified string, open bool) template.HTML {
	switch {
	case unified == "":
		return trusted(`<p class="small">`, escape(message), "</p>")
	case open:
		return Difference(message, "", open) + Diff(unified)
	}
	return trusted(`<details><summary class="small">`, escape(message), "</summary>", string(Diff(unified)), "</details>")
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
	return Diff(strings.Join(lines, "\n"))
}
