package e2e

import "testing"

func TestVerifyNamesTheHolderOfALock(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import duckdb\ncon = duckdb.connect('a.duckdb')")
	p.run(0, "run", "a.ipynb")
	contains(t, p.run(1, "verify", "a.ipynb", "--cold").output(), "cause: environment; a.duckdb is locked by this notebook's own kernel",
		"nbkeel kernel stop a.ipynb")
	p.run(0, "kernel", "stop", "a.ipynb")
	p.run(0, "verify", "a.ipynb", "--cold")
}

func TestVerifySaysWhenNothingWasCompared(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print(1)")
	said := p.run(0, "verify", "a.ipynb", "--write").output()
	contains(t, said, "ran to the end, but nothing was compared")
	lacks(t, said, "reproduced")
	p.json(0, "verify", "a.ipynb").is("notebooks.0.compared", "1")
}

func TestVerifyDoesNotBlameAnEditWithoutEvidence(t *testing.T) {
	p := newProject(t)
	var cells []any
	for i, source := range []string{
		"import numpy as np\nprint(repr(np.float64(1)))",
		"from numpy.random import default_rng\ndef draw(rng=None): return default_rng(rng).random()\nprint(draw())",
	} {
		cells = append(cells, map[string]any{
			"cell_type": "code", "id": []string{"old", "drawn"}[i], "metadata": map[string]any{}, "source": source, "execution_count": i + 1,
			"outputs": []any{map[string]any{"output_type": "stream", "name": "stdout", "text": "1.0\n"}},
		})
	}
	p.notebookOf("a.ipynb", cells...)
	equal(t, p.json(1, "verify", "a.ipynb").at("notebooks.0.cells").each("cause"), []string{"unknown", "randomness"})
}
