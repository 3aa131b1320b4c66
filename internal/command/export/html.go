package export

import (
	"context"
	"encoding/base64"
	"fmt"
	"html"
	"mime"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/output/chart"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/notebook"
)

const pageStart = "<!doctype html>\n<!-- Written by nbkeel export. -->\n"

const pageStyle = `main { max-width: 56rem; margin: 0 auto; padding: 2rem 1rem; } main > * + * { margin-top: 1rem; }
.source pre { padding: 0.6rem 0.8rem; border-radius: 6px; background: var(--well); }
.chart { overflow-x: auto; background: white; color: black; } .output + .output, .source + .output, .note + * { margin-top: 0.5rem; }`

func asHTML(_ context.Context, r *report) (string, error) { //nolint:unparam // as the other formats' writers
	options := htmlview.Options{
		Image: r.embedded, Secrets: secret.Current(), Widgets: rawjson.Decode(r.doc.Metadata("widgets")), Charts: &chart.Page{},
	}
	var body strings.Builder
	for _, p := range r.parts {
		body.WriteString("<div>")
		if p.warning != "" {
			body.WriteString(`<p class="note warn small">` + html.EscapeString(p.warning) + "</p>")
		}
		if source := string(htmlview.Source(p.Cell, r.doc.Language(), options)); p.showsSource && p.Type() == notebook.Code {
			body.WriteString(`<div class="source">` + source + "</div>")
		} else if p.showsSource {
			body.WriteString(source)
		}
		for _, o := range p.outputs {
			if figure := chart.Of(o.Data); figure != nil && !figure.Drawable() {
				r.call.Warn(fmt.Sprintf("the chart of %s is described and not drawn, as this nbkeel has no %s in it",
					textview.CellName(p.Cell), figure.Library))
			}
			body.WriteString(string(htmlview.Output(o, options)))
		}
		if p.caveat != "" {
			body.WriteString(`<p class="remark">` + html.EscapeString(p.caveat) + "</p>")
		}
		body.WriteString("</div>\n")
	}
	scripts, policy := options.Charts.Scripts()
	return fmt.Sprintf(`%s<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>%s</style>
</head>
<body>
<main>
%s</main>
%s</body>
</html>
`, pageStart, policy, html.EscapeString(r.title()), htmlview.CSS()+pageStyle, body.String(), scripts), nil
}

// title is the first heading, or else the file's name.
func (r *report) title() string {
	for _, p := range r.parts {
		if first, _, _ := strings.Cut(strings.TrimSpace(p.Source()), "\n"); p.Type() == notebook.Markdown && strings.HasPrefix(first, "# ") {
			return secret.Redact(strings.TrimSpace(first[2:]))
		}
	}
	return strings.TrimSuffix(filepath.Base(r.doc.Path), filepath.Ext(r.doc.Path))
}

// embedded returns a picture that Markdown names, if it is in the workspace. A notebook from elsewhere must not send other files along.
func (r *report) embedded(name string) string {
	const largest = 20 << 20
	file := workspace.Resolve(filepath.Join(r.doc.Dir(), filepath.FromSlash(name)))
	mediaType := mime.TypeByExtension(filepath.Ext(file))
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() < largest &&
		strings.HasPrefix(mediaType, "image/") && workspace.Contains(r.doc.Workspace.Root, file) && r.call.Reaches(file) {
		if content, err := os.ReadFile(file); err == nil {
			return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(content)
		}
	}
	r.call.Warn("the picture " + name + " is left out, as it is missing, too large or outside the workspace")
	return ""
}
