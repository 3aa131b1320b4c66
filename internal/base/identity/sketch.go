package identity

import (
	"encoding/binary"
	"hash/fnv"
	"io"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/notebook"
)

// A sketch tells whether two notebooks are versions of one, without holding any of their text.
type sketch struct {
	Lines sample `json:"lines,omitempty"` // of the cells' sources
	IDs   sample `json:"ids,omitempty"`   // of the cells, if long enough to be random
}

// A sample has the lowest hashes of a set of texts, in order.
type sample []byte

const (
	sampleSize = 32
	hashSize   = 4
	// largestCell leaves out pasted data, which would take several times its size in memory at each save.
	largestCell = 256 << 10
)

func sketchOf(nb *notebook.Notebook) sketch {
	var lines, ids []uint32
	hash := fnv.New32a()
	add := func(lowest []uint32, text string) []uint32 {
		hash.Reset()
		_, _ = io.WriteString(hash, text)
		sum := hash.Sum32() * 0x9e3779b1 // or texts that differ only at the end would sort together
		if i, found := slices.BinarySearch(lowest, sum); !found && i < sampleSize {
			lowest = slices.Insert(lowest[:min(len(lowest), sampleSize-1)], i, sum)
		}
		return lowest
	}
	for _, c := range nb.Cells() {
		if id := c.StoredID(); len(id) >= 8 {
			ids = add(ids, id)
		}
		if len(nb.Cells()) > 1 && len(c.Field("source")) > largestCell { // a script comes as one cell
			continue
		}
		for line := range strings.Lines(c.Source()) {
			if line = strings.TrimSpace(line); line != "" {
				lines = add(lines, line)
			}
		}
	}
	encode := func(sums []uint32) sample {
		s, _ := binary.Append(nil, binary.BigEndian, sums)
		return s
	}
	return sketch{encode(lines), encode(ids)}
}

// sketchOfScript leaves out comments, as unrelated scripts have the same markers and headers.
func sketchOfScript(text string) sketch {
	var code strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if !strings.HasPrefix(line, "#") {
			code.WriteString(line)
		}
	}
	nb := notebook.New(notebook.Kernelspec{})
	_, _ = nb.Insert(0, notebook.Code, code.String()) // what is not UTF-8 has no lines
	return sketch{Lines: sketchOf(nb).Lines}
}

func (s sample) len() int { return len(s) / hashSize }

func (s sample) at(i int) uint32 { return binary.BigEndian.Uint32(s[i*hashSize:]) }

// overlap estimates what share of each of two sets is in the other.
func overlap(a, b sample) (ofA, ofB float64) {
	i, j, shared := 0, 0, 0
	for i < a.len() && j < b.len() {
		x, y := a.at(i), b.at(j)
		if x == y {
			shared++
		}
		if x <= y {
			i++
		}
		if y <= x {
			j++
		}
	}
	if i == a.len() && i < sampleSize { // a is whole, so it lacks the rest of b
		j = b.len()
	}
	if j == b.len() && j < sampleSize {
		i = a.len()
	}
	return float64(shared) / float64(max(i, 1)), float64(shared) / float64(max(j, 1))
}

// closeness is 1 for the same lines, and 0 if none is shared.
func (s sketch) closeness(now sketch) float64 {
	kept, old := overlap(s.Lines, now.Lines)
	return min(kept, old)
}

func (s sketch) bothHaveIDs(now sketch) bool { return len(s.IDs) > 0 && len(now.IDs) > 0 }

// resembles reports whether now is likely an edited form of the notebook.
func (s sketch) resembles(now sketch) bool {
	if s.bothHaveIDs(now) {
		kept, _ := overlap(s.IDs, now.IDs)
		return kept >= 0.5 || s.closeness(now) >= 0.8 // some converters make all ids anew
	}
	kept, old := overlap(s.Lines, now.Lines)
	return kept >= 0.5 && old >= 0.25
}

// mayBecome reports whether nothing shows now to be another notebook.
func (s sketch) mayBecome(now sketch) bool {
	if s.bothHaveIDs(now) {
		kept, _ := overlap(s.IDs, now.IDs)
		return kept > 0 || s.closeness(now) >= 0.5
	}
	const tooFewToTell = 2
	return s.Lines.len() <= tooFewToTell || s.closeness(now) > 0
}
