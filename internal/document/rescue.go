package document

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/document/history"
)

// rescueOverwritten keeps the cells that a save has deleted or rewritten in a notebook of their own, as the undo history has not.
func (d *Document) rescueOverwritten() {
	var cells [][]byte
	for _, c := range d.baseline.cells {
		if !c.Touched() && c.Index() >= 0 {
			continue
		}
		if was, err := Earlier(history.Before{Cell: c.Original()}); err == nil && (c.Index() < 0 || was.Rev() != c.Rev()) {
			cells = append(cells, c.Original())
		}
	}
	if len(cells) == 0 {
		return
	}
	_, minor := d.Version()
	text := fmt.Sprintf(`{"cells": [%s], "metadata": {}, "nbformat": 4, "nbformat_minor": %d}`, bytes.Join(cells, []byte(",")), minor)
	name := strings.TrimSuffix(filepath.Base(d.Path), ".ipynb") + time.Now().Format("-20060102-150405.000000") + "-before.ipynb"
	if path := statedir.Rescue(name, strings.NewReader(text)); path != "" {
		d.warn("the cells as they were before are in " + path)
	}
}
