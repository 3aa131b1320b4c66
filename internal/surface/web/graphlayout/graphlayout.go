// Package graphlayout places the boxes of a graph without cycles in rows, from the top down, and routes its edges
// between them. It follows Sugiyama's steps: rows, then the order in each row, then positions.
package graphlayout

import (
	"cmp"
	"image"
	"slices"
)

// The room between two things in a row, and between two rows.
const (
	across = 16
	down   = 36
)

// An Edge joins two boxes, by their indexes.
type Edge struct{ From, To int }

// A Drawing has a place for each box and a route for each edge, in the order in which they were given.
type Drawing struct {
	Size  image.Point
	Boxes []image.Rectangle
	// A route is pairs of points. The first of a pair is straight above the second, and no box lies in the
	// band between one pair and the next, so any curve may join them.
	Routes [][]image.Point
}

// A slot is a place in a row: a box, or one with no size that keeps a lane free for an edge.
type slot struct {
	size         image.Point
	row, index   int
	centre       float64
	above, below []*slot
}

// Arrange draws a graph. Boxes that would make a row wider than width go to a later one; lanes come on top of that.
func Arrange(sizes []image.Point, edges []Edge, width int) Drawing {
	boxes, rows := rowsOf(sizes, edges, width)
	chains := make([][]*slot, len(edges))
	for i, e := range edges {
		chains[i] = connect(rows, boxes[e.From], boxes[e.To])
	}
	untangle(rows)
	d := Drawing{Size: image.Pt(align(rows), 0)}
	tops := make([]int, len(rows)+1)
	for r, row := range rows {
		d.Size.Y = tops[r] + slices.MaxFunc(row, func(a, b *slot) int { return cmp.Compare(a.size.Y, b.size.Y) }).size.Y
		tops[r+1] = d.Size.Y + down
	}
	for _, s := range boxes {
		d.Boxes = append(d.Boxes, image.Rectangle{Max: s.size}.Add(image.Pt(int(s.centre)-s.size.X/2, tops[s.row])))
	}
	for _, chain := range chains {
		var route []image.Point
		for _, s := range chain {
			route = append(route, image.Pt(int(s.centre), tops[s.row]), image.Pt(int(s.centre), tops[s.row+1]-down))
		}
		route[0].Y += chain[0].size.Y
		route[len(route)-1] = route[len(route)-2]
		d.Routes = append(d.Routes, route)
	}
	return d
}

// rowsOf puts each box in the first row below all that lead to it where there is room.
func rowsOf(sizes []image.Point, edges []Edge, width int) (boxes []*slot, rows [][]*slot) {
	needs := make([][]int, len(sizes))
	for _, e := range edges {
		needs[e.To] = append(needs[e.To], e.From)
	}
	boxes, used := make([]*slot, len(sizes)), make([]int, len(sizes))
	var place func(int) *slot
	place = func(i int) *slot {
		if boxes[i] != nil {
			return boxes[i]
		}
		s := &slot{size: sizes[i]}
		for _, need := range needs[i] {
			s.row = max(s.row, place(need).row+1)
		}
		for used[s.row] > 0 && used[s.row]+s.size.X > width {
			s.row++
		}
		if s.row == len(rows) {
			rows = append(rows, nil)
		}
		used[s.row] += s.size.X + across
		boxes[i], rows[s.row] = s, append(rows[s.row], s)
		return s
	}
	for i := range sizes {
		place(i)
	}
	return boxes, rows
}

// connect joins two boxes through a lane in each row between them, and returns all the slots on the way.
func connect(rows [][]*slot, from, to *slot) []*slot {
	chain := []*slot{from}
	for r := from.row + 1; r <= to.row; r++ {
		last, next := chain[len(chain)-1], to
		if r < to.row {
			next = &slot{row: r}
			rows[r] = append(rows[r], next)
		}
		last.below, next.above, chain = append(last.below, next), append(next.above, last), append(chain, next)
	}
	return chain
}

// sweep visits the rows downwards on an even pass and upwards on an odd one, with the way to the row just visited.
func sweep(rows [][]*slot, pass int, visit func(row []*slot, behind func(*slot) []*slot)) {
	for r := range rows {
		if pass%2 == 0 {
			visit(rows[r], func(s *slot) []*slot { return s.above })
		} else {
			visit(rows[len(rows)-1-r], func(s *slot) []*slot { return s.below })
		}
	}
}

// pull is where a slot's neighbours want it: at the mean of their centres.
func pull(s *slot, neighbours []*slot) float64 {
	if len(neighbours) == 0 {
		return s.centre
	}
	var sum float64
	for _, n := range neighbours {
		sum += n.centre
	}
	return sum / float64(len(neighbours))
}

// untangle sorts each row by the pull of the one before it, and keeps the order that had the fewest crossings.
func untangle(rows [][]*slot) {
	number := func(row []*slot) {
		for i, s := range row {
			s.index, s.centre = i, (float64(i)+0.5)/float64(len(row))
		}
	}
	for _, row := range rows {
		number(row)
	}
	best, fewest := make([][]*slot, len(rows)), -1
	for pass := 0; pass < 8 && fewest != 0; pass++ {
		if n := crossings(rows); fewest < 0 || n < fewest {
			fewest = n
			for r, row := range rows {
				best[r] = slices.Clone(row)
			}
		}
		sweep(rows, pass, func(row []*slot, behind func(*slot) []*slot) {
			for _, s := range row {
				s.centre = pull(s, behind(s))
			}
			slices.SortStableFunc(row, func(a, b *slot) int { return cmp.Compare(a.centre, b.centre) })
			number(row)
		})
	}
	copy(rows, best)
}

func crossings(rows [][]*slot) (n int) {
	for _, row := range rows {
		var ends []int // of the edges that start further left
		for _, s := range row {
			for _, to := range s.below {
				for _, end := range ends {
					if end > to.index {
						n++
					}
				}
			}
			for _, to := range s.below {
				ends = append(ends, to.index)
			}
		}
	}
	return n
}
