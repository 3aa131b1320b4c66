package secret

import (
	"errors"
	"os"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// A locked keyring asks its owner, and waits. That is worth waiting for only when a value is needed.
const (
	commandsMaxWait = 2 * time.Second
	personsTimeout  = time.Minute
)

// PrefersKeyring reports whether values go to the system keyring unless told otherwise. NBKEEL_HOME
// moves all of a user's state, so with it they don't.
func PrefersKeyring() bool { return os.Getenv("NBKEEL_HOME") == "" }

func service() string {
	if PrefersKeyring() {
		return "nbkeel"
	}
	return "nbkeel " + statedir.Root()
}

// keyringGet is replaced in tests by a keyring that is locked.
var keyringGet = keyring.Get

func fromKeyring(service, name string, maxWait time.Duration) (string, error) {
	get := keyringGet
	value, err := within(maxWait, func() (string, error) { return get(service, name) })
	switch {
	case errors.Is(err, keyring.ErrNotFound):
		return "", fault.New(fault.NotFound, "the system keyring no longer has %s", name).Next("store it again: nbkeel secret set %s", name)
	case err != nil:
		return "", fault.New(fault.IO, "the system keyring did not give %s: %v", name, err).Next("unlock the keyring, or set the environment variable %s", name)
	}
	return value, nil
}

func gone(err error) bool { return fault.Is(err, fault.NotFound) }

func toKeyring(name, value string) error {
	if _, err := within(personsTimeout, func() (string, error) { return "", keyring.Set(service(), name, value) }); err != nil {
		return fault.New(fault.IO, "the system keyring did not take %s: %v", name, err).Next("unlock the keyring, or use --store file")
	}
	return nil
}

func outOfKeyring(service, name string) error {
	if service == "" {
		return nil
	}
	_, err := within(personsTimeout, func() (string, error) { return "", keyring.Delete(service, name) })
	if err != nil && !errors.Is(err, keyring.ErrNotFound) {
		return fault.New(fault.IO, "%s could not be taken out of the system keyring: %v", name, err).
			Next("unlock the keyring, or delete its entry in %s", Path())
	}
	return nil
}

func within(maxWait time.Duration, ask func() (string, error)) (string, error) {
	type answer struct {
		value string
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		value, err := ask()
		answered <- answer{value, err}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-time.After(maxWait):
		return "", errors.New("it did not answer")
	}
}
