package htmlview

import (
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/nbkeel/nbkeel/notebook"
)

// inert parses markup where a page would have it, and fails if it could run, load or imitate anything, or reach out of its place.
func inert(t *testing.T, markup string) {
	t.Helper()
	page, err := html.Parse(strings.NewReader("<!doctype html><ul><li><details><div><div id=place>" + markup + "<hr id=end></div></div></details></li></ul>"))
	if err != nil {
		return // deeper than the parser goes
	}
	ended := false
	for n := range page.Descendants() {
		switch {
		case n.Type != html.ElementNode || among(" html head body ", n.Data) && len(n.Attr) == 0 || attribute(n, "id") == "place":
		case attribute(n, "id") == "end":
			ended = attribute(n.Parent, "id") == "place"
		case n.Namespace == "math" && n.Data[0] == 'm', n.Data == "iframe" && hasAttribute(n, "sandbox"), among(keptElements+"section span ", n.Data):
			for _, a := range n.Attr {
				if !harmless(a) {
					t.Errorf("<%s> has %s=%q in %.1000s", n.Data, a.Key, a.Val, markup)
				}
			}
		default:
			t.Errorf("there is a <%s> in %.1000s", n.Data, markup)
		}
	}
	if !ended {
		t.Errorf("this does not keep to its place: %.1000s", markup)
	}
}

func harmless(a html.Attribute) bool {
	scheme, _, _ := strings.Cut(a.Val, ":")
	switch a.Key {
	case "href":
		return among(" http https mailto ", scheme) || strings.HasPrefix(a.Val, "/nb/")
	case "src":
		return strings.HasPrefix(a.Val, "data:image/") || strings.HasPrefix(a.Val, "/picture/") || strings.HasPrefix(a.Val, "/frame/")
	case "class":
		return !strings.Contains(a.Val, "state")
	}
	return among(" accent align alt colspan display displaystyle height linethickness loading lspace mathvariant rel rowspan rspace sandbox start stretchy "+
		"title width ", a.Key)
}

func FuzzContentStaysInert(f *testing.F) {
	for _, seed := range []string{
		"<script>alert(1)</script>", `<img src=x onerror=alert(1)><a href=" jaVa&#9;script:alert(1)">x</a>`, "[x](data:text/html,x) <vbscript:x>",
		`<svg><style><img src=x onerror=alert(1)></style><a xlink:href="javascript:x">`,
		`<math><mtext><table><mglyph><style><!--</style><img title="--><img onerror=x>">`,
		`<noscript><p title="</noscript><script>x</script>">`, "</div></section></li></details>out", "<li>a<fieldset><div><li>b</li></div></fieldset>",
		"<a href=http://a><table><td><a href=http://b><img src=http://c>", "<plaintext><b>", "<xmp></section><script></xmp>", `<p class="state fresh" id=main>`,
		`$\text{</math><script>x</script>}$ $\left<\right>\not<\tag{<i>}$`,
		`<img alt="$\frac{"}{a}$" src="data:image/png;base64,AAAA">`, `$\href{javascript:x}{y}$`,
		"\x1b[31m<b>\x1b]8;;javascript:x\a\r<i>", `{"<b>": ["</table>", {"<i>": "<script>"}]}`, "-<a>\n+<b>\n@@<i>",
		"```\"><i>\nx\n```", "%%\n'\\", "&#xfdd0;7&#xfdd1;\x00\xff",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		outputs := []notebook.Output{stream(text), {Type: notebook.Error, Traceback: []string{text}}}
		for _, mediaType := range []string{"text/html", "text/latex", "text/markdown", "text/plain", "application/json", "image/svg+xml", "image/png", text} {
			outputs = append(outputs, display(mediaType, text))
		}
		for _, o := range outputs {
			inert(t, string(Output(o, Options{})))
		}
		inert(t, string(Code("python", text)+Code("sql", text)+Diff(text)+Diff("-<\n+"+text)))
	})
}
