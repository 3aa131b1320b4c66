package percent

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/diff/align"
	"github.com/nbkeel/nbkeel/notebook"
)

// CellsOf returns what a script could hold of a notebook's cells.
func CellsOf(nb *notebook.Notebook) []Cell {
	cells := make([]Cell, len(nb.Cells()))
	for i, c := range nb.Cells() {
		cells[i] = Cell{c.Type(), c.Source(), membersOf(rawjson.Decode(c.Field("metadata")))}
	}
	return cells
}

// sourceLines leaves out what a script can't keep: the kind of line end, and blank lines at the end.
func sourceLines(source string) []string {
	lines := splitLines(source)
	return textsOf(lines[:filled(lines)])
}

func plain(source string) string { return strings.Join(sourceLines(source), "\n") }

// notInScripts are the entries of a cell's metadata that tell how it was last shown, or how jupytext lays it out.
const notInScripts = "autoscroll collapsed scrolled trusted skipline noskipline cell_marker lines_to_next_cell lines_to_end_of_cell_marker"

// carries reports whether an entry of a cell's metadata belongs in its marker, which so far has those of `marked`.
func (s *Script) carries(key string, value []byte, marked metadata) bool {
	switch filter := strings.Split(strings.NewReplacer(" ", "", "+", "").Replace(s.options.Filter), ","); {
	case slices.Contains(notebook.RunKeys(), key):
		return false
	case marked[key] != nil:
		return true
	case !validKey().MatchString(key), key == "tags" && rawjson.Decode(value).Len() == 0, slices.Contains(filter, "-"+key):
		return false
	case slices.Contains(filter, key):
		return true
	default:
		return !slices.Contains(filter, "-all") && !slices.Contains(strings.Fields(notInScripts), key)
	}
}

// carried returns the metadata of a cell that belongs in the script, where the cell is so far `written`.
func (s *Script) carried(c, written Cell) metadata {
	entries := metadata{}
	for key, value := range c.Metadata {
		if s.carries(key, value, written.Metadata) {
			entries[key] = value
		}
	}
	return entries
}

func (s *Script) sameMetadata(written, c Cell) bool {
	return maps.EqualFunc(s.carried(written, written), s.carried(c, written), func(a, b json.RawMessage) bool { return rawjson.Equal(a, b) })
}

// sameSource also allows for what jupytext loses of a pair: a magic that it makes a comment of and does not know again,
// and the # of a line of prose that it takes for a magic.
func (s *Script) sameSource(written, c Cell) bool {
	if written.Source == c.Source || plain(written.Source) == plain(c.Source) {
		return true
	}
	if !s.options.Paired {
		return false
	}
	inScript, inNotebook := sourceLines(written.Source), sourceLines(c.Source)
	if c.Type == notebook.Code {
		return slices.Equal(inScript, s.convertMagics(s.convertMagics(inNotebook, commentMagic), uncommentMagic))
	}
	return slices.Equal(inNotebook, mapLines(s.convertMagics(mapLines(inScript, comment), uncommentMagic), uncomment))
}

// holds reports whether a cell that was read from a script stands for a notebook's.
func (s *Script) holds(written, c Cell) bool {
	return written.Type == c.Type && s.sameSource(written, c) && s.sameMetadata(written, c)
}

// Holds reports whether the script has these cells and no others, and names no other kernel.
func (s *Script) Holds(cells []Cell, kernel notebook.Kernelspec) bool {
	return (s.Kernel().Name == "" || kernel.Name == "" || sameKernel(s.Kernel(), kernel)) && slices.EqualFunc(s.Cells(), cells, s.holds)
}

// bare returns a notebook with no ids and no outputs.
func bare(cells []Cell) *notebook.Notebook {
	list := make([]any, len(cells))
	for i, c := range cells {
		entries := map[string]any{}
		for key, value := range c.Metadata {
			entries[key] = rawjson.Verbatim(value)
		}
		list[i] = map[string]any{"cell_type": string(c.Type), "source": c.Source, "metadata": entries}
	}
	text := rawjson.Style{}.Encode(map[string]any{"cells": list, "metadata": map[string]any{}, "nbformat": 4, "nbformat_minor": 4}, 0).Bytes()
	nb, _ := notebook.Limits{Cells: len(cells), Depth: len(text)}.Parse(text) // it is JSON, and within these limits
	return nb
}

// match pairs cells by their text, as a script has no ids. Twins, such as cells that have only a title, are told apart by their metadata.
func (s *Script) match(before, after []Cell) align.Matching {
	sides, twins := [2][]Cell{slices.Clone(before), slices.Clone(after)}, map[string]bool{}
	for _, cells := range sides {
		seen := map[string]bool{}
		for i, c := range cells {
			source := plain(c.Source)
			cells[i].Source, twins[source], seen[source] = source, twins[source] || seen[source], true
		}
	}
	for _, cells := range sides {
		for i, c := range cells {
			if cells[i].Metadata = nil; twins[c.Source] {
				cells[i].Source += "\n" + writeOptions(c.Type, s.carried(c, Cell{}))
			}
		}
	}
	return align.Cells(bare(sides[0]).Cells(), bare(sides[1]).Cells())
}
