package pysource

import (
	"strconv"
	"strings"
)

const (
	// foreignMagics have a body that is not Python, or is Python for another process.
	foreignMagics = `%bash %sh %script %system %sx %cmd %perl %ruby %python %python2 %python3 %pypy %html %HTML %js
%javascript %latex %markdown %svg %SVG %writefile %file %sql`
	// openMagics may bind any name.
	openMagics     = `%run %pylab %load %loadpy %paste %cpaste %edit %macro %reset %reset_selective %cython %fortran %R %octave`
	harmlessMagics = `%time %timeit %prun %capture %pinfo %pinfo2 %pdoc %psource %who %whos %who_ls %pwd %ls %ll %cat
%lsmagic %ai %history %html %HTML %latex %markdown %svg %SVG`
	// pythonMagics run their arguments or their body as Python.
	pythonMagics = `%time %timeit %prun %debug %memit %capture`
	// maxNesting bounds magics in magics, each of which is parsed anew.
	maxNesting = 16
)

// cell analyses IPython code that starts at a line.
func (a *analyser) cell(lines []string, line int32) value {
	if a.nesting == maxNesting {
		a.facts.Broken = true
		return nil
	}
	a.nesting++
	defer func(shown *node) { a.nesting, a.shown = a.nesting-1, shown }(a.shown)
	first := firstText(lines)
	if first < len(lines) && strings.HasPrefix(lines[first], "%%") {
		if m, ok := escaped(lines[first]); ok {
			return a.magic(m, lines[first+1:], line+int32(first))
		}
	}
	tree, ok := parse(a.mask(lines), line)
	a.facts.Broken = a.facts.Broken || !ok
	a.shown = tree.last()
	if a.scope != nil && a.scope.open {
		a.scope.declare(tree)
	}
	return a.visit(tree)
}

// masked returns the magic that a name stands for.
func (a *analyser) masked(name string) (magic, bool) {
	if number, ok := strings.CutPrefix(name, placeholder); ok {
		if i, err := strconv.Atoi(number); err == nil && i < len(a.magics) {
			return a.magics[i], true
		}
	}
	return magic{}, false
}

// magic analyses a magic. Only a cell magic has a body.
func (a *analyser) magic(m magic, body []string, line int32) value {
	words := strings.Fields(m.args)
	for i, word := range words {
		words[i] = strings.Trim(word, `"'`)
	}
	a.out.call(Call{Name: m.name, Line: int(line), Strings: words, Bare: len(words) == 0, Harmless: among(m.name, harmlessMagics)})
	code := func() value {
		v := a.cell(tidy(withoutOptions(m)), line)
		return append(v, a.cell(tidy(strings.Join(body, "\n")), line+1)...)
	}
	switch m.name {
	case "%time", "%prun", "%debug", "%memit":
		return code()
	case "%timeit":
		a.aside(func() { a.within(&scope{open: true}, func() { code() }) })
	case "%capture":
		a.cell(tidy(strings.Join(body, "\n")), line+1)
		if len(words) > 0 && isName(words[len(words)-1]) {
			a.bind(words[len(words)-1], line, nil)
		}
	case "%pinfo", "%pinfo2", "%pdoc", "%psource":
		a.glance(nameAt(m.args), line)
	case "%ai":
		a.expand(m.args, line)
		a.prompt(body, line+1)
	default:
		a.expand(m.args, line)
		a.namesInMagic(m, words, line)
		a.foreign(m, body, line)
	}
	return nil
}

// namesInMagic covers the magics whose arguments are variables.
func (a *analyser) namesInMagic(m magic, words []string, line int32) {
	restores := m.name == "%store" && among("-r", m.args)
	if among(m.name, openMagics) || restores && len(words) == 1 {
		a.out.anything = true
	}
	for i, word := range words {
		switch {
		case !isName(word):
		case restores, m.name == "%sql" && i+1 < len(words) && words[i+1] == "<<",
			i > 0 && among(words[i-1], "--out --err --proc"):
			a.bind(word, line, nil)
		case m.name == "%aimport":
			a.bind(word, line, nil)
		case m.name == "%xdel":
			a.unbind(word, line)
		case m.name == "%store", i > 0 && words[i-1] == "-i":
			a.glance(word, line)
		}
	}
}

// foreign covers the body of a cell magic that nbkeel has no rule for.
func (a *analyser) foreign(m magic, body []string, line int32) {
	if len(body) == 0 {
		return
	}
	a.facts.Foreign = true
	text := strings.Join(body, "\n")
	if among(m.name, "%sql %sx %system") {
		a.expand(text, line+1)
	}
	if m.name == "%sql" {
		a.marked(text, ':', line+1)
		a.namesInMagic(m, strings.Fields(text), line+1)
	}
	if among(m.name, foreignMagics) {
		return
	}
	// An extension's magic may run its body, or make names from it.
	a.out.anything = true
	if tree, ok := parse(a.mask(body), line+1); ok {
		a.softly(func() { a.aside(func() { a.visit(tree) }) })
	}
}

// withoutOptions returns the statement in the arguments of a magic such as %timeit -n 10 f().
func withoutOptions(m magic) string {
	args := m.args
	for m.name != "%time" && strings.HasPrefix(args, "-") || strings.HasPrefix(args, "--") {
		option, rest, _ := strings.Cut(args, " ")
		args = strings.TrimSpace(rest)
		if m.name == "%prun" && among(option, "-l -s -T -D") || m.name != "%prun" && among(option, "-n -r -p -v -b") {
			_, rest, _ = strings.Cut(args, " ")
			args = strings.TrimSpace(rest)
		}
	}
	return args
}

// expand reads $x and {x}. IPython leaves them to the shell when there is no such name.
func (a *analyser) expand(text string, line int32) {
	a.marked(text, '$', line)
	for {
		inside, rest, ok := strings.Cut(text, "}")
		if !ok {
			return
		}
		text = rest
		if open := strings.LastIndexByte(inside, '{'); open >= 0 {
			a.embedded(inside[open+1:], line)
		}
	}
}

// embedded analyses an expression that was found in text, and so may be no such thing.
func (a *analyser) embedded(code string, line int32) {
	tree, ok := parse(strings.TrimSpace(code), line)
	if !ok || strings.Contains(code, placeholder) {
		a.glance(nameAt(code), line) // as in {x:>5} and {x!r}
		return
	}
	if expression := tree.kid(0); expression.kind == kStatement && expression.kid(0).kind == kAssign {
		a.glance(nameAt(code), line)
	} else if expression.kind == kStatement {
		a.softly(func() { a.maybe(func() { a.visit(expression.kid(0)) }) })
	}
}

// marked reads each name in text that follows a mark.
func (a *analyser) marked(text string, mark byte, line int32) {
	for i := range len(text) {
		if text[i] == mark {
			a.glance(nameAt(text[i+1:]), line)
		}
	}
}
