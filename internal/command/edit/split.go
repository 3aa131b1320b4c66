package edit

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// split leaves the first piece in the cell. The outputs go with the second, as in Jupyter, unless only the first can have made them.
func (e Edit) split(doc *document.Document, first *notebook.Cell) ([]EditedCell, error) {
	lines := strings.SplitAfter(strings.TrimRight(first.Source(), "\r\n"), "\n")
	if e.Line < 2 || e.Line > len(lines) {
		return nil, fault.New(fault.Usage, "%s has %s, and can't be split at line %d", textview.CellName(first), textview.Count(len(lines), "line"), e.Line).
			Next("give the line that is to start the second cell, counted from 1")
	}
	top, bottom := strings.TrimRight(strings.Join(lines[:e.Line-1], ""), "\r\n"), strings.TrimLeft(strings.Join(lines[e.Line-1:], ""), "\r\n")
	outputs, count, runs := first.Outputs(), first.ExecutionCount(), runsOf(doc, first)
	carries, onTop := placeOutputs(pysource.PieceOf(top), pysource.PieceOf(bottom), outputs)
	carries = carries && doc.Subject().CanSplit(first) && doc.Judge()[first.Index()].State == freshness.Fresh
	doc.Stamps.BeforeEdit(first)
	whole := *doc.Stamps.Of(first)

	second, err := doc.Insert(first.Index()+1, first.Type(), bottom)
	if err != nil {
		return nil, err
	}
	doc.Stamps.Keep(second)
	err = errors.Join(first.SetSource(top), absorb(second, first, bottom))
	if first.HasRun() && onTop {
		err = errors.Join(err, second.SetOutputs(nil, count))
	} else if first.HasRun() {
		err = errors.Join(err, first.SetOutputs(nil, count), second.SetOutputs(outputs, count))
		doc.ShareAnchors(first, second)
	}
	if carries {
		doc.Subject().Split(whole, first, second)
		for _, c := range []*notebook.Cell{first, second} {
			doc.World().History().Carry(c.ID(), doc.Stamps.Of(c), runs)
		}
		keepRuns(doc)
	} else if first.HasRun() {
		markEdited(doc, first, whole)
		markEdited(doc, second, freshness.Stamp{Source: whole.Source})
	}
	return []EditedCell{edited(first, "edited"), edited(second, "inserted")}, err
}

// placeOutputs reports whether two pieces would show what their cell did, and whether the first would show all of that.
func placeOutputs(top, bottom pysource.Piece, outputs []notebook.Output) (same, onTop bool) {
	onlyResult := !slices.ContainsFunc(outputs, func(o notebook.Output) bool { return o.Type != notebook.ExecuteResult })
	onlyText := !slices.ContainsFunc(outputs, func(o notebook.Output) bool { return o.Type != notebook.Stream })
	onTop = !onlyResult && onlyText && bottom.Silent
	return top.Whole && bottom.Whole && !top.Shows && (onlyResult || top.Silent || onTop), onTop
}

// markEdited has a cell's present outputs belong to the text of an old stamp, so that they are stale.
func markEdited(doc *document.Document, c *notebook.Cell, old freshness.Stamp) {
	old.Outputs, old.Syntax = doc.Stamps.OutputsHash(c), ""
	if old.Source == freshness.HashSource(c.Source()) { // the other cell was blank
		old.Seen = false
	}
	doc.Stamps.Set(c, old)
}

// absorb gives a cell another's tags, and those of its attachments that a text names.
func absorb(into, from *notebook.Cell, text string) error {
	tags := append(into.Tags(), from.Tags()...)
	if len(tags) > 0 {
		if err := (Edit{Tags: &tags}).setTags(into); err != nil {
			return err
		}
	}
	cell, attachments := rawjson.Raw(into.JSON()).Map(), rawjson.Raw(into.Field("attachments")).Map()
	for name, data := range rawjson.Raw(from.Field("attachments")).Members() {
		if own, there := attachments[name].(*rawjson.Value); there && !rawjson.Equal(own.Bytes(), data.Bytes()) {
			return fault.New(fault.Conflict, "%s and %s have different attachments named %s", textview.CellName(into), textview.CellName(from), name).
				Next("leave them apart, or paste one picture in again under another name")
		}
		if strings.Contains(text, "attachment:") {
			attachments[name] = data
		}
	}
	if len(attachments) == 0 {
		return nil
	}
	cell["attachments"] = attachments
	return into.SetJSON(json.RawMessage(rawjson.Style{}.Encode(cell, 0).Bytes()))
}

// join makes neighbours into the first of them. One cell alone takes in the one below it.
func (e Edit) join(doc *document.Document) (done []EditedCell, err error) {
	refs := op.Strings(e.Cells)
	if e.Ref() != "" {
		refs = append(refs, string(e.Ref()))
	}
	cells, err := doc.FindAll(refs)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(cells, func(a, b *notebook.Cell) int { return a.Index() - b.Index() })
	if cells = slices.Compact(cells); len(cells) == 1 && cells[0].Index()+1 < len(doc.Cells()) {
		cells = append(cells, doc.Cells()[cells[0].Index()+1])
	}
	if len(refs) == 0 || len(cells) < 2 || cells[len(cells)-1].Index()-cells[0].Index() != len(cells)-1 {
		return nil, fault.New(fault.Usage, "join needs cells that stand next to each other").Next("name two or more, and move them together first")
	}
	for _, c := range cells[1:] {
		done = append(done, edited(c, "deleted"))
	}
	for _, c := range cells[1:] {
		if err := joinTwo(doc, cells[0], c); err != nil {
			return nil, err
		}
	}
	return append(done, edited(cells[0], "edited")), nil
}

// leavesOut matches the tags that keep a cell out of a run or a report.
var leavesOut = lazyregexp.Regexp(`(?i)^(remove|hide|skip)[-_]`)

// keepMetadata gives a cell the metadata that only another has.
func keepMetadata(into, from *notebook.Cell) (err error) {
	for key, value := range rawjson.Raw(from.Field("metadata")).Members() {
		if into.Metadata(key) == nil && key != "nbkeel" {
			err = errors.Join(err, into.SetMetadata(key, json.RawMessage(value.Bytes())))
		}
	}
	return err
}

func joinTwo(doc *document.Document, first, second *notebook.Cell) error {
	if first.Type() != second.Type() {
		return fault.New(fault.Usage, "%s is %s, and %s is %s", textview.CellName(first), first.Type(), textview.CellName(second), second.Type()).
			Next("convert one of them first")
	}
	for _, c := range []*notebook.Cell{first, second} {
		if c.Type() == notebook.Code && strings.HasPrefix(strings.TrimSpace(c.Source()), "%%") {
			return fault.New(fault.Refused, "%s starts with a cell magic, which would take in other code or stop working", textview.CellName(c)).
				Next("take that line out first")
		}
	}
	for _, tag := range append(first.Tags(), second.Tags()...) {
		if leavesOut().MatchString(tag) && first.HasTag(tag) != second.HasTag(tag) {
			return fault.New(fault.Refused, "only one of %s and %s has the tag %s, which would then hold for both",
				textview.CellName(first), textview.CellName(second), tag).Next("give it to both, or take it off")
		}
	}
	verdicts, runs := doc.Judge(), runsOf(doc, first, second)
	carries := verdicts[first.Index()].State == freshness.Fresh && verdicts[second.Index()].State == freshness.Fresh && doc.Subject().CanJoin(first, second)
	doc.Stamps.BeforeEdit(first)
	a, b := *doc.Stamps.Of(first), *doc.Stamps.Of(second)
	source, ran := strings.TrimRight(first.Source(), "\r\n")+"\n\n"+second.Source(), first.HasRun() || second.HasRun()
	err := errors.Join(absorb(first, second, "attachment:"), keepMetadata(first, second), first.SetSource(source))
	if ran {
		outputs := digest.Merge(append(first.Outputs(), second.Outputs()...))
		err = errors.Join(err, first.SetOutputs(outputs, max(first.ExecutionCount(), second.ExecutionCount())))
		doc.ShareAnchors(second, first)
	}
	if err = errors.Join(err, second.Delete()); carries {
		doc.Subject().Join(first, a, b, second.ID())
		doc.World().History().Carry(first.ID(), doc.Stamps.Of(first), runs)
		keepRuns(doc)
	} else if ran {
		markEdited(doc, first, a)
	}
	return err
}

// replaceEverywhere replaces a text in the cells that the edit names, or in all.
func (e Edit) replaceEverywhere(doc *document.Document) (done []EditedCell, err error) {
	cells := doc.Cells()
	if len(e.Cells) > 0 {
		if cells, err = doc.FindAll(op.Strings(e.Cells)); err != nil {
			return nil, err
		}
	}
	for _, c := range doc.Cells() {
		if !slices.Contains(cells, c) || e.CellType != "" && c.Type() != e.CellType {
			continue
		}
		if err := e.replace(doc, c); err == nil {
			done = append(done, edited(c, "edited"))
		} else if !fault.Is(err, fault.NotFound) {
			return nil, err
		}
	}
	if len(done) == 0 {
		return nil, fault.New(fault.NotFound, "the old text is in none of those cells").Next("copy the text to replace exactly, with its white space")
	}
	return done, nil
}
