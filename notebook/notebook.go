// Package notebook reads and edits Jupyter notebooks without disturbing them.
//
// A Notebook keeps the bytes that it was parsed from. An edit replaces only the JSON values that it
// names and lays new text out in the file's own style, so writing an unedited notebook gives back
// the very same bytes. The package does no I/O, and a Notebook is not safe for concurrent use.
package notebook

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// How many containers lie round each part of a notebook.
const (
	rootDepth = iota
	listDepth // the list of cells, and the notebook's metadata
	cellDepth
	fieldDepth
)

// A Notebook is a parsed .ipynb file.
type Notebook struct {
	bom    []byte
	doc    *rawjson.Document
	cells  []*Cell
	byID   map[string]*Cell
	major  int
	minor  int
	legacy []byte // the file, if it is older than version 4; doc is then its upgraded form
	edits  int
	size   int // as it was read
}

// A Kernelspec names the kernel that a notebook was written for.
type Kernelspec struct {
	Name        string `json:"name"`
	DisplayName string `json:"display_name"`
	Language    string `json:"language"`
}

// New returns an empty version 4.5 notebook, laid out as Jupyter does it.
func New(kernel Kernelspec) *Notebook {
	return fromParts([]any{}, map[string]any{"kernelspec": kernel})
}

func fromParts(cells []any, metadata map[string]any) *Notebook {
	style := rawjson.Style{Newline: "\n", Indent: " ", AfterColon: " "}
	root := style.Encode(map[string]any{"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}, rootDepth)
	nb := &Notebook{doc: &rawjson.Document{Root: root, Style: style, After: []byte("\n")}, major: 4, minor: 5}
	nb.loadCells()
	return nb
}

func (nb *Notebook) loadCells() {
	for i, v := range nb.doc.Root.Get("cells").Elements() {
		nb.cells = append(nb.cells, &Cell{nb: nb, value: v, index: i, original: v.Parsed()})
	}
	nb.assignIDs()
}

// Version returns the format version of the file.
func (nb *Notebook) Version() (major, minor int) { return nb.major, nb.minor }

// Cells returns the cells in order. The slice is valid until cells are added, deleted or moved.
func (nb *Notebook) Cells() []*Cell { return nb.cells }

// Changed reports whether any edit has changed the notebook since it was parsed.
func (nb *Notebook) Changed() bool { return nb.edits > 0 }

// Kernelspec returns the kernel that the metadata names, with empty fields where it names none.
func (nb *Notebook) Kernelspec() Kernelspec {
	spec := nb.doc.Root.Get("metadata", "kernelspec")
	return Kernelspec{spec.Get("name").Text(), spec.Get("display_name").Text(), spec.Get("language").Text()}
}

// Language returns the language of the code cells in lower case, or "" if the file doesn't say.
func (nb *Notebook) Language() string {
	language := nb.Kernelspec().Language
	if language == "" {
		language = nb.doc.Root.Get("metadata", "language_info", "name").Text()
	}
	return strings.ToLower(language)
}

// Metadata returns one entry of the notebook's metadata as it is written, or nil.
// Like all JSON from a notebook, it may hold NaN or Infinity.
func (nb *Notebook) Metadata(key string) json.RawMessage {
	return nb.doc.Root.Get("metadata", key).Bytes()
}

// AllMetadata returns the whole of the notebook's metadata as it is written, or nil.
func (nb *Notebook) AllMetadata() json.RawMessage { return nb.doc.Root.Get("metadata").Bytes() }

// SetMetadata sets one entry of the notebook's metadata. A nil value removes it.
func (nb *Notebook) SetMetadata(key string, value json.RawMessage) error {
	return nb.setMetadata(nb.doc.Root, rootDepth, key, value)
}

func (nb *Notebook) setMetadata(owner *rawjson.Value, depth int, key string, value json.RawMessage) error {
	if err := nb.editable(); err != nil {
		return err
	}
	if value == nil {
		nb.remove(owner.Get("metadata"), key)
		return nil
	}
	parsed := rawjson.Decode(value)
	if parsed == nil {
		return &EditError{"the value for metadata." + key + " is not JSON"}
	}
	if !owner.Get("metadata").IsObject() {
		nb.set(owner, depth, "metadata", map[string]any{})
	}
	nb.set(owner.Get("metadata"), depth+1, key, parsed)
	return nil
}

// set changes a member unless it already has that text.
func (nb *Notebook) set(object *rawjson.Value, depth int, name string, x any) {
	text := nb.doc.Style.Encode(x, depth+1).Bytes()
	if !bytes.Equal(text, object.Get(name).Bytes()) {
		nb.doc.Style.Set(object, depth, name, rawjson.Verbatim(text))
		nb.edits++
	}
}

func (nb *Notebook) remove(object *rawjson.Value, name string) {
	if object.Get(name) != nil {
		object.Delete(name)
		nb.edits++
	}
}

// WriteTo writes the notebook's present text.
func (nb *Notebook) WriteTo(w io.Writer) (int64, error) {
	counted := &countingWriter{w: w}
	buffered := bufio.NewWriterSize(counted, 256<<10)
	nb.emit(buffered)
	err := buffered.Flush()
	return counted.n, err
}

// Bytes returns the notebook's present text.
func (nb *Notebook) Bytes() []byte {
	b := bytes.NewBuffer(make([]byte, 0, nb.size+nb.size/64+1024))
	nb.emit(b)
	return b.Bytes()
}

func (nb *Notebook) emit(w rawjson.Sink) {
	if nb.legacy != nil {
		_, _ = w.Write(nb.legacy)
		return
	}
	_, _ = w.Write(nb.bom)
	_, _ = w.Write(nb.doc.Before)
	nb.doc.Root.Emit(w)
	_, _ = w.Write(nb.doc.After)
}

type countingWriter struct {
	w io.Writer
	n int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}
