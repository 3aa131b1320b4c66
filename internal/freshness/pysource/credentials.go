package pysource

import (
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

const credentialStart = "${credentials."

var credential = lazyregexp.Regexp(`\$\{credentials\.([\w-]+)\}`)

// withoutCredentials replaces each credential's placeholder with something that is a value in code, and
// names no variable in an f-string or on a shell line.
func withoutCredentials(source string) string {
	if !strings.Contains(source, credentialStart) {
		return source
	}
	return credential().ReplaceAllString(source, "(0)")
}

// Credentials lists the names in the placeholders that a cell needs resolved: not those in comments, or
// under a cell magic whose body is only text.
func Credentials(source string) (names []string) {
	if !strings.Contains(source, credentialStart) {
		return nil
	}
	lines := tidy(source)
	if lines == nil {
		return nil
	}
	if first := lines[firstText(lines)]; strings.HasPrefix(first, "%%") {
		if m, ok := escaped(first); ok && !among(m.name, "%bash %sh %script %sx %system %time %timeit %capture") {
			return nil
		}
	}
	var lex lexer
	for _, line := range lines {
		if _, m, found := findMagic(line); found && lex.atStatement() {
			if m.name == "%ai" {
				continue
			}
			line, _, _ = strings.Cut(line, " #")
		} else {
			line = line[:lex.scan(line)]
		}
		for _, found := range credential().FindAllStringSubmatch(line, -1) {
			names = append(names, found[1])
		}
	}
	return names
}
