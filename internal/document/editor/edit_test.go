package editor

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// A shownCell is what an editor has of a cell. A new one has no handle.
type shownCell struct {
	handle       int
	kind, source string
}

func (c Change) applyTo(t *rapid.T, cells []shownCell) (after []shownCell) {
	insertBelow := func(handle int) {
		for _, insertion := range c.Insert {
			for _, text := range insertion.Cells {
				if cell := rawjson.Raw(text); insertion.Below == handle {
					after = append(after, shownCell{0, cell.Get("cell_type").Text(), cell.Get("source").Text()})
				}
			}
		}
	}
	insertBelow(0)
	for _, cell := range cells {
		if slices.Contains(c.Remove, Removal{cell.handle, cell.source}) {
			continue
		}
		for _, update := range c.Update {
			if update.Handle != cell.handle || update.Was == nil {
				continue
			}
			if *update.Was != cell.source {
				t.Fatalf("it expects %q where the editor has %q", *update.Was, cell.source)
			}
			text := utf16.Encode([]rune(cell.source))
			for _, s := range update.Splices {
				text = slices.Replace(text, s.At, s.At+s.Remove, utf16.Encode([]rune(s.Insert))...)
			}
			cell.source = string(utf16.Decode(text))
		}
		after = append(after, cell)
		insertBelow(cell.handle)
	}
	return after
}

func TestAChangeMakesTheEditedNotebookAndSparesOtherCells(t *testing.T) {
	sources := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", " ", "\n", "😀"}), 0, 5), func(s []string) string { return strings.Join(s, "") })
	kinds := rapid.SampledFrom([]notebook.CellType{notebook.Code, notebook.Markdown})
	rapid.Check(t, func(t *rapid.T) {
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		var shown []shownCell
		content, cells := &Content{}, []any{}
		for i := range rapid.IntRange(0, 6).Draw(t, "cells") { // with no ids, so that some are twins
			shown = append(shown, shownCell{10 - i, string(kinds.Draw(t, "kind")), sources.Draw(t, "source")})
			content.Handles = append(content.Handles, shown[i].handle)
			cells = append(cells, map[string]any{"cell_type": shown[i].kind, "source": shown[i].source, "metadata": struct{}{}})
		}
		content.Notebook, _ = json.Marshal(map[string]any{"cells": cells, "metadata": struct{}{}, "nbformat": 4, "nbformat_minor": 2})
		nb, err := notebook.Parse(content.Notebook)
		check(err)
		was := slices.Clone(nb.Cells())
		for range rapid.IntRange(0, 4).Draw(t, "edits") {
			n := len(nb.Cells())
			at := rapid.IntRange(0, n).Draw(t, "at")
			switch edit := rapid.IntRange(0, 4).Draw(t, "edit"); {
			case edit == 0 || at == n:
				_, err = nb.Insert(at, kinds.Draw(t, "kind"), sources.Draw(t, "source"))
			case edit == 1:
				err = nb.Cells()[at].Delete()
			case edit == 2:
				err = nb.Cells()[at].MoveTo(rapid.IntRange(0, n-1).Draw(t, "to"))
			case edit == 3:
				err = nb.Cells()[at].SetType(kinds.Draw(t, "kind"))
			default:
				err = nb.Cells()[at].SetSource(sources.Draw(t, "source"))
			}
			check(err)
		}

		got := (&Edit{Content: content}).changeTo(was, nb, nil).applyTo(t, shown)
		if !slices.EqualFunc(got, nb.Cells(), func(s shownCell, c *notebook.Cell) bool {
			return s.kind == string(c.Type()) && s.source == c.Source() && (s.handle != 0 || c.Touched())
		}) {
			t.Fatalf("the editor has %v, and should have %s", got, nb.Bytes())
		}
	})
}
