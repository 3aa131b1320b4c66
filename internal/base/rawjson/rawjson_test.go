package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

// plain opens every container, and gives what encoding/json would with UseNumber.
func plain(v *Value) any {
	switch {
	case v.IsObject():
		members := map[string]any{}
		for name, member := range v.Members() {
			if value := plain(member); v.Get(name) == member {
				members[name] = value
			}
		}
		return members
	case v.IsArray():
		list := []any{}
		for _, element := range v.Elements() {
			list = append(list, plain(element))
		}
		return list
	case v.IsString():
		return v.Text()
	case v.IsTrue(), v.starts('f'):
		return v.IsTrue()
	case v.starts('n'):
		return nil
	}
	return json.Number(v.Bytes())
}

func members(all iter.Seq2[[]byte, []byte]) (texts []string) {
	for name, value := range all {
		texts = append(texts, string(name), string(value))
	}
	return texts
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		``, ` { } `, `[ 1 , -0.5e+3 ,true,false ,null ]`, "{\r\n\t\"a\" : [[], {}],\"a\":2}", `[NaN,-Infinity,Infinity]`,
		`"a long string, with \"escapes\" \/\b\f\n\r\t\\ é"`, `["\ud83d\ude00\ud83d\u0041\udc00"]`, "\"\xff\"", "\"\t\"",
		`{"\\n":1,"\n":2}`, `[1,]`, `01`, `1.`, `-NaN`, `"\u+123"`, `{"a" 1}`, `[1]]`, `nul`, `["\\", "\"", "\\\""]`,
	} {
		f.Add([]byte(seed), 1)
	}
	token := regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
	f.Fuzz(func(t *testing.T, data []byte, eager int) {
		doc, err := Parse(data, eager, 10_000)
		standard := token.ReplaceAllFunc(data, func(b []byte) []byte {
			if b[0] == '"' {
				return b
			}
			return []byte("null")
		})
		if json.Valid(standard) != (err == nil) {
			t.Fatalf("Parse(%q) = %v, and encoding/json disagrees", data, err)
		}
		if err != nil {
			return
		}
		if scanned, skimmed := members(Scan(Check(data))), members(Skim(Check(data))); !slices.Equal(scanned, skimmed) {
			t.Fatalf("%q is scanned as %q, and skimmed as %q", data, scanned, skimmed)
		}
		emitted := func() string { return string(doc.Before) + string(doc.Root.Bytes()) + string(doc.After) }
		before, got := emitted(), plain(doc.Root)
		if after := emitted(); before != string(data) || after != before {
			t.Fatalf("%q came back as %q, and once opened as %q", data, before, after)
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(data))
		if decoder.UseNumber(); !utf8.Valid(data) || decoder.Decode(&want) != nil {
			return // encoding/json fixes bad UTF-8, which we keep
		}
		anew := plain(Decode(doc.Style.Encode(doc.Root, 0).Bytes()))
		if diff := cmp.Diff(want, got) + cmp.Diff(want, anew); diff != "" {
			t.Fatalf("%q:\n%s", data, diff)
		}
	})
}

func TestEveryPrefixIsTruncated(t *testing.T) {
	const text = `{"a": [true, null, -1.5e-3, NaN, -Infinity], "b\u00e9\n": {}}`
	for n := range len(text) {
		_, err := Parse([]byte(text[:n]), 1, 10)
		if syntax, ok := errors.AsType[*SyntaxError](err); !ok || !syntax.Truncated {
			t.Errorf("%s: got %v", text[:n], err)
		}
	}
}

func TestEdits(t *testing.T) {
	set := func(s Style, v *Value) { s.Set(v, 0, "b", []any{"é<\x7f"}) }
	for _, test := range []struct {
		name, text string
		edit       func(Style, *Value)
		want       string
	}{
		{"sorted", `{"a": 1, "c": 2}`, set, `{"a": 1, "b": ["é<DEL"], "c": 2}`},
		{"unsorted", `{"c":1,"a":2}`, set, `{"c":1,"a":2,"b":["é<DEL"]}`},
		{"last repeat", `{"b":1,"b":2}`, set, `{"b":1,"b":["é<DEL"]}`},
		{"escapes", `{"a":"\u00e8\u003e"}`, set, `{"a":"\u00e8\u003e","b":["\u00e9\u003c\u007f"]}`},
		{"tabs", "{\r\n\t\"c\": 1\r\n}", set, "{\r\n\t\"b\": [\r\n\t\t\"é<DEL\"\r\n\t],\r\n\t\"c\": 1\r\n}"},
		{"delete repeats", `{"a": 1, "b": 2, "a": 3}`, func(_ Style, v *Value) { v.Delete("a") }, `{"b": 2}`},
		{"remove the last", "[\n 1\n]", func(_ Style, v *Value) { v.Remove(0) }, `[]`},
		{"move", `[1, 2,  3]`, func(_ Style, v *Value) { v.Move(2, 0) }, `[3, 1,  2]`},
	} {
		doc, err := Parse([]byte(test.text), 1, 10)
		if err != nil {
			t.Fatal(err)
		}
		test.edit(doc.Style, doc.Root)
		if got := strings.ReplaceAll(string(doc.Root.Bytes()), "\x7f", "DEL"); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestInt(t *testing.T) {
	for text, want := range map[string]int{`3`: 3, `3.0`: 3, `-1e2`: -100, `3.5`: 0, `"3"`: 0, `NaN`: 0, `Infinity`: 0, `[`: 0} {
		if got, ok := Decode([]byte(text)).Int(); got != want || ok != (want != 0) {
			t.Errorf("%s: got %d, %t", text, got, ok)
		}
	}
}
