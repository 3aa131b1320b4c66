package htmltable

import (
	"strings"
	"testing"
)

var fragments = []struct {
	name, html, text string
	rows, columns    int
}{
	{
		"pandas", `<div><style scoped>th {color: red}</style><table> <thead><tr> <th></th> <th>a</th> </tr></thead>
		<tbody><tr> <th>0</th> <td>&lt;NA&gt; |</td> </tr><tr><th>...</th><td>...</td></tr></tbody></table><p>9 rows × 1 columns</p></div>`,
		"| a\n0 | <NA> \\|\n... | ...\n9 rows × 1 columns", 1, 2,
	},
	{
		"MultiIndex", `<table><thead><tr><th></th><th></th><th colspan="2">v</th></tr><tr><th></th><th></th><th>sum</th><th>max</th></tr></thead>
		<tbody><tr><th rowspan="2">x</th><th>1</th><td>3</td><td>4</td></tr><tr><th>2</th><td>5</td><td>6</td></tr>
		<tr><th>y</th><th>1</th><td>7</td><td>8</td></tr></tbody></table>`,
		"|  | v |\n|  | sum | max\nx | 1 | 3 | 4\nx | 2 | 5 | 6\ny | 1 | 7 | 8", 3, 4,
	},
	{"polars", `<table><thead><tr><th>a</th></tr><tr><td>i64</td></tr></thead><tr><td>1</td></tr></table>`, "a\ni64\n1", 1, 1},
	{"a span in the last column", `<table><tr><td>a<td rowspan=2>b<tr><td>c<tr><td>d<td>e</table>`, "a | b\nc\nd | e", 3, 2},
	{"only the first is measured", `<table><caption>T</caption><tr><td>a<br>b</table><table><tr><td>c<td>d</table>`, "T\na b\nc | d", 1, 1},
	{"no table", "<h1>A  <b>b</b></h1><script>x()</script><pre>\n c\n  d\n</pre>e", "A b\n c\n  d\ne", 0, 0},
}

func TestText(t *testing.T) {
	for _, f := range fragments {
		if text, rows, columns := Text(f.html); text != f.text || rows != f.rows || columns != f.columns {
			t.Errorf("%s: got %d by %d:\n%s", f.name, rows, columns, text)
		}
	}
}

func TestSpansDoNotMultiply(t *testing.T) {
	html := "<table><tr>" + strings.Repeat("<td colspan=1000 rowspan=1000>", 20) + strings.Repeat("<tr><td>", 20)
	if _, rows, columns := Text(html); rows != 21 || columns > maxSpan+20 {
		t.Errorf("got %d by %d", rows, columns)
	}
}

func FuzzText(f *testing.F) {
	for _, fragment := range fragments {
		f.Add(fragment.html)
	}
	f.Fuzz(func(t *testing.T, html string) {
		if text, rows, columns := Text(html); rows > strings.Count(text, "\n")+1 || rows > 0 && columns == 0 || len(text) > 1000*len(html) {
			t.Fatalf("got %d by %d in %d bytes", rows, columns, len(text))
		}
	})
}
