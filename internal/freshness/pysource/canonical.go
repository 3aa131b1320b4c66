package pysource

import (
	"strconv"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// A Canonical is a cell's syntax tree as text, so that comments, layout and quotes make no difference.
type Canonical struct {
	Rest    string   // all but Imports
	Imports []Import // those at the top level that name what they bind
}

// An Import is one name that an import statement binds.
type Import struct {
	Name, Module string // np and numpy; Path and pathlib.Path
	After        int    // how many other statements come before it
	Aliased      bool
}

// Canonicalise reports false for a cell that does not parse, or whose body belongs to a cell magic.
func Canonicalise(source string) (c Canonical, ok bool) {
	lines := tidy(source)
	if lines == nil || strings.HasPrefix(lines[firstText(lines)], "%%") {
		return c, false
	}
	a := &analyser{}
	w := &canonicalWriter{code: withoutCredentials(a.mask(lines))}
	if w.code != strings.Join(lines, "\n") { // which credential it names counts
		return c, false
	}
	ok = withTree(w.code, func(root *sitter.Node) {
		w.cursor = root.Walk()
		defer w.cursor.Close()
		w.module()
	})
	for _, m := range a.magics {
		w.word(m.name + " " + m.args)
	}
	return Canonical{w.out.String(), w.imports}, ok && !w.cut
}

type canonicalWriter struct {
	cursor  *sitter.TreeCursor
	code    string
	out     strings.Builder
	imports []Import
	cut     bool
}

func (w *canonicalWriter) word(text string) {
	w.out.WriteString(strconv.Itoa(len(text)) + ":" + text)
}

func (w *canonicalWriter) text(n *sitter.Node) string { return w.code[n.StartByte():n.EndByte()] }

func (w *canonicalWriter) module() {
	statements := 0
	for more := w.cursor.GotoFirstChild(); more; more = w.cursor.GotoNextSibling() {
		if n := w.cursor.Node(); !w.takeImport(n, statements) && n.Kind() != "comment" {
			w.node("module", 0)
			statements++
		}
	}
}

func (w *canonicalWriter) takeImport(n *sitter.Node, after int) bool {
	if n.Kind() != "import_statement" && n.Kind() != "import_from_statement" || strings.Contains(w.text(n), "*") {
		return false
	}
	from := ""
	if module := n.ChildByFieldName("module_name"); module != nil {
		from = w.text(module) + "."
	}
	cursor := n.Walk()
	defer cursor.Close()
	for _, name := range n.ChildrenByFieldName("name", cursor) {
		bound, _, _ := strings.Cut(w.text(&name), ".")
		module := w.text(&name)
		if alias := name.ChildByFieldName("alias"); alias != nil {
			bound, module = w.text(alias), w.text(name.ChildByFieldName("name"))
		}
		w.imports = append(w.imports, Import{bound, from + module, after, name.ChildByFieldName("alias") != nil})
	}
	return true
}

func (w *canonicalWriter) node(parent string, depth int) {
	n := w.cursor.Node()
	kind := n.Kind()
	switch {
	case depth == maxDepth:
		w.cut = true
	case kind == "comment", kind == "line_continuation":
	case (kind == "(" || kind == ")") && among(parent, "parenthesized_expression tuple import_from_statement"):
	case kind == "," && among(parent, "argument_list list set dictionary parameters tuple expression_list import_from_statement"):
	case kind == "string":
		w.word(canonicalString(w.text(n)))
	case !w.cursor.GotoFirstChild():
		w.word(w.text(n))
	default:
		name := strings.Replace(kind, "expression_list", "tuple", 1)
		if kind != "parenthesized_expression" {
			w.out.WriteString("(" + name + " ")
		}
		for more := true; more; more = w.cursor.GotoNextSibling() {
			w.node(kind, depth+1)
		}
		if w.cursor.GotoParent(); kind != "parenthesized_expression" {
			w.out.WriteString(")")
		}
	}
}

// canonicalString gives a literal one kind of quotes, where that can't change its value.
func canonicalString(literal string) string {
	start := strings.IndexAny(literal, `'"`)
	if start < 0 {
		return literal
	}
	inside := strings.Trim(literal[start:], literal[start:start+1])
	if strings.ContainsAny(inside, `'"`) || strings.HasSuffix(inside, `\`) {
		return literal
	}
	return strings.ToLower(literal[:start]) + `"` + inside + `"`
}
