// Package export lays a flow, or a run of one, out as a Jupyter notebook for people to read. It does no I/O.
package export

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/notebook"
)

// metadataKey marks a notebook as an export.
const metadataKey = "nbkeel_flow"

type mark struct {
	Name   string `json:"name"`
	Run    string `json:"run_id,omitempty"`
	Digest string `json:"digest"` // of the cells' sources
}

type object = map[string]any

// A book is a notebook in the making. The same flow and run give the same bytes, ids included.
type book struct {
	cells   []object
	sources []string
	ran     int
}

func (b *book) add(kind notebook.CellType, source string) object {
	cell := object{"cell_type": kind, "id": fmt.Sprint("flow-", len(b.cells)), "metadata": object{}, "source": lines(source)}
	b.cells, b.sources = append(b.cells, cell), append(b.sources, source)
	return cell
}

// markdown adds a cell of the paragraphs that are not empty, if there are any.
func (b *book) markdown(paragraphs ...string) {
	if text := join("\n\n", paragraphs...); text != "" {
		b.add(notebook.Markdown, text)
	}
}

// code adds a cell. It counts as run if it has outputs.
func (b *book) code(source string, outputs []object) {
	cell := b.add(notebook.Code, source)
	if cell["outputs"], cell["execution_count"] = append([]object{}, outputs...), nil; len(outputs) > 0 {
		b.ran++
		cell["execution_count"] = b.ran
	}
}

func (b *book) encode(m mark) json.RawMessage {
	m.Digest = digest(b.sources)
	return flow.Encode(object{"nbformat": 4, "nbformat_minor": 5, "cells": b.cells, "metadata": object{
		"kernelspec":    object{"name": "python3", "display_name": "Python 3", "language": "python"},
		"language_info": object{"name": "python"},
		metadataKey:     m,
	}})
}

func lines(text string) []string { return slices.AppendSeq([]string{}, strings.Lines(text)) }

func digest(sources []string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(flow.Encode(sources)))
}

// Layout writes a notebook as Jupyter would, so that saving it there changes nothing.
func Layout(nb json.RawMessage) []byte {
	var text bytes.Buffer
	_ = json.Indent(&text, flow.Encode(flow.Value(nb)), "", " ")
	return append(text.Bytes(), '\n')
}

// Untouched reports whether a file is an export whose cells nobody has edited.
func Untouched(file []byte) bool {
	nb, err := notebook.Parse(file)
	var m mark
	if err != nil || json.Unmarshal(nb.Metadata(metadataKey), &m) != nil {
		return false
	}
	var sources []string
	for _, c := range nb.Cells() {
		sources = append(sources, c.Source())
	}
	return m.Digest == digest(sources)
}
