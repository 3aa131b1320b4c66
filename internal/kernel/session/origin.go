package session

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/envfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
)

// An origin is how a timeline's first kernel was started, so that another can be started the same way.
type origin struct {
	caller   op.Caller
	search   interpreter.Search
	choice   interpreter.Choice
	envFile  map[string]string // what the settings' file held
	track    bool
	noStamps bool                 // its runs need no evidence
	notebook identity.ID          // of a shared kernel
	paths    map[string]time.Time // when each folder of packages was last changed
}

func (o *origin) notePaths(paths []string) {
	o.paths = map[string]time.Time{}
	for _, path := range paths {
		if filepath.IsAbs(path) && path != o.search.Ref.Dir() {
			o.paths[path] = changedAt(path)
		}
	}
}

func changedAt(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// StartsAlike reports whether a kernel started now would begin as this session's first one did: in
// the same interpreter, folder and environment, with no package installed or removed since.
func (s *Session) StartsAlike(call *op.Call, search interpreter.Search, choice interpreter.Choice) bool {
	o := s.origin
	for path, then := range o.paths {
		if !changedAt(path).Equal(then) {
			return false
		}
	}
	choice.Why = o.choice.Why
	return !s.OnServer() && s.envFileChange(search.Ref) == "" && reflect.DeepEqual(choice, o.choice) &&
		search.Ref.Path == o.search.Ref.Path && search.Ref.Workspace.Track == o.search.Ref.Workspace.Track &&
		slices.Equal(lasting(call.Env), lasting(o.caller.Env)) && !s.interpreterChanged()
}

func (s *Session) envFileChange(ref document.Ref) string {
	switch now, err := envfile.Read(ref.Workspace, s.origin.search.Getenv); {
	case s.Shared() != nil:
	case err != nil:
		return fault.From(err).Message
	case !maps.Equal(now, s.origin.envFile):
		return "the variables of kernel.env_file have changed since the kernel started"
	}
	return ""
}

// lasting leaves out the variables that a shell changes from one command to the next.
func lasting(env []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(env)), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"_", "SHLVL", "PWD", "OLDPWD", "COLUMNS", "LINES", op.AgentVariable, op.PersonaVariable, op.ChatVariable}, name)
	})
}
