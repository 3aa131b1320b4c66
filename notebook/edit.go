package notebook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// ErrOldVersion is what an edit to a version 2 or 3 notebook returns until Upgrade is called.
var ErrOldVersion = errors.New("notebooks older than format version 4 are read-only")

// An EditError reports an edit that makes no sense. The notebook is as it was.
type EditError struct{ Message string }

func (e *EditError) Error() string { return e.Message }

func (nb *Notebook) editable() error {
	if nb.legacy != nil {
		return ErrOldVersion
	}
	return nil
}

func (c *Cell) present() error {
	if c.index < 0 {
		return &EditError{"cell " + c.id + " has been deleted"}
	}
	return c.nb.editable()
}

func (c *Cell) editable() error {
	if !c.value.IsObject() {
		return &EditError{fmt.Sprintf("cell %d is not a JSON object, and can only be moved or deleted", c.index)}
	}
	return c.present()
}

func (t CellType) check() error {
	if t != Code && t != Markdown && t != Raw {
		return &EditError{fmt.Sprintf("%q is not a cell type: use code, markdown or raw", string(t))}
	}
	return nil
}

func checkSource(source string) error {
	if !utf8.ValidString(source) {
		return &EditError{"the source is not UTF-8 text"}
	}
	return nil
}

func (c *Cell) set(name string, x any) {
	defer c.watch()()
	c.nb.set(c.value, cellDepth, name, x)
}

// watch returns a function that marks the cell if the notebook has been edited in between.
func (c *Cell) watch() func() {
	edits := c.nb.edits
	return func() { c.changed = c.changed || c.nb.edits != edits }
}

// SetJSON replaces the whole cell with text that JSON or Original once gave. It keeps its ID.
func (c *Cell) SetJSON(text json.RawMessage) error {
	value := rawjson.Decode(text)
	if err := c.present(); err != nil || bytes.Equal(text, c.JSON()) {
		return err
	}
	if value == nil {
		return &EditError{"the cell's text is not JSON"}
	}
	*c.value, c.source, c.tags, c.changed = *value, nil, nil, true
	c.nb.edits++
	return nil
}

// InsertJSON adds a cell that JSON or Original once gave, before the index `at` and with that ID.
func (nb *Notebook) InsertJSON(at int, id string, text json.RawMessage) (*Cell, error) {
	if nb.byID[id] != nil || rawjson.Decode(text) == nil {
		return nil, &EditError{"the notebook already has a cell " + id + ", or its text is not JSON"}
	}
	c, err := nb.Insert(at, Raw, "")
	if err != nil {
		return nil, err
	}
	delete(nb.byID, c.id)
	c.id, nb.byID[id] = id, c
	return c, c.SetJSON(text)
}

// SetSource replaces the cell's text. Lines that stay keep their bytes.
func (c *Cell) SetSource(source string) error {
	if err := errors.Join(c.editable(), checkSource(source)); err != nil || source == c.Source() {
		return err
	}
	old := c.value.Get("source")
	c.source = &source
	if old.IsString() || !old.IsArray() && !c.nb.listsLines() {
		c.set("source", source)
		return nil
	}
	written := map[string]rawjson.Verbatim{}
	for _, line := range old.Elements() {
		if line.IsString() {
			written[line.Text()] = line.Bytes()
		}
	}
	lines := []any{}
	for line := range strings.Lines(source) {
		if text, ok := written[line]; ok {
			lines = append(lines, text)
		} else {
			lines = append(lines, line)
		}
	}
	c.set("source", lines)
	return nil
}

// listsLines reports whether the file stores text as lists of lines, as Jupyter does.
func (nb *Notebook) listsLines() bool {
	for _, c := range nb.cells {
		if source := c.value.Get("source"); len(source.Bytes()) > len(`""`) {
			return !source.IsString()
		}
	}
	return true
}

func multiline(text string, asList bool) any {
	if asList {
		return slices.AppendSeq([]string{}, strings.Lines(text))
	}
	return text
}

// SetMetadata sets one entry of the cell's metadata. A nil value removes it.
func (c *Cell) SetMetadata(key string, value json.RawMessage) error {
	if err := c.editable(); err != nil {
		return err
	}
	defer c.watch()()
	c.tags = nil
	return c.nb.setMetadata(c.value, cellDepth, key, value)
}

// SetOutputs replaces a code cell's outputs and execution count; a count of 0 means none.
func (c *Cell) SetOutputs(outputs []Output, count int) error {
	if err := c.editable(); err != nil {
		return err
	}
	if c.Type() != Code {
		return &EditError{fmt.Sprintf("cell %d is a %s cell, and only code cells have outputs", c.index, c.Type())}
	}
	encoded, asLists := make([]any, len(outputs)), c.nb.listsLines()
	for i, o := range outputs {
		encoded[i] = o.encode(asLists)
	}
	c.set("outputs", encoded)
	c.set("execution_count", countOrNull(count))
	return nil
}

// SetType converts the cell, and drops what the format forbids in the new type: outputs outside a
// code cell, and attachments in one.
func (c *Cell) SetType(t CellType) error {
	if err := errors.Join(c.editable(), t.check()); err != nil || t == c.Type() {
		return err
	}
	c.set("cell_type", string(t))
	if t == Code {
		c.nb.remove(c.value, "attachments")
		return c.SetOutputs(nil, 0)
	}
	c.nb.remove(c.value, "outputs")
	c.nb.remove(c.value, "execution_count")
	return nil
}

// Insert adds a cell before the index `at`; the number of cells appends. The cell gets an id in the
// file only if the file's version has ids.
func (nb *Notebook) Insert(at int, t CellType, source string) (*Cell, error) {
	if err := errors.Join(nb.editable(), t.check(), checkSource(source), checkIndex(at, len(nb.cells))); err != nil {
		return nil, err
	}
	c := &Cell{nb: nb, id: nb.newID()}
	members := map[string]any{"cell_type": string(t), "metadata": map[string]any{}, "source": multiline(source, nb.listsLines())}
	if t == Code {
		members["outputs"], members["execution_count"] = []any{}, nil
	}
	if nb.minor >= MinorWithIDs {
		members["id"] = c.id
	}
	c.value = nb.doc.Style.Encode(nb.inFileOrder(t, members), cellDepth)
	if nb.doc.Root.Get("cells") == nil {
		nb.set(nb.doc.Root, rootDepth, "cells", []any{})
	}
	nb.doc.Style.Insert(nb.doc.Root.Get("cells"), listDepth, at, c.value)
	nb.byID[c.id] = c
	nb.reorder(slices.Insert(nb.cells, at, c))
	return c, nil
}

// inFileOrder orders a new cell's members like those of a cell of its type, if one has them all.
func (nb *Notebook) inFileOrder(t CellType, members map[string]any) any {
	for _, model := range nb.cells {
		if (model.Type() == Code) != (t == Code) {
			continue
		}
		var fields rawjson.Fields
		for name := range model.value.Members() {
			value, wanted := members[name]
			if wanted && !slices.ContainsFunc(fields, func(f rawjson.Field) bool { return f.Name == name }) {
				fields = append(fields, rawjson.Field{Name: name, Value: value})
			}
		}
		if len(fields) == len(members) {
			return fields
		}
	}
	return members
}

// Delete takes the cell out of its notebook.
func (c *Cell) Delete() error {
	if err := c.present(); err != nil {
		return err
	}
	c.nb.doc.Root.Get("cells").Remove(c.index)
	delete(c.nb.byID, c.id)
	c.nb.reorder(slices.Delete(c.nb.cells, c.index, c.index+1))
	c.index = -1
	return nil
}

// MoveTo moves the cell so that it has the index `to`.
func (c *Cell) MoveTo(to int) error {
	if err := errors.Join(c.present(), checkIndex(to, len(c.nb.cells)-1)); err != nil || to == c.index {
		return err
	}
	c.nb.doc.Root.Get("cells").Move(c.index, to)
	c.changed = true
	c.nb.reorder(slices.Insert(slices.Delete(c.nb.cells, c.index, c.index+1), to, c))
	return nil
}

func checkIndex(i, last int) error {
	if i < 0 || i > last {
		return &EditError{fmt.Sprintf("index %d is outside 0 to %d", i, last)}
	}
	return nil
}

func (nb *Notebook) reorder(cells []*Cell) {
	nb.cells = cells
	for i, c := range cells {
		c.index = i
	}
	nb.edits++
}
