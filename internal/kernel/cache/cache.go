// Package cache owns the store of values on disk: a pickle for each slow cell's run, beside a record of what is in it.
// The record is written last, so a pickle without one is unfinished. Nothing here is needed: a fault costs only time.
package cache

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

const (
	version = 1
	folder  = "values"
	// unfinishedFor is how long a pickle may be without its record, as another kernel may be writing it.
	unfinishedFor = time.Hour
)

// An Entry is the stored values of one run of a cell.
type Entry struct {
	Version  int         `json:"v"`
	Notebook identity.ID `json:"notebook"`
	Cell     string      `json:"cell"`
	Seconds  float64     `json:"seconds"` // that the cell took
	Pickle   string      `json:"pickle"`  // its file's name
	Bytes    int64       `json:"bytes"`
	Steady   bool        `json:"steady"` // another run would have given the same values
	// RestsOn has the fingerprint, by token, of each value that these were made from and that may come out otherwise another time.
	RestsOn map[string]string `json:"rests_on"`
	probe.Stored
	Source      string               `json:"source"` // the hash of the cell's
	Writes      map[string]Value     `json:"writes"`
	Interpreter evidence.Interpreter `json:"interpreter"`
	Packages    []evidence.Package   `json:"packages"` // all that the kernel had imported

	Used time.Time `json:"-"`
	key  string
}

// A Value is what must be true of a name once it is loaded.
type Value struct {
	Type        string   `json:"type"`
	Shape       []int    `json:"shape"`
	Fingerprint string   `json:"fingerprint"`
	Shares      []string `json:"shares"`
}

// Dir returns the store's folder.
func Dir() string { return filepath.Join(statedir.Root(), folder) }

func recordPath(key string) string { return filepath.Join(Dir(), key+".json") }

// Path returns the entry's pickle.
func (e *Entry) Path() string { return filepath.Join(Dir(), filepath.Base(e.Pickle)) }

// Prepare makes the store's folder.
func Prepare() error {
	_, err := statedir.Dir(folder)
	return err
}

// Find returns the entry under a key, or nil.
func Find(key string) *Entry {
	record, err := os.Stat(recordPath(key))
	if err != nil {
		return nil
	}
	text, _ := os.ReadFile(recordPath(key))
	e := &Entry{key: key, Used: record.ModTime()}
	if json.Unmarshal(text, e) != nil || e.Version != version {
		return nil
	}
	if pickle, err := os.Stat(e.Path()); err != nil || pickle.Size() != e.Bytes {
		_ = e.Remove()
		return nil
	}
	return e
}

// Add records an entry whose pickle is written, and then drops those that were used longest ago, down to a budget in bytes.
func Add(key string, e Entry, budget int64) error {
	pickle, err := os.Stat(e.Path())
	if err != nil {
		return err
	}
	e.Version, e.Bytes = version, pickle.Size()
	text, _ := json.Marshal(e)
	if err := atomicfile.Write(recordPath(key), bytes.NewReader(text)); err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, e := range List() {
		if budget -= e.Bytes; budget < 0 {
			_ = e.Remove()
		}
		kept[e.Pickle], kept[e.key+".json"] = true, true
	}
	files, _ := os.ReadDir(Dir())
	for _, f := range files {
		if info, err := f.Info(); err == nil && !kept[f.Name()] && time.Since(info.ModTime()) > unfinishedFor {
			_ = os.Remove(filepath.Join(Dir(), f.Name()))
		}
	}
	return nil
}

// List returns the entries, the last used first.
func List() (entries []*Entry) {
	files, _ := os.ReadDir(Dir())
	for _, f := range files {
		if key, isRecord := strings.CutSuffix(f.Name(), ".json"); isRecord {
			if e := Find(key); e != nil {
				entries = append(entries, e)
			}
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return b.Used.Compare(a.Used) })
	return entries
}

// Exists reports whether the entry's values are still there. It accepts nil.
func (e *Entry) Exists() bool {
	if e == nil {
		return false
	}
	_, err := os.Stat(e.Path())
	return err == nil
}

// Touch notes that the entry was of use.
func (e *Entry) Touch() { _ = os.Chtimes(recordPath(e.key), time.Time{}, time.Now()) }

// Remove accepts nil.
func (e *Entry) Remove() (err error) {
	if e == nil {
		return nil
	}
	for _, path := range []string{recordPath(e.key), e.Path()} {
		if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
