package pysource

import (
	"maps"
	"slices"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

// A Module is a Python file split into its plain top-level functions and the rest, all free of layout and comments.
type Module struct {
	rest      part
	functions map[string]part
}

type part struct {
	code  string
	words []string // in its code and its strings
}

var wordPattern = lazyregexp.Regexp(`[\pL_][\pL\pN_]*`)

// SplitModule returns nil for a file that does not parse.
func SplitModule(source string) *Module {
	m, cut := &Module{functions: map[string]part{}}, false
	add := func(to *part, n *sitter.Node) {
		w := &canonicalWriter{code: source, cursor: n.Walk()}
		defer w.cursor.Close()
		w.node("module", 0)
		to.code, cut = to.code+w.out.String()+"\n", cut || w.cut
		to.words = append(to.words, wordPattern().FindAllString(w.text(n), -1)...)
	}
	ok := withTree(source, func(root *sitter.Node) {
		cursor := root.Walk()
		defer cursor.Close()
		for _, n := range root.NamedChildren(cursor) {
			if n.Kind() == "comment" {
				continue
			}
			name, parameters := n.ChildByFieldName("name"), n.ChildByFieldName("parameters")
			if n.Kind() != "function_definition" || name == nil || parameters == nil || strings.HasPrefix(name.Utf8Text([]byte(source)), "__") {
				add(&m.rest, &n)
				continue
			}
			key := source[name.StartByte():name.EndByte()]
			function := m.functions[key]
			add(&function, &n)
			m.functions[key] = function
			if strings.ContainsAny(source[parameters.StartByte():parameters.EndByte()], "=:") { // these are evaluated on import
				add(&m.rest, parameters)
			}
			if returns := n.ChildByFieldName("return_type"); returns != nil {
				add(&m.rest, returns)
			}
		}
	})
	if !ok || cut {
		return nil
	}
	return m
}

// Functions lists the names of the plain functions.
func (m *Module) Functions() []string { return slices.Sorted(maps.Keys(m.functions)) }

// reachesAll are the words with which a module may use a function of its own that it does not name.
var reachesAll = []string{"globals", "locals", "vars", "dir", "eval", "exec", "getattr", "modules", "__dict__", "__globals__", "inspect"}

// Words returns all the words in what an import of the module, and then a use of these names, may run.
func (m *Module) Words(names []string) map[string]bool {
	words := map[string]bool{}
	for waiting := slices.Concat(names, m.rest.words); len(waiting) > 0; waiting = waiting[1:] {
		if word := waiting[0]; !words[word] {
			words[word], waiting = true, append(waiting, m.functions[word].words...)
			if slices.Contains(reachesAll, word) {
				waiting = append(waiting, m.Functions()...)
			}
		}
	}
	return words
}

// Code returns that code, and for each of `present` whether it is a function.
func (m *Module) Code(names, present []string) string {
	code, words := []string{m.rest.code}, m.Words(names)
	for _, name := range m.Functions() {
		if words[name] {
			code = append(code, m.functions[name].code)
		} else if slices.Contains(present, name) {
			code = append(code, name)
		}
	}
	return strings.Join(code, "\n")
}
