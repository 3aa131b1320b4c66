package align

import "github.com/nbkeel/nbkeel/notebook"

// Origins gives, for each cell of an edited notebook, the index that it had in was, or -1. idOf gives the id at an old index.
func Origins(was []*notebook.Cell, nb *notebook.Notebook, idOf func(int) string) []int {
	byCell, byID := map[*notebook.Cell]int{}, map[string]int{}
	for i, c := range was {
		if byCell[c] = i; nb.Cell(c.ID()) != c {
			byID[idOf(i)] = i // it has gone, but another may take its place
		}
	}
	from := make([]int, len(nb.Cells()))
	for i, c := range nb.Cells() {
		at, found := byCell[c]
		if !found {
			at, found = byID[c.ID()]
		}
		if from[i] = at; !found {
			from[i] = -1
		}
	}
	return from
}

// Staying picks the cells that can keep their places: of those that fit, the most that are in their old
// order, with one that was not touched worth more than all that were. from gives old indexes below n.
func Staying(from []int, n int, fits, touched func(int) bool) []bool {
	type chain struct{ worth, last int } // last counts from 1
	best := make([]chain, n+1)           // a Fenwick tree over the old indexes
	below := func(index int) (c chain) {
		for ; index > 0; index &= index - 1 {
			if best[index].worth > c.worth {
				c = best[index]
			}
		}
		return c
	}
	previous := make([]int, len(from))
	for i, index := range from {
		if !fits(i) {
			continue
		}
		c := below(index)
		previous[i], c = c.last, chain{c.worth + 1, i + 1}
		if !touched(i) {
			c.worth += n
		}
		for index++; index <= n; index += index & -index {
			if c.worth > best[index].worth {
				best[index] = c
			}
		}
	}
	stays := make([]bool, len(from))
	for last := below(n).last; last > 0; last = previous[last-1] {
		stays[last-1] = true
	}
	return stays
}
