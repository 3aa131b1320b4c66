package freshness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

func oneCell(t *testing.T, source, outputs, stamp string) *responder {
	nb, err := notebook.Parse(fmt.Appendf(nil, `{"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [{"id": "a",
		"cell_type": "code", "execution_count": 1, "source": %s, "outputs": %s, "metadata": {"nbkeel": %s}}]}`, source, outputs, stamp))
	if err != nil {
		t.Fatal(err)
	}
	return &responder{T: t, Subject: subjectOf(nb)}
}

func TestAStampSurvivesSavingAgain(t *testing.T) {
	const source, stamp = `"a = 1\nshow(a)"`, `{"v": 1, "source": %q, "outputs": %q}`
	shown := func(data string) string {
		return `[{"output_type": "stream", "name": "stdout", "text": "a\nb\n"}, {"output_type": "display_data", "metadata": {}, "data": ` + data + `}]`
	}
	outputs := shown(`{"text/plain": "1\n2", "application/json": {"x": 2.0, "y": [1e3, -0.0]}}`)
	first := oneCell(t, source, outputs, "{}").cell(0)
	stamped := func(format string) string {
		return fmt.Sprintf(format, HashSource(first.Source()), HashOutputs(first.Outputs()))
	}
	for name, c := range map[string]struct{ source, outputs, stamp, want string }{
		"as it was":       {source, outputs, stamp, "fresh"},
		"source as lines": {`["a = 1\r\n", "show(a)\n"]`, outputs, stamp, "fresh"},
		"other line ends": {source, strings.Replace(outputs, `a\n`, `a\r\n`, 1), stamp, "fresh"},
		"keys and numbers": {
			source, shown(`{"application/json": {"y": [1000, 0], "x": 2}, "text/plain": ["1\n", "2"]}`),
			`{"outputs": %[2]q, "source": %[1]q, "v": 1.0}`, "fresh",
		},
		"other source":    {`"a = 2\nshow(a)"`, outputs, stamp, "stale (edited)"},
		"other outputs":   {source, shown(`{"text/plain": "1\n2", "application/json": {"x": 3, "y": [1000, 0]}}`), stamp, "unknown"},
		"a later version": {source, outputs, `"v3; source %s; outputs %s"`, "unknown"},
		"version 2":       {source, outputs, `"v2; source %s; outputs %s"`, "fresh"},
		"no object":       {source, outputs, `[%q, %q]`, "unknown"},
	} {
		t.Run(name, func(t *testing.T) { oneCell(t, c.source, c.outputs, stamped(c.stamp)).is(c.want) })
	}
}

// Anyone can write anything under metadata.nbkeel.
func FuzzStamp(f *testing.F) {
	known := fmt.Sprintf(`{"v": 1, "source": %q, "outputs": %q, `, HashSource("x"), HashOutputs(nil))
	for _, seed := range []string{
		`"v2; id a%20b; source 1; unseen; reads x=t,a file:%ff=% =; free %; writes x=-; shares x=x,y"`, `"v2"`, `"; id "`,
		`null`, `{"v": "1"}`, `{"v": 1, "id": 3, "reads": [1], "writes": "x", "free": {}}`,
		known + `"reads": {"x": "t a", "file:f": "", "*": "? b"}, "writes": {"x": "-"}, "shares": {"x": "x y"}, "free": "@variables"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		once := decodeStamp(decodeStamp([]byte(text)).encode()).encode()
		if twice := decodeStamp(once).encode(); !bytes.Equal(once, twice) || once != nil && !json.Valid(once) {
			t.Errorf("%s became %s", once, twice)
		}
		d := oneCell(t, `"x"`, "[]", "{}")
		d.Stamps = NewStamps(func(*notebook.Cell) []byte { return []byte(text) })
		g := d.Graph()
		if plan := g.PlanUpdate(&d.ledger, d.Notebook.Cells(), nil, ""); len(plan.Steps) != 1 || g.Verdicts[0].State == "" {
			t.Errorf("the verdict is %v, and the plan %v", g.Verdicts[0], plan)
		}
	})
}

func TestStoredOutputsHashAsDecodedOnesDo(t *testing.T) {
	seen := map[string]string{}
	for _, outputs := range []string{
		`[]`,
		`[{"output_type": "stream", "name": "stdout", "text": ["a\r\n", "\u00e9\ud83d\ude00"]}, {"output_type": "stream", "name": "stdout", "text": "b"}]`,
		`[{"output_type": "display_data", "data": {"image/png": "AAAA\nBBBB\n", "text/plain": ["a", "b"]}}]`,
		`[{"output_type": "display_data", "data": {"image/png": "AAAABBBBa", "text/plain": "b"}}]`,
		`[{"output_type": "execute_result", "data": {"application/json": {"a": 2.0}, "text/html": {"odd": true}}}]`,
		`[{"output_type": "error", "ename": "E", "evalue": "v", "traceback": []}, 7]`,
	} {
		nb, err := notebook.Parse([]byte(`{"nbformat": 4, "cells": [{"cell_type": "code", "outputs": ` + outputs + `}]}`))
		if err != nil {
			t.Fatal(err)
		}
		cell := nb.Cells()[0]
		hash := NewStamps(nil).OutputsHash(cell)
		if hash != HashOutputs(cell.Outputs()) || seen[hash] != "" {
			t.Errorf("%s: the two hashes differ, or it hashes as %q does", outputs, seen[hash])
		}
		seen[hash] = outputs
	}
}
