package htmlview

import (
	"fmt"
	"html/template"
	"strings"
)

// FramePolicy is the content security policy under which an output's own HTML may be served.
const FramePolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

// frameHead lays a table out as Jupyter does, which a pandas Styler counts on. An output's own rules go before these.
const frameHead = `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><style>
:where(body) { margin: 8px; color: #1d2429; font: 13px/20px system-ui, sans-serif; }
:where(table) { border-collapse: collapse; font-variant-numeric: tabular-nums; }
:where(th, td, caption) { padding: 4px 10px; white-space: nowrap; }
:where(th, td) { border-bottom: 1px solid #e0e2e0; text-align: right; }
</style>`

// FramePage is the page that shows an output's own HTML, or a chart, in a frame.
func FramePage(fragment string) string { return frameHead + fragment }

// frame has no script with which to tell its height, so that of a table is worked out from its rows.
func frame(address, fragment string) string {
	const rowHeight, margins, usual, most = 29, 34, 320, 520
	height := usual
	if rows := strings.Count(fragment, "<tr") + strings.Count(fragment, "<caption"); rows > 0 && !strings.Contains(fragment, "<svg") {
		height = min(rows*rowHeight+margins, most)
	}
	return fmt.Sprintf(`<iframe sandbox loading="lazy" title="HTML output" height="%d" src="%s"></iframe>`, height, escape(address))
}

// ChartFrame shows the page that draws a chart. That may run script, but has no origin, and so no way into the page round it.
func ChartFrame(library, address string) template.HTML {
	return trusted(`<div class="output"><iframe sandbox="allow-scripts" loading="lazy" title="`, escape(library), ` chart" height="466" src="`,
		escape(address), `"></iframe></div>`)
}
