package evidence

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

// CredentialPrefix tells a credential from an environment variable, among a cell's variables.
const CredentialPrefix = "credential:"

// EnvFilePrefix is for what the settings' .env file gave a variable that the caller had not set. That is judged by the file itself.
const EnvFilePrefix = "env_file:"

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
		if strings.HasPrefix(name, EnvFilePrefix) {
			continue
		}
		h.Variables[name] = hash(name)
		changed = changed || h.Variables[name] != then
	}
	return changed
}

func (w *World) envFile() (map[string]string, error) {
	if w.EnvFile == "" {
		return nil, nil
	}
	if w.fromFile == nil {
		w.Basis.Note(w.EnvFile)
		w.fromFile = sync.OnceValues(w.ReadEnvFile)
	}
	return w.fromFile()
}

// Expect has outputs judged for a kernel that the caller's flags name: a Python, unless that is "", and a folder.
func (w *World) Expect(python, cwd string) { w.asked = &Interpreter{Path: python, Cwd: cwd} }

func (w *World) variableChange(run CellRun) (name, how string) {
	for _, name := range slices.Sorted(maps.Keys(run.Variables)) {
		if variable, is := strings.CutPrefix(name, EnvFilePrefix); is {
			variables, err := w.envFile()
			if err != nil {
				return variable, "it read the environment variable " + variable + ", and " + fault.From(err).Message
			}
			if value, isSet := variables[variable]; HashValue(variable, value, isSet) != run.Variables[name] {
				return variable, "it read the environment variable " + variable + ", which has another value now, by kernel.env_file"
			}
		} else if now := w.history.Variables[name]; now != run.Variables[name] {
			if credential, is := strings.CutPrefix(name, CredentialPrefix); is {
				return credential, "it used the credential " + credential + ", which has another value now"
			}
			return name, "it read the environment variable " + name + ", which has another value now"
		}
	}
	return "", ""
}

// EnvironmentChange implements freshness.World.
func (w *World) EnvironmentChange(cellID string, stamp *freshness.Stamp) (name, how string) {
	run, ok := w.RanHere(cellID, stamp)
	if !ok {
		return "", ""
	}
	then := w.history.Interpreters[run.Interpreter]
	if how := w.interpreterChange(then); how != "" {
		return "python", how
	}
	if then.Server != w.Disk().Server() { // its packages are on another machine
		return w.variableChange(run)
	}
	for _, p := range run.Packages {
		if w.Basis.Note(p.File, p.Record); w.Disk().HasChanged(p) {
			return p.Name, fmt.Sprintf("it imported %s, which has changed since", strings.TrimSpace(p.Name+" "+p.Version))
		}
	}
	return w.variableChange(run)
}

func (w *World) interpreterChange(then Interpreter) string {
	now, disk := w.history.Interpreters[len(w.history.Interpreters)-1], w.Disk()
	if now.Cwd = now.CwdUnder(w.Cwd); w.asked != nil {
		now.Cwd = w.asked.Cwd
	}
	switch server := cmp.Or(disk.Server(), now.Server); {
	case server != then.Server:
		return fmt.Sprintf("it ran on %s, and the kernel is now on %s", cmp.Or(then.Server, "this machine"), cmp.Or(server, "this machine"))
	case now.Cwd != then.Cwd:
		const own = "the notebook's folder"
		return fmt.Sprintf("it ran in %s, and the kernel now works in %s", cmp.Or(then.Cwd, own), cmp.Or(now.Cwd, own))
	case then.Path == "" || then.Server != disk.Server():
		return ""
	}
	if w.named == nil {
		if w.named = new(string); w.Interpreter != nil && !now.Pinned && then.Server == "" {
			*w.named = w.Interpreter()
		}
	}
	if now.Path = cmp.Or(*w.named, now.Path); w.asked != nil {
		now.Path = cmp.Or(w.asked.Path, now.Path)
	}
	w.Basis.Note(then.Path)
	switch {
	case filepath.Dir(now.Path) != filepath.Dir(then.Path):
		return fmt.Sprintf("it ran in %s, and the interpreter is now %s", then.Path, now.Path)
	case w.remember("\x00"+then.Path, func(string) string { return disk.Signature(then.Path) }) != then.Signature && disk.Err() == nil:
		return fmt.Sprintf("the interpreter %s has changed since it ran", then.Path)
	}
	return ""
}

// Installed returns the version of a package in an interpreter's environment, or "" if it can't tell.
func Installed(python, name string) string {
	for _, site := range []string{"lib/python*/site-packages", "Lib/site-packages"} {
		folders, _ := filepath.Glob(filepath.Join(filepath.Dir(filepath.Dir(python)), site))
		for _, folder := range folders {
			entries, _ := os.ReadDir(folder)
			for _, entry := range entries {
				record, isRecord := strings.CutSuffix(entry.Name(), ".dist-info")
				if dist, version, _ := strings.Cut(record, "-"); isRecord && (strings.EqualFold(dist, name) || name == "sklearn" && dist == "scikit_learn") {
					return version
				}
			}
		}
	}
	return ""
}
