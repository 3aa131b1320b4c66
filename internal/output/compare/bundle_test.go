package compare

import (
	"testing"

	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

func behindPlaceholder(form string) func(string) notebook.Output {
	return func(text string) notebook.Output {
		return shown(form, text, plainForm, "<IPython.core.display.HTML object>")
	}
}

func frame(price string) string {
	return `<table><thead><tr><th></th><th>item</th><th>price</th></tr></thead><tr><th>2</th><td>a|b</td><td>1.0</td></tr>` +
		`<tr><th>3</th><td></td><td>` + price + `</td></tr></table>`
}

func TestBundles(t *testing.T) {
	page := behindPlaceholder(htmlForm)
	for name, c := range map[string]struct {
		stored, fresh notebook.Output
		want          string
	}{
		"said once": {shown(htmlForm, frame("10.5"), plainForm, "10.5"), shown(htmlForm, frame("11.2"), plainForm, "11.2"),
			`table: row 3, column "price": 10.5 → 11.2`},
		"only in plain":     {shown(htmlForm, frame("1"), plainForm, "a"), shown(htmlForm, frame("1"), plainForm, "b"), `text: line 1: "a" → "b"`},
		"form on one side":  {shown(htmlForm, frame("1"), plainForm, "a"), plain("a"), ""},
		"rich form lost":    {page("a"), plain("<IPython.core.display.HTML object>"), "outputs: text/html → <IPython.core.display.HTML object>"},
		"other placeholder": {page("a"), shown(htmlForm, "a", plainForm, "<IPython.core.display.HTML at 0x7f0011223344>"), ""},
		"only placeholders": {plain("<A object>"), plain("<B object>"), `text: line 1: "<A object>" → "<B object>"`},
		"rows":              {page("<table><tr><td>1</table>"), page("<table><tr><td>1<tr><td>2</table>"), "table: 1 row → 2 rows"},
		"no headings":       {page("<table><tr><td>1<td>2</table>"), page("<table><tr><td>1<td>3</table>"), "table: row 1, column 2: 2 → 3"},
		"heading":           {page("<table><tr><th>a<tr><td>1</table>"), page("<table><tr><th>b<tr><td>1</table>"), "table: heading of column 1: a → b"},
		"markdown":          {shown("text/markdown", "# a"), shown("text/markdown", "# b"), `text: text/markdown, line 1: "# a" → "# b"`},
		"path in JSON":      {shown("application/json", `{"a":[{"y":1}]}`), shown("application/json", `{"a":[{"y":2}]}`), "data: a[0].y: 1 → 2"},
		"widget id": {shown(jupyter.WidgetView, `{"model_id":"a"}`, plainForm, "Slider(1)"),
			shown(jupyter.WidgetView, `{"model_id":"b"}`, plainForm, "Slider(1)"), ""},
		"widget value": {shown(jupyter.WidgetView, `{}`, plainForm, "Slider(1)"), shown(jupyter.WidgetView, `{}`, plainForm, "Slider(2)"),
			`text: line 1: "Slider(1)" → "Slider(2)"`},
	} {
		t.Run(name, func(t *testing.T) { expect(t, usual, list(c.stored), list(c.fresh), c.want) })
	}
}

func TestTimesInTheDiagramOfASearch(t *testing.T) {
	diagram := func(time, score string) string {
		return `<table><tr><td>cv_results_ <span>cv_results_: dict of arrays</span><td>dict<td>{'me...me': array([` +
			time + `]), 'me...re': array([` + score + `]), ...}` +
			`<tr><td>refit_time_ <span>Seconds used</span><td>float<td>` + time + `</table>`
	}
	checkNearMisses(t, behindPlaceholder(htmlForm), map[string]nearMiss{"score": {diagram("0.004", "0.8"), diagram("0.009", "0.8"), diagram("0.004", "0.7")}})
}

func TestHTML(t *testing.T) {
	box := func(id, colour string) string {
		return `<style>#` + id + ` {color: ` + colour + `}</style><div id="` + id + `"><label for="` + id + `">SVC</label></div>`
	}
	summary := func(date, f string) string {
		return `<table><tr><th>Dep. Variable:<td>y<tr><th>Date:<td>` + date + `<tr><th>F:<td>` + f + `</table>`
	}
	inline := func(data string) string { return `<img src="data:image/png;base64,` + data + `">` }
	checkNearMisses(t, behindPlaceholder(htmlForm), map[string]nearMiss{
		"tolerance":      {frame("0.3"), frame("0.30000001"), frame("0.31")},
		"table markup":   {frame("1"), `<style>#T_ab {}</style><div id="T_ab">` + frame("<b>1</b>") + "</div>", frame("2")},
		"time in a cell": {frame("took 1 s"), frame(" took 1 s"), frame("took 2 s")},
		"link in a cell": {frame(`<a href="a">x</a>`), frame(`<a class="k" href="a">x</a>`), frame(`<a href="b">x</a>`)},
		"statsmodels":    {summary("Mon, 01 Jan 2024", "1"), summary("Tue, 02 Jan 2024", "1"), summary("Mon, 01 Jan 2024", "2")},
		"ids":            {box("sk-id-1", "red"), box("sk-id-22", "red"), box("sk-id-1", "blue")},
		"script": {`<p id="ab-12"></p><script>f("ab-12", 1)</script>`, `<p id="cd-34"></p><script>f("cd-34", 1)</script>`,
			`<p id="ab-12"></p><script>f("ab-12", 2)</script>`},
		"inline picture": {inline(encodePNG(dots(4, 1), 0)), inline(encodePNG(dots(4, 1), -1)), inline(encodePNG(dots(4, 2), 0))},
	})
}

func TestSVG(t *testing.T) {
	svg := func(date, id, y string) string {
		return `<svg><metadata><dc:date>` + date + `</dc:date></metadata><path d="M 0 ` + y +
			`" clip-path="url(#` + id + `)"/><clipPath id="` + id + `"/></svg>`
	}
	checkNearMisses(t, behindPlaceholder(svgForm), map[string]nearMiss{
		"date and ids": {svg("2024", "p0a1b2", "1.5"), svg("2025", "pffe3d", "1.5000001"), svg("2024", "p0a1b2", "1.6")},
	})
}

func TestJSON(t *testing.T) {
	checkNearMisses(t, behindPlaceholder("application/vnd.plotly.v1+json"), map[string]nearMiss{
		"layout":  {`{"a":1,"b":[NaN]}`, `{"b": [NaN], "a": 1.0}`, `{"a":1,"b":[NaN],"c":null}`},
		"float":   {`[0.3]`, `[0.30000001]`, `[0.3,0.3]`},
		"integer": {`[12345678901234567890]`, `[ 12345678901234567890]`, `[12345678901234567891]`},
		"string":  {`["é1"]`, `["\u00e91"]`, `["é2"]`},
		"packed":  {`{"dtype":"f8","bdata":"AAAAAAAA8D8="}`, `{"dtype":"f8","bdata":"AQAAAAAA8D8="}`, `{"dtype":"f8","bdata":"AAAAAAAAAEA="}`},
	})
}
