package editor

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/diff/align"
	"github.com/nbkeel/nbkeel/notebook"
)

// ErrNotTaken reports that the notebook is without a change, as the same cells changed meanwhile or it was closed.
// The change may be made again, on what the notebook is now.
var ErrNotTaken = errors.New("the editor did not take the change")

// An Edit is one change to an open notebook. The person is not held up meanwhile.
type Edit struct {
	*Content

	file string
}

// Begin returns nil if no editor has the notebook open.
func Begin(file string) (*Edit, error) {
	content, err := ask(Query{File: file, Always: true})
	if content == nil {
		return nil, err
	}
	return &Edit{content, file}, nil
}

// Commit makes the notebook into nb. was has the cells as they were parsed from the Content, and running those
// that nbkeel has run, with whether they still run.
func (e *Edit) Commit(was []*notebook.Cell, nb *notebook.Notebook, running map[*notebook.Cell]bool) (result Result, err error) {
	change := e.changeTo(was, nb, running)
	if len(change.Update)+len(change.Remove)+len(change.Insert)+len(change.Metadata)+change.Minor == 0 {
		return Taken, nil
	}
	change.File = e.file
	if err := call(e.claim, ChangeMethod, change, &result); err != nil {
		return NotTaken, fault.New(fault.IO, "the editor failed while %s was being changed, and it is not known what of the change arrived: %v", e.file, err).
			Next("read the notebook before you make the change again")
	}
	if result == NotTaken {
		err = ErrNotTaken
	}
	return result, err
}

// changeTo finds the least that must be done. A cell that moves or changes its type is made anew.
func (e *Edit) changeTo(was []*notebook.Cell, nb *notebook.Notebook, running map[*notebook.Cell]bool) (change Change) {
	cells, from := nb.Cells(), align.Origins(was, nb, func(i int) string { return was[i].ID() })
	stays := align.Staying(from, len(was), func(i int) bool {
		return from[i] >= 0 && original(was[from[i]]).Get("cell_type").Text() == string(cells[i].Type())
	}, func(i int) bool { return cells[i].Touched() })
	kept, below := make([]bool, len(was)), 0
	for i, c := range cells {
		if !stays[i] {
			if i == 0 || stays[i-1] {
				change.Insert = append(change.Insert, Insertion{Below: below})
			}
			last := &change.Insert[len(change.Insert)-1]
			last.Cells = append(last.Cells, c.JSON())
			continue
		}
		kept[from[i]], below = true, e.Handles[from[i]]
		if _, ran := running[c]; ran || c != was[from[i]] || c.Touched() {
			if update := updateOf(original(was[from[i]]), c, running); update.Cell != nil || update.Was != nil {
				update.Handle = below
				change.Update = append(change.Update, update)
			}
		}
	}
	for i, c := range was {
		if !kept[i] {
			change.Remove = append(change.Remove, Removal{e.Handles[i], original(c).Get("source").Text()})
		}
	}
	before := rawjson.Raw(e.Notebook)
	if now := nb.AllMetadata(); !bytes.Equal(before.Get("metadata").Bytes(), now) {
		change.Metadata = now
	}
	if _, minor := nb.Version(); strconv.Itoa(minor) != string(before.Get("nbformat_minor").Bytes()) {
		change.Minor = minor
	}
	return change
}

func original(c *notebook.Cell) *rawjson.Value { return rawjson.Raw(c.Original()) }

func updateOf(was *rawjson.Value, c *notebook.Cell, running map[*notebook.Cell]bool) (update Update) {
	differs := func(name string) bool { return !bytes.Equal(was.Get(name).Bytes(), c.Field(name)) }
	if source := was.Get("source").Text(); source != c.Source() {
		update.Was, update.Splices = &source, align.Splices(source, c.Source())
	}
	if still, ran := running[c]; ran {
		update.Running = &still
	}
	update.Outputs = update.Running != nil || differs("outputs") || differs("execution_count")
	keys := was.Get("metadata").Map()
	maps.Copy(keys, rawjson.Raw(c.Field("metadata")).Map())
	update.Keys = slices.DeleteFunc(slices.Sorted(maps.Keys(keys)), func(key string) bool {
		return bytes.Equal(was.Get("metadata").Get(key).Bytes(), c.Metadata(key))
	})
	if update.Outputs || len(update.Keys) > 0 || differs("attachments") || differs("id") {
		update.Cell = c.JSON()
	}
	return update
}
