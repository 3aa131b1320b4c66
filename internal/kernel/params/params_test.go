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
		source, _, err := Flags{Parameters: []string{pair}}.source("python")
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

func TestYAMLBecomesCode(t *testing.T) {
	for _, c := range [][3]string{
		{"python", "a: [1, 2.0, 1e3, -.inf, null, {k: yes, 2: 'no'}]", `a = [1, 2.0, 1000.0, -float('inf'), None, {"k": True, "2": "no"}]`},
		{"python", "# note\r\nday: 2026-01-31\r\nzip: 08540\r\nn: 123456789012345678901\r\n---\r\n",
			"day = \"2026-01-31\"\nzip = \"08540\"\nn = 123456789012345678901"},
		{"python", "a: &a {x: 1, z: 2}\nb: {<<: *a, x: 3}", "a = {\"x\": 1, \"z\": 2}\nb = {\"x\": 3, \"z\": 2}"},
		{"python", "{\n\t\"s\": \"\\ud83d\\ude00\\/\"\n}", `s = "😀/"`},
		{"r", "a: {k: [1, false]}", `a = list("k" = list(1, FALSE))`},
		{"julia", "a: {k: [$x]}", `a = Dict("k" => ["\$x"])`},
		{"bash", "a: [1, b c]", `a=(1 'b c')`},
		{"bash", "a: {k: 1}", "takes no mapping"},
		{"python", "# none\n", "is empty"},
		{"python", "- 1", "no mapping of names"},
		{"python", "a: 1\na: 2", "already defined"},
		{"python", "a: 1\n---\nb: 2", "more than one document"},
		{"python", "a: &a [*a]", "contains itself"},
		{"python", "a: !path x", "the tag !path"},
		{"python", "class: 1", `"class" is not a parameter`},
	} {
		got, _, err := Flags{Documents: []string{c[1]}}.source(c[0])
		if err != nil && !strings.Contains(err.Error(), c[2]) || err == nil && got != "# Parameters\n"+c[2]+"\n" {
			t.Errorf("%q: got %q and %v, want %q", c[1], got, err, c[2])
		}
	}
}

func FuzzYAMLGivesOneLineForEachName(f *testing.F) {
	f.Add("a: &x {k: [1, \"b\\nc\"]}\nb: {<<: *x}")
	f.Fuzz(func(t *testing.T, text string) {
		source, all, err := Flags{Documents: []string{text}}.source("python")
		if err == nil && strings.Count(source, "\n") != len(all)+1 {
			t.Errorf("%q became %q", text, source)
		}
	})
}
