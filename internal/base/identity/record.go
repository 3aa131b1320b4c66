package identity

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/segmentio/encoding/json"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

const (
	folder  = "identity"
	version = 1
)

// A record is what is known of one notebook or workspace. It is a value: its slices and maps are replaced, and never changed.
type record struct {
	Version int    `json:"v"`
	ID      ID     `json:"id"`
	Path    string `json:"path"`
	// Displaced is set when something else has taken its path, and it has not been found at another.
	Displaced bool `json:"displaced,omitempty"`
	lastSeen
	// Before is the last sighting before a match that was no proof. Until nbkeel writes for the new holder, the
	// real one can still turn up and take its state back.
	Before *lastSeen `json:"before,omitempty"`

	// Left has where it has been. For a workspace, each Name is a path.
	Left []departure `json:"left,omitempty"`

	// Of a notebook:
	place
	Missing time.Time `json:"missing,omitzero"` // when clean-up first failed to find it

	// Of a workspace:
	Trust       string `json:"trust,omitempty"`
	HasAuditLog bool   `json:"has_trail,omitempty"`
}

// A lastSeen is how a file or a folder looked.
type lastSeen struct {
	stat
	Content sketch            `json:"content,omitzero"`  // of a notebook
	Entries map[string]string `json:"entries,omitempty"` // of a folder: the size and time of some of what it holds
}

// A place is where a notebook is, in terms that hold when its workspace moves.
type place struct {
	Workspace ID     `json:"workspace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// A departure is a place that a notebook or a workspace had, and when it was found to have left.
type departure struct {
	place
	Time time.Time `json:"time"`
}

// A table is a folder of records, each in a file named for its ID. Beside them, a file named for each path has
// the ID of what was last there, which spares a known path the reading of all records.
type table string

const (
	notebooks  table = "notebooks"
	workspaces table = "workspaces"
)

func (t table) dir() string { return filepath.Join(statedir.Root(), folder, string(t)) }

func (t table) recordFile(id ID) string { return filepath.Join(t.dir(), string(id)+".json") }

func (t table) indexFile(path string) string {
	return filepath.Join(t.dir(), string(hashOf(path))+".path")
}

func firstLine(path string) []byte {
	text, _ := os.ReadFile(path)
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return line
}

// overwrite writes one line in place, as making a new file for each would be a fifth of an edit's time.
// A reader that meets half of it reads again under the lock.
func overwrite(path string, line []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(append(line, '\n')); err == nil {
		err = f.Truncate(int64(len(line)) + 1)
	}
	return errors.Join(err, f.Close())
}

func (t table) read(id ID) (r record, ok bool) {
	return r, json.Unmarshal(firstLine(t.recordFile(id)), &r) == nil && r.Version == version && r.ID == id
}

func (t table) indexed(path string) (ID, bool) {
	line := firstLine(t.indexFile(path))
	return ID(line), len(line) == 32 && len(bytes.Trim(line, "0123456789abcdef")) == 0
}

// at returns the record that was last seen at a path.
func (t table) at(path string) (record, bool) {
	id, ok := t.indexed(path)
	if !ok {
		return record{}, false
	}
	r, ok := t.read(id)
	return r, ok && r.Path == path && !r.Displaced
}

// A registry is the sole use of the records, among all processes.
type registry struct {
	files   map[string]*file    // those looked at so far, by path
	listed  map[string][]string // the notebooks found under each folder that was searched
	sought  map[ID]bool         // the workspaces that were searched for
	changed bool
}

// loaded has whole tables as this process last knew them, so that a command on many notebooks reads them once.
var loaded struct {
	sync.Mutex
	edition string // a new one is written whenever any record is
	tables  map[table]map[ID]record
}

func withRegistry[T any](use func(*registry) T) T {
	loaded.Lock()
	defer loaded.Unlock()
	dir := filepath.Join(statedir.Root(), folder)
	if !exists(workspaces.dir()) {
		for _, t := range []table{notebooks, workspaces} {
			_, _ = statedir.Dir(filepath.Join(folder, string(t)))
		}
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	defer lock.Close()
	_ = lock.Lock() // a home that can't be written has no writer to wait for
	if edition := dir + string(firstLine(filepath.Join(dir, "edition"))); edition != loaded.edition {
		loaded.edition, loaded.tables = edition, map[table]map[ID]record{}
	}
	return use(&registry{files: map[string]*file{}, listed: map[string][]string{}, sought: map[ID]bool{}})
}

func (*registry) table(t table) map[ID]record {
	if loaded.tables[t] == nil {
		loaded.tables[t] = map[ID]record{}
		entries, _ := os.ReadDir(t.dir())
		for _, entry := range entries {
			if name := entry.Name(); filepath.Ext(name) == ".json" {
				if r, ok := t.read(ID(name[:len(name)-len(".json")])); ok {
					loaded.tables[t][r.ID] = r
				}
			}
		}
	}
	return loaded.tables[t]
}

// all returns a table's records in a fixed order.
func (g *registry) all(t table) (records []record) {
	byID := g.table(t)
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		records = append(records, byID[id])
	}
	return records
}

func (*registry) get(t table, id ID) (record, bool) {
	if byID := loaded.tables[t]; byID != nil {
		r, ok := byID[id]
		return r, ok
	}
	return t.read(id)
}

// bumpVersion comes before a write, so that a crash leaves no process believing in what it has loaded.
func (g *registry) bumpVersion() {
	if dir, edition := filepath.Join(statedir.Root(), folder), rand.Text(); !g.changed && overwrite(filepath.Join(dir, "edition"), []byte(edition)) == nil {
		g.changed, loaded.edition = true, dir+edition
	}
}

func (g *registry) put(t table, r record) record {
	g.bumpVersion()
	r.Version = version
	if byID := loaded.tables[t]; byID != nil {
		byID[r.ID] = r
	}
	line, _ := json.Marshal(r)
	if overwrite(t.recordFile(r.ID), line) != nil {
		return r
	}
	if id, _ := t.indexed(r.Path); id != r.ID && !r.Displaced {
		_ = overwrite(t.indexFile(r.Path), []byte(r.ID))
	}
	return r
}

// unindex follows a record's leaving its path.
func (t table) unindex(r record) {
	if id, _ := t.indexed(r.Path); id == r.ID {
		_ = os.Remove(t.indexFile(r.Path))
	}
}

// unusedID returns the ID for a thing that matches no record. It is the same until a record takes it.
func (g *registry) unusedID(t table, path string) ID {
	id, ok := t.indexed(path) // its record may only be damaged
	if !ok {
		id = hashOf(path)
	}
	for n := 1; ; n++ {
		if _, taken := g.get(t, id); !taken {
			return id
		}
		id = hashOf(fmt.Sprint(path, "\x00", n))
	}
}
