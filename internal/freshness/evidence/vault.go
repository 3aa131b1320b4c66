package evidence

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

const (
	keySize   = 32
	paddedTo  = 64 // so that a word's length says little of a path's
	keyFolder = "keys"
	keyName   = "stamps"
)

// A Vault implements freshness.Vault for one notebook, with a key that never leaves nbkeel's home.
type Vault struct {
	Root   string              // the workspace
	Dir    string              // what paths in the notebook's stamps start from
	Getenv func(string) string // the caller's environment; it may be nil

	mu  sync.Mutex
	key []byte // one half for AES, and one for making nonces
}

func wordEncoding() *base32.Encoding { return base32.StdEncoding.WithPadding(base32.NoPadding) }

// Encrypt implements freshness.Vault. The nonce follows from the text, so running again changes no stamp.
func (v *Vault) Encrypt(text string) string {
	key := v.loadKey(true)
	padded := []byte(text + strings.Repeat(" ", paddedTo-len(text)%paddedTo))
	aead, mac := aeadOf(key), hmac.New(sha256.New, key[keySize:])
	mac.Write(padded)
	nonce := mac.Sum(nil)[:aead.NonceSize()]
	return wordEncoding().EncodeToString(append(nonce, aead.Seal(nil, nonce, padded, nil)...))
}

// Decrypt implements freshness.Vault.
func (v *Vault) Decrypt(word string) (string, bool) {
	key := v.loadKey(false)
	sealed, err := wordEncoding().DecodeString(word)
	if key == nil || err != nil || len(sealed) < paddedTo {
		return "", false
	}
	aead := aeadOf(key)
	text, err := aead.Open(nil, sealed[:aead.NonceSize()], sealed[aead.NonceSize():], nil)
	return strings.TrimRight(string(text), " "), err == nil
}

func aeadOf(key []byte) cipher.AEAD {
	block, _ := aes.NewCipher(key[:keySize]) // only a wrong size fails
	aead, _ := cipher.NewGCM(block)
	return aead
}

// loadKey returns nil if there is no key and none is to be made. One that can't be stored is used all
// the same: what it encrypts is then unknown, and still private.
func (v *Vault) loadKey(create bool) []byte {
	v.mu.Lock()
	defer v.mu.Unlock()
	path := filepath.Join(statedir.Root(), keyFolder, keyName)
	if v.key == nil {
		v.key = readKey(path)
	}
	if v.key != nil || !create {
		return v.key
	}
	v.key = make([]byte, 2*keySize)
	_, _ = rand.Read(v.key)
	if _, err := statedir.Dir(keyFolder); err == nil && atomicfile.Create(path, bytes.NewReader(v.key)) != nil {
		if first := readKey(path); first != nil { // another process has made one
			v.key = first
		} else {
			_ = atomicfile.Write(path, bytes.NewReader(v.key))
		}
	}
	return v.key
}

func readKey(path string) []byte {
	if key, _ := os.ReadFile(path); len(key) == 2*keySize {
		return key
	}
	return nil
}
