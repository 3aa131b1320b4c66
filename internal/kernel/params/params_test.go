package params

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAValueStaysOneLiteral(f *testing.F) {
	for _, seed := range []string{"n=007", "x=-.5e3", "ok=True", "s=a\"\nimport os\\", "é=1_0", "n=1\n", "=", "a b=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pair string) {
		source, err := Flags{Parameters: []string{pair}}.source("python")
		if err != nil || !utf8.ValidString(pair) {
			return
		}
		name, value, _ := strings.Cut(pair, "=")
		literal, ok := strings.CutPrefix(source, "# Parameters\n"+name+" = ")
		if literal = strings.TrimSuffix(literal, "\n"); !ok || strings.ContainsAny(literal, "\r\n\x00") {
			t.Fatalf("%q is not one assignment", source)
		}
		var text string
		given, _ := strconv.ParseFloat(value, 64)
		got, _ := strconv.ParseFloat(literal, 64)
		switch {
		case json.Unmarshal([]byte(literal), &text) == nil && text == value:
		case literal == value && (value == "True" || value == "False" || value == "None"):
		case literal == "float('"+value+"')", literal == "-float('inf')" && value == "-inf":
		case strings.Trim(literal, "+-.eE0123456789") == "" && got == given:
		default:
			t.Errorf("%q became %s", value, literal)
		}
	})
}
