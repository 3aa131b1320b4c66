package freshness

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// A cell is the same cell while its syntax tree is the same, unless an output shows its text.

// hashSyntax hashes a cell's syntax tree with the imports for which keep is true. It returns "" if there is none.
func hashSyntax(source string, keep func(pysource.Import) bool) string {
	canonical, ok := pysource.Canonicalise(source)
	if !ok {
		return ""
	}
	h := newHasher().add(canonical.Rest)
	for _, i := range canonical.Imports {
		if keep == nil || keep(i) {
			h.add(i.Name, i.Module, strconv.Itoa(i.After), strconv.FormatBool(i.Aliased))
		}
	}
	return h.sum()
}

// A codeID is the hashes of some code: of its text and, where the layout does not count, of its syntax tree.
type codeID struct{ source, syntax string }

func (s *Stamp) code() codeID { return codeID{s.Source, s.Syntax} }

func (id codeID) is(source string) bool {
	return id.source == HashSource(source) || id.syntax != "" && id.syntax == hashSyntax(source, nil)
}

// String is what tokens are made from.
func (id codeID) String() string {
	if id.syntax != "" {
		return id.syntax
	}
	return id.source
}

// IsOf reports whether the stamp's run was of this code, however it is laid out.
func (s *Stamp) IsOf(source string) bool { return s.code().is(source) }

// addedImports returns the names of the imports that a cell has gained since its run, if they set nothing and
// are the only change. What the cell made then is what it would make now.
func (s *Stamp) addedImports(source string) (names []string) {
	inert := true
	if s.Syntax == "" || !strings.Contains(source, "import") || s.Syntax != hashSyntax(source, func(i pysource.Import) bool {
		if s.Writes[i.Name] == "" {
			names = append(names, i.Name)
			inert = inert && probe.InertImport(i.Module) && s.Reads[i.Name].Token == "" && !slices.Contains(s.Free, i.Name)
		}
		return s.Writes[i.Name] != ""
	}) || !inert {
		return nil
	}
	return names
}

// noteCode gives the stamp the identity of the code that ran.
func (r *recording) noteCode() {
	if !r.showsSource() && pysource.IsPython(r.Notebook.Language()) {
		r.Stamp.Syntax = hashSyntax(r.Source, nil)
	}
}

// showsSource recognises tracebacks and warnings by the names that IPython gives to cells.
func (e Execution) showsSource() bool {
	return e.Facts.ShowsSource || slices.ContainsFunc(e.Outputs, func(o notebook.Output) bool {
		return o.Type == notebook.Error || o.Type == notebook.Stream && (strings.Contains(o.Text, "ipykernel_") || strings.Contains(o.Text, "<ipython-input"))
	})
}

// hashShown hashes the texts of the cells whose functions and classes a run may have shown.
func hashShown(nb *notebook.Notebook, reads map[string]Version, textOf func(*notebook.Cell) string) string {
	h := newHasher()
	for _, name := range slices.Sorted(maps.Keys(reads)) {
		if maker := nb.Cell(reads[name].Cell); maker != nil && IsVariable(name) && definesCode(maker.Source()) {
			h.add(textOf(maker))
		}
	}
	return h.sum()
}

func (r *recording) noteShown() {
	if r.Facts.ShowsSource {
		r.Stamp.Shown = hashShown(r.Notebook, r.Stamp.Reads, func(c *notebook.Cell) string { return r.ran[c.ID()].source })
	}
}

// showsOldText reports whether a cell's output has the text of another that has since been laid out anew.
func (w *walk) showsOldText(stamp *Stamp) bool {
	return stamp.Shown != "" && stamp.Shown != hashShown(w.Notebook, stamp.Reads, func(c *notebook.Cell) string { return HashSource(c.Source()) })
}
