package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

func file(t *testing.T, metadata string, cells ...string) *notebook.Notebook {
	nb, err := notebook.Parse(fmt.Appendf(nil, `{"nbformat": 4, "nbformat_minor": 5, "metadata": {%s}, "cells": [%s]}`, metadata, strings.Join(cells, ",")))
	if err != nil {
		t.Fatal(err)
	}
	return nb
}

func code(id, source, more string) string {
	return fmt.Sprintf(`{"id": %q, "cell_type": "code", "source": "%s"%s}`, id, source, more)
}

func prints(text string) string {
	return fmt.Sprintf(`, "outputs": [{"output_type": "stream", "name": "stdout", "text": %q}]`, text)
}

func TestText(t *testing.T) {
	before := file(t, `"kernelspec": {"name": "a"}`,
		code("m", "moves", ""), code("e", `x = 1\ny = 2`, prints("same")), code("d", "gone", prints("x")), code("k", "kept", ""),
		code("o", "print(x)", prints("total 1.0000001")), code("t", "text", ""))
	after := file(t, `"kernelspec": {"name": "b"}`,
		code("e", `x = 1\ny = \u001b3`, prints("same")), code("k", "kept", ""), code("o", "print(x)", prints("total 1.0000002")),
		code("t", "text", `, "cell_type": "raw", "metadata": {"tags": ["a"]}`), code("m", "moves", ""), code("n", "new", prints("a\nb")))
	fresh, stale := freshness.Verdict{State: freshness.Fresh}, freshness.Verdict{State: freshness.Stale, Reasons: []freshness.Reason{{Kind: freshness.Edited}}}
	r, p := Notebooks(before, after), &textview.Page{}
	r.Label([]freshness.Verdict{fresh, fresh, fresh, fresh, fresh, fresh}, []freshness.Verdict{stale, stale, stale, {}, fresh, fresh})
	r.Render(p)
	want := `@@ the notebook
@ kernelspec.name: "a" → "b"
@@ cell 0 (e) code: source changed
 x = 1
-y = 2
+y = ␛3
@ outputs unchanged, stale (edited)
@@ cell 2 (d) code: deleted
-gone
@ and 1 output
@@ cell 2 (o) code: outputs changed
 print(x)
@ outputs, fresh → stale (edited)
  stdout, line 1: "total 1.0000001" → "total 1.0000002"
@@ cell 3 (t) raw: converted from code, metadata changed
 text
@ metadata.tags: (none) → ["a"]
@@ cell 4 (m) code: moved from 0
 moves
@@ cell 5 (n) code: added
+new
@ outputs, fresh
  new: stdout
  +a
  +b
unchanged, and now stale: k
3 cells changed, 1 added, 1 deleted, 1 moved, 1 unchanged`
	if d := cmp.Diff(want, p.String()+r.Summary()); d != "" {
		t.Error(d)
	}
}

func TestBookkeepingIsNoDifference(t *testing.T) {
	r := Notebooks(
		file(t, "", code("a", "f()", `, "execution_count": 1, "metadata": {}`+prints("<A at 0x7f3a2c1d9e50>"))),
		file(t, `"widgets": {"a": 1}`,
			code("b", "f()", `, "execution_count": 9, "metadata": {"nbkeel": {"v": 1}, "tags": []}`+prints("<A at 0x7f3a2c1d0000>"))))
	if r.Differs() || r.Unchanged != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestLinesKeepThreeRoundAChange(t *testing.T) {
	lines := func(letters string) string { return strings.Join(strings.Split(letters, ""), "\n") }
	got := fmt.Sprint(Lines(lines("abcdefghijklmnopqrs"), lines("XYbcdZfghijklmnopqr")))
	if want := "[{1 1 [-a +X +Y  b  c  d -e +Z  f  g  h]} {16 17 [ p  q  r -s]}]"; got != want {
		t.Errorf("got %s", got)
	}
}
