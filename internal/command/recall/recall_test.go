package recall

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

func TestRank(t *testing.T) {
	texts := []string{"df = read_csv(path)", "df.plot()", "df = df.dropna()\ndf", "drop the outlier rows", "按地区汇总", "path to csv, then read"}
	for query, want := range map[string][]string{
		"df dropna": {texts[2], texts[1], texts[0]},
		"read_csv":  {texts[0], texts[5]},
		"Outliers":  {texts[3]},
		"row":       {texts[3]},
		"地区":        {texts[4]},
		"absent":    nil,
	} {
		var memories []*Hit
		for _, text := range texts {
			memories = append(memories, &Hit{Text: text})
		}
		var got []string
		for _, m := range rank(memories, words(query), query) {
			got = append(got, m.Text)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got)\n%s", query, diff)
		}
	}
}

func TestFailuresFindTheirFixes(t *testing.T) {
	run := func(path string, cells ...audit.Cell) audit.Record {
		return audit.Record{Op: "run", Who: "ann", Paths: []string{path}, Cells: cells}
	}
	failed := audit.Cell{ID: "c1", Code: "print(x)", Error: "NameError"}
	var got []string
	for _, m := range failures([]audit.Record{
		run("a", failed), run("a", failed), run("b", failed), run("c", failed),
		{Op: "edit", Who: "bob", Paths: []string{"a"}, Text: "cell=c0 source=x = 1", Result: audit.OK},
		{Op: "edit", Who: "eve", Paths: []string{"a"}, Text: "cell=nope", Result: audit.Failed},
		run("a", audit.Cell{ID: "c0"}, audit.Cell{ID: "c1", Code: "print(x)"}),
		run("b", audit.Cell{ID: "c1", Code: "print(1)"}),
		run("c", audit.Cell{ID: "c0"}),
	}) {
		got = append(got, fmt.Sprint(m.Path, " ", m.Fix))
	}
	want := []string{"a &{bob edit cell=c0 source=x = 1}", "b &{ann -print(x)\n+print(1)}", "c <nil>"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestExcerptHasTheMatch(t *testing.T) {
	got := excerpt(strings.Repeat("hay\n", 50)+"needle\n"+strings.Repeat("hay\n", 50), []string{"needle"})
	if !strings.Contains(got, "needle") || !strings.HasSuffix(got, "[lines 47 to 54 of 101]") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAnAgentRecallsNoChatThatSawADeniedFile(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "nbkeel.toml"), []byte("[[rules]]\nagent = 'ann'\npath = 'pay.ipynb'\ndecision = 'deny'"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, r := range []audit.Record{
		{Chat: "saw", Op: audit.Prompt, Text: "look"},
		{Chat: "saw", Op: "read", Paths: []string{"pay.ipynb"}},
		{Chat: "saw", Op: audit.Prompt, Text: "and the budget?"},
		{Chat: "tried", Op: audit.Prompt, Text: "look"},
		{Chat: "tried", Op: "edit", Paths: []string{"pay.ipynb"}, Decision: audit.Denied, By: "me", Error: "not the budget"},
		{Chat: "tried", Op: audit.Reply, Text: "the budget is closed to me"},
		{Chat: "own", Op: audit.Prompt, Text: "what was said of the budget?"},
	} {
		if err := audit.Add(root, r); err != nil {
			t.Fatal(err)
		}
	}
	for agent, want := range map[string][]string{"ann": {"chat tried"}, "bob": {"chat saw", "chat tried", "denial "}} {
		call := &op.Call{Caller: op.Caller{Dir: root, Root: root, Agent: agent, Chat: "own"}}
		found, err := recall(t.Context(), call, &Input{Query: "budget"})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, m := range found.Hits {
			got = append(got, m.Kind+" "+m.Chat)
		}
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%s (-want +got)\n%s", agent, diff)
		}
	}
}
