package chart

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

func TestPackedNumbersOfEachType(t *testing.T) {
	for _, c := range []struct{ dtype, data, want string }{
		{"i1", "/wI=", "-1, 2"}, {"u1", "/wI=", "255, 2"}, {"i2", "/v8AAQ==", "-2, 256"}, {"u4", "AAAAgA==", "2147483648"},
		{"f4", "zczMPQAAwH8=", "0.1, null"}, {"f8", "AAAAAAAA+D8=", "1.5"}, {"f8", "AAAA", ""}, {"q9", "AAAA", ""},
	} {
		figure := `{"data": [{"y": {"dtype": "` + c.dtype + `", "bdata": "` + c.data + `"}}]}`
		if got := list(Of(notebook.Bundle{"application/vnd.plotly.v1+json": []byte(figure)}).Series[0].column("y"), true); got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.dtype, c.data, got, c.want)
		}
	}
}

func TestASpecificationStaysTextInAPage(t *testing.T) {
	element := (&Page{}).Add(&Chart{Library: Vega, Spec: []byte(`{"title": "</script><!--"}`)})
	if strings.Count(element, "</script>") != 1 || strings.Contains(element, "<!--") {
		t.Error(element)
	}
}

func FuzzAChartIsTheSameAsItself(f *testing.F) {
	f.Add(`{"data": [{"x": [1, [2]], "marker": {"size": {"dtype": "i2", "bdata": "AAAA"}}, "dimensions": [{"values": [1]}]}],
		"layout": {"xaxis": {"title": "a"}}}`)
	f.Add(`{"layer": [{"mark": "bar", "encoding": {"color": {"field": "a"}, "x": {"field": "b"}}}], "data": {"values": [{"a": 1, "b": 2}, {}]}}`)
	f.Add(`docs_json = {"a": {"name": "GlyphRenderer", "id": "1", "attributes": {"glyph": {"id": "1"}}}}; Plotly.newPlot("a", [{}], {}) vegaEmbed  })({}`)
	f.Fuzz(func(t *testing.T, text string) {
		quoted, _ := json.Marshal(text)
		for _, data := range []notebook.Bundle{
			{"a.plotly.b": []byte(text)}, {"a.vega": []byte(text)}, {"text/html": quoted}, {"a.bokehjs_exec.b": nil, "application/javascript": quoted},
		} {
			c := Of(data)
			if c == nil || c.Text(false) == "" || slices.ContainsFunc(c.Series, hasTwinColumns) {
				continue
			}
			if changes := Changes(c, Of(data), func(string, string) bool { return false }); changes != nil {
				t.Error(changes)
			}
		}
	})
}

func hasTwinColumns(s Series) bool {
	return slices.ContainsFunc(s.Columns, func(c Column) bool { return !slices.Equal(c.Values, s.column(c.Name)) })
}
