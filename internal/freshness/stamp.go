package freshness

import (
	"bytes"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/notebook"
)

// A Stamp is the evidence of how a cell's outputs came about. docs/formats.md gives its format.
// A cell without one has the zero Stamp.
type Stamp struct {
	Handle  string // the cell's ID, if it has no id of its own
	Source  string // hash of the source that the outputs belong to
	Syntax  string // hash of its syntax tree; "" where the layout counts
	Shown   string // hash of the other cells' texts that the outputs may show
	Outputs string // hash of those outputs
	Early   bool   // the tracker that saw the run took what it did not know for harmless
	Seen    bool   // nbkeel saw the run; if not, the stamp only dates from an edit

	Reads  map[string]Version // by name
	Free   []string           // names that it looked for, and no cell had made
	Writes map[string]string  // the token of each value that it left
	Keys   map[string]string  // for a name of which it read only some keys or columns, those, between tabs
	Links  map[string]string  // the same, for the others that any use of it reads too
	Shares map[string]string  // for a name that it wrote, the others that share memory with it, between spaces

	Effects  []string          // network, subprocess, random
	Packages map[string]string // the versions of those that it imported

	private  map[string]bool // the files and listings among its names that are stored encrypted
	version1 bool            // it is stored in the first format
	recorded bool            // it comes from a run, and not from storage
}

// A Version identifies a value by where it came from.
type Version struct {
	Cell  string // the ID of the cell that made it; "" for scratch code
	Token string
}

// Marks in tokens. A value that may or may not have changed keeps its last sure token, with the
// doubt after it.
const (
	deleted   = "-"
	doubtMark = "?"
	outdated  = "!" // follows a token whose cell has since given another value from the same inputs
)

// IsOutdated reports whether the cell that made the value has since given another, from the same inputs.
func (v Version) IsOutdated() bool { return strings.HasSuffix(v.Token, outdated) }

func sure(token string) string {
	base, _, _ := strings.Cut(token, doubtMark)
	return base
}

// statePrefix starts the name of a piece of library state.
const statePrefix = "@"

func isState(name string) bool { return strings.HasPrefix(name, statePrefix) }

// IsVariable reports whether a name is a variable's.
func IsVariable(name string) bool { return name != Everything && !isState(name) && !IsPath(name) }

func (v Version) String() string { return v.Token + " " + v.Cell }

// Stamps holds the stamps of one notebook's cells, wherever they are stored.
type Stamps struct {
	load    func(*notebook.Cell) []byte
	byCell  map[*notebook.Cell]*Stamp
	loaded  map[*notebook.Cell][]byte
	changed map[*notebook.Cell]bool
	hashes  map[*byte]string // of outputs, by where their text begins
	vault   Vault
	ran     bool // a run's stamp has been set, even if that changed nothing
}

// NewStamps reads each stamp through load when it is first needed.
func NewStamps(load func(*notebook.Cell) []byte) *Stamps {
	return &Stamps{
		load: load, loaded: map[*notebook.Cell][]byte{}, byCell: map[*notebook.Cell]*Stamp{}, changed: map[*notebook.Cell]bool{}, hashes: map[*byte]string{},
	}
}

// StampsInCells reads each stamp from its cell's metadata, where it is unless the settings keep it out.
func StampsInCells() *Stamps {
	return NewStamps(func(c *notebook.Cell) []byte { return c.Metadata(notebook.StampKey) })
}

// Of returns a cell's stamp, which the caller must not change.
func (s *Stamps) Of(c *notebook.Cell) *Stamp {
	if s.byCell[c] == nil {
		s.loaded[c] = s.load(c)
		s.byCell[c] = s.decode(s.loaded[c])
	}
	return s.byCell[c]
}

// preload decodes the stamps of many cells, and hashes the outputs that they vouch for, on all cores.
func (s *Stamps) preload(cells []*notebook.Cell) {
	const fewest = 64 // for a goroutine
	if len(s.byCell) > 0 || len(cells) < 2*fewest {
		return
	}
	type found struct {
		text  []byte
		stamp *Stamp
		hash  string
	}
	all, share := make([]found, len(cells)), max(len(cells)/runtime.GOMAXPROCS(0)+1, fewest)
	var workers sync.WaitGroup
	for from := 0; from < len(cells); from += share {
		workers.Go(func() {
			for i := from; i < min(from+share, len(cells)); i++ {
				f := &all[i]
				f.text = s.load(cells[i])
				if f.stamp = s.decode(f.text); f.stamp.Source != "" {
					f.hash = hashStored(cells[i].Field("outputs"))
				}
			}
		})
	}
	workers.Wait()
	for i, c := range cells {
		s.loaded[c], s.byCell[c] = all[i].text, all[i].stamp
		if outputs := c.Field("outputs"); len(outputs) > 0 {
			s.hashes[&outputs[0]] = all[i].hash
		}
	}
}

// OutputsHash returns HashOutputs of the outputs that a cell has now.
func (s *Stamps) OutputsHash(c *notebook.Cell) string {
	text := c.Field("outputs")
	if len(text) == 0 {
		return hashStored(text)
	}
	if s.hashes[&text[0]] == "" {
		s.hashes[&text[0]] = hashStored(text)
	}
	return s.hashes[&text[0]]
}

// Set replaces a cell's stamp, and sees to it that the cell keeps its ID.
func (s *Stamps) Set(c *notebook.Cell, stamp Stamp) {
	if stamp.Handle = c.ID(); stamp.Handle == c.StoredID() {
		stamp.Handle = ""
	}
	old := s.Of(c)
	if s.ran = s.ran || stamp.recorded; stamp.version1 == old.version1 && bytes.Equal(stamp.encode(), old.encode()) && maps.Equal(stamp.private, old.private) {
		return
	}
	if stamp.version1 {
		s.markPrivate(&stamp)
	}
	stamp.version1 = false
	s.byCell[c], s.changed[c] = &stamp, true
}

// Loaded returns a cell's stamp as it was stored, before any change.
func (s *Stamps) Loaded(c *notebook.Cell) []byte {
	s.Of(c)
	return s.loaded[c]
}

// Restore gives a cell a stamp that Loaded once returned.
func (s *Stamps) Restore(c *notebook.Cell, text []byte) {
	s.Of(c)
	s.byCell[c], s.changed[c] = s.decode(text), true
	if s.byCell[c].version1 {
		s.markPrivate(s.byCell[c])
	}
}

// StoredAs reports whether text, however it is laid out, is the cell's present stamp.
func (s *Stamps) StoredAs(c *notebook.Cell, text []byte) bool {
	stored, now := s.decode(text), s.Of(c)
	return stored.version1 == now.version1 && (now.version1 || maps.Equal(stored.private, now.private)) && bytes.Equal(stored.encode(), now.encode())
}

// Keep is called before a cell is changed, so that it keeps its ID.
func (s *Stamps) Keep(c *notebook.Cell) { s.Set(c, *s.Of(c)) }

// BeforeEdit is called before a cell's source changes. If the cell ran where nbkeel could not see,
// it notes which source the outputs belong to, so that they are known to be stale afterwards.
func (s *Stamps) BeforeEdit(c *notebook.Cell) {
	stamp := *s.Of(c)
	if c.Type() == notebook.Code && c.HasRun() {
		if outputs := s.OutputsHash(c); outputs != stamp.Outputs {
			stamp = Stamp{Source: HashSource(c.Source()), Outputs: outputs}
		}
	}
	s.Set(c, stamp)
}

// Changed lists the cells, still in the notebook, whose stamps were set.
func (s *Stamps) Changed() []*notebook.Cell {
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.changed)), func(c *notebook.Cell) bool { return c.Index() < 0 })
}

// HasNews reports whether any stamp has changed or any cell has run.
func (s *Stamps) HasNews() bool { return s.ran || len(s.changed) > 0 }

// Encode returns a cell's stamp as JSON, or nil if there is nothing to keep. One of version 1 that has
// not changed stays as it is.
func (s *Stamps) Encode(c *notebook.Cell) []byte {
	if stamp := s.Of(c); !stamp.version1 || s.changed[c] {
		return s.encrypted(stamp).encode()
	}
	return s.loaded[c]
}
