package graphlayout

import "math"

// align gives each slot its centre, a whole number, and returns the width of the drawing.
func align(rows [][]*slot) (width int) {
	var room float64
	for _, row := range rows {
		_, span := packed(row)
		room = max(room, span)
	}
	for _, row := range rows {
		for _, s := range row {
			s.centre = room / 2
		}
	}
	for pass := range 5 {
		sweep(rows, pass, func(row []*slot, behind func(*slot) []*slot) { settle(row, behind, room) })
	}
	return int(room)
}

// packed returns the centres of a row's slots if they stood as close as they may, and the width of that.
func packed(row []*slot) (centres []float64, span float64) {
	for _, s := range row {
		centres = append(centres, span+float64(s.size.X/2))
		span += float64(s.size.X + across)
	}
	return centres, span - across
}

// settle moves a row's slots as near to where they are pulled as their order and the room allow. Each one's shift
// from its packed place must be no less than the one before, so this is isotonic regression, by pooling neighbours.
func settle(row []*slot, behind func(*slot) []*slot, room float64) {
	type pool struct{ sum, count float64 }
	var pools []pool
	centres, span := packed(row)
	for i, s := range row {
		p := pool{pull(s, behind(s)) - centres[i], 1}
		for last := len(pools) - 1; last >= 0 && pools[last].sum/pools[last].count > p.sum/p.count; last-- {
			p, pools = pool{p.sum + pools[last].sum, p.count + pools[last].count}, pools[:last]
		}
		pools = append(pools, p)
	}
	i := 0
	for _, p := range pools {
		for range int(p.count) {
			row[i].centre = centres[i] + min(max(math.Round(p.sum/p.count), 0), room-span)
			i++
		}
	}
}
