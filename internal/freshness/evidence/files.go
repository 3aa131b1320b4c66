// Package evidence looks, on the freshness rules' behalf, at what lies outside a notebook: the files
// that its cells read, and the environment in which they ran on this machine.
package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

// The hash of a file above cachedFrom is kept until its size or time changes.
const (
	cachedFrom = 1 << 20
	cacheLife  = 30 * 24 * time.Hour
)

const (
	folder     = freshness.Folder
	unreadable = "unreadable"
	special    = "special"
	tick       = 10 * time.Millisecond
)

// Signature is a file's size and time, in the probe's form.
func Signature(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return freshness.Absent
	case info.IsDir():
		return folder
	}
	return sizeAndTime(info)
}

func sizeAndTime(info os.FileInfo) string {
	return fmt.Sprintf("%d %d", info.Size(), info.ModTime().UnixNano())
}

// Token hashes a file's content, or the names in a folder.
func Token(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return hashNames(listing(path))
	}
	return FileToken(path)
}

// FileToken is Token, but says of a folder only that it is one.
func FileToken(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return freshness.Absent
	case info.IsDir():
		return folder
	case !info.Mode().IsRegular():
		return special
	}
	signature := DatabaseSignature(path)
	hash := cachedHash(path, signature, info)
	token := tokenOfData(path, hash)
	if token != hash {
		rewritten.add(path, signature, hash)
	}
	hashed.add(path, signature, token)
	return token
}

func cachedHash(path, signature string, info os.FileInfo) string {
	if info.Size() < cachedFrom {
		return hashFile(path)
	}
	dir, err := statedir.Dir("hashes")
	if err != nil {
		return hashFile(path)
	}
	key := filepath.Join(dir, statedir.Key(path+"\x00"+signature+changeTime(info)))
	if known, err := os.ReadFile(key); err == nil && isToken(known) {
		return string(known)
	}
	token := hashFile(path)
	if time.Since(info.ModTime()) > clockGrain && !logIsRecent(path) {
		statedir.Prune(dir, cacheLife)
		_ = os.WriteFile(key, []byte(token), 0o600)
	}
	return token
}

// MetadataToken is the token of a look at a path's metadata, when it had that signature.
func MetadataToken(name, signature string) string {
	size, _, isFile := strings.Cut(signature, " ")
	switch {
	case !isFile:
		return signature
	case strings.HasPrefix(name, freshness.ExistsPrefix):
		return "file"
	case strings.HasPrefix(name, freshness.SizePrefix):
		return size
	}
	return hashOf([]byte(signature))
}

// ChangedSince reports whether a file was written at or after a time. File times lag by up to a tick of the system's clock.
func ChangedSince(info os.FileInfo, since time.Time) bool {
	return changedAt(info).After(since.Add(-tick))
}

func changedAt(info os.FileInfo) time.Time {
	if field := changeField(info); field.IsValid() {
		return time.Unix(field.Field(0).Int(), field.Field(1).Int())
	}
	return info.ModTime()
}

func isToken(text []byte) bool {
	sum, err := hex.DecodeString(string(text))
	return err == nil && len(sum) == 6
}

// changeTime moves on any write, even one that puts the size and time back. Each system has its own name for it.
func changeTime(info os.FileInfo) string { return fmt.Sprint(changeField(info)) }

func changeField(info os.FileInfo) reflect.Value {
	fields := reflect.Indirect(reflect.ValueOf(info.Sys()))
	if field := fields.FieldByName("Ctim"); field.IsValid() {
		return field
	}
	return fields.FieldByName("Ctimespec")
}

func hashFile(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return unreadable
	}
	defer f.Close()
	h := sha256.New()
	if err := copyContent(h, f); err != nil {
		return unreadable
	}
	return fmt.Sprintf("%.6x", h.Sum(nil))
}

func hashNames(names []string) string {
	h := sha256.New()
	for _, name := range names {
		_, _ = io.WriteString(h, name+"\x00")
	}
	return fmt.Sprintf("%.6x", h.Sum(nil))
}

// listing returns the names that a folder's token covers.
func listing(path string) (names []string) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); !workspace.IsBookkeeping(name) {
			names = append(names, name)
		}
	}
	return names
}
