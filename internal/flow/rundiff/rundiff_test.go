package rundiff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

func TestOutputs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ a, b, want string }{
		{`2`, `2.0`, ""},
		{`{"a":[100,0.1,-0]}`, `{"a":[1e2,0.10,0]}`, ""},
		{`9007199254740992`, `9007199254740993`, "-9007199254740992|+9007199254740993"},
		{`1e999999999999`, `2e999999999999`, "-1e999999999999|+2e999999999999"},
		{`2`, `"2"`, `-2|+"2"`},
		{``, `null`, "+null"},
		{``, `""`, `+""`},
		{`"a\nb"`, `"a\nc"`, " a|-b|+c"},
		{`"a"`, `"a\n"`, " a|+"},
		{`[1,2]`, `[1.0,3]`, " [|   1,|-  2|+  3| ]"},
	} {
		value := func(text string) []byte {
			if text == "" {
				return nil
			}
			return []byte(text)
		}
		var got []string
		for _, h := range lines(value(c.a), value(c.b)) {
			got = append(got, h.Lines...)
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s to %s gave %q, want %q", c.a, c.b, got, c.want)
		}
	}
}

// run reads cells written as PARENT>PATH=OUTPUT. One with no output has failed.
func run(text string) (traces []scheduler.Trace) {
	for word := range strings.FieldsSeq(text) {
		place, output, _ := strings.Cut(word, "=")
		t := scheduler.Trace{Status: scheduler.RunFailed}
		t.Parent, t.ID, _ = strings.Cut(place, ">")
		if t.Cell, _, _ = strings.Cut(t.ID, "."); output != "" {
			t.Status, t.Output = scheduler.Completed, []byte(output)
		}
		traces = append(traces, t)
	}
	return traces
}

func TestCells(t *testing.T) {
	t.Parallel()
	const loop = ">l=[1,2] l>x.0=1 l>x.1=2 >z=0"
	for _, c := range []struct{ name, a, b, ignore, want string }{
		{"moved", ">a=1 >b=2", ">b=2 >a=1", "", ""},
		{"replaced", ">a=1 >b=2 >c=3", ">a=1 >n=2 >c=3", "", "added n;removed b;"},
		{"failed", ">a=1", ">a", "", "changed a;"},
		{"a turn", loop, ">l=[1,3] l>x.0=1 l>x.1=3 >z=0", "", "changed l;changed x.1;"},
		{"fewer turns", loop, ">l=[1] l>x.0=1 >z=0", "", "changed l;removed x.1;"},
		{"inner cell ignored", loop, ">l=[4,3] l>x.0=4 l>x.1=3 >z=0", "x", ""},
		{"one turn ignored", loop, ">l=[4,3] l>x.0=4 l>x.1=3 >z=0", "x.0", "changed l;changed x.1;"},
		{"loop ignored", loop, ">l=[4] l>x.0=4 >z=1", "l", "changed z;"},
	} {
		got := ""
		for _, cell := range Cells(run(c.a), run(c.b), strings.Fields(c.ignore)) {
			if cell.Differs() {
				got += fmt.Sprintf("%s %s;", cell.Verdict, cell.ID)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
