package lint

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/op"
)

// findingsIn checks a notebook's text, and returns the findings with their lines in the file.
func findingsIn(t *testing.T, text string) []Finding {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.ipynb")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	findings, err := file(&op.Call{Caller: op.Caller{Dir: filepath.Dir(path)}}, path, true)
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func wrap(metadata string, minor int, cells ...string) string {
	return fmt.Sprintf(`{"nbformat": 4, "nbformat_minor": %d, "metadata": {%s}, "cells": [%s]}`, minor, metadata, strings.Join(cells, ","))
}

// code makes a cell. A field in more takes the place of the usual one, as the last of two counts.
func code(id, source, more string) string {
	quoted, _ := json.Marshal(source)
	return fmt.Sprintf(`{"id": %q, "cell_type": "code", "metadata": {}, "outputs": [], "execution_count": null, "source": %s%s}`, id, quoted, more)
}

// cellsOf parts sources at |.
func cellsOf(sources string) (cells []string) {
	for i, source := range strings.Split(sources, "|") {
		cells = append(cells, code(fmt.Sprint("c", i), source, ""))
	}
	return cells
}

func places(findings []Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, fmt.Sprintf("%s@%d:%d", f.Rule, f.Index, f.Line))
	}
	return strings.Join(all, " ")
}

func table(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		if got := places(findingsIn(t, wrap("", 5, cellsOf(c[0])...))); got != c[1] {
			t.Errorf("%q: got %q, want %q", c[0], got, c[1])
		}
	}
}

func TestNames(t *testing.T) {
	table(t, [][2]string{
		{"x = 1|print(x, In, _3, display)", ""},
		{"\nx|x", "undefined-name@0:2"},
		{"x|x = 1", "defined-below@0:1"},
		{"x\nx = 1", "undefined-name@0:1"},
		{"x = 1|del x|x", "undefined-name@2:1"},
		{"def f(): return x|x = 1|f()", ""},
		{"def f(): return x|\nf()|x = 1", "defined-below@1:2"},
		{"def f(): return g()|def g(): return x|f()", "undefined-name@2:1"},
		{"def f(): return f()|f()", ""},
		{"def f(): return x|f = len|f('')", ""},
		{"def f():\n global x\n x = 1|f()|x", ""},
		{"class A:\n def m(self): return x|a = A()|x = 1", ""},
		{"class A:\n def m(self): return x|a = A()", "undefined-name@1:1"},
		{"from m import *|x", ""},
		{"x|%run a.py|y", "undefined-name@0:1"},
		{"def f(): exec('x = 1')|f()|x", ""},
		{"try:\n x\nexcept NameError:\n x = 1", ""},
		{"!echo $HOME|%%bash\nx", ""},
		{"x = (", ""},
	})
}

func TestSelfApplied(t *testing.T) {
	table(t, [][2]string{
		{"df = {}|df['p'] *= 1.1", "self-applied@1:1"},
		{"rows = []|rows.append(1)", "self-applied@1:1"},
		{"rows = []\nrows.append(1)", ""},
		{"df = {}|df = df.dropna()", ""},
		{"it = iter('ab')|next(it)", ""},
	})
}

func TestAbsolutePaths(t *testing.T) {
	table(t, [][2]string{
		{"p = '/home/ann/a.csv'|open('/home/ann/a.csv')", "absolute-path@0:1"},
		{`p = r'C:\data'`, "absolute-path@0:1"},
		{`p = 'C:\data\new'`, "absolute-path@0:1"},
		{"n = 1\np = f'/Users/ann/{n}'", "absolute-path@0:2"},
		{"def f():\n open('/data/a')", "absolute-path@0:2"},
		{"%cd /data", "absolute-path@0:1"},
		{"open('a.csv'), open('/dev/null'), '/api/v1', 's3://a', 'a://b'", ""},
	})
}

func TestUnseeded(t *testing.T) {
	const np, split = "import numpy as np|", "from sklearn.model_selection import train_test_split as split|"
	table(t, [][2]string{
		{np + "np.random.rand()|np.random.rand()", "unseeded-random@1:1"},
		{np + "np.random.seed(1)|np.random.rand()", ""},
		{np + "np.random.seed()|np.random.rand()", "unseeded-random@2:1"},
		{np + "np.random.rand()\nnp.random.seed(1)", "unseeded-random@1:1"},
		{np + "np.random.seed(1)\nnp.random.default_rng()", "unseeded-random@1:2"},
		{np + "np.random.default_rng(1).random()", ""},
		{np + "import random\nrandom.seed(1)\nnp.random.rand()", "unseeded-random@1:3"},
		{np + "def f(): np.random.rand()|np.random.seed(1)|f()", ""},
		{np + "def f(): np.random.rand()|f()", "unseeded-random@2:1"},
		{np + "def fix(s): np.random.seed(s)|fix(1)|np.random.rand()", ""},
		{np + "from lightning import seed_everything\nseed_everything(1)|np.random.rand()", ""},
		{"from random import choice|choice('ab')", "unseeded-random@1:1"},
		{"import torch|torch.randn(1, generator=1)|torch.randn(1)", "unseeded-random@2:1"},
		{split + "split(1)|split(1, random_state=0)|split(1, shuffle=False)", "unseeded-random@1:1"},
		{"import pandas as pd\ndf = 1|df.sample(3)|df.sample(3, random_state=1)", "unseeded-random@1:1"},
		{"import pandas, pymc|pymc.sample(100)", ""},
	})
}

func TestComments(t *testing.T) {
	table(t, [][2]string{
		{"x # nbkeel: ignore[undefined-name]\ny", "undefined-name@0:2"},
		{"x # nbkeel: ignore[schema, undefined-name]", ""},
		{"x # nbkeel: ignore", ""},
		{"x # nbkeel: ignore[schema]", "undefined-name@0:1"},
		{"1 # nbkeel: ignore[shcema]", "unknown-rule@0:1"},
	})
}

func TestStoredState(t *testing.T) {
	const failed = `, "outputs": [{"output_type": "error", "ename": "E", "evalue": "v", "traceback": []}]`
	tagged := func(tag string) string { return fmt.Sprintf(`, "metadata": {"tags": [%q]}`, tag) }
	ran := func(id string, count int) string { return code(id, "1", fmt.Sprint(`, "execution_count": `, count)) }
	kernel := func(name, language string) string {
		return fmt.Sprintf(`"kernelspec": {"name": %q, "display_name": "", "language": %q}`, name, language)
	}
	for _, c := range [][2]string{
		{wrap("", 5, ran("a", 1), ran("b", 9), code("c", "1", ""), ran("d", 3), ran("e", 4)), "out-of-order@3:0"},
		{wrap("", 5, code("a", "1", failed)), "stored-error@0:0"},
		{wrap("", 5, code("a", "x", failed+tagged("raises-exception"))), ""},
		{wrap("", 5, code("a", "x", failed+tagged("nbkeel-ignore"))), ""},
		{wrap("", 5, code("a", "x", failed+tagged("nbkeel-ignore:stored-error"))), "undefined-name@0:1"},
		{wrap("", 5, code("a", "1\n# nbkeel: ignore[stored-error]", failed)), ""},
		{wrap("", 5, code("a", "x = y", tagged("skip-execution")), code("b", "x", "")), "undefined-name@1:1"},
		{wrap(kernel("ir", "R"), 5, code("a", "x", failed)), "stored-error@0:0"},
		{wrap(kernel("python2", "python"), 5, code("a", "print xrange(1)", "")), ""},
	} {
		if got := places(findingsIn(t, c[0])); got != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
}

func TestSchema(t *testing.T) {
	const note = `{"cell_type": "markdown", "metadata": {}, "source": ""}`
	one := func(more string) string { return wrap("", 5, code("a", "", more)) }
	for _, c := range [][2]string{
		{wrap("", 4, note), ""},
		{"\ufeff" + wrap("", 4, note), "byte order mark"},
		{wrap("", 5, note, note, note), "has no id, which the format requires from 4.5 (and 2 more cells below)"},
		{wrap("", 4, code("a", "", "")), "format 4.4 does not allow"},
		{wrap("", 5, code("a", "", ""), code("a", "", "")), `the id "a" is also that of cell 0`},
		{wrap("", 5, code("a b", "", "")), "is not 1 to 64"},
		{wrap("", 4, `{"cell_type": "raw", "metadata": {}}`), `the raw cell has no "source"`},
		{wrap("", 4, `{"cell_type": "heading"}`), `there is no cell type "heading"`},
		{wrap(`"kernelspec": {"name": "python3"}`, 5), `the kernelspec has no "display_name"`},
		{one(`, "extra": 1`), `may not have "extra"`},
		{wrap("", 9, code("a", "", `, "extra": 1, "outputs": [{"output_type": "new"}]`)), ""},
		{one(`, "execution_count": "1"`), "must be a whole number"},
		{one(`, "metadata": {"tags": ["a", "a"]}`), "different strings"},
		{one(`, "outputs": [{"output_type": "pyout"}]`), `there is no output type "pyout"`},
		{one(`, "outputs": [{"output_type": "display_data", "metadata": {}, "data": {"text/plain": 1}}]`), "text by media type"},
		{`{"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": []}`, ""},
		{`{"nbformat": 3, "nbformat_minor": 0, "worksheets": []}`, `has no "metadata"`},
	} {
		got := findingsIn(t, c[0])
		if c[1] == "" && len(got) > 0 || c[1] != "" && (len(got) != 1 || got[0].Rule != Schema || !strings.Contains(got[0].Message, c[1])) {
			t.Errorf("%s: got %+v, want %q", c[0], got, c[1])
		}
	}
}

func TestFileLines(t *testing.T) {
	const cell = `{"cell_type": "code", "execution_count": null, "outputs": [],
"metadata": {"source": [
"1\n"]},
"source": [
"1\n",
"2\n3\n",
"%s"
]}`
	same := fmt.Sprintf(cell, "4")
	got := findingsIn(t, wrap("", 4, same, "\n"+same, "\n"+fmt.Sprintf(cell, "x")))
	if len(got) != 1 || got[0].Line != 4 || got[0].FileLine != 23 {
		t.Errorf("got %+v, want line 4 of the cell and 23 of the file", got)
	}
}

func TestAnnotationEscapes(t *testing.T) {
	f := Finding{Path: "a,b:\n.ipynb", ID: "c", Line: 2, FileLine: 9, Rule: StoredError, Message: "5%\n::stop", Fix: "do\r"}
	const want = "::error file=a%2Cb%3A%0A.ipynb,line=9,title=nbkeel stored-error::cell 0 (c), line 2: 5%25 ::stop%0Ado%0D"
	if got := f.annotation(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestEachRuleIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/check.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range rules {
		if !strings.Contains(string(page), "### "+string(rule)+"\n") {
			t.Errorf("docs/check.md has no section for %s", rule)
		}
	}
}

func TestASilencedDrawIsStillUnseeded(t *testing.T) {
	text := wrap("", 5, cellsOf("import tensorflow as tf|tf.random.normal([2])  # nbkeel: ignore")...)
	reported := places(findingsIn(t, text))
	path := filepath.Join(t.TempDir(), "a.ipynb")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	ref, _ := (&op.Call{Caller: op.Caller{Dir: filepath.Dir(path)}}).Notebook(op.Path(path))
	doc, err := ref.Open()
	if err != nil || reported != "" || !UnseededCells(doc)[1] {
		t.Errorf("error %v; check reported %q, and the draw must count all the same", err, reported)
	}
}
