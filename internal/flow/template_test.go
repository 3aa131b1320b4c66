package flow

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
)

func FuzzTemplate(f *testing.F) {
	f.Add(`a {{ .vars.v }} {{{"k": {"l": 1}}}} }} {{ "}}" }}`, "\"}, \\ &a=/..?#\n{{ .vars }}")
	f.Fuzz(func(t *testing.T, text, value string) {
		if parts, err := parseTemplate(text, compile); err == nil {
			rest := text
			for _, p := range parts {
				piece := p.text
				if p.expr != nil {
					piece = p.expr.text
				}
				var found bool
				if _, rest, found = strings.Cut(rest, piece); !found || strings.Contains(p.text, "{{") {
					t.Fatalf("%q is no part of %q", piece, text)
				}
			}
		}

		// A value stays one value, wherever it is put.
		value = strings.ToValidUTF8(value, "?")
		fill := func(text string, encode encoder) string {
			parts, _ := parseTemplate(text, compile)
			filled, err := parts.fill(t.Context(), Scope{Vars: map[string]any{"v": value}}, encode)
			if err != nil {
				t.Fatal(err)
			}
			return filled
		}
		var body map[string]string
		if filled := fill(`{"a": "\"{{ .vars.v }}", "b": {{ .vars.v }} }`, inJSON); json.Unmarshal([]byte(filled), &body) != nil ||
			len(body) != 2 || body["a"] != `"`+value || body["b"] != value {
			t.Errorf("%q gave the body %s", value, filled)
		}
		u, err := url.Parse(fill("/p/{{ .vars.v }}?q={{ .vars.v }}", inURL))
		if err != nil || u.Path != "/p/"+value || strings.Count(u.EscapedPath(), "/") != 2 || len(u.Query()) != 1 || u.Query().Get("q") != value {
			t.Errorf("%q gave the URL %v, %v", value, u, err)
		}
	})
}
