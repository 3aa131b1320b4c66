package session

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/op"
)

var (
	// variableName finds the ways in which a shell, or another language, names an environment variable.
	variableName = lazyregexp.Regexp(`(?:\$\{?|printenv +)([A-Za-z_]\w*)|['"%]([A-Z_][A-Z0-9_]+)['"%]`)
	scriptName   = lazyregexp.Regexp(`(?i)\.(py|sh|bash|r|jl|js|pl|rb|mk)$|^makefile$`)
	// ofTerminal finds the variables that only say which terminal or login nbkeel was called from.
	ofTerminal = lazyregexp.Regexp(`^(TERM\w*|COLORTERM|TMUX\w*|SSH_\w+|WINDOWID|XDG_SESSION_\w+|VSCODE_\w+|JPY_\w+)$`)
)

// variablesRead returns the hash of each environment variable and credential that an execution read, by name.
func (s *Session) variablesRead(e *kernel.Execution, source string) map[string]string {
	hashes, facts := map[string]string{}, e.FileFacts()
	for name, value := range e.Credentials() {
		hashes[evidence.CredentialPrefix+name] = evidence.HashValue(name, value, true)
	}
	if s.Shared() != nil { // its server has given it its environment
		return hashes
	}
	names := slices.Clone(facts.Environment)
	if e.Report.Facts == nil || slices.Contains(facts.Effects, "subprocess") || facts.Native.Level != "" && facts.Native.MayWrite {
		for _, text := range append(scriptsOf(s.disk(), facts), source) {
			for _, match := range variableName().FindAllStringSubmatch(text, 500) {
				names = append(names, match[1]+match[2])
			}
		}
	}
	for _, name := range lasting(names) {
		if ofTerminal().MatchString(name) {
			continue
		}
		if s.remote == nil {
			hashes[name] = hashVariable(s.origin.caller.Env, name)
		}
		if value, isSet := s.origin.envFile[name]; s.remote != nil || hashes[name] == hashVariable(nil, name) {
			hashes[evidence.EnvFilePrefix+name] = evidence.HashValue(name, value, isSet)
		}
	}
	return hashes
}

func scriptsOf(disk evidence.Disk, facts *probe.Facts) (texts []string) {
	for _, f := range facts.Files {
		if f.Use != "read" || !scriptName().MatchString(filepath.Base(f.Path)) || len(texts) == 20 {
			continue
		}
		if text, ok := disk.ReadText(f.Path); ok {
			texts = append(texts, string(text))
		}
	}
	return texts
}

func hashVariable(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return evidence.HashValue(name, value, true)
		}
	}
	return evidence.HashValue(name, "", false)
}

// ExpectKernel judges a notebook from now on as if the caller had started a kernel for it: a cell
// that read another value of an environment variable or a credential is stale. It stores nothing.
func ExpectKernel(call *op.Call, doc *document.Document) { expectKernel(call, doc.World()) }

func expectKernel(call *op.Call, world *evidence.World) (changed bool) {
	return world.NoteEnvironment(func(name string) string {
		if credential, is := strings.CutPrefix(name, evidence.CredentialPrefix); is {
			value, isSet := secret.Get(credential, call.Getenv)
			return evidence.HashValue(credential, value, isSet)
		}
		return hashVariable(call.Env, name)
	})
}

// noteStart stores what a new kernel has for the variables that cells have read.
func noteStart(call *op.Call, ref document.Ref) {
	if world := (&evidence.World{File: ref.File(), Dir: ref.Dir()}); expectKernel(call, world) {
		world.SaveHistory(func(string) bool { return true })
	}
}
