//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"testing"
)

func TestCopyHasWhatPapermillsHas(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", "n = rate = code = more = None", "print(n, rate, repr(code), more)", "assert n > 0", "print('end')")
	p.run(0, "edit", "n.ipynb", "c0", "--tag", "parameters")
	p.run(0, "run", "n.ipynb", "-p", "n", "1")
	p.write("p.yaml", "more:\n  1: [yes, 2026-01-02, 1.5, ~]\n")
	both := func(status int, n string) (ours, theirs value) {
		given := []string{"-p", "n", n, "-p", "rate", ".5", "-r", "code", "007"}
		p.run(status, append([]string{"run", "n.ipynb", "-o", "ours.ipynb", "--params", "p.yaml"}, given...)...)
		p.launch(p.program(python, append([]string{"-m", "papermill", "n.ipynb", "theirs.ipynb", "-f", "p.yaml"}, given...)...)).wait(status)
		ours, theirs = p.stored("ours.ipynb"), p.stored("theirs.ipynb")
		for _, field := range []string{"parameters.n", "parameters.rate", "parameters.code", "parameters.more", "exception", "input_path"} {
			equal(t, ours.text("metadata.papermill."+field), theirs.text("metadata.papermill."+field))
		}
		for _, field := range []string{"metadata.papermill.status", "metadata.papermill.exception", "metadata.tags.0", "outputs.0.text", "execution_count"} {
			equal(t, fmt.Sprint(field, ours.at("cells").each(field)), fmt.Sprint(field, theirs.at("cells").each(field)))
		}
		return ours, theirs
	}
	failed, theirs := both(1, "0")
	contains(t, failed.text("cells.0.source"), `href="#papermill-error-cell"`, "In [4]")
	digits := regexp.MustCompile(`\d`)
	form := func(copied value) string {
		return digits.ReplaceAllString(copied.text("cells.1.metadata.papermill.start_time"), "0")
	}
	equal(t, form(failed)[:19], form(theirs)[:19])
	p.run(0, "run", "ours.ipynb", "-o", "again.ipynb", "-p", "n", "2")
	lacks(t, p.read("again.ipynb"), "papermill-error")

	p.run(0, "edit", "n.ipynb", "c2", "--source", "import sys\nsys.exit(0)")
	contains(t, p.run(0, "run", "n.ipynb", "-o", "ours.ipynb").output(), "exit status 0")
	lacks(t, p.read("ours.ipynb"), `"end\n"`)
}

func TestVerifyAgreesWithNbval(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("n.ipynb", "import uuid\nnew = lambda: uuid.uuid4().hex", "# NBVAL_IGNORE_OUTPUT\nprint(new())", "print('id', new())",
		"# NBVAL_RAISES_EXCEPTION\n1 / 0", "# NBVAL_CHECK_OUTPUT\nprint(open('d.txt').read())",
		"display({'image/png': __import__('base64').b64encode(new().encode()).decode()}, raw=True)")
	p.write("d.txt", "one")
	p.write("s.cfg", "[ids]\nregex: id [0-9a-f]+\nreplace: ID\n")
	p.run(0, "run", "n.ipynb")
	agree := func(status int, ours, theirs []string) {
		p.run(status, append([]string{"verify", "n.ipynb", "--cold"}, ours...)...)
		p.launch(p.program(python, append([]string{"-m", "pytest", "-p", "no:cacheprovider", "n.ipynb"}, theirs...)...)).wait(status)
	}
	agree(1, nil, []string{"--nbval"})
	p.run(1, "verify", "n.ipynb", "--sanitize-with", "s.cfg")
	agree(0, []string{"--no-pictures", "--sanitize-with", "s.cfg"}, []string{"--nbval", "--nbval-sanitize-with", "s.cfg"})
	agree(0, []string{"--lax"}, []string{"--nbval-lax"})
	p.write("d.txt", "two")
	agree(1, []string{"--lax"}, []string{"--nbval-lax"})
}
