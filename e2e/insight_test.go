//go:build unix

package e2e

import (
	"bytes"
	"image/png"
	"os"
	"strings"
	"testing"
)

// colours counts those in a PNG, up to some.
func colours(t testing.TB, data []byte) int {
	t.Helper()
	picture, err := png.Decode(bytes.NewReader(data))
	check(t, err)
	seen := map[any]bool{}
	for y := 0; y < picture.Bounds().Dy(); y += 2 {
		for x := 0; x < picture.Bounds().Dx() && len(seen) < 50; x += 2 {
			seen[picture.At(x, y)] = true
		}
	}
	return len(seen)
}

func TestChartsAreDescribedDrawnAndCompared(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("nb.ipynb", "import numpy as np, pandas as pd\nlast = 30",
		"df = pd.DataFrame({'shop': list('abab'), 'month': [1, 1, 2, 2], 'sales': [1.5, 2, 3, last]})",
		"import plotly.express as px\npx.line(df, x='month', y='sales', color='shop', title='Sales')",
		"import altair as alt\nalt.Chart(df, title='Sales').mark_bar().encode(x='month:O', y='sales', color='shop')",
		"import bokeh.plotting as bp\nbp.output_notebook(hide_banner=True)\nf = bp.figure(title='Sales')\n"+
			"f.line(df.month, df.sales, legend_label='b')\nbp.show(f)",
		"px.scatter(x=np.arange(5000), y=np.arange(5000) / 2).show(renderer='notebook_connected')",
		"from IPython.display import SVG\nSVG('<svg width=\"90\" height=\"40\"><text y=\"20\">hello</text></svg>')")
	contains(t, p.run(0, "run", "nb.ipynb").output(), `Plotly line "Sales"; x: month; y: sales`, `Vega bar "Sales"`, `Bokeh line "Sales"`,
		"series \"b\" (line, 2 points)\n  x: 1, 2\n  y: 2, 30", "series \"b\" (bar, 2 points)\n  x: 1, 2\n  y: 2, 30", "y: 1.5, 2, 3, 30",
		"(scatter, 5,000 points)", "y: 0, 0.5, 1, …, 2499.5 (0 to 2499.5, mean 1249.75)")

	read := p.connect().ok("notebook_read", arguments{"path": "nb.ipynb", "cells": []string{"c2", "c3", "c5", "c6"}})
	equal(t, len(read.pictures), 4)
	for i, picture := range read.pictures {
		if colours(t, picture.Data) < 20 {
			t.Errorf("picture %d is blank", i)
		}
	}

	p.write("old.ipynb", p.read("nb.ipynb"))
	p.run(0, "edit", "nb.ipynb", "c0", "--old", "30", "--new", "40")
	changes := []string{`Plotly line "Sales": series "b", y: 30 → 40 at 2`, `Vega bar "Sales": series "b", y: 30 → 40 at 2`, `Bokeh line "Sales": series "b"`}
	contains(t, p.run(1, "verify", "nb.ipynb", "--cold").output(), changes...)
	p.run(0, "run", "nb.ipynb", "0-3", "--force")
	diff := p.start("diff", "old.ipynb", "nb.ipynb")
	diff.status()
	contains(t, diff.output(), changes[:2]...)
	lacks(t, diff.output(), "bdata")

	p.setenv("PATH=" + t.TempDir())
	if _, err := os.Stat("/Applications"); err != nil { // where a browser is found with no PATH
		contains(t, p.run(0, "read", "nb.ipynb", "c2").output(), "for a picture, install Chrome")
	}
}

func TestTheLastExceptionShowsItsFrames(t *testing.T) {
	p := newProject(t)
	p.store("TOKEN", "sk-0123456789abcdef", 0)
	p.write("helper.py", "def ratio(top, bottom):\n    import statistics\n    return top / statistics.mean(bottom)\n")
	p.notebook("nb.ipynb", "import helper\nrows, unrelated = [0, 0], 'never shown'",
		"def report(values, password='hunter2'):\n    header, url = 'Bearer ${credentials.TOKEN}', 'postgres://ada:swordfish@db/x'\n"+
			"    try:\n        return helper.ratio(7, values)\n    except ZeroDivisionError as e:\n        raise ValueError('no rate') from e",
		"report(rows)")
	contains(t, p.run(2, "vars", "nb.ipynb", "--error").output(), "holds an exception")
	contains(t, p.run(1, "run", "nb.ipynb").output(), "nbkeel vars nb.ipynb --error")
	shown := p.run(0, "vars", "nb.ipynb", "--error").output()
	contains(t, shown, "ValueError: no rate", "cell 2 (c2), line 1: report(rows)", "rows: list of 2 = [0, 0]", "cell 1 (c1), line 6, in report",
		"which followed ZeroDivisionError", "helper.py, line 3, in ratio", "top: int = 7", "[redacted TOKEN]")
	lacks(t, shown, "never shown", "hunter2", "swordfish", "sk-0123")
	p.json(0, "vars", "nb.ipynb", "--error").is("exceptions.1.frames.1.variables.0.value", "7")
	equal(t, states(p.json(0, "status", "nb.ipynb")), "fresh fresh fresh")

	p.write("login.py", "given = {'X-Api-Key': 'hunter3'}, [{'password': 'hunter4'}], 'host=h password=hunter5', 'hunter6'\n")
	p.notebook("login.ipynb", "import login\ndef call(headers, rows, dsn, api_key):\n    return int(api_key)\ncall(*login.given)")
	p.run(1, "run", "login.ipynb")
	shown = p.run(0, "vars", "login.ipynb", "--error").output()
	contains(t, shown, "invalid literal", "X-Api-Key", "host=h")
	lacks(t, shown, "hunter")
}

func TestVariablesHideASecretWithANeutralName(t *testing.T) {
	p := newProject(t)
	p.setenv("WAREHOUSE=blue horse staple", "HISTSIZE=100000", "TOOL=pandas")
	p.write("config.json", `{"id": "q7Zx2LmP9vKd4RtY8wNb", "model": "AutoModelForCausalLM", "file": "sales_2024-01-05_v2.csv"}`)
	p.notebook("nb.ipynb", "import json, os\nconfig, given = json.load(open('config.json')), os.environ['WAREHOUSE']\n"+
		"n, library, password, long = 100000, 'geopandas', 'hunter2', 'x ' * 50_000 + given",
		"def call(a, b, c):\n    raise ValueError(f'{a} is refused')\ncall(given, config, given.encode())")
	p.run(1, "run", "nb.ipynb")
	for _, shown := range []string{p.run(0, "vars", "nb.ipynb", "--error").output(), p.run(0, "vars", "nb.ipynb").output()} {
		contains(t, shown, "str of 17 = '[redacted WAREHOUSE]'", "sales_2024-01-05_v2.csv")
		lacks(t, shown, "horse", "staple", "q7Zx", "hunter2")
	}
	contains(t, p.run(0, "vars", "nb.ipynb", "--error").output(), "[redacted WAREHOUSE] is refused")
	contains(t, p.run(0, "vars", "nb.ipynb").output(), "n: int = 100000", "'geopandas'")
	contains(t, p.run(0, "vars", "nb.ipynb", "config").output(), "q7Zx2LmP9vKd4RtY8wNb")
}

func TestTablesAreProfiledAndChecked(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("nb.ipynb", "import duckdb, pandas, polars, pyarrow\ncon = duckdb.connect()\n"+
		"data = {'n': [None, 10**9] + [50 + i % 10 for i in range(200)], 'odd \"name': [None] * 2 + ['a', 'b'] * 100}",
		"pd = pandas.DataFrame(data)", "pl = polars.DataFrame(data)", "pa = pyarrow.table(data)",
		"con.execute('create table t as select * from pa'); duck = con.table('t')",
		"def loud(x):\n    open('computed', 'w').close()\n    return x\ncon.create_function('loud', loud, ['BIGINT'], 'BIGINT')\n"+
			"query, lazy = con.sql('select loud(n) as m from t'), pl.lazy().map_batches(loud)")
	names := []string{"pd", "pl", "pa", "duck"}
	equal(t, p.json(0, "run", "nb.ipynb").at("findings").each("name"), names)
	equal(t, p.json(0, "verify", "nb.ipynb", "--cold").at("notebooks.0.findings").each("name"), names)
	for _, name := range names {
		profile := p.json(0, "vars", "nb.ipynb", name).at("variables.0.profile")
		profile.is("0.nulls", "1").is("0.distinct", "11").is("1.nulls", "2").is("1.min", "a").is("1.max", "b").is("1.distinct", "2")
		equal(t, strings.TrimSuffix(profile.text("0.max"), ".0"), "1000000000")
	}
	contains(t, p.run(0, "vars", "nb.ipynb", "query", "lazy").output(), "m: BIGINT", "n: Int64", "it is lazy")
	equal(t, p.exists("computed"), false)
	equal(t, states(p.json(0, "status", "nb.ipynb")), "fresh fresh fresh fresh fresh fresh")
}

func TestStatusTellsWhatIsSlow(t *testing.T) {
	p := newProject(t)
	p.notebook("nb.ipynb", "import time", "time.sleep(0.6)", "never = 1")
	p.run(0, "run", "nb.ipynb", "0", "1")
	contains(t, p.run(0, "status", "nb.ipynb").output(), "the last runs here took", "cell 1 (c1) ", "%)")
	timed := p.json(0, "status", "nb.ipynb").at("cells").each("seconds")
	equal(t, []bool{timed[1] >= "0.6", timed[2] == ""}, []bool{true, true})
}

func TestProseGoesStaleWithItsOutput(t *testing.T) {
	p := newProject(t)
	p.notebook("nb.ipynb", "right = 873", "print('accuracy', right / 1000)")
	p.run(0, "run", "nb.ipynb")
	id := p.json(0, "insert", "nb.ipynb", "--type", "markdown", "--source", "# Result\nIn 2024 it was **87.3%** right.").text("cell.id")
	p.run(0, "edit", "nb.ipynb", "0", "--old", "873", "--new", "512")
	const finding = "quotes 87.3%, and cell 1 (c1) now shows 0.512 where it showed 0.873"
	contains(t, p.run(0, "run", "nb.ipynb", "--stale").output(), finding)
	contains(t, p.run(0, "status", "nb.ipynb").output(), finding)
	p.json(1, "check", "nb.ipynb").is("findings.0.rule", "stale-prose").is("findings.0.line", "2").is("findings.0.old", "0.873").is("findings.0.new", "0.512")
	contains(t, p.json(0, "view", "nb.ipynb").text("cells.2.stale_prose.0"), finding)
	contains(t, p.run(3, "export", "nb.ipynb", "-o", "nb.md").output(), finding)

	p.run(0, "join", "nb.ipynb", "c0")
	contains(t, p.run(1, "check", "nb.ipynb").output(), "cell 0 (c0) now shows 0.512")
	p.run(0, "undo", "nb.ipynb")

	p.run(0, "undo", "nb.ipynb")
	lacks(t, p.run(0, "status", "nb.ipynb").output(), "quotes")
	p.run(0, "run", "nb.ipynb", "--stale")
	p.run(0, "edit", "nb.ipynb", id, "--old", "87.3", "--new", "51.2")
	p.run(0, "check", "nb.ipynb")

	// Another program's run counts too.
	p.write("nb.ipynb", strings.Replace(p.read("nb.ipynb"), "accuracy 0.512", "accuracy 0.25", 1))
	contains(t, p.run(1, "check", "nb.ipynb").output(), "now shows 0.25 where it showed 0.512")
}
