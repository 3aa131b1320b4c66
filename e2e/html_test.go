//go:build unix

package e2e

import (
	"strings"
	"testing"
)

// salesReport has maths, a table and a plot, and script wherever a notebook can hold it.
func (p *project) salesReport(name string) {
	const attack = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`
	p.write("rate.txt", "0.2")
	p.notebook(name, "import pandas as pd, matplotlib.pyplot as plt\nfrom IPython.display import HTML, SVG, Latex\nrate = float(open('rate.txt').read())",
		"df = pd.DataFrame({'region': ['north', 'south'], 'sales': [120, 80]})\ndf['tax'] = df.sales * rate\ndf",
		"plt.figure(figsize=(5, 2.5))\nplt.bar(df.region, df.tax)\nplt.ylim(0, 50);",
		"attack = '''"+attack+"'''\ndisplay(HTML(attack), SVG('<svg onload=\"top.document.title=1\" width=\"9\" height=\"9\"/>'), "+
			"Latex(f'$\\\\frac{{{rate}}}{{n}}$'))\nprint(attack)")
	p.run(0, "insert", name, "--before", "c0", "--type", "markdown", "--source", "# Tax\nIt is $\\sum_i r s_i$. "+attack)
	p.run(0, "verify", name, "--cold", "--write")
}

func TestHTMLReportsStandAlone(t *testing.T) {
	p := newProject(t)
	const name = "<b>sales.ipynb"
	p.salesReport(name)
	p.write("old.ipynb", p.read(name))
	p.write("rate.txt", "0.35")
	p.run(0, "insert", name, "--after", "c3", "--source", "print(total)")
	p.run(1, "verify", name, "--cold", "--html", "out/verify.html")
	p.run(0, "edit", name, "5", "--old", "total", "--new", "df.tax.sum()")
	p.run(0, "edit", name, "c2", "--old", "50", "--new", "60")
	p.run(0, "verify", name, "--cold", "--write")
	p.run(1, "diff", "old.ipynb", name, "--html", "out/diff.html")

	w := p.newTab()
	for report, parts := range map[string][]string{
		"verify": {"Stored", "Clean run", "Cause: data", "NameError"}, "diff": {"Before", "After", "unchanged", "+plt.ylim(0, 60)"},
	} {
		w.open("file://" + p.path("out/"+report+".html"))
		contains(t, w.text("main"), append(parts, name, "24.0", "42.0")...)
		contains(t, w.eval("document.title").text(""), name)
		w.gives("both plots are drawn", `[...document.querySelectorAll(".sides img")].filter(i => i.naturalWidth > 100).length`, "2")
		w.eval(`[document.scripts.length, getComputedStyle(document.querySelector(".sides")).display, !!document.querySelector("mfrac")]`).is("",
			`[0,"grid",true]`)
		w.shots("report-" + report)
	}
}

func TestHTMLReportsKeepToTheRules(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "gone = 1", "same = 2")
	p.notebook("b.ipynb", "key = 'sesame-1234'", "same = 2")
	before := p.read("a.ipynb")
	contains(t, p.run(2, "diff", "--html", "a.ipynb", "b.ipynb").output(), "--html report.html")
	p.run(2, "verify", "--html", "a.ipynb", "b.ipynb")
	equal(t, p.read("a.ipynb"), before)

	p.store("KEY", "sesame-1234", 0)
	p.run(1, "diff", "a.ipynb", "b.ipynb", "--html", "diff.html")
	p.run(0, "verify", "b.ipynb", "--cold", "--html", "verify.html")
	p.run(0, "diff", "b.ipynb", "b.ipynb", "--html", "same.html")
	for _, name := range []string{"diff.html", "verify.html", "same.html"} {
		contains(t, p.read(name), "KEY")
		lacks(t, p.read(name), "sesame")
	}

	viewer, editor := p.newToken("viewer"), p.newToken("editor")
	server := p.serveAPI()
	const input = `{"a": "a.ipynb", "b": "b.ipynb", "html": "served.html"}`
	server.as(viewer).call(403, "POST /ops/diff", input)
	server.as(editor).call(403, "POST /ops/diff", strings.Replace(input, "served", "../served", 1))
	equal(t, p.exists("served.html") || p.exists("../served.html"), false)
	server.as(editor).call(200, "POST /ops/diff", input)
	contains(t, p.read("served.html"), "gone")
}
