package merge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// file writes a notebook from "id:source|source{members}|…". A member given last takes the place of the usual one.
func file(t testing.TB, minor int, metadata, cells string) *notebook.Notebook {
	t.Helper()
	var all []any
	for text := range strings.SplitSeq(cells, "|") {
		cell := map[string]any{"cell_type": "code", "metadata": map[string]any{}, "outputs": []any{}, "execution_count": nil}
		if at := strings.IndexByte(text, '{'); at >= 0 {
			must(t, json.Unmarshal([]byte(text[at:]), &cell))
			text = text[:at]
		}
		if id, source, found := strings.Cut(text, ":"); found {
			cell["id"], text = id, source
		}
		if cell["source"] = text; cell["cell_type"] != "code" {
			delete(cell, "outputs")
			delete(cell, "execution_count")
		}
		all = append(all, cell)
	}
	text, err := json.MarshalIndent(map[string]any{"cells": all, "metadata": json.RawMessage(cmp.Or(metadata, "{}")),
		"nbformat": 4, "nbformat_minor": minor}, "", " ")
	must(t, err)
	return parsed(t, text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parsed(t testing.TB, text []byte) *notebook.Notebook {
	t.Helper()
	nb, err := notebook.Parse(text)
	must(t, err)
	return nb
}

func merged(t testing.TB, base, ours, theirs *notebook.Notebook) (*notebook.Notebook, *Result) {
	t.Helper()
	result, err := Notebooks(base, ours, theirs, Options{Stamps: true})
	must(t, err)
	return parsed(t, result.Text), result
}

// sketch gives the sources between bars, with short markers and no comments.
func sketch(nb *notebook.Notebook) string {
	var cells []string
	for _, c := range nb.Cells() {
		var lines []string
		for line := range strings.SplitSeq(c.Source(), "\n") {
			if !strings.HasPrefix(line, "# ") {
				lines = append(lines, line)
			}
		}
		cells = append(cells, strings.Join(lines, " "))
	}
	return strings.NewReplacer(oursMark, "<", middleMark, "=", theirsMark, ">").Replace(strings.Join(cells, "|"))
}

func kinds(remarks []Remark) string {
	var all []string
	for _, r := range remarks {
		all = append(all, fmt.Sprintf("%s@%d", r.Kind, r.Index))
	}
	return strings.Join(all, " ")
}

func printing(text string) string {
	return fmt.Sprintf(`{"execution_count": 1, "outputs": [{"output_type": "stream", "name": "stdout", "text": %q}]}`, text)
}

func attaching(file string) string {
	return fmt.Sprintf(`{"cell_type": "markdown", "attachments": {"a.png": {"image/png": %q}}}`, file)
}

func TestCells(t *testing.T) {
	const abc, markdown = "a:A|b:B|c:C", `{"cell_type": "markdown"}`
	for name, c := range map[string]struct{ base, ours, theirs, want, conflicts, notes string }{
		"different cells":         {abc, "a:A2|b:B|c:C", "a:A|b:B|c:C2", "A2|B|C2", "", ""},
		"different lines":         {"a:1\n2\n3", "a:x\n2\n3", "a:1\n2\ny", "x 2 y", "", ""},
		"same line":               {abc, "a:A|b:x|c:C", "a:A|b:y|c:C", "A|< x = y >|C", "source@1", ""},
		"edited and deleted":      {abc, "a:A|b:x|c:C", "a:A|c:C", "A|< x = >|C", "deleted@1", ""},
		"deleted and edited":      {abc, "a:A|c:C", "a:A|b:y|c:C", "A|< = y >|C", "deleted@1", ""},
		"deleted and tagged":      {abc, "a:A|c:C", `a:A|b:B{"metadata": {"tags": ["t"]}}|c:C`, "A|< = B >|C", "deleted@1", ""},
		"deleted and run":         {abc, "a:A|c:C", "a:A|b:B" + printing("1") + "|c:C", "A|C", "", "deleted@-1"},
		"deleted and moved":       {abc, "b:B|c:C", "b:B|c:C|a:A", "B|C", "", "deleted@-1"},
		"moved and edited":        {abc, "b:B|c:C|a:A", "a:A2|b:B|c:C", "B|C|A2", "", ""},
		"moved alike":             {abc, "b:B|c:C|a:A", "b:B2|c:C|a:A", "B2|C|A", "", ""},
		"moved apart":             {abc + "|d:D", "b:B|c:C|a:A|d:D", "b:B|c:C|d:D|a:A", "B|C|< = > A|D", "moved@2", ""},
		"both append":             {"a:A", "a:A|x:X|w:W", "a:A|y:Y", "A|X|W|Y", "", "inserted@3"},
		"both insert the same":    {"a:A", "a:A|x:X|s:S", "a:A|t:S|y:Y", "A|X|S|Y", "", ""},
		"both insert one id":      {"a:A", "a:A|n:X", "a:A|n:Y", "A|< X = Y >", "inserted@1", ""},
		"one id in two places":    {"a:A", "n:X|a:A", "a:A|n:Y", "X|A|Y", "", ""},
		"one text in two places":  {"a:A", "x:X|a:A", "a:A|y:X", "X|A|X", "", ""},
		"below what was replaced": {abc, "a:A|b:B|x:X|c:C", "a:A|y:Y|c:C", "A|Y|X|C", "", ""},
		"ids made anew":           {"a:f(x)|b:g(y)", "p:f(z)|q:g(y)", "a:f(x)|b:g(w)", "f(z)|g(w)", "", ""},
		"ids that count":          {"0:A|1:B|2:C", "0:N|1:A|2:B|3:C", "0:A|1:B2|2:C", "N|A|B2|C", "", ""},
		"no ids":                  {"A|B|C", "N|A|B|C", "A|B2|C", "N|A|B2|C", "", ""},
		"converted and edited":    {"a:A", "a:A" + markdown, "a:A2", "A2", "", ""},
		"converted and run":       {"a:A", "a:A" + printing("1"), "a:A" + markdown, "A", "", "outputs@0"},
		"converted apart":         {"a:A", "a:A" + markdown, `a:A{"cell_type": "raw"}`, "< = > A", "type@0", ""},
		"converted and attached":  {"a:A" + markdown, "a:A", "a:A" + attaching("AA=="), "< = > A", "type@0", ""},
		"attached apart":          {"a:A" + markdown, "a:A" + attaching("AA=="), "a:A" + attaching("BB=="), "< = > A", "attachment@0", ""},
		"metadata apart":          {"a:A", `a:A{"metadata": {"k": 1}}`, `a:A{"metadata": {"k": 2}}`, "< = > A", "metadata@0", ""},
		"folded apart":            {"a:A", `a:A{"metadata": {"scrolled": true}}`, `a:A{"metadata": {"scrolled": false}}`, "A", "", "metadata@0"},
		"outputs apart":           {"a:A", "a:A" + printing("1"), "a:A" + printing("2"), "A", "outputs@0", ""},
		"outputs apart in noise":  {"a:A", "a:A" + printing("took 1.2 s"), "a:A" + printing("took 1.4 s"), "A", "", ""},
		"outputs of an old text":  {"a:A", "a:A" + printing("1"), "a:A2" + printing("2"), "A2", "", "outputs@0"},
	} {
		t.Run(name, func(t *testing.T) {
			nb, result := merged(t, file(t, 5, "", c.base), file(t, 5, "", c.ours), file(t, 5, "", c.theirs))
			if got := [3]string{sketch(nb), kinds(result.Conflicts), kinds(result.Notes)}; got != [3]string{c.want, c.conflicts, c.notes} {
				t.Errorf("got %q", got)
			}
			checkShape(t, nb, result)
		})
	}
}

// checkShape checks the ids, the members that go with each type, and that just the conflicts are marked.
func checkShape(t testing.TB, nb *notebook.Notebook, result *Result) {
	t.Helper()
	_, minor := nb.Version()
	inConflict := map[int]bool{}
	for _, r := range result.Conflicts {
		inConflict[r.Index] = true
	}
	for i, c := range nb.Cells() {
		code := c.Type() == notebook.Code
		switch {
		case minor >= 5 && (c.StoredID() != c.ID() || !notebook.ValidID(c.ID())), minor < 5 && c.Field("id") != nil:
			t.Errorf("cell %d has the id %s in format 4.%d", i, c.Field("id"), minor)
		case code != (c.Field("outputs") != nil), code != (c.Field("execution_count") != nil), code && c.Field("attachments") != nil:
			t.Errorf("cell %d has the wrong members: %s", i, c.JSON())
		case inConflict[i] != (Marker(c.Source()) > 0 || ShowsBothRuns(c)):
			t.Errorf("cell %d is in conflict: %v, and is %s", i, inConflict[i], c.JSON())
		}
	}
}

func holds(t *testing.T, text []byte, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(string(text)), ""), part) {
			t.Errorf("%s is not in\n%s", part, text)
		}
	}
}

func TestMetadata(t *testing.T) {
	nb, result := merged(t,
		file(t, 5, `{"a": {"x": 1}, "gone": 1, "title": "T"}`, `a:A{"metadata": {"tags": ["old", "kept"]}}`),
		file(t, 5, `{"a": {"x": 2}, "gone": 1, "title": "O", "language_info": {"name": "o"}}`, `a:A{"metadata": {"tags": ["old", "kept", "o"]}}`),
		file(t, 5, `{"a": {"x": 1, "y": 3}, "title": "H", "language_info": {"name": "h"}}`, `a:A{"metadata": {"tags": ["kept", "h"]}}`))
	holds(t, nb.AllMetadata(), `{"a":{"x":2,"y":3},"title":"O","language_info":{"name":"o"}}`)
	holds(t, nb.Cells()[1].JSON(), `["kept","o","h"]`)
	holds(t, []byte(nb.Cells()[0].Source()), `title:"O"`, `title:"H"`)
	if got := kinds(result.Conflicts) + ", " + kinds(result.Notes); got != "metadata@0, metadata@-1" {
		t.Errorf("got %s", got)
	}
	checkShape(t, nb, result)
}

func TestBothSidesOfAConflictAreKept(t *testing.T) {
	_, result := merged(t, file(t, 5, "", `a:A|b:B{"cell_type": "markdown"}`),
		file(t, 5, "", "a:A"+printing("one")+"|b:B"+attaching("AA==")), file(t, 5, "", "a:A"+printing("two")+"|b:B"+attaching("BB==")))
	holds(t, result.Text, `"one"`, `"two"`, `"a.png":{"image/png":"AA=="}`, `"theirs-a.png":{"image/png":"BB=="}`)
}

func TestFormatVersions(t *testing.T) {
	old := func(cells string) *notebook.Notebook {
		return parsed(t, []byte(`{"nbformat": 3, "worksheets": [{"cells": [{"cell_type": "code", "input": "A"}`+cells+`]}]}`))
	}
	for name, c := range map[string]struct {
		base, ours, theirs *notebook.Notebook
		minor              int
	}{
		"upgraded":   {file(t, 4, "", "A"), file(t, 4, "", "A|X"), file(t, 5, "", "y:Y|a:A"), 5},
		"downgraded": {file(t, 5, "", "a:A"), file(t, 5, "", "a:A|x:X"), file(t, 2, "", "Y|A"), 2},
		"version 3":  {old(""), old(`, {"cell_type": "markdown", "source": "X"}`), file(t, 4, "", "Y|A"), 4},
		"no base":    {nil, file(t, 4, "", "A|X"), file(t, 4, "", "Y|A"), 4},
		"faulty ids": {file(t, 5, "", "a:A"), file(t, 5, "", "a:A|a:X"), file(t, 5, "", "no good:Y|A"), 5},
	} {
		nb, result := merged(t, c.base, c.ours, c.theirs)
		if major, minor := nb.Version(); sketch(nb) != "Y|A|X" || major != 4 || minor != c.minor {
			t.Errorf("%s: got %s in format %d.%d", name, sketch(nb), major, minor)
		}
		checkShape(t, nb, result)
	}
}

func TestOutputsStayTiedToTheirSource(t *testing.T) {
	base, ours, theirs := file(t, 5, "", "a:A"), file(t, 5, "", "a:A2"), file(t, 5, "", "a:A"+printing("1"))
	nb, _ := merged(t, base, ours, theirs)
	if stamp := freshness.StampsInCells().Of(nb.Cells()[0]); stamp.Seen || stamp.Source != freshness.HashSource("A") {
		t.Errorf("the stamp is %+v", stamp)
	}
	result, err := Notebooks(base, ours, theirs, Options{})
	if must(t, err); strings.Contains(string(result.Text), notebook.StampKey) {
		t.Errorf("a stamp was written unasked:\n%s", result.Text)
	}
}

func TestStampsFollowACellToItsNewID(t *testing.T) {
	const reader = `r:R{"metadata": {"nbkeel": {"v": 1, "source": "s", "reads": {"y": "token n"}}}}`
	nb, _ := merged(t, file(t, 5, "", "a:A"), file(t, 5, "", "n:X|a:A"), file(t, 5, "", "a:A|n:Y|"+reader))
	if got, maker := freshness.StampsInCells().Of(nb.Cell("r")).Reads["y"], nb.Cells()[2]; got.Cell != maker.ID() || maker.ID() == "n" || got.Token != "token" {
		t.Errorf("it read %v, and the maker is %s", got, maker.ID())
	}
}
