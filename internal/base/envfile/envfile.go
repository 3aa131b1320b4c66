// Package envfile reads the .env file that a workspace's settings name for its kernels.
package envfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const largest = 1 << 20

var (
	variableName = lazyregexp.Regexp(`^[\pL_][\pL\pN_.]*$`)
	secretName   = lazyregexp.Regexp(`(?i)pass|pwd|secret|token|key|pin|auth|cred`)
	smallNumber  = lazyregexp.Regexp(`^\d{1,5}$`)
	commonWords  = []string{
		"true", "false", "none", "null", "debug", "info", "warning", "error", "localhost", "127.0.0.1", "0.0.0.0",
		"local", "test", "development", "staging", "production", "utf-8",
	}
)

// Read returns the file's variables, or none if the settings name no file. From then on, this process redacts their values.
func Read(w *workspace.Workspace) (map[string]string, error) {
	if w.EnvFile() == "" {
		return nil, nil
	}
	variables, err := parse(w.EnvFile())
	if err != nil {
		return nil, fault.New(fault.BadSettings, "%s, the kernel.env_file of %s, can't be read: %v", w.Kernel.EnvFile, workspace.SettingsFile, err).
			Next("write it as lines of NAME=VALUE, or remove the setting")
	}
	for name, value := range variables {
		if secretName().MatchString(name) || !isCommon(w, value) {
			secret.Learn(name, value)
		}
	}
	return variables, nil
}

// isCommon recognises the values that stand all over a project's code and outputs, which redacting would ruin.
func isCommon(w *workspace.Workspace, value string) bool {
	if smallNumber().MatchString(value) || slices.Contains(commonWords, strings.ToLower(value)) {
		return true
	}
	_, err := os.Lstat(filepath.Join(w.Root, value))
	return err == nil && filepath.IsLocal(value)
}

func parse(path string) (map[string]string, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, errors.Unwrap(err)
	} else if !info.Mode().IsRegular() || info.Size() > largest {
		return nil, errors.New("it is no plain file of up to 1 MiB")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	variables, err := godotenv.Parse(io.MultiReader(text, strings.NewReader("\n")))
	for name, value := range variables {
		if !variableName().MatchString(name) || strings.ContainsRune(value, 0) {
			err = errors.ErrUnsupported
		}
	}
	if err != nil { // the library's message quotes the file
		return nil, errors.New("a line is not NAME=VALUE, or a quote is not closed")
	}
	return variables, nil
}
