package envfile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

// The syntax is python-dotenv's, for which users' files are written. Go's libraries have that of a shell, which
// takes a password with a dollar in it for a variable.

const blank = `[^\S\n]*`

var (
	// Its groups: the name, a value in single quotes, in double quotes, and in none.
	entry = lazyregexp.Regexp(`\A` + blank + `(?:(?:export[^\S\n]+)?([^=#\s'"]+)` + blank + `(?:=(?:` +
		blank + `('(?s:\\.|[^'\\])*')|` + blank + `("(?s:\\.|[^"\\])*")|(` + blank + `(?:[^\s'"].*)?)))?)?` + blank + `(?:#.*)?(?:\n|\z)`)
	comment   = lazyregexp.Regexp(`\s#.*`)
	reference = lazyregexp.Regexp(`\$\{([^}:]*)(?::-([^}]*))?\}`)
)

func unescaper(pairs ...string) *strings.Replacer {
	return strings.NewReplacer(append(pairs, `\\`, `\`, `\'`, `'`)...)
}

// parse returns the variables in a text. ${NAME} and ${NAME:-default} stand for the caller's variable, or else an earlier one.
// An error quotes nothing, as a line may be a secret.
func parse(text string, getenv func(string) string) (map[string]string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	variables, room := map[string]string{}, largest
	expand := func(text string) string {
		value := lookUp(reference().FindStringSubmatch(text), variables, getenv)
		if room -= len(value); room < 0 {
			return ""
		}
		return value
	}
	for rest := text; rest != ""; {
		at := entry().FindStringSubmatchIndex(rest)
		if at == nil || strings.ContainsRune(rest[:at[1]], 0) {
			return nil, fmt.Errorf("line %d is not NAME=VALUE, or has a quote that is not closed", strings.Count(text[:len(text)-len(rest)], "\n")+1)
		}
		if value, isSet := valueIn(rest, at[4:]); isSet {
			variables[rest[at[2]:at[3]]] = reference().ReplaceAllStringFunc(value, expand)
		}
		rest = rest[at[1]:]
	}
	if room < 0 {
		return nil, errors.New("its ${NAME}s stand for more than 1 MiB")
	}
	return variables, nil
}

// valueIn takes the places of the three kinds of value. A name with none sets nothing.
func valueIn(text string, at []int) (value string, isSet bool) {
	switch {
	case at[0] >= 0:
		return unescaper().Replace(text[at[0]+1 : at[1]-1]), true
	case at[2] >= 0:
		return unescaper(`\"`, `"`, `\a`, "\a", `\b`, "\b", `\f`, "\f", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\v`, "\v").Replace(text[at[2]+1 : at[3]-1]), true
	case at[4] >= 0:
		return strings.TrimSpace(comment().ReplaceAllString(text[at[4]:at[5]], "")), true
	}
	return "", false
}

func lookUp(reference []string, earlier map[string]string, getenv func(string) string) string {
	name, fallback := reference[1], reference[2]
	if value, isSet := earlier[name]; isSet {
		fallback = value
	}
	return cmp.Or(getenv(name), fallback)
}
