package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

const (
	python2Names = `apply basestring buffer cmp coerce execfile file intern long raw_input reduce reload StandardError
		unichr unicode xrange`
	sparkNames = "spark sc sqlContext dbutils displayHTML"
)

// names finds the names that a clean run would miss.
type names struct {
	*walk
	defined  map[string]bool
	deleted  map[string]*notebook.Cell
	definers map[string][]*notebook.Cell
	open     bool // a cell above may have defined anything
}

func newNames(w *walk, cells []codeCell) *names {
	n := &names{walk: w, defined: map[string]bool{}, deleted: map[string]*notebook.Cell{}, definers: map[string][]*notebook.Cell{}}
	for _, name := range strings.Fields(given(w.doc.Notebook)) {
		n.defined[name] = true
	}
	for _, cell := range cells {
		for _, name := range mayBind(cell.facts) {
			n.definers[name] = append(n.definers[name], cell.Cell)
		}
	}
	return n
}

// given returns the names that the notebook's kernel has beside those of IPython on Python 3.
func given(nb *notebook.Notebook) (names string) {
	kernel := strings.ToLower(nb.Kernelspec().Name)
	version := rawjson.Decode(nb.Metadata("language_info")).Get("version").Text()
	if major, _ := nb.Version(); major < 4 || kernel == "python2" || strings.HasPrefix(version, "2.") {
		names = python2Names
	}
	if strings.Contains(kernel, "spark") || nb.Metadata("application/vnd.databricks.v1+notebook") != nil {
		names += " " + sparkNames
	}
	return names
}

// mayBind includes what the cell's functions bind with `global`, as there are many ways to call them.
func mayBind(facts *pysource.Facts) (names []string) {
	for _, use := range facts.Binds {
		names = append(names, use.Name)
	}
	for _, later := range facts.Later {
		for _, use := range later.Binds {
			names = append(names, use.Name)
		}
	}
	return names
}

func (n *names) check(cell codeCell) {
	seen := map[string]bool{}
	for _, call := range cell.facts.Calls {
		n.follow(call.Name, true, seen, func(_ string, f function, _ bool) { n.open = n.open || f.Anything })
	}
	n.open = n.open || cell.facts.Anything
	checked := !n.open && !cell.facts.Broken && !freshness.ExpectsError(cell.Cell)
	if checked {
		for _, use := range cell.facts.Needs {
			n.need(cell, use, "", true)
		}
	}
	for _, name := range mayBind(cell.facts) {
		n.defined[name] = true
	}
	if checked {
		n.lateNeeds(cell)
	}
	for _, name := range cell.facts.Gone {
		n.defined[name], n.deleted[name] = false, cell.Cell
	}
}

// lateNeeds checks what the functions that the cell calls will read.
func (n *names) lateNeeds(cell codeCell) {
	seen := map[string]bool{}
	for _, call := range cell.facts.Calls {
		if call.Via != "" {
			continue
		}
		n.follow(call.Name, true, seen, func(name string, f function, sure bool) {
			for _, use := range f.Needs {
				n.need(cell, pysource.Use{Name: use.Name, Line: call.Line}, name, sure)
			}
		})
	}
}

func (n *names) need(cell codeCell, use pysource.Use, reader string, sure bool) {
	if n.defined[use.Name] || pysource.IsBuiltin(use.Name) || isHistory(use.Name) || !sure && n.definers[use.Name] != nil {
		return
	}
	n.defined[use.Name] = true // one cause, one finding
	f := n.explain(cell.Cell, use.Name)
	f.Line, f.Name = use.Line, use.Name
	if reader != "" {
		f.Message = fmt.Sprintf("`%s`, which `%s` reads, %s", use.Name, reader, f.Message)
	} else {
		f.Message = fmt.Sprintf("`%s` %s", use.Name, f.Message)
	}
	n.report(cell.Cell, f)
}

func (n *names) explain(cell *notebook.Cell, variable string) Finding {
	if by := n.deleted[variable]; by != nil {
		return Finding{Rule: Undefined, Other: by.ID(), Message: "was deleted by " + textview.CellName(by), Fix: "delete it later, or define it again"}
	}
	definers := n.definers[variable]
	if i := slices.IndexFunc(definers, func(d *notebook.Cell) bool { return d.Index() > cell.Index() }); i >= 0 {
		return Finding{
			Rule: DefinedBelow, Other: definers[i].ID(), Message: "is defined only below, in " + textview.CellName(definers[i]),
			Fix: fmt.Sprintf("move that cell, or its definition of `%s`, above this one", variable),
		}
	}
	if definers != nil {
		return Finding{Rule: Undefined, Message: "is read before this cell defines it", Fix: "give it a value first"}
	}
	return Finding{Rule: Undefined, Message: "is not defined in any cell", Fix: "define or import it above, or correct its spelling"}
}

// isHistory recognises IPython's _7 and _i7.
func isHistory(name string) bool {
	rest := strings.TrimRight(name, "0123456789")
	return rest == "_" || rest == "_i"
}
