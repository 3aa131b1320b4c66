package htmlview

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"strings"
)

var (
	//go:embed report.html
	reportTemplate string
	//go:embed report.css
	reportCSS string
)

// A Report is a page that stands alone. Its texts must have been redacted.
type Report struct {
	Title, Summary string
	Sections       []Section
}

// A Section is about one notebook.
type Section struct {
	Title, State, Summary string
	Notes                 []string
	Items                 []Item
}

// An Item is about one cell. It is folded to its first line unless it is Open.
type Item struct {
	Title, State, Summary string
	Excerpt               string // of its source
	Note                  string
	Body                  template.HTML
	Open                  bool
}

// Page returns the whole file. It has no script, and its policy lets it load nothing.
func (r Report) Page() (string, error) {
	t, err := template.New("report").Parse(reportTemplate)
	if err != nil {
		return "", err
	}
	css := strings.ReplaceAll(CSS()+reportCSS, "\r", "") // as a browser does before it takes the hash
	hash := sha256.Sum256([]byte(css))
	var page strings.Builder
	err = t.Execute(&page, map[string]any{
		"Report": r, "Style": trusted("<style>", css, "</style>"),
		"Policy": "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src 'sha256-" +
			base64.StdEncoding.EncodeToString(hash[:]) + "'",
	})
	return page.String(), err
}
