//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"image"
	_ "image/png"
	"strings"
	"testing"
)

// seesColour waits until the screen has a patch of a colour. That is the one way to look into a frame with no origin.
func (w *webTab) seesColour(selector string, red, green, blue uint32) {
	w.t.Helper()
	eventually(w.t, selector+" is drawn", func() bool {
		w.aim(selector)
		screen, _, err := image.Decode(bytes.NewReader(w.picture(false)))
		check(w.t, err)
		found := 0
		for y := range screen.Bounds().Dy() {
			for x := range screen.Bounds().Dx() {
				if r, g, b, _ := screen.At(x, y).RGBA(); r>>8 == red && g>>8 == green && b>>8 == blue {
					found++
				}
			}
		}
		return found > 500
	})
}

func TestWebPageDrawsChartsWidgetsAndStyledTables(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("a.ipynb",
		"import plotly.graph_objects as go\ngo.Figure(go.Bar(y=[1, 3, 2], marker_color='#ff00ff'), dict(height=300, meta='x' * 300_000))",
		"import altair as alt, pandas as pd\ndf = pd.DataFrame({'k': list('abc'), 'v': [1, 3, 2]})\n"+
			"alt.Chart(df).mark_bar(color='#00ffff').encode(x='k', y='v')",
		"df.style.highlight_max(color='#ffff00')",
		"import ipywidgets\nipywidgets.IntSlider(7, description='Depth')",
		"from tqdm.auto import tqdm\nfor i in tqdm(range(4), mininterval=0):\n    if i == 2:\n        exec("+fmt.Sprintf("%q", hold("half"))+")")
	run := p.start("run", "a.ipynb")
	w := p.ui()
	p.await("half")
	w.openNotebook()
	w.sees("#cell-c4 .widget", "2/4")
	p.release("half")
	run.wait(0)
	w.gives("the bar is full", element("#cell-c4 progress")+".position", "1")
	w.sees("#cell-c3 .widget", "Depth 7")
	w.seesColour("#cell-c0 iframe", 255, 0, 255)
	w.until("the frame fits its chart", "(h => h >= 300 && h < 340)("+element("#cell-c0 iframe")+".clientHeight)")
	w.seesColour("#cell-c1 iframe", 0, 255, 255)
	w.seesColour("#cell-c2 iframe", 255, 255, 0)
	w.shots("notebook-outputs")
	w.eval(`[...document.querySelectorAll("iframe")].map(f => f.sandbox.value + "/" + f.contentDocument).join()`).
		is("", "allow-scripts/null,allow-scripts/null,/null")

	_, header := w.api.visitPage(200, "GET /output/a.ipynb?cell=c0&as=chart", nil)
	contains(t, header.Get("Content-Security-Policy"), "sandbox allow-scripts;", "default-src 'none'")
	lacks(t, header.Get("Content-Security-Policy"), "connect-src", "http", "*")
	w.api.visitPage(404, "GET /output/a.ipynb?cell=c2&as=chart", nil)
	w.open("/output/a.ipynb?cell=c2&as=page")
	w.gives("a Styler's cells have room", `getComputedStyle(document.querySelector("td")).paddingLeft`, "10px")
}

func TestWebPageShowsTextAsItIsOnAPhone(t *testing.T) {
	p := newProject(t)
	stream := map[string]any{"output_type": "stream", "name": "stdout", "text": strings.Repeat("a line\n", 50_400)}
	p.notebookOf("a.ipynb", storedCell("text", "markdown", "It was $5 and $10, so $x$ grew."), storedCell("long", "code", "long()", stream))
	w := p.ui()
	w.resize(320, 640)
	w.openNotebook()
	w.sees("#cell-text", "It was $5 and $10, so")
	w.eval(`document.querySelectorAll("math").length`).is("", "1")
	shown := w.text("#cell-long .terminal")
	contains(t, shown, "50,000 lines not shown")
	equal(t, strings.Count(shown, "a line"), 400)

	w.click("#cell-text summary")
	w.screenshot("menu")
	w.eval(`[...document.querySelectorAll("#toolbar button, #nav a, #cell-text [data-act]")].filter(control => {
		const {left, right} = control.getBoundingClientRect();
		return left < 0 || right > document.documentElement.clientWidth || control.scrollWidth > control.clientWidth + 1;
	}).map(control => control.textContent)`).is("", "[]")
	w.click("#cell-text [data-act=e]")
	w.awaitCodeMirror()
}
