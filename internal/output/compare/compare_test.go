package compare

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

var usual = Options{RelativeTolerance: 1e-6, AbsoluteTolerance: 1e-12}

func list(outputs ...notebook.Output) []notebook.Output { return outputs }

func stdout(text string) notebook.Output {
	return notebook.Output{Type: notebook.Stream, Name: "stdout", Text: text}
}

func stderr(text string) notebook.Output {
	return notebook.Output{Type: notebook.Stream, Name: "stderr", Text: text}
}

func raised(name, value string, traceback ...string) notebook.Output {
	return notebook.Output{Type: notebook.Error, ErrorName: name, ErrorValue: value, Traceback: traceback}
}

// shown makes a display from media types, each followed by its form.
func shown(pairs ...string) notebook.Output {
	data := notebook.Bundle{}
	for i := 0; i < len(pairs); i += 2 {
		if data[pairs[i]] = []byte(pairs[i+1]); !notebook.IsJSONType(pairs[i]) {
			data[pairs[i]], _ = json.Marshal(pairs[i+1])
		}
	}
	return notebook.Output{Type: notebook.DisplayData, Data: data}
}

func plain(text string) notebook.Output { return shown(plainForm, text) }

// expect checks the differences, given as lines of "kind: message".
func expect(t *testing.T, options Options, stored, fresh []notebook.Output, want string) {
	t.Helper()
	var got []string
	for _, d := range Outputs(stored, fresh, options) {
		got = append(got, d.Kind+": "+d.Message)
	}
	if strings.Join(got, "\n") != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if back := Outputs(fresh, stored, options); len(back) != len(got) {
		t.Errorf("%d differences one way, %d the other", len(got), len(back))
	}
}

func TestOutputs(t *testing.T) {
	counted := notebook.Output{Type: notebook.ExecuteResult, Data: notebook.TextBundle("1"), ExecutionCount: 7, Metadata: []byte(`{"a":1}`)}
	bar := shown(jupyter.WidgetView, `{"model_id":"a"}`, plainForm, "  0%|          | 0/3 [00:00<?, ?it/s]")
	for name, c := range map[string]struct {
		stored, fresh []notebook.Output
		want          string
	}{
		"nothing":            {nil, list(stdout("")), ""},
		"count and metadata": {list(counted), list(plain("1")), ""},
		"interleaving":       {list(stdout("a\n"), stderr("e\n"), stdout("b\n")), list(stderr("e\n"), stdout("a\nb\n")), ""},
		"split by a warning": {list(stdout("a"), stderr("x.py:1: UserWarning: w\n  f()\n"), stdout("b\n")), list(stdout("ab\n")), ""},
		"bar as widget":      {list(bar), list(stderr("\r100%|███| 3/3 [00:00<00:00, 9.10it/s]\n")), ""},
		"other stream":       {list(stdout("a")), list(stderr("a")), "text: stdout, line 1 is missing: \"a\"\ntext: stderr, line 1 is new: \"a\""},
		"missing":            {list(plain("1"), plain("2"), plain("3")), list(plain("1"), plain("3")), "outputs: 1 missing output: 2"},
		"extra":              {nil, list(plain("1"), plain("2")), "outputs: 2 extra outputs: 1, …"},
		"order": {list(stdout("a\n"), plain("1")), list(plain("1"), stdout("a\n")),
			"outputs: printed text and other outputs come in a different order"},
		"error noise":         {list(raised("E", "<A at 0x7f0011223344>", "x")), list(raised("E", "<A at 0x7f0011220000>", "y")), ""},
		"error name":          {list(raised("E", "v")), list(raised("F", "v")), "error: E: v → F: v"},
		"error value":         {list(raised("E", "1")), list(raised("E", "2")), `error: E, line 1: "1" → "2"`},
		"error for a value":   {list(plain("1")), list(raised("E", "v")), "error: 1 → E: v"},
		"two changed outputs": {list(plain("1"), plain("2")), list(plain("3"), plain("4")), "text: line 1: \"1\" → \"3\"\ntext: line 1: \"2\" → \"4\""},
	} {
		t.Run(name, func(t *testing.T) { expect(t, usual, c.stored, c.fresh, c.want) })
	}
}

func TestOptions(t *testing.T) {
	ignore := Options{Ignore: []*regexp.Regexp{regexp.MustCompile(`run \w+`)}}
	expect(t, ignore, list(stdout("run ab\nrun cd: 1\n")), list(stdout("run ef: 1\n")), "")
	expect(t, ignore, list(stdout("run ab: 1")), list(stdout("run cd: 2")), `text: stdout, line 1: ": 1" → ": 2"`)
	expect(t, Options{RelativeTolerance: 0.1}, list(plain("1.0")), list(plain("1.05")), "")
	expect(t, Options{}, list(plain("1.0")), list(plain("1.00000001")), `text: line 1: "1.0" → "1.00000001"`)
}

func TestDiffLeavesNoiseOut(t *testing.T) {
	got := Outputs(list(stdout("a\ntook 1 s\nb\nc\nd\ne\nf\n")), list(stdout("a\ntook 2 s\n\x1b[1mB\nc\nd\ne\nf\n")), usual)
	if want := "--- stored\n+++ new\n@@ -1,5 +1,5 @@\n a\n took 1 s\n-b\n+B\n c\n d\n"; len(got) != 1 || got[0].Diff != want {
		t.Errorf("got %+v, want the diff %q", got, want)
	}
}

func TestReportsStaySmall(t *testing.T) {
	for _, unit := range []string{"row 1.5 of many\n", "1.5, ", "aB3"} {
		text := strings.Repeat(unit, 200_000)
		got := Outputs(list(stdout(text+" old")), list(stdout(text+" new")), usual)
		if len(got) != 1 || len(got[0].Diff) > 1000 || !strings.Contains(got[0].Message, "old") || strings.Contains(got[0].Diff, "aB3aB3") {
			t.Errorf("%q: got %.2000v", unit, fmt.Sprint(got))
		}
	}
}

func TestChunksNeverDifferAndIntegersAlwaysDo(t *testing.T) {
	words := rapid.SliceOf(rapid.SampledFrom([]string{"a ", "é\n", "1.5 ", "took 3 s\n", "\x1b[1m", "[", "] ", "\n", "\n5%\r6%\n"}))
	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Join(words.Draw(t, "before"), ""), strings.Join(words.Draw(t, "after"), "")
		n, end := rapid.Int64().Draw(t, "n"), rapid.SampledFrom([]string{"\n", ".\n", ", "}).Draw(t, "end")
		text := fmt.Sprint(before, n, end, after)
		var chunks []notebook.Output
		for rest := text; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			chunks, rest = append(chunks, stdout(rest[:size])), rest[size:]
		}
		if got := Outputs(list(stdout(text)), chunks, usual); got != nil {
			t.Fatalf("chunks differ: %v", got)
		}
		if Outputs(list(stdout(fmt.Sprint(before, n^1, end, after))), chunks, usual) == nil {
			t.Fatal("a changed integer is the same")
		}
	})
}

func BenchmarkLargeText(b *testing.B) {
	stored := list(stdout(strings.Repeat("step 12345 loss 0.12345678 acc 0.5 ok ...\n", 750_000)))
	fresh := list(stdout(strings.Repeat("step 12345 loss 0.12345679 acc 0.5 ok ...\n", 750_000)))
	for b.Loop() {
		Outputs(stored, fresh, usual)
	}
}
