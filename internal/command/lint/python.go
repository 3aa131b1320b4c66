package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// A codeCell is a cell that a clean run executes.
type codeCell struct {
	*notebook.Cell
	facts *pysource.Facts
}

// A function is a function or class that a cell above has defined.
type function struct {
	pysource.Effects
	class bool
}

// A walk goes down the code cells as a clean run would.
type walk struct {
	*checker
	imports   map[string]string
	functions map[string]function
}

func isPython(nb *notebook.Notebook) bool {
	if language := nb.Language(); language != "" {
		return strings.Contains(language, "python")
	}
	kernel := strings.ToLower(nb.Kernelspec().Name)
	return kernel == "" || strings.Contains(kernel, "py")
}

func (c *checker) python() {
	var cells []codeCell
	for _, cell := range c.doc.Cells() {
		if cell.Type() == notebook.Code && !cell.HasTag(freshness.SkipTag) {
			cells = append(cells, codeCell{cell, pysource.Analyse(cell.Source())})
		}
	}
	w := &walk{c, map[string]string{}, map[string]function{}}
	names, chance, paths := newNames(w, cells), newChance(w), map[string]bool{}
	for _, cell := range cells {
		w.learn(cell.facts)
		names.check(cell)
		chance.check(cell)
		c.absolutePaths(cell, paths)
		c.selfApplied(cell)
	}
}

func (w *walk) learn(facts *pysource.Facts) {
	for _, use := range facts.Binds {
		delete(w.imports, use.Name)
		delete(w.functions, use.Name)
	}
	maps.Copy(w.imports, facts.Imports)
	for name, effects := range facts.Later {
		w.functions[name] = function{effects, slices.Contains(facts.Classes, name)}
	}
}

// fullName returns numpy.random.rand for np.random.rand, and nothing for a name that was not imported.
func (w *walk) fullName(dotted string) string {
	root, _, _ := strings.Cut(dotted, ".")
	if module := w.imports[root]; module != "" {
		return module + dotted[len(root):]
	}
	return ""
}

// follow visits the function that a call names and those that it calls, except the ones seen.
// sure is false past a class, of which it isn't known which methods run.
func (w *walk) follow(name string, sure bool, seen map[string]bool, visit func(name string, f function, sure bool)) {
	f, known := w.functions[name]
	if !known || seen[name] {
		return
	}
	seen[name], sure = true, sure && !f.class
	visit(name, f, sure)
	for _, call := range f.Calls {
		w.follow(call.Name, sure, seen, visit)
	}
}

func (c *checker) selfApplied(cell codeCell) {
	for _, use := range cell.facts.SelfApplies {
		// Taking the next item is what such a cell is there for.
		if slices.Contains([]string{"next", "pop", "popleft", "popitem"}, cell.facts.Steps[use.Name]) {
			continue
		}
		c.report(cell.Cell, Finding{
			Rule: SelfApplied, Line: use.Line, Name: use.Name,
			Message: fmt.Sprintf("each run of this cell changes `%s` further", use.Name),
			Fix:     fmt.Sprintf("give the result a new name, or make `%s` in this same cell", use.Name),
		})
	}
}
