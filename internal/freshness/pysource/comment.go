package pysource

import "strings"

// Comment makes each line a comment.
func Comment(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r", "\n"), "\n") // Python ends a line at either
	for i, line := range lines {
		lines[i] = strings.TrimSuffix("# "+line, " ")
	}
	return strings.Join(lines, "\n")
}

// CommentMagics makes a cell into plain Python, with a comment for each line that only IPython understands.
func CommentMagics(source string) string {
	lines := strings.Split(source, "\n")
	if first := firstText(lines); first < len(lines) && strings.HasPrefix(lines[first], "%%") {
		if m, _ := escaped(lines[first]); !among(m.name, pythonMagics) {
			return Comment(source)
		}
	}
	var lex lexer
	for i, continued := 0, false; i < len(lines); i++ {
		if _, _, found := findMagic(lines[i]); !continued && (!found || !lex.atStatement()) {
			lex.scan(lines[i])
			continue
		}
		text := strings.TrimLeft(lines[i], " \t")
		indent := lines[i][:len(lines[i])-len(text)]
		if indent != "" && !continued {
			indent += "pass  " // it may be all of a block
		}
		lines[i], continued = indent+"# "+text, strings.HasSuffix(text, `\`)
	}
	return strings.Join(lines, "\n")
}
