package htmlview

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// display takes media types and their texts in turn.
func display(forms ...string) notebook.Output {
	o := notebook.Output{Type: notebook.DisplayData, Data: notebook.Bundle{}}
	for i := 0; i < len(forms); i += 2 {
		if o.Data[forms[i]] = []byte(forms[i+1]); !notebook.IsJSONType(forms[i]) {
			o.Data[forms[i]], _ = json.Marshal(forms[i+1])
		}
	}
	return o
}

func stream(text string) notebook.Output {
	return notebook.Output{Type: notebook.Stream, Name: "stdout", Text: text}
}

// shows wants each part in the page, or missing from it if it starts with "not ".
func shows[T ~string](t *testing.T, page T, parts ...string) {
	t.Helper()
	inert(t, string(page))
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "not "); strings.Contains(string(page), text) == absent {
			t.Errorf("want %s in:\n%.1500s", part, page)
		}
	}
}

func TestMarkdown(t *testing.T) {
	t.Parallel()
	for _, c := range [][]string{
		{"| a | b |\n|--:|---|\n| 1 | ~~2~~ |", `<td align="right">1</td>`, "<del>2</del>"},
		{"- [x] done\n- [ ] open", "☑ done", "☐ open"},
		{"```python\nif x: '$a$'\n```", `<span class="t-keyword">if</span>`, "$a$", "not <math"},
		{"`$a` and `b$`\n\n    $c$", "<code>$a</code>", "$c$", "not <math"},
		{`from $5 to $10, or \$x\$`, "from $5 to $10, or $x$"},
		{"$a*b$ and $c*d$", "<mi>a</mi><mo>∗</mo>", "not <em>"},
		{"[a](https://example.com/?a=1&b) [b](javascript:x) [c](other.ipynb)", `href="https://example.com/?a=1&amp;b" rel="noopener`, "</a> b c"},
		{"![logo](https://example.com/a.png)", `">[picture: logo]</a>`, "not <img"},
		{`<div id="main" class="note" style="color:red" data-live="/x">text</div>`, "<div>text</div>"},
		{"<form action=/signout><button>Allow</button><input name=token>kept</form>", "kept", "not Allow"},
	} {
		shows(t, Markdown(c[0]), c[1:]...)
	}
}

func TestMaths(t *testing.T) {
	t.Parallel()
	for _, c := range [][]string{
		{`$x_i^2$`, "<math><mrow><msubsup><mi>x</mi><mrow><mi>i</mi></mrow><mrow><mn>2</mn></mrow></msubsup>"},
		{`$$\frac12 + 3.14$$`, `display="block"`, "<mfrac><mn>1</mn><mn>2</mn></mfrac><mo>+</mo><mn>3.14</mn>"},
		{`$\sum_{k} \sqrt[3]{\alpha}$`, "<munder><mo>∑</mo>", "<mroot><mrow><mi>α</mi></mrow><mrow><mn>3</mn></mrow></mroot>"},
		{`$\mathbb{RE} \mathbf x < \text{a $b$}$`, "ℝ", "𝔼", "𝐱", "<mo>&lt;</mo>", "<mi>b</mi>"},
		{"\\begin{align*} a &= b \\\\ c &= d \\\\ \\end{align*}", `class="aligned"`, "<mi>d</mi></mrow></mtd></mtr></mtable>"},
		{`$\left( \begin{matrix} 1 & 2 \end{matrix} \right.$`, ">(</mo>", "<mtd><mrow><mn>2</mn>", "not >.<"},
		{`$\unheardof{x}$ $\frac{1$`, `<code>$\unheardof{x}$</code>`, "not <math"},
	} {
		shows(t, Markdown(c[0]), c[1:]...)
	}
}

func TestAmountsOfMoneyAreNoMaths(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"$5 and $10", "$5-$10", "$5/$10", "$.50 or $.75", "$ 5 and $ 10", "5$ and 10$", "$5 for item_a and $10", "$5 (in US$)", "US$5 or US$6", "$-5 to $-9",
	} {
		shows(t, Markdown(text), text, "not <math")
	}
	shows(t, Markdown("$5 and $10, so $x$ is dear"), "$5 and $10, so <math><mrow><mi>x</mi>")
	shows(t, Markdown("$5, $\\alpha$"), "$5, <math>")
	for _, text := range []string{"$2$", "$2 + 3 $", "$ 2x $", "$2 dx$", "$2 ab = c$", `5$\times$10`, "$2$nd", "$ x $", "$$5 and 6$$"} {
		shows(t, Markdown(text), "<math", "not $")
	}
}

func TestWhatIsClippedIsCountedOnce(t *testing.T) {
	t.Parallel()
	for _, size := range []int{100, 4000, 1 << 20} {
		kept, clipped := Clip(strings.Repeat("line\n", 900), size, nil)
		page := string(Terminal(kept))
		shows(t, page, fmt.Sprintf("… %d lines not shown …", 900-strings.Count(page, "line\n")))
		if !clipped || strings.Count(page, "not shown") != 1 {
			t.Errorf("with %d bytes, clipped is %v in:\n%s", size, clipped, page)
		}
	}
	kept, _ := Clip(strings.Repeat("x", 5_001_950), 100, nil)
	shows(t, Terminal(kept), textview.Bytes(5_000_000)+" more")
	for _, whole := range []string{"", "a", "a\n\nb\n", "\na\nb\nc\r\n", "a\n\n\nb"} {
		if kept, clipped := Clip(whole, 100, nil); kept != whole || clipped {
			t.Errorf("%q became %q", whole, kept)
		}
	}
}

func TestCode(t *testing.T) {
	t.Parallel()
	for _, c := range [][]string{
		{"python", "%time f('#') # if", `"t-magic">%time<`, `"t-name">f<`, `"t-string">&#39;#&#39;<`, `"t-comment"># if<`},
		{"python", "a %b\n'''x\nif'''", "not t-magic", "not t-keyword"},
		{"python", "%%sql\nSELECT 1 -- one", `"t-magic">%%sql<`, `"t-keyword">SELECT<`, `"t-comment">-- one<`},
		{"R", "if (TRUE) 1", `"t-keyword">if<`, `"t-number">TRUE<`},
		{"yaml", "note: it's a#b", `"t-name">note<`, "not t-string", "not t-comment"},
		{"unheard of", "if <b>\u202e", "if &lt;b&gt;", "not \u202e"},
	} {
		shows(t, Code(c[0], c[1]), c[2:]...)
	}
}

func TestOutputs(t *testing.T) {
	t.Parallel()
	shown := func(outputs ...notebook.Output) string { return string(Outputs(outputs, Options{})) }
	shows(t, shown(stream("10%\r"), stream("100%\n\x1b[1;31mno\x1b[0m \x1b[38;5;28myes")), "100%\n", "not 10%", `"t-red t-bold">no<`, `"t-green">yes<`)
	shows(t, shown(notebook.Output{Type: notebook.Error, ErrorName: "KeyError", ErrorValue: "<a>"}), "traceback", "KeyError: &lt;a&gt;")
	shows(t, shown(display("text/html", `<style>td{}</style><table class="dataframe"><tr><th colspan=2>a</table>`)),
		"prose data", `<th colspan="2">a`, "not td{}")
	shows(t, shown(display("text/latex", `\[x^2\]`), display("text/latex", "y_1")), "<msup>", "<msub>")
	shows(t, shown(display("application/json", `[{"a": 1}, {"b": NaN}]`)), "<th>a</th><th>b</th>", "NaN")
	shows(t, shown(display("text/html", "<div></div><script>draw()</script>", "text/plain", "<HTML object>")), "needs script")
	shows(t, shown(display("application/vnd.plotly.v1+json", `{"data": [{"type": "bar"}]}`)), "Plotly bar")
	shows(t, shown(display("image/svg+xml", "<svg><script>x</script></svg>")), `<img src="data:image/svg+xml;base64,`)
	shows(t, shown(display("image/png", "not base64!")), "damaged")
}

func TestOptionsGiveURLs(t *testing.T) {
	t.Parallel()
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 30, 20))); err != nil {
		t.Fatal(err)
	}
	plot := display("image/png", base64.StdEncoding.EncodeToString(picture.Bytes()))
	options := Options{
		Picture: func(index int, _ string) string { return fmt.Sprint("/picture/", index) },
		Frame:   func(index int) string { return fmt.Sprint("/frame/", index) },
		Link:    func(path string) string { return "/nb/" + path },
	}
	shows(t, Outputs([]notebook.Output{stream("a"), stream("b"), plot, display("text/html", "<svg></svg>")}, options),
		`src="/picture/2" alt="Picture" loading="lazy" width="30" height="20"`, "<iframe sandbox ", `src="/frame/3"`)
	shows(t, markdown("![](<attachment:a b>) [x](b.ipynb) [y](//example.com/z)", map[string]notebook.Bundle{"a b": plot.Data}, options),
		`src="data:image/png;base64,`, `href="/nb/b.ipynb"`, "not /z")
}

func TestDiffMarksTheWordsThatChanged(t *testing.T) {
	t.Parallel()
	shows(t, Diff(" a\n-rate = café\n+rate = cafè\n"), "<del>-rate = <mark>café</mark>", "<ins>+rate = <mark>cafè</mark>", "<span> a\n")
}

func TestSecretsAreRedactedBeforeColouringSplitsThem(t *testing.T) {
	t.Parallel()
	const value = "if-12345(hunter)"
	nb := notebook.New(notebook.Kernelspec{})
	cell, err := nb.Insert(0, notebook.Code, value)
	if err == nil {
		err = cell.SetOutputs([]notebook.Output{
			stream(value[:9]), stream(value[9:]), display("text/markdown", value), display("application/json", `["`+value+`"]`),
		}, 1)
	}
	if err != nil {
		t.Fatal(err)
	}
	secrets := (*secret.Set)(nil).With("KEY", value)
	shows(t, Source(cell, "", Options{Secrets: secrets})+Outputs(cell.Outputs(), Options{Secrets: secrets}), "KEY", "not hunter")
}

func TestHugeAndDeepInputsAreCut(t *testing.T) {
	t.Parallel()
	many := strings.Repeat
	for want, page := range map[string]any{
		"99,600 lines not shown": Terminal(many("line\n", 100_000)),
		" more</span>":           Terminal(many("x", 1<<20)),
		"more is not shown":      Code("", many("x", 1<<20)),
		"too large":              Markdown(many("[", 50_000)),
		"too deeply nested":      Markdown(many("<div>", 5000)),
		"here is its source":     Markdown(many("> ", 5000)),
		"so here is":             Markdown(many("a|", 3000) + "\n" + many("-|", 3000) + many("\na", 3000)),
		"to lay out":             Markdown("[a]: http://a/" + many("x", 50_000) + "\n\n" + many("[a] ", 200)),
		"<code>${{":              Markdown("$" + many("{", 3000) + many("}", 3000) + "$"),
		"1 item, not shown":      Value([]byte(many("[", 90) + many("]", 90))),
		"9,901 more not shown":   Value([]byte("[" + many("1,", 10_000) + "1]")),
		"899 outputs not shown":  Outputs(slices.Repeat([]notebook.Output{display("text/plain", "x")}, 1000), Options{}),
	} {
		text := fmt.Sprint(page)
		if shows(t, text, want); len(text) > 2*maxSource {
			t.Errorf("%q comes with %d bytes", want, len(text))
		}
	}
}

func TestCorpusRenders(t *testing.T) {
	t.Parallel()
	corpus := os.Getenv("NBKEEL_CORPUS")
	if corpus == "" {
		t.Skip("NBKEEL_CORPUS is not set")
	}
	paths, _ := filepath.Glob(filepath.Join(corpus, "*", "*.ipynb"))
	rendered := 0
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		nb, err := notebook.Parse(text)
		if err != nil {
			continue // some are broken on purpose
		}
		rendered++
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, c := range nb.Cells() {
				shows(t, Source(c, nb.Language(), Options{})+Outputs(c.Outputs(), Options{}), "not here is its source", "not "+formulaStart)
			}
		})
	}
	if rendered == 0 {
		t.Errorf("there is no notebook in %s", corpus)
	}
}
