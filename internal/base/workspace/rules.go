package workspace

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Decision is what a rule says of an agent's call.
type Decision string

// The decisions, from the loosest to the strictest.
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Deny  Decision = "deny"
)

// Stricter returns the stricter of two decisions. "" is none.
func Stricter(a, b Decision) Decision {
	order := []Decision{"", Allow, Ask, Deny}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// A Rule decides the calls that fit all its fields. An empty field fits any.
type Rule struct {
	Agent    string   `toml:"agent" json:"agent,omitempty"`
	Effect   string   `toml:"effect" json:"effect,omitempty"`
	Tool     string   `toml:"tool" json:"tool,omitempty"`
	Path     string   `toml:"path" json:"path,omitempty"`
	Decision Decision `toml:"decision" json:"decision"`
}

// Decide returns the decision of the first rule that fits a call, or "". The call is given as a rule
// with no patterns, and its Path is from the workspace's root, with forward slashes.
func Decide(rules []Rule, call Rule) Decision {
	for _, r := range rules {
		// A second client of one name is numbered, and a rule for that name is meant for it too.
		agent := fits(r.Agent, call.Agent) || fits(r.Agent, strings.TrimSuffix(strings.TrimRight(call.Agent, "0123456789"), "-"))
		inPath := r.Path == "" || call.Path != "" && fitsPath(strings.Split(path.Clean(r.Path), "/"), strings.Split(call.Path, "/"))
		if agent && inPath && fits(r.Effect, call.Effect) && fits(r.Tool, call.Tool) {
			return r.Decision
		}
	}
	return ""
}

func fits(pattern, name string) bool {
	flat := strings.NewReplacer("/", "\x00") // so that * goes past a slash
	ok, _ := path.Match(flat.Replace(pattern), flat.Replace(name))
	return ok || pattern == ""
}

// fitsPath takes ** for any number of folders, and a folder for all that is in it.
func fitsPath(pattern, names []string) bool {
	switch {
	case len(pattern) == 0 || pattern[0] == ".":
		return true
	case pattern[0] == "**":
		return fitsPath(pattern[1:], names) || len(names) > 0 && fitsPath(pattern, names[1:])
	}
	return len(names) > 0 && fits(pattern[0], names[0]) && fitsPath(pattern[1:], names[1:])
}

func checkRules(rules []Rule) error {
	for i, r := range rules {
		if !slices.Contains([]Decision{Allow, Ask, Deny}, r.Decision) {
			return fmt.Errorf("rule %d: decision must be allow, ask or deny", i+1)
		}
		if !slices.Contains([]string{"", "*", "read", "write", "execute", "outside"}, r.Effect) {
			return fmt.Errorf("rule %d: effect must be read, write, execute or outside", i+1)
		}
		if path.IsAbs(r.Path) || strings.Contains(r.Path, `\`) {
			return fmt.Errorf("rule %d: path must start from the workspace's root, with / between folders", i+1)
		}
		for _, pattern := range []string{r.Agent, r.Tool, r.Path} {
			if _, err := path.Match(pattern, ""); err != nil {
				return fmt.Errorf("rule %d: %q is not a pattern", i+1, pattern)
			}
		}
	}
	return nil
}
