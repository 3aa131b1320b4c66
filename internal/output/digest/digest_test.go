package digest

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

func displayed(t *testing.T, data string) notebook.Output {
	t.Helper()
	var o notebook.Output
	if err := o.UnmarshalJSON([]byte(`{"output_type":"display_data","data":{` + data + `}}`)); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestOf(t *testing.T) {
	long := strings.Repeat("1", 60)
	for _, test := range []struct{ data, summary, text string }{
		{`"text/plain":["\u001b[1ma\n","b"]`, "text, 2 lines: a", "a\nb"},
		{`"text/plain":"` + long + `"`, "text: " + long[:50] + " …", long},
		{`"text/plain":"  a\n0 1","text/html":"<table><tr><th><th>a<tr><th>0<td>1</table>"`, "table, 1 row shown: a", "| a\n0 | 1"},
		{`"text/plain":"<HTML object>","text/html":"<b>hi</b>"`, "html: hi", "hi"},
		{`"text/plain":"<Markdown object>","text/markdown":"*hi*"`, "markdown: *hi*", "*hi*"},
		{`"application/json":{"b": NaN}`, `json: {"b":NaN}`, `{"b":NaN}`},
		{`"application/vnd.plotly.v1+json":{"data":[{"type":"bar"},{"type":"bar"}]}`, "chart: Plotly bar", "Plotly bar"},
		{`"application/vnd.vega.v5+json":{"marks":[{"type":"rect"}]}`, "chart: Vega rect", "Vega rect"},
		{`"application/vnd.jupyter.widget-view+json":{},"text/plain":"Box()"`, "widget: Box()", "Box()"},
		{`"application/pdf":"AAAA"`, "other: [application/pdf]", "[application/pdf]"},
		{``, "text", ""},
	} {
		if got := Of(displayed(t, test.data)); got.Summary != test.summary || got.Text != test.text {
			t.Errorf("%s: got %+v", test.data, got)
		}
	}
}

func TestTraceback(t *testing.T) {
	const a, b = "Cell In[1], line 1, in a()\n----> 1 b()\n", "Cell In[1], line 2, in b()\n----> 2 a()\n"
	for _, test := range []struct {
		name, value string
		traceback   []string
		want        string
	}{
		{"KeyError", "'k'", []string{
			"\x1b[31m-------\x1b[39m", "KeyError     Traceback (most recent call last)",
			"\x1b[36mCell\x1b[39m In[2], line 2\n      1 x = 1\n\x1b[32m----> 2\x1b[39m df['k']\n",
			"File /v/lib/python3.12/site-packages/p/a.py:5, in f(self, key)\n----> 5 g()\n",
			"File p/b.pyx:7, in g()\n--> 7 'Could not get source, probably due dynamically evaluated source code.'\n", "KeyError: 'k'",
		}, "Cell In[2], line 2\n    df['k']\n  … 1 library frame\nFile p/b.pyx:7, in g\nKeyError: 'k'"},
		{"ValueError", "old", []string{
			"<ipython-input-1-ab> in <module>()\n----> 1 f()\n", "m.pyx in m.f (m.c:1)()\n",
			"C:\\Program Files (x86)\\Lib\\site-packages\\p.py in g(x)\n--> 120     raise e\n", "ValueError: old",
		}, "<ipython-input-1-ab> in <module>\n    f()\n  … 1 library frame\nFile p.py in g\n    raise e\nValueError: old"},
		{"RecursionError", "", []string{a, b, a, b, a, "RecursionError"},
			"Cell In[1], line 1, in a\n    b()\nCell In[1], line 2, in b\n    a()\n  … 3 repeated frames\nRecursionError"},
		{"E", "a\n--> 3 b\nc", []string{"E: a\n--> 3 b\nc"}, "E: a\n--> 3 b\nc"},
		{"SyntaxError", "bad (1.py, line 1)", []string{"  Cell In[3], line 1\n    +)\n     ^\nSyntaxError: bad\n"},
			"  Cell In[3], line 1\n    +)\n     ^\nSyntaxError: bad"},
		{"ERROR", "Error in f(): no\n", []string{"Error in f(): no\nTraceback:\n", "1. f()"}, "Error in f(): no\nTraceback:\n1. f()"},
		{"Error", "the cause", []string{"at Error.main"}, "at Error.main\nError: the cause"},
		{"", "only a value", nil, "only a value"},
	} {
		o := notebook.Output{Type: notebook.Error, ErrorName: test.name, ErrorValue: test.value, Traceback: test.traceback}
		if diff := cmp.Diff(test.want, Of(o).Text); diff != "" {
			t.Errorf("%s:\n%s", test.name, diff)
		}
		if whole := Whole([]notebook.Output{o}, true)[0].Text; whole == "" || strings.Contains(whole, "\x1b") {
			t.Errorf("%s, verbatim: %q", test.name, whole)
		}
	}
}

func TestHideBase64(t *testing.T) {
	line, genes := strings.Repeat("aB3+", 19), strings.Repeat("ACGT", 100)
	for text, want := range map[string]string{
		"x " + strings.Repeat(line, 4) + " y":                  "x [base64 left out: 304 characters] y",
		"(base64," + strings.Repeat(line+"\n", 4) + "AA==)\nz": "(base64,[base64 left out: 312 characters])\nz",
		"base64," + genes + "\nprose":                          "base64,[base64 left out: 400 characters]\nprose",
		genes:                                                  genes,
	} {
		if got := HideBase64(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPicturesAndStreamsOnAPage(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 3, 2))); err != nil {
		t.Fatal(err)
	}
	encoded := base64.StdEncoding.EncodeToString(picture.Bytes())
	page := &textview.Page{Audience: textview.Tools}
	Render(page, Whole([]notebook.Output{
		{Type: notebook.Stream, Name: "stderr", Text: "10%"}, {Type: notebook.Stream, Name: "stderr", Text: "\r99%\n"},
		displayed(t, `"image/png":"`+encoded[:8]+`\n`+encoded[8:]+`\n"`), displayed(t, `"image/png":"?"`),
	}, false), 0, "")
	if want := "[stderr] 99%\n[picture, png 3×2]\n[picture, png; it can't be shown: "; !strings.HasPrefix(page.String(), want) || len(page.Pictures()) != 1 {
		t.Fatalf("got %q and %q", page, page.Pictures())
	}
	if saved, err := os.ReadFile(page.Pictures()[0]); !bytes.Equal(saved, picture.Bytes()) {
		t.Errorf("the saved picture differs: %v", err)
	}
}
