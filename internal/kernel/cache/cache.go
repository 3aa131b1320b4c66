// Package cache owns the store of values on disk: a pickle for each slow cell's run, beside a record of what is in it.
// The record is written last, so a pickle without one is unfinished. Nothing here is needed: a fault costs only time.
package cache

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

const (
	version     = 2
	folder      = "values"
	shownEnding = ".cell"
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
	Checksum uint32      `json:"checksum"`
	Steady   bool        `json:"steady"` // another run would have given the same values
	// RestsOn has the identity, by token, of each value that these were made from and that may come out otherwise another time.
	RestsOn map[string]string `json:"rests_on"`
	Inputs  map[string]string `json:"inputs"`   // the identity of each value that the cell read, by name
	LeftOut []string          `json:"left_out"` // what the cell wrote that loading does not
	Run     evidence.CellRun  `json:"run"`
	Imprint freshness.Imprint `json:"imprint"`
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
	Identity    string   `json:"identity,omitempty"` // stands in for a fingerprint that it lacks
}

// A Shown is what a notebook had of the run that an entry is from.
type Shown struct {
	Stamp   json.RawMessage `json:"stamp"`
	Outputs json.RawMessage `json:"outputs"`
	Count   int             `json:"count"`
}

// Dir returns the store's folder.
func Dir() string { return filepath.Join(statedir.Root(), folder) }

func recordPath(key string) string { return filepath.Join(Dir(), key+".json") }

// Path returns the entry's pickle.
func (e *Entry) Path() string { return filepath.Join(Dir(), filepath.Base(e.Pickle)) }

func (e *Entry) shownPath() string { return e.Path() + shownEnding }

// Shown returns nil if that was not stored.
func (e *Entry) Shown() (shown *Shown) {
	if text, _ := os.ReadFile(e.shownPath()); json.Unmarshal(text, &shown) != nil {
		return nil
	}
	return shown
}

// Prepare makes the store's folder.
func Prepare() error {
	_, err := statedir.Dir(folder)
	return err
}

// Find returns the entry under a key, or nil.
func Find(key string) *Entry {
	await(key)
	return read(key)
}

func read(key string) *Entry {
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

// Keys lists those of the entries, the ones that are being written too.
func Keys() []string { return append(keysBeingWritten(), keysOnDisk()...) }

func keysOnDisk() (keys []string) {
	files, _ := os.ReadDir(Dir())
	for _, f := range files {
		if key, isRecord := strings.CutSuffix(f.Name(), ".json"); isRecord {
			keys = append(keys, key)
		}
	}
	return keys
}

// List returns the entries, the last used first.
func List() []*Entry {
	for _, key := range keysBeingWritten() {
		await(key)
	}
	return listOnDisk()
}

func listOnDisk() (entries []*Entry) {
	for _, key := range keysOnDisk() {
		if e := read(key); e != nil {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return b.Used.Compare(a.Used) })
	return entries
}

// prune drops the entries that were used longest ago, down to a budget in bytes, and what crashes have left.
func prune(budget int64) {
	kept := map[string]bool{}
	for _, e := range listOnDisk() {
		if budget -= e.Bytes; budget < 0 {
			_ = e.Remove()
		}
		kept[e.Pickle], kept[e.Pickle+shownEnding], kept[e.key+".json"] = true, true, true
	}
	files, _ := os.ReadDir(Dir())
	for _, f := range files {
		if info, err := f.Info(); err == nil && !kept[f.Name()] && time.Since(info.ModTime()) > unfinishedFor {
			_ = os.Remove(filepath.Join(Dir(), f.Name()))
		}
	}
}

// Exists reports whether the entry's values are still there. It accepts nil.
func (e *Entry) Exists() bool {
	if e == nil {
		return false
	}
	await(e.key)
	_, err := os.Stat(e.Path())
	return err == nil
}

// IsIntact reports whether the pickle is as it was written. It reads all of it.
func (e *Entry) IsIntact() bool {
	f, err := os.Open(e.Path())
	if err != nil {
		return false
	}
	defer f.Close()
	sum := newChecksum()
	_, err = io.CopyBuffer(sum, struct{ io.Reader }{f}, make([]byte, 256<<10))
	return err == nil && sum.Sum32() == e.Checksum
}

// Touch notes that the entry was of use.
func (e *Entry) Touch() { _ = os.Chtimes(recordPath(e.key), time.Time{}, time.Now()) }

// Remove accepts nil.
func (e *Entry) Remove() (err error) {
	if e == nil {
		return nil
	}
	paths := []string{e.Path(), e.shownPath()}
	if text, _ := os.ReadFile(recordPath(e.key)); bytes.Contains(text, []byte(e.Pickle)) { // a later run may have taken the key
		paths = append(paths, recordPath(e.key))
	}
	for _, path := range slices.Backward(paths) {
		if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
