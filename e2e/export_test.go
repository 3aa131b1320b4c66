//go:build unix

package e2e

import (
	"encoding/base64"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestExportWritesAReportThatStandsAlone(t *testing.T) {
	p := newProject(t)
	dot, _ := base64.StdEncoding.DecodeString("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==")
	p.write("dot.png", string(dot))
	p.write("private.txt", "not for readers")
	p.notebook("nb.ipynb", "import warnings\nsecret_code = 2", "print('total', secret_code * 21)\nwarnings.warn('careful' * (secret_code > 0))\n"+
		"import logging\ntry:\n    {}[-secret_code]\nexcept KeyError:\n    logging.exception('missed')",
		`display({'application/vnd.plotly.v1+json': {'data': [{'type': 'bar', 'y': [1]}], 'layout': {'title': {'text': 'By' + 'Plotly </script>'}}}}, raw=True)
display({'application/vnd.vegalite.v5+json': {'title': 'By' + 'Vega', 'mark': 'point', 'data': {'values': [{}]}}}, raw=True)
display({'text/html': '<b>bold</b><script>window.ran = true</script>'}, raw=True)`,
		"print('hid' + 'den output')", "print('gone' + ' whole')", "%precision 3\nif not secret_code:\n    !echo\n1 / (secret_code - 2)")
	for cell, tag := range map[string]string{"c3": "remove_output", "c4": "remove-cell", "c5": "raises-exception"} {
		p.run(0, "edit", "nb.ipynb", cell, "--tag", tag)
	}
	p.run(0, "insert", "nb.ipynb", "--type", "markdown", "--before", "0", "--source", "# Q3 <report>\n$x^2$ ![](dot.png) ![](private.txt)")
	contains(t, p.run(3, "export", "nb.ipynb", "-o", "out.html").output(), "unrun", "--stale", "--yes")
	equal(t, p.exists("out.html"), false)
	p.run(0, "run", "nb.ipynb")

	p.run(0, "export", "nb.ipynb", "-o", "out.html", "--no-code")
	lacks(t, p.read("out.html"), "secret_code", "hidden output", "gone whole", base64.StdEncoding.EncodeToString([]byte("not for readers")))
	page := newDriver(t, "export")
	page.do(chromedp.Navigate("file://" + filepath.ToSlash(p.path("out.html"))))
	page.until("the charts are drawn",
		`["ByPlotly </script>", "ByVega"].every(title => [...document.querySelectorAll("svg")].some(s => s.textContent.includes(title)))`)
	contains(t, page.eval("document.body.innerText").text(""), "total 42", "careful", "bold", "ZeroDivisionError")
	page.eval(`[document.title, !!document.querySelector("math"), document.images[0].naturalWidth, !!window.ran,
		performance.getEntriesByType("resource").length]`).
		is("", `["Q3 \u003creport\u003e",true,1,false,0]`)

	p.run(0, "export", "nb.ipynb", "-o", "out.py")
	contains(t, p.python("-c", "import ast, jupytext; ast.parse(open('out.py').read())\n"+
		"for c in jupytext.read('out.py').cells: print(c.cell_type, c.metadata.get('tags'), c.source.splitlines()[0])").output(),
		"markdown None # Q3 <report>\ncode None import warnings", "code ['raises-exception'] %precision 3")
	p.run(0, "export", "nb.ipynb", "-o", "out.py")
	p.write("out.py", "mine = 1\n")
	contains(t, p.run(3, "export", "nb.ipynb", "-o", "out.py").output(), "--overwrite")
	p.run(2, "export", "nb.ipynb", "-o", "nb.ipynb")
	equal(t, p.read("out.py"), "mine = 1\n")

	p.run(0, "delete", "nb.ipynb", "c2")
	p.run(0, "edit", "nb.ipynb", "c0", "--old", "= 2", "--new", "= 3")
	p.run(3, "export", "nb.ipynb", "-o", "out.md")
	p.json(0, "export", "nb.ipynb", "-o", "out.md", "--yes").is("not_fresh.1", "c1")
	contains(t, p.read("out.md"), "> **The output here is stale", "```python\nimport warnings", "```text\ntotal 42\n```")
}

func TestAnExportedScriptRuns(t *testing.T) {
	p := newProject(t)
	p.notebook("nb.ipynb", "%time total = sum(range(10))", "display(total)", "files = !ls")
	p.run(0, "insert", "nb.ipynb", "--type", "markdown", "--source", "%% starts a cell magic")
	contains(t, p.run(0, "export", "nb.ipynb", "-o", "out.py").output(), "line 1 of cell 2 (c2) needs IPython")
	contains(t, p.python("out.py").output(), "45")
	contains(t, p.python("-c", "import jupytext; print('last:', jupytext.read('out.py').cells[-1].source)").output(), `last: \%% starts a cell magic`)
	p.run(0, "edit", "nb.ipynb", "c2", "--source", "import asyncio\nawait asyncio.sleep(0)")
	contains(t, p.run(0, "export", "nb.ipynb", "-o", "out.py").output(), "asyncio.run")
}

func TestNoCodeLeavesOutInspectedSource(t *testing.T) {
	p := newProject(t)
	p.notebook("nb.ipynb", "def f():\n    return 'private'", "f??", "print('shown')")
	p.run(0, "run", "nb.ipynb")
	p.run(0, "export", "nb.ipynb", "-o", "out.md", "--no-code", "--yes")
	contains(t, p.read("out.md"), "shown")
	lacks(t, p.read("out.md"), "private")
}
