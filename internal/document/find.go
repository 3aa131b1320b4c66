package document

import (
	"errors"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/notebook"
)

// Find resolves a cell's id or index. An index means what it meant when the reader last looked.
func (d *Document) Find(ref string) (*notebook.Cell, error) {
	if cell, err := d.meant(ref); cell != nil || err != nil {
		return cell, err
	}
	return d.FindNow(ref)
}

// FindNow resolves a cell's id or its present index.
func (d *Document) FindNow(ref string) (*notebook.Cell, error) {
	cell, err := d.Notebook.Find(ref)
	if missed, ok := errors.AsType[*notebook.RefError](err); ok {
		return nil, d.explainRef(missed)
	}
	return cell, err
}

// FindAll resolves several, in the order given. Among them may be ranges of indexes, such as 3-7.
func (d *Document) FindAll(refs []string) ([]*notebook.Cell, error) { return d.findAll(refs, d.Find) }

// FindAllNow is FindAll by the present indexes.
func (d *Document) FindAllNow(refs []string) ([]*notebook.Cell, error) {
	return d.findAll(refs, d.FindNow)
}

func (d *Document) findAll(refs []string, find func(string) (*notebook.Cell, error)) ([]*notebook.Cell, error) {
	cells := make([]*notebook.Cell, 0, len(refs))
	for _, given := range refs {
		for _, ref := range d.spread(given) {
			cell, err := find(ref)
			if err != nil {
				return nil, err
			}
			cells = append(cells, cell)
		}
	}
	return cells, nil
}

// spread lists the indexes in a range of the notebook's cells, and returns any other reference as it is.
func (d *Document) spread(ref string) (refs []string) {
	from, to, _ := strings.Cut(ref, "-")
	first, errFirst := strconv.Atoi(from)
	last, errLast := strconv.Atoi(to)
	if errFirst != nil || errLast != nil || first > last || last >= len(d.Cells()) || d.Cell(ref) != nil {
		return []string{ref}
	}
	for i := first; i <= last; i++ {
		refs = append(refs, "index:"+strconv.Itoa(i))
	}
	return refs
}

func (d *Document) explainRef(missed *notebook.RefError) error {
	if len(missed.Choices) > 0 {
		return fault.New(fault.Ambiguous, "%v in %s: %s", missed, d.Name, strings.Join(missed.Choices, " or ")).
			Next("say which, with id:X or index:N")
	}
	e := fault.New(fault.NotFound, "%v in %s", missed, d.Name)
	if n := len(d.Cells()); n > 0 {
		return e.Next("give an index from 0 to %d, or an id from the notebook's outline", n-1)
	}
	return e.Next("the notebook has no cells yet; insert one")
}
