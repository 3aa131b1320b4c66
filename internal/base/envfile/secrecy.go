package envfile

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

var (
	secretName = lazyregexp.Regexp(`(?i)pass|pwd|secret|token|key|pin|auth|cred`)
	// settingName finds a name whose last word tells of an ordinary setting.
	settingName = lazyregexp.Regexp(`(?i)(^|_)(env|environment|stage|mode|level|debug|region|zone|tz|locale|lang|format|version|backend|device|model|` +
		`port|name|schema|table|dataset|project|dir|seed|state|size|limit|count|rows|samples|steps|epochs|workers|threads|` +
		`timeout|seconds|ms|days|year)$`)
	// shortAndPlain finds a small number, or a short word in one case.
	shortAndPlain = lazyregexp.Regexp(`^(-?\d{1,8}|[A-Za-z][a-z]{0,6}|[A-Z]{1,7})$`)
	fraction      = lazyregexp.Regexp(`^-?\d{1,8}(\.\d{1,8}|(\.\d{1,8})?[eE]-?\d\d?)$`)
	// commonWords include those of media types, which name the parts of an output.
	commonWords = strings.Fields(`true false none null auto default local localhost 127.0.0.1 0.0.0.0 development production prod test staging
		debug info warning error utf-8 text plain html json latex image jpeg`)
)

// Words returns the short, plain values that may be secrets all the same. Code, file names and other projects' outputs have
// such words by chance, so they are redacted only in what the kernel that was given them shows.
func Words(w *workspace.Workspace, variables map[string]string) (words []secret.Value) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		if len(value) >= secret.Shortest && shortAndPlain().MatchString(value) && !settingName().MatchString(name) && !isCommon(w, value) {
			words = append(words, secret.Value{Name: name, Text: value})
		}
	}
	return words
}

// isCommon recognises the values that stand all over a project's code and outputs, which redacting would ruin.
func isCommon(w *workspace.Workspace, value string) bool {
	if fraction().MatchString(value) || slices.Contains(commonWords, strings.ToLower(value)) {
		return true
	}
	_, err := os.Lstat(filepath.Join(w.Root, value))
	return err == nil && filepath.IsLocal(value)
}
