// Package envfile reads the .env file that a workspace's settings name for its kernels.
package envfile

import (
	"errors"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const largest = 1 << 20

// Read returns the file's variables, or none if the settings name no file. From then on, this process redacts their values,
// but for the Words, and the secrets that the caller has in their place.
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
		if sure || !isCommon(w, value) && !shortAndPlain().MatchString(value) {
			secret.Learn(name, value)
		}
		if sure || secret.HasPassword(callers) {
			secret.Learn(name, callers)
		}
	}
	return variables, nil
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
