package secret

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

const (
	format = 1
	folder = "credentials"

	// MaxSize is the most bytes that a stored value may have.
	MaxSize = 64 << 10
)

// A Place is where a value is kept.
type Place string

// The places.
const (
	Keyring Place = "keyring"
	File    Place = "file"
)

// The store names every stored credential, so the keyring is asked only for what it is known to hold.
type store struct {
	Format      int              `json:"format"`
	Credentials map[string]entry `json:"credentials"`
}

type entry struct {
	Value   string `json:"value,omitempty"`
	Keyring string `json:"keyring,omitempty"` // the service under which the keyring has it
}

// Path returns the store's file.
func Path() string { return filepath.Join(statedir.Root(), folder, "store.json") }

// Stored describes a credential without giving its value.
type Stored struct {
	Name  string `json:"name"`
	Place Place  `json:"place"`
}

// List returns the stored credentials, by name.
func List() ([]Stored, error) {
	entries, err := load()
	list := []Stored{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		place := File
		if entries[name].Keyring != "" {
			place = Keyring
		}
		list = append(list, Stored{name, place})
	}
	return list, err
}

// CheckName refuses a name that a placeholder can't hold. It does not repeat the name, in which a
// value may have been typed by mistake.
func CheckName(name string) error {
	if name == "" || nameLength(name) != len(name) {
		return fault.New(fault.Usage, "a credential's name has only letters, digits, _ and -").
			Next("give a name such as DB_PASSWORD, and the value on standard input")
	}
	return nil
}

// CheckValue refuses a value that can't be stored.
func CheckValue(value string) error {
	switch {
	case value == "":
		return fault.New(fault.Usage, "the value is empty").Next("type it at the prompt, or send it to standard input")
	case len(value) > MaxSize:
		return fault.New(fault.Limit, "the value is longer than %d KiB", MaxSize>>10).Next("keep it in a file of its own, and store that file's path")
	case !utf8.ValidString(value) || strings.Contains(value, "\x00"):
		return fault.New(fault.Usage, "the value is not text").Next("store it as base64, and decode it in the cell")
	}
	return nil
}

// Put stores a value, in place of any that the name had.
func Put(name, value string, place Place) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if err := CheckValue(value); err != nil {
		return err
	}
	defer Refresh()
	return update(func(entries map[string]entry) error {
		if place == Keyring {
			entries[name] = entry{Keyring: service()}
			return toKeyring(name, value)
		}
		err := outOfKeyring(entries[name].Keyring, name)
		entries[name] = entry{Value: value}
		return err
	})
}

// Remove forgets a stored credential.
func Remove(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return update(func(entries map[string]entry) error {
		stored, ok := entries[name]
		if !ok {
			return fault.New(fault.NotFound, "no credential named %s is stored", name).Next("see which are: nbkeel secret list")
		}
		delete(entries, name)
		return outOfKeyring(stored.Keyring, name)
	})
}

func load() (map[string]entry, error) {
	text, err := os.ReadFile(Path())
	if err != nil && !os.IsNotExist(err) {
		return nil, unusable(err)
	}
	var s store
	switch {
	case len(text) == 0:
	case json.Unmarshal(text, &s) != nil || s.Format < 1: // the parser's error could quote a value
		return nil, fault.New(fault.IO, "%s is damaged", Path()).Next("repair or delete it, and store the credentials again")
	case s.Format > format:
		return nil, fault.New(fault.IO, "%s has format %d, and this nbkeel reads %d", Path(), s.Format, format).Next("use a newer nbkeel")
	}
	if s.Credentials == nil {
		return map[string]entry{}, nil
	}
	return s.Credentials, nil
}

// update changes the store under its lock, unless change fails.
func update(change func(map[string]entry) error) error {
	if _, err := statedir.Dir(folder); err != nil {
		return err
	}
	file, err := os.OpenFile(Path(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return unusable(err)
	}
	_ = file.Chmod(0o600) // some file systems have no modes
	_ = file.Close()
	locked, err := atomicfile.Lock(Path())
	if err != nil {
		return unusable(err)
	}
	defer locked.Close()
	entries, err := load()
	if err != nil {
		return err
	}
	if err := change(entries); err != nil {
		return err
	}
	text, _ := json.MarshalIndent(store{format, entries}, "", " ")
	if err := locked.Replace(bytes.NewReader(append(text, '\n'))); err != nil {
		return unusable(err)
	}
	known.Lock()
	defer known.Unlock()
	known.file = nil
	return nil
}

func unusable(err error) error {
	return fault.New(fault.IO, "the store of credentials can't be used: %v", err).Next("check that you own %s and can write to it", Path())
}
