package percent

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/diff/align"
	"github.com/nbkeel/nbkeel/internal/diff/merge"
	"github.com/nbkeel/nbkeel/notebook"
)

// Apply edits a notebook to have cells that come from the script. Those that match keep their ids, outputs and other metadata.
// A new cell's id follows from its text, so that it is the same each time. beforeEdit is given each cell whose source is about to change.
// The script's author may never have seen a cell that isNew, so one that only stands in its place is another.
func (s *Script) Apply(nb *notebook.Notebook, cells []Cell, beforeEdit func(*notebook.Cell), isNew func(*notebook.Cell) bool) (err error) {
	old, had := slices.Clone(nb.Cells()), CellsOf(nb)
	matching, used := s.match(had, cells), map[string]bool{}
	for i, c := range old {
		if to := matching.To[i]; to >= 0 && !s.sameSource(cells[to], had[i]) && align.Unlike(c, bare(cells[to : to+1]).Cells()[0]) && isNew(c) {
			matching.To[i], matching.From[to] = -1, -1
		}
		if used[c.ID()] = true; matching.To[i] < 0 {
			err = errors.Join(err, c.Delete())
		}
	}
	for i, want := range cells {
		if err != nil {
			return err
		}
		from := matching.From[i]
		if from < 0 {
			err = s.insert(nb, i, want, used)
			continue
		}
		c := old[from]
		if err = c.MoveTo(i); want.Type != c.Type() || !s.sameSource(want, had[from]) {
			beforeEdit(c)
			err = errors.Join(err, c.SetType(want.Type), c.SetSource(want.Source))
		}
		err = errors.Join(err, s.setMetadata(c, had[from], want))
	}
	return err
}

func (s *Script) insert(nb *notebook.Notebook, at int, want Cell, used map[string]bool) error {
	id := "c" + notebook.RevOf(want.Type, want.Source)[1:]
	for used[id] {
		id = "c" + notebook.RevOf(want.Type, id)[1:]
	}
	used[id] = true
	model, err := nb.Insert(at, want.Type, want.Source) // for the file's own layout
	if err != nil {
		return err
	}
	text := bytes.Replace(model.JSON(), quote(model.ID()), quote(id), 1)
	if err := model.Delete(); err != nil {
		return err
	}
	c, err := nb.InsertJSON(at, id, text)
	if err != nil {
		return err
	}
	return s.setMetadata(c, Cell{}, want)
}

func (s *Script) setMetadata(c *notebook.Cell, had, want Cell) (err error) {
	wanted := s.carried(want, want)
	for key := range s.carried(had, want) {
		if wanted[key] == nil {
			err = errors.Join(err, c.SetMetadata(key, nil))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if !rawjson.Equal(had.Metadata[key], wanted[key]) {
			err = errors.Join(err, c.SetMetadata(key, wanted[key]))
		}
	}
	return err
}

// ApplyKernel gives a notebook a script's kernel, unless that is zero.
func ApplyKernel(nb *notebook.Notebook, kernel notebook.Kernelspec) error {
	if kernel.Name == "" || sameKernel(kernel, nb.Kernelspec()) {
		return nil
	}
	fields := map[string]string{"name": kernel.Name, "display_name": kernel.DisplayName}
	if kernel.Language != "" {
		fields["language"] = kernel.Language
	}
	text, _ := json.Marshal(fields)
	return nb.SetMetadata("kernelspec", text)
}

// Merge joins the changes that the script and a notebook's cells have had since both were as base is.
// Where they disagree on a source, the cell has both between conflict markers, and its index is among the conflicts.
func (s *Script) Merge(base *Script, cells []Cell) (merged []Cell, conflicts []int, err error) {
	was := base.Cells()
	side := func(cells []Cell, ownMarkers bool) *notebook.Notebook {
		from, all := s.match(was, cells).From, make([]Cell, len(cells))
		for i, c := range cells {
			var written Cell
			if ownMarkers {
				written = c
			} else if from[i] >= 0 {
				written = was[from[i]]
			}
			all[i] = Cell{c.Type, plain(c.Source), s.carried(c, written)}
		}
		return bare(all)
	}
	result, err := merge.Notebooks(side(was, true), side(cells, false), side(s.Cells(), true), merge.Options{})
	if err != nil {
		return nil, nil, err
	}
	nb, err := notebook.Limits{Cells: len(result.Text), Depth: len(result.Text)}.Parse(result.Text)
	if err != nil {
		return nil, nil, err
	}
	for _, conflict := range result.Conflicts {
		if conflict.Index >= 0 && !slices.Contains(conflicts, conflict.Index) {
			conflicts = append(conflicts, conflict.Index)
		}
	}
	return CellsOf(nb), conflicts, nil
}
