//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// A job is a piece of everyday work on one notebook, through MCP alone. It counts what its agents spend.
type job struct {
	*project
	name string

	mu            sync.Mutex
	calls, tokens int
}

// newJob fails the test, at its end, if the job took more calls or more tokens of results than these.
func newJob(t *testing.T, name string, calls, tokens int) *job {
	j := &job{project: newProject(t), name: name}
	t.Cleanup(func() {
		if t.Logf("%d calls, %d tokens", j.calls, j.tokens); j.calls > calls || j.tokens > tokens {
			t.Errorf("that is over the ceiling of %d calls and %d tokens", calls, tokens)
		}
	})
	return j
}

func (j *job) ok(a agent, tool string, args arguments) string {
	j.t.Helper()
	return j.call(a, tool, args, false)
}

func (j *job) call(a agent, tool string, args arguments, isError bool) string {
	j.t.Helper()
	if args["path"] == nil {
		args["path"] = j.name
	}
	text := a.call(tool, args, isError).text
	j.mu.Lock()
	defer j.mu.Unlock()
	j.calls, j.tokens = j.calls+1, j.tokens+textview.Tokens(text)
	return text
}

func (j *job) sources() []string { return j.stored(j.name).at("cells").each("source") }

// captured lists what the pattern's group takes from each match, in a text whose lines it may anchor to.
func captured(text, pattern string) (found []string) {
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestJobToolList(t *testing.T) {
	a := newProject(t).connect()
	listed, err := a.ListTools(t.Context(), nil)
	check(t, err)
	text, err := json.Marshal(listed.Tools)
	check(t, err)
	tools, instructions := textview.Tokens(string(text)), textview.Tokens(a.InitializeResult().Instructions)
	if t.Logf("%d tools in %d tokens, instructions in %d", len(listed.Tools), tools, instructions); len(listed.Tools) > 12 || tools+instructions > 5650 {
		t.Error("every conversation pays for the list: trim it")
	}
}

// explore leaves 50 cells as a person might, and returns the sources of those worth keeping, in a working order.
func (j *job) explore() (keep []string) {
	keep = []string{
		"import random, statistics",
		"rng = random.Random(7)\ntrips = [{'line': i % 12, 'delay': round(rng.expovariate(0.2), 1)} for i in range(600)]",
		"trips[:3]",
	}
	for line := range 12 {
		keep = append(keep,
			fmt.Sprintf("line%d = [t['delay'] for t in trips if t['line'] == %[1]d]", line),
			fmt.Sprintf("median%d = statistics.median(line%[1]d)\nmedian%[1]d", line),
			fmt.Sprintf("print('line %d:', sum(d > 5 for d in line%[1]d), 'over five minutes')", line))
	}
	keep = append(keep, "limit = 10", "late = [t for t in trips if t['delay'] > limit]", "print(len(late), 'late trips')")
	// c39 is deleted below, c41 comes before c40, and from c42 on there are only dead ends and repeats.
	j.notebook(j.name, slices.Concat(keep[:40], []string{
		keep[41], keep[40], "trips[:3]", "trips[:3]", keep[4], keep[7], "# by weekday?", "", "# trips.sort()", "trips.describe()", "statistics.mode(delays)",
	})...)
	j.run(1, "run", j.name, "0-39", "c41", "c40", "42-49", "--force")
	j.run(1, "run", j.name, "c50", "--force")
	j.run(0, "delete", j.name, "c39")
	j.run(0, "kernel", "stop", j.name)
	equal(j.t, len(j.sources()), 50)
	return keep
}

func TestJobTidyAnExploration(t *testing.T) {
	costly(t)
	j := newJob(t, "delays.ipynb", 5, 2400)
	keep, a := j.explore(), j.connect()

	outline := j.ok(a, "notebook_read", arguments{})
	repeats := captured(outline, `^\d+ (\w+) .*\(same as \d+\)`)
	deadEnds := captured(outline, `^\d+ (\w+) code [^:]*: (?:#|\(empty\)|.* → error)`)
	equal(t, [2]int{len(repeats), len(deadEnds)}, [2]int{4, 5})
	contains(t, j.ok(a, "notebook_status", arguments{}), "`late` is defined only below", "`limit` is not defined in any cell")
	j.ok(a, "notebook_edit", arguments{"edits": []arguments{
		{"edit_mode": "delete", "cells": append(repeats, deadEnds...)},
		{"edit_mode": "insert", "cell_type": "markdown", "new_source": "# Delays by line", "before": "c0"},
	}})
	contains(t, j.ok(a, "notebook_verify", arguments{"fix": true}), "fixed: moved", "brought back the definition of `limit`")
	contains(t, j.ok(a, "notebook_verify", arguments{}), "reproduced (42 same;")

	equal(t, j.sources(), append([]string{"# Delays by line"}, keep...))
	contains(t, j.printed(j.name, 42), " late trips")
	j.run(0, "check", j.name)
}

func TestJobAddAMetric(t *testing.T) {
	j := newJob(t, "reports/quarter.ipynb", 6, 600)
	j.notebook(j.name, "import pandas as pd", "quarter = 3",
		"orders = pd.read_csv('orders.csv')\norders.head(8)",
		"current = orders[orders.quarter == quarter]",
		"summary = current.groupby('region').agg(revenue=('revenue', 'sum'))\nsummary",
		"print(summary.to_csv())")
	orders := "quarter,region,revenue,cost\n"
	for i := range 80 {
		orders += fmt.Sprintf("%d,%s,100,%d\n", i%4+1, []string{"north", "south"}[i/40], 60+i/40*15)
	}
	j.write("reports/orders.csv", orders)
	j.run(0, "run", j.name)
	j.run(0, "kernel", "stop", j.name)
	before, a := j.sources(), j.connect()

	contains(t, j.ok(a, "notebook_read", arguments{"path": "reports/"}), j.name+": 6 fresh")
	contains(t, j.ok(a, "notebook_read", arguments{"sources": true}), "table: quarter | region | revenue | cost", ".agg(revenue=")
	contains(t, j.call(a, "kernel_eval", arguments{"code": "current.cost.sum()"}, true), `cells_run(cells=["c3"], stale=true)`)
	margin := "\nsummary['margin'] = 1 - current.groupby('region').cost.sum() / summary.revenue\n"
	contains(t, j.ok(a, "notebook_edit", arguments{"cell_id": "c4", "old_source": "\n", "new_source": margin}), "now stale: c4, c5")
	ran := j.ok(a, "cells_run", arguments{"stale": true})
	contains(t, ran, "north,1000,0.4\nsouth,1000,0.25", "the same output as before: cell 2")
	lacks(t, ran, "| cost")
	contains(t, j.ok(a, "notebook_verify", arguments{}), "reproduced (6 same;")

	before[4] = strings.Replace(before[4], "\n", margin, 1)
	equal(t, j.sources(), before)
	contains(t, j.printed(j.name, 5), "north,1000,0.4\n")
}

func TestJobNoteAboveEachCell(t *testing.T) {
	j := newJob(t, "loan.ipynb", 3, 1100)
	code := []string{"balance0 = 10_000"}
	for year := 1; year < 20; year++ {
		code = append(code, fmt.Sprintf("balance%d = balance%d * 1.04 - 700\nprint(round(balance%[1]d))", year, year-1))
	}
	j.notebook(j.name, code...)
	j.run(0, "run", j.name)
	before, a := j.stored(j.name), j.connect()

	read := j.ok(a, "notebook_read", arguments{"sources": true})
	contains(t, read, code...)
	var edits []arguments
	for year, id := range captured(read, `^--- \d+ (\w+) code`) {
		edits = append(edits, arguments{"edit_mode": "insert", "cell_type": "markdown", "before": id, "new_source": fmt.Sprint("The balance in year ", year)})
	}
	edited := j.ok(a, "notebook_edit", arguments{"edits": edits})
	lacks(t, edited, "stale", "warning")
	contains(t, j.ok(a, "notebook_verify", arguments{}), "reproduced (20 same;")

	after := j.stored(j.name)
	equal(t, len(j.sources()), 2*len(code))
	for year := range code {
		note := after.at(fmt.Sprint("cells.", 2*year)).is("cell_type", "markdown").is("source", fmt.Sprint("The balance in year ", year))
		contains(t, edited, note.text("id"))
		after.is(fmt.Sprint("cells.", 2*year+1), before.text(fmt.Sprint("cells.", year))) // with its outputs and stamp
	}
}

func TestJobThreeAgentsBuildOneNotebook(t *testing.T) {
	j := newJob(t, "team.ipynb", 19, 1000)
	team := []agent{j.connect(), j.connect(), j.connect()}
	want := []string{"# Rainfall", "rain = [3, 0, 12, 5]", "## Totals", "## Extremes", "## Dry days", "## End"}
	var outline []arguments
	for _, source := range want {
		outline = append(outline, arguments{"new_source": source, "cell_type": map[bool]string{true: "markdown", false: "code"}[source[0] == '#']})
	}
	ids := captured(j.ok(team[0], "notebook_edit", arguments{"action": "new", "edits": outline}), `[:,] \d (\w{8})\b`)
	if len(ids) != len(want) {
		t.Fatalf("the ids of the new cells are %q", ids)
	}

	// Each fills a section, and must see its own result whichever agent's run came first.
	sections := [][]string{
		{"total = sum(rain)", "print('total', total)"},
		{"most = max(rain)", "print('most', most)"},
		{"dry = rain.count(0)", "print('dry', dry)"},
	}
	var working sync.WaitGroup
	for i, a := range team {
		working.Go(func() {
			var last []string
			for _, source := range sections[i] {
				last = captured(j.ok(a, "notebook_edit", arguments{"edit_mode": "insert", "before": ids[3+i], "new_source": source}), `\((\w{8})\)`)
			}
			contains(t, j.ok(a, "cells_run", arguments{"stale": true, "cells": last}), []string{"total 20", "most 12", "dry 1"}[i])
		})
	}
	working.Wait()

	// Two change one cell, and neither change is lost.
	j.ok(team[1], "notebook_edit", arguments{"cell_id": ids[1], "old_source": "5]", "new_source": "5, 0]"})
	contains(t, j.call(team[0], "notebook_edit", arguments{"cell_id": ids[1], "new_source": "rain = [4, 0, 12, 5]"}, true), "rain = [3, 0, 12, 5, 0]")
	want[1] = "rain = [4, 0, 12, 5, 0]"
	j.ok(team[0], "notebook_edit", arguments{"cell_id": ids[1], "new_source": want[1]})

	// One's unfinished cell stops another's run, and is taken back alone.
	j.ok(team[2], "notebook_edit", arguments{"edit_mode": "insert", "after": ids[1], "new_source": "rain.mean("})
	contains(t, j.call(team[1], "cells_run", arguments{"stale": true}, true), "ends in an error", "wrote that cell", "name them")
	j.ok(team[2], "notebook_undo", arguments{})
	ran := j.ok(team[1], "cells_run", arguments{"stale": true})
	contains(t, ran, "total 21", "dry 2")
	contains(t, j.ok(team[2], "cells_run", arguments{"stale": true, "cells": captured(ran, `\((\w+)\) fresh\ndry`)}),
		"from an earlier run\ndry 2", "nothing needs to run")
	contains(t, j.ok(team[0], "notebook_verify", arguments{}), "reproduced (7 same;")

	equal(t, j.sources(), slices.Concat(want[:3], sections[0], want[3:4], sections[1], want[4:5], sections[2], want[5:]))
}

// The data is Gapminder's, as Plotly has it.
func TestJobAWeekOfAnalysis(t *testing.T) {
	j := newJob(t, "life.ipynb", 17, 3000)
	a := j.connect()
	insert := func(kind, source string) arguments {
		return arguments{"edit_mode": "insert", "cell_type": kind, "new_source": source}
	}
	update := arguments{"stale": true}

	j.ok(a, "notebook_edit", arguments{"action": "new", "edits": []arguments{
		insert("code", "import duckdb, polars as pl, plotly.express as px\ndf = px.data.gapminder(return_type='polars')"),
		insert("code", "when = 2007\nthreshold = 70"),
		insert("code", "means = duckdb.sql(f'select continent, sum(lifeExp * pop) / sum(pop) as life from df where year = {when} group by 1 order by 1').pl()"),
		insert("code", "px.bar(means, x='continent', y='life', title='Life expectancy')"),
		insert("code", "def share(frame, limit):\n    latest = frame.filter(pl.col('year') == when)\n"+
			"    return latest.filter(pl.col('life') > limit)['pop'].sum() / latest['pop'].sum()\nprint(share(df, threshold))"),
	}})
	contains(t, j.call(a, "cells_run", update, true), "y: 54.5644, 75.3567", `kernel_control(action="error")`)
	contains(t, j.ok(a, "kernel_control", arguments{"action": "error"}), "latest: DataFrame 142×8", "lifeExp")
	contains(t, j.ok(a, "kernel_control", arguments{"action": "vars", "names": []string{"df"}}), "year: Int64, 0 nulls, 1952 to 2007, 12 distinct")
	j.ok(a, "notebook_edit", arguments{"cell_index": 4, "old_source": "'life'", "new_source": "'lifeExp'"})
	contains(t, j.ok(a, "cells_run", update), "0.614")

	lacks(t, j.ok(a, "notebook_edit", arguments{"edits": []arguments{
		insert("markdown", "61.4% of people live where life expectancy passes 70. In Africa it is 54.6 years."),
		{"edit_mode": "rename", "old_source": "threshold", "new_source": "years"},
		{"edit_mode": "split", "cell_index": 1, "line": 2},
	}}), "stale")
	contains(t, j.ok(a, "notebook_edit", arguments{"edit_mode": "rename", "old_source": "df", "new_source": "gapminder"}), "may be meant", "from df")
	j.ok(a, "notebook_edit", arguments{"edits": []arguments{
		{"replace_all": true, "old_source": "from df", "new_source": "from gapminder"}, {"cell_index": 1, "old_source": "2007", "new_source": "1982"},
	}})
	report := arguments{"output": "life.html", "no_code": true}
	contains(t, j.call(a, "notebook_report", report, true), "stale")
	contains(t, j.ok(a, "cells_run", update), "quotes 61.4%", "now shows 0.212", "quotes 54.6", "now shows 51.0174")
	j.ok(a, "notebook_edit", arguments{"cell_index": 6, "new_source": "21.2% of people live where life expectancy passes 70. In Africa it is 51.0 years."})
	lacks(t, j.ok(a, "notebook_status", arguments{"check": true}), "stale")
	contains(t, j.ok(a, "notebook_verify", arguments{}), "reproduced")
	j.ok(a, "notebook_report", report)
	contains(t, j.read("life.html"), "21.2%", `data-chart="Plotly"`)
	contains(t, j.ok(a, "kernel_control", arguments{"action": "restart", "python": repo + "/.tools/ipykernel6"}), "ipykernel6")
}
