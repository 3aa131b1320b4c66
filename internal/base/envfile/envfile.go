// Package envfile reads the .env file that a workspace's settings name for its kernels.
package envfile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const largest = 1 << 20

var (
	secretName = lazyregexp.Regexp(`(?i)pass|pwd|secret|token|key|pin|auth|cred`)
	// shortAndPlain finds a small number, or a short word in one case.
	shortAndPlain = lazyregexp.Regexp(`^(-?\d{1,8}(\.\d{1,8})?([eE]-?\d\d?)?|[A-Za-z][a-z]{0,6}|[A-Z]{1,7})$`)
	commonWords   = []string{"localhost", "127.0.0.1", "0.0.0.0", "development", "production", "utf-8"}
)

// Read returns the file's variables, or none if the settings name no file. From then on, this process redacts their values,
// and the secrets that the caller has in their place.
func Read(w *workspace.Workspace, getenv func(string) string) (map[string]string, error) {
	if w.EnvFile() == "" {
		return nil, nil
	}
	if getenv == nil {
		getenv = os.Getenv
	}
	variables, err := load(w.EnvFile(), getenv)
	if err != nil {
		return nil, fault.New(fault.BadSettings, "%s, the kernel.env_file of %s, can't be read: %v", w.Kernel.EnvFile, workspace.SettingsFile, err).
			Next("write it as lines of NAME=VALUE, or leave it empty, or remove the setting")
	}
	for name, value := range variables {
		sure, callers := secretName().MatchString(name), getenv(name)
		if sure || !isCommon(w, value) {
			secret.Learn(name, value)
		}
		if sure || secret.HasPassword(callers) {
			secret.Learn(name, callers)
		}
	}
	return variables, nil
}

// isCommon recognises the values that stand all over a project's code and outputs, which redacting would ruin.
func isCommon(w *workspace.Workspace, value string) bool {
	if shortAndPlain().MatchString(value) || slices.Contains(commonWords, strings.ToLower(value)) {
		return true
	}
	_, err := os.Lstat(filepath.Join(w.Root, value))
	return err == nil && filepath.IsLocal(value)
}

func load(path string, getenv func(string) string) (map[string]string, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, errors.Unwrap(err)
	} else if !info.Mode().IsRegular() || info.Size() > largest {
		return nil, errors.New("it is no plain file of up to 1 MiB")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, err
	}
	return parse(string(text), getenv)
}
