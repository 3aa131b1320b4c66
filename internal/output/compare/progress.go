package compare

import (
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

var (
	progressBar = lazyregexp.Regexp(`^.*?(?:\d+%\|[^|]*\| *\S+ |\d\S* )\[(?:\d+:)?\d\d:\d\d(?:<[\d:?]+)?, ` +
		`+(?:\?|[\d.]+) ?(?:[^\s,\]]*/s|s/[^\s,\]]+)(?:, [^\]]*)?\]`)
	timeitNote = lazyregexp.Regexp(`^The slowest run took \S+ times longer than the fastest\.`)
)

// withoutProgress removes what is there in one run and not in the next: which states of a tqdm bar
// get drawn, and whether %timeit adds its note, depend on timing.
func withoutProgress(line string) string {
	if strings.HasPrefix(line, "The slowest") && timeitNote().MatchString(line) {
		return ""
	}
	if strings.Contains(line, "[") && containsAny(line, "/s", "s/") {
		return progressBar().ReplaceAllString(line, "")
	}
	return line
}

// isProgressWidget knows tqdm's bar as a widget, which it is only where ipywidgets is installed.
func isProgressWidget(bundle notebook.Bundle) bool {
	if bundle[jupyter.WidgetView] == nil {
		return false
	}
	text := bundle.Text(plainForm)
	return text != "" && isBlank(withoutProgress(text)) ||
		strings.HasPrefix(text, "HBox(children=(") && containsAny(text, "FloatProgress(", "IntProgress(")
}
