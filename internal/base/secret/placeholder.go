package secret

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

const opening = "${credentials."

// Placeholder returns what stands for a credential in code.
func Placeholder(name string) string { return opening + name + "}" }

// Mark returns what stands for a credential's value in redacted text.
func Mark(name string) string { return "[redacted " + name + "]" }

// Names lists the credentials that a text has placeholders for, each once.
func Names(text string) (names []string) {
	for {
		var found bool
		if _, text, found = strings.Cut(text, opening); !found {
			return names
		}
		if n := nameLength(text); n > 0 && strings.HasPrefix(text[n:], "}") && !slices.Contains(names, text[:n]) {
			names = append(names, text[:n])
		}
	}
}

func nameLength(text string) int {
	for i := range len(text) {
		if !plain(rune(text[i])) && text[i] != '_' && text[i] != '-' {
			return i
		}
	}
	return len(text)
}

// WithPlaceholders replaces the values in a text with their placeholders. It reports false if one is left
// in some encoding, for which no placeholder stands.
func (s *Set) WithPlaceholders(text string) (string, bool) {
	var pairs []string
	for _, name := range Names(text) {
		pairs = append(pairs, Placeholder(name), Placeholder(name))
	}
	for _, v := range slices.SortedFunc(slices.Values(s.Values()), func(a, b Value) int { return len(b.Text) - len(a.Text) }) {
		if now, _ := Get(v.Name, nil); now == v.Text { // not one that has been replaced since, or is another caller's
			pairs = append(pairs, v.Text, Placeholder(v.Name))
		}
	}
	text = strings.NewReplacer(pairs...).Replace(text)
	return text, s.Redact(text) == text
}

// Fill returns settings with the values of the credentials that they name.
func Fill(settings map[string]string, getenv func(string) string) (map[string]string, error) {
	values := map[string]string{}
	for key, text := range settings {
		var pairs []string
		for _, name := range Names(text) {
			value, ok := Get(name, getenv)
			if !ok {
				return nil, fault.New(fault.NotFound, "the setting %s needs the credential %s, which is not set", key, name).Next("nbkeel secret set %s", name)
			}
			pairs = append(pairs, Placeholder(name), value)
		}
		values[key] = strings.NewReplacer(pairs...).Replace(text)
	}
	return values, nil
}
