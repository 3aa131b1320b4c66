package evidence

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// CredentialPrefix tells a credential from an environment variable, among a cell's variables.
const CredentialPrefix = "credential:"

// HashValue stands for the value of a variable in a History. It is keyed, so that it confirms no guess.
func HashValue(name, value string, isSet bool) string {
	if !isSet {
		return "unset"
	}
	mac := hmac.New(sha256.New, new(Vault).loadKey(true))
	mac.Write([]byte(name + "\x00" + value))
	return fmt.Sprintf("%.8x", mac.Sum(nil))
}

// NoteEnvironment records what a new kernel has for the variables that cells have read.
func (w *World) NoteEnvironment(hash func(name string) string) (changed bool) {
	h := w.History()
	for name, then := range h.Variables {
		h.Variables[name] = hash(name)
		changed = changed || h.Variables[name] != then
	}
	return changed
}

func (w *World) variableChange(run CellRun) (name, how string) {
	for _, name := range slices.Sorted(maps.Keys(run.Variables)) {
		if now := w.history.Variables[name]; now != run.Variables[name] {
			if credential, is := strings.CutPrefix(name, CredentialPrefix); is {
				return credential, "it used the credential " + credential + ", which has another value now"
			}
			return name, "it read the environment variable " + name + ", which has another value now"
		}
	}
	return "", ""
}
