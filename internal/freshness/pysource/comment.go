package pysource

import (
	"slices"
	"strings"
)

// Comment makes each line a comment.
func Comment(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r", "\n"), "\n") // Python ends a line at either
	for i, line := range lines {
		lines[i] = strings.TrimSuffix("# "+line, " ")
	}
	return strings.Join(lines, "\n")
}

// CommentMagics makes a cell into plain Python, with a comment for each line that only IPython understands.
// A statement that is timed stays. It also returns the lines, from 1, whose work is lost.
func CommentMagics(source string) (python string, lost []int) {
	lines := strings.Split(source, "\n")
	if first := firstText(lines); first < len(lines) && strings.HasPrefix(lines[first], "%%") {
		if m, _ := escaped(lines[first]); !among(m.name, pythonMagics) {
			return Comment(source), []int{first + 1}
		}
	}
	var lex lexer
	for i, continued := 0, false; i < len(lines); i++ {
		keep, m, found := findMagic(lines[i])
		if !continued && (!found || !lex.atStatement()) {
			lex.scan(lines[i])
			continue
		}
		if _, parses := parse(m.args, 1); !continued && parses && m.name == "%time" && m.args != "" && !strings.HasPrefix(strings.TrimSpace(lines[i]), "%%") {
			lines[i] = keep + m.args + "  # %time"
			continue
		}
		if !continued && !among(m.name, "%time %timeit %matplotlib %load_ext %autoreload %config %precision %pinfo") {
			lost = append(lost, i+1)
		}
		text := strings.TrimLeft(lines[i], " \t")
		indent := lines[i][:len(lines[i])-len(text)]
		if indent != "" && !continued {
			indent += "pass  " // it may be all of a block
		}
		lines[i], continued = indent+"# "+text, strings.HasSuffix(text, `\`)
	}
	return strings.Join(lines, "\n"), lost
}

// AwaitsAtTop reports whether a cell has an await outside any function, which only IPython allows.
func AwaitsAtTop(source string) bool {
	tree, _ := parse(source, 1)
	var awaits func(n *node) bool
	awaits = func(n *node) bool { return n.kind == kAwait || n.kind != kDef && slices.ContainsFunc(n.kids, awaits) }
	return awaits(tree)
}
