package pysource

import (
	"strconv"
	"strings"
)

// placeholder starts the name that stands for a magic in masked code. The magic's number follows.
const placeholder = "__nbkeel_magic_"

// A magic is a line that only IPython understands.
type magic struct {
	name string // %time, or ! for a shell line
	args string
}

// automagics are the magics that people write without their % sign.
const automagics = `cd ls ll pwd cat cp mv rm mkdir rmdir man more less clear env set_env pip conda mamba uv who whos
who_ls history run time timeit prun matplotlib pylab load load_ext reload_ext autoreload reset store lsmagic pinfo`

// tidy does what IPython does to a whole cell: it takes off prompts and a common indent. Lines keep their numbers.
// It returns nil if no text is left.
func tidy(source string) []string {
	if strings.Contains(source, "\r") {
		source = strings.ReplaceAll(source, "\r\n", "\n")
	}
	lines := strings.Split(source, "\n")
	first := firstText(lines)
	if first == len(lines) {
		return nil
	}
	text := strings.TrimLeft(lines[first], " \t")
	indent := lines[first][:len(lines[first])-len(text)]
	prompted := strings.HasPrefix(text, ">>>") || strings.HasPrefix(text, "In [")
	for i, line := range lines {
		if lines[i] = strings.TrimPrefix(line, indent); prompted {
			lines[i] = withoutPrompt(lines[i])
		}
	}
	if firstText(lines) == len(lines) {
		return nil
	}
	return lines
}

func firstText(lines []string) int {
	for i, line := range lines {
		if strings.TrimSpace(line) != "" {
			return i
		}
	}
	return len(lines)
}

func withoutPrompt(line string) string {
	text := strings.TrimLeft(line, " ")
	if _, rest, ok := strings.Cut(text, "]:"); ok && strings.HasPrefix(text, "In [") {
		return strings.TrimPrefix(rest, " ")
	}
	for _, prompt := range [...]string{">>>", "...:", "..."} {
		if rest, ok := strings.CutPrefix(text, prompt); ok {
			return strings.TrimPrefix(rest, " ")
		}
	}
	return line
}

// mask returns lines as plain Python, with a placeholder for each magic, which it adds to a.magics.
func (a *analyser) mask(lines []string) string {
	var lex lexer
	for i := 0; i < len(lines); i++ {
		keep, m, found := "", magic{}, false
		if lex.atStatement() {
			keep, m, found = findMagic(lines[i])
		}
		if !found {
			lex.scan(lines[i])
			continue
		}
		lines[i] = keep + placeholder + strconv.Itoa(len(a.magics))
		parts := []string{strings.TrimSuffix(m.args, `\`)}
		for more := strings.HasSuffix(m.args, `\`); more && i+1 < len(lines); {
			i++
			var part string
			part, more = strings.CutSuffix(lines[i], `\`)
			parts, lines[i] = append(parts, part), ""
		}
		a.magics = append(a.magics, magic{m.name, strings.Join(parts, " ")})
	}
	return strings.Join(lines, "\n")
}

// findMagic returns the magic on a line that starts a statement, and the Python before it.
func findMagic(line string) (keep string, m magic, found bool) {
	text := strings.TrimLeft(line, " \t")
	indent := line[:len(line)-len(text)]
	if text = strings.TrimRight(text, " \t"); text == "" || text[0] == '#' {
		return "", magic{}, false
	}
	if (text[0] == '?' || text[len(text)-1] == '?' && text[0] != '!') && !strings.ContainsAny(strings.Trim(text, "? "), ` #"'`) {
		return indent, magic{"%pinfo", strings.Trim(text, "? ")}, true
	}
	if m, ok := escaped(text); ok {
		return indent, m, true
	}
	if left, right, ok := strings.Cut(line, "="); ok && !strings.ContainsAny(left, "#") && balanced(left) {
		if m, ok := escaped(strings.TrimSpace(right)); ok {
			return left + "= ", m, true
		}
	}
	m, found = automagic(text)
	return indent, m, found && indent == ""
}

func balanced(code string) bool {
	var lex lexer
	lex.scan(code)
	return lex.atStatement() && !lex.unclosed
}

func escaped(text string) (magic, bool) {
	if strings.HasPrefix(text, "!") {
		return magic{"!", strings.TrimLeft(text, "! ")}, true
	}
	rest := strings.TrimLeft(text, "% ")
	if name := nameAt(rest); name != "" && text[0] == '%' {
		return magic{"%" + name, strings.TrimSpace(rest[len(name):])}, true
	}
	return magic{}, false
}

// automagic finds only those that can't be Python. A bare `ls` may be a variable: see analyser.statement.
func automagic(text string) (magic, bool) {
	name, args, _ := strings.Cut(text, " ")
	if args = strings.TrimSpace(args); args == "" || !among(name, automagics) {
		return magic{}, false
	}
	word := nameAt(args)
	option := len(args) > 1 && strings.ContainsAny(args[:1], "-/.") && args[1] != ' ' && args[1] != '='
	is := word != "" && !among(word, "if in is and or not for") || option || strings.ContainsAny(args[:1], `"'~${0123456789`)
	return magic{"%" + name, args}, is
}

// A lexer knows enough of Python to tell where statements start.
type lexer struct {
	quote     string // of the string that is open
	depth     int
	continued bool
	unclosed  bool // the last line ended in a string that can't go on
}

func (l *lexer) atStatement() bool { return l.quote == "" && l.depth == 0 && !l.continued }

// scan takes a line, and returns its length without its comment.
func (l *lexer) scan(line string) int {
	l.continued = false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
			l.continued = i == len(line)
		case l.quote != "":
			if c == l.quote[0] && strings.HasPrefix(line[i:], l.quote) {
				i += len(l.quote) - 1
				l.quote = ""
			}
		case c == '#':
			return i
		case c == '"' || c == '\'':
			l.quote = line[i : i+1]
			if i+2 < len(line) && line[i+1] == c && line[i+2] == c {
				l.quote = line[i : i+3]
				i += 2
			}
		case c == '(' || c == '[' || c == '{':
			l.depth++
		case c == ')' || c == ']' || c == '}':
			l.depth = max(l.depth-1, 0)
		}
	}
	if l.unclosed = len(l.quote) == 1 && !l.continued; l.unclosed {
		l.quote = ""
	}
	return len(line)
}
