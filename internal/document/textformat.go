package document

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

var marimo = lazyregexp.Regexp(`(?m)^(?:\w+ = marimo\.App\(|marimo-version:)`)

func isMarimo(text []byte) bool { return marimo().Match(text) }

// explainText says what a file is that holds a notebook in another format, and how to work on it. For any other it returns nil.
func (r Ref) explainText(text []byte) error {
	extension := filepath.Ext(r.Name)
	has := func(pattern string) bool { return regexp.MustCompile(pattern).Match(text) }
	name, twin := textview.Word(r.Name), textview.Word(strings.TrimSuffix(r.Name, extension)+".ipynb")
	pair := func(format string) string {
		return "jupytext --set-formats ipynb," + extension[1:] + format + " " + name
	}
	var what, convert string
	switch kind := strings.ToLower(extension); {
	case kind == "" || kind == ".ipynb" || kind == ".json":
		return nil
	case isMarimo(text):
		what, convert = "a marimo notebook", "marimo export ipynb "+name+" -o "+twin
	case kind == ".qmd":
		what, convert = "a Quarto document", "quarto convert "+name
	case kind == ".rmd":
		what, convert = "an R Markdown document", pair("")
	case has("(?m)^```+\\{code-cell\\}"):
		what, convert = "a MyST notebook", pair(":myst")
	case kind == ".md":
		what, convert = "a Markdown file", pair("")
	case r.NamesScript():
		return fault.New(fault.BadNotebook, "%s is a script, but not one whose cells start with # %%%%", r.Name).
			Next("put that line above each cell, or pair it with a notebook: %s", pair(":light"))
	case has(`(?m)^\x{feff}?\s*(#|//|--)\s*%%`):
		what, convert = "a jupytext script in the percent format", pair(":percent")
	default:
		return nil
	}
	e := fault.New(fault.BadNotebook, "%s is %s, and nbkeel works on .ipynb files", r.Name, what)
	if _, err := os.Stat(strings.TrimSuffix(r.Path, filepath.Ext(r.Path)) + ".ipynb"); err == nil {
		return e.Next("give %s, which is beside it", twin)
	}
	return e.Next("make %s, and give that: %s", twin, convert)
}
