package jupytext

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

// askJupytext runs Python that has the real jupytext, and decodes the JSON that it prints.
func askJupytext(t *testing.T, into any, code string, args ...string) {
	t.Helper()
	python := cmp.Or(os.Getenv("NBKEEL_TEST_PYTHON"), filepath.Join("..", "..", "..", ".venv", "bin", "python"))
	cmd := exec.Command(python, append([]string{"-c", "import json, sys, jupytext, nbformat\n" + code}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, into)
	}
	if err != nil {
		t.Fatalf("%v: run make test", err)
	}
}

func TestPairedFilesAreJupytexts(t *testing.T) {
	var files []string
	for _, c := range [][3]string{
		{"jupytext.toml", `formats = "ipynb,py:percent,.x.md:myst"`, "a/n.ipynb"},
		{"jupytext", `formats = "notebooks///ipynb,scripts///auto"`, "a/notebooks/b/n.ipynb"},
		{".jupytext.yml", "formats: nb//ipynb,text/x_/_y.py", "nb/n.ipynb"},
		{"jupytext.json", `{"formats": "ipynb,../text//py"}`, "a/n.ipynb"},
		{"jupytext.toml", `formats = ["docs///ipynb,md///md", "ipynb,script"]`, "a/n.ipynb"},
		{"jupytext.toml", `formats = "docs///ipynb,md///md"`, "a/n.ipynb"},
		{"pyproject.toml", "[[tool.jupytext.formats]]\n'a/b/' = 'ipynb'\n'c' = 'Rmd'\n", "a/b/n.ipynb"},
		{"pyproject.toml", "[project]\ndependencies = ['jupytext']\n", "n.ipynb"},
		{".jupytext.py", `c.formats = "ipynb,qmd"`, "n.ipynb"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, c[0]), []byte(c[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		files = append(files, filepath.Join(dir, c[2]))
	}
	var want [][]string
	askJupytext(t, &want, `from jupytext.config import load_jupytext_config, notebook_formats
from jupytext.paired_paths import paired_paths
nb = nbformat.v4.new_notebook(metadata={'language_info': {'name': 'python', 'file_extension': '.py'}})
print(json.dumps([[p for p, _ in paired_paths(f, 'ipynb', notebook_formats(nb, load_jupytext_config(f), f)) if p != f] for f in sys.argv[1:]]))`, files...)
	for i, file := range files {
		got := cmp.Or(Find(file, notebook.New(notebook.Kernelspec{Language: "python"}), nil), &Pairing{}).Files
		if !slices.Equal(got, want[i]) {
			t.Errorf("%s is paired with %q, want %q", file, got, want[i])
		}
	}
}

const sample = `from nbformat.v4 import *
nb = new_notebook(metadata={'kernelspec': {'name': 'python3', 'display_name': 'Python 3', 'language': 'python'}}, cells=[
    new_markdown_cell('# Title\n\n- one\n    - two\n\n---'), new_code_cell('%matplotlib inline\n# %time\nimport os\n\n\nx = 1', ` +
	`metadata={'tags': ['parameters']}),
    new_code_cell(''), new_code_cell('%%bash\necho a'), new_raw_cell('raw text'), new_code_cell('for i in x:\n    !ls \\\n     -l\n    y = 2\nlast = 3')])
`

func TestAnyEditOfTheTextIsSeen(t *testing.T) {
	var written map[string]string
	askJupytext(t, &written, sample+`formats = ['ipynb', 'py:percent', 'py:light', 'py:hydrogen', 'md', 'md:myst', 'Rmd']
print(json.dumps({f: jupytext.writes(nb, f) for f in formats}))`)
	nb, err := notebook.Parse([]byte(written["ipynb"]))
	if delete(written, "ipynb"); err != nil {
		t.Fatal(err)
	}
	for format, text := range written {
		extension, _, _ := strings.Cut(format, ":")
		matches := func(text string) bool { return (&Pairing{}).Matches("n."+extension, text, nb) }
		if !matches(text) || !matches("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")) {
			t.Errorf("%s differs as jupytext wrote it:\n%s", format, text)
		}
		for _, edit := range [][2]string{
			{"x = 1", "x = 2"}, {"x = 1", "# x = 1"}, {"x = 1\n", ""}, {"    y = 2", "y = 2"}, {"last = 3", "last = 3\n# a note"}, {"Title", "Heading"},
			{"    - two", "- two"}, {"parameters", "other"}, {"echo a", "echo b"}, {"name: python3", "name: ir"}, {"import os", "import os\n# %%"},
			{"# %% [raw]", "# %%"}, {`# %% tags=["parameters"]`, "# %%"},
		} {
			if edited := strings.Replace(text, edit[0], edit[1], 1); edited != text && matches(edited) {
				t.Errorf("%s: the change from %q to %q is not seen", format, edit[0], edit[1])
			}
		}
	}
}

func FuzzReadersAcceptAnyText(f *testing.F) {
	for _, seed := range []string{
		"# ---\n# jupyter:\n# ---\n# %%\nx", "---\n---", "```{code-cell}\n---\n", "formats = 'a//b/../c/.x.auto:y,ipynb'", "formats: [{a: 1}]",
	} {
		f.Add(seed, "%%bash\nx")
	}
	f.Fuzz(func(t *testing.T, text, source string) {
		nb := notebook.New(notebook.Kernelspec{Language: "python"})
		if _, err := nb.Insert(0, notebook.Code, source); err != nil {
			t.Skip()
		}
		for _, name := range []string{"n.py", "n.md"} {
			(&Pairing{}).Matches(name, text, nb)
		}
		for _, name := range []string{"jupytext", "jupytext.yml", ".jupytext.py", projectFile} {
			c, _ := parseConfig(name, []byte(text))
			for _, group := range append(c.groups, text) {
				pairedFiles("/a/b/n.ipynb", group, nb)
			}
		}
	})
}
