package htmlview

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

func FuzzColouringChangesNoText(f *testing.F) {
	for _, seed := range []string{"@d\ndef f(x=0x1f):\n  return f'''a\\'''' # <c>\n!ls", "%%sql\nselect /* a */ 'b' -- c", "x <- \"a\\", "%%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		source = textview.Visible(strings.ToValidUTF8(strings.TrimRight(strings.ReplaceAll(source, "\r", ""), "\n"), "?"))
		for _, language := range []string{"python", "r", "julia", "bash", "sql", "other"} {
			var shown strings.Builder
			for z := html.NewTokenizer(strings.NewReader(string(Code(language, source)))); z.Next() != html.ErrorToken; {
				if token := z.Token(); token.Type == html.TextToken {
					shown.WriteString(token.Data)
				}
			}
			if shown.String() != source && len(source) < maxSource {
				t.Errorf("%s shows %q as %q", language, source, shown.String())
			}
		}
	})
}

func FuzzTeXGivesWellFormedMathML(f *testing.F) {
	for _, seed := range []string{
		`\frac{a}{b^2_i}'`, `\left(\sqrt[3]{x}\middle|\right.`, `\begin{pmatrix}1&2\\[1em]3\end{pmatrix}`, `\mathbb{R}\text{ if <}\not=\sum\limits_0\tag{1}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, formula string) {
		// XML has none of these
		formula = strings.ReplaceAll(strings.ReplaceAll(textview.Visible(strings.ToValidUTF8(formula, "?")), "\uffff", ""), "\ufffe", "")
		markup := typeset("$$" + formula + "$$")
		inert(t, markup)
		decoder := xml.NewDecoder(strings.NewReader(markup))
		for decoder.Entity = xml.HTMLEntity; ; {
			if _, err := decoder.Token(); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				t.Fatalf("%v in %s", err, markup)
			}
		}
	})
}
