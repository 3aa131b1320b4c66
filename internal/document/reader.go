package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Reader is one agent during one call. It knows what that agent last saw of each notebook, so
// that the agent neither hits the wrong cell nor overwrites text that it has never seen.
// A nil Reader remembers nothing.
type Reader struct {
	Key string // the same for all the agent's calls

	mu       sync.Mutex
	memories map[string]*memory // by file; nil for a notebook that it has not read
	closed   bool
}

type memory struct {
	Order []string          `json:"order"` // the cells' IDs at the reader's last call
	Trust int               `json:"trust"` // from this index on, the reader may still be counting in an older order
	Shown []int             `json:"shown"` // but for these
	Revs  map[string]string `json:"revs"`

	began *memory // as it was before this call
}

func (r *Reader) note() string { return history.NoteName("reader", r.Key) }

// with calls do on the memory of a notebook, if there is one or it is to be made.
func (r *Reader) with(d *Document, create bool, do func(*memory)) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	m, loaded := r.memories[d.File()]
	if !loaded && json.Unmarshal(d.UndoHistory().Note(r.note()), &m) == nil && m != nil && m.Revs != nil {
		m.began = new(*m)
		m.Revs = maps.Clone(m.Revs)
	} else if !loaded {
		m = nil
	}
	if m == nil && create {
		m = &memory{Order: idsOf(d.Cells()), Trust: len(d.Cells()), Revs: map[string]string{}}
	}
	if r.memories == nil {
		r.memories = map[string]*memory{}
	}
	if r.memories[d.File()] = m; m != nil {
		do(m)
	}
}

// Close keeps what the reader has learnt in this call.
func (r *Reader) Close() {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for file, m := range r.memories {
		if m != nil {
			kept := history.Of(file).Note(r.note())
			m.catchUp(kept)
			if text, _ := json.Marshal(m); !bytes.Equal(text, kept) {
				history.Of(file).SetNote(r.note(), text)
			}
		}
	}
}

// catchUp takes in what the reader's other calls have learnt during this one, which may be a long run.
func (m *memory) catchUp(note []byte) {
	var latest memory
	then := cmp.Or(m.began, &memory{})
	if json.Unmarshal(note, &latest) != nil {
		return
	}
	for id, rev := range latest.Revs {
		if rev != then.Revs[id] && m.Revs[id] == then.Revs[id] {
			m.Revs[id] = rev
		}
	}
	if slices.Equal(latest.Order, m.Order) && latest.Trust > m.Trust {
		m.Trust, m.Shown = latest.Trust, latest.Shown
	}
}

func idsOf(cells []*notebook.Cell) []string {
	ids := make([]string, len(cells))
	for i, c := range cells {
		ids[i] = c.ID()
	}
	return ids
}

func commonStart(a, b []string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// follow moves to the present order. The reader keeps up with a change that is its own, or only adds to the end.
func (m *memory) follow(d *Document, own bool) {
	now := idsOf(d.Cells())
	same := commonStart(m.Order, now)
	if m.Trust >= len(m.Order) && (own || same == len(m.Order)) {
		m.Trust = len(now)
	} else {
		m.Trust = min(m.Trust, same)
	}
	m.Order, m.Shown = now, slices.DeleteFunc(slices.Clone(m.Shown), func(i int) bool { return i >= same })
}

func (m *memory) show(c *notebook.Cell) {
	if m.Revs[c.ID()] = c.Rev(); c.Index() >= m.Trust && !slices.Contains(m.Shown, c.Index()) {
		m.Shown = append(m.Shown, c.Index())
	}
}

func (d *Document) opened() { d.Reader.with(d, false, func(m *memory) { m.follow(d, false) }) }

// saved keeps the reader up with its own changes, except to a cell whose text it had not seen.
func (d *Document) saved() {
	d.Reader.with(d, true, func(m *memory) {
		m.follow(d, true)
		for _, c := range d.Cells() {
			if seen, known := m.Revs[c.ID()]; c.Touched() && seen != c.Rev() {
				if old, err := Earlier(history.Before{Cell: c.Original()}); err != nil || old.Rev() == seen || !known && old.Rev() != c.Rev() {
					m.Revs[c.ID()] = c.Rev()
				}
			}
		}
	})
}

// Listed notes that the reader is being shown the list of all cells, though not their text.
func (d *Document) Listed() {
	d.Reader.with(d, true, func(m *memory) {
		m.Trust, m.Shown = len(m.Order), nil
		revs := make(map[string]string, len(m.Order))
		for _, c := range d.Cells() {
			if revs[c.ID()] = m.Revs[c.ID()]; revs[c.ID()] == "" {
				revs[c.ID()] = c.Rev()
			}
		}
		m.Revs = revs
	})
}

// Shown notes that the reader is being shown these cells whole.
func (d *Document) Shown(cells ...*notebook.Cell) {
	d.Reader.with(d, true, func(m *memory) {
		for _, c := range cells {
			m.show(c)
		}
	})
}

// Quote returns a cell's text for a message.
func Quote(c *notebook.Cell) string { return textview.Clip(digest.HideBase64(c.Source()), 1500, "") }

// meant returns the cell that the reader means by an index, or nil if that is the one which has it now.
func (d *Document) meant(ref string) (cell *notebook.Cell, err error) {
	index, notIndex := strconv.Atoi(strings.TrimPrefix(ref, "index:"))
	if notIndex != nil || index < 0 || d.Cell(ref) != nil {
		return nil, nil
	}
	d.Reader.with(d, false, func(m *memory) {
		then, asRead := m.began, idsOf(d.baseline.cells)
		if then == nil || index >= len(then.Order) && then.Trust >= len(then.Order) {
			return
		}
		trusted, untouched := index < then.Trust || slices.Contains(then.Shown, index), slices.Equal(asRead, idsOf(d.Cells()))
		switch same := commonStart(then.Order, asRead); {
		case trusted && (same == len(then.Order) || index < same && untouched):
		case trusted && untouched && d.Cell(then.Order[index]) != nil:
			if cell = d.Cell(then.Order[index]); cell.Index() != index {
				d.warn(fmt.Sprintf("others have added, moved or deleted cells: index %d meant what is now %s; use ids, or read the outline again",
					index, textview.CellName(cell)))
			}
		case index < len(d.Cells()):
			there := d.Cells()[index]
			if untouched {
				m.show(there)
			}
			err = fault.New(fault.Conflict, "others have added, moved or deleted cells since you read the outline, and index %d is now cell %s, rev %s:\n%s",
				index, there.ID(), there.Rev(), Quote(there)).
				Next("name the cell by its id, or read the outline again")
		}
	})
	return cell, err
}

// CheckSeen refuses to let the reader overwrite text that has changed since it saw the cell. If it
// never saw the cell, it is warned when the text is another's recent work.
func (d *Document) CheckSeen(c *notebook.Cell) (err error) {
	id, name, known := c.ID(), textview.CellName(c), false
	if c.Original() == nil {
		return nil
	}
	if c.Touched() { // by an earlier edit of the same batch
		if c, err = Earlier(history.Before{Cell: c.Original()}); err != nil {
			return err
		}
	}
	d.Reader.with(d, false, func(m *memory) {
		var seen string
		if seen, known = m.Revs[id]; known && seen != c.Rev() {
			m.Revs[id] = c.Rev()
			err = fault.New(fault.Conflict, "someone else has changed %s since you read it, and it is now rev %s:\n%s", name, c.Rev(), Quote(c)).
				Next("nothing was changed; make the edit again with their change in it")
		}
	})
	if !known {
		if author := d.UndoHistory().RecentAuthor(id, c.Rev()); author != "" && author != d.Action.Who {
			d.warn(fmt.Sprintf("this replaces text that %s wrote in %s; undo brings it back", author, name))
		}
	}
	return err
}
