package htmldiff

import (
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/diff"
)

func TestAChangeIsEscapedAndRedacted(t *testing.T) {
	const value = "if-12345(hunter)"
	change := diff.Cell{Source: diff.Lines("<b>", value), Metadata: []diff.Entry{{Key: "<i>", New: value}}}
	page := string(Change(change, "python", (*secret.Set)(nil).With("KEY", value)))
	for text, want := range map[string]bool{"KEY": true, "&lt;b&gt;": true, "&lt;i&gt;": true, "hunter": false, "<b>": false, "<i>": false} {
		if strings.Contains(page, text) != want {
			t.Errorf("whether it has %q should be %v: %s", text, want, page)
		}
	}
}
