package percent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

const jupytextHeader = `# ---
# jupyter:
#   jupytext:
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

`

// scripts are as people and programs write them.
var scripts = []string{
	jupytextHeader + "# %% [markdown]\n# # Title\n#\n#text\n# ```mermaid\n# %% no cell\n# ```\n\n" +
		"# %% tags=[\"parameters\"]\nx = 1\n\n\n# %%\ndef f():\n    pass\n",
	jupytextHeader + "# %%\n# %matplotlib inline\n# # %time\n# !ls \\\n#   -l\nif x:\n    # %cd a\n    pass\n# a = !ls\n# len?\n# ls -l\n# %who # noescape\n",
	jupytextHeader + "# %% language=\"bash\"\n# echo a\n\n# %% magic_args=\"-i df\" language=\"R\"\n# df\n\n# %% [raw]\n# raw\n\n# %%\n# %%time\nx\n",
	jupytextHeader + "# %% tags=[\"active-ipynb\"]\n# x\n\n# %% active=\"py\"\ny\n\n# %% run_control={\"frozen\": true}\n# z",
	jupytextHeader + "# %% [markdown]\n\"\"\"\nIn quotes\n# %%\n\"\"\"\n\n# %% [md]\nr'''a\\b'''\n\n# %%\ns = '''\n# %%\n# %time\n'''\n",
	"#!/usr/bin/env python\n# -*- coding: utf-8 -*-\n" + strings.Replace(jupytextHeader, "# jupyter:", "# title: T\n# jupyter:", 1) + "\n# %%\n1\n",
	"import os\n\n#%% Load (n=5)\nx = 1\n#%%% Part .a .b\n\n# %% T [markdown] a='b c' d=True e={\"f\": [1, \"g=h\"]} i\n# t\n# %% {\"tags\": [\"a\"]}\n",
	"# In[1]:\n\nx\n\n# <codecell>\n%time y\n# %time z\nif x:\n    # %% inner\n    y = '#' + \"'''\"\n# %% a {b\n",
	"# /// script\n# dependencies = []\n# ///\r\n\r\n# %%\r\nx = 'é'\ny\r\n\r\n# %%\r\n\r\n# %%\r\nz",
}

func parse(t rapid.TB, text string, options Options) *Script {
	t.Helper()
	s, err := Parse("n.py", []byte(text), options)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// viaJupytext gives a list to Python that has the real jupytext, and returns the text that an expression makes of each item x.
func viaJupytext(t *testing.T, expression string, items []string) (results []string) {
	t.Helper()
	python := cmp.Or(os.Getenv("NBKEEL_TEST_PYTHON"), filepath.Join("..", "..", "..", ".venv", "bin", "python"))
	cmd := exec.Command(python, "-W", "ignore", "-c", "import json, sys, jupytext\nprint(json.dumps(["+expression+" for x in json.load(sys.stdin)]))")
	input, _ := json.Marshal(items)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	out, err := cmd.Output()
	if err = cmp.Or(err, json.Unmarshal(out, &results)); err != nil {
		t.Fatalf("%v: run make test", err)
	}
	return results
}

func cellsIn(t *testing.T, text string) []Cell {
	t.Helper()
	nb, err := notebook.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return CellsOf(nb)
}

var (
	someLine = rapid.SampledFrom([]string{
		"x = 1", "y = 'é'", "", "  ", "# note", "#tight", "    indented", "%time x", "# %time x", "!ls", "a = !ls", "    b = !ls", "len?", "ls", "!a \\",
		"%%bash", "%%time", "%%R -i df", `s = """`, `"""`, "'it''s'", "```", "---", "# ---", "# %%", "%% c", "#!x", "- item",
	})
	someCell = rapid.Custom(func(t *rapid.T) Cell {
		return Cell{
			rapid.SampledFrom([]notebook.CellType{notebook.Code, notebook.Code, notebook.Markdown, notebook.Raw}).Draw(t, "type"),
			strings.Join(rapid.SliceOfN(someLine, 0, 4).Draw(t, "lines"), "\n"),
			membersOf(rawjson.Decode([]byte(rapid.SampledFrom([]string{
				`{}`, `{}`, `{"tags": ["a", "b c"]}`, `{"title": "A title"}`, `{"title": "a=b", "cell_depth": 1}`, `{"scrolled": true, "k": {"é": null}}`,
			}).Draw(t, "metadata")))),
		}
	})
)

func TestJupytextReadsTheSameCells(t *testing.T) {
	texts := slices.Clone(scripts)
	for seed := range 300 {
		if text, err := parse(t, jupytextHeader, Options{Paired: true}).Write(rapid.SliceOfN(someCell, 1, 3).Example(seed), notebook.Kernelspec{}); err == nil {
			texts = append(texts, string(text))
		}
	}
	if len(texts) < 150 {
		t.Errorf("only %d of the notebooks could be written", len(texts))
	}
	for i, read := range viaJupytext(t, "json.dumps(jupytext.reads(x, 'py'))", texts) {
		if s, want := parse(t, texts[i], Options{Paired: true}), cellsIn(t, read); !s.IsPercent() || !s.Holds(want, s.Kernel()) {
			t.Errorf("%s\nis read as %q\nand by jupytext as %q", texts[i], s.Cells(), want)
		}
	}
}

func TestWhatJupytextWritesIsInStep(t *testing.T) {
	var notebooks []string
	for seed := range 300 {
		cells := rapid.SliceOfN(someCell, 1, 3).Example(seed)
		// jupytext itself loses these, or takes them for others.
		lossy := func(c Cell) bool {
			return string(c.Metadata["title"]) == `"a=b"` || strings.HasPrefix(c.Source, "%% ") || strings.Contains(c.Source, "---") ||
				c.Type != notebook.Code && strings.HasPrefix(c.Source, "%%")
		}
		if _, err := parse(t, jupytextHeader, Options{Paired: true}).Write(append(cells, Cell{Type: notebook.Code}), notebook.Kernelspec{}); err == nil &&
			!slices.ContainsFunc(cells, lossy) {
			notebooks = append(notebooks, string(bare(cells).Bytes()))
		}
	}
	for i, text := range viaJupytext(t, "jupytext.writes(jupytext.jupytext.nbformat.from_dict(json.loads(x)), 'py:percent')", notebooks) {
		if s, want := parse(t, text, Options{Paired: true}), cellsIn(t, notebooks[i]); !s.Holds(want, s.Kernel()) {
			t.Errorf("%s\nis read as %q\nand was %q", text, s.Cells(), want)
		}
	}
}

func TestEditsKeepTheOtherCellsBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		options := Options{Paired: rapid.Bool().Draw(t, "paired")}
		s := parse(t, rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark")+rapid.SampledFrom(scripts).Draw(t, "script"), options)
		cells := s.Cells()
		at := rapid.IntRange(0, len(cells)-1).Draw(t, "at")
		switch c := someCell.Draw(t, "cell"); rapid.IntRange(0, 3).Draw(t, "edit") {
		case 0:
			cells = slices.Insert(cells, at+rapid.IntRange(0, 1).Draw(t, "below"), c)
		case 1:
			cells = slices.Delete(cells, at, at+1)
		case 2:
			cells[at].Source += "\n" + c.Source
		case 3:
			moved := cells[at]
			cells = append(slices.Delete(cells, at, at+1), moved)
		}
		text, err := s.Write(cells, s.Kernel())
		if _, unfit := errors.AsType[*UnfitError](err); unfit {
			return
		}
		again, nb := parse(t, string(text), options), notebook.New(notebook.Kernelspec{})
		never := func(*notebook.Cell) bool { return false }
		if err := cmp.Or(s.Apply(nb, s.Cells(), nil, nil), again.Apply(nb, again.Cells(), func(*notebook.Cell) {}, never)); err != nil {
			t.Fatal(err)
		}
		if !again.Holds(cells, s.Kernel()) || !again.Holds(CellsOf(nb), s.Kernel()) {
			t.Fatalf("%q is read as %q, and applied as %q", text, again.Cells(), CellsOf(nb))
		}
		for i, c := range s.chunks {
			c.gap = nil
			if kept := bytes.TrimSpace((&Script{}).join(header{}, []chunk{c})); i+len(s.header.cells()) != at && !bytes.Contains(text, kept) {
				t.Fatalf("%q lacks %q", text, kept)
			}
		}
	})
}

func TestEditsOfAScript(t *testing.T) {
	source := func(i int, text string) func([]Cell) []Cell {
		return func(cells []Cell) []Cell { cells[i].Source = text; return cells }
	}
	add := func(at int, c Cell) func([]Cell) []Cell {
		return func(cells []Cell) []Cell { return slices.Insert(cells, at, c) }
	}
	for name, c := range map[string]struct {
		text string
		edit func([]Cell) []Cell
		want string
	}{
		"line ends":         {"\ufeff#%% A\r\na\nb\r\n\r\n\r\n#%%\r\nc", source(0, "a\nd\n"), "\ufeff#%% A\r\na\nd\r\n\r\n\r\n#%%\r\nc"},
		"the marker's form": {"#%%\r\na", add(1, Cell{Type: notebook.Markdown, Source: "b"}), "#%%\r\na\r\n\r\n#%% [markdown]\r\n# b"},
		"above bare code":   {"a\n\n# %%\nb\n", add(0, Cell{Type: notebook.Code, Source: "c"}), "# %%\nc\n\n# %%\na\n\n# %%\nb\n"},
		"tight comments":    {"# %%[Markdown]\n#a\n#b\n", source(0, "a\nc"), "# %%[Markdown]\n#a\n# c\n"},
		"quotes":            {"# %% [markdown]\n'''\na\n'''\n", source(0, "b"), "# %% [markdown]\n'''\nb\n'''\n"},
		"jupytext's magics": {jupytextHeader + "# %%\n", source(0, "!ls"), jupytextHeader + "# %%\n# !ls\n"},
		"VS Code's magics":  {"# %%\n# !rm a\n", func(c []Cell) []Cell { c[0].Source += "\n!ls"; return c }, "# %%\n# !rm a\n!ls\n"},
		"front matter":      {"# ---\n# a: 1\n# ---\n# %%\n", source(0, "---\na: 2\n---"), "# ---\n# a: 2\n# ---\n# %%\n"},
		"a marker":          {"# %%\na\n", source(0, "a\n# %%\nb"), "cell 0: its line 2 would start a new cell"},
		"a marker in prose": {"# %% [md]\n", source(0, "%% a"), "cell 0: its line 1 would start a new cell"},
		"an open string":    {"# %%\n\n# %%\nb", source(0, "'''"), "cell 0: it leaves a ''' open, which would take in the cells below"},
	} {
		s := parse(t, c.text, Options{})
		text, err := s.Write(c.edit(s.Cells()), s.Kernel())
		if err != nil {
			text = []byte(err.Error())
		}
		if string(text) != c.want {
			t.Errorf("%s: got %q, want %q", name, text, c.want)
		}
	}
}

func FuzzScriptsAreLossless(f *testing.F) {
	for _, text := range scripts {
		f.Add(text, "%%bash\nx", true)
		f.Add(text, "x", false)
	}
	f.Fuzz(func(t *testing.T, text, source string, paired bool) {
		s, err := Parse("n.py", []byte(text), Options{Paired: paired})
		if err != nil {
			return
		}
		if same := s.join(s.header, s.chunks); string(same) != text {
			t.Fatalf("its lines make %q", same)
		}
		nb := notebook.New(notebook.Kernelspec{})
		if err := s.Apply(nb, s.Cells(), nil, nil); err != nil || !s.Holds(CellsOf(nb), s.Kernel()) {
			t.Fatalf("%q is applied as %q: %v", s.Cells(), CellsOf(nb), err)
		}
		cells := append(s.Cells(), Cell{Type: notebook.Code, Source: source})
		if edited, err := s.Write(cells, s.Kernel()); err == nil && !parse(t, string(edited), s.options).Holds(cells, s.Kernel()) {
			t.Fatalf("%q does not have %q", edited, cells)
		}
	})
}
