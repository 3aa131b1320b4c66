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

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/home"
)

// The hash of a file above cachedFrom is kept until its size or time changes.
const (
	cachedFrom = 1 << 20
	cacheLife  = 30 * 24 * time.Hour
)

// Signature is a file's size and time, in the probe's form.
func Signature(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return freshness.Absent
	case info.IsDir():
		return "folder"
	}
	return sizeAndTime(info)
}

func sizeAndTime(info os.FileInfo) string {
	return fmt.Sprintf("%d %d", info.Size(), info.ModTime().UnixNano())
}

// Token hashes a file's content, or the names in a folder.
func Token(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return freshness.Absent
	case info.IsDir():
		return hashListing(path)
	case !info.Mode().IsRegular():
		return "special"
	case info.Size() < cachedFrom:
		return hashFile(path)
	}
	dir, err := home.Dir("hashes")
	if err != nil {
		return hashFile(path)
	}
	key := filepath.Join(dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(path+"\x00"+Signature(path)+changeTime(info)))))
	if known, err := os.ReadFile(key); err == nil && isToken(known) {
		return string(known)
	}
	token := hashFile(path)
	if time.Since(info.ModTime()) > clockGrain {
		home.Prune(dir, cacheLife)
		_ = os.WriteFile(key, []byte(token), 0o600)
	}
	return token
}

func isToken(text []byte) bool {
	sum, err := hex.DecodeString(string(text))
	return err == nil && len(sum) == 6
}

// changeTime moves on any write, even one that puts the size and time back. Each system has its own name for it.
func changeTime(info os.FileInfo) string {
	return fmt.Sprint(reflect.Indirect(reflect.ValueOf(info.Sys())).FieldByNameFunc(func(name string) bool { return name == "Ctim" || name == "Ctimespec" }))
}

func hashFile(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return "unreadable"
	}
	defer f.Close()
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return "unreadable"
	}
	return fmt.Sprintf("%.6x", h.Sum(nil))
}

func hashListing(path string) string {
	h := sha256.New()
	for _, name := range listing(path) {
		_, _ = io.WriteString(h, name+"\x00")
	}
	return fmt.Sprintf("%.6x", h.Sum(nil))
}

// listing returns the names that a folder's token covers.
func listing(path string) (names []string) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && name != "__pycache__" {
			names = append(names, name)
		}
	}
	return names
}
