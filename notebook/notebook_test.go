package notebook

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func parse[T string | []byte](t interface{ Fatalf(string, ...any) }, text T) *Notebook {
	nb, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in %.500q", err, text)
	}
	return nb
}

func ids(nb *Notebook) (list []string) {
	for _, c := range nb.Cells() {
		list = append(list, c.ID())
	}
	return list
}

// In each quirk, setting cell 0's source to "é\nb" must turn old into new and change nothing else.
var quirks = []struct{ name, text, old, new string }{
	{
		"Colab", "{\n  \"nbformat\": 4,\n  \"cells\": [\n    {\n      \"source\": [\n        \"a\"\n      ],\n      \"cell_type\": \"code\"\n    }\n  ]\n}",
		`"a"`, "\"é\\n\",\n        \"b\"",
	},
	{"one line", `{"cells":[{"source":["a"]}],"nbformat":4}`, `"a"`, `"é\n","b"`},
	{"BOM", "\xef\xbb\xbf" + `{"cells":[{"source":["a"]}]}`, `"a"`, `"é\n","b"`},
	{"CRLF", "{\r\n \"cells\": [\r\n  {\r\n   \"source\": [\r\n    \"a\"\r\n   ]\r\n  }\r\n ]\r\n}\r\n", `"a"`, "\"é\\n\",\r\n    \"b\""},
	{"NaN", `{"cells":[{"source":["a"],"metadata":{"x":[NaN,-Infinity,2.0]}}]}`, `"a"`, `"é\n","b"`},
	{"escaped ASCII", `{"cells":[{"source":["a"]},{"source":["\u00e8"]}]}`, `"a"`, `"\u00e9\n","b"`},
	{"a line that stays", `{"cells":[{"source":["a","\u0062"]}]}`, `"a"`, `"é\n"`},
	{"source as string", `{"cells":[{"source":"a"}]}`, `"a"`, `"é\nb"`},
	{"missing and doubled ids", `{"cells":[{"id":"x","source":"a"},{"id":"x"},{},{}]}`, `"a"`, `"é\nb"`},
	{"missing fields", `{"cells":[{}]}`, `{}`, `{"source":["é\n","b"]}`},
	{"unknown fields", `{"z":1,"cells":[{"cell_type":"sql","y":[ ],"source":"a"}],"z":2}`, `"a"`, `"é\nb"`},
	{"non-object cell", `{"cells":[{"source":"a"},null,7,[]]}`, `"a"`, `"é\nb"`},
}

func TestQuirks(t *testing.T) {
	for _, q := range quirks {
		t.Run(q.name, func(t *testing.T) {
			survivesEdits(t, []byte(q.text))
			nb := parse(t, q.text)
			if err := nb.Cells()[0].SetSource("é\nb"); err != nil || !nb.Changed() {
				t.Fatalf("err = %v, changed = %t", err, nb.Changed())
			}
			var got bytes.Buffer
			n, err := nb.WriteTo(&got)
			if want := strings.Replace(q.text, q.old, q.new, 1); got.String() != want || err != nil || int(n) != len(want) {
				t.Errorf("wrote %d bytes, %v:\n got %q\nwant %q", n, err, &got, want)
			}
		})
	}
}

func TestInsertFollowsTheFile(t *testing.T) {
	const cell = `{"source": "a", "cell_type": "raw", "metadata": {}}`
	nb := parse(t, `{"cells": [`+cell+`], "nbformat": 4, "nbformat_minor": 4}`)
	if _, err := nb.Insert(1, Raw, "a"); err != nil || !bytes.Contains(nb.Bytes(), []byte("["+cell+", "+cell+"]")) {
		t.Errorf("got %s, %v", nb.Bytes(), err)
	}
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	const text = `{"cells":[{"cell_type":"markdown"},7]}`
	for name, edit := range map[string]func(*Notebook, *Cell) error{
		"bad UTF-8":    func(_ *Notebook, c *Cell) error { return c.SetSource("\xff") },
		"bad type":     func(_ *Notebook, c *Cell) error { return c.SetType("sql") },
		"bad metadata": func(_ *Notebook, c *Cell) error { return c.SetMetadata("k", []byte("{")) },
		"outputs":      func(_ *Notebook, c *Cell) error { return c.SetOutputs(nil, 1) },
		"move":         func(_ *Notebook, c *Cell) error { return c.MoveTo(2) },
		"non-object":   func(nb *Notebook, _ *Cell) error { return nb.Cells()[1].SetSource("a") },
		"insert":       func(nb *Notebook, _ *Cell) error { _, err := nb.Insert(3, Code, ""); return err },
	} {
		nb := parse(t, text)
		err := edit(nb, nb.Cells()[0])
		if _, ok := errors.AsType[*EditError](err); !ok || nb.Changed() || string(nb.Bytes()) != text {
			t.Errorf("%s: got %v and %s", name, err, nb.Bytes())
		}
	}
}

const (
	version2 = `{"nbformat":2,"worksheets":[{"cells":[{"cell_type":"markdown","source":["## T"]},
		{"cell_type":"code","input":["a","b"],"prompt_number":3,"outputs":[{"output_type":"stream","text":["1","2"]},
		{"output_type":"pyout","prompt_number":3,"text":["4"],"png":"AA=="},{"output_type":"pyerr","etype":"E"}]}]}]}`
	version3 = `{"nbformat":3,"worksheets":[{"cells":[{"cell_type":"heading","level":2,"source":["T"]}]},{"cells":[
		{"cell_type":"code","input":["a\n","b"],"prompt_number":3,"outputs":[{"output_type":"stream","stream":"stdout","text":["1\n","2"]},
		{"output_type":"pyout","prompt_number":3,"text":["4"],"png":"AA=="},{"output_type":"pyerr","ename":"E"}]}]}]}`
)

func TestOldVersions(t *testing.T) {
	for major, text := range map[int]string{2: version2, 3: version3} {
		nb := parse(t, text)
		err := nb.Cells()[0].Delete()
		if got, _ := nb.Version(); got != major || !errors.Is(err, ErrOldVersion) || string(nb.Bytes()) != text {
			t.Errorf("version %d: read as %d, and an edit gave %v", major, got, err)
		}
		before := ids(nb)
		nb.Upgrade()
		nb = parse(t, nb.Bytes())
		gotMajor, gotMinor := nb.Version()
		title, code := nb.Cells()[0], nb.Cells()[1]
		outputs, _ := json.Marshal(code.Outputs())
		want := []any{4, 5, before, Markdown, "## T", "a\nb", 3, `[{"name":"stdout","output_type":"stream","text":"1\n2"},` +
			`{"data":{"image/png":"AA==","text/plain":"4"},"execution_count":3,"metadata":{},"output_type":"execute_result"},` +
			`{"ename":"E","evalue":"","output_type":"error","traceback":[]}]`}
		got := []any{
			gotMajor, gotMinor, []string{title.StoredID(),
				code.StoredID()}, title.Type(), title.Source(), code.Source(), code.ExecutionCount(), string(outputs),
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("version %d:\n%s", major, diff)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for _, test := range []struct {
		text  string
		cause Cause
		line  int
	}{
		{" \n", Empty, 0},
		{"{\n\"cells\": [{\"sou", Truncated, 2},
		{"{\n\"cells\": [\x00\x00\x00", Truncated, 2},
		{"{\r\n\"cells\": [\r\n<<<<<<< HEAD\r\n", ConflictMarkers, 3},
		{"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", LFSPointer, 1},
		{"\xff\xfe{\x00}\x00", WrongEncoding, 0},
		{"{\n\"cells\": [],\n}", BadJSON, 3},
		{`[]`, NotANotebook, 0},
		{`{"cells": {}, "nbformat": 4}`, NotANotebook, 0},
		{`{"cells": [], "nbformat": 5}`, UnknownVersion, 0},
		{`{"cells": [{}, {}, {}]}`, TooManyCells, 0},
		{"{\"cells\":\n[[[[[]]]]]}", TooDeep, 2},
	} {
		_, err := Limits{Cells: 2, Depth: 5}.Parse([]byte(test.text))
		if e, ok := errors.AsType[*ParseError](err); !ok || e.Cause != test.cause || e.Line != test.line {
			t.Errorf("%q: got %#v, want %s on line %d", test.text, err, test.cause, test.line)
		}
	}
}

func TestFind(t *testing.T) {
	nb := parse(t, `{"cells":[{"id":"1"},{"id":"b"},{"id":"2"},{"id":"3"},{"id":"3"}]}`)
	for ref, want := range map[string]int{"0": 0, "b": 1, "id:1": 0, "index:1": 1, "2": 2, "index:3": 3, nb.Cells()[4].ID(): 4} {
		if c, err := nb.Find(ref); err != nil || c.Index() != want {
			t.Errorf("%q: got %v, %v, want cell %d", ref, c, err, want)
		}
	}
	for ref, choices := range map[string]int{"1": 2, "3": 2, "id:3": 2, "": 0, "5": 0, "-1": 0, "00": 0, "id:0": 0, "index:b": 0} {
		_, err := nb.Find(ref)
		if e, ok := errors.AsType[*RefError](err); !ok || len(e.Choices) != choices {
			t.Errorf("%q: got %#v, want %d choices", ref, err, choices)
		}
	}
}

func TestHandlesOutliveOtherCellsEdits(t *testing.T) {
	nb := parse(t, `{"cells":[{"source":"a"},{"source":"b"},{"source":"c"},{"source":"c"},{"metadata":{"nbkeel":{"id":"kept"}}}]}`)
	want := []string{ids(nb)[2], ids(nb)[3], "kept"}
	_, err := nb.Insert(0, Code, "new")
	if err := errors.Join(err, nb.Cells()[1].SetSource("z"), nb.Cells()[5].SetSource("y"), nb.Cells()[2].Delete(), nb.Cells()[0].MoveTo(1)); err != nil {
		t.Fatal(err)
	}
	if got := ids(parse(t, nb.Bytes()))[2:]; !cmp.Equal(got, want) || got[0] == got[1] {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, q := range quirks {
		f.Add([]byte(q.text))
	}
	f.Add([]byte(version2))
	f.Add([]byte(version3))
	f.Add([]byte(`{"nbformat":4}`))
	f.Add([]byte(`{"metadata":{"kernelspec":{"name":1,"a":2}},"cells":[{"cell_type":"code","metadata":[1],"outputs":[{"output_type":"stream","a":1}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		nb, err := Limits{Cells: 20, Depth: 50}.Parse(data)
		if err != nil {
			if _, ok := errors.AsType[*ParseError](err); !ok {
				t.Fatalf("got a %T", err)
			}
			return
		}
		if major, _ := nb.Version(); major == 4 {
			survivesEdits(t, data)
		}
		nb.Upgrade()
		nb.Repair()
		for _, fault := range parse(t, nb.Bytes()).Faults() {
			if fault.Fixable {
				t.Fatalf("after a repair, %s: %s", fault.Message, nb.Bytes())
			}
		}
		c, err := nb.Insert(0, Code, "x")
		if again := parse(t, nb.Bytes()); err != nil || again.Cell(c.ID()).Source() != "x" || len(again.Cells()) != len(nb.Cells()) {
			t.Fatalf("after an upgrade: %v, %s", err, nb.Bytes())
		}
	})
}
