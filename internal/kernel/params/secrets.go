package params

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nbkeel/nbkeel/internal/base/secret"
)

// HideSecrets replaces with its placeholder each credential's value in the parameters, and the value of
// each parameter that is named like a secret. It returns the variables that supply the latter.
func (f *Flags) HideSecrets() (env []string) {
	hide := func(name, given string) string {
		value, hidden := secret.Current().WithPlaceholders(given)
		if !hidden || value == given && looksSecret(name, value) {
			credential := credentialFor(name)
			value, env = secret.Placeholder(credential), append(env, secret.OverridePrefix+credential+"="+given)
			secret.Learn(credential, given)
		}
		return value
	}
	f.Parameters, f.Strings, f.Documents = slices.Clone(f.Parameters), slices.Clone(f.Strings), slices.Clone(f.Documents)
	for i, text := range f.Documents {
		f.Documents[i] = hideInYAML(text, hide)
	}
	for _, pairs := range [][]string{f.Parameters, f.Strings} {
		for i, pair := range pairs {
			if name, given, found := strings.Cut(pair, "="); found {
				pairs[i] = name + "=" + hide(name, given)
			}
		}
	}
	return env
}

// hideInYAML names a nested value by the keys above it, as in db_password.
func hideInYAML(text string, hide func(name, value string) string) string {
	top, err := parseYAML(text)
	if err != nil || top == nil { // it will be refused, but is logged
		setting := regexp.MustCompile(`([\w-]+)["']?[ \t]*[:=][ \t]*["']?([^\s"',}]+)`)
		return setting.ReplaceAllStringFunc(text, func(found string) string {
			if parts := setting.FindStringSubmatch(found); looksSecret(credentialFor(parts[1]), parts[2]) {
				return strings.TrimSuffix(found, parts[2]) + "redacted"
			}
			return found
		})
	}
	changed := false
	var walk func(name string, n *yaml.Node)
	walk = func(name string, n *yaml.Node) {
		if n.Kind == yaml.ScalarNode && n.Tag != "!!null" && n.Tag != "!!bool" {
			if value := hide(credentialFor(name), n.Value); value != n.Value {
				n.Value, n.Tag, n.Style, changed = value, "!!str", yaml.DoubleQuotedStyle, true
			}
		}
		for i, item := range n.Content {
			if n.Kind == yaml.SequenceNode {
				walk(fmt.Sprint(name, "_", i), item)
			} else if i%2 == 1 {
				walk(strings.TrimPrefix(name+"_"+n.Content[i-1].Value, "_"), item)
			}
		}
	}
	if walk("", top); !changed {
		return text
	}
	hidden, _ := yaml.Marshal(top)
	return string(hidden)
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
func hiddenNotes(all []parameter, getenv func(string) string) (notes []string) {
	for _, p := range all {
		for _, credential := range secret.Names(p.literal) {
			if strings.HasPrefix(credential, credentialFor(p.name)) && getenv != nil && getenv(secret.OverridePrefix+credential) != "" {
				notes = append(notes, fmt.Sprintf("%s looks like a secret, so the notebook has %s in its place; "+
					"give it on each run, or store it: nbkeel secret set %[1]s", credential, secret.Placeholder(credential)))
			}
		}
	}
	return notes
}
