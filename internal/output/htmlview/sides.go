package htmlview

import (
	"html/template"

	"github.com/nbkeel/nbkeel/internal/base/secret"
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
