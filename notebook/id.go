package notebook

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// StampKey is the entry of a cell's metadata that nbkeel owns. This package reads only its "id":
// the handle of a cell that has no id of its own.
const StampKey = "nbkeel"

// MinorWithIDs is the first minor version of format 4 in which cells have ids.
const MinorWithIDs = 5

// ValidID reports whether the format allows an id: 1 to 64 letters, digits, - and _.
func ValidID(id string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return id != "" && len(id) <= 64 && strings.Trim(id, allowed) == ""
}

// ID returns a name for the cell that no other cell of the notebook has: its id or, where that is
// missing or doubled, a handle. A handle is the one kept under StampKey, or else derived from the
// cell's text, so it stays the same while other cells come and go.
func (c *Cell) ID() string { return c.id }

// StoredID returns the id that the file gives the cell. It may be empty, or another cell's too.
func (c *Cell) StoredID() string { return c.value.Get("id").Text() }

func (nb *Notebook) assignIDs() {
	nb.UseHandles(func(c *Cell) string { return HandleIn(c.Metadata(StampKey)) })
}

// HandleIn returns the handle in a stamp, or "". A stamp is a string such as "v2; id c0ffee; ...",
// or in version 1 an object.
func HandleIn(stamp json.RawMessage) string {
	if value := rawjson.Raw(stamp); !value.IsString() {
		return rawjson.Text(value.Peek("id"))
	}
	_, fields, _ := strings.Cut(rawjson.Text(stamp), "; ")
	first, _, _ := strings.Cut(fields, "; ")
	if escaped, found := strings.CutPrefix(first, "id "); found {
		handle, _ := url.PathUnescape(escaped)
		return handle
	}
	return ""
}

// UseHandles assigns the IDs anew, with handles that were kept somewhere else than under StampKey.
// kept returns "" for a cell that has none. The file is not changed.
func (nb *Notebook) UseHandles(kept func(*Cell) string) {
	nb.byID = make(map[string]*Cell, len(nb.cells))
	uses := make(map[string]int, len(nb.cells))
	for _, c := range nb.cells {
		c.id = ""
		uses[c.StoredID()]++
	}
	claim := func(c *Cell, id string) {
		if c.id == "" && id != "" && nb.byID[id] == nil {
			c.id, nb.byID[id] = id, c
		}
	}
	for _, c := range nb.cells {
		if id := c.StoredID(); uses[id] == 1 {
			claim(c, id)
		}
	}
	for _, c := range nb.cells {
		if c.id == "" {
			claim(c, kept(c))
		}
	}
	twins := map[string]int{}
	for _, c := range nb.cells {
		for c.id == "" {
			rev := c.Rev()
			sum := sha256.Sum256(fmt.Append(nil, rev, twins[rev]))
			twins[rev]++
			claim(c, shortID(sum[:4]))
		}
	}
}

// ExactRevs returns a rev for each cell that also tells it from an equal one. Equal cells with no id get their handles by
// their order, so a handle may pass to another cell with the same rev. This then changes, as it covers the neighbours of them all.
func (nb *Notebook) ExactRevs() []string {
	revs, twins := make([]string, len(nb.cells)), map[string][]int{}
	for i, c := range nb.cells {
		if revs[i] = c.Rev(); c.id != c.StoredID() {
			twins[revs[i]] = append(twins[revs[i]], i)
		}
	}
	exact := slices.Clone(revs)
	for rev, indexes := range twins {
		places := sha256.New()
		for _, i := range indexes {
			if len(indexes) > 1 {
				_, _ = fmt.Fprint(places, revs[max(i-1, 0):min(i+2, len(revs))])
			}
		}
		for _, i := range indexes {
			exact[i] = fmt.Sprintf("%s.%.4x", rev, places.Sum(nil))
		}
	}
	return exact
}

// shortID starts with a letter, so that it can't be taken for an index.
func shortID(b []byte) string {
	return string(rune('a'+b[0]%6)) + hex.EncodeToString(b)[1:]
}

func (nb *Notebook) newID() string {
	for b := make([]byte, 4); ; {
		_, _ = rand.Read(b)
		if id := shortID(b); nb.byID[id] == nil {
			return id
		}
	}
}

// Cell returns the cell with that ID, or nil.
func (nb *Notebook) Cell(id string) *Cell { return nb.byID[id] }

// A RefError reports a reference that fits no cell, or more than one.
type RefError struct {
	Ref     string
	Choices []string // references that each fit one of the cells meant; empty if none fits
}

func (e *RefError) Error() string {
	if len(e.Choices) == 0 {
		return fmt.Sprintf("there is no cell %q", e.Ref)
	}
	return fmt.Sprintf("%q could mean %d cells", e.Ref, len(e.Choices))
}

// Find resolves a reference: an ID, an index from 0, "id:X" or "index:N". It fails with a *RefError.
func (nb *Notebook) Find(ref string) (*Cell, error) {
	id, onlyID := strings.CutPrefix(ref, "id:")
	number, onlyIndex := strings.CutPrefix(ref, "index:")
	var found *Cell
	var choices []string
	offered := map[*Cell]bool{}
	offer := func(c *Cell, choice string) {
		if !offered[c] {
			offered[c], found, choices = true, c, append(choices, choice)
		}
	}
	if c := nb.byID[id]; c != nil && !onlyIndex {
		offer(c, "id:"+id)
	} else if id != "" && !onlyIndex {
		for _, c := range nb.cells {
			if c.StoredID() == id {
				offer(c, fmt.Sprintf("index:%d (id:%s)", c.index, c.id))
			}
		}
	}
	if i, err := strconv.Atoi(number); err == nil && !onlyID && strconv.Itoa(i) == number && 0 <= i && i < len(nb.cells) {
		offer(nb.cells[i], "index:"+number)
	}
	if len(choices) != 1 {
		return nil, &RefError{Ref: ref, Choices: choices}
	}
	return found, nil
}
