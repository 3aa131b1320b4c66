package export

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

func TestLayoutOfText(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{inline("a|b\n<i> *c* [d](e)"), `a&#124;b &#60;i&#62; \*c\* &#91;d&#93;(e)`},
		{fence("text", "a\n````\nb"), "`````text\na\n````\nb\n`````"},
		{label(`a"] --> b`), "a#34;#93; --#62; b"},
		{prose("**a** < b, [c](https://example.com), $x^2$"), "**a** < b, [c](https://example.com), $x^2$"},
		{prose("$5, not `$1`"), dollar + "5, not `$1`"},
		{prose("<img src=x>"), "```text\n<img src=x>\n```"},
		{prose("![](https://example.com/x)"), "```text\n![](https://example.com/x)\n```"},
		{prose("[a](javascript:b)"), "```text\n[a](javascript:b)\n```"},
		{shown(flow.Value([]byte(`[{"b":1},{"a":"x|y"}]`)), false), "| a | b |\n| :-- | :-- |\n|  | 1 |\n| x&#124;y |  |"},
		{shown(flow.Value([]byte(`[{"b":1},2]`)), false), "```json\n[{\"b\":1},2]\n```"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestLongLoopKeepsTheTurnThatFailed(t *testing.T) {
	t.Parallel()
	g, err := flow.Parse("", []byte(`{name: n, cells: [{id: l, type: loop, config: {over: "[]", cells: [{id: x, type: script, config: {code: pass}}]}}]}`), 0)
	if err != nil {
		t.Fatal(err)
	}
	var run Run
	for i := range 5000 {
		run.Cells = append(run.Cells, scheduler.Trace{ID: fmt.Sprint("x.", i), Cell: "x", Status: scheduler.Completed, Output: flow.Encode(i)})
	}
	run.Cells[4000].Status = scheduler.RunFailed
	file := string(Layout(Notebook(g, &run)))
	for _, part := range []string{"| `x.28` | completed | 28 |", "| `x.4000` | failed |", "In full, `x.4000`", "and 4,970 more"} {
		if !strings.Contains(file, part) {
			t.Errorf("it lacks %q", part)
		}
	}
	if len(file) > 10_000 {
		t.Errorf("it has %d bytes", len(file))
	}
}
