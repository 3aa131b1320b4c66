package params

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/secret"
)

// HideSecrets replaces with its placeholder each credential's value in the parameters, and the value of
// each parameter that is named like a secret. It returns the variables that supply the latter.
func (f *Flags) HideSecrets() (env []string) {
	hide := func(pairs []string) []string {
		pairs = slices.Clone(pairs)
		for i, pair := range pairs {
			name, given, found := strings.Cut(pair, "=")
			if !found {
				continue
			}
			value, hidden := secret.Current().WithPlaceholders(given)
			if !hidden || value == given && looksSecret(name, value) {
				credential := credentialFor(name)
				value, env = secret.Placeholder(credential), append(env, secret.OverridePrefix+credential+"="+given)
				secret.Learn(credential, given)
			}
			pairs[i] = name + "=" + value
		}
		return pairs
	}
	f.Parameters, f.Strings = hide(f.Parameters), hide(f.Strings)
	return env
}

func credentialFor(parameter string) string {
	return regexp.MustCompile(`\W`).ReplaceAllString(parameter, "_")
}

func looksSecret(name, value string) bool {
	if len(value) < secret.Shortest || secret.Names(value) != nil || slices.Contains([]string{"True", "False", "None"}, value) {
		return false
	}
	return regexp.MustCompile(`(?i)(password|passwd|passphrase|secret|token|(api|access|secret|private)_?key)$`).MatchString(name) &&
		!regexp.MustCompile(`(?i)(^|_)(pad|bos|eos|unk|sep|cls|mask|start|stop|end|page|per)_?token$`).MatchString(name)
}

// hiddenNotes tells of the parameters that the notebook no longer holds the values of.
func (f Flags) hiddenNotes(getenv func(string) string) (notes []string) {
	for _, pair := range slices.Concat(f.Parameters, f.Strings) {
		name, value, _ := strings.Cut(pair, "=")
		if credential := credentialFor(name); value == secret.Placeholder(credential) && getenv != nil && getenv(secret.OverridePrefix+credential) != "" {
			notes = append(notes, fmt.Sprintf("%s looks like a secret, so the notebook has %s in its place; "+
				"give it on each run, or store it: nbkeel secret set %s", name, value, credential))
		}
	}
	return notes
}
