package pysource

import "strings"

// cell renames in a stretch of IPython. The magics are blanked for the parser in a way that moves nothing.
func (r *renamer) cell(start, end int, s *scope, depth int) {
	text := credential().ReplaceAllStringFunc(r.source[start:end], func(found string) string { return strings.Repeat("0", len(found)) })
	lines := strings.SplitAfter(text, "\n")
	var lex lexer
	var code strings.Builder
	for i := 0; i < len(lines); i++ {
		at, line := start+code.Len(), strings.TrimRight(lines[i], "\r\n")
		keep, m, found := findMagic(line)
		if !found || !lex.atStatement() || depth == maxNesting {
			lex.scan(line)
			code.WriteString(lines[i])
			continue
		}
		whole := lines[i]
		for ; strings.HasSuffix(strings.TrimRight(whole, "\r\n"), `\`) && i+1 < len(lines); i++ {
			whole += lines[i+1]
		}
		args := at + strings.LastIndex(line, m.args)
		if r.magic(m, args, at+len(strings.TrimRight(whole, "\r\n")), s, depth); strings.HasPrefix(line, "%%") && strings.TrimSpace(code.String()) == "" {
			r.body(m, at+len(whole), end, s, depth)
			return
		}
		kept := line[:len(strings.TrimSuffix(keep, "= "))] + map[bool]string{true: "="}[strings.HasSuffix(keep, "= ")]
		code.WriteString(kept + "0" + strings.Repeat(" ", max(len(whole)-len(kept)-2, 0)) + "\n"[:min(len(whole)-len(kept)-1, 1)])
	}
	if !r.python(code.String(), start, s) {
		r.doubt(start, end)
	}
}

// magic takes the stretch that has its arguments.
func (r *renamer) magic(m magic, start, end int, s *scope, depth int) {
	switch {
	case m.name == "%pinfo" || m.name == "%capture" || m.name == "%xdel":
		r.words(start, end, s, func(before, _ string) bool { return !strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "-") })
	case among(m.name, pythonMagics):
		r.cell(start+len(m.args)-len(withoutOptions(m)), end, s, depth+1)
	default:
		r.expansions(m, start, end, s)
	}
}

func (r *renamer) body(m magic, start, end int, s *scope, depth int) {
	switch {
	case among(m.name, pythonMagics):
		r.cell(start, end, s, depth+1)
	case among(m.name, "%sql %sx %system %ai"):
		r.expansions(m, start, end, s)
	default:
		r.doubt(start, end)
	}
}

// expansions renames $x and {x}, and in SQL also :x and the x of x <<.
func (r *renamer) expansions(m magic, start, end int, s *scope) {
	sql, text := m.name == "%sql", r.source[start:end]
	r.words(start, end, s, func(before, after string) bool {
		return m.name != "%ai" && strings.HasSuffix(before, "$") && !strings.HasSuffix(before, "$$") ||
			sql && (strings.HasSuffix(before, ":") && !strings.HasSuffix(before, "::") || strings.HasPrefix(strings.TrimSpace(after), "<<"))
	})
	for at := 0; strings.Contains(text[at:], "}"); {
		closing := at + strings.IndexByte(text[at:], '}')
		if open := at + strings.LastIndexByte(text[at:closing], '{'); open >= at && (sql || !strings.HasSuffix(text[:open], "{")) {
			inside := strings.TrimLeft(text[open+1:closing], " ")
			if !r.python(`f"""{`+inside+`}"""`, start+closing-len(inside)-len(`f"""{`), s) {
				r.doubt(start+open, start+closing)
			}
		}
		at = closing + 1
	}
	r.doubt(start, end)
}

// words takes each of the two names in a stretch for a variable where its surroundings say so.
func (r *renamer) words(start, end int, s *scope, isVariable func(before, after string) bool) {
	text := r.source[start:end]
	for _, name := range []string{r.from, r.to} {
		for _, at := range WordsAt(text, name) {
			if isVariable(text[:at], text[at+len(name):]) {
				r.name(&node{text: name, start: int32(start + at - r.base)}, s, r.to)
			}
		}
	}
}
