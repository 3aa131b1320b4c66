package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/htmltable"
)

// html compares what two fragments say, and then what their text leaves out.
func (o Options) html(a, b string) *Difference {
	x, y := o.readTable(a), o.readTable(b)
	if x.columns == 0 || y.columns == 0 {
		if d := o.compareLines(x.lines, y.lines); d != nil {
			return d
		}
		return relabel(o.markup(a, b, false), kindData, "the HTML differs, though its text is the same")
	}
	if d := o.table(x, y); d != nil {
		return d
	}
	// Colab wraps each table in buttons and scripts of its own.
	if strings.Contains(a, "colab-df-") != strings.Contains(b, "colab-df-") {
		return nil
	}
	return relabel(o.markup(a, b, true), kindData, "a picture, link or script in the HTML differs")
}

// A grid is the text of an HTML fragment, with the size of its first table.
type grid struct {
	lines         []string
	rows, columns int
}

func (o Options) readTable(fragment string) grid {
	text, rows, columns := htmltable.Text(fragment)
	return grid{o.clean(split(text)), rows, columns}
}

func (o Options) table(a, b grid) *Difference {
	at := 0
	for at < min(len(a.lines), len(b.lines)) && o.sameRow(a.lines[at], b.lines[at]) {
		at++
	}
	if at == len(a.lines) && at == len(b.lines) {
		return nil
	}
	return &Difference{Kind: kindTable, Message: o.tableChange(a, b, at), Diff: diff(a.lines, b.lines, at, o.sameRow)}
}

func (o Options) tableChange(a, b grid, at int) string {
	switch {
	case a.rows != b.rows:
		return change(textview.Count(a.rows, "row"), textview.Count(b.rows, "row"))
	case a.columns != b.columns:
		return change(textview.Count(a.columns, "column"), textview.Count(b.columns, "column"))
	case at == len(a.lines):
		return fmt.Sprintf("%q is new", excerpt(b.lines[at]))
	case at == len(b.lines):
		return fmt.Sprintf("%q is missing", excerpt(a.lines[at]))
	}
	x, y := cells(a.lines[at]), cells(b.lines[at])
	if len(x) != len(y) || len(x) != a.columns {
		return change(a.lines[at], b.lines[at])
	}
	column := 0
	for column < len(x)-1 && o.sameCell(x[column], y[column]) {
		column++
	}
	return a.place(at, column) + ": " + change(x[column], y[column])
}

// place names a cell. A row goes by its label in a data frame, and otherwise counts from 1.
func (g grid) place(at, column int) string {
	isRow := func(line string) bool { return len(cells(line)) == g.columns }
	first := slices.IndexFunc(g.lines, isRow)
	end := first
	for end < len(g.lines) && isRow(g.lines[end]) && (g.columns > 1 || end <= first+g.rows) {
		end++
	}
	body := max(end-g.rows, first)
	row, name := fmt.Sprintf("row %d", at-body+1), fmt.Sprintf("column %d", column+1)
	switch {
	case at >= end:
		return fmt.Sprintf("row %q, %s", excerpt(cells(g.lines[at])[0]), name)
	case at < body:
		return "heading of " + name
	case body == first:
		return row + ", " + name
	}
	if heading := g.heading(first, body, column); heading != "" {
		name = fmt.Sprintf("column %q", excerpt(heading))
	}
	if label := cells(g.lines[at])[0]; column > 0 && label != "" && cells(g.lines[first])[0] == "" {
		row = "row " + excerpt(label)
	}
	return row + ", " + name
}

func (g grid) heading(first, body, column int) string {
	var parts []string
	for _, line := range g.lines[first:body] {
		if part := cells(line)[column]; part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, " ")
}

// cells splits a row at the bars that aren't escaped.
func cells(row string) (values []string) {
	start := 0
	for i := range len(row) + 1 {
		if i == len(row) || row[i] == '|' && (i == 0 || row[i-1] != '\\') {
			values, start = append(values, strings.TrimSpace(row[start:i])), i+1
		}
	}
	return values
}

func (o Options) sameRow(a, b string) bool {
	return a == b || slices.EqualFunc(cells(a), cells(b), o.sameCell)
}

// sameCell masks no timings: in a table, they are data.
func (o Options) sameCell(a, b string) bool {
	m := o.matchTokens(mask(a, places()), mask(b, places()))
	return !m.differs && (m.respelled || !m.respaced)
}
