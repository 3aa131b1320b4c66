package freshness

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/notebook"
)

// nbval's markers. Each is a comment on a line of its own or, in lower case and with dashes, a tag.
const (
	MarkIgnore    = "NBVAL_IGNORE_OUTPUT"
	MarkIgnoreOld = "PYTEST_VALIDATE_IGNORE_OUTPUT"
	MarkCheck     = "NBVAL_CHECK_OUTPUT"
	MarkSkip      = "NBVAL_SKIP"
	markRaises    = "NBVAL_RAISES_EXCEPTION"
)

// Marker returns which of some markers a cell has, or "". The last one counts, and a comment comes after the tags.
func Marker(c *notebook.Cell, among ...string) (found string) {
	for _, tag := range c.Tags() {
		if marker := strings.ToUpper(strings.ReplaceAll(tag, "-", "_")); slices.Contains(among, marker) {
			found = marker
		}
	}
	for line := range strings.Lines(c.Source()) {
		if comment, is := strings.CutPrefix(strings.TrimSpace(line), "#"); is && slices.Contains(among, strings.TrimLeft(comment, "# \t")) {
			found = strings.TrimLeft(comment, "# \t")
		}
	}
	return found
}

// ExpectsError reports whether a cell's error does not stop a run.
func ExpectsError(c *notebook.Cell) bool { return c.HasTag(RaisesTag) || Marker(c, markRaises) != "" }
