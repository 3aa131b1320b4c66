package align

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/notebook"
)

// The shares of their words that two cells must have in common to be taken for one.
const (
	likeInPlace = 0.5
	likeMoved   = 0.75
)

// mostPairs bounds how many cells are weighed against each other at a time.
const mostPairs = 100_000

// An entry is a cell with what it is compared by.
type entry struct {
	*notebook.Cell
	text  string   // type and source
	words []string // sorted; split on first use
}

func newEntry(c *notebook.Cell) *entry {
	return &entry{Cell: c, text: string(c.Type()) + "\x00" + c.Source()}
}

func entries(cells []*notebook.Cell) []*entry {
	all := make([]*entry, len(cells))
	for i, c := range cells {
		all[i] = newEntry(c)
	}
	return all
}

func texts(cells []*entry) []string {
	all := make([]string, len(cells))
	for i, c := range cells {
		all[i] = c.text
	}
	return all
}

func (e *entry) sortedWords() []string {
	if e.words == nil {
		e.words = strings.FieldsFunc(e.Source(), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		slices.Sort(e.words)
	}
	return e.words
}

// likeness is the share of their words that two cells have in common.
func likeness(a, b *entry) float64 {
	if a.Source() == b.Source() {
		return 1
	}
	x, y := a.sortedWords(), b.sortedWords()
	shared, total := 0, max(len(x)+len(y), 1)
	for len(x) > 0 && len(y) > 0 {
		switch strings.Compare(x[0], y[0]) {
		case -1:
			x = x[1:]
		case 1:
			y = y[1:]
		default:
			x, y, shared = x[1:], y[1:], shared+2
		}
	}
	return float64(shared) / float64(total)
}

// Alike reports whether two cells have so much in common that one must have come from the other.
func Alike(a, b *notebook.Cell) bool { return likeness(newEntry(a), newEntry(b)) >= likeMoved }

// Unlike reports whether two cells have so little in common that only their place can make them one.
func Unlike(a, b *notebook.Cell) bool { return likeness(newEntry(a), newEntry(b)) < likeInPlace }

// score is 0 for cells that can't be one. Equal text outweighs like text, and among twins equal
// outputs decide.
func (m *matcher) score(i, j int, least float64) float64 {
	a, b := m.a[i], m.b[j]
	switch {
	case a.text == b.text && bytes.Equal(a.Field("outputs"), b.Field("outputs")):
		return 2.1
	case a.text == b.text:
		return 2
	case m.distinct(i, j):
		return 0
	case a.Type() != b.Type():
		least = likeMoved
	}
	if share := likeness(a, b); share >= least {
		return share
	}
	return 0
}

// inOrder pairs the cells between two that are paired already, and moves none.
func (m *matcher) inOrder(x, y []int) {
	if len(x)*len(y) > mostPairs {
		m.equalInOrder(x, y)
		return
	}
	for _, p := range m.bestPairs(x, y) {
		m.pair(x[p[0]], y[p[1]])
	}
}

// bestPairs returns, as places in x and y, the pairs that score the most with none crossing another.
func (m *matcher) bestPairs(x, y []int) (pairs [][2]int) {
	width := len(y) + 1
	best := make([]float64, (len(x)+1)*width) // for x[i:] and y[j:]
	for i := len(x) - 1; i >= 0; i-- {
		for j := len(y) - 1; j >= 0; j-- {
			at := i*width + j
			best[at] = max(best[at+1], best[at+width], best[at+width+1]+m.score(x[i], y[j], likeInPlace))
		}
	}
	for i, j := 0, 0; i < len(x) && j < len(y); {
		switch at, score := i*width+j, m.score(x[i], y[j], likeInPlace); {
		case score > 0 && best[at] == best[at+width+1]+score:
			pairs, i, j = append(pairs, [2]int{i, j}), i+1, j+1
		case best[at] == best[at+width]:
			i++
		default:
			j++
		}
	}
	return pairs
}

// inWindows weighs a few cells at a time. It trusts only the first half of each window, as the
// partners of the last cells may lie beyond it.
func (m *matcher) inWindows(x, y []int) {
	const window = 40
	for len(x) > 0 && len(y) > 0 {
		i, j := min(len(x), window/2), min(len(y), window/2)
		for k, p := range m.bestPairs(x[:min(len(x), window)], y[:min(len(y), window)]) {
			if k == 0 || max(p[0], p[1]) < window/2 {
				m.pair(x[p[0]], y[p[1]])
				i, j = p[0]+1, p[1]+1
			}
		}
		x, y = x[i:], y[j:]
	}
}

// equalInOrder is for too many cells to weigh at once. It pairs equal ones first.
func (m *matcher) equalInOrder(x, y []int) {
	pick := func(cells []*entry, indexes []int) (picked []string) {
		for _, i := range indexes {
			picked = append(picked, cells[i].text)
		}
		return picked
	}
	i, j := 0, 0
	for _, h := range append(Lines(pick(m.a, x), pick(m.b, y)), Hunk{Start: len(x)}) {
		for ; i < h.Start; i, j = i+1, j+1 {
			m.pair(x[i], y[j])
		}
		if h.End > h.Start {
			m.inWindows(x[h.Start:h.End], y[h.NewStart:h.NewEnd])
		}
		i, j = h.End, h.NewEnd
	}
}

// anywhere pairs the cells that were moved, and perhaps edited too, the most alike first.
func (m *matcher) anywhere(x, y []int) {
	if len(x)*len(y) > mostPairs {
		return
	}
	type candidate struct {
		i, j  int
		score float64
	}
	var candidates []candidate
	for _, i := range x {
		for _, j := range y {
			if score := m.score(i, j, likeMoved); score > 0 && strings.TrimSpace(m.a[i].Source()) != "" {
				candidates = append(candidates, candidate{i, j, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(p, q candidate) int { return cmp.Compare(q.score, p.score) })
	for _, c := range candidates {
		if m.free(c.i, c.j) {
			m.pair(c.i, c.j)
		}
	}
}
