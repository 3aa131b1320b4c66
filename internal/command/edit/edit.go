package edit

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// An Edit is one change to a notebook. Every editing command comes down to a list of them.
type Edit struct {
	Mode      string            `json:"edit_mode,omitempty" enum:"replace,insert,delete,move,convert,clear,split,join,rename" help:"what to do (default: replace)"`
	CellID    op.CellRef        `json:"cell_id,omitempty" help:"the cell; insert goes after it, or last if no cell is given"`
	CellIndex *int              `json:"cell_index,omitempty" help:"or its index from 0; for insert, -1 is the top"`
	Cells     []op.CellRef      `json:"cells,omitempty" help:"several cells to delete, clear, convert, join, or move in this order"`
	NewSource *string           `json:"new_source,omitempty" help:"the cell's whole new text, or what replaces old_source"`
	OldSource *string           `json:"old_source,omitempty" help:"text that stands exactly once in the cell; only that is replaced"`
	All       bool              `json:"replace_all,omitempty" help:"replace old_source wherever it stands in the cells named, or in all"`
	Line      int               `json:"line,omitempty" help:"for split: the line, from 1, that starts the second cell"`
	CellType  notebook.CellType `json:"cell_type,omitempty" enum:"code,markdown,raw" help:"for insert (default: code) and convert"`
	After     op.CellRef        `json:"after,omitempty" help:"for move and insert: the cell to go after"`
	Before    op.CellRef        `json:"before,omitempty" help:"or the cell to go before; several inserts before one cell keep their order"`
	Tags      *[]string         `json:"tags,omitempty" help:"for replace and insert: all the cell's tags"`
	IfRev     string            `json:"if_rev,omitempty" help:"refuse if the cell's rev is no longer this"`
}

// Ref returns the cell that the edit names, or "".
func (e Edit) Ref() op.CellRef {
	if e.CellID == "" && e.CellIndex != nil {
		return op.IndexRef(*e.CellIndex)
	}
	return e.CellID
}

// do makes the edit, and adds the places that a rename could not decide to a result.
func (e Edit) do(doc *document.Document, result *Edited) (done []EditedCell, err error) {
	e.Mode = cmp.Or(e.Mode, "replace")
	switch err := e.checkArguments(); {
	case err != nil:
		return nil, err
	case e.Mode == "rename":
		done, undecided, err := e.rename(doc)
		result.Undecided = append(result.Undecided, undecided...)
		return done, err
	case e.Mode == "join":
		return e.join(doc)
	case e.All && e.Ref() == "":
		return e.replaceEverywhere(doc)
	case len(e.Cells) > 0:
		return e.applyToEach(doc)
	}
	return e.applyTo(doc)
}

func (e Edit) applyTo(doc *document.Document) ([]EditedCell, error) {
	cell, err := e.target(doc)
	if err != nil {
		return nil, err
	}
	if e.Mode == "clear" && cell == nil && e.Cells == nil { // an empty list is not all
		return clearAll(doc)
	}
	if e.Mode == "insert" {
		if cell, err = e.insert(doc, cell); err != nil {
			return nil, err
		}
		return []EditedCell{edited(cell, "inserted")}, nil
	}
	if cell == nil {
		return nil, fault.New(fault.Usage, "%s needs a cell", e.Mode).Next("give cell_id or cell_index")
	}
	done := edited(cell, "")
	switch e.Mode {
	case "split":
		return e.split(doc, cell)
	case "replace":
		done.Did, err = "edited", e.replace(doc, cell)
	case "delete":
		done.Did, err = "deleted", cell.Delete()
	case "move":
		done.Did, err = "moved", e.move(doc, cell)
	case "convert":
		if cell.HasOutputs() && e.CellType != notebook.Code {
			done.Note = "its outputs are dropped, as only code cells have them"
		}
		done.Did, err = "converted", convert(doc, cell, e.CellType)
	case "clear":
		done.Did, err = "cleared", clearCell(doc, cell)
	}
	return []EditedCell{done}, err
}

// applyToEach finds all the cells before it changes one, and reports each with the index that it had.
func (e Edit) applyToEach(doc *document.Document) (done []EditedCell, err error) {
	if e.Ref() != "" {
		return nil, fault.New(fault.Usage, "both one cell and a list of cells were given").Next("put them all in cells")
	}
	cells, err := doc.FindAll(op.Strings(e.Cells))
	if err != nil {
		return nil, err
	}
	if e.Mode != "move" {
		slices.SortFunc(cells, func(a, b *notebook.Cell) int { return b.Index() - a.Index() })
	}
	e.Cells = nil
	for _, c := range slices.Compact(cells) {
		e.CellID = op.CellRef("id:" + c.ID())
		one, err := e.applyTo(doc)
		if err != nil {
			return nil, err
		}
		if done = append(done, one...); e.Mode == "move" {
			e.After, e.Before = e.CellID, ""
		}
	}
	return done, nil
}

func edited(c *notebook.Cell, did string) EditedCell {
	return EditedCell{Index: c.Index(), ID: c.ID(), Rev: c.Rev(), Did: did, cell: c}
}

// checkArguments refuses what the mode would silently ignore.
func (e Edit) checkArguments() error {
	takes, known := map[string]string{
		"split": "line", "join": "cells", "rename": "new_source old_source",
		"replace": "new_source old_source cell_type tags replace_all" + map[bool]string{true: " cells"}[e.All],
		"insert":  "new_source cell_type after before tags",
		"move":    "cells after before", "convert": "cells cell_type", "delete": "cells cell_type", "clear": "cells cell_type",
	}[e.Mode]
	if !known {
		return fault.New(fault.Usage, "there is no edit_mode %q", e.Mode).Next("use replace, insert, delete, move, convert, clear, split, join or rename")
	}
	for name, given := range map[string]bool{
		"new_source": e.NewSource != nil && *e.NewSource != "", "old_source": e.OldSource != nil && *e.OldSource != "",
		"cell_type": e.CellType != "", "after": e.After != "", "before": e.Before != "", "tags": e.Tags != nil, "cells": len(e.Cells) > 0,
		"replace_all": e.All, "line": e.Line != 0,
	} {
		if given && !strings.Contains(takes, name) {
			return fault.New(fault.Usage, "%s takes no %s", e.Mode, name).Next("leave it out, or make it an edit of its own")
		}
	}
	if e.All && (e.OldSource == nil || *e.OldSource == "") {
		return fault.New(fault.Usage, "there is no old text to replace everywhere").Next("give it, and what replaces it")
	}
	return nil
}

// target returns the cell that the edit names, or nil if it names none.
func (e Edit) target(doc *document.Document) (*notebook.Cell, error) {
	if e.Ref() == "" || e.Mode == "insert" && e.Ref() == op.IndexRef(-1) {
		return nil, e.checkAnchor(doc)
	}
	cell, err := doc.Find(string(e.Ref()))
	switch {
	case err != nil:
		return nil, err
	case e.CellID != "" && e.CellIndex != nil && *e.CellIndex != cell.Index():
		return nil, fault.New(fault.Conflict, "cell %s is at index %d, not %d", cell.ID(), cell.Index(), *e.CellIndex).Next("give only its id")
	case strings.HasPrefix(e.IfRev, cell.Rev()+".") && e.IfRev != doc.ExactRevs()[cell.Index()]:
		return nil, fault.New(fault.Conflict, "%s has no id, and can no longer be told from an equal cell", textview.CellName(cell)).
			Next("look at the notebook again; `nbkeel upgrade` gives its cells ids")
	case e.IfRev != "" && e.IfRev != cell.Rev() && !strings.HasPrefix(e.IfRev, cell.Rev()+"."):
		return nil, fault.New(fault.Conflict, "%s has changed since rev %s, and is now rev %s:\n%s",
			textview.CellName(cell), e.IfRev, cell.Rev(), document.Quote(cell)).
			Next("make the edit again on this text, with the new rev")
	case e.IfRev != "":
		doc.Shown(cell)
	case e.Mode == "delete" || e.Mode == "replace" && e.NewSource != nil && e.OldSource == nil && *e.NewSource != cell.Source():
		return cell, doc.CheckSeen(cell)
	}
	return cell, nil
}

// checkAnchor holds the rev of an edit that names no cell against the cell that it inserts beside.
func (e Edit) checkAnchor(doc *document.Document) error {
	anchor := cmp.Or(e.After, e.Before)
	switch {
	case e.IfRev == "":
		return nil
	case e.Mode != "insert" || anchor == "":
		return fault.New(fault.Usage, "if_rev was given, but no cell").Next("give cell_id or cell_index")
	}
	_, err := Edit{CellID: anchor, IfRev: e.IfRev}.target(doc)
	return err
}

func (e Edit) replace(doc *document.Document, cell *notebook.Cell) error {
	if e.CellType != "" && e.CellType != cell.Type() {
		return fault.New(fault.Usage, "%s is a %s cell, not %s", textview.CellName(cell), cell.Type(), e.CellType).
			Next("leave the type out to keep it; only convert changes a cell's type")
	}
	if e.NewSource == nil && (e.Tags == nil || e.OldSource != nil) {
		return fault.New(fault.Usage, "no new source was given for %s", textview.CellName(cell)).Next("give the new text; give an empty text to blank the cell")
	}
	source, err := e.newSource(cell)
	if err != nil {
		return err
	}
	if source != cell.Source() {
		doc.Stamps.BeforeEdit(cell)
	}
	return errors.Join(cell.SetSource(source), e.setTags(cell))
}

func (e Edit) newSource(cell *notebook.Cell) (string, error) {
	source := cell.Source()
	if e.NewSource == nil {
		return source, nil
	}
	if strings.Contains(*e.NewSource, digest.Base64Mark) && digest.HideBase64(source) != source {
		return "", fault.New(fault.Usage, "the new source has the mark that read puts in the place of embedded data, which would be lost").
			Next("replace only the part that changes, by giving its old text")
	}
	if mark := secret.Current().MarkOver(source, *e.NewSource); mark != "" {
		return "", fault.New(fault.Usage, "the new source has %s, which read shows in the place of a value that would be lost", mark).
			Next("replace only the part that changes, by giving its old text")
	}
	if e.OldSource == nil {
		return *e.NewSource, nil
	}
	old, replacement := *e.OldSource, *e.NewSource
	if old == "" && source != "" {
		return "", fault.New(fault.Usage, "the old text is empty").Next("give the text to replace, or leave it out to replace the whole cell")
	}
	if !strings.Contains(old+replacement, "\r") && strings.Count(source, "\r\n") == strings.Count(source, "\n") && strings.Contains(source, "\n") {
		old, replacement = strings.ReplaceAll(old, "\n", "\r\n"), strings.ReplaceAll(replacement, "\n", "\r\n")
	}
	first := strings.Index(source, old)
	if first < 0 {
		return "", fault.New(fault.NotFound, "the old text is not in %s, which reads:\n%s", textview.CellName(cell), document.Quote(cell)).
			Next("copy the text to replace exactly, with its white space")
	}
	if e.All {
		return strings.ReplaceAll(source, old, replacement), nil
	}
	if first != strings.LastIndex(source, old) {
		return "", fault.New(fault.Ambiguous, "the old text stands %d times in %s", max(strings.Count(source, old), 2), textview.CellName(cell)).
			Next("give more of the text round it, so that it fits one place; or replace all of them, with --all or replace_all")
	}
	return strings.Replace(source, old, replacement, 1), nil
}

func (e Edit) setTags(cell *notebook.Cell) error {
	if e.Tags == nil {
		return nil
	}
	var tags []string
	for _, tag := range *e.Tags {
		if tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	if tags == nil {
		return cell.SetMetadata("tags", nil)
	}
	text, _ := json.Marshal(tags)
	return cell.SetMetadata("tags", text)
}

// place returns the index before which After or Before points, or -1 if neither is given.
func (e Edit) place(doc *document.Document) (int, error) {
	switch {
	case e.After != "" && e.Before != "":
		return 0, fault.New(fault.Usage, "both after and before were given").Next("give one")
	case e.After == "" && e.Before == "":
		return -1, nil
	case e.After == "-1" || e.After == op.IndexRef(-1):
		return 0, nil
	}
	anchor, err := doc.Find(string(e.After + e.Before))
	if err != nil {
		return 0, err
	}
	if e.After != "" {
		return anchor.Index() + 1, nil
	}
	return anchor.Index(), nil
}

func (e Edit) insert(doc *document.Document, after *notebook.Cell) (*notebook.Cell, error) {
	at, err := e.place(doc)
	switch {
	case err != nil:
		return nil, err
	case e.NewSource == nil:
		return nil, fault.New(fault.Usage, "no source was given for the new cell").Next("give its text, which may be empty")
	case at >= 0 && e.Ref() != "":
		return nil, fault.New(fault.Usage, "two places were given for the new cell").Next("give a cell to go after, or one to go before")
	case after != nil:
		at = after.Index() + 1
	case e.Ref() != "":
		at = 0
	case at < 0:
		at = len(doc.Cells())
	}
	cell, err := doc.Insert(at, cmp.Or(e.CellType, notebook.Code), *e.NewSource)
	if err != nil {
		return nil, err
	}
	doc.Stamps.Keep(cell)
	return cell, e.setTags(cell)
}

func (e Edit) move(doc *document.Document, cell *notebook.Cell) error {
	to, err := e.place(doc)
	if err != nil {
		return err
	}
	if to < 0 {
		return fault.New(fault.Usage, "no place was given to move %s to", textview.CellName(cell)).Next("give a cell to go after, or one to go before")
	}
	if to > cell.Index() {
		to--
	}
	return cell.MoveTo(to)
}

func convert(doc *document.Document, cell *notebook.Cell, to notebook.CellType) error {
	if to == notebook.Code && len(cell.Attachments()) > 0 {
		return fault.New(fault.Refused, "%s has attachments, which a code cell can't hold", textview.CellName(cell)).
			Next("insert a new code cell, and delete this one if its attachments are not needed")
	}
	if to != cell.Type() {
		doc.Stamps.Set(cell, freshness.Stamp{})
	}
	return cell.SetType(to)
}

func clearCell(doc *document.Document, cell *notebook.Cell) error {
	if cell.Type() != notebook.Code || !cell.HasRun() {
		return nil
	}
	doc.Stamps.Set(cell, freshness.Stamp{})
	return cell.SetOutputs(nil, 0)
}

func clearAll(doc *document.Document) (cells []EditedCell, err error) {
	for _, c := range doc.Cells() {
		if c.Type() == notebook.Code {
			cells, err = append(cells, edited(c, "cleared")), errors.Join(err, clearCell(doc, c))
		}
	}
	return cells, err
}
