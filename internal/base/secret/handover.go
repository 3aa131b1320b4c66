package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// HandoverVariable holds the key and the path of a file of overrides.
const HandoverVariable = "NBKEEL_HANDOVER"

// HandOver takes the overrides out of the environment of a program that is not to see them, and leaves them
// where any nbkeel that it starts will look, until withdraw. They are sealed, so that neither the
// environment in a log nor the file after a crash gives them away.
func HandOver(env []string) (rest []string, withdraw func(), err error) {
	values := map[string]string{}
	rest = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		override, found := strings.CutPrefix(entry, OverridePrefix)
		if name, value, _ := strings.Cut(override, "="); found {
			values[name] = value
		}
		return found
	})
	if len(values) == 0 {
		return rest, func() {}, nil
	}
	dir, err := statedir.Dir("handover")
	if err != nil {
		return nil, nil, err
	}
	statedir.Prune(dir, 30*24*time.Hour)
	key, path := (rand.Text() + rand.Text())[:32], filepath.Join(dir, rand.Text())
	text, _ := json.Marshal(values)
	err = os.WriteFile(path, sealer(key).Seal(nil, nil, text, nil), 0o600)
	return append(rest, HandoverVariable+"="+key+":"+path), func() { _ = os.Remove(path) }, err
}

// handedOver takes the value of HandoverVariable.
func handedOver(ticket string) (values map[string]string) {
	key, path, _ := strings.Cut(ticket, ":")
	if len(key) != 32 {
		return nil
	}
	sealed, _ := os.ReadFile(path)
	text, _ := sealer(key).Open(nil, nil, sealed, nil)
	_ = json.Unmarshal(text, &values)
	return values
}

func sealer(key string) cipher.AEAD {
	block, _ := aes.NewCipher([]byte(key))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
