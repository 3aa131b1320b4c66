package chart

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"io"
	"io/fs"
	"slices"
	"strings"
)

//go:embed bundled
var bundled embed.FS

func scriptName(library string) string { return "bundled/" + strings.ToLower(library) + ".js.gz" }

// Drawable reports whether this build has the chart's library.
func (c *Chart) Drawable() bool {
	_, err := fs.Stat(bundled, scriptName(c.Library))
	return err == nil && json.Valid(c.Spec)
}

// A Page gathers the charts of one HTML page.
type Page struct{ libraries []string }

// Add returns the element in which a Drawable chart appears.
func (p *Page) Add(c *Chart) string {
	if !slices.Contains(p.libraries, c.Library) {
		p.libraries = append(p.libraries, c.Library)
	}
	var spec bytes.Buffer
	json.HTMLEscape(&spec, c.Spec)
	return `<div class="chart"><script type="application/json" data-chart="` + c.Library + `">` + spec.String() + "</script></div>"
}

// Scripts returns what goes at the page's end, and a content security policy under which only that runs and nothing is loaded.
// Plotly's WebGL traces compile their own code.
func (p *Page) Scripts() (scripts, policy string) {
	allowed := "'none'"
	for _, library := range p.libraries {
		zipped, _ := bundled.Open(scriptName(library))
		reader, err := gzip.NewReader(zipped)
		if err != nil {
			continue
		}
		script, _ := io.ReadAll(reader)
		sum := sha256.Sum256(script)
		scripts += "<script>" + string(script) + "</script>\n"
		allowed = strings.Replace(allowed, "'none'", "'unsafe-eval'", 1) + " 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return scripts, "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; script-src " + allowed
}
