package audit

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nbkeel/nbkeel/internal/base/secret"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// filled returns a workspace with n records, and their lines.
func filled(t testing.TB, n int) (root string, lines []string) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	root = t.TempDir()
	for i := range n {
		must(t, Add(root, Record{Who: "ann", Op: "edit", Text: fmt.Sprint("text ", i+1)}))
	}
	text, _ := os.ReadFile(Path(root))
	return root, slices.Collect(strings.Lines(string(text)))
}

func breaks(t *testing.T, root, anchor string) (found []string) {
	check, err := Verify(root, anchor)
	must(t, err)
	for _, b := range check.Breaks {
		found = append(found, fmt.Sprint(b.Kind, " ", b.Seq))
	}
	return found
}

func resealed(line string) string {
	r, _ := parse([]byte(line))
	r.Who = "bob"
	text, _ := r.seal()
	return string(text)
}

func TestVerifyNamesEachBreakAndNewRecordsHideNone(t *testing.T) {
	for name, c := range map[string]struct {
		change func(l []string) []string
		want   string
	}{
		"altered":       {func(l []string) []string { l[2] = strings.Replace(l[2], "ann", "bobby", 1); return l }, "altered 3"},
		"last altered":  {func(l []string) []string { l[4] = strings.Replace(l[4], "ann", "bobby", 1); return l }, "altered 5"},
		"renumbered":    {func(l []string) []string { l[2] = strings.Replace(l[2], `"seq":3`, `"seq":9`, 1); return l }, "altered 3"},
		"garbled":       {func(l []string) []string { l[2] = "?\n"; return l }, "altered 3"},
		"resealed":      {func(l []string) []string { l[2] = resealed(l[2]); return l }, "altered 3"},
		"last resealed": {func(l []string) []string { l[4] = resealed(l[4]); return l }, "altered 5"},
		"removed":       {func(l []string) []string { return slices.Delete(l, 1, 3) }, "removed 2"},
		"first removed": {func(l []string) []string { return l[1:] }, "removed 1"},
		"swapped":       {func(l []string) []string { l[1], l[2] = l[2], l[1]; return l }, "reordered 2"},
		"repeated":      {func(l []string) []string { return slices.Insert(l, 3, l[1]) }, "inserted 2"},
		"foreign":       {func(l []string) []string { return slices.Insert(l, 3, "{}\n") }, "inserted 3"},
		"cut":           {func(l []string) []string { return l[:3] }, "cut 4"},
		"emptied":       {func([]string) []string { return nil }, "cut 1"},
		"cut in a line": {func(l []string) []string { l[4] = l[4][:30]; return l }, "altered 5"},
	} {
		t.Run(name, func(t *testing.T) {
			root, lines := filled(t, 5)
			equal(t, breaks(t, root, ""), nil)
			must(t, os.WriteFile(Path(root), []byte(strings.Join(c.change(lines), "")), 0o600))
			equal(t, breaks(t, root, ""), []string{c.want})
			must(t, Add(root, Record{Op: "edit"}))
			equal(t, breaks(t, root, ""), []string{strings.Replace(c.want, "cut", "removed", 1)})
		})
	}
}

func TestAnAnchorShowsAWholeRewrite(t *testing.T) {
	root, _ := filled(t, 2)
	check, err := Verify(root, "")
	must(t, err)
	must(t, Add(root, Record{Op: "edit"}))
	equal(t, breaks(t, root, check.Head), nil)
	must(t, os.Remove(headPath(Path(root))))
	equal(t, breaks(t, root, ""), []string{"unanchored 3"})
	must(t, os.RemoveAll(filepath.Dir(Path(root))))
	must(t, Add(root, Record{Op: "edit"}))
	equal(t, breaks(t, root, ""), []string{"missing 0"})
	equal(t, breaks(t, root, check.Head), []string{"rewritten 0"})
}

func TestCrashAtAnyByteBreaksNothing(t *testing.T) {
	root, _ := filled(t, 2)
	path := Path(root)
	before := readHead(path)
	must(t, Add(root, Record{Op: "edit"}))
	whole, _ := os.ReadFile(path)
	for end := int(before.size); end <= len(whole); end++ {
		must(t, os.Truncate(path, before.size))
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		must(t, err)
		_, _ = f.Write(whole[before.size:end])
		must(t, f.Close())
		must(t, before.write(path))
		equal(t, breaks(t, root, ""), nil)
		must(t, Add(root, Record{Op: "next"}))
		equal(t, breaks(t, root, ""), nil)
		records, _ := Read(root)
		equal(t, records[len(records)-1].Op, "next")
	}
}

func TestManyWritersMakeOneChain(t *testing.T) {
	root, _ := filled(t, 0)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 25 {
				if err := Add(root, Record{Op: "edit"}); err != nil {
					t.Error(err)
				}
				equal(t, breaks(t, root, ""), nil)
			}
		})
	}
	writers.Wait()
	records, _ := Read(root)
	equal(t, len(records), 200)
}

func TestNoTextKeepsASecret(t *testing.T) {
	root, _ := filled(t, 0)
	const value = "hunter2-\"swordfish\""
	secret.Get("KEY", func(string) string { return value })
	cell := Cell{Code: value, Error: value}
	long := strings.Repeat("x", maxText/2-8) + value + strings.Repeat("x", maxText)
	must(t, Add(root, Record{
		Text: long, Error: value, Outside: []string{value}, Cells: []Cell{cell}, Verdicts: []Verdict{{Failed: &cell}},
		Paths: []string{filepath.Join(root, "a", value)},
	}))
	text, _ := os.ReadFile(Path(root))
	equal(t, bytes.Contains(text, []byte("hunter2")), false)
	records, _ := Read(root)
	equal(t, records[0].Paths, []string{"a/" + secret.Mark("KEY")})
	equal(t, cell.Code, value)
}

func TestTurns(t *testing.T) {
	records := []Record{
		{Op: Prompt, Who: "pat", Chat: "c"},
		{Op: "run", Who: "pat", Chat: "c", Action: "job", Result: Started},
		{Op: "edit", Who: "ann"},
		{Op: Reply, Who: "pat", Chat: "c"},
		{Op: Prompt, Who: "pat", Chat: "c"},
		{Op: "edit", Who: "me", Person: true},
		{Op: "run", Who: "pat", Chat: "c", Action: "job", Result: OK},
		{Op: "edit", Who: "ann"},
		{Op: Review, Person: true, Settles: 3, Result: Kept},
		{Op: "edit", Who: "ann"},
		{Op: Review, Person: true, Settles: 10, Result: Undone},
		{Op: "edit", Who: "ann"},
	}
	for i := range records {
		records[i].Seq = i + 1
	}
	var got []string
	for _, turn := range Turns(records) {
		text := turn.Agent + turn.Settled
		for _, r := range Fold(turn.Records) {
			text += fmt.Sprint(" ", r.Seq)
		}
		got = append(got, text)
	}
	equal(t, got, []string{"annkept 3", "pat 5", "pat 1 4 7", "annundone 8 10", "ann 12"})
}

func TestAnUnknownCostIsNeverZero(t *testing.T) {
	priced, free, unpriced := Record{Tokens: 10, Cost: new(0.25)}, Record{Tokens: 1, Cost: new(0.0)}, Record{Tokens: 5}
	for want, records := range map[string][]Record{
		"":                       {{Op: "edit"}},
		"cost unknown":           {{Op: Reply}},
		"5 tokens, cost unknown": {unpriced},
		"1 token, $0.0000":       {free},
		"20 tokens, $0.5000":     {priced, priced},
		"15 tokens, $0.2500, and an unknown cost for 1 record": {priced, unpriced},
	} {
		total := Sum(records)
		equal(t, total.String(), want)
		equal(t, total.Cost == nil, want == "" || strings.Contains(want, "unknown"))
	}
}

func BenchmarkAdd(b *testing.B) {
	root, _ := filled(b, 1)
	for b.Loop() {
		must(b, Add(root, Record{Who: "ann", Op: "edit", Text: "cell=c0 source=rate = 2", Paths: []string{filepath.Join(root, "a.ipynb")}}))
	}
}

func FuzzAnyChangeToTheTrailShows(f *testing.F) {
	f.Add(uint(300), uint(1), []byte("x"))
	f.Add(uint(0), uint(0), []byte(`{"seq":2,"torn":true,"op":"run","cells":[{}]}`+"\n"))
	root, lines := filled(f, 4)
	whole := []byte(strings.Join(lines, ""))
	f.Fuzz(func(t *testing.T, at, cut uint, put []byte) {
		from := int(at % uint(len(whole)-1)) // what follows the last record may be left by a crash
		text := slices.Concat(whole[:from], put, whole[min(from+int(cut%600), len(whole)):])
		must(t, os.WriteFile(Path(root), text, 0o600))
		if found := breaks(t, root, ""); len(found) == 0 && !bytes.HasPrefix(append(text, '\n'), whole) {
			t.Errorf("no break is found in %s", text)
		}
	})
}
