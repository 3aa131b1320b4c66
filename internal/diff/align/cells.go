package align

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/notebook"
)

// A Matching pairs the cells of an old version with those of a new one.
type Matching struct {
	To    []int  // for each old cell its new index, or -1 if it was deleted
	From  []int  // for each new cell its old index, or -1 if it was added
	Moved []bool // by old index: the fewest cells whose moving explains the new order
	// Renumbered says that the ids count the cells, as nbstripout makes them, and so name no cell.
	Renumbered bool
}

type matcher struct {
	Matching
	a, b     []*entry
	idsAlive bool // some cell has kept its id, so a new id is a new cell
}

// Cells pairs cells by their ids. Those whose ids are missing, doubled or made anew are paired by
// equal text, then by like text, and last by their place.
func Cells(before, after []*notebook.Cell) Matching {
	m := &matcher{a: entries(before), b: entries(after)}
	m.To, m.From = slices.Repeat([]int{-1}, len(before)), slices.Repeat([]int{-1}, len(after))
	sameText := uniquePairs(texts(m.a), texts(m.b))
	if m.Renumbered = m.renumbered(sameText); !m.Renumbered {
		m.byID(sameText)
	}
	for i, j := range sameText {
		if j >= 0 && m.free(i, j) {
			m.pair(i, j)
		}
	}
	for _, gap := range gaps(m.To, len(after)) {
		m.inOrder(m.unpaired(gap))
	}
	m.anywhere(m.unpaired(Hunk{0, len(before), 0, len(after)}))
	for _, gap := range gaps(m.To, len(after)) {
		m.byPlace(m.unpaired(gap))
	}
	m.Moved = rising(m.To)
	for i, stays := range m.Moved {
		m.Moved[i] = !stays && m.To[i] >= 0
	}
	return m.Matching
}

// HasID reports whether the cell has an id in the file that no other cell has.
func HasID(c *notebook.Cell) bool { return c.ID() == c.StoredID() }

func (m *matcher) free(i, j int) bool { return m.To[i] < 0 && m.From[j] < 0 }
func (m *matcher) pair(i, j int)      { m.To[i], m.From[j] = j, i }

func (m *matcher) unpaired(gap Hunk) (x, y []int) {
	within := func(partner []int, start, end int) (indexes []int) {
		for i := start; i < end; i++ {
			if partner[i] < 0 {
				indexes = append(indexes, i)
			}
		}
		return indexes
	}
	return within(m.To, gap.Start, gap.End), within(m.From, gap.NewStart, gap.NewEnd)
}

// distinct reports whether the ids say that two cells are not one that was edited.
func (m *matcher) distinct(i, j int) bool {
	return m.idsAlive && HasID(m.a[i].Cell) && HasID(m.b[j].Cell)
}

// renumbered needs more than ids that count: some text must have slid to another id.
func (m *matcher) renumbered(sameText []int) bool {
	slid := 0
	for i, j := range sameText {
		if j >= 0 && m.a[i].ID() != m.b[j].ID() {
			slid++
		}
	}
	return (slid > 1 || slid == 1 && len(m.a) != len(m.b)) && counting(m.a) && counting(m.b)
}

func counting(cells []*entry) bool {
	prefix := strings.TrimSuffix(cells[0].StoredID(), "0")
	for i, c := range cells {
		if c.StoredID() != prefix+strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// byID also goes by handles, but not by those derived for twins, which only count them.
func (m *matcher) byID(sameText []int) {
	at := make(map[string]int, len(m.b))
	for j, c := range m.b {
		at[c.ID()] = j
	}
	for i, old := range m.a {
		j, found := at[old.ID()]
		if !found {
			continue
		}
		now := m.b[j]
		keptOld, keptNow := keepsID(old.Cell), keepsID(now.Cell)
		if keptOld && keptNow || (keptOld || keptNow) && old.text != now.text || sameText[i] == j {
			m.pair(i, j)
			m.idsAlive = m.idsAlive || HasID(old.Cell) && HasID(now.Cell)
		}
	}
}

// keepsID reports whether the cell's ID is written down, and so does not follow from its text.
func keepsID(c *notebook.Cell) bool { return HasID(c) || c.Metadata(notebook.StampKey) != nil }

// byPlace takes cells that stand where as many others of their types stood for those, written anew.
func (m *matcher) byPlace(x, y []int) {
	if slices.EqualFunc(x, y, func(i, j int) bool { return m.a[i].Type() == m.b[j].Type() && !m.distinct(i, j) }) {
		for k := range x {
			m.pair(x[k], y[k])
		}
	}
}
